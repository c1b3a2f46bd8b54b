"""Hyperpriors that give the groups a centre α / β, and a spread about it that β sets."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np

from symgbic.engine.base import EPS, Array, Components, InputError, Numbers
from symgbic.engine.data.groups import Groups
from symgbic.engine.family.conjugate import log_prior, normalise, prior_mode
from symgbic.engine.family.likelihood import change, term_size
from symgbic.engine.family.newton import invert_mean
from symgbic.engine.family.shear import Shear
from symgbic.engine.parts import COMPLETE
from symgbic.engine.priors.base import Chart, Hyperprior
from symgbic.engine.priors.boundary import reachable_ray

#: Of the normaliser of the centre's prior: as a rule, for a rough model, and beyond two parameters.
_CENTRE_TOLERANCES = 1e-10, 1e-5, 1e-3
#: With more rounding error than this, the centre's log density is taken with care.
_CENTRE_ROUNDING = 1e-9


class Centred(Hyperprior):
    """β is a scale times exp(u₀), and the centre's θ is conjugate about the overall mean."""

    #: Whether the data's overall mean is beyond those of a family that is not steep.
    beyond_means = False

    def __init__(self, groups: Groups, spread: float = 1.0) -> None:
        self.groups, self.model, self.spread = groups, groups.model, spread
        #: The overall mean, and then 1.
        self.ray = groups.overall / groups.overall[-1]
        if self.model.closed_log_C is None and (moved := reachable_ray(groups)) is not None:
            self.ray, self.beyond_means = moved, True

    @property
    def rough(self) -> bool:
        """Whether a few digits must do. An improper prior serves only for estimates, and beyond the
        means a wall bends every posterior.
        """
        return self.model.rough or bool(self.improper) or (self.model.k > 1 and self.beyond_means)

    def scale(self, centre: Components) -> Any:
        """β at u₀ = 0, where the centre has this θ."""
        raise NotImplementedError

    def log_spread(self, u: Array) -> Array:
        """The log density of u₀."""
        raise NotImplementedError

    def strength(self, beta: Numbers) -> Numbers:
        """The β of the centre's own prior."""
        raise NotImplementedError

    def log_density(self, hyper: Array) -> float:
        beta, mean = hyper[-1:], hyper[:-1, None] / hyper[-1]
        centre = invert_mean(self.model, mean)
        value = (
            self.log_spread(np.log(beta / self.scale(centre))) + self.log_centre(beta, centre)[0]
        )
        value -= (self.model.k + 1) * np.log(beta) + self.model.log_variance(centre)
        return float(np.fmax(value[0], -np.inf))

    def log_centre(self, beta: Numbers, centre: Components) -> tuple[Numbers, Numbers]:
        strength = self.strength(beta)
        if self.model.closed_log_C is None or (COMPLETE and self._careful):
            return self._log_centre_by_width(strength, centre)
        return log_prior(self.model, [strength * part for part in self.ray], centre)

    @cached_property
    def mode(self) -> Array:
        """The θ of the overall mean, as a column."""
        return invert_mean(self.model, self.ray[:-1].reshape(self.model.k, -1))

    @cached_property
    def _careful(self) -> bool:
        """Whether the terms of the centre's log density would cancel."""
        hyper = self.strength(np.inf) * self.ray[:, None]
        size = term_size(self.model, hyper, self.mode)
        if self.model.closed_log_C is not None:
            size += self.model.closed_log_C(*hyper)[1]
        return bool(EPS * size[0] > _CENTRE_ROUNDING)

    @cached_property
    def _widths(self) -> dict[float, tuple[float, float]]:
        return {}

    def _log_centre_by_width(
        self, strength: Numbers, centre: Components
    ) -> tuple[Numbers, Numbers]:
        """A rule meets each of a few strengths many times, and each may cost an integral."""
        strengths, index = np.unique(np.nan_to_num(strength), return_inverse=True)
        if new := [each for each in strengths.tolist() if each not in self._widths]:
            tolerance = _CENTRE_TOLERANCES[self.model.rough + (self.model.k > 2)]
            hyper, guess = np.outer(self.ray, new), np.repeat(self.mode, len(new), 1)
            found = normalise(self.model, hyper, tolerance, self._careful, guess)
            self._widths.update(
                zip(new, zip(found.log_width, found.error, strict=True), strict=True)
            )
        width, error = np.array([self._widths[each] for each in strengths.tolist()]).T[:, index]
        drop = change(self.model, self.ray, self.mode, centre, self._careful)
        return strength * drop - width, error

    @property
    def charts(self) -> Sequence[Chart]:
        return [self]

    @cached_property
    def _shear(self) -> Shear:
        return Shear(self.model, self.mode)

    def centre_at(self, line: Components) -> tuple[list[Array], Numbers]:
        """The centre's θ for all of u but u₀, and the log Jacobian."""
        x, log_jacobian = self.model.domain.scales_first.from_line(line)
        return self._shear.to_theta(x) if self.model.k > 1 else x, log_jacobian

    def from_line(self, u: Components) -> tuple[list[Any], Any, Any]:
        centre, log_jacobian = self.centre_at(u[1:])
        mean = self.model.mean(centre)
        beta = self.scale(centre) * np.exp(u[0])
        log_centre, error = self.log_centre(beta, centre)
        log_weight = self.log_spread(u[0]) + log_jacobian + log_centre
        return [*(beta * part for part in mean), beta], log_weight, error

    def to_line(self, hyper: Array) -> list[Array]:
        centre = invert_mean(self.model, hyper[:-1] / hyper[-1])
        x = self._shear.of_theta(*centre) if self.model.k > 1 else centre
        u = np.log(hyper[-1] / self.scale(centre))
        return [u, *self.model.domain.scales_first.to_line(x)]

    @property
    def pooled_prior(self) -> Array | None:
        return np.asarray(self.strength(np.inf) * self.ray)

    def holds(self, hyper: Array) -> Array:
        return prior_mode(self.model, hyper)[1]


