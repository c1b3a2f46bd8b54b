"""Variations on a chosen hyperprior. Each can be given wherever a hyperprior can."""

from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from symgbic.engine.base import Array, Components, stack
from symgbic.engine.data.groups import Groups
from symgbic.engine.evidence.approximations import Undefined
from symgbic.engine.family.conjugate import is_proper
from symgbic.engine.priors.hyperpriors import Chart, Explicit, Hyperprior, choose_hyperprior


@dataclass(frozen=True)
class MaybeImproper:
    """A posterior can do without the normalising constant that the evidence needs."""

    choice: Any

    def set_up(self, groups: Groups, null: Array | None) -> Hyperprior:
        return choose_hyperprior(groups, self.choice, null, normalised=False)


@dataclass(frozen=True)
class Rescaled:
    """The prior spread of the groups times `spread`: (α, β) is divided by its square."""

    choice: Any
    spread: float

    def set_up(self, groups: Groups, null: Array | None) -> Hyperprior:
        prior = copy(choose_hyperprior(groups, self.choice, null))
        if isinstance(prior, Explicit):
            points = np.hstack([prior.density.probes(cell) for cell in prior.density.cells])
            if not is_proper(groups.model, points / self.spread**2).all():
                raise Undefined("the region would reach improper priors")
        prior.spread = self.spread
        prior.charts = [
            Chart(partial(self._from_line, chart), partial(self._to_line, chart))
            for chart in prior.charts
        ]
        return prior

    def _from_line(self, chart: Chart, u: Components, careful: bool) -> tuple[list[Any], Any, Any]:
        hyper, log_weight, error = chart.from_line(u, careful)
        return [part / self.spread**2 for part in hyper], log_weight, error

    def _to_line(self, chart: Chart, hyper: Array) -> list[Any]:
        return chart.to_line(stack(hyper) * self.spread**2)
