"""`GaussianEvidence` with the scale unknown, for many data sets of one coordinate at once."""

import math
from copy import copy
from typing import Any

import numpy as np
from scipy import special

from symgbic.engine.base import EPS, Array
from symgbic.engine.batch.sums import SetSums
from symgbic.engine.family.model import Model
from symgbic.engine.integrate.integral import Frame, Integral
from symgbic.engine.integrate.mode import find_mode
from symgbic.engine.integrate.rules import line_rules
from symgbic.engine.priors.hyperpriors import JZS, Shrinkage


class GaussianSets:
    """Each method gives the sets' log evidences, less the part that holds no parameter."""

    def __init__(self, model: Model, sums: SetSums, prior: Shrinkage | JZS) -> None:
        self.model, self.sums, self.prior = model, sums, prior
        self.flat, self.sets = isinstance(prior, JZS), np.arange(len(sums.rows))
        self.centre = sums.overall[0] / sums.overall[1]
        weight = sums.totals[1]
        self.apart = np.where(weight > 0, sums.totals[0] / weight - self.centre[:, None], 0)
        moments = np.array([weight, weight * self.apart, weight * self.apart**2, weight > 0])
        # Groups of one weight in every set enter only through their sums.
        order = np.argsort(weight[0])
        starts = np.flatnonzero(np.append(True, np.diff(weight[:, order]).any(0)))
        self.weight = weight[:, order[starts]]
        self.moments = np.add.reduceat(moments[:, :, order], starts, -1).transpose(1, 2, 0)

    def separate(self) -> Array:
        """With their errors."""
        squares = self.moments[:, :, 2].sum(1) / self.sums.within
        start = -np.log1p(squares * self.sums.rows / self.sums.totals.shape[-1])
        frame = find_mode(self._posterior, Frame.around(start[None]))
        integral = Integral(self._posterior, frame, 1e-7).settle(line_rules(0.3, 9.0, 1000))
        return np.array([integral.value, integral.error + integral.noise])

    def _posterior(self, u: list[Array], sets: Array) -> tuple[Array, Any]:
        prior = copy(self.prior)
        prior.size = self.sums.size[sets]
        if isinstance(prior, JZS):
            prior.unit *= self.sums.overall[1, sets] / self.sums.rows[sets]
        ratio, log_weight = prior.beta_from_line(u[0])
        value = log_weight + self._given(ratio, sets)
        return np.where(value < np.inf, value, -np.inf), 4 * EPS * np.abs(value)

    def pooled(self) -> Array:
        return self._given(np.full((1, len(self.sets)), np.inf), self.sets)[0]

    def null(self, theta: float) -> Array:
        distance = self.apart + (self.centre - theta)[:, None]
        squares = self.sums.within + (self.sums.totals[1] * distance**2).sum(1)
        return self._over_scale(squares, self.sums.rows)

    def _given(self, ratio: Array, sets: Array) -> Array:
        """At γ = `ratio`, of shape (nodes, sets)."""
        inflation = 1 + self.weight[sets, None] / ratio.T[:, :, None]
        total, first, second = ((1 / inflation) @ self.moments[sets, :, :3]).T
        spread = (np.log(inflation) @ self.moments[sets, :, 3:]).T[0]
        strength = 0.0 if self.flat else 1 / (1 / ratio + 1 / self.sums.size[sets])
        squares = self.sums.within[sets] + second - first**2 / (total + strength)
        width = np.log((2 * math.pi if self.flat else strength) / (total + strength))
        return (width - spread) / 2 + self._over_scale(squares, self.sums.rows[sets] - self.flat)

    def _over_scale(self, squares: Array, rows: Array) -> Array:
        constant = special.gammaln(rows / 2) - math.log(abs(self.model.precision_power))
        return constant - rows / 2 * np.log(squares / 2)
