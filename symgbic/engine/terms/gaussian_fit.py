"""A Gaussian approximation to the coefficients' posterior, at each of several values of τ.

A term's Cauchy prior is a normal one whose variance is (τ² + scale²) g, with 1 / g ~ χ²₁. Given
each term's g the posterior is nearly Gaussian, although it is far from that once g is averaged.
"""

import math
from dataclasses import dataclass

import numpy as np

from symgbic.engine.base import BLOCK, Array
from symgbic.engine.terms.likelihood import CentreLikelihood

#: The step and the nodes of the trapezoid rule in each term's log g. Beyond them it has no mass.
CELL = 0.25
LOG_G = np.arange(-7, 40, CELL)
_FIT_STEPS = 60
#: A Newton decrement below this is near enough, since the fit only guides the sampling.
_NEAR_MODE = 0.02
#: On a log or logit link, no group's η moves by more than this many times 1 + τ in a step,
#: and half its distance from the overall η.
_LONGEST_MOVE = 2.0
#: How often the terms' variances are updated for each step. That needs no likelihood.
_VARIANCE_UPDATES = 3
#: A likelihood with a slope and no curvature is taken to peak within this many times the largest
#: effect that the fitted prior allows.
_FURTHEST_PEAK = 4.0
#: The information that keeps a matrix invertible, as a share of its diagonal.
_RIDGE = 1e-12


def log_prior_g(log_g: Array) -> Array:
    return np.asarray(-(log_g + np.exp(-log_g) + math.log(2 * math.pi)) / 2)


@dataclass
class Quadratic:
    """The log-likelihood, with the intercept's prior, about a point in each row."""

    point: Array
    value: Array
    score: Array
    information: Array
    #: The part of `value` that `score` leaves out, and so the search must too.
    jacobian: Array

    def __getitem__(self, rows: Array) -> Quadratic:
        return Quadratic(*(values[rows] for values in vars(self).values()))

    def at(self, points: Array) -> Array:
        """Its value at several points for each row."""
        step = points - self.point[:, None]
        slope = self.score[:, None] - step @ self.information / 2
        return np.asarray(self.value[:, None] + np.vecdot(step, slope))

    def with_prior(self, precision: Array) -> tuple[Array, Array]:
        """The posterior's information and its score, under independent normal priors."""
        diagonal = precision + _RIDGE * np.einsum("njj->nj", self.information)
        information = self.information + diagonal[:, :, None] * np.eye(precision.shape[1])
        return information, self.score - precision * self.point


