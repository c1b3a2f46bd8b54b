"""A formula's true values, at whatever precision its cancellation calls for.

Each step carries the number of its bits that are right. Comparing two precisions would not do:
both can lose the same small term, and agree.
"""

from collections.abc import Callable
from functools import cache, lru_cache, partial

import mpmath
import sympy as sp
from mpmath import mag, mp, mpf, nan

from symgbic.lower.rewrites import CANONICAL, lower_tails, rewrite
from symgbic.symbolic import precise
from symgbic.symbolic.evaluate import Function, Real, numeric

#: A value, and how many of its leading bits are right. With none right, it is only a bound.
_Bounded = tuple[Real, int]
_Step = Callable[..., _Bounded]

_PRECISIONS = (112, 256, 640, 1400, 3200, 7000)
#: mpmath takes seconds over these functions at higher precisions.
_COSTLY = {"ZetaDerivative", "besseli", "besselk", "gamma", "loggamma", "polygamma"}
_COSTLY_PRECISIONS = _PRECISIONS[:4]
_ENOUGH, _EXACT = 62, 10**6
#: Powers of two that are out of float64's reach.
_UNDERFLOW, _OVERFLOW = -1100, 1100


class _TooFewBits(ArithmeticError):
    """A step cannot even bound its result at this precision."""


class Reference:
    """A function of one variable and its derivatives."""

    def __init__(self, formula: sp.Expr, x: sp.Symbol) -> None:
        canonical = rewrite(formula, CANONICAL)
        self._x = x
        self._sides = [rewrite(canonical, [lower_tails(x, side)]) for side in (-1, 1)]
        costly = any(type(f).__name__ in _COSTLY for f in canonical.atoms(sp.Function))
        self._precisions = _COSTLY_PRECISIONS if costly else _PRECISIONS
        self._steps: list[tuple[_Step, list[int]]] = []
        self._known: dict[tuple[Real, int], dict[int, _Bounded]] = {}
        self._index = cache(self._add_step)
        self._value = cache(self._refine)
        self._root = cache(lambda side, order: self._index(derivative(self._sides[side], x, order)))

    def __call__(self, point: Real, order: int = 0) -> Real:
        """The value to better than float64's precision, or NaN if it cannot be had."""
        return self._value(point, self._root(int(point > 0), order))

    def _refine(self, point: Real, root: int) -> Real:
        for bits in self._precisions:
            known = self._known.setdefault((point, bits), {-1: (mpmath.convert(point), _EXACT)})
            try:
                with mpmath.workprec(bits):
                    value, right = self._evaluate(root, known)
            except _TooFewBits:
                continue
            except ArithmeticError, ValueError:
                break
            if right >= _ENOUGH:
                return value
            if mag(value) < _UNDERFLOW:
                return mpf(0)
        return nan

    def _evaluate(self, index: int, known: dict[int, _Bounded]) -> _Bounded:
        if index not in known:
            step, operands = self._steps[index]
            known[index] = step(*[self._evaluate(operand, known) for operand in operands])
        return known[index]

    def _add_step(self, expr: sp.Expr) -> int:
        if expr == self._x:
            return -1
        step, operands = _step(expr, self._x)
        self._steps.append((step, [self._index(operand) for operand in operands]))
        return len(self._steps) - 1


@lru_cache(maxsize=256)
def derivative(formula: sp.Expr, x: sp.Symbol, order: int) -> sp.Expr:
    """One order at a time, which shares the work and spares SymPy's tidying."""
    if order == 0:
        return formula
    return derivative(formula, x, order - 1).diff(x).replace(sp.DiracDelta, lambda *_: sp.S.Zero)


