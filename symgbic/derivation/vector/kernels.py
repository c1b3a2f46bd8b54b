"""The integral over one variable, with the others as parameters, where a kernel matches."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import sympy as sp

from symgbic.derivation.kernels import Integral, _beta, _gamma, _gaussian
from symgbic.derivation.records import Bounds
from symgbic.derivation.vector import region
from symgbic.symbolic.algebra import MAX_DEGREE, degree, factored, linear

_MAX_SYMBOLS, _MAX_OPERATIONS = 12, 400

#: Whether an expression is positive at a point inside the domain.
Sign = Callable[[sp.Expr], bool]


class Match(NamedTuple):
    name: str
    integral: Integral


def integrate_out(exponent: sp.Expr, x: sp.Symbol, bounds: Bounds, positive: Sign) -> Match | None:
    """log ∫ exp(exponent) dx between the bounds."""
    if sp.Tuple(*bounds).has(sp.Min, sp.Max):
        return None
    for z, form, log_jacobian, span in _substitutions(exponent, x, bounds):
        # Every kernel is positive at z = ½, and so gives the sign of a factor that holds z.
        def sign(expr: sp.Expr, z: sp.Symbol = z) -> bool:
            return positive(expr.xreplace({z: sp.S.Half}))

        terms = _collected(exponent.xreplace({x: form}) + log_jacobian, z, sign)
        constant = terms.pop(sp.S.One, sp.S.Zero)
        if found := _kernel(terms, z, span, positive):
            log, conditions = found.integral
            return Match(found.name, Integral(log + constant, conditions))
    return None


def _substitutions(
    exponent: sp.Expr, x: sp.Symbol, bounds: Bounds
) -> Iterator[tuple[sp.Symbol, sp.Expr, sp.Expr, str]]:
    """(z, x in terms of z, log |dx/dz|, the range of z)."""
    z, (low, high) = sp.Dummy(positive=True), bounds
    end, side = (high, -1) if low.is_infinite else (low, 1)
    rates = [linear(f.args[0], x) for f in sp.ordered(exponent.atoms(sp.exp)) if f.has(x)]
    if rates:
        if not (rates[0] and (rate := rates[0][0]).is_number):
            return
        log_jacobian = -sp.log(z) - sp.log(abs(rate))
        if end.is_infinite:
            yield z, sp.log(z) / rate, log_jacobian, "half line"
        elif low.is_infinite or high.is_infinite:
            yield z, end - side * sp.log(z) / abs(rate), log_jacobian, "unit"
    elif end.is_infinite:
        yield x, x, sp.S.Zero, "line"
    elif low.is_infinite or high.is_infinite:
        yield z, end + side * z, sp.S.Zero, "half line"
    else:
        yield z, low + (high - low) * z, sp.log(high - low), "unit"


def _collected(exponent: sp.Expr, z: sp.Symbol, positive: Sign) -> dict[sp.Expr, sp.Expr]:
    """The coefficient of each function of z, once logs of products are split."""
    logs = {f: _split_log(f.args[0], positive) for f in exponent.atoms(sp.log) if f.has(z)}
    terms: dict[sp.Expr, list[sp.Expr]] = defaultdict(list)
    for term in sp.Add.make_args(multiplied_out(exponent.xreplace(logs))):
        coefficient, function = term.as_independent(z, as_Add=False)
        terms[function].append(coefficient)
    sums = {function: cancelled(sp.Add(*parts)) for function, parts in terms.items()}
    return {function: total for function, total in sums.items() if total != 0}


def cancelled(expr: sp.Expr) -> sp.Expr:
    """expr in lowest terms, if it divides by a sum and is short enough for that to be quick."""
    divides = any(p.base.is_Add and p.exp.is_negative for p in expr.atoms(sp.Pow))
    if not divides or len(expr.free_symbols) > _MAX_SYMBOLS or not expr.is_rational_function():
        return expr
    return factored(sp.cancel(expr)) if sp.count_ops(expr) < _MAX_OPERATIONS else expr


def multiplied_out(expr: sp.Expr) -> sp.Expr:
    """A sum of products, with functions' arguments and denominators as they were."""
    opaque = expr.atoms(sp.Function)
    opaque |= {
        p for p in expr.atoms(sp.Pow) if p.base.is_Add and not (p.exp.is_Integer and p.exp > 0)
    }
    masks = {part: sp.Dummy() for part in opaque}
    masked = expr.xreplace(masks)
    if degree(masked) > MAX_DEGREE:
        return expr
    return sp.expand(masked).xreplace({mask: part for part, mask in masks.items()})


def _split_log(argument: sp.Expr, positive: Sign) -> sp.Expr:
    terms = []
    for factor in sp.Mul.make_args(region.as_product(argument)):
        base, power = factor.as_base_exp()
        if base.is_Mul:
            terms.append(power * _split_log(base, positive))
        else:
            terms.append(power * sp.log(base if positive(base) else -base))
    return sp.Add(*terms)


def _kernel(terms: dict[sp.Expr, sp.Expr], z: sp.Symbol, span: str, positive: Sign) -> Match | None:
    if span == "line":
        if terms.keys() - {z} != {z**2}:
            return None
        return Match("Gaussian", _gaussian(terms.get(z, sp.S.Zero), -2 * terms[z**2]))
    shape = terms.pop(sp.log(z), sp.S.Zero) + 1
    if len(terms) != 1:
        return None
    ((function, weight),) = terms.items()
    if span == "unit":
        return Match("beta", _beta(shape, weight + 1)) if function == sp.log(1 - z) else None
    if function == z:
        return Match("gamma", _gamma(shape, -weight))
    if function == 1 / z:
        return Match("inverse gamma", _gamma(-shape, -weight))
    line = linear(function.args[0], z) if isinstance(function, sp.log) else None
    if not (line and all(map(positive, line))):
        return None
    log, conditions = _beta(shape, -weight - shape)
    log += (weight + shape) * sp.log(line[1]) - shape * sp.log(line[0])
    return Match("beta-prime", Integral(log, conditions))
