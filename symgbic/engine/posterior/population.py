"""What the data say of the population of groups: its centre, its spread and a new member."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from symgbic.engine.base import Array, Undefined
from symgbic.engine.family.conjugate import prior_mode
from symgbic.engine.posterior.draws import weighted_quantiles
from symgbic.engine.posterior.joint import draw_y
from symgbic.engine.posterior.shrunken import Stratum, mixed_quantiles
from symgbic.engine.priors.half_cauchy import HalfCauchy

#: How many draws of (α, β) are used, over all values of the shared unknowns.
_POPULATION_DRAWS = 16_384
#: One standard deviation on each side, were the groups normal.
_ONE_DEVIATION = 0.158655, 0.841345
#: How many draws show the spread of the groups at one τ.
_SPREAD_DRAWS = 256
#: The groups outspread the prior if they pass by this factor its spread at ten times the τ.
_OUTSPREAD = 1.25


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

    def typical(self, medians: Array) -> dict[str, Any]:
        """How far a group typically lies from the centre, at τ's quantiles. A conjugate prior need
        not spread as τ says, so this is read from its quantiles. `medians` are the groups' own.
        """
        model, draws = self.response.model, self.draws[0]
        if model.columns > 1 or model.angles:
            raise Undefined("y is not one number on a line")
        weights = np.tile(draws.weights, (model.k, 1))
        centre = weighted_quantiles(self.centres[0], weights, np.array([0.5])).T
        tau = self.spread()
        beta = _unit(self.strata[0], centre) / np.square([*tau, 10 * tau[-1]])
        levels = np.tile((np.arange(_SPREAD_DRAWS) + 0.5) / _SPREAD_DRAWS, (len(beta), 1))
        (y,) = draw_y(self.response, np.vstack([model.mean(centre) * beta, beta]), levels)
        low, high = np.quantile(y, _ONE_DEVIATION, axis=1)
        kind, values = "difference", np.concatenate([low, high, medians])
        if (model.k > 1 or model.mean_range is not None) and y.min() >= 0 < medians.min():
            bounded = model.mean_range is not None and np.isfinite(model.mean_range).all()
            kind = "odds ratio" if model.discrete and bounded and y.max() <= 1 else "ratio"
            values = np.log(values / (1 - values) if kind == "odds ratio" else values)
        low, high, own = np.split(values, [len(low), 2 * len(low)])
        *sizes, limit = (high - low) / 2
        ends = dict(
            zip(
                ("lower", "median", "upper"),
                sizes if kind == "difference" else np.exp(sizes),
                strict=True,
            )
        )
        return {
            "kind": kind,
            **{name: float(x) for name, x in ends.items()},
            "capped": bool(own.std() > _OUTSPREAD * limit),
        }


def _unit(stratum: Stratum, centre: Array) -> Any:
    return HalfCauchy(stratum.response.groups.informative).unit(centre)
