"""Integrals of the form ∫ exp(a T₁(z) + b T₂(z)) dz that have a closed form."""

from collections.abc import Callable
from typing import NamedTuple

import sympy as sp

from symgbic.symbolic.algebra import Terms, linear
from symgbic.symbolic.intervals import LINE, POSITIVE, UNIT, Interval


class Integral(NamedTuple):
    """The log of a kernel's integral, which converges where all of `positive` are."""

    kernel: str
    log: sp.Expr
    positive: tuple[sp.Expr, ...]


def match_kernel(
    exponent: Terms, z: sp.Symbol, interval: Interval, is_positive: Callable[[sp.Expr], bool]
) -> Integral | None:
    """∫ exp(exponent) dz over the line, (0, 1) or (0, ∞), if that is a familiar kernel."""
    terms = {function: weight for function, weight in exponent.items() if weight != 0}
    constant = terms.pop(sp.S.One, sp.S.Zero)
    a = terms.pop(z if interval == LINE else sp.log(z), sp.S.Zero)
    if len(terms) != 1:
        return None
    ((T, b),) = terms.items()
    line = linear(T.args[0], z) if isinstance(T, sp.log) else None
    if (interval, T) == (LINE, z**2):
        found = _gaussian(a, -2 * b)
    elif (interval, T) == (UNIT, sp.log(1 - z)):
        found = _beta("beta", a + 1, b + 1)
    elif (interval, T) == (POSITIVE, z):
        found = _gamma("gamma", a + 1, -b)
    elif (interval, T) == (POSITIVE, 1 / z):
        found = _gamma("inverse gamma", -a - 1, -b)
    elif interval == POSITIVE and line and all(map(is_positive, line)):
        found = _beta("beta-prime", a + 1, -b - a - 1)
        constant += (a + b + 1) * sp.log(line[1]) + (a + 1) * -sp.log(line[0])
    else:
        return None
    return found._replace(log=found.log + constant)


def _gaussian(slope: sp.Expr, precision: sp.Expr) -> Integral:
    log = slope**2 / precision / 2 + sp.log(2 * sp.pi) / 2 - sp.log(precision) / 2
    return Integral("Gaussian", log, (precision,))


def _gamma(name: str, shape: sp.Expr, rate: sp.Expr) -> Integral:
    return Integral(name, sp.loggamma(shape) - shape * sp.log(rate), (shape, rate))


def _beta(name: str, a: sp.Expr, b: sp.Expr) -> Integral:
    return Integral(name, sp.loggamma(a) + sp.loggamma(b) - sp.loggamma(a + b), (a, b))
