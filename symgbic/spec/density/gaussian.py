"""A for a normal density in several coordinates, whatever its parameters are."""

import sympy as sp

from symgbic.spec.density.points import Density
from symgbic.spec.density.statistics import Factorisation
from symgbic.spec.observation import symbols
from symgbic.symbolic.functions import log_of


def gaussian_A(density: Density, form: Factorisation) -> sp.Expr | None:
    """By the Gaussian integral, if h exp(ψ·θ) is the exponential of a quadratic on all of space."""
    theta, y = symbols("theta", len(form.psi)), sp.Matrix(density.y)
    exponent = sum((x * T for x, T in zip(theta, form.psi, strict=True)), log_of(form.h))
    if density.support or density.discrete or form.size != 1 or not exponent.is_polynomial(*y):
        return None
    precision, origin = -sp.hessian(exponent, y), dict.fromkeys(y, 0)
    if precision.has(*y):
        return None
    tilt, determinant = exponent.diff(y).xreplace(origin), precision.det()
    square = sp.expand(tilt.dot(precision.adjugate() * tilt)) / determinant
    constant = exponent.xreplace(origin) + len(y) * log_of(2 * sp.pi) / 2
    return sp.log(determinant) / 2 - square / 2 - constant
