"""Derivatives of log Γ, and their differences, for families with several parameters."""

import math
from typing import cast

import numpy as np
from scipy import special

from symgbic.engine.base import Array
from symgbic.engine.numerics.gamma import hurwitz_zeta, stirling_rest
from symgbic.engine.numerics.primitives import horner_sum

_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)
_RISE_NODES, _RISE_WEIGHTS = np.polynomial.legendre.leggauss(5)


def polygamma(n: int, x: Array) -> Array:
    """Derivative n + 1 of log Γ. On long arrays, recurrence and a series beat SciPy's ζ."""
    if n == 0:
        return special.digamma(x)
    factor = (-1) ** (n + 1) * math.factorial(n)
    if np.size(x) < 400 or not x.min() > 0:
        return cast(Array, factor * hurwitz_zeta(n + 1, x))
    steps = 8 + 2 * n
    series = tuple(b * math.comb(2 * j + n + 1, n) / (2 * j + 2) for j, b in enumerate(_BERNOULLI))
    z = 1 / (x + steps)
    total = z**n * (1 / n + z * (0.5 + z * horner_sum(z * z, series)))
    for step in range(steps):
        z = 1 / (x + step)
        total += math.prod([z] * n, start=z)
    return cast(Array, factor * total)


def polygamma_rise(n: int, a: Array, x: Array, at_end: Array) -> Array:
    """polygamma(n) at a + x, which is `at_end`, less its value at a. Both a and x are positive."""
    rise = np.asarray(at_end - polygamma(n, a))
    if (short := np.asarray(16 * x < a)).any():
        # The difference would cancel, so the slope is integrated instead.
        start, half = (np.broadcast_to(each, rise.shape)[short] for each in (a, x / 2))
        nodes = start + half * (1 + _RISE_NODES[:, None])
        rise[short] = half * (_RISE_WEIGHTS @ polygamma(n + 1, nodes))
    return rise


def log_multibeta(*shapes: Array) -> Array:
    """Σ log Γ(a_j) − log Γ(Σ a_j)."""
    total = np.asarray(sum(shapes))
    value = np.asarray(sum(map(special.gammaln, shapes)) - special.gammaln(total))
    if (large := total > 100 + 30 * np.abs(value)).any():
        # One shape is nearly the total, and their log Γ cancel. Join the shapes two at a time.
        joined, *others = (np.broadcast_to(a, total.shape)[large] for a in shapes)
        careful = np.zeros(joined.shape)
        for other in others:
            a, x, joined = np.maximum(joined, other), np.minimum(joined, other), joined + other
            careful += special.gammaln(x) - (a - 0.5) * np.log1p(x / a) - x * (np.log(joined) - 1)
            careful += stirling_rest(a) - stirling_rest(joined)
        value[large] = careful
    return value
