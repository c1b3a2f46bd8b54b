"""The first stage's error as the expansion in 1 / r predicts it, with no data drawn."""

import contextlib
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symgbic.engine.base import Array, ConvergenceError
from symgbic.engine.evidence.approximations import Undefined
from symgbic.engine.family.conjugate import log_normaliser
from symgbic.engine.family.correction import signed_correction
from symgbic.engine.family.likelihood import group_mle
from symgbic.planning.design import Scenario


@dataclass(frozen=True, eq=False)
class Prediction:
    """Whole studies are drawn, because c may have no mean and its sum no normal limit."""

    design: Scenario

    @np.errstate(all="ignore")
    def error(self, r: float) -> float:
        """The quantile of |Σ log(Î_i / I_i)|. A study that GBIC cannot fit counts as infinite."""
        design, (total, beta) = self.design, self._studies
        size, beta = r * design.size, np.maximum(beta, 0)
        # A sharp prior is nearly Gaussian, and there the fit cancels the 1 / r term. This is what
        # is left for a Gaussian, and it is of order 1 / r².
        x = beta / (size + beta)
        rest = design.p * design.model.k / 2 * (np.log1p(x) - x / (1 + x))
        errors = np.maximum(np.abs(rest - total / size), rest)
        return design.quantile(np.where(np.isnan(errors), np.inf, errors))

    @np.errstate(all="ignore")
    def boundary_chance(self, r: int) -> float | None:
        """The exact chance that some group has no MLE. None for k > 1, which has no formula."""
        design, model, sampler = self.design, self.design.model, self.design.sampler
        if model.k > 1 or model.columns > 1:
            return None
        chance = 0.0
        for end in filter(math.isfinite, sampler.ends if model.discrete else ()):
            y = np.array([[end]])
            totals = r * sampler.statistics(y)
            if np.isnan(group_mle(model, totals)).any():
                both = design.hyper[:, None] + totals * [0, 1]
                prior, posterior = log_normaliser(model, both)[0]
                chance += float(np.exp(r * sampler.log_h(y).item() + prior - posterior))
        return 1.0 if chance >= 1 else abs(math.expm1(design.p * math.log1p(-chance)))

    def suffices(self, r: int) -> bool:
        boundary = self.boundary_chance(r) or 0.0
        return self.error(r) <= self.design.tolerance and boundary <= 1 - self.design.confidence

    @cached_property
    @np.errstate(all="ignore")
    def _studies(self) -> Array:
        """Σ c and β̂ of each study, in the limit where θ̂_i = θ_i."""
        design, model = self.design, self.design.model
        found = np.full((2, design.studies), np.nan)
        for study in range(design.studies):
            theta = design.theta(study)
            fit = design.fit(np.vstack([model.mean(theta), np.ones(design.p)]))
            with contextlib.suppress(Undefined, ConvergenceError):
                found[:, study] = signed_correction(model, theta, fit.hyper).sum(), fit.hyper[-1]
        return found
