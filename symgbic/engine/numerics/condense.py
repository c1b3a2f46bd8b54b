"""Many groups replaced by a few weighted stand-ins, for sums of costly smooth functions.

If g is close to its Chebyshev interpolant on a box, Σ_i g(x_i) is a weighted sum of g over the
box's grid, with weights that do not depend on g.
"""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from symgbic.engine.base import BLOCK, Array
from symgbic.engine.numerics.chebyshev import (
    box_grid,
    chebyshev_coefficients,
    spectra,
    to_coefficients,
)

#: points of shape (d, n) → (values, errors), each of shape (probes, n)
Probe = Callable[[Array], tuple[Array, Array]]

#: A box's order along each axis, by how many axes vary, from one to four or more.
_BOX_DEGREES = 32, 32, 14, 14
#: The same where the tolerance is looser than this.
_ROUGH_DEGREES, _ROUGH_ABOVE = (14, 14, 9, 6), 1e-6
#: On the plane, a grid that has at least the second order must save the first factor in points.
_LEAST_SAVING, _LEAST_DEGREE = 1.5, 12


def distinct_index(matrix: Array) -> tuple[Array, Array]:
    """Where each distinct column occurs, and each column's index among those."""
    order = np.lexsort(matrix)
    ordered = matrix[:, order]
    is_new = np.append(True, (ordered[:, 1:] != ordered[:, :-1]).any(0))
    index = np.empty(len(order), np.intp)
    index[order] = np.cumsum(is_new) - 1
    return order[is_new], index


def distinct_columns(matrix: Array, counts: Array | None) -> tuple[Array, Array]:
    """The distinct columns, and how often each occurs."""
    places, index = distinct_index(matrix)
    return matrix[:, places], np.bincount(index, counts).astype(float)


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
        degrees = _ROUGH_DEGREES if tolerance > _ROUGH_ABOVE else _BOX_DEGREES
        orders = np.where(varying, degrees[min(varying.sum(), len(degrees)) - 1], 1)
        if varying.sum() == 2:
            affordable = int(math.sqrt(len(members) / _LEAST_SAVING))
            orders = np.minimum(orders, max(affordable, _LEAST_DEGREE))
        if len(members) <= math.prod(orders.tolist()):
            kept.append(members)
            continue
        values, noise = probe(box_grid(low, high, orders))
        # A box of few groups may err more in each.
        slack = max(math.sqrt(weights.sum() / weights[members].sum()) / 2, 1)
        floor = max(tolerance * slack, float(noise.max()))
        sizes = spectra(chebyshev_coefficients(values.reshape(-1, *orders)))
        tails = np.array([s[-2:].max() if len(s) > 1 else 0 for s in sizes])
        if not tails.max() <= floor:
            axis = int(np.argmax(np.where(varying, np.nan_to_num(tails, nan=np.inf), -1)))
            left = inside[axis] <= (low[axis] + high[axis]) / 2
            boxes += [members[left], members[~left]]
            continue
        orders = np.array([np.flatnonzero(s > floor).max(initial=0) + 2 for s in sizes])
        orders = np.where(varying, orders, 1)
        unit = (2 * inside - (low + high)[:, None]) / np.where(varying, high - low, 1)[:, None]
        grids.append(box_grid(low, high, orders))
        masses.append(_grid_weights(unit, weights[members], orders))
        error += floor * float(weights[members].sum())
    return np.concatenate(kept), np.hstack(grids), np.concatenate(masses), error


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
        moments = np.tensordot(moments, to_coefficients(order), (0, 0))
    return moments.ravel()
