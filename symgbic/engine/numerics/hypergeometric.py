"""Hypergeometric functions and their kin, as the log of the size and the sign along a first axis.

SciPy's value serves where it is sound and in range. Elsewhere the series is summed in logs.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from symgbic.engine.base import Array
from symgbic.engine.numerics.series import signed_series

#: A float whose log is smaller than this in size is well inside the range.
_NATS_IN_RANGE = 690
#: With larger orders than this, SciPy's ₂F₁ can be far off.
_SMALL_ORDER = 8
#: Past this, SciPy's ₁F₁ is slow, and two terms of the asymptotic series are enough.
_FAR_ARGUMENT = 1e9


def signed_hyp1f1(a: Array, b: Array, x: Array) -> Array:
    def kummer(a: Array, b: Array, x: Array) -> Array:
        return _exp_multiple(_hypergeometric([b - a], [b], -x), x)

    def asymptotic(a: Array, b: Array, x: Array) -> Array:
        """DLMF 13.7.1. A polynomial has no such form, and is left to its series."""
        c = np.where(x > 0, a, b - a)
        size = special.gammaln(b) - special.gammaln(c) + (c - b) * np.log(np.abs(x))
        size += np.maximum(x, 0) + (1 - c) * (b - c) / np.abs(x)
        serves = np.isfinite(size) & (np.abs(x) > _FAR_ARGUMENT)
        return np.stack([np.where(serves, size, np.nan), special.gammasgn(b) * special.gammasgn(c)])

    return _first_found(
        [
            asymptotic,
            lambda a, b, x: _in_range(special.hyp1f1(a, b, np.where(abs(x) < 1e5, x, np.nan))),
            lambda a, b, x: _hypergeometric([a], [b], x),
            kummer,
        ],
        a, b, x,
    )  # fmt: skip


def signed_hyp2f1(a: Array, b: Array, c: Array, x: Array) -> Array:
    def quick(a: Array, b: Array, c: Array, x: Array) -> Array:
        small = (np.abs([a, b, c]).max(0) <= _SMALL_ORDER) | (x == 1)
        return _in_range(np.where(small, special.hyp2f1(a, b, c, x), np.nan))

    def pfaff(a: Array, b: Array, c: Array, x: Array) -> Array:
        return _exp_multiple(_hypergeometric([a, c - b], [c], x / (x - 1)), -a * np.log1p(-x))

    return _first_found(
        [
            quick,
            lambda a, b, c, x: _hypergeometric([a, b], [c], x),
            pfaff,
            lambda a, b, c, x: pfaff(b, a, c, x),
            lambda a, b, c, x: _exp_multiple(
                _hypergeometric([c - a, c - b], [c], x), (c - a - b) * np.log1p(-x)
            ),
        ],
        a, b, c, x,
    )  # fmt: skip


def signed_poly_log(s: Array, x: Array) -> Array:
    def fermi(j: Array, s: Array, level: Array) -> tuple[Array, Array]:
        """The trapezoid rule in log t for −∫ tˢ⁻¹ / (1 + exp(t − level)) dt / Γ(s)."""
        step = 0.2 / np.maximum(level, 1 + np.sqrt(s))
        size = s * j * step - np.logaddexp(0, np.exp(j * step) - level)
        return size + np.log(step) - special.gammaln(s), -np.ones_like(size)

    def power(j: Array, s: Array, x: Array) -> tuple[Array, Array]:
        return j * np.log(np.abs(x)) - s * np.log(j), np.sign(x) ** j

    return _first_found(
        [
            lambda s, x: signed_series(power, 1, np.inf, s, x),
            lambda s, x: signed_series(fermi, -np.inf, np.inf, s, np.log(-x)),
        ],
        s, x,
    )  # fmt: skip


def signed_lower_gamma(a: Array, x: Array) -> Array:
    def kummer(a: Array, x: Array) -> Array:
        return _exp_multiple(
            signed_hyp1f1(np.ones_like(a), a + 1, x), a * np.log(x) - x - np.log(a)
        )

    return _first_found(
        [lambda a, x: _exp_multiple(_in_range(special.gammainc(a, x)), special.gammaln(a)), kummer],
        a, x,
    )  # fmt: skip


def signed_upper_gamma(a: Array, x: Array) -> Array:
    def term(j: Array, a: Array, x: Array) -> tuple[Array, Array]:
        """The trapezoid rule in log u for ∫ (1 + u/x)ᵃ⁻¹ exp(−u) du."""
        u = np.exp(j / 5)
        return (a - 1) * np.log1p(u / x) - u + j / 5 - np.log(5), np.ones_like(j)

    return _first_found(
        [
            lambda a, x: _exp_multiple(_in_range(special.gammaincc(a, x)), special.gammaln(a)),
            lambda a, x: _exp_multiple(
                signed_series(term, -np.inf, np.inf, a, x), (a - 1) * np.log(x) - x
            ),
        ],
        a, x,
    )  # fmt: skip


def signed_beta_cdf(a: Array, b: Array, x: Array) -> Array:
    def gauss(a: Array, b: Array, x: Array) -> Array:
        size = a * np.log(x) + b * np.log1p(-x) - np.log(a) - special.betaln(a, b)
        return _exp_multiple(_hypergeometric([a + b, np.ones_like(a)], [a + 1], x), size)

    return _first_found([lambda a, b, x: _in_range(special.betainc(a, b, x)), gauss], a, b, x)


def _first_found(methods: Sequence[Callable[..., Array]], *arguments: Array) -> Array:
    """Each method is tried where those before it failed or diverged."""
    columns = [np.asarray(each, float) for each in np.broadcast_arrays(*arguments)]
    found = np.full((2, *columns[0].shape), np.nan)
    for method in methods:
        if (left := np.isnan(found.sum(0)) | (found[0] == np.inf)).any():
            found[:, left] = method(*(each[left] for each in columns))
    return found


def _in_range(value: ArrayLike) -> Array:
    size = np.log(np.abs(value))
    return np.stack([np.where(np.abs(size) < _NATS_IN_RANGE, size, np.nan), np.sign(value)])


def _exp_multiple(signed: Array, exponent: ArrayLike) -> Array:
    return np.stack([np.add(signed[0], exponent), signed[1]])


def _hypergeometric(above: Sequence[Array], below: Sequence[Array], x: Array) -> Array:
    """The series with these orders. It stops where an upper one is 0 or a negative integer."""

    def term(j: Array, x: Array, *orders: Array) -> tuple[Array, Array]:
        size, sign = special.xlogy(j, np.abs(x)) - special.gammaln(j + 1), np.sign(x) ** j
        for place, a in enumerate(orders):
            whole = (a <= 0) & (a % 1 == 0)
            falling = special.gammaln(1 - a) - special.gammaln(1 - a - j)
            rising = np.where(whole, falling, special.gammaln(a + j) - special.gammaln(a))
            size = size + (rising if place < len(above) else -rising)
            sign = sign * np.where(a < 0, (-1.0) ** np.minimum(j, np.ceil(-a)), 1)
        return size, sign

    last = np.min([np.where((a <= 0) & (a % 1 == 0), -a, np.inf) for a in above], axis=0)
    return signed_series(term, 0, last, x, *above, *below)
