"""The evidence for Gaussian groups, in which the centre and the scale integrate in closed form.

With τ the precision and γ = β / τ, a group of weight w has a mean of precision τ v about the
centre, where v = w γ / (w + γ). Only the integral over γ is left.
"""

import math
from typing import Any

import numpy as np

from symgbic.engine.base import BLOCK, EPS, Array, unconverged
from symgbic.engine.data.groups import Groups
from symgbic.engine.integrate.peaks import combined, integrate, starts_along
from symgbic.engine.integrate.rules import outer_rules
from symgbic.engine.priors.hyperpriors import JZS, Shrinkage
from symgbic.engine.shared.statistics import GaussianMoments, sum_by_code


class GaussianEvidence:
    """Log evidences at a given τ or, for None, integrated against d(unknown) / unknown.

    `unit` is the summary at τ = 1, for which `prior` was set up.
    """

    def __init__(self, moments: GaussianMoments, unit: Groups, prior: Shrinkage | JZS) -> None:
        self.moments, self.prior, self.model = moments, prior, unit.model
        means = moments.means(unit)
        self.centre = means @ moments.weight / moments.weight.sum()
        means = means - self.centre[:, None]
        self.weight, self.means = moments.weight, means
        self.count: Array = np.ones(len(self.weight))
        self.squares: Array = np.zeros(len(self.weight))
        if len(self.weight) < 30:
            return
        # Groups of one weight enter only through their number, mean and sum of squares.
        self.weight, codes, self.count = np.unique(
            moments.weight, return_inverse=True, return_counts=True
        )
        self.means = sum_by_code(codes, means) / self.count
        self.squares = np.bincount(codes, np.square(means - self.means[:, codes]).sum(0))

    def separate(self, precision: float | None) -> tuple[float, float]:
        """With its error."""
        block = max(BLOCK // len(self.weight), 1)

        def log_posterior(u: list[Array], _: Array) -> tuple[Array, Any]:
            ratio, value = self.prior.beta_from_line(u[0].ravel())
            for first in range(0, len(ratio), block):
                value[first : first + block] += self._given(ratio[first : first + block], precision)
            value = np.where(value < np.inf, value, -np.inf).reshape(u[0].shape)
            return value, 4 * EPS * np.abs(value)

        # γ can be as small as the share of the sum of squares that lies within groups.
        between = self.squares + self.count * np.square(self.means).sum(0)
        total = self.moments.within + float(self.weight @ between)
        share = (self.moments.within if precision is None else 1 / precision) / total
        path = np.arange(math.log(min(share, 1)) - math.log(self.moments.rows) - 6, 16.0)
        p = int(self.count.sum())
        starts = starts_along(log_posterior, path[None], min(1.0, 2 / math.sqrt(p)))
        value, error, noise, _ = combined(integrate(log_posterior, starts, outer_rules(1, p), 1e-7))
        if not error <= max(1e-6, noise):
            raise unconverged("beta", error)
        return value, error + noise

    def pooled(self, precision: float | None) -> float:
        strength = self.prior.size if isinstance(self.prior, Shrinkage) else 0.0
        return float(self._over_centre(self.weight[None], strength, precision)[0])

    def null(self, theta: Array, precision: float | None) -> float:
        distance = np.square(self.means - (theta - self.centre)[:, None]).sum(0)
        squares = self.moments.within + self.weight @ (self.squares + self.count * distance)
        return float(self._over_scale(squares, self.moments.rows, precision))

    def _given(self, ratio: Array, precision: float | None) -> Array:
        odds = self.weight * self.prior.spread**2 / ratio[:, None]
        strength: Any = 0.0
        if isinstance(self.prior, Shrinkage):
            strength = 1 / (1 / ratio + 1 / self.prior.size)
        spread = self.model.k / 2 * (np.log1p(odds) @ self.count)
        return self._over_centre(self.weight / (1 + odds), strength, precision) - spread

    def _squares(self, v: Array, strength: Any) -> tuple[Array, Array]:
        """The least sum of squares over the centre, and the centre's precision over τ."""
        weights = v * self.count
        total = weights.sum(1)
        squares, pull = (
            self.moments.within + v @ self.squares,
            total * strength / (total + strength),
        )
        for means in self.means:
            centre = weights @ means / total
            squares += np.vecdot(np.square(means - centre[:, None]), weights) + pull * centre**2
        return squares, total + strength

    def _over_centre(self, v: Array, strength: Any, precision: float | None) -> Array:
        """The centre's prior has the precision τ · strength, or is flat."""
        squares, total = self._squares(v, strength)
        flat = isinstance(self.prior, JZS)
        width = self.model.k / 2 * np.log((2 * math.pi if flat else strength) / total)
        return width + self._over_scale(squares, self.moments.rows - flat, precision)

    def _over_scale(self, squares: Array, rows: float, precision: float | None) -> Array:
        shape, rest = self.model.k * rows / 2, self.moments.rest
        if precision is not None:
            return rest + shape * math.log(precision) - precision * squares / 2
        constant = rest + math.lgamma(shape) - math.log(abs(self.model.precision_power))
        return constant - shape * np.log(squares / 2)
