"""A parsed formula's value, by walking its tree with NumPy."""

import ast
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special

from symgbic.engine.base import Array, Formula, InputError, Numbers
from symgbic.engine.formulas.parsing import check_names

_NUMBERS = {"pi": np.pi, "e": np.e, "oo": np.inf, "inf": np.inf}
_OPERATORS: dict[type, Formula] = {
    ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide,
    ast.Pow: np.power, ast.USub: np.negative, ast.UAdd: np.positive,
}  # fmt: skip
_UNARY: dict[str, Formula] = {
    "exp": np.exp, "log": np.log, "log1p": np.log1p, "expm1": np.expm1, "sqrt": np.sqrt,
    "abs": np.abs, "sin": np.sin, "cos": np.cos, "tan": np.tan, "atan": np.arctan,
    "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh, "erf": special.erf, "erfc": special.erfc,
    "gamma": special.gamma, "loggamma": special.gammaln,
    "factorial": lambda x: special.gamma(x + 1),
}  # fmt: skip
_BINARY: dict[str, Formula] = {"min": np.minimum, "max": np.maximum, "beta": special.beta}


def free_names(tree: ast.expr) -> set[str]:
    called = {id(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    names = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and id(n) not in called}
    return names - set(_NUMBERS)


def check_formula(tree: ast.expr, names: list[str], where: str) -> None:
    """Refuse unknown names, and any constant part that floating point cannot hold."""
    check_names(tree, [*names, *_NUMBERS], [*_UNARY, *_BINARY], where)
    try:
        evaluate(tree, dict.fromkeys(names, 1.0))
    except TypeError, OverflowError:
        raise InputError(
            f"{where} cannot be evaluated: {ast.unparse(tree)!r}. Correct it."
        ) from None
    for node in ast.walk(tree):
        if isinstance(node, ast.BinOp) and not free_names(node):
            size, _ = _signed_log(node, {})
            if not size < 1e6:
                raise InputError(
                    f"{where} holds {ast.unparse(node)}, which is too large or undefined. "
                    "Use a smaller number."
                )


def evaluate(tree: ast.expr, values: Mapping[str, Any]) -> Any:
    match tree:
        case ast.Constant(value=int() | float() as number):
            return np.float64(number)
        case ast.Name(id=name):
            return values[name] if name in values else _NUMBERS[name]
        case ast.UnaryOp(op=op, operand=operand):
            return _OPERATORS[type(op)](evaluate(operand, values))
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](evaluate(left, values), evaluate(right, values))
        case ast.Call(func=ast.Name(id=name), args=args):
            if name in (_UNARY if len(args) == 1 else _BINARY if len(args) == 2 else ()):
                return (_UNARY | _BINARY)[name](*(evaluate(arg, values) for arg in args))
    raise TypeError


def log_value(tree: ast.expr, values: Mapping[str, Any]) -> Array:
    """The log of a formula, which survives where its factors would overflow; NaN if negative."""
    size, sign = _signed_log(tree, values)
    return np.where((sign < 0) & (size > -np.inf), np.nan, size)


def _signed_log(tree: ast.expr, values: Mapping[str, Any]) -> tuple[Numbers, Numbers]:
    match tree:
        case ast.BinOp(op=ast.Mult() | ast.Div() | ast.Add() as op, left=left, right=right):
            (a, sign_a), (b, sign_b) = _signed_log(left, values), _signed_log(right, values)
            if not isinstance(op, ast.Add):
                return a + b if isinstance(op, ast.Mult) else a - b, sign_a * sign_b
            if np.all(sign_a > 0) and np.all(sign_b > 0):
                return np.logaddexp(a, b), 1.0
        case ast.BinOp(op=ast.Pow(), left=left, right=right):
            (base, sign), power = _signed_log(left, values), evaluate(right, values)
            return np.where(np.isnan(sign**power), np.nan, power * base), sign**power
        case ast.Call(func=ast.Name(id="exp"), args=[argument]):
            return evaluate(argument, values), 1.0
        case ast.Call(func=ast.Name(id="gamma"), args=[argument]):
            x = evaluate(argument, values)
            return special.gammaln(x), special.gammasgn(x)
    value = evaluate(tree, values)
    return np.log(np.abs(value)), np.where(value < 0, -1.0, 1.0)
