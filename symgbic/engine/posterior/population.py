"""What the data say of the population of groups: its centre, its spread and a new member."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import special

from symgbic.engine.base import Array, Numbers, Undefined
from symgbic.engine.family.conjugate import prior_mode
from symgbic.engine.posterior.draws import weighted_quantiles
from symgbic.engine.posterior.joint import (
    POINTS_POWER,
    affordable_draws,
    conjugates,
    draw_y,
    interval_of,
    joint_draws,
    picked,
    stratified_levels,
    y_at,
)
from symgbic.engine.posterior.shrunken import Stratum, mixed_quantiles
from symgbic.engine.priors.half_cauchy import HalfCauchy
from symgbic.engine.response.scale import Response

#: How many draws of (α, β) are used, over all values of the shared unknowns.
_POPULATION_DRAWS = 16_384
#: One standard deviation on each side, were the groups normal.
_ONE_DEVIATION = np.array([0.158655, 0.841345])
#: At how many draws of (α, β) the groups' spread is found, where two quantiles of θ give it and
#: where they do not, and from how many values of θ in that case.
_TYPICAL_DRAWS, _TYPICAL_POINTS = (2048, 256), 64
#: The groups' own spread is taken from at most this many.
_TYPICAL_GROUPS = 2000
#: The most draws of (α, β) for a new group, and how many draws of it each gives.
_NEW_DRAWS, _NEW_REPLICATES = 2048, 8
#: The groups outspread the prior if they pass by this factor its spread at ten times the τ.
_OUTSPREAD = 1.25
#: On these scales each kind of departure is a difference.
_SCALES: dict[str, Callable[[Array], Array]] = {
    "odds ratio": special.logit,
    "ratio": np.log,
    "difference": np.asarray,
}


class Population:
    def __init__(self, strata: Sequence[Stratum], levels: Array) -> None:
        self.strata, self.levels, self.response = strata, levels, strata[0].response
        count = 2 ** int(np.log2(max(_POPULATION_DRAWS / len(strata), 1024)))
        self.draws = [each.draws.first(count) for each in strata]
        modes = [prior_mode(self.response.model, each.hyper) for each in self.draws]
        self.centres = [centre for centre, _ in modes]
        shares = [x.share * own.weights for x, own in zip(strata, self.draws, strict=True)]
        self.weights = np.concatenate(shares)
        if self.weights @ ~np.concatenate([exists for _, exists in modes]) > levels[0] / 10:
            raise Undefined("the hyperprior allows priors that have no centre")

    def centre(self) -> Array:
        """Quantiles of y's mean at the prior's centre, with a last axis over y's columns."""
        pairs = zip(self.strata, self.centres, strict=True)
        values = np.hstack([each.response(x, each.response.model.mean(x)) for each, x in pairs])
        return mixed_quantiles(values[:, None], self.weights[None], self.levels, self.response)[
            ..., 0
        ]

    def spread(self) -> Array:
        """Quantiles of τ."""
        each = zip(self.strata, self.centres, self.draws, strict=True)
        values = [_unit(stratum, centre) / draws.hyper[-1] for stratum, centre, draws in each]
        return weighted_quantiles(np.sqrt(np.concatenate(values)), self.weights, self.levels)

    def typical(self, index: Array) -> dict[str, Any]:
        """How far a group typically lies from the centre. A conjugate prior need not spread as τ
        says, so this is read from its quantiles. `index` is each group's among the distinct ones.
        """
        response, model = self.response, self.response.model
        if model.columns > 1:
            raise Undefined("y has several columns")
        kind = "odds ratio" if model.discrete and tuple(response.ends) == (0, 1) else "ratio"
        kind = kind if response.ends[0] >= 0 else "difference"
        scale = _SCALES[kind]

        def deviations(response: Response, hyper: Array) -> Array:
            low, high = scale(_one_deviation(response, hyper))
            # Both ends have left floating point, or y has no mean at them.
            return np.asarray(np.nan_to_num(np.abs(high - low) / 2, nan=np.inf, posinf=np.inf))

        picks = [*picked(self.strata, _TYPICAL_DRAWS[not response.ordered])]
        sizes = np.concatenate([deviations(each.response, hyper) for each, _, hyper in picks])
        ends = np.quantile(sizes, self.levels, method="inverted_cdf")
        stratum, _, hyper = picks[0]
        middle = hyper[:, [hyper.shape[1] // 2]]
        totals = stratum.totals[:, index[:: len(index) // _TYPICAL_GROUPS + 1]]
        own = scale(y_at(stratum.response, prior_mode(model, middle + totals)[0]))
        capped = own.std() > _OUTSPREAD * deviations(stratum.response, middle / 100)[0]
        found = interval_of(ends if kind == "difference" else np.exp(ends))
        return {"kind": kind, **found, "capped": bool(capped)}


def new_group_quantiles(strata: Sequence[Stratum], levels: Array) -> Array:
    """With a last axis over y's columns."""
    cells = stratified_levels(min(affordable_draws(strata, 1), _NEW_DRAWS), _NEW_REPLICATES, 2**0.5)
    draws = joint_draws(strata, None, cells[None]).reshape(-1, 1, cells.size)
    weights = np.full((1, cells.size), 1 / cells.size)
    return mixed_quantiles(draws, weights, levels, strata[0].response)[..., 0]


def _one_deviation(response: Response, hyper: Array) -> Array:
    """Two rows: the quantiles of y's mean that are so far from the middle of each prior."""
    count = hyper.shape[1]
    if response.ordered:
        return np.asarray(draw_y(response, hyper, np.tile(_ONE_DEVIATION, (count, 1)))[0].T)
    if response.model.k == 1:
        y = draw_y(response, hyper, stratified_levels(count, _TYPICAL_POINTS, 0))[0]
        return np.quantile(y, _ONE_DEVIATION, axis=1, method="hazen")
    found = np.empty((2, count))
    for some in conjugates(response, hyper).on_points(POINTS_POWER, 0):
        y = y_at(response, some.theta)[0]
        found[:, some.members] = weighted_quantiles(y, some.masses, _ONE_DEVIATION)
    return found


def _unit(stratum: Stratum, centre: Array) -> Numbers:
    return HalfCauchy(stratum.response.groups.informative).unit(centre)
