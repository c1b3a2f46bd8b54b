"""A hyperprior that the user gives on a region of (α, β)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from symgbic.engine.base import Array, Components, InputError, Undefined, dot
from symgbic.engine.data.groups import Groups
from symgbic.engine.family.conjugate import is_proper
from symgbic.engine.numerics.region import Region
from symgbic.engine.parts import COMPLETE
from symgbic.engine.priors.base import Chart, Hyperprior
from symgbic.engine.priors.densities import ImproperError, RegionDensity


class Explicit(Hyperprior):
    """A density on a region, normalised. `spread` divides (α, β) by its square."""

    def __init__(
        self, groups: Groups, density: RegionDensity, spread: float, needs_mass: bool
    ) -> None:
        self.groups, self.density, self.spread = groups, density, spread
        self.description, points = density.description, density.probes
        if not (proper := is_proper(groups.model, points)).all():
            raise InputError(
                f"The hyperprior's region reaches {self._first(points, ~proper)}, where the "
                f"conjugate prior of {groups.model.name} is not proper. Keep the region within: "
                f"{groups.model.propriety}."
            )
        if COMPLETE:
            self._check_density(points, needs_mass)

    def _first(self, points: Array, failing: Array) -> str:
        pairs = zip(self.groups.model.hyperparameters, points[:, failing.argmax()], strict=True)
        return ", ".join(
            f"{name} = {round(x, 9):z.6g}" if abs(x) < 1e25 else f"unbounded {name}"
            for name, x in pairs
        )

    def _check_density(self, points: Array, needs_mass: bool) -> None:
        density = self.density
        if self.spread != 1 and not is_proper(self.groups.model, points / self.spread**2).all():
            raise Undefined("the region would reach improper priors")
        # At the extremes a formula may meet inf − inf with no fault of the user's.
        ordinary = ((np.abs(points) < 1e6) & (np.abs(points) > 1e-6)).all(0)
        if (undefined := np.isnan(density.at(points)) & ordinary).any():
            raise InputError(
                "The hyperprior's density is negative or undefined at "
                f"{self._first(points, undefined)}. Correct the density, or shrink the region."
            )
        try:
            self.error = density.log_mass[1]
        except ImproperError:
            if needs_mass:
                raise
            self.improper = (f"the hyperprior {density.description}",)
        ends = [end for cell in density.cells for pair in cell.bounds for end in pair]
        self.bounded = all(callable(end) or math.isfinite(end) for end in ends)
        self.uniform = self.bounded and density.shape is None and len(density.cells) == 1
        if density.shape is not None and abs(self.log_mass) > 1e-6:
            self.description += f" (divided by its integral, exp({self.log_mass:.6g}))"

    @property
    def log_mass(self) -> float:
        return 0.0 if COMPLETE and self.improper else self.density.log_mass[0]

    def holds(self, hyper: Array) -> Array:
        points = self.groups.from_origin(hyper)
        return np.any([cell.contains(points) for cell in self.density.cells], 0)

    def log_density(self, hyper: Array) -> float:
        if not self.holds(hyper):
            return -math.inf
        if COMPLETE:
            point = self.groups.from_origin(hyper)[:, None]
            return float(np.ravel(self.density.at(point))[0]) + self.groups.log_unit - self.log_mass
        return -self.log_mass

    @property
    def charts(self) -> Sequence[Chart]:
        return [_Cell(self, cell) for cell in self.density.cells]

    @cached_property
    def to_origin(self) -> Array | None:
        """The matrix that takes the user's (α, β) to the engine's, unless they are the same."""
        groups = self.groups
        if groups.log_unit:
            return np.diag(np.exp([-groups.log_unit, 0])) / self.spread**2
        if groups.origin is not None:
            return groups.model.moved(-groups.origin)[0] / self.spread**2
        return None if self.spread == 1 else np.eye(groups.model.k + 1) / self.spread**2


@dataclass(frozen=True)
class _Cell:
    prior: Explicit
    region: Region

    def from_line(self, u: Components) -> tuple[list[Any], Any, Any]:
        hyper, log_weight = self.prior.density.from_line(self.region, u)
        if (matrix := self.prior.to_origin) is not None:
            hyper = [*(dot(row, hyper) for row in matrix[:-1]), matrix[-1, -1] * hyper[-1]]
        return hyper, log_weight - self.prior.log_mass, 0.0

    def to_line(self, hyper: Array) -> list[Any]:
        # A point outside is moved a little way in.
        points = self.prior.groups.from_origin(hyper * self.prior.spread**2)
        return self.region.to_line(points, margin=0.03)
