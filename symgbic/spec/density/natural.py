"""The natural form of a density, checked against the density itself."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import mpmath
import sympy as sp

from symgbic.engine.base import InputError
from symgbic.spec.density.gaussian import gaussian_A
from symgbic.spec.density.inverse import Inverse, in_theta, through_arguments
from symgbic.spec.density.points import (
    Density,
    Point,
    exact_values,
    find_points,
    needs_more_statistics,
    steady_sign,
)
from symgbic.spec.density.statistics import Factorisation, factorise_density
from symgbic.spec.expression import as_text
from symgbic.spec.observation import symbols
from symgbic.spec.parameters import Parametrisation
from symgbic.symbolic.algebra import factored
from symgbic.symbolic.evaluate import BITS, value_of
from symgbic.symbolic.intervals import margin, pieces
from symgbic.symbolic.piecewise import without_patches
from symgbic.symbolic.special import varies_an_order

_ENOUGH_ROOM = 0.6
#: Two forms of a density agree to this share, far above the rounding of either.
_AGREEMENT = 1e-20
#: With one y and up to this many statistics, A can be computed from h and ψ.
_MOST_COMPUTED = 2


@dataclass(frozen=True)
class NaturalForm:
    h: sp.Expr
    psi: tuple[sp.Expr, ...]
    size: sp.Expr
    A: sp.Expr
    #: Inequalities in θ. There are none when the domain is left to be derived.
    domain: tuple[sp.Rel, ...]
    theta_example: tuple[sp.Expr, ...]
    parameters: Parametrisation


@functools.lru_cache(maxsize=32)
@mpmath.workprec(BITS)  # type: ignore[untyped-decorator]
def natural_form(density: Density) -> NaturalForm:
    """A known quantity that is fixed is replaced last, so that its value does not change θ."""
    density = replace(density, formula=without_patches(density.formula, density.parameters))
    points, observed = find_points(density)
    form = factorise_density(density, points, observed)
    _check_count(density, form, points, observed)
    signed = any(value < 0 for y in observed for value in y.values())
    found = in_theta(density.parameters, form.theta, form.A, points, signed)
    found = found or _at_defaults(density, form, points, signed)
    from_theta = None if found is None else found[1]
    if found is None and (parted := _through_parts(density, points, observed, signed)):
        form, found = parted
    A = found[0] if found else through_arguments(density.parameters, form.theta, form.A, points[0])
    _check_identity(density, form, A, points[0], observed)
    A = _usable(density, form, A, points[0])

    fixed = {k.symbol: k.value for k in density.known if k.fixed}

    def settled(formulas: Sequence[sp.Basic]) -> tuple[sp.Basic, ...]:
        return tuple(x for each in formulas if (x := each.xreplace(fixed)) is not sp.true)

    own, theta = density.parameters, settled(form.theta)
    alike = (point for point in points if all(point[p] * points[0][p] > 0 for p in own))
    roomy = max(alike, key=lambda point: _room(density, point))
    powers = density.formula.as_powers_dict()
    positive = [p for p in own if steady_sign(p, points) > 0 and sp.sympify(powers[p]).is_odd]
    if from_theta is None:
        # Newton's method must not cross a pole, beyond which −σ may serve as well as σ.
        poles = [p for p in own if sp.Tuple(*theta).subs(p, 0).has(sp.zoo, sp.nan)]
        positive += [p for p in poles if roomy[p] > 0]
    implied = [r for r in density.implied if r.free_symbols <= {*own, *fixed}]
    stated = settled(density.domain)
    parameters = Parametrisation(
        own,
        theta,
        from_theta and settled(from_theta),
        tuple(dict.fromkeys([*stated, *settled(implied), *(p > 0 for p in positive)])),
        exact_values(roomy, own),
    )
    h, size, A = settled([form.h, form.size, A])
    example = tuple(sp.Rational(mpmath.nstr(value_of(each, roomy), 12)) for each in theta)
    domain = _natural_domain(parameters, stated, example)
    if domain is None:
        _check_redundant(density)
    return NaturalForm(h, settled(form.psi), size, A, domain or (), example, parameters)


def _usable(density: Density, form: Factorisation, A: sp.Expr | None, point: Point) -> sp.Expr:
    """A in θ, where the parameters gave none that serves. It is 0 if it is left to be computed."""
    theta = symbols("theta", len(form.psi))
    if len(density.y) == 1 and len(theta) <= _MOST_COMPUTED:
        return sp.S.Zero if A is None or varies_an_order(A, theta) else A
    is_kernel = not density.formula.as_independent(*density.y)[0].has(*density.parameters)
    if (A is None or is_kernel) and (gaussian := gaussian_A(density, form)) is not None:
        total = mpmath.exp(
            value_of(form.A, point) - value_of(gaussian, point | _theta(form, point))
        )
        if not (is_kernel or abs(total - 1) < _AGREEMENT):
            raise InputError(
                f"The density does not normalise: at {_place(point)} it integrates to "
                f"{float(total):.9g}, not 1. Correct the factors that hold no y, or leave them out."
            )
        return gaussian
    if A is None:
        raise InputError(
            f"The natural parameter is {', '.join(map(as_text, form.theta))}, and no formula was "
            "found for A in terms of it. Write the density with that as its parameter."
        )
    return A


def _theta(form: Factorisation, point: Point) -> Point:
    pairs = zip(symbols("theta", len(form.psi)), form.theta, strict=True)
    return {x: value_of(g, point) for x, g in pairs}


def _place(point: Point) -> str:
    return ", ".join(f"{name} = {value:g}" for name, value in point.items())


def _room(density: Density, point: Point) -> float:
    """Beside the parameters' bounds, a density's tails are too heavy to check by quadrature."""
    return float(min([_ENOUGH_ROOM, *(value_of(margin(r), point) for r in density.implied)]))


def _check_count(
    density: Density, form: Factorisation, points: Sequence[Point], observed: Sequence[Point]
) -> None:
    own, k = density.parameters, len(form.psi)
    pairs = "; ".join(
        f"{as_text(g)} multiplies {as_text(T)}" for g, T in zip(form.theta, form.psi, strict=True)
    )
    if k > len(own) and not needs_more_statistics(density, points, observed):
        raise InputError(
            f"No natural form was found with one statistic for each parameter ({pairs}). If some "
            "statistic is a combination of the others on the support, write the density without it."
        )
    if k > len(own):
        raise InputError(
            f"This is a curved family, not a full exponential one: it has {k} statistics but "
            f"{len(own)} parameter{'s' * (len(own) > 1)} ({pairs}). Give each its own parameter."
        )
    slopes = [[value_of(g.diff(p), points[0]) for p in own] for g in form.theta]
    if k < len(own) or mpmath.det(mpmath.matrix(slopes)) == 0:
        raise InputError(
            f"The data cannot determine {' and '.join(map(str, own))}: in the log density, "
            f"{pairs or 'no term holds both y and a parameter'}. Move a parameter to known, or "
            "check the density."
        )


def _at_defaults(
    density: Density, form: Factorisation, points: Sequence[Point], signed: bool
) -> Inverse | None:
    """p (1 − p)^(m − 1) has an inverse only for certain m. A quantity in θ is built in anyway."""
    held = [k.symbol for k in density.known if sp.Tuple(*form.theta).has(k.symbol)]
    if not held:
        return None
    values = dict(zip(held, exact_values(points[0], held), strict=True))
    theta = tuple(g.xreplace(values) for g in form.theta)
    return in_theta(density.parameters, theta, form.A.xreplace(values), points, signed)


def _through_parts(
    density: Density, points: Sequence[Point], observed: Sequence[Point], signed: bool
) -> tuple[Factorisation, Inverse] | None:
    """Where a parameter enters through one formula, A needs that formula's value alone."""
    formula, parts = density.formula, {}
    for j, p in enumerate(density.parameters):
        x = sp.Symbol(f"_p{j}", real=True)
        own = {e for e in sp.preorder_traversal(formula) if e.free_symbols == {p}}
        largest_first = reversed(list(sp.ordered(own)))
        parts[x] = next(e for e in largest_first if not formula.subs(e, x).has(p))
        formula = formula.subs(parts[x], x)
    points = [point | {x: value_of(part, point) for x, part in parts.items()} for point in points]
    simpler = replace(density, formula=formula, parameters=tuple(parts))
    form = factorise_density(simpler, points, observed)
    if len(form.theta) != len(parts):
        return None
    found = in_theta(simpler.parameters, form.theta, form.A, points, signed)
    theta = tuple(g.xreplace(parts) for g in form.theta)
    return found and (replace(form, theta=theta, A=form.A.xreplace(parts)), found)


