"""The first stage's error as the expansion in 1 / r predicts it, with no data drawn."""

import contextlib
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symgbic.engine.base import Array, ConvergenceError, Undefined
from symgbic.engine.evidence.approximations import Approximations
from symgbic.engine.family.conjugate import log_normaliser
from symgbic.engine.family.correction import signed_correction
from symgbic.engine.family.likelihood import group_mle
from symgbic.planning.scenario import Scenario


@dataclass(frozen=True, eq=False)
class Prediction:
    """Whole studies are drawn, because c may have no mean and its sum no normal limit."""

    scenario: Scenario

    @np.errstate(all="ignore")
    def error(self, r: float) -> float:
        """The quantile of |Σ log(Î_i / I_i)|. A study that GBIC cannot fit counts as infinite."""
        scenario, (total, beta) = self.scenario, self._studies
        size, beta = r * scenario.size, np.maximum(beta, 0)
        # A sharp prior is nearly Gaussian, and there the fit cancels the 1 / r term. This is what
        # is left for a Gaussian, and it is of order 1 / r².
        x = beta / (size + beta)
        rest = scenario.p * scenario.model.k / 2 * (np.log1p(x) - x / (1 + x))
        errors = np.maximum(np.abs(rest - total / size), rest)
        return scenario.quantile(np.where(np.isnan(errors), np.inf, errors))

    @np.errstate(all="ignore")
    def boundary_chance(self, r: int) -> float | None:
        """The exact chance that some group has no MLE. None for k > 1, which has no formula."""
        scenario, model, sampler = self.scenario, self.scenario.model, self.scenario.sampler
        if model.k > 1 or model.columns > 1:
            return None
        chance = 0.0
        for end in filter(math.isfinite, sampler.ends if model.discrete else ()):
            y = np.array([[end]])
            totals = r * sampler.statistics(y)
            if np.isnan(group_mle(model, totals)).any():
                both = scenario.hyper[:, None] + totals * [0, 1]
                prior, posterior = log_normaliser(model, both)[0]
                chance += float(np.exp(r * sampler.log_h(y).item() + prior - posterior))
        return 1.0 if chance >= 1 else abs(math.expm1(scenario.p * math.log1p(-chance)))

    def suffices(self, r: int) -> bool:
        boundary = self.boundary_chance(r) or 0.0
        return self.error(r) <= self.scenario.tolerance and boundary <= 1 - self.scenario.confidence

    @cached_property
    @np.errstate(all="ignore")
    def _studies(self) -> Array:
        """Σ c and β̂ of each study, in the limit where θ̂_i = θ_i."""
        scenario, model = self.scenario, self.scenario.model
        found = np.full((2, scenario.studies), np.nan)
        for study in range(scenario.studies):
            theta = scenario.theta(study)
            groups = scenario.summary(np.vstack([model.mean(theta), np.ones(scenario.p)]))
            with contextlib.suppress(Undefined, ConvergenceError):
                fit = Approximations(groups)
                found[:, study] = signed_correction(model, theta, fit.hyper).sum(), fit.hyper[-1]
        return found
