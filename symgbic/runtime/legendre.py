"""Gauss–Legendre on a window of a bounded region in two variables.

With few groups the posterior reaches the region's edges. Mapped onto the plane it has long tails,
but on the region itself it is smooth, and one grid serves with no search for the mode.
"""

import math
from functools import lru_cache, partial

import numpy as np
from scipy import special

from symgbic.runtime.base import Array, stack
from symgbic.runtime.chebyshev import chebyshev_points, interpolate
from symgbic.runtime.cubature import Cubature
from symgbic.runtime.quadrature import Integrand

#: Limits on each axis, within the unit interval that the logistic function maps the line onto.
Window = list[tuple[float, float]]

_MOST_NODES = 20_000
_ONE_MEMBER = np.zeros(1, int)
#: A node below this share of the highest is outside the peak.
_NEGLIGIBLE = 3e-10


def legendre(f: Integrand, narrow: bool, tolerance: float) -> Cubature | None:
    """The integral of exp(f) over the plane, or None if a few grids do not settle it.

    If the peak is likely to be `narrow`, a coarse look at the whole region comes first.
    """
    window, orders = (_scout(f), [48, 96]) if narrow else ([(0.0, 1.0)] * 2, [48, 80])
    for _ in range(4):
        (u, log_u, rows), (v, log_v, columns) = map(_legendre_axis, orders, window)
        values, noise = f([u[:, None], v], _ONE_MEMBER)
        values += log_v
        values += log_u[:, None]
        if not math.isfinite(peak := float(values.max())):
            return None
        values -= peak
        weights = np.exp(np.maximum(values, -100, out=values), out=values)
        lines = weights @ columns
        total = float(lines[:, 0].sum())
        # Each line is an integral of its own, so their signs must not cancel.
        signs = (lines[:, 0] @ rows / total).tolist(), (np.abs(lines).sum(0) / total).tolist()
        spacing = [_spacing_error(signs[0], 1.5), _spacing_error(signs[1], 2)]
        cut = [_cut_error(each, ends) for each, ends in zip(signs, window, strict=True)]
        if sum(spacing) + sum(map(sum, cut)) < tolerance:
            carried = float(np.vdot(weights, noise)) / total
            nodes = partial(_grid_nodes, u, v, weights / total)
            # The estimate can pass a grid, but is too rough to claim much better.
            return Cubature(peak + math.log(total), tolerance, carried, nodes)
        for axis, x in enumerate((u, v)):
            held = np.flatnonzero(weights.max(1 - axis) > _NEGLIGIBLE)
            window[axis], change = _moved(window[axis], x, held, cut[axis], tolerance)
            growth = math.sqrt(10 / -math.log(min(_top(signs[axis]) + 1e-300, 0.3)))
            growth = max(growth, 1.3 if spacing[axis] > tolerance / 3 else 1)
            orders[axis] = max(8 * math.ceil(orders[axis] * min(change * growth, 2) / 8), 48)
        if orders[0] * orders[1] > _MOST_NODES:
            break
    return None


def _scout(f: Integrand) -> Window:
    """f is far smoother than exp(f), so a few of its values show where the peak is."""
    u, refine = _scouting_grid()
    values = refine @ f([u[:, None], u], _ONE_MEMBER)[0] @ refine.T
    window, last = [], len(refine) - 1
    for heights in values.max(1), values.max(0):
        held = np.flatnonzero(heights > heights.max() - 19.5).tolist() or [0, last]
        window.append((max(held[0] - 1, 0) / last, min(held[-1] + 1, last) / last))
    return window


@lru_cache
def _scouting_grid() -> tuple[Array, Array]:
    """Chebyshev points on the line, and the matrix that carries their values to an even grid."""
    points, even = chebyshev_points(14)[0], np.linspace(-1, 1, 100)
    return special.logit((1 + points) / 2), interpolate(np.eye(len(points)), even).T


def _top(signs: list[float]) -> float:
    """Coefficients oscillate, slowly for a peak near an end, so neighbours are not enough."""
    return max(math.hypot(signs[1], signs[2]), abs(signs[9]) / 4)


def _spacing_error(signs: list[float], power: float) -> float:
    """The rule is exact to twice the degree that it shows, so the decay is carried on to there.

    It is trusted up to this `power` of the last coefficient. That would miss a singularity just
    beyond an end, which shows in the nodes beside it.
    """
    high, lower = _top(signs), math.hypot(signs[3], signs[4])
    return (
        high * max(min(high / (lower + 1e-300), 1) ** 4, high ** (power - 1))
        + abs(signs[7])
        + abs(signs[8])
    )


def _cut_error(signs: list[float], ends: tuple[float, float]) -> tuple[float, float]:
    """The mass beyond each end of the window, which is none at the region's own edge."""
    return signs[5] * (ends[0] > 0), signs[6] * (ends[1] < 1)


def _moved(
    ends: tuple[float, float], u: Array, held: Array, cut: tuple[float, float], tolerance: float
) -> tuple[tuple[float, float], float]:
    """The window around the nodes that count, and its width relative to the last one."""
    (lower, upper), width = ends, ends[1] - ends[0]
    if cut[0] > tolerance / 8:
        lower = max(lower - width * (0.5 if cut[0] > 1e-3 else 0.15), 0)
    elif held[0] > 0:
        lower = float(special.expit(u[held[0] - 1]))
    if cut[1] > tolerance / 8:
        upper = min(upper + width * (0.5 if cut[1] > 1e-3 else 0.15), 1)
    elif held[-1] < len(u) - 1:
        upper = float(special.expit(u[held[-1] + 1]))
    return (lower, upper), (upper - lower) / width


def _legendre_axis(order: int, ends: tuple[float, float]) -> tuple[Array, Array, Array]:
    """Nodes on the line, their log weights there, and the probes of `_unit_legendre`."""
    x, weights, probes = _unit_legendre(order)
    width = ends[1] - ends[0]
    below, above = ends[0] + width * x, (1 - ends[1]) + width * x[::-1]
    return np.log(below / above), np.log(width * weights / (below * above)), probes


@lru_cache
def _unit_legendre(order: int) -> tuple[Array, Array, Array]:
    """Columns take the sum, high coefficients, each tail, and each end's roughness."""
    x, weights = np.polynomial.legendre.leggauss(order)
    degrees = np.array([0, order - 1, order - 2, 3 * order // 4, 3 * order // 4 - 1, order - 6])
    basis = special.eval_legendre(degrees, x[:, None]) * np.sqrt(2 * degrees + 1)
    # A tail that is small enough to pass falls by e within the window's width.
    ends = np.eye(order)[:, [0, -1]] * (2 / weights[0])
    # The end node's share, less what the next seven predict for it.
    gaps = (x[:8, None] - x[:8] + np.eye(8)).prod(1) * weights[:8]
    rough = np.append(1.5 * gaps[0] / gaps, np.zeros(order - 8))
    return (
        (x + 1) / 2,
        weights / 2,
        np.column_stack([basis[:, :5], ends, rough, rough[::-1], basis[:, 5]]),
    )


def _grid_nodes(u: Array, v: Array, shares: Array) -> tuple[Array, Array]:
    held = shares > 1e-30
    return stack([u[:, None], v])[:, held], shares[held]