def _check_identity(
    density: Density, form: Factorisation, A: sp.Expr | None, point: Point,
    observed: Sequence[Point],
) -> None:  # fmt: skip
    """Splitting a log or a root is wrong where a factor changes sign with y."""
    size_A = value_of(form.size * (form.A if A is None else A), point | _theta(form, point))
    for y in observed:
        exponent = sum(
            value_of(T * g, point | y) for T, g in zip(form.psi, form.theta, strict=True)
        )
        stated, ours = value_of(density.formula, point | y), value_of(form.h, point | y)
        if stated > 0 and not abs(ours * mpmath.exp(exponent + size_A) / stated - 1) < _AGREEMENT:
            raise InputError(
                f"No natural form was found that equals the density at {_place(point | y)}. Check "
                "the support, or give the family by A, h and psi."
            )


def _natural_domain(
    own: Parametrisation, stated: Sequence[sp.Rel], example: Sequence[sp.Expr]
) -> tuple[sp.Rel, ...] | None:
    """The stated domain in θ, if it has a formula. It waits for known quantities to be fixed."""
    theta = symbols("theta", len(example))
    if not stated or not sp.Tuple(*stated, *own.to_theta).free_symbols <= set(own.symbols):
        return ()
    if len(theta) == 1:
        (p,), (g,) = own.symbols, own.to_theta
        inside = value_of(own.example[0], {})
        low, high = next(piece for piece in pieces(own.domain, p, ()) if piece.contains(inside))
        ends = sp.limit(g, p, low, "+"), sp.limit(g, p, high, "-")
        if ends[0] == ends[1] or not all(
            end.is_extended_real and end.is_comparable for end in ends
        ):
            return None
        lower, upper = sorted(ends)
        return tuple(r for r in (theta[0] > lower, theta[0] < upper) if r is not sp.true)
    if own.from_theta is None:
        return None
    inverse = dict(zip(own.symbols, own.from_theta, strict=True))
    found = (_condition(relation, inverse) for relation in stated)
    return tuple(dict.fromkeys(r for r in found if r is not sp.true))


