"""Hyperpriors that the user gives as a density on a region of (α, β)."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from symgbic.engine.base import Array, Components, Formula, InputError, stack
from symgbic.engine.formulas.parsing import nearest
from symgbic.engine.integrate.integral import Frame
from symgbic.engine.integrate.peaks import integrate
from symgbic.engine.integrate.rules import outer_rules
from symgbic.engine.numerics.region import Bound, Region, just_inside

Limits = tuple[float | Formula, float | Formula]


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

    def resolve(self, names: Sequence[str]) -> RegionDensity:
        for name in self.bounds:
            if name not in names:
                raise InputError(f"{name!r} is not a hyperparameter. {nearest(name, names)}")
        if missing := [name for name in names if name not in self.bounds]:
            raise InputError(f"The hyperprior needs bounds for {missing[0]}, as (lower, upper).")
        order = tuple(names.index(name) for name in self.bounds)
        bounds = tuple(self._limits(name, order[: order.index(j)]) for j, name in enumerate(names))
        if not any(callable(end) for ends in bounds for end in ends):
            # Most of the likelihood's terms depend on β alone, so it is cheapest outermost.
            order = (len(names) - 1, *range(len(names) - 1))
        region = ", ".join(
            " < ".join([_show(self.bounds[name][0]), name, _show(self.bounds[name][1])])
            for name in self.bounds
        )
        shape = "uniform" if self.log_density is None else "a given density"
        return RegionDensity(f"{shape} on {region}", self.log_density, (Region(bounds, order),))

    def _limits(self, name: str, earlier: tuple[int, ...]) -> tuple[Bound, Bound]:
        def bound(end: float | Formula) -> Bound:
            return (lambda x: end(*(x[j] for j in earlier))) if callable(end) else float(end)

        try:
            lower, upper = map(bound, self.bounds[name])
        except TypeError, ValueError:
            raise InputError(f"Give the bounds of {name} as a pair (lower, upper).") from None
        if not (callable(lower) or callable(upper) or lower < upper):
            raise InputError(
                f"The region is empty: {lower:g} < {name} < {upper:g}. Swap the bounds."
            )
        if not earlier and (callable(lower) or callable(upper)):
            raise InputError(f"{name} comes first, so its bounds must be numbers. Name it later.")
        return lower, upper


class Uniform(Density):
    """The uniform hyperprior between these bounds: `Uniform(alpha=(1, 10), beta=(1, 8))`."""

    def __init__(self, **bounds: Limits) -> None:
        super().__init__(None, **bounds)


def _show(end: float | Formula) -> str:
    return "f(...)" if callable(end) else f"{end:g}"


@dataclass(frozen=True)
class RegionDensity:
    """A density, or None for a constant, on cells within each of which the bounds are smooth."""

    description: str
    log_density: Formula | None
    cells: tuple[Region, ...]

    def from_line(self, cell: Region, u: Components) -> tuple[list[Any], Any]:
        """The point for u, and the log density of u before normalising."""
        if self.log_density is None:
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

    def _on_line(self, cell: Region, u: Components) -> tuple[list[Any], Any]:
        x, log_jacobian = cell.from_line(u)
        return x, self.at(x) + log_jacobian

    def at(self, x: Components) -> Any:
        return 0.0 if self.log_density is None else self.log_density(*x)

    @cached_property
    def log_mass(self) -> tuple[float, float]:
        """The log of the density's integral, and its error."""
        masses, errors = zip(*map(self._cell_mass, self.cells), strict=True)
        top = max(masses)
        return top + math.log(sum(math.exp(mass - top) for mass in masses)), max(errors)

    def _cell_mass(self, cell: Region) -> tuple[float, float]:
        if self.log_density is None and cell.is_box:
            volume = math.prod(upper - lower for lower, upper in cell.box)
            if volume < math.inf:
                return math.log(volume), 0.0

        def log_weight(u: list[Array], _: Array) -> tuple[Array, Any]:
            value = self.from_line(cell, u)[1]
            return np.broadcast_to(value, np.broadcast_shapes(*map(np.shape, u))), 0.0

        self._require_decay(cell, lambda u: log_weight(u, u[0])[0])
        start = Frame.around(np.zeros((len(cell.order), 1)))
        (mass,) = integrate(log_weight, start, outer_rules(len(cell.order), 1), 1e-9)
        error = float(mass.error + mass.noise)
        if not (error < (3e-7 if len(cell.order) < 5 else 1e-3) and np.isfinite(mass.value)):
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
            for s in (150, 280)
        )
        if ((far > near - 0.01) & (far > -1e4)).any():
            raise ImproperError(
                f"The hyperprior ({self.description}) is improper: its integral is infinite, so "
                "the evidence is undefined, though a posterior may exist. Bound the region, or "
                "give a density that decays."
            )

    def probes(self, cell: Region) -> Array:
        """Points, as columns, that reach every edge and corner of a cell."""
        d = len(cell.order)
        if self.log_density is None and cell.is_box:
            return np.array(list(itertools.product(*map(just_inside, cell.box)))).T
        ticks = [-60.0, 60.0] if d > 4 else [-60.0, -9, -4, -2, -1, 0, 1, 2, 4, 9, 60]
        u = np.array(list(itertools.product(ticks, repeat=d))).T
        u[cell.unbounded_axes] = np.sinh(u[cell.unbounded_axes])
        x = stack(cell.from_line(cell.resolved(u))[0])
        return x[:, np.broadcast_to(cell.contains(x), x.shape[1:])]
