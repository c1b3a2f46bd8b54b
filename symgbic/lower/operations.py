"""From a SymPy formula to a graph of operations. Only the listed nodes are accepted."""

import math
import re
from collections.abc import Sequence
from functools import cache, partial, reduce

import sympy as sp

from symgbic.engine.base import InputError
from symgbic.lower import functions as fn
from symgbic.lower.program import (
    COMPARISONS,
    ELEMENTARY,
    SPECIAL,
    Operation,
    Program,
    apply,
    argument_at,
    number,
)

_RECIPROCALS = {
    "cot": "tan", "sec": "cos", "csc": "sin", "coth": "tanh", "sech": "cosh", "csch": "sinh",
    "inverse_expm1": "expm1",
}  # fmt: skip
_RELATIONS = {sign: name for name, sign in COMPARISONS.items()}
#: Beyond this, a chain of products is slower than a power.
_MAX_PRODUCT_POWER = 16
#: A longer chain of one operator is cut into runs, or Python could not recurse to its end.
_MAX_CHAIN = 100


class Translator:
    """Turns formulas in the given arguments into operations."""

    def __init__(self, arguments: Sequence[sp.Symbol]) -> None:
        self.values = {symbol: argument_at(j) for j, symbol in enumerate(arguments)}
        self.operation = cache(self._translate)

    def _translate(self, expr: sp.Basic) -> Operation:
        if expr.is_Symbol:
            if expr not in self.values:
                raise InputError(f"The formula uses {expr}, which is not one of its arguments.")
            return self.values[expr]
        if expr in (sp.true, sp.false):
            return Operation("true" if expr else "false")
        if isinstance(expr, sp.Expr) and expr.is_number:
            value = expr.evalf(20)
            if value.is_Number:
                return number(value)
            if not value.has(sp.Function):
                raise InputError(f"The formula holds {expr}, which is not a real number.")
        if expr.is_Add:
            return self._sum(expr)
        if expr.is_Mul or expr.is_Pow:
            return self._product(expr)
        if expr.is_Relational:
            expr = expr.reversed if expr.lhs.is_number else expr
            return apply(_RELATIONS[expr.rel_op], *map(self.operation, expr.args))
        if isinstance(expr, sp.Piecewise):
            result = number(math.nan)
            for value, test in (map(self.operation, pair) for pair in reversed(expr.args)):
                result = value if test.name == "true" else apply("where", test, value, result)
            return result
        if isinstance(expr, fn.Horner):
            x, *coefficients = expr.args
            return Operation("polynomial", (self.operation(x),), tuple(map(float, coefficients)))
        if isinstance(expr, fn.SignedSeries):
            return self._series(*expr.args)
        return self._function(expr)

    def _series(self, size: sp.Lambda, sign: sp.Lambda, *ends: sp.Expr) -> Operation:
        row = list(sp.ordered(size.free_symbols | sign.free_symbols))
        arguments = [*size.variables, *row]
        outputs = tuple(map(Translator(arguments).operation, (size.expr, sign.expr)))
        doc = "The log of a term's size, and its sign."
        term = Program("", tuple(symbol.name for symbol in arguments), outputs, doc)
        return Operation("signed_series", tuple(map(self.operation, (*ends, *row))), term)

    def _function(self, expr: sp.Basic) -> Operation:
        """An operation has the name of its SymPy class, in lower case."""
        name = re.sub(r"(?<=.)(?=[A-Z])", "_", type(expr).__name__).lower()
        if name in ("and", "or", "min", "max", "log_add_exp"):
            return _chained(name, [*map(self.operation, expr.args)])
        if name == "held":
            return self.operation(expr.args[0])
        if name in _RECIPROCALS:
            below = apply(_RECIPROCALS[name], self.operation(expr.args[0]))
            return apply("divide", number(1), below)
        if name == "polygamma" and expr.args[0].is_Integer and expr.args[0] > 1:
            n, x = expr.args
            hurwitz = fn.Held(sp.zeta(n + 1, x, evaluate=False))
            return self.operation((-1) ** (n + 1) * sp.factorial(n) * hurwitz)
        if name in {"not", *ELEMENTARY, *SPECIAL} and (
            name != "polygamma" or expr.args[0] in (0, 1)
        ):
            return apply(name, *map(self.operation, expr.args))
        raise InputError(
            f"There is no NumPy form for {type(expr).__name__}, in {expr}. Write it another way."
        )

    def _sum(self, expr: sp.Expr) -> Operation:
        # Constants go last, and a positive term first if there is one.
        terms = sorted(expr.args, key=lambda term: (_is_negated(term), term.is_number))
        if len(terms) > _MAX_CHAIN:
            starts = range(0, len(terms), _MAX_CHAIN // 2)
            runs = (sp.Add(*terms[j : j + _MAX_CHAIN // 2], evaluate=False) for j in starts)
            return _chained("add", [*map(self.operation, runs)])
        total = self.operation(terms[0])
        for term in terms[1:]:
            name = "subtract" if _is_negated(term) else "add"
            total = apply(name, total, self.operation(unsigned(term)))
        return total

    def _product(self, expr: sp.Expr) -> Operation:
        constants, factors = sp.sift(sp.Mul.make_args(expr), _is_constant, binary=True)
        constant = sp.Mul(*constants)
        above, below = [], []
        for factor in factors:
            base, power = factor.args if factor.is_Pow else (factor, sp.S.One)
            if power.is_number and power.is_negative:
                below.append(self._power(base, -power))
            else:
                above.append(self._power(base, power))
        if not above or abs(constant) != 1:
            above.insert(0, self.operation(constant))
        elif constant == -1:
            above[0] = apply("negative", above[0])
        # One division at a time: the product of the divisors could overflow.
        return reduce(partial(apply, "divide"), below, reduce(partial(apply, "multiply"), above))

    def _power(self, base: sp.Expr, power: sp.Expr) -> Operation:
        x = self.operation(base)
        if power == 1:
            return x
        if power == sp.S.Half:
            return apply("sqrt", x)
        if power.is_Rational and power.q <= 2 and power <= _MAX_PRODUCT_POWER:
            if power % 2 == 0:
                return apply("square", self._power(base, power / 2))
            return apply("multiply", self._power(base, power - 1), x)
        return apply("power", x, self.operation(power))


def _chained(name: str, operands: list[Operation]) -> Operation:
    if len(operands) > _MAX_CHAIN:
        half = len(operands) // 2
        operands = [_chained(name, operands[:half]), _chained(name, operands[half:])]
    return reduce(partial(apply, name), operands)


def _is_constant(expr: sp.Expr) -> bool:
    return bool(expr.is_number and expr.evalf().is_Number)


def _is_negated(term: sp.Expr) -> bool:
    return bool(term.as_coeff_Mul()[0].is_negative)


def unsigned(term: sp.Expr) -> sp.Expr:
    """Without its minus sign, and without SymPy spreading the coefficient over a sum."""
    c, rest = term.as_coeff_Mul()
    if not c.is_negative:
        return term
    if c == -1 or rest == 1:
        return rest if c == -1 else -c
    return sp.Mul(-c, *sp.Mul.make_args(rest), evaluate=False)
