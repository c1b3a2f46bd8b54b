"""Gauss–Legendre on a window of two variables, of which one or both are bounded.

A posterior that reaches an edge has a long tail on the line. On the interval itself it is smooth,
and one grid serves with no search for the mode.
"""

import math
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from scipy import special

from symgbic.engine.base import Array, Numbers, stack
from symgbic.engine.integrate.nodes import ONE_MEMBER, Cubature, Integrand
from symgbic.engine.numerics.chebyshev import chebyshev_points, interpolate

#: Past this many nodes, or grids, a search for the mode costs less.
_MOST_NODES, _MOST_GRIDS = 20_000, 4
#: Orders are multiples of this, so that few rules are ever computed and kept.
_ORDER_UNIT = 8
#: An order that was too low grows by at least this factor.
_LEAST_GROWTH = 1.3
#: An end moves out by this share of the window, or by the second if it cut off the third's mass.
_OUTWARD, _FAR_OUTWARD, _LARGE_TAIL = 0.15, 0.5, 1e-3
#: Scouting takes f at so many points a side, and reads the peak off so many, down to this tail.
_SCOUTED, _SCOUT_GRID, _SCOUT_TAIL = 14, 100, 1e-8
#: The power of the last coefficient that bounds the error: of the outer sum, and of the lines.
OUTER_POWER, INNER_POWER = 1.5, 2.0
#: A node this many nats below the highest is outside the peak.
PEAK_DEPTH = 20.0


@dataclass(frozen=True)
class Span:
    """A side of the window. If `bounded`, it is within (0, 1), whose logit is the variable."""

    lower: float = 0.0
    upper: float = 1.0
    bounded: bool = True

    def at(self, x: Array) -> tuple[Array, Numbers]:
        """The variable at symmetric points of (0, 1), and the Jacobian."""
        width = self.upper - self.lower
        if not self.bounded:
            return self.lower + width * x, width
        below, above = self.lower + width * x, (1 - self.upper) + width * x[::-1]
        return np.log(below / above), width / (below * above)

    def part(self, start: float, end: float) -> Span:
        """Between these shares of its width, which may reach beyond it."""
        lower, upper = (self.lower + (self.upper - self.lower) * x for x in (start, end))
        if self.bounded:
            return Span(max(lower, 0), min(upper, 1) if end < 1 or self.upper < 1 else 1)
        return Span(lower, upper, False)

    @property
    def cuts(self) -> tuple[bool, bool]:
        """Whether there is more of the region beyond each end."""
        return not self.bounded or self.lower > 0, not self.bounded or self.upper < 1


def legendre(
    f: Integrand, window: list[Span], orders: list[int], tolerance: float
) -> Cubature | None:
    """The integral of exp(f) over the plane, or None if a few grids do not settle it."""
    least, orders = orders, list(orders)
    for _ in range(_MOST_GRIDS):
        (x, dx, rows), (y, dy, columns) = map(unit_legendre, orders)
        (u, du), (v, dv) = window[0].at(x), window[1].at(y)
        values, noise = f([u[:, None], v], ONE_MEMBER)
        values += np.log(dy * dv)
        values += np.log(dx * du)[:, None]
        if not math.isfinite(peak := float(values.max())):
            return None
        values -= peak
        weights = np.exp(np.maximum(values, -100, out=values))
        lines = weights @ columns
        total = float(lines[:, 0].sum())
        # Each line is an integral of its own, so their signs must not cancel.
        outer = LegendreSigns((lines[:, 0] @ rows / total).tolist(), window[0], OUTER_POWER)
        inner = LegendreSigns((np.abs(lines).sum(0) / total).tolist(), window[1], INNER_POWER)
        if outer.spacing + inner.spacing + sum(outer.tails + inner.tails) < tolerance:
            carried = float(np.vdot(weights, noise)) / total
            nodes = partial(_grid_nodes, u, v, weights / total)
            # The estimate can pass a grid, but is too rough to claim much better.
            return Cubature(peak + math.log(total), tolerance, carried, nodes, f)
        for axis, (points, signs) in enumerate(((x, outer), (y, inner))):
            start, end = _peak_ends(points, values.max(1 - axis), signs.tails, tolerance / 8)
            last, window[axis] = window[axis], window[axis].part(start, end)
            change = (window[axis].upper - window[axis].lower) / (last.upper - last.lower)
            growth = math.sqrt(10 / -math.log(min(signs.high + 1e-300, 0.3)))
            growth = max(growth, _LEAST_GROWTH if signs.spacing > tolerance / 3 else 1)
            units = math.ceil(orders[axis] * min(change * growth, 2) / _ORDER_UNIT)
            orders[axis] = max(_ORDER_UNIT * units, least[axis])
        if orders[0] * orders[1] > _MOST_NODES:
            break
    return None


