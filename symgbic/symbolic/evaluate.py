"""Expressions as functions of mpmath numbers, for checking symbolic results.

A value that is not real is NaN and one beyond all reason is infinite, so every call returns soon.
"""

import functools
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence

import mpmath
import sympy as sp
from mpmath import inf, mp, mpf, nan

from symgbic.engine.base import InputError
from symgbic.symbolic import precise, sums

Real = precise.Real
Function = Callable[..., Real]
#: The components of a vector, in a sequence or an array.
Point = Iterable[Real]
_Node = Callable[[Sequence[Real]], Real]

#: The precision of checks, in bits: enough to outlast the cancellation in most formulas.
BITS = 192
_GUARD_BITS = 10
_MAX_EXPONENT = mpf(2) ** 200
_MAX_ARGUMENT = mpf(2) ** 1100


def numeric(expr: sp.Expr, *symbols: sp.Symbol) -> Function:
    """`expr` as a function of `symbols`, evaluated at the precision in force when it is called."""
    root = _compile(expr, symbols)

    def function(*values: Real) -> Real:
        try:
            return root([mpmath.mpmathify(value) for value in values])
        except ArithmeticError, ValueError, mpmath.libmp.NoConvergence:
            return nan

    return function


def value_of(expr: sp.Expr, point: Mapping[sp.Symbol, Real] | None = None) -> Real:
    """A constant, or a formula at a point, at the precision in force."""
    return numeric(expr, *point)(*point.values()) if point else numeric(expr)()


def evalf_by_mpmath(expr: sp.Expr, prec: int) -> sp.Expr | None:
    """The `_eval_evalf` of a class that SymPy cannot evaluate itself."""
    if expr.free_symbols:
        return None
    with mpmath.workprec(prec + _GUARD_BITS):
        return sp.Expr._from_mpmath(value_of(expr), prec)


def is_stable(f: Function, x: Real) -> bool:
    """Whether f(x) is more than the rounding error of a formula that cancels."""
    value = f(x)
    with mpmath.workprec(2 * mp.prec):
        return bool(mpmath.isfinite(value) and abs(f(x) - value) <= 1e-30 * abs(value))


def _compile(expr: sp.Expr, symbols: Sequence[sp.Symbol]) -> _Node:
    if expr.is_Symbol:
        return operator.itemgetter(symbols.index(expr))
    if isinstance(expr, sp.Sum):
        used, total = _summation(expr)
        places = [symbols.index(symbol) for symbol in used]
        return lambda values: total(mp.prec, *(values[place] for place in places))
    if isinstance(expr, sp.Piecewise):
        branches = [[_compile(part, symbols) for part in branch] for branch in expr.args]
        return lambda values: next((f(values) for f, test in branches if test(values)), nan)
    if expr is sp.true or expr is sp.false:
        return lambda _: bool(expr)
    if expr.is_Atom:
        at_precision = functools.cache(functools.partial(_atom, expr))
        return lambda _: at_precision(mp.prec)
    operation, operands = _operation(expr)
    nodes = [_compile(operand, symbols) for operand in operands]
    return lambda values: operation(*[node(values) for node in nodes])


@functools.lru_cache(maxsize=64)
def _summation(expr: sp.Sum) -> tuple[list[sp.Symbol], Function]:
    """Its symbols, and its value from the precision and theirs, which is often asked for again."""
    # SymPy holds a sum of sums as one, with the outermost index last.
    *inner, (index, *ends) = expr.limits
    used = list(expr.free_symbols)
    term = _compile(sp.Sum(expr.function, *inner) if inner else expr.function, [index, *used])
    low, high = (_compile(end, used) for end in ends)

    @functools.lru_cache(maxsize=4096)
    def total(bits: int, *values: Real) -> Real:
        return sums.total(lambda j: term([j, *values]), low(values), high(values))

    return used, total


def _atom(number: sp.Expr, bits: int) -> Real:
    return number._to_mpmath(bits, allow_ints=False) if number.is_extended_real else nan


def _operation(expr: sp.Expr) -> tuple[Function, Sequence[sp.Expr]]:
    if isinstance(expr, sp.log) and expr.args[0].is_Add and sp.S.One in expr.args[0].args:
        # Generated code uses log1p here, and at 53 bits this evaluator stands in for that code.
        return _log1p, [expr.args[0] - 1]
    if isinstance(expr, sp.besselk) and expr.order.is_Rational:
        return _guarded(functools.partial(precise.bessel_k, expr.order)), [expr.argument]
    if hasattr(expr, "at_first_argument"):
        return expr.at_first_argument, expr.args[:1]
    name = expr.rel_op if expr.is_Relational else type(expr).__name__
    if name in _OPERATIONS:
        return _OPERATIONS[name], expr.args
    if hasattr(expr, "_imp_"):
        return _guarded(lambda *xs: _within_reach(expr._imp_(*xs))), expr.args
    if function := getattr(mpmath, name.lower(), None):
        return _guarded(function), expr.args
    raise InputError(f"{expr} cannot be evaluated. Write the family without {name}.")


def _real(value: Real) -> Real:
    return value if isinstance(value, mpf) else nan


def _guarded(function: Function) -> Function:
    return lambda *xs: _real(function(*xs)) if all(abs(x) < _MAX_ARGUMENT for x in xs) else nan


def _within_reach(value: Real) -> Real:
    """Further out, the exponential that a value's slope holds would be 0 or infinite."""
    return nan if mpmath.isnormal(value) and abs(mpmath.mag(value)) > _MAX_EXPONENT else value


def _product(*factors: Real) -> Real:
    """As in y log x at y = x = 0, a zero outweighs an infinity."""
    product = functools.reduce(operator.mul, factors)
    if mpmath.isnan(product) and not all(factors) and not any(map(mpmath.isnan, factors)):
        return mpf(0)
    return product


def _exp(x: Real) -> Real:
    return mpmath.exp(x * inf if abs(x) > _MAX_EXPONENT else x)


def _log1p(x: Real) -> Real:
    return _real(mpmath.log1p(x) if abs(x) < 0.5 else mpmath.log(1 + x))


def _power(base: Real, exponent: Real) -> Real:
    if not exponent and mpmath.isinf(base):
        return mpf(1)
    if not base and exponent < 0:
        return inf
    if abs(exponent) > _MAX_EXPONENT:
        return _exp(exponent * _real(mpmath.log(base)))
    return _real(base**exponent)


def _loggamma(z: Real) -> Real:
    """Infinite at the poles, where a binomial coefficient is zero."""
    if z > 0:
        return mpmath.loggamma(z)
    return inf if mpmath.isint(z) else nan


_OPERATIONS: dict[str, Function] = {
    "Add": lambda *terms: functools.reduce(operator.add, terms),
    "Mul": _product,
    "Pow": _power,
    "exp": _exp,
    "log": lambda x: _real(mpmath.log(x)),
    "loggamma": _loggamma,
    "Abs": abs,
    "Min": min,
    "Max": max,
    "DiracDelta": lambda *_: mpf(0),
    "ceiling": mpmath.ceil,
    "Not": operator.not_,
    "And": lambda *tests: all(tests),
    "Or": lambda *tests: any(tests),
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    ">": operator.gt,
    ">=": operator.ge,
    "!=": operator.ne,
}
