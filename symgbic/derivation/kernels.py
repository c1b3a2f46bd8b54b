"""Integrals of the form ∫ exp(e₁ T₁(z) + e₂ T₂(z)) dz that have a closed form."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import sympy as sp

from symgbic.symbolic.intervals import LINE, UNIT, Interval


class Integral(NamedTuple):
    """The log of an integral, which converges where all of `positive` are."""

    log: sp.Expr
    positive: tuple[sp.Expr, ...]


class Kernel(NamedTuple):
    """The statistics T₁ and T₂, and the integral as a function of their coefficients."""

    name: str
    statistics: tuple[sp.Expr, sp.Expr]
    integral: Callable[[sp.Expr, sp.Expr], Integral]


def kernels(z: sp.Symbol, interval: Interval, lines: Iterable[sp.Expr]) -> list[Kernel]:
    """The kernels on the line, (0, 1) or (0, ∞). Each of `lines` is a z + b, with a, b > 0."""
    if interval == LINE:
        return [Kernel("Gaussian", (z, z**2), lambda a, b: _gaussian(a, -2 * b))]
    if interval == UNIT:
        return [Kernel("beta", (sp.log(z), sp.log(1 - z)), lambda a, b: _beta(a + 1, b + 1))]
    return [
        Kernel("gamma", (sp.log(z), z), lambda a, b: _gamma(a + 1, -b)),
        Kernel("inverse gamma", (sp.log(z), 1 / z), lambda a, b: _gamma(-a - 1, -b)),
        *(_beta_prime(z, line) for line in lines),
    ]


def _gaussian(slope: sp.Expr, precision: sp.Expr) -> Integral:
    log = slope**2 / precision / 2 + sp.log(2 * sp.pi) / 2 - sp.log(precision) / 2
    return Integral(log, (precision,))


def _gamma(shape: sp.Expr, rate: sp.Expr) -> Integral:
    return Integral(sp.loggamma(shape) - shape * sp.log(rate), (shape, rate))


def _beta(a: sp.Expr, b: sp.Expr) -> Integral:
    return Integral(sp.loggamma(a) + sp.loggamma(b) - sp.loggamma(a + b), (a, b))


def _beta_prime(z: sp.Symbol, line: sp.Expr) -> Kernel:
    def integral(a: sp.Expr, b: sp.Expr) -> Integral:
        log, positive = _beta(a + 1, -b - a - 1)
        log += (a + b + 1) * sp.log(line.subs(z, 0)) + (a + 1) * -sp.log(line.diff(z))
        return Integral(log, positive)

    return Kernel("beta-prime", (sp.log(z), sp.log(line)), integral)
