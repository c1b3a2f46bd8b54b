"""The functions that mpmath lacks, or is too slow at for thousands of calls."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import mpmath
import sympy as sp
from mpmath import mp

#: An mpmath number or a float.
Real = Any


def exp(x: Real) -> Real:
    """mpmath raises e to a whole power by repeated squaring, which is slow for a huge one."""
    if abs(x) < 1000 or not mpmath.isint(x):
        return mpmath.exp(x)
    return mpmath.exp(mpmath.fadd(x, 0.5, exact=True)) * mpmath.exp(-0.5)


def bessel_k(order: sp.Rational, x: Real) -> Real:
    """By recurrence from two orders, which all the derivatives of one K share."""
    if x <= 0:
        return mpmath.nan if x else mpmath.inf
    steps, fraction = divmod(abs(order.p), order.q)
    with mpmath.extraprec(20):
        below, value = (_low_k(n, order.q, x, mp.prec) for n in (order.q - fraction, fraction))
        for n in range(steps):
            below, value = value, below + 2 * (n + mpmath.mpf(fraction) / order.q) / x * value
    return +value


@lru_cache(maxsize=4096)
def _low_k(p: int, q: int, x: Real, bits: int) -> Real:
    """mpmath takes a whole order as a limit, at up to 50 ms a call."""
    if x >= bits:
        return _hankel_k(p, q, x)
    return _first_two_k(x, bits)[p] if q == 1 else mpmath.besselk(mpmath.mpf(p) / q, x)


def _hankel_k(p: int, q: int, x: Real) -> Real:
    """The asymptotic series, in fixed point. Its terms fall to exp(−2x) before they grow."""
    bits = mp.prec + 20
    ratio, term, total, k = int(mpmath.ldexp(1 / (8 * x), bits)), 1 << bits, 0, 0
    while abs(term) > 1:
        total, k = total + term, k + 1
        term = (term * ratio >> bits) * (4 * p * p - (q * (2 * k - 1)) ** 2) // (q * q * k)
    return mpmath.ldexp(total, -bits) * mpmath.sqrt(mpmath.pi / (2 * x)) * exp(-x)


@lru_cache(maxsize=4)
def _first_two_k(x: Real, bits: int) -> tuple[Real, Real]:
    """K₀ by its power series, which cancels to exp(−2x), and K₁ by the Wronskian."""
    with mpmath.workprec(bits + 30 + 3 * int(x)):
        # In fixed point, for speed.
        one = 1 << mp.prec
        ratio, term, harmonic, total, k = int(x * x / 4 * one), one, 0, 0, 0
        while term:
            k += 1
            term, harmonic = (term * ratio >> mp.prec) // (k * k), harmonic + one // k
            total += term * harmonic
        i0, i1 = mpmath.besseli(0, x), mpmath.besseli(1, x)
        k0 = mpmath.ldexp(total, -2 * mp.prec) - (mpmath.log(x / 2) + mpmath.euler) * i0
        return k0, (1 / x - i1 * k0) / i0


def zeta_derivative(order: Real, s: Real) -> Real:
    """For large s, a few terms of the defining sum are enough."""
    if 6 * s < mp.prec:
        return mpmath.zeta(s, derivative=int(order))
    return mpmath.fsum((-log) ** int(order) * term for log, term in _dirichlet_terms(s, mp.prec))


@lru_cache(maxsize=4096)
def _dirichlet_terms(s: Real, bits: int) -> list[tuple[Real, Real]]:
    """(log n, n^−s) until the terms are lost beside the second."""
    count = int(2 ** (1 + (bits + 20) / s)) + 1
    with mpmath.extraprec(20 + mpmath.mag(s)):
        return [(log, exp(-s * log)) for log in map(mpmath.log, range(1, count + 1))]


def polylog(s: Real, x: Real) -> Real:
    """At a fractional order and |x| near 1, mpmath takes seconds over values of ζ."""
    if x >= 1:
        return mpmath.nan if x > 1 else mpmath.zeta(s) if s > 1 else mpmath.inf
    if abs(x) <= 0.75 or mpmath.isint(s):
        return mpmath.re(mpmath.polylog(s, x))
    with mpmath.extraprec(30):
        if x < 0:
            # DLMF 25.13.2.
            hurwitz = mpmath.zeta(1 - s, mpmath.mpc(0.5, -mpmath.log(-x) / (2 * mpmath.pi)))
            return (
                2
                * mpmath.gamma(1 - s)
                * mpmath.re((2j * mpmath.pi) ** (s - 1) * hurwitz.conjugate())
            )
        # DLMF 25.12.12. Each term gains over four bits.
        u = mpmath.log(x)
        count = mp.prec // max(4, -mpmath.mag(u)) + int(abs(s)) + 2
        terms = (_zeta(s - n, mp.prec) * u**n / mpmath.factorial(n) for n in range(count))
        return mpmath.gamma(1 - s) * (-u) ** (s - 1) + mpmath.fsum(terms)


@lru_cache(maxsize=4096)
def _zeta(s: Real, bits: int) -> Real:
    return mpmath.zeta(s)


FUNCTIONS: dict[str, Callable[..., Real]] = {
    "Ndtr": mpmath.ncdf,
    "ZetaDerivative": zeta_derivative,
}
