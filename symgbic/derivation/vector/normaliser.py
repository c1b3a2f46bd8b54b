"""C(α, β) for a vector θ, by integrating out one variable at a time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import mpmath
import numpy as np
import sympy as sp

from symgbic.derivation.kernels import Integral, match_kernel
from symgbic.derivation.quadrature import integrates_to
from symgbic.derivation.records import Bounds, Normaliser, Reduction
from symgbic.derivation.vector import region
from symgbic.derivation.vector.arrays import at_points
from symgbic.derivation.vector.cells import Cell
from symgbic.derivation.vector.radial import radial_reduction
from symgbic.engine.base import Array
from symgbic.spec.expression import as_text
from symgbic.spec.family import Family
from symgbic.symbolic.algebra import cancelled, collected, linear, multiplied_out, with_exponentials
from symgbic.symbolic.evaluate import BITS, numeric, value_of
from symgbic.symbolic.intervals import LINE, POSITIVE, UNIT, Interval

_TRIAL_BETA = 6.7


@dataclass(frozen=True)
class _Partial:
    """1 / C as the integral of exp(exponent) over the region where the margins are positive."""

    exponent: sp.Expr
    #: Each variable that is left, in terms of θ.
    variables: dict[sp.Symbol, sp.Expr]
    margins: Sequence[sp.Expr]
    #: A point inside, with values of α and β that make the prior proper.
    point: dict[sp.Symbol, float]
    conditions: tuple[sp.Expr, ...] = ()
    #: Each kernel's name, and the variable that it removed.
    steps: tuple[tuple[str, sp.Expr], ...] = ()

    def place(self) -> tuple[list[sp.Symbol], Array]:
        return list(self.variables), np.array([self.point[x] for x in self.variables])

    def positive(self, expr: sp.Expr) -> bool:
        return bool(at_points([expr], list(self.point), np.array([*self.point.values()]))[0] > 0)


def find_vector_normaliser(
    cell: Cell,
    mean_space: Sequence[sp.Expr] | None,
    search: bool,
) -> Normaliser:
    """The closed form, or else the integral over the fewest variables that was found."""
    family = cell.family
    alpha, beta, theta = family.alpha, family.beta, family.theta
    hyper = [*(_TRIAL_BETA * float(m) for m in cell.cumulant.mean_at(cell.probes[1])), _TRIAL_BETA]
    whole = _Partial(
        sp.Add(*(a * t for a, t in zip(alpha, theta, strict=True)))
        + sp.Add(*(beta * term for term in sp.Add.make_args(family.A))),
        dict(zip(theta, theta, strict=True)),
        cell.margins,
        dict(zip([*theta, *alpha, beta], [*cell.centre, *hyper], strict=True)),
    )
    best = _reduced(whole) if search else whole
    if search and not best.steps and (corner := region.corner(cell.bounds)):
        best = _reduced(_in_ratios(whole, corner))
    if not best.variables and (closed := _closed(best, family)):
        return closed

    # Diaconis and Ylvisaker (1979), Theorem 1.
    ratios = {m: a / beta for m, a in zip(family.mean, alpha, strict=True)}
    scaled = (sp.together(margin.xreplace(ratios)) for margin in mean_space or ())
    proper = (beta, *(sp.numer(e) if sp.denom(e).free_symbols <= {beta} else e for e in scaled))
    if reduction := _reduction(best, cell):
        left = ", ".join(map(as_text, reduction.of_theta))
        return Normaliser(None, proper, f"{_method(best)}; quadrature over {left}", reduction)
    if reduction := radial_reduction(cell):
        method = "a Bessel function for the direction of theta; quadrature over its length"
        return Normaliser(None, proper, method, reduction)
    return Normaliser(None, proper, "quadrature over theta, as no closed form was found")


def log_integral_in_closed_form(
    exponent: sp.Expr, x: sp.Symbol, interval: Interval, point: dict[sp.Symbol, float]
) -> sp.Expr | None:
    """log ∫ exp(exponent) dx, if a kernel matches and quadrature agrees at the point."""
    step = _step(_Partial(exponent, {x: x}, interval.margins(x), point), x)
    return step and step.exponent


def _reduced(partial: _Partial) -> _Partial:
    """Integrate out variables until none is left that a kernel matches."""
    while step := next(
        filter(None, (_step(partial, x) for x in reversed(partial.variables))), None
    ):
        partial = step
    return partial


def _step(partial: _Partial, x: sp.Symbol) -> _Partial | None:
    rest, own = partial.exponent.as_independent(x, as_Add=True)
    own = with_exponentials(own)
    if any(f.func not in (sp.exp, sp.log) for f in own.atoms(sp.Function) if f.has(x)):
        return None
    bounds, margins = region.eliminate(partial.margins, x, *partial.place())
    if not (integral := _integral(own, x, bounds, partial)):
        return None
    log = multiplied_out(integral.log)
    if not _agrees(own, x, bounds, log, partial.point):
        return None
    return replace(
        partial,
        exponent=_merged(rest + log, partial),
        variables={v: form for v, form in partial.variables.items() if v != x},
        margins=margins,
        conditions=partial.conditions + integral.positive,
        steps=(*partial.steps, (integral.kernel, partial.variables[x])),
    )


def _integral(
    exponent: sp.Expr, x: sp.Symbol, bounds: Bounds, partial: _Partial
) -> Integral | None:
    """The kernel that exp(exponent) is in x, and its integral with the others as parameters."""
    if (change := _standardised(exponent, x, bounds)) is None:
        return None
    z, form, log_jacobian, interval = change

    def split_log(argument: sp.Expr) -> sp.Expr:
        terms = []
        for factor in sp.Mul.make_args(region.as_product(argument)):
            base, power = factor.as_base_exp()
            # Every kernel is positive at z = ½, and so gives the sign of a factor that holds z.
            sign = 1 if partial.positive(base.xreplace({z: sp.S.Half})) else -1
            terms.append(power * (split_log(base) if base.is_Mul else sp.log(sign * base)))
        return sp.Add(*terms)

    in_z = exponent.xreplace({x: form}) + log_jacobian
    in_z = in_z.xreplace({f: split_log(f.args[0]) for f in in_z.atoms(sp.log) if f.has(z)})
    sums = collected(multiplied_out(in_z), z)
    terms = {f: cancelled(weight) for f, weight in sums.items()}
    return match_kernel(terms, z, interval, partial.positive)


def _standardised(
    exponent: sp.Expr, x: sp.Symbol, bounds: Bounds
) -> tuple[sp.Symbol, sp.Expr, sp.Expr, Interval] | None:
    """(z, x in terms of z, log |dx/dz|, the range of z), where that range is a kernel's."""
    if sp.Tuple(*bounds).has(sp.Min, sp.Max):
        return None
    z, (end, unit, interval) = sp.Dummy(positive=True), Interval(*bounds).standard()
    if rates := [linear(f.args[0], x) for f in sp.ordered(exponent.atoms(sp.exp)) if f.has(x)]:
        if interval == UNIT or not (rates[0] and (rate := rates[0][0]).is_number):
            return None
        log_jacobian = -sp.log(z) - sp.log(abs(rate))
        if interval == LINE:
            return z, sp.log(z) / rate, log_jacobian, POSITIVE
        return z, end - unit * sp.log(z) / abs(rate), log_jacobian, UNIT
    if interval == LINE:
        return x, x, sp.S.Zero, LINE
    return z, end + unit * z, sp.log(unit) if interval == UNIT else sp.S.Zero, interval


