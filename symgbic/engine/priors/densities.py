"""Hyperpriors that the user gives as a density on a region of (α, β)."""

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from symgbic.engine.base import Array, Components, Formula, InputError, Numbers, stack
from symgbic.engine.integrate.integral import Frame
from symgbic.engine.integrate.peaks import integrate
from symgbic.engine.integrate.ridge import Ridge
from symgbic.engine.integrate.rules import outer_rules
from symgbic.engine.numerics.region import Bound, Region
from symgbic.engine.parts import VECTOR
from symgbic.engine.priors.box import Limits, beta_first

#: The integral of a density aims at the first error. It accepts the second, or the third where
#: there are so many hyperparameters that sampling sets it.
_MASS_AIM, _MASS_ERROR, _SAMPLED_MASS_ERROR = 1e-9, 3e-7, 1e-3
#: With more hyperparameters than this, a grid of probes would be too large.
_MOST_GRIDDED = 4
#: Where a cell is probed on the line. The outermost are as near its edges as floats can be.
_PROBE_TICKS = -60.0, -9, -4, -2, -1, 0, 1, 2, 4, 9, 60
#: A density is improper if, between these distances on the line, its log falls by less than the
#: next number and has not reached the last.
_FAR_OUT, _LEAST_FALL, _VANISHED = (150, 280), 0.01, -1e4


class ImproperError(InputError):
    """A hyperprior's integral is infinite."""


class Density:
    """The hyperprior with this log density, up to a constant, between these bounds.

        Density(lambda alpha, beta: -alpha - beta, alpha=(0, np.inf), beta=(0, np.inf))

    `log_density` takes arrays. A bound may be a function of the hyperparameters named before it:
    `alpha=(0, 5), beta=(lambda alpha: alpha, 15)`.
    """

    def __init__(self, log_density: Formula | None, **bounds: Limits) -> None:
        self.log_density, self.bounds = log_density, bounds


def on_bounds(
    log_density: Formula | None, given: Mapping[str, Limits], names: tuple[str, ...]
) -> RegionDensity:
    if set(given) != set(names):
        raise InputError(f"The hyperprior needs bounds for {' and '.join(names)}, and no others.")
    order = tuple(map(names.index, given))
    bounds = [_limits(name, given[name], order[: order.index(j)]) for j, name in enumerate(names)]
    if not (region := beta_first(tuple(bounds))).is_box:
        region = Region(region.bounds, order)
    sides = (f" < {name} < ".join(map(_show, ends)) for name, ends in given.items())
    shape = "uniform" if log_density is None else "a given density"
    return RegionDensity(f"{shape} on {', '.join(sides)}", log_density, (region,))


def _limits(name: str, ends: Any, earlier: tuple[int, ...]) -> tuple[Bound, Bound]:
    def bound(end: float | Formula) -> Bound:
        return (lambda x: end(*(x[j] for j in earlier))) if callable(end) else float(end)

    try:
        lower, upper = map(bound, ends)
    except TypeError, ValueError:
        raise InputError(f"Give the bounds of {name} as a pair (lower, upper).") from None
    if callable(lower) or callable(upper):
        if not earlier:
            raise InputError(f"{name} comes first, so its bounds must be numbers. Name it later.")
    elif not lower < upper:
        raise InputError(f"The region is empty: {lower:g} < {name} < {upper:g}. Swap the bounds.")
    return lower, upper


def _show(end: float | Formula) -> str:
    return "f(...)" if callable(end) else f"{end:g}"


