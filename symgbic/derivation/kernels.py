"""Integrals of the form ∫ exp(e₁ T₁(z) + e₂ T₂(z)) dz that have a closed form."""

from collections.abc import Callable
from typing import NamedTuple

import sympy as sp

from symgbic.derivation.substitution import LINE, UNIT, Substitution
from symgbic.symbolic.zeros import zeros


class Integral(NamedTuple):
    """The log of an integral, which converges where all of `positive` are."""

    log: sp.Expr
    positive: tuple[sp.Expr, ...]


class Kernel(NamedTuple):
    """The statistics T₁ and T₂, and the integral as a function of their coefficients."""

    name: str
    statistics: tuple[sp.Expr, sp.Expr]
    integral: Callable[[sp.Expr, sp.Expr], Integral]


def kernels(s: Substitution) -> list[Kernel]:
    """The kernels that live on the interval of z."""
    z = s.z
    if s.interval == LINE:
        return [Kernel("Gaussian", (z, -(z**2) / 2), _gaussian)]
    if s.interval == UNIT:
        return [Kernel("beta", (sp.log(z), sp.log(1 - z)), lambda a, b: _beta(a + 1, b + 1))]
    poles = [pole for pole in zeros(sp.denom(sp.together(s.mean)), z) if pole.is_negative]
    return [
        Kernel("gamma", (sp.log(z), -z), lambda a, b: _gamma(a + 1, b)),
        Kernel("inverse gamma", (sp.log(z), -1 / z), lambda a, b: _gamma(-a - 1, b)),
        *(_beta_prime(z, -pole) for pole in poles),
    ]


def _gaussian(slope: sp.Expr, precision: sp.Expr) -> Integral:
    log = slope**2 / precision / 2 + sp.log(2 * sp.pi) / 2 - sp.log(precision) / 2
    return Integral(log, (precision,))


def _gamma(shape: sp.Expr, rate: sp.Expr) -> Integral:
    return Integral(sp.loggamma(shape) - shape * sp.log(rate), (shape, rate))


def _beta(a: sp.Expr, b: sp.Expr) -> Integral:
    return Integral(sp.loggamma(a) + sp.loggamma(b) - sp.loggamma(a + b), (a, b))


def _beta_prime(z: sp.Symbol, scale: sp.Expr) -> Kernel:
    def integral(power: sp.Expr, decay: sp.Expr) -> Integral:
        log, positive = _beta(power + 1, decay - power - 1)
        return Integral(log + (power + 1) * sp.log(scale), positive)

    return Kernel("beta-prime", (sp.log(z), -sp.log(1 + z / scale)), integral)