class Shrinkage(Centred):
    """β / (β + r̄) is uniform, and the centre has one group's information about the overall mean."""

    description = "shrinkage (uniform shrinkage, centred on the data's overall mean)"

    def scale(self, centre: Components) -> Any:
        return self.groups.median_size / self.spread**2

    def log_spread(self, u: Array) -> Array:
        return np.asarray(u - 2 * np.logaddexp(0, u))

    def strength(self, beta: Numbers) -> Numbers:
        return 1 / (1 / self.groups.median_size + 1 / (beta * self.spread**2))


class Flat(Centred):
    """The centre's prior is flat in θ. Flat in the mean, it can leave the posterior improper."""

    def strength(self, beta: Numbers) -> Numbers:
        return 0.0

    def log_centre(self, beta: Numbers, centre: Components) -> tuple[Numbers, Numbers]:
        return 0.0, 0.0

    @property
    def pooled_prior(self) -> None:
        return None


class JZS(Flat):
    """θ_i ~ N(centre, g σ²), with g ~ InvGamma(1/2, scale²/2) and a flat centre.

    So β = u χ²₁ / scale², where u is the mean size of one observation.
    """

    improper = ("the flat centre of jzs",)

    def __init__(self, groups: Groups, scale: float) -> None:
        super().__init__(groups, scale)
        self.description = f"jzs({scale:g}) (Cauchy effects in units of sigma, about a flat centre)"

    def scale(self, centre: Components) -> Any:
        return self.groups.mean_unit / self.spread**2

    def log_spread(self, u: Array) -> Array:
        return _log_chi_squared(u)


class ZellnerSiow(Hyperprior):
    """α = −β A′(θ₀) and β = u χ²₁, where u is the mean size of one observation."""

    description = "zellner-siow (centred on the null, with beta = u * chi-squared(1))"

    def __init__(self, groups: Groups, null: Array | None) -> None:
        if null is None:
            raise InputError(
                "The zellner-siow hyperprior is centred on the null. Give it: null=THETA0 in "
                "Python, or --null=THETA0 on the command line."
            )
        self.ray, self.unit = np.append(groups.model.mean(null), 1.0), groups.mean_unit
        self.basis = self.ray[:, None]
        if not self.unit > 0:
            raise InputError("There are no events, so zellner-siow has no scale. Choose a region.")

    def log_density(self, hyper: Array) -> float:
        return float(_log_chi_squared(self.to_line(hyper)[0]) - np.log(hyper[-1]))

    @property
    def charts(self) -> Sequence[Chart]:
        return [self]

    def from_line(self, u: Components) -> tuple[list[Any], Any, Any]:
        beta = self.unit / self.spread**2 * np.exp(u[0])
        return [part * beta for part in self.ray], _log_chi_squared(u[0]), 0.0

    def to_line(self, hyper: Array) -> list[Array]:
        return [np.log(hyper[-1] * self.spread**2 / self.unit)]


def _log_chi_squared(u: Array) -> Array:
    """The log density of log χ²₁."""
    return cast(Array, (u - np.exp(u) - math.log(2 * math.pi)) / 2)
