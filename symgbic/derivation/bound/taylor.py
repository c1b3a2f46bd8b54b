"""Taylor coefficients of a formula over an interval, in mpmath's interval arithmetic.

Where the formula may not be smooth on the interval, these raise `ArithmeticError`.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import mpmath
import sympy as sp
from mpmath.ctx_iv import MPIntervalContext

from symgbic.derivation.rates.orders import Undetermined
from symgbic.derivation.rates.spelling import name_of, taken_out
from symgbic.symbolic.evaluate import numeric
from symgbic.symbolic.functions import ZetaDerivative, derivative
from symgbic.symbolic.special import BetaCdf, Hyp1f1, LowerGamma, PolyLog, UpperGamma

#: An interval of `iv`.
type Span = Any
#: f, f′, f″ / 2 and so on. Those that are left off are zero.
type Series = list[Span]

#: A context of its own, since the precision of `mpmath.iv` is global.
iv = MPIntervalContext()
iv.prec = 96
#: mpmath has no interval form of most special functions. They get this many spare bits.
_GUARD_BITS = 48
#: A greater argument would take mpmath too long.
_HUGE = 2.0**64

_Z = sp.Dummy("z", real=True)
_CONSTANTS = {
    sp.pi: iv.pi, sp.E: iv.e, sp.EulerGamma: iv.euler, sp.oo: iv.inf, -sp.oo: iv.ninf,
}  # fmt: skip
_ELEMENTARY = {sp.exp: iv.exp, sp.sin: iv.sin, sp.cos: iv.cos}
#: Each is smooth and monotone while its last argument is between these.
_MONOTONE = {
    **dict.fromkeys([sp.erf, sp.erfc, sp.erfi, sp.atan, Hyp1f1], (iv.ninf, iv.inf)),
    **dict.fromkeys([sp.polygamma, sp.besselk, LowerGamma, UpperGamma], (iv.zero, iv.inf)),
    **dict.fromkeys([sp.zeta, ZetaDerivative], (iv.one, iv.inf)),
    **dict.fromkeys([PolyLog, BetaCdf], (iv.zero, iv.one)),
    sp.LambertW: ((-1 / iv.e).b, iv.inf),
}


class Quotient(sp.Function):  # type: ignore[misc]
    """f / (θ − c)ⁿ, for the arguments f and n, where f has a zero of order n at c.

    Over an interval that holds c, its coefficients are among those of f, n places on.
    """

    nargs = 2


@functools.lru_cache(maxsize=256)
def series(expr: sp.Expr, theta: sp.Symbol, count: int, centre: Span, span: Span = None) -> Series:
    """Up to `count` coefficients at the centre, or for every θ in a span round it.

    A log is that of a magnitude.
    """
    found = _series(expr, theta, count, centre, span)
    if span is not None and not expr.is_Atom:
        # By the mean value theorem each coefficient narrows the one before, where terms cancel.
        central, found = series(expr, theta, count, centre, None), [*found]
        for n in reversed(range(len(found) - 1)):
            other = central[n] + (n + 1) * found[n + 1] * (span - centre)
            found[n] = iv.mpf([max(found[n].a, other.a), min(found[n].b, other.b)])
    return found


def _series(expr: sp.Expr, theta: sp.Symbol, count: int, centre: Span, span: Span) -> Series:
    def of(part: sp.Expr, more: int = 0) -> Series:
        return series(part, theta, count + more, centre, span)

    if not expr.has(theta):
        return [value(expr)]
    if expr == theta:
        return [centre if span is None else span, iv.one]
    if isinstance(expr, Quotient):
        return of(expr.args[0], order := int(expr.args[1]))[order:]
    if expr.is_Add:
        return _sum([*map(of, expr.args)])
    if expr.is_Mul:
        return functools.reduce(functools.partial(_product, count=count), map(of, expr.args))
    inner, *others = (part for part in expr.args if part.has(theta))
    if others or expr.is_Piecewise or not (expr.is_Pow or isinstance(expr, sp.Function)):
        raise _unknown(expr)
    if isinstance(expr, sp.Abs):
        found = of(inner)
        _require(0 not in found[0])
        return found if found[0] > 0 else [-term for term in found]
    if isinstance(expr, sp.log):
        if not inner.is_Add:
            return _log(of(inner), count)
        # As written, log(1 + exp θ) would bend by the small difference of wide intervals.
        top = max(inner.args, key=lambda term: abs(series(term, theta, 1, centre)[0]).a)
        scale, rest = map(of, taken_out(inner, top))
        return _sum([scale, _log(rest, count)])
    outer = expr.func(*(_Z if part is inner else part for part in expr.args))
    return _composed(outer, of(inner), count)


def hull(*spans: Span) -> Span:
    return iv.mpf([min(span.a for span in spans), max(span.b for span in spans)])


def _sum(parts: Sequence[Series]) -> Series:
    return [*map(sum, itertools.zip_longest(*parts, fillvalue=0))]


def _product(a: Series, b: Series, count: int) -> Series:
    return [
        sum(a[j] * b[n - j] for j in range(max(0, n + 1 - len(b)), min(n + 1, len(a))))
        for n in range(min(count, len(a) + len(b) - 1))
    ]


def _log(u: Series, count: int) -> Series:
    """From u · (log u)′ = u′, which takes far fewer steps than composing does."""
    found = [_function(sp.log, [], u[0])]
    slope: Series = []
    for n in range(1, count):
        known = sum(u[k] * slope[-k] for k in range(1, min(n, len(u))))
        slope.append(((n * u[n] if u[n:] else 0) - known) / u[0])
        found.append(slope[-1] / n)
    return found


def _composed(outer: sp.Expr, inner: Series, count: int) -> Series:
    """By Horner's rule in the inner series less its constant."""
    found: Series = []
    for n in reversed(range(count)):
        tail = _product(found, inner[1:], count - n - 1) if found else []
        found = [value(_derivative(outer, n), inner[0]) / math.factorial(n), *tail]
    return found