def _merged(exponent: sp.Expr, partial: _Partial) -> sp.Expr:
    """The exponent without denominators that cancel between its terms."""
    terms = [term for term in sp.Add.make_args(exponent) if term.has(*partial.variables)]
    rational = sp.Add(*(term for term in terms if term.is_rational_function()))
    return exponent - rational + multiplied_out(cancelled(rational))


def _agrees(
    exponent: sp.Expr, x: sp.Symbol, bounds: Bounds, log: sp.Expr, point: dict[sp.Symbol, float]
) -> bool:
    values = {v: sp.Float(value, precision=BITS) for v, value in point.items() if v != x}
    claimed, log_f = value_of(log.xreplace(values)), numeric(exponent.xreplace(values), x)
    interval = Interval(*(end.xreplace(values) for end in bounds))
    return integrates_to(log_f, interval, claimed)


def _in_ratios(whole: _Partial, corner: Sequence[tuple[sp.Expr, sp.Expr]]) -> _Partial:
    """On an orthant: the last variable's distance z from its bound, and the others' ratios to z."""
    *ratios, z = (sp.Symbol(f"ratio{j + 1}", positive=True) for j in range(len(corner)))
    change, distances = {}, []
    for theta, (end, side), w in zip(whole.variables, corner, [*ratios, 1], strict=True):
        change[theta] = end + side * w * z
        distances.append(side * (theta - end))
    forms = [*(distance / distances[-1] for distance in distances[:-1]), distances[-1]]
    variables = dict(zip([*ratios, z], forms, strict=True))
    point = dict(zip(variables, at_points(forms, *whole.place()), strict=True))
    exponent = whole.exponent.xreplace(change) + len(ratios) * sp.log(z)
    return _Partial(exponent, variables, list(variables), whole.point | point)


