"""Regions given by nested bounds, and their maps to the whole of ℝᵈ."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from symgbic.engine.base import Array, Components

#: A number, or a function of the list of variables that reads only the outer ones.
Bound = float | Callable[[list[Any]], Any]

#: A point keeps this relative distance from a bound, or it would round onto it.
_RESOLUTION = 1e-12
#: A start that lies outside a region is moved this share of the way across it.
INWARD_SHARE = 0.03
#: Distances from a bound stay within exp(±this), so that their squares are finite.
_FAR = 300.0


@dataclass(frozen=True)
class Region:
    """Each variable lies between two bounds, which may depend on those before it in `order`.

    Logit and log maps carry ℝᵈ onto it, so a density on it has its mode in the interior and
    no singularity at an edge.
    """

    bounds: tuple[tuple[Bound, Bound], ...]
    order: tuple[int, ...]
    #: If given, each variable on the whole line is measured in its own, so that u has no unit.
    units: tuple[float, ...] = ()

    @property
    def is_box(self) -> bool:
        return not any(callable(end) for ends in self.bounds for end in ends)

    @property
    def box(self) -> tuple[tuple[float, float], ...]:
        """The bounds, where none depends on another variable."""
        return cast(tuple[tuple[float, float], ...], self.bounds)

    @property
    def unbounded_axes(self) -> Array:
        """Which components of u are a variable on the whole line."""
        return np.array([self.bounds[j] == (-math.inf, math.inf) for j in self.order])

    @cached_property
    def scales_first(self) -> Region:
        """The order for slicing across the first variable, since a funnel runs along a scale."""
        if not self.is_box:
            return self
        order = sorted(self.order, key=lambda j: self.bounds[j] == (-math.inf, math.inf))
        return replace(self, order=tuple(order))

    def from_line(self, u: Components) -> tuple[list[Any], Any]:
        """The point for u ∈ ℝᵈ, and the log Jacobian."""
        x: list[Any] = [None] * len(self.order)
        log_jacobian: Any = 0.0
        for v, j in zip(u, self.order, strict=True):
            lower, upper = self._ends(j, x)
            if lower is None and upper is None:
                x[j] = self.units[j] * v if self.units else v
                log_jacobian = log_jacobian + (math.log(self.units[j]) if self.units else 0.0)
            elif lower is None or upper is None:
                x[j] = upper - np.exp(v) if lower is None else lower + np.exp(v)
                log_jacobian = log_jacobian + v
            else:
                width, size = upper - lower, np.abs(v)
                odds = np.exp(-size)
                distance = width * odds / (1 + odds)
                x[j] = np.where(v < 0, lower + distance, upper - distance)
                log_jacobian = log_jacobian + (np.log(width) - size - 2 * np.log1p(odds))
        return x, log_jacobian

    def to_line(self, x: Components, margin: float = 0.0) -> list[Any]:
        """The inverse map. With a margin, a point outside is first moved that far inside."""
        x, u = list(x), []
        for j in self.order:
            lower, upper = self._ends(j, x)
            if lower is None and upper is None:
                u.append(x[j] / self.units[j] if self.units else x[j])
                continue
            if lower is None or upper is None:
                end, sign = (upper, -1) if lower is None else (lower, 1)
                distance = sign * (x[j] - end)
                if margin:
                    distance = np.where(distance > 0, distance, margin * (margin - distance))
                    x[j] = end + sign * distance
                u.append(np.log(distance))
                continue
            if margin:
                gap = margin * (upper - lower)
                x[j] = np.where(
                    x[j] > lower, np.where(x[j] < upper, x[j], upper - gap), lower + gap
                )
            u.append(np.log((x[j] - lower) / (upper - x[j])))
        return u

    def resolved(self, u: Components) -> list[Any]:
        """u, pulled in to where floating point can tell its point from the bounds."""
        pulled = list(u)
        for axis, j in enumerate(self.order):
            nested = any(map(callable, self.bounds[j]))
            lower, upper = self._ends(j, self.from_line(pulled)[0] if nested else [])
            ends = [end for end in (lower, upper) if end is not None]
            if ends:
                width = upper - lower if len(ends) == 2 else 1.0
                near = [np.log(_RESOLUTION * abs(end) / width + math.exp(-_FAR)) for end in ends]
                pulled[axis] = np.minimum(
                    np.maximum(u[axis], near[0]), -near[1] if len(ends) == 2 else _FAR
                )
        return pulled

    def contains(self, x: Components) -> Array:
        inside = np.array(True)
        for j in self.order:
            lower, upper = (end(list(x)) if callable(end) else end for end in self.bounds[j])
            inside = inside & (lower < x[j]) & (x[j] < upper)
        return inside

    def _ends(self, j: int, x: list[Any]) -> tuple[Any, Any]:
        """The bounds of variable j, with None for an infinite one."""
        lower, upper = self.bounds[j]
        return (
            lower(x) if callable(lower) else None if lower == -math.inf else lower,
            upper(x) if callable(upper) else None if upper == math.inf else upper,
        )