@functools.lru_cache(maxsize=1024)
def _derivative(outer: sp.Expr, n: int) -> sp.Expr:
    if n == 0:
        return outer
    slope = derivative(_derivative(outer, n - 1), _Z)
    return sp.factor(slope) if isinstance(outer, sp.Function) else slope


@functools.lru_cache(maxsize=1024)
def value(expr: sp.Expr, z: Span = None) -> Span:
    """A constant, or a formula in one variable over the interval z."""
    if expr.is_Symbol:
        return z
    if expr.is_Rational:
        return iv.mpf(expr.p) / expr.q
    if expr.is_Float or expr in _CONSTANTS:
        return +iv.mpf(_CONSTANTS.get(expr, expr))
    if expr.is_Add or expr.is_Mul:
        return (sum if expr.is_Add else math.prod)(value(part, z) for part in expr.args)
    if expr.is_Pow:
        base, is_whole = value(expr.base, z), expr.exp.is_Integer
        _require(base.a > 0 or (is_whole and (base.b < 0 or expr.exp > 0)))
        return base ** value(expr.exp, z)
    if expr.func not in {sp.log, sp.loggamma, sp.besseli, *_ELEMENTARY, *_MONOTONE}:
        raise _unknown(expr)
    *orders, argument = expr.args
    # With these orders, ₁F₁ is a beta distribution's moment generating function, and so it rises.
    is_rising = expr.func is not Hyp1f1 or 0 < orders[0] < orders[1]
    if not (is_rising and all(order.is_Rational for order in orders)):
        raise _unknown(expr)
    return _function(expr.func, orders, value(argument, z))


def _function(function: type[sp.Function], orders: Sequence[sp.Rational], x: Span) -> Span:
    if function is sp.log:
        _require(0 not in x)
        return iv.ln(abs(x))
    _require(abs(x).b < _HUGE)
    if function is sp.loggamma:
        _require(x.a > 0)
        return iv.loggamma(x)
    if function in _ELEMENTARY:
        return _ELEMENTARY[function](x)
    points = [x.a, x.b]
    if function is not sp.besseli:
        low, high = _MONOTONE[function]
        _require(low < x.a and x.b < high)
    elif (order := orders[0]).is_Integer:
        points += [iv.zero] * (0 in x)  # It is monotone on each side of 0.
    else:
        _require(x.a > 0)
        if order < 0:
            above, next_above = (_function(function, [order + n], x) for n in (1, 2))
            return next_above + 2 * value(order + 1) / x * above
    return hull(*(_special(function(*orders, _Z), point) for point in points))


@functools.lru_cache(maxsize=1024)
def _special(call: sp.Expr, point: Span) -> Span:
    with mpmath.workprec(iv.prec + _GUARD_BITS):
        found = numeric(call, _Z)(mpmath.mpf(point))
    _require(mpmath.isfinite(found))
    return iv.mpf(found) * (1 + iv.mpf([-1, 1]) * iv.eps)


def _require(is_smooth: bool) -> None:
    if not is_smooth:
        raise ArithmeticError


def _unknown(expr: sp.Expr) -> Undetermined:
    return Undetermined(f"there is no interval arithmetic for the {name_of(expr)} in A")
