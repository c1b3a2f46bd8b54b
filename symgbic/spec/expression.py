"""Formulas as SymPy expressions, and back. SymPy never sees text, because it would execute it."""

import ast
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import mpmath
import sympy as sp
from sympy.printing.str import StrPrinter

from symgbic.engine.base import InputError
from symgbic.engine.formulas.parsing import check_names, comparisons, parse_formula
from symgbic.spec.indexed import written_out
from symgbic.symbolic import special
from symgbic.symbolic.functions import Summation
from symgbic.symbolic.piecewise import indicator, special_case_first

#: Text, a number or a SymPy expression.
Formula = Any
Scope = Mapping[str, sp.Expr]

#: The SymPy function behind each name, and how many arguments it takes.
FUNCTIONS: dict[str, tuple[Callable[..., sp.Expr], int]] = {
    **{
        name: (getattr(sp, name), 1)
        for name in (
            "exp", "log", "sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh", "sech", "atan",
            "asinh", "factorial", "gamma", "loggamma", "erf", "erfc", "zeta", "asin", "acos",
            "acosh", "erfi", "floor", "ceiling",
        )
    },
    **{name: (getattr(sp, name), 2) for name in ("binomial", "beta", "besseli", "besselk")},
    "abs": (sp.Abs, 1),
    "lambertw": (sp.LambertW, 1),
    "log1p": (lambda x: sp.log(1 + x), 1),
    "atanh": (lambda x: (sp.log(1 + x) - sp.log(1 - x)) / 2, 1),
    "expm1": (lambda x: sp.exp(x) - 1, 1),
    "min": (sp.Min, 2),
    "max": (sp.Max, 2),
    "Phi": (special.NormalCdf, 1),
    "phi": (special.normal_density, 1),
    "hyp1f1": (special.Hyp1f1, 3),
    "hyp2f1": (special.Hyp2f1, 4),
    "polylog": (special.PolyLog, 2),
    "lowergamma": (special.LowerGamma, 2),
    "uppergamma": (special.UpperGamma, 2),
    "gammainc": (lambda a, x: special.LowerGamma(a, x) / sp.gamma(a), 2),
    "gammaincc": (lambda a, x: special.UpperGamma(a, x) / sp.gamma(a), 2),
    "betainc": (special.BetaCdf, 3),
}  # fmt: skip
#: What R, NumPy and textbooks call some of them.
FUNCTIONS |= {
    alias: FUNCTIONS[name]
    for alias, name in {
        "pnorm": "Phi", "Φ": "Phi", "dnorm": "phi", "arcsin": "asin", "arccos": "acos",
        "ceil": "ceiling",
    }.items()
}  # fmt: skip
#: A quantity may share its name with any other function, and a bracket tells which is meant.
#: A longer list would break stored files.
RESERVED_FUNCTIONS = {
    "abs", "asinh", "atan", "besseli", "besselk", "binomial", "cos", "cosh", "erf", "erfc", "exp",
    "expm1", "factorial", "lambertw", "log", "log1p", "loggamma", "max", "min", "sech", "sin",
    "sinh", "sqrt", "tan", "tanh", "zeta",
}  # fmt: skip
#: These take more than values: an index, or conditions.
_FOLDS, _BRANCHES = ("sum", "prod"), ("ifelse", "piecewise", "Piecewise")
CONSTANTS = {"pi": sp.pi, "oo": sp.oo, "inf": sp.oo}

# SymPy works with constants exactly, at a cost that grows with their size.
MAX_CONSTANT = 1e300
MAX_ORDER = 1000
MAX_BESSEL_ORDER = 100
MAX_BITS = 10_000
#: The time to evaluate a constant can double with each function inside another.
MAX_CONSTANT_DEPTH = 8
_COSTLY = {
    "factorial", "gamma", "loggamma", "binomial", "beta", "zeta", "besseli", "besselk", "hyp1f1",
    "hyp2f1", "polylog", "lowergamma", "uppergamma", "gammainc", "gammaincc", "betainc",
}  # fmt: skip
_RELATIONS = {ast.Lt: sp.Lt, ast.LtE: sp.Le, ast.Gt: sp.Gt, ast.GtE: sp.Ge}
_TESTS = _RELATIONS | {ast.Eq: sp.Eq, ast.NotEq: sp.Ne}
#: The condition of a last branch.
_ALWAYS = ("True", "otherwise")