def _check_redundant(density: Density) -> None:
    """A stated domain that cannot be put in terms of θ must leave nothing out."""
    for point in find_points(replace(density, domain=()))[0]:
        for relation in density.domain:
            if value_of(margin(relation), point) < 0:
                raise InputError(
                    f"The domain {as_text(relation)} narrows the family, and no formula was found "
                    "for it in the natural parameter. Remove it, or give the family by A, h and "
                    "psi, with a domain in theta."
                )


def _condition(relation: sp.Rel, inverse: Mapping[sp.Symbol, sp.Expr]) -> sp.Basic:
    gap = factored(margin(relation).xreplace(inverse))
    if gap.has(sp.atan2):  # An angle's range only chooses among equal values.
        return sp.true
    kept = sp.S.One
    for factor in sp.Mul.make_args(gap):
        base, power = factor.as_base_exp()
        if not factor.is_nonnegative and power.is_odd:
            kept *= _sign_everywhere(base) or base
    return sp.true if kept.is_nonnegative else kept > 0


def _sign_everywhere(factor: sp.Expr) -> int:
    """The sign of a sum of exponentials, which SymPy cannot tell, if it has one at every scale."""
    used = list(factor.free_symbols)
    if not factor.has(sp.exp) or len(used) > _MOST_COMPUTED:
        return 0
    ladder = [sign * 1.7**n for sign in (1, -1) for n in range(-8, 9)]
    grid = itertools.product(ladder, repeat=len(used))
    return steady_sign(factor, (dict(zip(used, values, strict=True)) for values in grid))
