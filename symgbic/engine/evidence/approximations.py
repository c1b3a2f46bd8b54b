"""GBIC, Laplace and BIC, after Chakrabarti and Ghosh.

*A generalization of BIC for the general exponential family*, J. Statist. Plann. Inference.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from symgbic.engine.base import EPS, Array, log_det, solve
from symgbic.engine.data.groups import Groups
from symgbic.engine.evidence.marginal import log_evidence_given
from symgbic.engine.family.conjugate import is_proper, log_normaliser, log_prior, prior_moments
from symgbic.engine.family.likelihood import divergence, group_mle, supremum_gap
from symgbic.engine.priors.hyperpriors import Hyperprior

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
        return ~np.isnan(self.groups.estimates[0])

    @cached_property
    def interior(self) -> Groups:
        """The groups that have a finite θ̂_i."""
        return self.groups if self.is_interior.all() else self.groups.select(self.is_interior)

    @cached_property
    def boundary(self) -> Groups:
        return self.groups.select(~self.is_interior)

    @cached_property
    def _tied(self) -> Approximations:
        """The same sums from fewer terms, where groups have equal totals."""
        return Approximations(self.groups.tied, self.basis)

    @cached_property
    def _A(self) -> Array:
        return self.groups.model.A(self.interior.anchors)

    @cached_property
    def _averages(self) -> Array:
        """Of (θ̂_i, A(θ̂_i)), over the interior groups."""
        groups = self.interior
        return np.append(groups.sum(groups.anchors), groups.sum(self._A)) / groups.p

    def gbic(self) -> float:
        """Equation (9); under Zellner–Siow, where s = 1, it is equation (46)."""
        s = len(self.information)
        return self.first_stage() - s / 2 * math.log(self._tied.interior.p)

    def first_stage(self) -> float:
        """Σ log Î_i at (α̂, β̂): Laplace's method on each θ_i."""
        return sum(self.first_stage_terms.values())

    def first_stage_error(self) -> float:
        """Σ log(Î_i / I_i) at (α̂, β̂)."""
        return self.first_stage() - log_evidence_given(self.groups, self.hyper)[0]

    @cached_property
    def first_stage_terms(self) -> dict[str, float]:
        model, tied = self.groups.model, self._tied
        groups, theta = tied.interior, tied.interior.anchors
        return {
            "prior": tied._log_prior(self.hyper),
            "curvature": -float(groups.sum(log_det(groups.r * model.variance(theta)))) / 2,
            "gaussian": groups.p * model.k / 2 * _LOG_2PI,
            "boundary": tied._boundary_terms(self.hyper),
            "likelihood": tied.groups.log_likelihood(tied.groups.anchors),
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
        model, groups = self.groups.model, self._tied.interior
        if not len(groups):
            raise Undefined("every group's MLE is on the boundary, so (7) and (8) have no data")
        theta = groups.anchors
        average = self._tied._averages[:-1, None]
        centre = average if self.basis is None else group_mle(model, self.basis)
        # The spread of the θ̂_i is about k / (2β), and β̂ is infinite without any.
        spread, extremes = self._tied._spread(centre), np.array([theta.min(1), theta.max(1)]).T
        if not spread > 0 or (np.abs(extremes - centre) <= 1e3 * EPS * np.abs(centre)).all():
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

    def _spread(self, centre: Array) -> float:
        """The mean divergence of the θ̂_i from `centre`."""
        model, groups = self.groups.model, self.interior
        theta, mean, at_centre = groups.anchors, model.mean(centre)[:, 0], model.A(centre)[0]
        plain = at_centre - self._averages[-1] - mean @ (self._averages[:-1] - centre[:, 0])
        size = abs(at_centre) + np.abs(mean) @ (groups.sum(np.abs(theta)) / groups.p)
        size += groups.sum(np.abs(self._A)) / groups.p
        # With fewer than three digits lost to cancellation, the averages suffice.
        if plain > (size + 1) / 300:
            return float(plain)
        return float(groups.sum(divergence(model, centre, theta)) / groups.p)

    def _log_prior(self, hyper: Array) -> float:
        """Σ log π(θ̂_i | α, β), over the interior groups."""
        model, groups = self.groups.model, self.interior
        log_C, error = log_normaliser(model, hyper[:, None], 1e-13)
        if error[0] * groups.p < 1e-7:
            return float(groups.p * (log_C[0] + hyper @ self._averages))
        return float(groups.sum(log_prior(model, hyper[:, None], groups.anchors, careful=True)[0]))

    def _boundary_terms(self, hyper: Array) -> float:
        """Boundary groups' exact terms at (α̂, β̂), less their likelihood at the anchors."""
        if self.interior is self.groups:
            return 0.0
        alone = replace(self.boundary, log_h=0.0, log_h_size=0.0, log_anchored=None)
        return log_evidence_given(alone, hyper)[0] - alone.log_likelihood(alone.anchors)