def exact(number: float) -> sp.Rational:
    """The decimal that was typed, not the binary fraction nearest to it."""
    return sp.Rational(repr(number))


def as_text(expr: sp.Basic) -> str:
    """Text that `expression` or `inequalities` reads back."""
    return _Printer().doprint(expr)


def reads_back(expr: sp.Basic) -> bool:
    """SymPy's form of a formula can pass a limit, use another function, or read as another form."""
    reader = _Reader({str(each): each for each in expr.free_symbols}, "")
    parts = expr.args if isinstance(expr, sp.Rel) else [expr]
    try:
        return all(reader.read(_tree(part, "")) == part for part in parts)
    except InputError:
        return False


def fails_at(relation: sp.Rel, symbol: sp.Symbol, number: float, where: str) -> bool:
    """Whether this value rules the inequality out. It is read afresh, to bound its constants."""
    scope = {str(each): each for each in relation.free_symbols} | {str(symbol): exact(number)}
    reader = _Reader(scope, where)
    sides = (reader.read(_tree(side, where)) for side in relation.args)
    return relation.func(*sides) is sp.false


def trees(formula: Formula, where: str, dimension: int | None = None) -> list[ast.expr]:
    """The items of a formula or a list of them, with their indices written out."""
    if isinstance(formula, list | tuple):
        return [tree for part in formula for tree in trees(part, where, dimension)]
    if isinstance(formula, ast.expr):
        return [formula]
    return written_out(_tree(formula, where), dimension, where)


def expression(formula: Formula, scope: Scope, where: str, dimension: int | None = None) -> sp.Expr:
    """The value of a formula in the names of `scope`."""
    items = trees(formula, where, dimension)
    if len(items) != 1 or isinstance(formula, list | tuple):
        raise InputError(f"{where} must be a formula in quotes, not the list {formula!r}.")
    expr = _Reader(scope, where).read(items[0])
    if expr.replace(Summation, lambda term, *_: term).has(sp.oo, -sp.oo):
        raise InputError(
            f"{where} holds an infinity. Use oo only as a bound in an inequality or a sum."
        )
    return expr


def conditions(
    formula: Formula, subject: sp.Symbol, where: str, dimension: int | None = None
) -> list[ast.expr]:
    """The trees of a formula that states inequalities. An interval is one of `subject`."""
    if isinstance(formula, list | tuple):
        return [tree for part in formula for tree in conditions(part, subject, where, dimension)]
    if isinstance(formula, sp.Interval):
        formula = formula.as_relational(subject)
    if formula is None or formula is sp.true or formula == "real":
        return []
    return trees(formula, where, dimension)


def inequalities(
    formula: Formula,
    subjects: Sequence[sp.Symbol],
    scope: Scope,
    where: str,
    dimension: int | None = None,
) -> tuple[sp.Rel, ...]:
    """Inequalities that all hold, each with one of `subjects` on the left where it can be."""
    reader = _Reader(scope, where)
    found = []
    for tree in conditions(formula, subjects[0], where, dimension):
        for left, operator, right in comparisons(tree, where):
            if isinstance(operator, ast.Eq):
                raise InputError(f"{where} has an equation. Use only <, <=, > and >=.")
            a, b = reader.read(left), reader.read(right)
            if not isinstance(operator, ast.NotEq):
                relation = _RELATIONS[type(operator)](a, b)
            elif len(subjects) == 1 and where != "domain":
                relation = abs(a - b) > 0
            else:
                raise InputError(
                    f"{where} has {ast.unparse(tree)}, but must be one connected region. Use < "
                    "or > for the side that you mean, or remove it."
                )
            if relation is sp.false:
                raise InputError(
                    f"{where} can never hold: {ast.unparse(tree)}. Check its inequalities."
                )
            if relation is not sp.true:
                turn = relation.rhs.has(*subjects) and not relation.lhs.has(*subjects)
                found.append(relation.reversed if turn else relation)
    return tuple(found)


def _tree(formula: Formula, where: str) -> ast.expr:
    """SymPy input is printed and read back, so that one whitelist covers both kinds of input."""
    if isinstance(formula, sp.Basic):
        if formula.has(sp.I):
            raise InputError(f"{where} holds the imaginary unit. Write it with real functions.")
        formula = as_text(formula)
    elif isinstance(formula, int | float) and not isinstance(formula, bool):
        formula = str(formula)
    if not isinstance(formula, str):
        raise InputError(f"{where} must be a formula in quotes, not {formula!r}.")
    return parse_formula(formula, where)


