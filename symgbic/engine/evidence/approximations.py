"""GBIC, Laplace and BIC, after Chakrabarti and Ghosh, with their equations' numbers."""

import math
from functools import cached_property

import numpy as np

from symgbic.engine.base import EPS, Array, Undefined, require_digits
from symgbic.engine.data.groups import Groups
from symgbic.engine.family.conjugate import is_proper, log_normaliser, log_prior, prior_moments
from symgbic.engine.family.likelihood import divergence, group_mle, supremum_gap
from symgbic.engine.marginals.choice import log_marginal_at
from symgbic.engine.parts import COMPLETE, EXACT, FAST
from symgbic.engine.priors.base import Hyperprior

_LOG_2PI = math.log(2 * math.pi)
#: Newton's decrement: none, so small that rounding may stop its fall, and safe for a whole step.
_SOLVED, _NEARLY_SOLVED, _UNDAMPED = 1e-22, 1e-8, 0.01
#: The most steps, the shares of each that are tried, and how far on it must still be proper.
_MOST_MOVES, _MOVE_SHARES, _CLEARANCE = 300, 0.5 ** np.arange(20), 1.2


class Approximations:
    """See *A generalization of BIC for the general exponential family*."""

    def __init__(self, groups: Groups, basis: Array | None = None) -> None:
        self.groups = groups.tied if FAST else groups
        self.model, self.interior = groups.model, self.groups.interior
        #: (α̂, β̂), and M₁, the Hessian of −log C there along the columns of `axes`.
        self.hyper, self.information, self.axes = self._solve(basis)

    def gbic(self) -> float:
        """Equation (9); under Zellner–Siow, where s = 1, it is equation (46)."""
        s = len(self.information)
        return sum(self.first_stage.values()) - s / 2 * math.log(self.interior.p)

    def laplace(self, hyperprior: Hyperprior) -> float:
        """Equation (4), which is GBIC + C₁."""
        if not (log_hyperprior := hyperprior.log_density(self.hyper)) > -math.inf:
            raise Undefined("the solution of (7) and (8) is outside the hyperprior's region")
        s, log_det = len(self.information), float(np.linalg.slogdet(self.information)[1])
        return self.gbic() + log_hyperprior + s / 2 * _LOG_2PI - log_det / 2

    @cached_property
    def first_stage(self) -> dict[str, float]:
        """The terms of Σ log Î_i at (α̂, β̂). A boundary group has its exact term instead."""
        model, groups, theta = self.model, self.interior, self.interior.estimates
        log_information = model.k * np.log(groups.r) + model.log_variance(theta)
        return {
            "likelihood": groups.log_likelihood(theta),
            "prior": self._log_prior(),
            "curvature": -float(groups.sum(log_information)) / 2,
            "gaussian": groups.p * model.k / 2 * _LOG_2PI,
            "boundary": log_marginal_at(self.groups.boundary, self.hyper),
        }

    def first_stage_error(self) -> float:
        """Σ log(Î_i / I_i) at (α̂, β̂)."""
        exact = self.groups.constant + log_marginal_at(self.groups, self.hyper)
        return sum(self.first_stage.values()) - exact

    def _log_prior(self) -> float:
        """Σ log π(θ̂_i | α̂, β̂)."""
        hyper, groups = self.hyper[:, None], self.interior
        log_C, error = log_normaliser(self.model, hyper)
        if COMPLETE and error[0] * groups.p > 1e-7:
            return float(groups.sum(log_prior(self.model, hyper, groups.estimates, True)[0]))
        return float(groups.p * (log_C[0] + self.hyper @ self._averages))

    @cached_property
    def _averages(self) -> Array:
        """Of (θ̂_i, A(θ̂_i))."""
        groups, theta = self.interior, self.interior.estimates
        return np.asarray(np.append(groups.sum(theta), groups.sum(self.model.A(theta))) / groups.p)

    def _solve(self, basis: Array | None) -> tuple[Array, Array, Array]:
        """Solve (7) and (8): the prior's mean of (θ, A(θ)) equals its average over the θ̂_i."""
        model, theta = self.model, self.interior.estimates
        if not theta.size:
            raise Undefined("every group's MLE is on the boundary, so (7) and (8) have no data")
        centre, free = self._averages[:-1, None], slice(None)
        if EXACT and basis is not None:
            # Zellner–Siow has one free hyperparameter, along this ray.
            centre, free = group_mle(model, basis), slice(-1, None)
        if np.allclose([theta.min(1), theta.max(1)], centre.T, 1e3 * EPS, 0):
            raise Undefined("the groups' MLEs do not differ, so (7) and (8) have no solution")
        # Newton's steps are taken across the ray of priors that are centred there, and along it.
        axes = np.eye(model.k + 1)
        axes[:-1, -1:] = model.mean(centre)
        target = axes.T @ (self._averages - np.append(centre, model.A(centre)))
        if COMPLETE and -target[-1] < self._rounding(centre, axes[:, -1]):
            target[-1] = -self.interior.sum(divergence(model, centre, theta)) / self.interior.p
        # The θ̂_i diverge from the centre by about k / (2β).
        hyper, previous = axes[:, -1] * model.k / (2 * abs(target[-1])), math.inf
        if not COMPLETE:
            require_digits(self.interior.p * log_normaliser(model, hyper)[1])
        for _ in range(_MOST_MOVES):
            mean, covariance = prior_moments(model, hyper, centre)
            gradient, information = (target - mean)[free], covariance[free, free]
            if not np.linalg.slogdet(information)[0] > 0:
                break
            step = np.linalg.solve(information, gradient)
            if not (decrement := float(step @ gradient)) >= 0:
                break
            if decrement < _SOLVED or previous / 2 < decrement < _NEARLY_SOLVED:
                return hyper, information, axes[:, free]
            move = axes[:, free] @ step / (1 + math.sqrt(decrement) * (decrement > _UNDAMPED))
            # Steps keep clear of the edge of propriety. One that cannot is heading out of it.
            shares = (x for x in _MOVE_SHARES if is_proper(model, hyper + _CLEARANCE * x * move))
            if not (share := next(shares, 0)):
                break
            hyper, previous = hyper + share * move, decrement
        raise Undefined(f"(7) and (8) have no solution that can be found where {model.propriety}")

    def _rounding(self, centre: Array, ray: Array) -> float:
        """Below this, a mean divergence that is taken from the averages loses three digits."""
        groups, theta = self.interior, self.interior.estimates
        sizes = np.append(groups.sum(np.abs(theta)), groups.sum(np.abs(self.model.A(theta))))
        return float(1 + abs(self.model.A(centre)[0]) + np.abs(ray) @ sizes / groups.p) / 300


def schwarz(groups: Groups) -> float:
    """BIC: the maximised log-likelihood, less (k / 2) Σ log n_i."""
    likelihood, boundary = groups.log_likelihood(groups.anchors), groups.boundary
    if len(boundary):
        likelihood += boundary.sum(supremum_gap(groups.model, boundary.totals))
    if not math.isfinite(likelihood):
        raise Undefined("a group's likelihood is unbounded: it has too few distinct values")
    return float(likelihood - groups.model.k / 2 * groups.sum(np.log(groups.n)))
