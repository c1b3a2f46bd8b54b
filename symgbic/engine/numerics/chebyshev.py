"""Polynomial interpolation at Chebyshev points."""

import math
from functools import lru_cache

import numpy as np
from numpy.polynomial.chebyshev import cheb2poly, chebvander

from symgbic.engine.base import BLOCK, Array
from symgbic.engine.parts import FAST

#: On fewer points, the many calls of Horner's rule cost more than a table of powers.
_WORTH_HORNER = 400
#: For more functions than this, that table's products with each panel cost less than a gather.
_FEW_FUNCTIONS = 3


@lru_cache(maxsize=256)
def chebyshev_points(count: int) -> tuple[Array, Array]:
    """Points of the first kind on [−1, 1], and their barycentric weights."""
    angles = (np.arange(count) + 0.5) * (np.pi / count)
    return np.cos(angles), np.sin(angles) * (-1.0) ** np.arange(count)


def interpolate(values: Array, x: Array) -> Array:
    """Each row of `values`, known at the Chebyshev points, at every x in [−1, 1]."""
    points, weights = chebyshev_points(values.shape[1])
    cauchy = x - points[:, None]
    np.divide(1.0, cauchy, out=cauchy)
    sums = np.concatenate([values * weights, weights[None]]) @ cauchy
    if not math.isfinite(sums[-1].sum()) and np.isin(x, points).any():
        return interpolate(values, np.where(np.isin(x, points), x + 1e-15, x))
    return np.asarray(sums[:-1] / sums[-1])


def power_series(values: Array) -> Array:
    """From values at the Chebyshev points, along the last axis but one. The constant is first.

    It keeps its digits only if the Chebyshev coefficients fall by 2.5 or more a degree.
    """
    order = values.shape[-2]
    return np.asarray(_to_powers(order).T @ (to_coefficients(order) @ values))


def piecewise_at(powers: Array, place: Array) -> Array:
    """Piecewise polynomials, by power (the highest first), function and panel.

    Panel j is the span from j to j + 1 of `place`, and its variable runs from −1 to 1.
    """
    order, functions, panels = powers.shape
    panel = np.minimum(place.astype(np.intp), panels - 1) if panels > 1 else np.zeros(1, np.intp)
    x = 2 * (place - panel) - 1
    if FAST and functions > _FEW_FUNCTIONS:
        sums, table = np.empty((len(x), functions)), np.vander(x, order)
        for j in range(panels):
            inside = panel == j if panels > 1 else slice(None)
            sums[inside] = table[inside] @ powers[..., j]
        return sums.T
    powers = powers.take(panel, -1, mode="clip")
    if FAST and len(x) < _WORTH_HORNER:
        return np.asarray(np.vecdot(powers.transpose(1, 2, 0), np.vander(x, order)))
    sums = powers[0] * x + powers[1]
    for coefficient in powers[2:]:
        sums *= x
        sums += coefficient
    return np.asarray(sums)


@lru_cache
def _to_powers(order: int) -> Array:
    return np.array(
        [np.pad(cheb2poly(row), (0, order - 1 - j)) for j, row in enumerate(np.eye(order))]
    )


def box_grid(low: Array, high: Array, orders: Array) -> Array:
    """A box's tensor grid of Chebyshev points, as columns."""
    axes = [
        (a + b + (b - a) * chebyshev_points(order)[0]) / 2
        for a, b, order in zip(low, high, orders.tolist(), strict=True)
    ]
    return np.array(np.meshgrid(*axes, indexing="ij")).reshape(len(axes), -1)


@lru_cache
def to_coefficients(order: int) -> Array:
    return np.linalg.inv(chebvander(chebyshev_points(order)[0], order - 1))


def chebyshev_coefficients(values: Array) -> Array:
    """From values on a grid, with a leading axis over functions."""
    for order in values.shape[1:]:
        values = np.tensordot(values, to_coefficients(order), (1, 1))
    return values


def spectra(coefficients: Array) -> list[Array]:
    """For each axis of the grid, the largest coefficient of each degree."""
    return [
        np.abs(np.moveaxis(coefficients, axis, 0)).reshape(coefficients.shape[axis], -1).max(1)
        for axis in range(1, coefficients.ndim)
    ]


def chebyshev_sum(coefficients: Array, unit: Array) -> Array:
    """A tensor series with one order on every axis, at columns in [−1, 1]ᵈ."""
    order, parts = len(coefficients), []
    for first in range(0, unit.shape[1], BLOCK // 32):
        bases = chebvander(unit[:, first : first + BLOCK // 32], order - 1).swapaxes(1, 2)
        values = coefficients.reshape(-1, order) @ bases[-1]
        for basis in bases[-2::-1]:
            values = np.einsum("ijn,jn->in", values.reshape(-1, *basis.shape), basis)
        parts.append(values[0])
    return np.concatenate(parts)