@dataclass(frozen=True)
class RegionDensity:
    """A log density, or None for a constant, on cells in each of which the bounds are smooth."""

    description: str
    shape: Formula | None
    cells: tuple[Region, ...]

    @property
    def box(self) -> Array | None:
        """A row of ends for each hyperparameter, if it is uniform on a box."""
        if self.shape is not None or len(self.cells) > 1 or not self.cells[0].is_box:
            return None
        return ends if np.isfinite(ends := np.array(self.cells[0].box)).all() else None

    def from_line(self, cell: Region, u: Components) -> tuple[list[Any], Any]:
        """The point for u, and the log density of u before normalising."""
        if self.shape is None:
            return cell.from_line(u)
        near = cell.resolved(u)
        x, value = self._on_line(cell, near)
        excess = [far - close for far, close in zip(u, near, strict=True)]
        if not any(np.any(part) for part in excess):
            return x, value
        # A vague density keeps mass closer to an edge than floats reach. Continue its power law.
        reach = np.maximum(np.abs(stack(excess)).max(0), 4) / 4
        _, inner = self._on_line(cell, [c - e / reach for c, e in zip(near, excess, strict=True)])
        return x, value + np.fmin(value - inner, 0) * reach

    def _on_line(self, cell: Region, u: Components) -> tuple[list[Array], Numbers]:
        x, log_jacobian = cell.from_line(u)
        return x, self.at(x) + log_jacobian

    def at(self, x: Components) -> Any:
        return 0.0 if self.shape is None else self.shape(*x)

    @cached_property
    def log_mass(self) -> tuple[float, float]:
        """The log of the density's integral, and its error."""
        masses, errors = zip(*map(self._cell_mass, self.cells), strict=True)
        return float(np.logaddexp.reduce(masses)), max(errors)

    def _cell_mass(self, cell: Region) -> tuple[float, float]:
        def log_weight(u: list[Array], _: Array) -> tuple[Array, Any]:
            value = self.from_line(cell, u)[1]
            return np.broadcast_to(value, np.broadcast_shapes(*map(np.shape, u))), 0.0

        self._require_decay(cell, lambda u: log_weight(u, u[0])[0])
        origin = np.zeros((len(cell.order), 1))
        if not VECTOR or len(origin) == 2:
            (mass,) = Ridge(origin, origin + 1, 0).integrate(log_weight, _MASS_AIM)
        else:
            (mass,) = integrate(
                log_weight, Frame.around(origin), outer_rules(len(origin), 1), _MASS_AIM
            )
        error = float(mass.error + mass.noise)
        allowed = _SAMPLED_MASS_ERROR if len(cell.order) > _MOST_GRIDDED else _MASS_ERROR
        if not (error < allowed and np.isfinite(mass.value)):
            raise InputError(
                f"The hyperprior ({self.description}) has no integral that can be found: it is "
                "improper, zero or not smooth. Give a smooth density, or a bounded region."
            )
        return float(mass.value), error

    def _require_decay(self, cell: Region, log_weight: Callable[[list[Array]], Array]) -> None:
        d = len(cell.order)
        rays = [*np.eye(d), *-np.eye(d)] if d > 5 else list(itertools.product((-1, 0, 1), repeat=d))
        directions = np.array([ray for ray in rays if any(ray)], float).T
        free = cell.unbounded_axes[:, None]
        near, far = (
            log_weight(list(directions * np.where(free, math.exp(s), s)))
            + s * (free * np.abs(directions)).sum(0)
            for s in _FAR_OUT
        )
        if ((far > near - _LEAST_FALL) & (far > _VANISHED)).any():
            raise ImproperError(
                f"The hyperprior ({self.description}) is improper: its integral is infinite, so "
                "the evidence is undefined, though a posterior may exist. Bound the region, or "
                "give a density that decays."
            )

    @property
    def probes(self) -> Array:
        return np.hstack([self.probes_of(cell) for cell in self.cells])

    def probes_of(self, cell: Region) -> Array:
        """Points, as columns, that reach every edge and corner of a cell."""
        d = len(cell.order)
        ticks = (_PROBE_TICKS[0], _PROBE_TICKS[-1]) if d > _MOST_GRIDDED else _PROBE_TICKS
        u = np.array(list(itertools.product(ticks, repeat=d))).T
        u[cell.unbounded_axes] = np.sinh(u[cell.unbounded_axes])
        x = stack(cell.from_line(cell.resolved(u))[0])
        return x[:, np.broadcast_to(cell.contains(x), x.shape[1:])]