class Regression:
    """One choice of terms. `widths` has each one's number of columns, after the intercept's."""

    def __init__(self, likelihood: CentreLikelihood, matrix: Array, widths: list[int]) -> None:
        self.likelihood, self.matrix, self.widths = likelihood, matrix, np.array(widths, int)
        #: Which term each coefficient belongs to.
        self.members = np.repeat(np.eye(len(widths) + 1), [1, *widths], axis=1)[1:]

    def prior_variance(self, tau: Array) -> Array:
        return np.asarray(tau**2 + self.likelihood.prior.spread**2)

    def log_likelihood(self, point: Array, tau: Array) -> Array:
        likelihood, parts = self.likelihood, []
        for rows in row_blocks(len(point), len(self.matrix)):
            eta = point[rows] @ self.matrix.T
            log_centre, jacobian, *_ = likelihood.log_centre(eta)
            parts.append(likelihood(eta, tau[rows]) @ likelihood.copies + log_centre + jacobian)
        return np.concatenate(parts)

    def quadratic(self, point: Array, tau: Array, trust: Array | None = None) -> Quadratic:
        """`trust` multiplies each group's curvature."""
        matrix, parts = self.matrix, []
        for rows in row_blocks(len(point), 3 * len(matrix)):
            eta = point[rows] @ matrix.T
            value, slope, curvature = self.likelihood.slopes(eta, tau[rows])
            log_centre, jacobian, pull, shares = self.likelihood.log_centre(eta)
            # The intercept's prior has one unit of information about the overall η.
            mean = shares @ matrix
            information = (
                matrix.T * (curvature if trust is None else trust[rows] * curvature)[:, None]
            ) @ matrix
            information += mean[:, :, None] * mean[:, None]
            score = slope @ matrix + pull[:, None] * mean
            parts.append((value.sum(1) + log_centre + jacobian, score, information, jacobian))
        return Quadratic(point.copy(), *map(np.concatenate, zip(*parts, strict=True)))

    def fit(
        self,
        start: Array,
        tau: Array,
        precision: Array,
        adapt: bool = True,
        near: float = _NEAR_MODE,
    ) -> Quadratic:
        """Newton's method. If `adapt`, each term's `precision` moves to its posterior mean."""
        found, live = self.quadratic(start, tau), np.arange(len(start))
        reach = np.ones(len(start))
        for _ in range(_FIT_STEPS):
            here = found[live]
            for _ in range(_VARIANCE_UPDATES * adapt):
                information, score = here.with_prior(precision[live] @ self.members)
                covariance = np.linalg.inv(information)
                squares = (
                    here.point + self._trusted(np.matvec(covariance, score), here.point, tau[live])
                ) ** 2
                squares += np.einsum("njj->nj", covariance)
                total = self.prior_variance(tau[live]) + squares @ self.members.T
                precision[live] = (self.widths + 1) / total
            information, score = here.with_prior(each := precision[live] @ self.members)
            step = np.linalg.solve(information, score[..., None])[..., 0]
            going = reach[live] * np.vecdot(step, score) > near
            if not going.any():
                break
            live, step, each, here = live[going], step[going], each[going], here[going]
            step = self._trusted(step, here.point, tau[live])
            trial = self.quadratic(here.point + reach[live, None] * step, tau[live])
            gain = trial.value - here.value - np.vecdot(each, trial.point**2 - here.point**2) / 2
            gain -= trial.jacobian - here.jacobian
            better = (gain > 0) & np.isfinite(trial.information.sum((1, 2)) + trial.score.sum(1))
            for name, values in vars(trial).items():
                getattr(found, name)[live[better]] = values[better]
            reach[live] = np.where(better, np.minimum(2 * reach[live], 1), reach[live] / 4)
        return found

    def _trusted(self, step: Array, point: Array, tau: Array) -> Array:
        """Shortened to where the quadratic may hold. With no curvature it would have no end."""
        if self.likelihood.model.mean_range is None:
            return step
        far = np.abs(point @ self.matrix.T - self.likelihood.overall) / 2
        move = np.abs(step @ self.matrix.T) / (_LONGEST_MOVE * (1 + tau) + far)
        return np.asarray(step / np.maximum(move.max(1, keepdims=True), 1))

    def marginals(self, fit: Quadratic, tau: Array, precision: Array) -> tuple[Array, ...]:
        """Laplace's value for the log integral, each term's probabilities for its g, and the
        largest share of a coefficient's information that comes from its prior.

        Each g is integrated with the others held at `precision`, which is exact as that falls to 0.
        """
        information, score = fit.with_prior(each := precision @ self.members)
        covariance = np.linalg.inv(information)
        mean = fit.point + (step := np.matvec(covariance, score))
        value = fit.value + (np.vecdot(step, score) - np.vecdot(each, fit.point**2)) / 2
        value += (np.log(precision) @ self.widths - np.linalg.slogdet(information)[1]) / 2
        masses = np.empty((len(self.widths), len(tau), len(LOG_G)))
        for j, own in enumerate(self.members > 0):
            variances, axes = np.linalg.eigh(covariance[:, own][:, :, own])
            # What the data and the other terms say of this one, along each axis.
            pull = np.abs(np.vecmat(mean[:, own], axes) / variances)
            least = pull * np.sqrt(precision[:, [j]] / (self.widths[j] + 1)) / _FURTHEST_PEAK
            told = np.maximum(1 / variances - precision[:, [j]], least + _RIDGE / variances)
            told, squares = told[:, None], np.square(pull)[:, None]
            prior = np.hstack([1 / precision[:, [j]], self.prior_variance(tau) * np.exp(LOG_G)])
            ratio = 1 + told * prior[:, :, None]
            heights = -(np.log(ratio) + squares / (told * ratio)).sum(2) / 2
            heights = heights[:, 1:] - heights[:, :1] + log_prior_g(LOG_G)
            masses[j] = np.exp(heights - (top := heights.max(1))[:, None])
            value += top + np.log(CELL * masses[j].sum(1))
        shrinkage = (each * np.einsum("njj->nj", covariance)).max(1)
        return value + math.log(2 * math.pi) / 2, masses / masses.sum(2, keepdims=True), shrinkage


def row_blocks(rows: int, width: int) -> list[slice]:
    step = max(BLOCK // width, 1)
    return [slice(first, first + step) for first in range(0, rows, step)]
