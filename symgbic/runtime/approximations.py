"""GBIC, Laplace and BIC, after Chakrabarti and Ghosh.

*A generalization of BIC for the general exponential family*, J. Statist. Plann. Inference.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from symgbic.runtime.base import EPS, Array, log_det, solve
from symgbic.runtime.conjugate import is_proper, log_prior, prior_moments
from symgbic.runtime.groups import Groups
from symgbic.runtime.hyperpriors import Hyperprior
from symgbic.runtime.likelihood import divergence, group_mle, supremum_gap
from symgbic.runtime.marginal import log_marginal

_LOG_2PI = math.log(2 * math.pi)


class Undefined(Exception):
    """A quantity does not exist for these data. The message says why."""


@dataclass(frozen=True, eq=False)
class Approximations:
    """`basis` spans the free hyperparameters: all of them, or Zellner–Siow's one."""

    groups: Groups
    basis: Array | None

    @cached_property
    def is_interior(self) -> Array:
        return ~np.isnan(group_mle(self.groups.model, self.groups.totals)[0])

    @cached_property
    def interior(self) -> Groups:
        """The groups that have a finite θ̂_i."""
        return self.groups if self.is_interior.all() else self.groups.select(self.is_interior)

    @cached_property
    def boundary(self) -> Groups:
        return self.groups.select(~self.is_interior)

    def gbic(self) -> float:
        """Equation (9); under Zellner–Siow, where s = 1, it is equation (46)."""
        s = len(self.information)
        return self.first_stage() - s / 2 * math.log(self.interior.p)

    def first_stage(self) -> float:
        """Σ log Î_i at (α̂, β̂): Laplace's method on each θ_i."""
        return sum(self.first_stage_terms.values())

    def first_stage_error(self) -> float:
        """Σ log(Î_i / I_i) at (α̂, β̂)."""
        return self.first_stage() - log_marginal(self.groups, self.hyper)[0]

    @cached_property
    def first_stage_terms(self) -> dict[str, float]:
        model, groups, theta = self.groups.model, self.interior, self.interior.anchors
        return {
            "prior": float(groups.sum(self._log_prior(theta))),
            "curvature": -float(groups.sum(log_det(groups.r * model.variance(theta)))) / 2,
            "gaussian": groups.p * model.k / 2 * _LOG_2PI,
            "boundary": self._boundary_terms(),
            "likelihood": self.groups.log_likelihood(self.groups.anchors),
        }

    def laplace(self, hyperprior: Hyperprior) -> float:
        """Equation (4), which is GBIC + C₁."""
        log_hyperprior = hyperprior.log_density(self.hyper)
        if not log_hyperprior > -math.inf:
            raise Undefined("the solution of (7) and (8) is outside the hyperprior's region")
        s = len(self.information)
        return (
            self.gbic() + s / 2 * _LOG_2PI + log_hyperprior - float(log_det(self.information)) / 2
        )

    def bic(self) -> float:
        """The maximised log-likelihood, less (k / 2) Σ log n_i."""
        groups = self.groups
        likelihood = groups.log_likelihood(groups.anchors)
        if len(self.boundary):
            likelihood += self.boundary.sum(supremum_gap(groups.model, self.boundary.totals))
        if not math.isfinite(likelihood):
            raise Undefined("a group's likelihood is unbounded: it has too few distinct values")
        return float(likelihood - groups.model.k / 2 * groups.sum(np.log(groups.n)))

    @property
    def hyper(self) -> Array:
        """(α̂, β̂), for y measured from the summary's origin."""
        return self._solution[0]

    @property
    def information(self) -> Array:
        """M₁, the Hessian of −log C along the `axes`."""
        return self._solution[1]

    @property
    def axes(self) -> Array:
        """A column for each free hyperparameter. They are sheared, which keeps volumes."""
        return self._solution[2]

    @cached_property
    def _solution(self) -> tuple[Array, Array, Array]:
        """Solve (7) and (8): the prior's mean of (θ, A(θ)) equals its average over the θ̂_i."""
        model, groups = self.groups.model, self.interior
        if not len(groups):
            raise Undefined("every group's MLE is on the boundary, so (7) and (8) have no data")
        theta = groups.anchors
        average = groups.sum(theta)[:, None] / groups.p
        centre = average if self.basis is None else group_mle(model, self.basis)
        # The spread of the θ̂_i is about k / (2β), and β̂ is infinite without any.
        spread = groups.sum(divergence(model, centre, theta)) / groups.p
        if not spread > 0 or (np.abs(theta - centre) <= 1e3 * EPS * np.abs(centre)).all():
            raise Undefined("the groups' MLEs do not differ, so (7) and (8) have no solution")
        target = np.append(groups.sum(theta - centre) / groups.p, -spread)
        # Newton's steps are taken across the ray of priors that are centred there, and along it.
        axes = np.eye(model.k + 1)
        axes[:-1, -1:] = model.mean(centre)
        free = slice(None) if self.basis is None else slice(-1, None)
        hyper, previous = axes[:, -1] * (model.k / (2 * spread)), math.inf
        for _ in range(300):
            mean, covariance = prior_moments(model, hyper, centre)
            gradient, information = (target - mean)[free], covariance[free, free]
            step = solve(information[:, :, None], gradient[:, None])[:, 0]
            decrement = float(step @ gradient)
            if not decrement >= 0:
                break
            # Rounding ends the quadratic convergence before zero is reached.
            if decrement < 1e-22 or previous / 2 < decrement < 1e-8:
                return hyper, information, axes[:, free]
            previous, damping = decrement, 1 + math.sqrt(decrement) * (decrement > 0.01)
            move = axes[:, free] @ step / damping
            for _ in range(25):
                if is_proper(model, hyper + 1.2 * move):
                    break
                move /= 2
            # A step that the edge of propriety cuts this short is heading out of the region.
            if np.abs(move).max() < 1e-6 * np.abs(axes[:, free] @ step).max() / damping:
                break
            hyper = hyper + move
        raise Undefined(f"(7) and (8) have no solution that can be found where {model.propriety}")

    def _log_prior(self, theta: Array) -> Array:
        model, hyper = self.groups.model, self.hyper[:, None]
        value, error = log_prior(model, hyper, theta, careful=False)
        if error[0] * self.groups.p < 1e-7:
            return value
        return log_prior(model, hyper, theta, careful=True)[0]

    def _boundary_terms(self) -> float:
        """Boundary groups' exact terms at (α̂, β̂), less their likelihood at the anchors."""
        if not len(self.boundary):
            return 0.0
        alone = replace(self.boundary, log_h=0.0, log_h_size=0.0, log_anchored=None)
        return log_marginal(alone, self.hyper)[0] - alone.log_likelihood(alone.anchors)
