"""C(α, β) by substitution and kernel matching.

In z, the prior's log integrand is α θ + β A + log |dθ/dz|. Each of the three has a rational slope,
whose partial fractions give its terms however A was written.
"""

from collections import defaultdict
from functools import partial

import sympy as sp

from symgbic.derivation.branches import Branch
from symgbic.derivation.kernels import match_kernel
from symgbic.derivation.propriety import proper_margins
from symgbic.derivation.quadrature import integrates_to
from symgbic.derivation.records import Normaliser
from symgbic.derivation.substitution import Substitution
from symgbic.spec.expression import as_text
from symgbic.spec.family import Family
from symgbic.symbolic.algebra import (
    Terms,
    collected,
    factored,
    linear,
    with_exponentials,
    with_prime_logs,
)
from symgbic.symbolic.evaluate import Function, numeric, value_of
from symgbic.symbolic.functions import log_of
from symgbic.symbolic.intervals import UNIT, Interval

#: The values of β at which a closed form is compared with quadrature, one for each probe of θ.
_TRIAL_BETAS = (6.5, 14.25, 41.0)
#: A constant this small is the rounding error of terms that cancel.
_ZERO = 1e-40


def find_normaliser(
    family: Family, branch: Branch, s: Substitution | None, mean: Function, means: Interval
) -> Normaliser:
    """The closed form if there is one that quadrature confirms."""
    if s is not None and (exponent := _exponent(family, branch.A, s)):
        integral = match_kernel(exponent, s.z, s.interval, lambda c: value_of(c) > 0)
        if integral and _agrees(family, branch, mean, integral.log):
            method = f"{integral.kernel} kernel in z = {as_text(s.inverse)}"
            return Normaliser(-integral.log, integral.positive, method)
    proper = proper_margins(family.alpha[0], family.beta, branch, mean, means)
    return Normaliser(None, proper, "quadrature over theta, as no closed form was found")


def _exponent(family: Family, A: sp.Expr, s: Substitution) -> Terms | None:
    z, jacobian = s.z, s.theta.diff(s.z)
    point = sp.S.Half if s.interval == UNIT else sp.S.One
    theta = s.theta.subs(z, point)
    parts = [
        (family.alpha[0], jacobian, theta),
        (family.beta, -s.mean * jacobian, with_exponentials(A).subs(family.theta[0], theta)),
        (sp.S.One, jacobian.diff(z) / jacobian, sp.log(abs(jacobian.subs(z, point)))),
    ]
    exponent: Terms = defaultdict(lambda: sp.S.Zero)
    for weight, slope, value in parts:
        if (terms := _antiderivative(factored(slope), z)) is None:
            return None
        at_point = sp.Add(*(c * T for T, c in terms.items())).subs(z, point)
        for T, c in (terms | {sp.S.One: _tidy(value - at_point)}).items():
            exponent[T] += weight * c
    return exponent


def _antiderivative(slope: sp.Expr, z: sp.Symbol) -> Terms | None:
    """As powers of z and logs of lines. None for any other kind, which no kernel has."""
    terms = {}
    for factor in sp.Mul.make_args(sp.denom(slope)):
        if (line := linear(factor, z)) and (pole := -line[1] / line[0]):
            # The factor is kept as it stands: SymPy's 1 / √2 = √2 / 2 would not cancel with it.
            weight = factored(factored(slope * factor).subs(z, pole) / line[0])
            terms[sp.log(1 - z / pole)] = weight
            slope = factored(slope - weight * line[0] / factor)
    for power, c in collected(sp.expand_mul(slope), z).items():
        unit, n = power.as_coeff_exponent(z)
        if unit != 1:
            return None
        terms |= {sp.log(z): c} if n == -1 else {z ** (n + 1): c / (n + 1)}
    return terms


def _tidy(constant: sp.Expr) -> sp.Expr:
    """A short form of a constant, which most often is zero."""
    if abs(value_of(constant)) < _ZERO:
        return sp.S.Zero
    return sp.expand_mul(with_prime_logs(constant.replace(sp.log, lambda u: log_of(factored(u)))))


def _agrees(family: Family, branch: Branch, mean: Function, log_mass: sp.Expr) -> bool:
    (theta,), (alpha,), beta = family.theta, family.alpha, family.beta
    closed = numeric(log_mass, alpha, beta)
    log_prior = numeric(alpha * theta + beta * branch.A, alpha, beta, theta)
    hyper = ((b * mean(*probe), b) for b, probe in zip(_TRIAL_BETAS, branch.probes, strict=True))
    return all(integrates_to(partial(log_prior, *h), branch.interval, closed(*h)) for h in hyper)
