"""Logistic and Poisson fits of many subsets at once, by Newton's method."""

import math
from functools import partial

import numpy as np
from scipy.special import gammaln, logsumexp

from symgbic.engine.base import Array, ConvergenceError, InputError
from symgbic.engine.ebic.criterion import effective_sizes
from symgbic.engine.solve.ascent import FLAT_BELOW, Ascent, Ending, ascend
from symgbic.selection.canonical import (
    ROUNDING,
    logistic,
    poisson,
    regression_objective,
    separating_columns,
)
from symgbic.selection.overdispersion import variance_fits
from symgbic.selection.subsets.design import DesignMatrix
from symgbic.selection.subsets.fitting import Fits, Fitter, submatrices

#: Newton's method needs a handful, unless a column has extreme values.
_MAX_STEPS = 200
#: From this many rows on, the quadratic expansion is close enough to guide a search.
_MANY_ROWS = 5000
#: A row with a smaller mean says little on the variance, and would make the test's tail heavy.
_LEAST_MEAN = 0.05


def _dispersion(y: Array, mean: Array, parameters: int) -> float:
    """Pearson's statistic over its degrees of freedom, or 1 if chance can explain its excess."""
    y, mean = y[used := mean >= _LEAST_MEAN], mean[used]
    if (freedom := len(y) - parameters) < 1:
        return 1.0
    pearson = float((np.square(y - mean) / mean).sum())
    # Less y / mean, a Poisson row's part has mean 0, variance 2 and third cumulant 8 + 4 / mean.
    excess, ratio = pearson - (y / mean).sum() + parameters, pearson / freedom
    fits = variance_fits(ratio, excess, 2 * freedom, 8 * freedom + 4 * (1 / mean).sum())
    return 1.0 if fits or excess < 0 else max(ratio, 1.0)


class Generalised(Fitter):
    def __init__(self, design: DesignMatrix) -> None:
        self.design, y = design, design.y
        self.x = np.vstack([np.ones(design.n), design.x])
        if design.model == "logistic":
            self.likelihood, self.constant, sides = partial(logistic, y), 0.0, 2 * y - 1
            intercept = math.log(y.sum() / (1 - y).sum())
        else:
            log_y, sides = np.log(np.maximum(y, 1)), -1.0 * (y == 0)
            self.likelihood = partial(poisson, y, log_y, design.offset)
            self.constant = float((y * log_y - y - gammaln(y + 1)).sum())
            intercept = math.log(y.sum()) - float(logsumexp(design.offset))
        self.null = intercept * np.eye(1, len(self.x))
        null_loglik = float(self.likelihood(np.full(design.n, intercept))[0])
        #: The null model's log-likelihood less its rounding. No subset's maximum is lower.
        self.floor = null_loglik - FLAT_BELOW * (y.sum() + abs(null_loglik))
        # If all the columns together do not separate the data, no subset of them does.
        full = self._ascend(self.x[None], self.null)
        if full.ending[0] != Ending.MAXIMUM:
            self._refuse_separation(sides)
        self.information = full.information[0]
        if design.model == "poisson":
            mean = self.likelihood(full.point[0] @ self.x)[2]
            self.dispersion = _dispersion(y, mean, len(self.x))
        #: The score at 0 of the quadratic expansion about the full model's maximum.
        self.score = self.information @ full.point[0]

    def footprint(self, k: int) -> int:
        return 4 * (k + 1) * self.design.n

    def work(self, k: int) -> float:
        per_subset, per_row = 20 + 0.5 * k * k, 0.15 + 0.02 * k + 5e-4 * k * k
        return per_subset + self.design.n * per_row

    def fit(self, columns: Array) -> Fits:
        lines = np.insert(columns + 1, 0, 0, axis=1)
        x = self.x[lines]
        # The start is the subset's maximum in the quadratic expansion about the full model.
        start = np.linalg.solve(submatrices(self.information, lines), self.score[lines, None])
        found = self._ascend(x, start[..., 0])
        if not (done := np.isin(found.ending, (Ending.MAXIMUM, Ending.RIDGE))).all():
            raise ConvergenceError(
                f"The fit on {self.design.named(columns[done.argmin()])} did not converge. Look "
                "for extreme values in these columns, or leave one out with --ignore."
            )
        estimate, information = found.point, found.information
        total, across = information[:, :1, :1], information[:, 1:, :1]
        precision = information[:, 1:, 1:] - across * across.mT / total

        def sizes(directions: Array) -> Array:
            variances = self.likelihood((estimate[:, None] @ x)[:, 0])[2]
            along = directions.mT @ (x[:, 1:] - across / total)
            return effective_sizes((along * along * variances[:, None]).mT)

        # The quasi-likelihood: every subset shares the full model's dispersion.
        loglik, phi = found.value + self.constant, self.dispersion
        common = np.log(2 * math.pi * phi / total[:, 0, 0])
        return Fits(loglik / phi, estimate[:, 1:], precision / phi, common, sizes)

    def guide(self, subsets: Array, name: str) -> Array:
        """With many rows, BIC from the quadratic expansion, which needs no pass over them."""
        if self.design.n < _MANY_ROWS:
            return self.criterion(subsets, name)
        values = []
        for flags in np.insert(subsets[:, self.design.owners], 0, True, axis=1):
            score = self.score[flags]
            gain = score @ np.linalg.solve(self.information[np.ix_(flags, flags)], score)
            values.append(gain / self.dispersion - len(score) * math.log(self.design.n))
        return np.array(values)

    def _ascend(self, x: Array, start: Array) -> Ascent:
        f = regression_objective(self.likelihood, x, ROUNDING * self.design.y.sum())
        retreat = self.null[:, : x.shape[1]], self.floor
        return ascend(f, start, concave=True, retreat=retreat, trials=_MAX_STEPS)

    def _refuse_separation(self, sides: Array) -> None:
        design = self.design
        if len(columns := separating_columns(self.x.T, sides, np.append(-1, design.owners))):
            raise InputError(
                f"There is separation by {design.named(columns - 1)}: some rows of "
                f"{design.response!r} are predicted with certainty, so a coefficient is "
                "infinite. Leave such a column out with --ignore, or merge a factor's rare levels."
            )