def _closed(partial: _Partial, family: Family) -> Normaliser | None:
    """None unless the form is one that later stages take, and its conditions are on (α, β)."""
    hyper = {*family.alpha, family.beta}
    conditions = []
    for condition in partial.conditions:
        for factor in region.factors(sp.together(condition)):
            if factor.free_symbols <= hyper:
                conditions.append(sp.expand(factor if partial.positive(factor) else -factor))
            elif factor.has(*hyper):
                return None
    terms = _gathered(partial.exponent, hyper)
    for function, weight in terms.items():
        known = function == 1 or function.func in (sp.log, sp.loggamma)
        if not (known and all(e.is_rational_function(*hyper) for e in (weight, *function.args))):
            return None
    log_C = sp.Add(*(-weight * function for function, weight in terms.items()))
    return Normaliser(log_C, _needed(conditions), _method(partial))


def _gathered(exponent: sp.Expr, symbols: set[sp.Symbol]) -> dict[sp.Expr, sp.Expr]:
    """The coefficient of each function of the symbols."""
    terms: dict[sp.Expr, list[sp.Expr]] = defaultdict(list)
    for term in sp.Add.make_args(exponent):
        function = sp.Mul(*(f for f in sp.Mul.make_args(term) if f.is_Function and f.has(*symbols)))
        terms[function].append(term / function)
    return {function: sp.Add(*weights) for function, weights in terms.items()}


def _needed(conditions: Sequence[sp.Expr]) -> tuple[sp.Expr, ...]:
    """Less each condition that is another plus a third, or plus a positive number."""
    every = dict.fromkeys(condition.primitive()[1] for condition in conditions)

    def is_implied(c: sp.Expr) -> bool:
        return any((gap := c - other) in every or (gap.is_number and gap > 0) for other in every)

    return tuple(sp.ordered(c for c in every if not is_implied(c)))


def _reduction(partial: _Partial, cell: Cell) -> Reduction | None:
    if not (partial.steps and partial.variables):
        return None
    variables, point = partial.place()
    bounds, _ = region.nested_bounds(partial.margins, variables, point)
    if any(end.free_symbols for ends in bounds for end in ends):
        return None
    hyper = [*cell.family.alpha, cell.family.beta]
    terms = _gathered(partial.exponent, {*variables, *hyper})
    integrand = sp.Add(
        *(sp.factor_terms(weight) * f if f != 1 else weight for f, weight in terms.items())
    )
    # Logs were split by their factors' signs at one point, which must hold at the others.
    at, forms = numeric(integrand, *variables, *hyper), tuple(partial.variables.values())
    places = at_points(forms, cell.family.theta, cell.around(20, 3.0).T).T
    if not all(mpmath.isfinite(at(*x, *(partial.point[h] for h in hyper))) for x in places):
        return None
    return Reduction(tuple(variables), bounds, integrand, forms)


def _method(partial: _Partial) -> str:
    removed = defaultdict(list)
    for name, variable in partial.steps:
        removed[name].append(as_text(variable))
    return "; ".join(f"{name} kernel in {', '.join(names)}" for name, names in removed.items())