class _Reader:
    """Builds an expression from the leaves up, and bounds each constant before SymPy uses it."""

    def __init__(self, scope: Scope, where: str) -> None:
        self.names = {"e": sp.E, **CONSTANTS, **scope}
        self.where = where

    def read(self, tree: ast.expr) -> sp.Expr:
        indices = [name for node in ast.walk(tree) if (name := _index_of(node))]
        truth = [name for node in ast.walk(tree) if _is_branching(node) for name in _ALWAYS]
        functions = [*FUNCTIONS, *_FOLDS, *_BRANCHES]
        check_names(tree, [*self.names, *indices, *truth], functions, self.where)
        # SymPy turns tan(π/2 − x) into a function that is not on the whitelist.
        return self._value(tree).replace(sp.cot, lambda x: sp.cos(x) / sp.sin(x))

    def _value(self, node: ast.expr) -> sp.Expr:
        value = self._build(node)
        if value.is_number and _depth(value) > MAX_CONSTANT_DEPTH:
            raise self._refusal(node, f"nests over {MAX_CONSTANT_DEPTH} functions in a constant")
        if value.has(sp.I, sp.nan, sp.zoo, sp.AccumBounds) or value.is_extended_real is False:
            raise self._refusal(node, "is not a real number")
        if any(max(abs(n.p), n.q).bit_length() > MAX_BITS for n in value.atoms(sp.Rational)):
            raise self._refusal(node, "is too large to work with")
        if value.is_number and not value.is_infinite and not _size(value) < MAX_CONSTANT:
            raise self._refusal(node, "is too large to work with")
        return value

    def _build(self, node: ast.expr) -> sp.Expr:
        match node:
            case ast.Constant(value=int() | float() as number):
                if abs(number) >= MAX_CONSTANT:
                    raise InputError(f"{self.where} has a number that is too large. Rescale it.")
                return exact(number)
            case ast.Name(id=name):
                if name not in self.names:
                    raise self._refusal(node, "has no value outside its sum or its condition")
                return self.names[name]
            case ast.UnaryOp() | ast.BinOp(op=ast.Mult() | ast.Div()):
                return sp.Mul(*self._factors(node))
            case ast.BinOp(op=ast.Add()):
                return self._value(node.left) + self._value(node.right)
            case ast.BinOp(op=ast.Sub()):
                return self._value(node.left) - self._value(node.right)
            case ast.BinOp(op=ast.Pow()):
                return self._power(node, self._value(node.left), self._value(node.right))
            case ast.Call(func=ast.Name(id=name)) if name in _FOLDS:
                return self._fold(node, name)
            case ast.Call() if _is_branching(node):
                return special_case_first(self._branches(node))
            case ast.Compare():
                return special_case_first(indicator(self._condition(node)))
            case ast.Call(func=ast.Name(id=name)):
                return self._call(node, name, [self._value(each) for each in node.args])
        raise self._refusal(node, "is not arithmetic")

    def _fold(self, node: ast.Call, name: str) -> sp.Expr:
        """A product is the exponential of a sum. Textbooks often reuse y as the index."""
        letter = _index_of(node)
        if letter is None or (letter in self.names and letter != "y"):
            raise self._refusal(node, "needs a term, a new index and its first and last values")
        index = sp.Symbol(letter, integer=True)
        term = _Reader(self.names | {letter: index}, self.where)._value(node.args[0])
        first, last = map(self._value, node.args[2:])
        if first == sp.oo or last == -sp.oo:
            raise self._refusal(node, "runs backwards")
        total = Summation(term if name == "sum" else sp.log(term), (index, first, last))
        if total.is_number and not _size(total) < MAX_CONSTANT:
            raise self._refusal(node, "diverges, or is too large to work with")
        return total if name == "sum" else sp.exp(total)

    def _branches(self, node: ast.Call) -> sp.Expr:
        """R's ifelse(test, a, b), or SymPy's pairs of a value and its test. Elsewhere it is 0."""
        pairs = [each.elts for each in node.args if isinstance(each, ast.Tuple)]
        if not pairs and len(node.args) == 3:
            test, first, second = node.args
            pairs = [[first, test], [second, ast.Name(_ALWAYS[0])]]
        elif len(pairs) != len(node.args) or {*map(len, pairs)} != {2}:
            raise self._refusal(
                node, "is not like ifelse(y < 1, a, b) or piecewise((a, y < 1), (b, y < 2))"
            )
        return sp.Piecewise(
            *((self._value(a), self._condition(test)) for a, test in pairs), (0, True)
        )

    def _condition(self, node: ast.expr) -> sp.Basic:
        if isinstance(node, ast.Name) and node.id in _ALWAYS:
            return sp.true
        tests = comparisons(node, f"A condition in {self.where}")
        return sp.And(*(_TESTS[type(op)](self._value(a), self._value(b)) for a, op, b in tests))

    def _factors(self, node: ast.expr) -> list[sp.Expr]:
        """A product is formed at once: by pairs, SymPy would multiply 2*(a + b)*c out."""
        match node:
            case ast.UnaryOp(op=sign):
                negative = isinstance(sign, ast.USub)
                return [sp.Integer(-1 if negative else 1), *self._factors(node.operand)]
            case ast.BinOp(op=ast.Mult()):
                return self._factors(node.left) + self._factors(node.right)
            case ast.BinOp(op=ast.Div()):
                return self._factors(node.left) + [1 / each for each in self._factors(node.right)]
        return [self._value(node)]

    def _power(self, node: ast.expr, base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
        # SymPy splits constant terms off an exponent, and turns exp(n log x) into x**n.
        for term in sp.Add.make_args(exponent):
            costly = term.is_number or term.has(sp.log)
            if costly and _size(term.as_independent(*term.free_symbols)[0]) > MAX_ORDER:
                raise self._refusal(node, "is too large to work with")
        return base**exponent

    def _call(self, node: ast.expr, name: str, arguments: list[sp.Expr]) -> sp.Expr:
        function, count = FUNCTIONS[name]
        if len(arguments) != count:
            raise self._refusal(node, f"needs {count} argument{'s' * (count > 1)}")
        if name in ("exp", "expm1"):
            self._power(node, sp.E, arguments[0])
        limit = MAX_BESSEL_ORDER if name.startswith("bessel") else MAX_ORDER
        if name in _COSTLY and any(x.is_number and _size(x) > limit for x in arguments):
            raise self._refusal(node, "is too large to work with")
        try:
            return function(*arguments)
        except ArithmeticError, TypeError, ValueError:
            # This is how SymPy and mpmath report a pole, or values that they cannot order.
            raise self._refusal(node, "is not a real number") from None

    def _refusal(self, node: ast.expr, fault: str) -> InputError:
        return InputError(f"{self.where} has {ast.unparse(node)}, which {fault}. Rewrite it.")


def _index_of(node: ast.AST) -> str | None:
    match node:
        case ast.Call(func=ast.Name(id=name), args=[_, ast.Name(id=index), _, _]) if name in _FOLDS:
            return index
    return None


def _is_branching(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func) in _BRANCHES


def _depth(expr: sp.Basic) -> int:
    return int(expr.is_Function or expr.is_Pow) + max(map(_depth, expr.args), default=0)


def _size(constant: sp.Expr) -> float:
    try:
        return abs(complex(constant.evalf(5)))
    except TypeError, ValueError, OverflowError, mpmath.libmp.NoConvergence:
        return math.inf


class _Printer(StrPrinter):  # type: ignore[misc]
    def _print_Exp1(self, _: sp.Expr) -> str:
        return "exp(1)"

    def _print_Float(self, number: sp.Float) -> str:
        return repr(float(number))

    def _print_Abs(self, expr: sp.Expr) -> str:
        return f"abs({self._print(expr.args[0])})"

    def _print_Equality(self, expr: sp.Eq | sp.Ne) -> str:
        return f"{self._print(expr.lhs)} {expr.rel_op} {self._print(expr.rhs)}"

    _print_Unequality = _print_Equality

    def _print_And(self, expr: sp.And) -> str:
        return " and ".join(map(self._print, expr.args))

    def _print_Sum(self, expr: sp.Sum) -> str:
        text: str = self._print(expr.function)
        for limit in expr.limits:
            text = f"sum({text}, {self.stringify(limit, ', ')})"
        return text

    def _print_LambertW(self, expr: sp.Expr) -> str:
        return f"lambertw({self.stringify(expr.args, ', ')})"

    def _print_LatticeOp(self, expr: sp.Expr) -> str:
        """SymPy flattens min(a, min(b, c)), and ours takes two arguments."""
        first, *rest = sorted(expr.args, key=sp.default_sort_key)
        name = type(expr).__name__.lower()
        return f"{name}({self._print(first)}, {self._print(expr.func(*rest))})"
