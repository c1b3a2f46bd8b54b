"""Overflow-safe functions that the generated formulas call."""

from typing import Any

import numpy as np
from scipy import special

from symgbic.engine.base import Array, Numbers


def softplus(x: Array) -> Array:
    """log(1 + exp(x))."""
    return np.maximum(x, 0.0) + np.log1p(np.exp(-np.abs(x)))


def log1mexp(x: Array) -> Array:
    """log(1 − exp(x)) for x ≤ 0. Each form is accurate on its own side of −log 2."""
    return np.where(x > -0.693, np.log(-np.expm1(x)), np.log1p(-np.exp(x)))


def horner_sum(x: Array, coefficients: tuple[float, ...]) -> Array:
    """The polynomial with these coefficients, constant first."""
    total = np.full(np.shape(x), coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        total *= x
        total += coefficient
    return total


def scaled_bessel_i(order: Numbers, x: Array) -> Array:
    """I(order, x) exp(−|x|). SciPy's is NaN for huge x, where Hankel's series takes over."""
    far, m = 8 * np.abs(x), 4 * order * order
    series = 1 - (m - 1) / far * (1 - (m - 9) / (2 * far) * (1 - (m - 25) / (3 * far)))
    hankel = np.sign(x) ** order * series / np.sqrt(np.pi / 4 * far)
    return np.where(far > 8e8, hankel, special.ive(order, x))


def scaled_bessel_k(order: Numbers, x: Array) -> Array:
    """K(order, x) exp(x). SciPy's is NaN for huge x, where Hankel's series takes over."""
    far, m = 8 * x, 4 * order * order
    series = 1 + (m - 1) / far * (1 + (m - 9) / (2 * far) * (1 + (m - 25) / (3 * far)))
    return np.where(far > 8e8, series * np.sqrt(4 * np.pi / far), special.kve(order, x))


def log_scaled_bessel_i(order: Numbers, x: Array) -> Array:
    """The log of its size, also where a high order or a tiny x takes that out of range."""
    return _mended(np.log(np.abs(scaled_bessel_i(order, np.abs(x)))), order, np.abs(x), 1)


def bessel_i_sign(order: Numbers, x: Array) -> Array:
    """I is negative only for x < 0 at an odd order, or at some negative orders."""
    sign = np.where(x < 0, np.sign(x) ** order, 1.0)
    return np.where(special.ive(order, np.abs(x)) < 0, -sign, sign) if np.any(order < 0) else sign


def log_scaled_bessel_k(order: Numbers, x: Array) -> Array:
    return _mended(np.log(scaled_bessel_k(order, x)), order, x, -1)


def _mended(value: Array, order: Numbers, x: Array, sign: int) -> Array:
    """Where SciPy's I (sign 1) or K (−1) is out of range, Debye's series (DLMF 10.41) serves.

    Below an order of 50 that happens only for x under 1e-3, where two terms in x are enough.
    """
    lost = ~(np.abs(value) < 650) & (x > 0) & ((sign < 0) | (order >= 0) | (order % 1 == 0))
    if not np.any(lost):
        return value
    v = np.abs(order)
    root = np.hypot(v, x)
    p, t = (v / root) ** 2, sign / root
    u = (
        (3 - 5 * p) / 24,
        horner_sum(p, (81.0, -462.0, 385.0)) / 1152,
        horner_sum(p, (30375.0, -369603.0, 765765.0, -425425.0)) / 414720,
        horner_sum(p, (4465125.0, -94121676.0, 349922430.0, -446185740.0, 185910725.0)) / 39813120,
    )
    exponent = v * v / (root + x) - v * np.arcsinh(v / x)
    debye = sign * exponent - np.log(2 * np.pi**sign * root) / 2
    debye = debye + np.log1p(t * (u[0] + t * (u[1] + t * (u[2] + t * u[3]))))
    lead = -special.gammaln(v + 1) if sign > 0 else special.gammaln(v) - np.log(2)
    second = np.where(v > 2, x * x / (4 * (1 + sign * v)), 0)
    small = lead + sign * (v * np.log(x / 2) - x) + second
    return np.where(lost, np.where(x < 1e-3, small, debye), value)


def lambert_w(x: Array) -> Array:
    """The principal branch for real x. SciPy's is complex, and takes several times as long."""
    root = np.sqrt(1 + np.e * x)
    # The start and the iteration of Iacono and Boyd (2017).
    w = 2.036 * np.log((1 + 1.14956131 * root) / (1 + 0.4549574 * np.log1p(root))) - 1
    w = np.where(np.abs(x) < 0.01, x / (1 + x), w)
    for _ in range(3):
        w = w / (1 + w) * (1 + np.log(x / w))
    w = np.array(w)
    if (hard := ~((root > 0.05) & (root < 1e3)) | (x == 0)).any():
        w[hard] = special.lambertw(np.asarray(x)[hard]).real
    return w


def zeta_derivative(order: int, s: Array) -> Array:
    """A derivative of Riemann's ζ for s > 1, by the Euler–Maclaurin formula cut at n = 12."""
    s = np.minimum(s, 1100.0)  # Every term has underflowed by here; powers of s must not overflow.
    head = sum((-np.log(n)) ** order * float(n) ** -s for n in range(1, 12))
    # The tail is 12^−s · rest(s). Both lists hold Taylor coefficients at s.
    rest = [12 * (-1) ** k / (s - 1) ** (k + 1) + (k == 0) / 2 for k in range(order + 1)]
    rising: list[Any] = [s, 1.0, *[0.0] * order][: order + 1]
    bernoulli = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)
    scale = 12.0
    for j, number in enumerate(bernoulli, start=1):
        scale /= 144 * 2 * j * (2 * j - 1)
        rest = [r + number * scale * c for r, c in zip(rest, rising, strict=True)]
        for shift in (2 * j - 1, 2 * j):
            rising = [(s + shift) * c + b for c, b in zip(rising, [0.0, *rising], strict=False)]
    tail = sum(
        special.perm(order, k) * (-np.log(12)) ** (order - k) * r for k, r in enumerate(rest)
    )
    return head + 12.0**-s * tail
