"""C(α, β) by substitution and kernel matching.

In z, the prior's log integrand is α θ + β A + log |dθ/dz|. If each of those three functions is a
combination of a kernel's two statistics and a constant, the kernel gives the integral.
"""

from functools import partial

import sympy as sp

from symgbic.derivation.branches import Branch
from symgbic.derivation.kernels import Integral, Kernel, kernels
from symgbic.derivation.propriety import proper_margins
from symgbic.derivation.quadrature import integrates_to
from symgbic.derivation.records import Normaliser
from symgbic.derivation.substitution import Substitution
from symgbic.spec.expression import as_text
from symgbic.spec.family import Family
from symgbic.symbolic.algebra import factored, with_exponentials, with_prime_logs
from symgbic.symbolic.evaluate import Function, numeric, value_of
from symgbic.symbolic.functions import log_of
from symgbic.symbolic.intervals import POSITIVE, UNIT, Interval
from symgbic.symbolic.zeros import zeros

#: The values of β at which a closed form is compared with quadrature, one for each probe of θ.
_TRIAL_BETAS = (6.5, 14.25, 41.0)


def find_normaliser(
    family: Family, branch: Branch, s: Substitution | None, mean: Function, means: Interval
) -> Normaliser:
    """The closed form if there is one that quadrature confirms."""
    if s is not None:
        poles = zeros(sp.denom(sp.together(s.mean)), s.z) if s.interval == POSITIVE else []
        for kernel in kernels(s.z, s.interval, (1 - s.z / p for p in poles if p.is_negative)):
            integral = _match(family, branch.A, s, kernel)
            if integral and _agrees(family, branch, mean, integral.log):
                method = f"{kernel.name} kernel in z = {as_text(s.inverse)}"
                return Normaliser(-integral.log, integral.positive, method)
    proper = proper_margins(family.alpha[0], family.beta, branch, mean, means)
    return Normaliser(None, proper, "quadrature over theta, as no closed form was found")


def _match(family: Family, A: sp.Expr, s: Substitution, kernel: Kernel) -> Integral | None:
    z, jacobian = s.z, s.theta.diff(s.z)
    point = sp.S.Half if s.interval == UNIT else sp.S.One
    theta = s.theta.subs(z, point)
    parts = [
        (family.alpha[0], jacobian, theta),
        (family.beta, -s.mean * jacobian, with_exponentials(A).subs(family.theta[0], theta)),
        (sp.S.One, jacobian.diff(z) / jacobian, sp.log(abs(jacobian.subs(z, point)))),
    ]
    first, second, constant = sp.S.Zero, sp.S.Zero, sp.S.Zero
    T1, T2 = kernel.statistics
    for weight, slope, value in parts:
        if (fit := _fit(slope, T1.diff(z), T2.diff(z), z)) is None:
            return None
        first += weight * fit[0]
        second += weight * fit[1]
        constant += weight * _tidy(value - (fit[0] * T1 + fit[1] * T2).subs(z, point))
    log, positive = kernel.integral(first, second)
    return Integral(log + constant, positive)


def _fit(f: sp.Expr, g: sp.Expr, h: sp.Expr, z: sp.Symbol) -> tuple[sp.Expr, sp.Expr] | None:
    """Constants (a, b) with f = a g + b h, if there are any."""
    b = factored((f / g).diff(z) / (h / g).diff(z))
    if b.has(z):
        return None
    a = factored((f - b * h) / g)
    return None if a.has(z) else (a, b)


def _tidy(constant: sp.Expr) -> sp.Expr:
    """A short form of a constant, which most often is zero."""
    if abs(value_of(constant)) < 1e-40:
        return sp.S.Zero
    return sp.expand_mul(with_prime_logs(constant.replace(sp.log, lambda u: log_of(factored(u)))))


def _agrees(family: Family, branch: Branch, mean: Function, log_mass: sp.Expr) -> bool:
    (theta,), (alpha,), beta = family.theta, family.alpha, family.beta
    closed = numeric(log_mass, alpha, beta)
    log_prior = numeric(alpha * theta + beta * branch.A, alpha, beta, theta)
    hyper = ((b * mean(*probe), b) for b, probe in zip(_TRIAL_BETAS, branch.probes, strict=True))
    return all(integrates_to(partial(log_prior, *h), branch.interval, closed(*h)) for h in hyper)
