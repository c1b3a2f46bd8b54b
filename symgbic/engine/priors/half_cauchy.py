"""The default hyperprior: a half-Cauchy on τ, the groups' spread on the scale of a link.

The link η is the log of the mean's distance from the end of its range, its logit if the range has
two ends, and otherwise the mean in standard deviations of one observation.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from symgbic.engine.base import Array, Components, Numbers
from symgbic.engine.data.groups import Groups
from symgbic.engine.priors.centred import Centred, Flat

DEFAULT_SCALE = 0.5


class HalfCauchy(Centred):
    """β = unit / τ², and the centre's prior has one unit of information. `spread` is τ's scale."""

    @property
    def description(self) -> str:  # type: ignore[override]
        return f"half-cauchy({self.spread:g}) (on the groups' spread, about the overall mean)"

    def unit(self, centre: Components) -> Numbers:
        """The size that gives η a variance of 1."""
        model = self.model
        if model.k > 1:
            if model.categorical or (model.total is not None and model.discrete):
                # The product of all the shares, so that one rare category does not set τ.
                return np.asarray(np.exp(-model.log_variance(self.mode) / model.k))
            return model.k * self.groups.median_unit
        if model.mean_range is None:
            return self.groups.median_unit
        (low, high), mean = model.mean_range, model.mean(centre)[0]
        slope = 1 / (mean - low) + 1 / (high - mean)
        return np.asarray(np.square(slope * np.sqrt(model.variance(centre)[0, 0])))

    def scale(self, centre: Components) -> Any:
        return self.unit(centre) / self.spread**2

    def log_spread(self, u: Array) -> Array:
        return -np.logaddexp(u / 2, -u / 2) - math.log(math.pi)

    def strength(self, beta: Numbers) -> Numbers:
        return self._strength

    @cached_property
    def _strength(self) -> Numbers:
        return self.unit(self.mode) if self.model.k == 1 else self.groups.median_unit

    def link(self, centre: Components) -> tuple[Array, Array]:
        """η, and the log of its slope in θ."""
        model, mean = self.model, self.model.mean(centre)[0]
        if model.mean_range is None:
            slope = np.sqrt(self.groups.median_unit / model.variance(self.mode)[0, 0])
            return slope * mean, np.log(slope) + model.log_variance(centre)
        low, high = model.mean_range
        above, below = mean - low if low > -np.inf else 1, high - mean if high < np.inf else 1
        return np.log(above / below), (np.log(self.unit(centre)) + model.log_variance(centre)) / 2


class FlatCentre(Flat, HalfCauchy):
    """For estimates where the mean has no bounds. There the groups may lie many units apart, and a
    centre's prior one unit wide would count the data twice.
    """

    improper = ("the flat centre",)


class NearNull(HalfCauchy):
    """The centre's η is the null's plus a Cauchy variable of scale √(τ² + scale²)."""

    def __init__(self, groups: Groups, spread: float, null: Array) -> None:
        super().__init__(groups, spread)
        self.null = null[:, None]

    def log_centre(self, beta: Numbers, centre: Components) -> tuple[Numbers, Numbers]:
        eta, log_slope = self.link(centre)
        square, distance = self.unit(centre) / beta + self.spread**2, eta - self.link(self.null)[0]
        return np.log(np.sqrt(square) / (square + distance**2) / np.pi) + log_slope, 0.0


class AtNull(NearNull):
    """The centre is the null, and the groups may still differ."""

    def from_line(self, u: Components) -> tuple[list[Any], Any, Any]:
        beta = self.scale(self.null) * np.exp(u[0])
        return [beta * self.model.mean(self.null)[0], beta], self.log_spread(u[0]), 0.0

    def to_line(self, hyper: Array) -> list[Array]:
        return super().to_line(hyper)[:1]
