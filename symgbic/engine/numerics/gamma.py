"""Differences of log Γ that keep their digits when the arguments are huge."""

import numpy as np
from scipy import special

from symgbic.engine.base import Array, Numbers

#: From here on, five terms of Stirling's series are exact to rounding.
_STIRLING_FROM = 16.0
#: The series of digamma(x) − log x has a term 1 / (c xⁿ) for each n: c.
_DIGAMMA_SERIES = {1: -2, 2: -12, 4: 120, 6: -252, 8: 240, 10: -132}
#: An argument below this comes from a step that has left the domain.
_ZETA_LEAST = -1000.0


def _stirling_series(x: Array) -> Array:
    inverse = 1 / x
    s = inverse * inverse
    return inverse * (1 / 12 - s * (1 / 360 - s * (1 / 1260 - s * (1 / 1680 - s / 1188))))


def stirling_rest(x: Array) -> Array:
    """log Γ(x) − (x − ½) log x + x."""
    direct = special.gammaln(x) - (x - 0.5) * np.log(x) + x
    return np.where(x < _STIRLING_FROM, direct, 0.5 * np.log(2 * np.pi) + _stirling_series(x))


def log_rising(a: Array, x: Numbers) -> Array:
    """log Γ(a + x) − log Γ(a), for a > 0 and a + x > 0."""
    end = a + x
    if a.max(initial=0) < 1e3:  # The plain difference is then right to about 1e-12.
        return special.gammaln(end) - special.gammaln(a)
    value = np.asarray((a - 0.5) * np.log1p(x / a) + x * (np.log(end) - 1))
    value += _stirling_series(end) - _stirling_series(a)
    if (small := np.minimum(a, end) < _STIRLING_FROM).any():
        value[small] = special.gammaln(np.asarray(end)[small])
        value -= np.where(small, special.gammaln(a), 0)
    return value


def log_beta_rise(a: Array, x: Array, b: Array, y: Array) -> Array:
    """log B(a + x, b + y) − log B(a, b), with the log Γ paired so that each rise is shortest."""
    a, x, b, y = np.where(x < y, a, b), np.minimum(x, y), np.where(x < y, b, a), np.maximum(x, y)
    short, long = np.minimum(a, y), np.maximum(a, y)
    return np.asarray(log_rising(a, x) + log_rising(b, short) - log_rising(b + long, x + short))


def digamma_rest_rise(a: Array, x: Array) -> Array:
    """The change in digamma − log from a to a + x."""
    growth = np.log1p(x / a)
    series = sum(a**-n / c * np.expm1(-n * growth) for n, c in _DIGAMMA_SERIES.items())
    direct = special.digamma(a + x) - special.digamma(a) - growth
    return np.where(np.minimum(a, a + x) < _STIRLING_FROM, direct, series)


def hurwitz_zeta(s: Numbers, x: Array) -> Array:
    """SciPy's takes a step for each unit that x is below 0, which can outlast any patience."""
    return special.zeta(s, np.where(x > _ZETA_LEAST, x, np.nan))


def trigamma(x: Array) -> Array:
    return hurwitz_zeta(2, x)
