"""A from a variance function, by θ = ∫ dm / V(m) and A = −∫ m dm / V(m)."""

from dataclasses import replace

import mpmath
import sympy as sp

from symgbic.derivation.branches import Branch, branches
from symgbic.derivation.records import Derivation
from symgbic.derivation.trials import trials
from symgbic.engine.base import InputError
from symgbic.spec.density.inverse import in_theta
from symgbic.spec.expression import as_text, reads_back
from symgbic.spec.family import Family
from symgbic.spec.variance import MEAN
from symgbic.symbolic.evaluate import BITS, Real, numeric, value_of
from symgbic.symbolic.functions import derivative
from symgbic.symbolic.implicit import Mean
from symgbic.symbolic.intervals import Interval, pieces

#: θ is compared with its limit after this many halvings of the way to an end, and twice as many.
_HALVINGS = 100
#: The gap must shrink by this factor between the two. It does for V = mean^1.001.
_CLOSER = 0.99
#: The step of the differences that give a mean and a variance, and the error that it leaves.
_STEP, _TOLERANCE = 0.01, 2e-3


def integrate_variance(family: Family) -> tuple[Family, Branch, sp.Expr, Interval, sp.Expr]:
    """The family with its A, that A's domain, the mean, its range, and its inverse."""
    V, (theta,) = family.A.args[1], family.theta
    means = _means(V, family.domain)
    link, A = _integral(1 / V, means), _integral(-MEAN / V, means)
    domain = Interval(*(_limit(link, means, side) for side in (0, 1)))
    points = [{MEAN: float(each)} for each in means.samples()]
    if found := in_theta([MEAN], [link], A, points, signed=False):
        A, (mean,) = found
    else:
        mean = Mean(theta, sp.Lambda(MEAN, link), *means)
        A = A.xreplace({MEAN: mean})
    family = family.updated(A=A, domain=tuple(gap > 0 for gap in domain.margins(theta)))
    branch = next((each for each in branches(family) if each.curvature == "concave"), None)
    if branch is None:
        raise _no_formula(V)
    return family, replace(branch, interval=domain), mean, means, link


def _means(V: sp.Expr, stated: tuple[sp.Rel, ...]) -> Interval:
    """Where V is positive: the first such stretch that reaches above 0, or else the last."""
    found = pieces([sp.Gt(V, 0, evaluate=False), *stated], MEAN, ())
    if not found:
        raise InputError(
            f"variance, {as_text(V)}, is positive at no mean. Check it and the domain."
        )
    return next((piece for piece in found if piece.ends()[1] > 0), found[-1])


def _integral(slope: sp.Expr, means: Interval) -> sp.Expr:
    """An antiderivative that is real between the means' ends. SymPy's is checked."""
    x, inside = sp.Dummy(positive=True) if means.low >= 0 else MEAN, means.samples()
    found = sp.integrate(slope.subs(MEAN, x), x).subs(x, MEAN)
    found = found.replace(sp.log, lambda u: sp.log(_with_sign_at(u, inside[0])))
    if reads_back(found):
        ours, theirs = (numeric(each, MEAN) for each in (derivative(found, MEAN), slope))
        real = all(mpmath.isfinite(numeric(found, MEAN)(m)) for m in inside)
        if real and all(mpmath.almosteq(ours(m), theirs(m), 1e-30) for m in inside):
            return found
    raise _no_formula(slope)


def _no_formula(slope: sp.Expr) -> InputError:
    return InputError(
        f"A needs the integral of {as_text(slope)}, and no real formula was found for it. "
        "Give the family by h or by its density."
    )


def _with_sign_at(u: sp.Expr, mean: Real) -> sp.Expr:
    return -u if numeric(u, MEAN)(mean) < 0 else u


def _limit(link: sp.Expr, means: Interval, side: int) -> sp.Expr:
    """θ at an end of the means. SymPy's limit stands only if the values close in on it."""
    limit = sp.limit(link, MEAN, means[side], "+-"[side])
    with mpmath.workprec(8 * BITS):
        approach = (means.toward(side, means.samples()[0], 1, n * _HALVINGS) for n in (1, 2))
        near, nearer = map(numeric(link, MEAN), approach)
        if limit.is_real and abs(value_of(limit) - nearer) <= _CLOSER * abs(value_of(limit) - near):
            return limit
        if limit == (2 * side - 1) * sp.oo and not mpmath.almosteq(nearer, near, 1 - _CLOSER):
            return limit
    raise InputError(
        f"The limit of theta = {as_text(link)} at mean = {as_text(means[side])} was not found. "
        "Give the family by h or by its density."
    )


def check_variance(derivation: Derivation) -> None:
    """A variance function that is stated beside h must be that of h."""
    family, domain = derivation.family, Interval(*derivation.domain[0])
    if family.variance is None:
        return
    if family.k > 1:
        raise InputError("variance goes with one statistic. Remove it.")
    trial = trials(family, derivation.log_h)[0]
    size = value_of(trial.size)
    V = numeric(family.variance.xreplace(trial.values | family.fixed), MEAN)
    for theta in domain.samples()[:3]:
        room = _STEP * min(abs(end - theta) for end in domain.ends())
        step = min(room, _STEP)
        # The first pass finds the scale of θ.
        for _ in range(2):
            below, at, above = (trial.total([theta + n * step]).log / size for n in (-1, 0, 1))
            mean, variance = (above - below) / (2 * step), (above - 2 * at + below) / step**2
            step = min(room, _STEP / abs(variance) ** 0.5)
        if not abs(V(mean) / variance - 1) < _TOLERANCE:
            raise InputError(
                f"At a mean of {float(mean):.4g}, h gives the variance {float(variance):.4g}, but "
                f"variance gives {float(V(mean)):.4g}. Correct one of them."
            )
