"""Many groups replaced by a few weighted stand-ins, for sums of costly smooth functions.

If g is close to its Chebyshev interpolant on a box, Σ_i g(x_i) is a weighted sum of g over the
box's grid, with weights that do not depend on g.
"""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from symgbic.runtime.base import BLOCK, Array
from symgbic.runtime.chebyshev import chebyshev_points

#: points of shape (d, n) → (values, errors), each of shape (probes, n)
Probe = Callable[[Array], tuple[Array, Array]]


def distinct_columns(matrix: Array, counts: Array | None) -> tuple[Array, Array]:
    """The distinct columns, and how often each occurs."""
    order = np.lexsort(matrix)
    ordered = matrix[:, order]
    starts = np.flatnonzero(np.append(True, (ordered[:, 1:] != ordered[:, :-1]).any(0)))
    weights = np.ones(len(order)) if counts is None else counts[order]
    return ordered[:, starts], np.add.reduceat(weights, starts)


def condense(
    points: Array, weights: Array, probe: Probe, tolerance: float
) -> tuple[Array, Array, Array, float]:
    """(indices of the points kept, stand-ins for the rest, their weights, the sum's error).

    Boxes are halved until the probe's functions are within `tolerance` of their interpolants.
    """
    kept, grids, masses = [np.empty(0, int)], [np.empty((len(points), 0))], [np.empty(0)]
    error, boxes = 0.0, [np.arange(len(weights))]
    while boxes:
        members = boxes.pop()
        inside = points[:, members]
        low, high = inside.min(1), inside.max(1)
        varying = high - low > 1e-14 * np.abs(high)
        orders = np.where(varying, 32 if varying.sum() < 3 else 14, 1)
        if len(members) <= math.prod(orders.tolist()):
            kept.append(members)
            continue
        values, noise = probe(_box_grid(low, high, orders))
        floor = max(tolerance, float(noise.max()))
        spectra = _spectra(values.reshape(-1, *orders))
        tails = np.array([s[-2:].max() if len(s) > 1 else 0 for s in spectra])
        if not tails.max() <= floor:
            axis = int(np.argmax(np.where(varying, np.nan_to_num(tails, nan=np.inf), -1)))
            left = inside[axis] <= (low[axis] + high[axis]) / 2
            boxes += [members[left], members[~left]]
            continue
        orders = np.array([np.flatnonzero(s > floor).max(initial=0) + 2 for s in spectra])
        orders = np.where(varying, orders, 1)
        unit = (2 * inside - (low + high)[:, None]) / np.where(varying, high - low, 1)[:, None]
        grids.append(_box_grid(low, high, orders))
        masses.append(_grid_weights(unit, weights[members], orders))
        error += floor * float(weights[members].sum())
    return np.concatenate(kept), np.hstack(grids), np.concatenate(masses), error


def _box_grid(low: Array, high: Array, orders: Array) -> Array:
    axes = [
        (a + b + (b - a) * chebyshev_points(order)[0]) / 2
        for a, b, order in zip(low, high, orders.tolist(), strict=True)
    ]
    return np.array(np.meshgrid(*axes, indexing="ij")).reshape(len(axes), -1)


def _to_coefficients(order: int) -> Array:
    return np.linalg.inv(chebvander(chebyshev_points(order)[0], order - 1))


def _spectra(values: Array) -> list[Array]:
    """For each axis, the largest Chebyshev coefficient of each degree."""
    for order in values.shape[1:]:
        values = np.tensordot(values, _to_coefficients(order), (1, 1))
    return [
        np.abs(np.moveaxis(values, axis, 0)).reshape(values.shape[axis], -1).max(1)
        for axis in range(1, values.ndim)
    ]


def _grid_weights(unit: Array, weights: Array, orders: Array) -> Array:
    moments = np.zeros(orders)
    for first in range(0, len(weights), BLOCK // 8):
        rows = slice(first, first + BLOCK // 8)
        *others, last = (chebvander(x[rows], n - 1) for x, n in zip(unit, orders, strict=True))
        outer = reduce(
            lambda a, b: (a[:, :, None] * b[:, None]).reshape(len(a), -1),
            others,
            weights[rows, None],
        )
        moments += (outer.T @ last).reshape(orders)
    for order in orders.tolist():
        moments = np.tensordot(moments, _to_coefficients(order), (0, 0))
    return moments.ravel()
