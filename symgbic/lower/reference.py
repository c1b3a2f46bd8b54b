"""A formula's true values, at whatever precision its cancellation calls for.

Each step carries the number of its bits that are right. Comparing two precisions would not do:
both can lose the same small term, and agree.
"""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial

import mpmath
import sympy as sp
from mpmath import mag, mp, mpf, nan

from symgbic.engine.base import Array
from symgbic.lower.functions import SIGNED
from symgbic.lower.rewrites import CANONICAL, lower_tails, rewrite
from symgbic.symbolic import precise
from symgbic.symbolic.evaluate import Function, Real, numeric
from symgbic.symbolic.piecewise import branch_at

#: A value, and how many of its leading bits are right. With none right, it is only a bound.
_Bounded = tuple[Real, int]
_Step = Callable[..., _Bounded]

#: In bits. Each is tried only if the one before it leaves too few correct.
_PRECISIONS = (112, 256, 640, 1400, 3200, 7000)
#: mpmath takes seconds over these functions at higher precisions.
_COSTLY = {"ZetaDerivative", "besseli", "besselk", "gamma", "loggamma", "polygamma"}
_COSTLY |= {function.__name__ for function in SIGNED}
_COSTLY_PRECISIONS = _PRECISIONS[:4]
#: Counts of correct bits: the fewest that bound a result, more than float64's 53, and exact.
_FEW, _ENOUGH, _EXACT = 8, 62, 10**6
#: Powers of two that are out of float64's reach.
_UNDERFLOW, _OVERFLOW = -1100, 1100
#: A higher power is taken through its log, where overflow is caught.
_LARGEST_POWER = 1e4


class _TooFewBits(ArithmeticError):
    """A step cannot even bound its result at this precision."""


class Reference:
    """A function and its derivatives, to better than float64's precision, or else NaN."""

    def __init__(self, formula: sp.Expr, *variables: sp.Symbol) -> None:
        self.formula, self.variables = rewrite(formula, CANONICAL), variables
        costly = any(type(f).__name__ in _COSTLY for f in self.formula.atoms(sp.Function))
        self._precisions = _COSTLY_PRECISIONS if costly else _PRECISIONS
        self._has_branches = self.formula.has(sp.Piecewise)
        #: Each step and its operands, by number. The first numbers are those of the variables.
        self._steps: dict[int, tuple[_Step, list[int]]] = {}
        self._known: dict[tuple[tuple[Real, ...], int], dict[int, _Bounded]] = {}
        self._index, self._value = cache(self._add_step), cache(self._refine)
        self._side = cache(lambda side: rewrite(self.formula, [lower_tails(variables[0], side)]))
        self._partial = cache(self._differentiate)

    def __call__(self, point: Real, order: int = 0) -> Real:
        """For one variable."""
        formula = self._branch(self._side(1 if point > 0 else -1), [point])
        return self._value((point,), self._index(derivative(formula, self.variables[0], order)))

    def entry(self, point: Array, index: tuple[int, ...] = ()) -> Real:
        """For several: the derivative by the variables in these positions."""
        values = tuple(point.tolist())
        return self._value(values, self._index(self._branch(self._partial(index), values)))

    def _branch(self, formula: sp.Expr, point: Sequence[Real]) -> sp.Expr:
        at = dict(zip(self.variables, point, strict=True))
        return branch_at(formula, at) if self._has_branches else formula

    def _differentiate(self, index: tuple[int, ...]) -> sp.Expr:
        if not index:
            return self.formula
        return derivative(self._partial(index[:-1]), self.variables[index[-1]], 1)

    def _refine(self, point: tuple[Real, ...], root: int) -> Real:
        for bits in self._precisions:
            given = {j: (mpmath.convert(x), _EXACT) for j, x in enumerate(point)}
            known = self._known.setdefault((point, bits), given)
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
        if expr in self.variables:
            return self.variables.index(expr)
        step, operands = _step(expr)
        indices = [self._index(operand) for operand in operands]
        self._steps[index := len(self.variables) + len(self._steps)] = step, indices
        return index


@lru_cache(maxsize=256)
def derivative(formula: sp.Expr, x: sp.Symbol, order: int) -> sp.Expr:
    """One order at a time, which shares the work and spares SymPy's tidying."""
    if order == 0:
        return formula
    return derivative(formula, x, order - 1).diff(x).replace(sp.DiracDelta, lambda *_: sp.S.Zero)


def _step(expr: sp.Expr) -> tuple[_Step, tuple[sp.Expr, ...]]:
    constant, rest = expr.as_coeff_Add()
    slope, x = rest.as_coeff_Mul()
    dyadic = all(c.is_Rational and c.q.bit_count() == 1 for c in (constant, slope))
    if dyadic and (x == 1 or x.is_Symbol):
        # Exact arguments save a second call to each special function.
        a, b = (mpmath.ldexp(mpmath.convert(c.p), 1 - c.q.bit_length()) for c in (constant, slope))
        if x == 1:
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
    if exponent[1] == _EXACT and abs(exponent[0]) < _LARGEST_POWER:
        if base[1] < 2 * _FEW and not (exponent[0] > 0 and mpmath.isint(exponent[0])):
            raise _TooFewBits
        return _real(base[0] ** exponent[0]), min(base[1] - mag(exponent[0]), mp.prec)
    return _exp(_product(exponent, _log(base)))


def _exp(argument: _Bounded) -> _Bounded:
    x, right = argument
    size = mag(x) if x else 0
    if right < _FEW and size > 0:
        raise _TooFewBits
    if size > _OVERFLOW:
        raise OverflowError
    if right - size < _FEW:
        raise _TooFewBits
    return precise.exp(x), min(right - size, mp.prec)


def _log(argument: _Bounded) -> _Bounded:
    x, right = argument
    if right < _FEW:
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
        if any(right < _FEW for _, right in arguments):
            raise _TooFewBits
        value = function(*(x for x, _ in arguments))
        moved = function(*(x + mpmath.ldexp(x, 2 - right) for x, right in arguments))
        if not mpmath.isfinite(value - moved) or abs(value - moved) >= abs(value) / 2**_FEW:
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
