"""The integral over τ, with Laplace's method for the coefficients. Sampling then corrects it."""

import math
from functools import cached_property

import numpy as np

from symgbic.engine.base import Array, Estimate
from symgbic.engine.integrate.lines import Lines
from symgbic.engine.terms.gaussian_fit import Regression

#: The rule over τ need be no better than the sampling.
PILOT_TOLERANCE = 1.5e-3
#: Its first step and reach for few groups, where τ has a long tail; and for many.
_FEW_GRID, _MANY_GRID, _MANY = (0.6, 6.0), (0.8, 4.0), 1000
#: The most steps toward the peak in τ. The rule then moves there by itself.
_GUESSES = 3
#: If priors this much weaker move a group's η by more than this, the data do not bound that η.
_WEAKER, _RUNAWAY = 1e-4, 3.0


class Pilot:
    """Nodes in τ, or only τ = 0 unless it is `free`, with a Gaussian fit at each."""

    def __init__(self, regression: Regression, free: bool) -> None:
        self.regression, likelihood = regression, regression.likelihood
        #: Values of u = −2 log(τ / scale), with the fits there from which new ones start.
        self.u, self.error, self.shares = np.zeros(1), 0.0, np.ones(1)
        self.starts = likelihood.overall * np.eye(1, regression.matrix.shape[1])
        self.precision = np.ones((1, len(regression.widths)))
        self.split = self._is_split()
        if not free:
            self.value = float(self._fit(np.array([[math.inf]]))[0] + likelihood.constant)
            return
        line = Lines(*((np.zeros(1), np.ones(1)) if self.split else self._guess()))
        grid = _MANY_GRID if likelihood.groups.p >= _MANY else _FEW_GRID
        line.integrate(self._log_posterior, grid, PILOT_TOLERANCE)
        self.value, self.error = float(line.value[0] + likelihood.constant), float(line.error[0])
        self.shares = line.last_nodes()[0][1]

    def _is_split(self) -> bool:
        """Whether every group is at one of two ends, and the terms can tell exactly which."""
        regression, groups = self.regression, self.regression.likelihood.groups
        ends = groups.model.mean_range
        if ends is None or np.isinf(ends).any() or len(groups.boundary) < len(groups):
            return False
        weak = _WEAKER**2 * self.precision
        fit = regression.fit(self.starts, np.zeros((1, 1)), weak, adapt=False)
        upper = groups.totals[0] / groups.r > np.mean(ends)
        return bool(((regression.matrix @ fit.point[0] > 0) == upper).all())

    def _fit(self, u: Array) -> Array:
        regression = self.regression
        self.tau = regression.likelihood.prior.spread * np.exp(-u / 2)
        nearest = np.abs(np.nan_to_num(u) - self.u).argmin(1)
        self.u, self.precision = u[:, 0], self.precision[nearest]
        self.fits = regression.fit(self.starts[nearest], self.tau, self.precision)
        self.starts = self.fits.point
        self.laplace, self.masses, self.shrinkage = regression.marginals(
            self.fits, self.tau, self.precision
        )
        if self.split:
            # The likelihood has a plateau and no peak, so τ is drawn from its prior.
            self.laplace = np.zeros(len(u))
        return self.laplace

    def _log_posterior(self, u: Array, *_: Array) -> Estimate:
        return self._fit(u)[:, None] + self.regression.likelihood.prior.log_spread(u), 0.0

    def _guess(self) -> tuple[Array, Array]:
        """Where u peaks and how widely, by Fisher's scoring on the groups' residuals."""
        likelihood, matrix = self.regression.likelihood, self.regression.matrix
        u, width = np.zeros(1), np.ones(1)
        for _ in range(_GUESSES):
            self._fit(u[:, None])
            _, (slope,), (weight,) = likelihood.slopes(self.starts @ matrix.T, self.tau)
            information = weight @ (weight / likelihood.copies)
            spare = max(1 - matrix.shape[1] / likelihood.groups.p, 1 / likelihood.groups.p)
            excess = (slope @ (slope / likelihood.copies) / spare - weight.sum()) / information
            error = math.sqrt(2 / (information * spare))
            square = np.nan_to_num(
                max(self.tau[0, 0] ** 2 + excess, error / 3), nan=1.0, posinf=1.0
            )
            u, last = np.log([likelihood.prior.spread**2 / square]), u
            width[0] = np.fmin(error / square, 1.0)
            if abs(u - last) < width:
                break
        return u, width

    @cached_property
    def unbounded(self) -> Array:
        """The groups whose η only the prior holds back, as under separation."""
        regression, best = self.regression, [int(self.shares.argmax())]
        boundary = np.isnan(regression.likelihood.groups.estimates[0])
        if self.split:
            return np.asarray(boundary)
        if not boundary.any() or not len(regression.widths):
            return np.zeros(len(boundary), bool)
        start, weak = self.fits.point[best], _WEAKER * self.precision[best]
        moved = (
            regression.fit(start, self.tau[best], weak, adapt=False, near=_WEAKER / 100).point
            - start
        )
        return np.asarray(boundary & (np.abs(regression.matrix @ moved[0]) > _RUNAWAY))
