"""The posterior of the centre at each of some values of τ, and its density between them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from symgbic.engine.base import Array, stack
from symgbic.engine.integrate.nodes import STRETCH, Axis, Nodes, grid_points

#: A node with a smaller share changes no mean.
_LEAST_NODE_SHARE = 1e-18


@dataclass(frozen=True)
class SpreadSlice:
    """The integral over the centre at one τ, on the grid u = centre + root · z."""

    u: float
    value: float
    error: float
    centre: Array
    root: Array
    axes: list[Axis]
    heights: Array
    #: Where the mass was found to lie, and how much the groups say of the centre.
    mean: Array
    spread: Array
    information: float


def nodes_of(slices: Iterable[SpreadSlice], total: float, largest_u: float) -> Nodes:
    """τ = 0 has no finite u, so its slice is put at `largest_u`."""
    parts = []
    for each in slices:
        z, log_dz = grid_points(each.axes)
        shares = np.exp((each.heights + log_dz).ravel() + each.value - total)
        parts.append(
            stack([min(each.u, largest_u), *(each.centre[:, None] + each.root @ z), shares])
        )
    table = np.hstack(parts)
    return table[:-1, held := table[-1] > _LEAST_NODE_SHARE], table[-1, held]


def between_slices(slices: dict[int, SpreadSlice], step: float, t: Array, line: Array) -> Array:
    """The log density of u, where `line` has the centres. Splines join the slices."""
    from scipy import interpolate  # It is slow to import, and seldom needed.

    index, each = zip(*sorted(slices.items()), strict=True)
    knots = np.array(index) * step
    at = np.clip(t, knots[0], knots[-1])
    centre, root = (
        interpolate.make_interp_spline(knots, [getattr(x, name) for x in each], 1)(at)
        for name in ("mean", "spread")
    )
    standard = np.linalg.solve(root, (line.T - centre)[..., None])[..., 0].T
    # The log density of t is a smooth function of t².
    heights = [x.value for x in each] + math.log(2) * (knots == 0)
    along = interpolate.CubicSpline(knots**2, heights)(t**2)
    value = np.where(t < knots[-1], along + np.log(np.tanh(t)), -np.inf)
    value -= np.linalg.slogdet(root)[1]
    place = np.interp(at, knots, np.arange(len(knots)))
    for j, own in enumerate(each):
        if (near := np.abs(place - j) < 1).any():
            value[near] += (1 - np.abs(place[near] - j)) * _within_slice(own, standard[:, near])
    return value


def _within_slice(own: SpreadSlice, standard: Array) -> Array:
    """The log density of the centre, in standard deviations from its mean."""
    from scipy import ndimage  # It is slow to import, and seldom needed.

    points = (own.mean - own.centre)[:, None] + own.spread @ standard
    z = np.arcsinh(np.linalg.solve(own.root, points) / STRETCH)
    ticks = (np.arcsinh(axis[0] / STRETCH) for axis in own.axes)
    cells = [np.interp(x, tick, np.arange(len(tick))) for x, tick in zip(z, ticks, strict=True)]
    density = np.fmax(ndimage.map_coordinates(np.exp(own.heights), cells, order=5), 1e-300)
    return np.asarray(np.log(density * np.prod(np.diag(own.spread) / np.diag(own.root))))
