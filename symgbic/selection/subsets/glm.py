"""Logistic and Poisson fits of many subsets at once, by Newton's method."""

import math

import numpy as np
from scipy.special import gammaln, logsumexp

from symgbic.engine.base import Array, ConvergenceError, InputError
from symgbic.engine.ebic.criterion import effective_sizes
from symgbic.selection.subsets.design import COLLINEAR, Design
from symgbic.selection.subsets.fitting import Fits, Fitter, submatrices

_MAX_STEPS = 100
_MANY_ROWS = 5000
#: Twice the rise in the log-likelihood that a further step may promise.
_CONVERGED = 1e-15
#: A row whose variance is below this is fitted with certainty.
_CERTAIN = 1e-9


class Generalised(Fitter):
    def __init__(self, design: Design) -> None:
        self.design = design
        y, p = design.y, len(design.x)
        self.x = np.vstack([np.ones(design.n), design.x])
        self.logistic = design.model == "logistic"
        if self.logistic:
            self.constant, self.null = 0.0, math.log(y.sum() / (1 - y).sum())
        else:
            self.log_y = np.log(np.maximum(y, 1))
            self.constant = float((y * self.log_y - y - gammaln(y + 1)).sum())
            self.null = math.log(y.sum()) - float(logsumexp(design.offset))
        # If all the columns together do not separate the data, no subset of them does.
        separated, estimate, self.information = self._fit_alone(np.ones(p, bool))
        if separated:
            self._refuse_separation()
        self.pull = self.information @ estimate

    def footprint(self, k: int) -> int:
        return 4 * (k + 1) * self.design.n

    def work(self, k: int) -> float:
        return 20 + 0.5 * k * k + self.design.n * (0.15 + 0.02 * k + 5e-4 * k * k)

    def fit(self, columns: Array) -> Fits:
        lines = np.insert(columns + 1, 0, 0, axis=1)
        x = self.x[lines]
        # The start is the subset's maximum in the quadratic expansion about the full model.
        start = np.linalg.solve(submatrices(self.information, lines), self.pull[lines, None])
        estimate, loglik, weights, information, done = self._newton(x, start[..., 0])
        if not done.all():
            raise ConvergenceError(
                f"The fit on {self.design.named(columns[done.argmin()])} did not converge. Look "
                "for extreme values in these columns, or leave one out with --ignore."
            )
        total, across = information[:, :1, :1], information[:, 1:, :1]
        precision = information[:, 1:, 1:] - across * across.mT / total

        def sizes(directions: Array) -> Array:
            along = directions.mT @ (x[:, 1:] - across / total)
            return effective_sizes((along * along * weights[:, None]).mT)

        common = np.log(2 * math.pi / total[:, 0, 0])
        return Fits(loglik + self.constant, estimate[:, 1:], precision, common, sizes)

    def guide(self, subsets: Array, name: str) -> Array:
        """With many rows, BIC from the quadratic expansion, which needs no pass over them."""
        if self.design.n < _MANY_ROWS:
            return self.criterion(subsets, name)
        values = []
        for flags in np.insert(subsets[:, self.design.owners], 0, True, axis=1):
            pull = self.pull[flags]
            gain = pull @ np.linalg.solve(self.information[np.ix_(flags, flags)], pull)
            values.append(gain - len(pull) * math.log(self.design.n))
        return np.array(values)

    def _at(self, x: Array, estimate: Array) -> tuple[Array, Array, Array]:
        """The log-likelihood less its constant, and each row's residual and variance."""
        y, eta = self.design.y, (estimate[:, None] @ x)[:, 0]
        if self.logistic:
            sign = 2 * y - 1
            eta *= sign
            odds = np.exp(-np.abs(eta))
            likelier = 1 / (1 + odds)
            loglik = (np.minimum(eta, 0) - np.log1p(odds)).sum(1)
            return loglik, sign * likelier * np.where(eta > 0, odds, 1), odds * likelier**2
        eta = np.minimum(eta + self.design.offset, 200)
        mean = np.exp(eta)
        return (y * (eta - self.log_y) + (y - mean)).sum(1), y - mean, mean

    def _newton(self, x: Array, start: Array) -> tuple[Array, Array, Array, Array, Array]:
        """The estimate, log-likelihood, variances, information and whether each fit converged."""
        count, k, _ = x.shape
        estimate = np.zeros((count, k))
        estimate[:, 0] = self.null
        loglik, residuals, weights = (
            np.repeat(each, count, 0) for each in self._at(x[:1], estimate[:1])
        )
        information, done = np.empty((count, k, k)), np.zeros(count, bool)
        # The way to the start is the first step, so that a bad start is halved like any other.
        live, step, total = np.arange(count), start - estimate, self.design.y.sum()
        for _ in range(_MAX_STEPS):
            trial = self._at(x, estimate[live] + step)
            better = trial[0] >= loglik[live] - 1e-12 * (total + np.abs(loglik[live]))
            moved = live[better]
            estimate[moved] += step[better]
            loglik[moved], residuals[moved], weights[moved] = (each[better] for each in trial)
            information[live] = matrix = (x * weights[live, None]) @ x.mT
            score = x @ residuals[live, :, None]
            # The ridge keeps a step finite under separation, and does not move the maximum.
            ridge = 1e-15 * (1 + matrix[:, :1, :1]) * np.eye(k)
            ahead = np.linalg.solve(matrix + ridge, score)
            done[live] = (ahead * score).sum((1, 2)) < _CONVERGED + 1e-26 * total
            step = np.where(better[:, None], ahead[..., 0], step / 2)
            if not (going := ~done[live]).all():
                live, step, x = live[going], step[going], x[going]
            if not len(live):
                break
        return estimate, loglik, weights, information, done

    def _fit_alone(self, flags: Array) -> tuple[bool, Array, Array]:
        """Whether these columns separate the data; the estimate; and the information.

        They do when some combination of them rests only on rows that are fitted with certainty.
        """
        x = self.x[np.insert(flags, 0, True)]
        start = np.eye(1, len(x)) * self.null
        estimate, _, weights, information, _ = self._newton(x[None], start)
        doubtful = x[:, weights[0] > _CERTAIN]
        least = np.linalg.eigvalsh(doubtful @ doubtful.T / self.design.n)[0]
        return bool(least < COLLINEAR / 100), estimate[0], information[0]

    def _refuse_separation(self) -> None:
        owners = self.design.owners
        flags = np.ones(len(owners), bool)
        for term in reversed(range(len(self.design.terms))):
            if self._fit_alone(fewer := flags & (owners != term))[0]:
                flags = fewer
        raise InputError(
            f"There is separation by {self.design.named(flags)}: some rows of "
            f"{self.design.response!r} are predicted with certainty, so a coefficient is "
            "infinite. Leave such a column out with --ignore, or merge a factor's rare levels."
        )
