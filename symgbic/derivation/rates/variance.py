"""The derivatives of A, written through the mean."""

from collections.abc import Iterator

import sympy as sp

from symgbic.derivation.records import Derivation
from symgbic.symbolic.algebra import factored
from symgbic.symbolic.functions import derivative
from symgbic.symbolic.intervals import Interval, pieces

#: A mean with more operations than this takes too long to factor.
_MAX_OPERATIONS = 60


def through_mean(derivation: Derivation) -> tuple[sp.Expr, ...]:
    """A′ to A⁗, with θ too where the mean alone will not do. Empty if there is no such form."""
    (theta,), (mean,) = derivation.family.theta, derivation.family.mean
    if not (variances := [*_variances(derivation)]):
        return ()
    # Each function that is left makes the later derivatives longer.
    V = min(variances, key=lambda form: (len(form.atoms(sp.Function)), sp.count_ops(form)))
    found = [-mean, factored(-V)]
    while len(found) < 4:
        found.append(factored(derivative(found[-1], theta) + V * found[-1].diff(mean)))
    return tuple(found)


def mean_interval(derivation: Derivation) -> Interval:
    (mean,) = derivation.family.mean
    return pieces([sp.Gt(margin, 0) for margin in derivation.mean_space or ()], mean, ())[0]


def _variances(derivation: Derivation) -> Iterator[sp.Expr]:
    (theta,), (m,), (mean,) = derivation.family.theta, derivation.family.mean, derivation.mean
    if derivation.mle is not None:
        positive = sp.Dummy(positive=True) if m in (derivation.mean_space or ()) else m
        yield factored(1 / derivation.mle[0].subs(m, positive).diff(positive)).subs(positive, m)
        return
    if sp.count_ops(mean) > _MAX_OPERATIONS or mean.has(sp.Sum):
        return
    mean = _in_low_orders(mean)
    parts = [part for part in sp.ordered(mean.atoms(sp.Function)) if part.has(theta)]
    masks = {part: sp.Symbol(f"_part{n}") for n, part in enumerate(parts)}
    masked = mean.xreplace(masks)
    slope = masked.diff(theta) + sum(
        masked.diff(mask) * _in_low_orders(derivative(part, theta)).xreplace(masks)
        for part, mask in masks.items()
    )
    for mask in masks.values():
        # The equation mean = m gives this part, if it is linear in it.
        equation = sp.together(masked - m).as_numer_denom()[0]
        if (rise := equation.diff(mask)) != 0 and not sp.expand(rise).has(mask):
            solved = slope.xreplace({mask: -equation.subs(mask, 0) / sp.expand(rise)})
            yield factored(solved).xreplace({mask: part for part, mask in masks.items()})


def _in_low_orders(expr: sp.Expr) -> sp.Expr:
    return expr.replace(lambda f: isinstance(f, sp.besseli | sp.besselk), sp.expand_func)
