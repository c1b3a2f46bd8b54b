"""Expressions at many points at once in float64, for searches and for integrals over a vector."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sympy as sp
from scipy import special

from symgbic.engine.base import Array
from symgbic.symbolic.evaluate import numeric

_OPERATIONS: dict[str, Callable[..., Any]] = {
    "Add": lambda *terms: functools.reduce(np.add, terms),
    "Mul": lambda *factors: functools.reduce(np.multiply, factors),
    "Min": lambda *values: functools.reduce(np.minimum, values),
    "Max": lambda *values: functools.reduce(np.maximum, values),
    "Pow": np.power,
    "Abs": np.abs,
    "loggamma": lambda x: np.where(x >= 0, special.gammaln(x), np.nan),
    "besseli": special.iv,
    "besselk": special.kv,
    **{name: getattr(np, name) for name in ("exp", "log", "sin", "cos", "sinh", "cosh", "tanh")},
    **{name: getattr(special, name) for name in ("gamma", "erf", "erfc", "beta")},
}


def at_points(exprs: Sequence[sp.Expr], symbols: Sequence[sp.Symbol], points: Array) -> Array:
    """One row for each expression, and one column for each column of `points`."""
    columns = dict(zip(symbols, points, strict=True))

    @functools.cache
    def value(expr: sp.Expr) -> Any:
        if expr.is_Symbol:
            return columns[expr]
        if expr.is_Atom:
            return np.float64(expr if expr.is_extended_real else np.nan)
        if isinstance(expr, sp.Sum | sp.Piecewise):
            used = list(expr.free_symbols)
            return np.vectorize(numeric(expr, *used), otypes=[float])(*map(value, used))
        operation = _OPERATIONS.get(type(expr).__name__) or _one_by_one(expr)
        return operation(*map(value, expr.args))

    values = np.empty((len(exprs), *points.shape[1:]))
    with np.errstate(all="ignore"):
        for j, expr in enumerate(exprs):
            values[j] = value(expr)
    return values


def _one_by_one(call: sp.Expr) -> Callable[..., Any]:
    arguments = [sp.Dummy() for _ in call.args]
    function = numeric(call.func(*arguments), *arguments)
    return np.vectorize(lambda *xs: float(function(*xs)), otypes=[float])
