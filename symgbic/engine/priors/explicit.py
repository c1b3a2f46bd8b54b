"""A hyperprior that the user gives as any density, on any region of (α, β)."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from symgbic.engine.base import Array, InputError
from symgbic.engine.data.groups import Groups
from symgbic.engine.priors.base import Chart
from symgbic.engine.priors.box import Cell, OnRegion
from symgbic.engine.priors.densities import ImproperError, RegionDensity

#: Beyond this size, or its reciprocal, a formula may meet inf − inf with no fault of the user's.
_ORDINARY = 1e6


class Explicit(OnRegion):
    """The density is normalised. Unless it `needs_mass`, it may be improper."""

    def __init__(self, groups: Groups, density: RegionDensity, needs_mass: bool) -> None:
        super().__init__(groups, density.probes)
        self.density, self.description, sizes = density, density.description, np.abs(self.probes)
        ordinary = ((sizes < _ORDINARY) & (sizes > 1 / _ORDINARY)).all(0)
        if (undefined := np.isnan(density.at(self.probes)) & ordinary).any():
            raise InputError(
                "The hyperprior's density is negative or undefined at "
                f"{self.first_probe(undefined)}. Correct the density, or shrink the region."
            )
        try:
            self.log_mass, self.error = density.log_mass
        except ImproperError:
            if needs_mass:
                raise
            self.log_mass, self.improper = 0.0, (f"the hyperprior {density.description}",)
        ends = [end for cell in density.cells for pair in cell.bounds for end in pair]
        self.bounded = all(callable(end) or math.isfinite(end) for end in ends)
        self.uniform = self.bounded and density.shape is None and len(density.cells) == 1
        if density.shape is not None and abs(self.log_mass) > 1e-6:
            self.description += f" (divided by its integral, exp({self.log_mass:.6g}))"

    def holds(self, hyper: Array) -> Array:
        points = self.groups.from_origin(hyper)
        return np.any([cell.contains(points) for cell in self.density.cells], 0)

    def log_density(self, hyper: Array) -> float:
        if not self.holds(hyper):
            return -math.inf
        point = self.groups.from_origin(hyper)[:, None]
        return float(np.ravel(self.density.at(point))[0]) + self.groups.log_unit - self.log_mass

    @property
    def charts(self) -> Sequence[Chart]:
        density = self.density
        return [Cell(self, cell, partial(density.from_line, cell)) for cell in density.cells]