def scout(f: Integrand, window: list[Span]) -> list[Span]:
    """f is far smoother than exp(f), so a few of its values show where the peak is."""
    x, even, refine = _scouting_grid()
    (u, du), (v, dv) = window[0].at(x), window[1].at(x)
    values = f([u[:, None], v], ONE_MEMBER)[0] + np.log(dv) + np.log(du * np.ones_like(u))[:, None]
    values = refine @ values @ refine.T
    found = []
    for span, heights in zip(window, (values.max(1), values.max(0)), strict=True):
        heights = heights - heights.max()
        ends = (math.exp(heights[0]) * span.cuts[0], math.exp(heights[-1]) * span.cuts[1])
        found.append(span.part(*_peak_ends(even, heights, ends, _SCOUT_TAIL)))
    return found


class LegendreSigns:
    """What the probes of `unit_legendre` say of the error along one axis."""

    def __init__(self, probes: list[float], span: Span, trusted_power: float) -> None:
        _, last, before, earlier, *lower, left, right, rough_left, rough_right = probes
        # Coefficients oscillate, slowly for a peak near an end, so neighbours are not enough.
        self.high = high = max(math.hypot(last, before), abs(earlier) / 4)
        # The rule is exact to twice the degree that it shows, so the decay is carried on to there.
        decay = max(min(high / (math.hypot(*lower) + 1e-300), 1) ** 4, high ** (trusted_power - 1))
        # That would miss a singularity just beyond an end, which shows in the nodes beside it.
        self.spacing = high * decay + abs(rough_left) + abs(rough_right)
        self.tails = left * span.cuts[0], right * span.cuts[1]


def _peak_ends(
    x: Array, heights: Array, tails: tuple[float, float], tolerance: float
) -> tuple[float, float]:
    """As shares of the window. An end that cuts off a tail moves outwards."""
    held = np.flatnonzero(heights > -PEAK_DEPTH).tolist() or [0, len(x) - 1]
    start = float(x[held[0] - 1]) if held[0] > 0 else 0.0
    end = float(x[held[-1] + 1]) if held[-1] < len(x) - 1 else 1.0
    out = [_FAR_OUTWARD if tail > _LARGE_TAIL else _OUTWARD for tail in tails]
    return -out[0] if tails[0] > tolerance else start, 1 + out[1] if tails[1] > tolerance else end


@lru_cache
def _scouting_grid() -> tuple[Array, Array, Array]:
    """Chebyshev points on (0, 1), an even grid, and the matrix that carries values across."""
    points, even = chebyshev_points(_SCOUTED)[0], np.linspace(-1, 1, _SCOUT_GRID)
    return (1 + points) / 2, (1 + even) / 2, interpolate(np.eye(len(points)), even).T


@lru_cache
def unit_legendre(order: int) -> tuple[Array, Array, Array]:
    """Nodes, weights, and probes of the sum, high coefficients, tails and the ends' roughness."""
    x, weights = np.polynomial.legendre.leggauss(order)
    degrees = np.array([0, order - 1, order - 2, order - 6, 3 * order // 4, 3 * order // 4 - 1])
    basis = special.eval_legendre(degrees, x[:, None]) * np.sqrt(2 * degrees + 1)
    # A tail that is small enough to pass falls by e within the window's width.
    ends = np.eye(order)[:, [0, -1]] * (2 / weights[0])
    # The end node's share, less what the next seven predict for it.
    gaps = (x[:8, None] - x[:8] + np.eye(8)).prod(1) * weights[:8]
    rough = np.append(1.5 * gaps[0] / gaps, np.zeros(order - 8))
    return (x + 1) / 2, weights / 2, np.column_stack([basis, ends, rough, rough[::-1]])


def _grid_nodes(u: Array, v: Array, shares: Array) -> tuple[Array, Array]:
    held = shares > 1e-30
    return stack([u[:, None], v])[:, held], shares[held]
