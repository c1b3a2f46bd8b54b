"""From a SymPy formula to a graph of NumPy operations. Only the listed nodes are accepted."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, reduce

import sympy as sp

from symgbic.engine.base import InputError
from symgbic.lower import functions as fn

# Python's operators, from the loosest.
COMPARISON, LOGICAL, SUM, PRODUCT, NEGATION, POWER, ATOM = range(7)

_SAME_IN_NUMPY = "exp expm1 log log1p sin cos tan sinh cosh tanh sign floor"
_SAME_IN_SCIPY = "gamma erf erfinv erfcinv erfi"
#: The call for each function, by the name of its SymPy class.
_CALLS = {
    **{name: f"np.{name}({{}})" for name in _SAME_IN_NUMPY.split()},
    **{name: f"special.{name}({{}})" for name in _SAME_IN_SCIPY.split()},
    **{f"a{name}": f"np.arc{name}({{}})" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "Abs": "np.abs({})",
    "ceiling": "np.ceil({})",
    "atan2": "np.arctan2({}, {})",
    "Mod": "np.mod({}, {})",
    "Not": "np.logical_not({})",
    "loggamma": "special.gammaln({})",
    "zeta": "hurwitz_zeta({}, {})",
    "Ei": "special.expi({})",
    "besselj": "special.jv({}, {})",
    "Softplus": "softplus({})",
    "Log1mexp": "log1mexp({})",
    "Expit": "special.expit({})",
    "Xlogy": "special.xlogy({}, {})",
    "Xlog1py": "special.xlog1py({}, {})",
    "Ndtr": "special.ndtr({})",
    "LogNdtr": "special.log_ndtr({})",
    "Erfcx": "special.erfcx({})",
    "ScaledBesselI": "scaled_bessel_i({}, {})",
    "ScaledBesselK": "scaled_bessel_k({}, {})",
    "LogScaledBesselI": "log_scaled_bessel_i({}, {})",
    "BesselISign": "bessel_i_sign({}, {})",
    "LogScaledBesselK": "log_scaled_bessel_k({}, {})",
    "ZetaDerivative": "zeta_derivative({}, {})",
    "StirlingRest": "stirling_rest({})",
    "LogRising": "log_rising({}, {})",
}
#: Faster calls for particular orders.
_CALLS_BY_ORDER: dict[tuple[object, ...], str] = {
    ("ScaledBesselI", 0): "special.i0e({})",
    ("ScaledBesselI", 1): "special.i1e({})",
    ("ScaledBesselK", 0): "special.k0e({})",
    ("ScaledBesselK", 1): "special.k1e({})",
    ("ZetaDerivative", 0): "special.zeta({})",
    ("polygamma", 0): "special.digamma({})",
    ("polygamma", 1): "trigamma({})",
}
_RECIPROCALS = {
    "cot": "tan", "sec": "cos", "csc": "sin", "coth": "tanh", "sech": "cosh", "csch": "sinh",
    "InverseExpm1": "expm1",
}  # fmt: skip
_FOLDS = {
    "Min": "np.minimum({}, {})",
    "Max": "np.maximum({}, {})",
    "LogAddExp": "np.logaddexp({}, {})",
}
_UFUNCS = {
    "<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal",
    "==": "equal", "!=": "not_equal",
}  # fmt: skip
#: Beyond this, a chain of products is slower than np.power.
_MAX_PRODUCT_POWER = 16


@dataclass(frozen=True)
class Operation:
    """One step. Equal steps are computed once."""

    template: str
    operands: tuple[Operation, ...] = ()
    precedence: int = ATOM
    #: The loosest precedence that each operand may have without brackets.
    needs: tuple[int, ...] = ()
    #: A polynomial's coefficients.
    table: tuple[float, ...] = ()
    #: The Piecewise branches that guard it: steps under different guards are never shared.
    guards: tuple[int, ...] = ()
    #: Its rough time, in additions.
    cost: float = field(default=0, compare=False)

    def walk(self) -> Iterator[Operation]:
        yield self
        for operand in self.operands:
            yield from operand.walk()


def literal(value: float) -> Operation:
    if math.isfinite(value):
        text = repr(int(value) if value.is_integer() and abs(value) < 1e9 else value)
    else:
        text = repr(value).replace("inf", "np.inf").replace("nan", "np.nan")
    return Operation(text, precedence=NEGATION if value < 0 else ATOM)


class Translator:
    """Turns formulas in the given variables into operations."""

    def __init__(self, names: Mapping[sp.Symbol, str], guards: tuple[int, ...] = ()) -> None:
        self.names = names
        self.guards = guards
        self.branches = 0
        self.operation = cache(self._translate)

    def _translate(self, expr: sp.Basic) -> Operation:
        name = type(expr).__name__
        if expr.is_Symbol:
            if expr not in self.names:
                raise InputError(f"The formula uses {expr}, which is not one of its arguments.")
            return Operation(self.names[expr])
        if expr in (sp.true, sp.false):
            return Operation(str(expr))
        if isinstance(expr, sp.Expr) and expr.is_number:
            value = expr.evalf(20)
            if value.is_Number:
                return literal(float(value))
            if not value.has(sp.Function):
                raise InputError(f"The formula holds {expr}, which is not a real number.")
        if expr.is_Add:
            return self._sum(expr)
        if expr.is_Mul or expr.is_Pow:
            return self._product(expr)
        if expr.is_Relational:
            return self._comparison(expr)
        if isinstance(expr, sp.Piecewise):
            return self._piecewise(expr)
        if isinstance(expr, fn.Held):
            return self.operation(expr.args[0])
        if isinstance(expr, fn.Horner):
            table, x = tuple(map(float, expr.args[1:])), self.operation(expr.args[0])
            return Operation("horner_sum", (x,), table=table, cost=2 * len(table))
        if isinstance(expr, sp.And | sp.Or):
            sign = "&" if isinstance(expr, sp.And) else "|"
            parts = map(self.operation, expr.args)
            return reduce(lambda a, b: self._binary(a, sign, b, LOGICAL, left=ATOM), parts)
        if name in _FOLDS:
            parts = map(self.operation, expr.args)
            return reduce(lambda a, b: self._call(_FOLDS[name], a, b, cost=1), parts)
        return self._function(name, expr)

    def _function(self, name: str, expr: sp.Basic) -> Operation:
        if call := _CALLS_BY_ORDER.get((name, *expr.args[:1])):
            return self._call(call, self.operation(expr.args[1]))
        if name == "polygamma" and expr.args[0].is_Integer and expr.args[0] > 1:
            n, x = expr.args
            hurwitz = fn.Held(sp.zeta(n + 1, x, evaluate=False))
            return self.operation((-1) ** (n + 1) * sp.factorial(n) * hurwitz)
        if name == "LambertW":
            branch = int(expr.args[1]) if len(expr.args) > 1 else 0
            call = f"np.real(special.lambertw({{}}, {branch}))" if branch else "lambert_w({})"
            return self._call(call, self.operation(expr.args[0]), cost=100)
        if name in _RECIPROCALS:
            below = self._call(_CALLS[_RECIPROCALS[name]], self.operation(expr.args[0]))
            return self._binary(literal(1.0), "/", below, PRODUCT)
        if name in _CALLS and _CALLS[name].count("{}") == len(expr.args):
            return self._call(_CALLS[name], *map(self.operation, expr.args))
        raise InputError(f"There is no NumPy form for {name}, in {expr}. Write it another way.")

    def _sum(self, expr: sp.Expr) -> Operation:
        # Constants go last, and a positive term first if there is one.
        terms = sorted(expr.args, key=lambda term: (_is_negated(term), term.is_number))
        total = self.operation(terms[0])
        for term in terms[1:]:
            sign, term = ("-", _negate(term)) if _is_negated(term) else ("+", term)
            total = self._binary(total, sign, self.operation(term), SUM)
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
            above[0] = Operation("-{}", (above[0],), NEGATION, (POWER,), guards=self.guards, cost=1)
        total = reduce(lambda a, b: self._binary(a, "*", b, PRODUCT), above)
        # One division at a time: the product of the divisors could overflow.
        return reduce(lambda a, b: self._binary(a, "/", b, PRODUCT), below, total)

    def _power(self, base: sp.Expr, power: sp.Expr) -> Operation:
        x = self.operation(base)
        if power == 1:
            return x
        if power == sp.S.Half:
            return self._call("np.sqrt({})", x, cost=2)
        if power.is_Rational and power.q <= 2 and power <= _MAX_PRODUCT_POWER:
            if power % 2 == 0:
                return self._call("np.square({})", self._power(base, power / 2), cost=1)
            return self._binary(self._power(base, power - 1), "*", x, PRODUCT)
        operands = (x, self.operation(power))
        return Operation("{} ** {}", operands, POWER, (ATOM, NEGATION), guards=self.guards, cost=20)

    def _comparison(self, expr: sp.Rel) -> Operation:
        expr = expr.reversed if expr.lhs.is_number else expr
        left, right = self.operation(expr.lhs), self.operation(expr.rhs)
        if any(step.template.isupper() for step in left.walk()):
            # Linters take a name in capitals for a constant, and refuse one on the left.
            return self._call(f"np.{_UFUNCS[expr.rel_op]}({{}}, {{}})", left, right, cost=1)
        return self._binary(left, expr.rel_op, right, COMPARISON)

    def _piecewise(self, expr: sp.Piecewise) -> Operation:
        result = literal(math.nan)
        for value, condition in reversed(expr.args):
            self.branches += 1
            branch = Translator(self.names, (*self.guards, self.branches)).operation(value)
            if condition == sp.true:
                result = branch
            else:
                test = self.operation(condition)
                result = self._call("np.where({}, {}, {})", test, branch, result, cost=3)
        return result

    def _binary(
        self, a: Operation, sign: str, b: Operation, precedence: int, left: int | None = None
    ) -> Operation:
        needs = (precedence if left is None or sign in a.template else left, precedence + 1)
        return Operation(f"{{}} {sign} {{}}", (a, b), precedence, needs, guards=self.guards, cost=1)

    def _call(self, template: str, *operands: Operation, cost: float | None = None) -> Operation:
        if cost is None:
            cost = 6 if template.startswith("np.") else 15
        return Operation(template, operands, guards=self.guards, cost=cost)


def _is_constant(expr: sp.Expr) -> bool:
    return bool(expr.is_number and expr.evalf().is_Number)


def _is_negated(term: sp.Expr) -> bool:
    return bool(term.as_coeff_Mul()[0].is_negative)


def _negate(term: sp.Expr) -> sp.Expr:
    """−term, without SymPy spreading the coefficient over a sum."""
    c, rest = term.as_coeff_Mul()
    if c == -1 or rest == 1:
        return rest if c == -1 else -c
    return sp.Mul(-c, *sp.Mul.make_args(rest), evaluate=False)