def _step(expr: sp.Expr, x: sp.Symbol) -> tuple[_Step, tuple[sp.Expr, ...]]:
    constant, rest = expr.as_coeff_Add()
    slope, rest = rest.as_coeff_Mul()
    if rest in (1, x) and all(c.is_Rational and c.q.bit_count() == 1 for c in (constant, slope)):
        # Exact arguments save a second call to each special function.
        a, b = (mpmath.ldexp(mpmath.convert(c.p), 1 - c.q.bit_length()) for c in (constant, slope))
        if rest == 1:
            number = mpmath.fadd(a, b, exact=True), _EXACT
            return lambda: number, ()
        return lambda t: (mpmath.fadd(a, mpmath.fmul(b, t[0], exact=True), exact=True), t[1]), (x,)
    if expr.is_Atom:
        value = numeric(expr)
        return lambda: (value(), mp.prec), ()
    if expr.func in _ELEMENTARY:
        return _ELEMENTARY[expr.func], expr.args
    if isinstance(expr, sp.besselk) and expr.order.is_Rational:
        return _by_perturbation(partial(precise.bessel_k, expr.order)), (expr.argument,)
    if (function := precise.FUNCTIONS.get(type(expr).__name__)) is None:
        arguments = [sp.Dummy() for _ in expr.args]
        function = numeric(expr.func(*arguments), *arguments)
    return _by_perturbation(function), expr.args


def _sum(*terms: _Bounded) -> _Bounded:
    errors = [mag(value) - min(right, mp.prec) for value, right in terms if value]
    if not errors:
        return terms[0]
    total, error = mpmath.fsum(value for value, _ in terms), max(errors) + 1
    if not total or mag(total) <= error:
        return mpmath.ldexp(1, error + 1), 0
    return total, mag(total) - error


def _product(*factors: _Bounded) -> _Bounded:
    value, right = factors[0]
    for factor, bits in factors[1:]:
        value, right = value * factor, min(right, bits)
    return value, min(right, mp.prec) if value else _EXACT


def _power(base: _Bounded, exponent: _Bounded) -> _Bounded:
    if exponent[1] == _EXACT and abs(exponent[0]) < 1e4:
        if base[1] < 16 and not (exponent[0] > 0 and mpmath.isint(exponent[0])):
            raise _TooFewBits
        return _real(base[0] ** exponent[0]), min(base[1] - mag(exponent[0]), mp.prec)
    return _exp(_product(exponent, _log(base)))


def _exp(argument: _Bounded) -> _Bounded:
    x, right = argument
    size = mag(x) if x else 0
    if right < 8 and size > 0:
        raise _TooFewBits
    if size > _OVERFLOW:
        raise OverflowError
    if right - size < 8:
        raise _TooFewBits
    return precise.exp(x), min(right - size, mp.prec)


def _log(argument: _Bounded) -> _Bounded:
    x, right = argument
    if right < 8:
        raise _TooFewBits
    value = _real(mpmath.log(x))
    if right == _EXACT:
        return value, mp.prec
    if not value or mag(value) <= -right:
        return mpmath.ldexp(1, 1 - right), 0
    return value, min(right + mag(value), mp.prec)


def _by_perturbation(function: Function) -> _Step:
    """A function's error is how far it moves when its arguments move by theirs."""

    def step(*arguments: _Bounded) -> _Bounded:
        if all(right == _EXACT for _, right in arguments):
            return _real(function(*(x for x, _ in arguments))), mp.prec - 2
        if any(right < 8 for _, right in arguments):
            raise _TooFewBits
        value = function(*(x for x, _ in arguments))
        moved = function(*(x + mpmath.ldexp(x, 2 - right) for x, right in arguments))
        if not mpmath.isfinite(value - moved) or abs(value - moved) >= abs(value) / 256:
            raise _TooFewBits
        change = value - moved
        return value, min(mag(value) - mag(change), mp.prec - 2) if change else mp.prec - 2

    return step


def _real(value: Real) -> Real:
    if not isinstance(value, mpf) or not mpmath.isfinite(value):
        raise ValueError
    return value


_ELEMENTARY: dict[type, _Step] = {
    sp.Add: _sum,
    sp.Mul: _product,
    sp.Pow: _power,
    sp.exp: _exp,
    sp.log: _log,
}
