"""The evidence for Gaussian groups, in which the centre and the scale integrate in closed form.

With τ the precision and γ = β / τ, a group of weight w has a mean of precision τ v about the
centre, where v = w γ / (w + γ). Only the integral over γ is left.
"""

import math

import numpy as np
from scipy import special

from symgbic.engine.base import BLOCK, EPS, Array, Numbers
from symgbic.engine.family.model import Model
from symgbic.engine.priors.centred import Centred


class GaussianMarginal:
    """Log evidences of one or more data sets, less the part that holds no parameter.

    They are at a given τ or, for None, integrated against d(unknown) / unknown. `totals` is (t, r)
    at τ = 1, with axes over the sets and the groups, and `prior` was set up for those.
    """

    def __init__(
        self, model: Model, totals: Array, within: Numbers, rows: Numbers, prior: Centred
    ) -> None:
        self.model, self.prior, weight = model, prior, totals[-1]
        self.within, self.rows = np.atleast_1d(within, rows)
        self.centre = totals[:-1].sum(-1) / weight.sum(-1)
        means = np.where(weight > 0, totals[:-1] / weight - self.centre[..., None], 0)
        # Groups of one weight in every set enter only through their number, mean and scatter.
        order = np.argsort(weight[0])
        starts = np.flatnonzero(np.append(True, np.diff(weight[:, order]).any(0)))
        sizes, means = np.diff(starts, append=len(order)), means[..., order]
        self.weight, self.count = weight[:, order[starts]], sizes
        self.means = np.add.reduceat(means, starts, -1) / sizes
        scatter = np.square(means - np.repeat(self.means, sizes, -1)).sum(0)
        self.scatter = np.add.reduceat(scatter, starts, -1)

    def log_posterior(self, u: Array, sets: Array, precision: float | None) -> tuple[Array, Array]:
        """Of the prior's u₀, with a column for each of these sets."""
        ratio = np.broadcast_to(self.prior.scale(()), self.rows.shape)[sets] * np.exp(u)
        block = max(8 * BLOCK // (len(sets) * len(self.count)), 1)
        parts = (ratio[first : first + block] for first in range(0, len(u), block))
        value = np.concatenate([self._given(part, sets, precision) for part in parts])
        value += self.prior.log_spread(u)
        return np.where(value < np.inf, value, -np.inf), 4 * EPS * np.abs(value)

    def together(self) -> Array:
        sets = np.arange(len(self.rows))
        return np.asarray(self._given(np.full((1, len(sets)), np.inf), sets, None)[0])

    def at(self, theta: Array) -> Array:
        return self._over_scale(self.within + self.between(theta[:, None]), self.rows, None)

    def between(self, theta: Array) -> Array:
        """The groups' sum of squares about θ."""
        distance = np.square(self.means - (theta - self.centre)[..., None]).sum(0)
        return np.asarray(np.vecdot(self.weight, self.scatter + self.count * distance))

    def _given(self, ratio: Array, sets: Array, precision: float | None) -> Array:
        """At γ = `ratio`. The centre's prior has the precision τ · strength, or is flat."""
        every = np.ones((len(ratio), len(self.rows)))
        every[:, sets] = ratio
        strength = np.broadcast_to(self.prior.strength(every), every.shape)[:, sets]
        odds = self.weight[sets] / ratio[..., None]
        v = self.weight[sets] / (1 + odds)
        weights = v * self.count
        total, squares = weights.sum(-1), self.within[sets] + np.vecdot(v, self.scatter[sets])
        for means in self.means[:, sets]:
            centre = np.vecdot(weights, means) / total
            squares += np.vecdot(np.square(means - centre[..., None]), weights)
            squares += total * strength / (total + strength) * centre**2
        flat = bool(self.prior.improper)
        height = 2 * math.pi if flat else strength
        width = np.log(height / (total + strength))
        width = self.model.k / 2 * (width - np.log1p(odds) @ self.count)
        return np.asarray(width + self._over_scale(squares, self.rows[sets] - flat, precision))

    def _over_scale(self, squares: Array, rows: Array, precision: float | None) -> Array:
        shape = self.model.k * rows / 2
        if precision is not None:
            return np.asarray(shape * math.log(precision) - precision * squares / 2)
        constant = special.gammaln(shape) - math.log(abs(self.model.precision_power))
        return np.asarray(constant - shape * np.log(squares / 2))
