"""Each group's estimate and rank, if the groups differ."""

from typing import Any

import numpy as np

from symgbic.engine.base import Array, Undefined, inverse_root
from symgbic.engine.numerics.condense import distinct_index
from symgbic.engine.posterior.draws import (
    quadrature_nodes,
)
from symgbic.engine.posterior.hyperparameters import GivenShared, HyperPosterior
from symgbic.engine.posterior.ranks import rank_quantiles
from symgbic.engine.posterior.shrunken import (
    NoMean,
    Shrunken,
    Stratum,
    shrink,
)
from symgbic.engine.response.scale import Response
from symgbic.engine.result import computed, optional

#: Groups times values of the shared unknowns. Many groups leave those little room to matter.
_MOST_MIXTURES = 8000


class GroupEstimates(HyperPosterior):
    @computed
    def _distinct(self) -> tuple[Array, Array]:
        """The first of each set of equal groups, and each group's index among those."""
        return distinct_index(np.vstack([x.groups.totals for _, _, x in self._conditionals[:2]]))

    def _strata_for(self, median: bool) -> list[Stratum]:
        first, strata = self._distinct[0], []
        for j, share in _thinned(self._conditionals, max(_MOST_MIXTURES // len(first), 1)).items():
            _, values, given = self._conditionals[j]
            totals, response = given.groups.totals[:, first], Response(given.groups, values, median)
            hyper = self._draws[j], quadrature_nodes(given.integral)
            strata.append(Stratum(share, totals, *hyper, response, self._units[j]))
        return strata

    @computed
    def _mean_strata(self) -> list[Stratum]:
        return self._strata_for(median=False)

    @computed
    def _shrunken(self) -> tuple[Shrunken, list[Stratum]]:
        """For each distinct group. The strata are for y's median if it may have no mean."""
        model = self._likeliest.data.model
        try:
            return shrink(model, self._mean_strata, self._levels), self._mean_strata
        except NoMean:
            return shrink(model, strata := self._strata_for(median=True), self._levels), strata

    @computed
    def _strata(self) -> list[Stratum]:
        """Where y is its own statistic it has a mean, and the groups need not be estimated."""
        return self._mean_strata if self._likeliest.data.model.linear else self._shrunken[1]

    @computed
    def groups(self) -> dict[str, Array]:
        """A table by column. `median_y`, `lower_y` and `upper_y` are on the scale of y.

        `raw`, `estimate`, `median`, `lower` and `upper` are for the mean of ψ(y). `theta` and
        `theta_sd` give the normal approximation; they are NaN for a boundary group.
        """
        (shrunken, strata), index = self._shrunken, self._distinct[1]
        data, response = self._likeliest.groups, strata[0].response
        model, totals, own = data.model, data.from_origin(data.totals), response.groups
        theta = data.theta_from_origin(data.estimates)
        root = inverse_root(data.r * model.variance(theta))
        lower, median, upper = shrunken.quantiles[1:-1, :, index]
        columns = {
            "raw": self._units[0] * totals[:-1] / totals[-1],
            "estimate": shrunken.mean[:, index],
            "lower": lower[: model.k],
            "upper": upper[: model.k],
            "theta": theta,
            "theta_sd": np.sqrt(np.square(root).sum(1)),
            "median": median[: model.k],
            "raw_y": response(own.estimates, own.totals[:-1] / own.r),
            "median_y": median[model.k :],
            "lower_y": lower[model.k :],
            "upper_y": upper[model.k :],
        }
        if self.scale_y and self.scale_y["varies"] and not model.angles:
            low, rank, high = rank_quantiles(
                strata, index, shrunken.quantiles[:, model.k :], self._levels
            )
            columns |= {"rank": rank, "rank_lower": low, "rank_upper": high}
        table = {"group": data.labels, "observations": data.n}
        for name, rows in columns.items():
            table |= {f"{name}{j + 1 if len(rows) > 1 else ''}": row for j, row in enumerate(rows)}
        return table

    @optional
    def scale_y(self) -> dict[str, Any]:
        """What `median_y` estimates: a `measure` of y, `per` unit of some known quantities and `at`
        values of others; whether it `varies` with θ, and whether it is `complete` and settles θ.
        """
        shrunken, response = self._shrunken[0], self._strata[0].response
        model = response.model
        if np.isnan(shrunken.quantiles[1:-1, model.k :]).any():
            reason = "the density of y could not be integrated for some groups"
            if model.columns > 1:
                reason = "y is a vector whose mean does not follow from that of its statistics"
            if np.isnan([*response.at.values()]).any():
                reason = "this summary lacks its known quantities. Summarize the rows again"
            raise Undefined(reason)
        return {
            "measure": response.measure,
            "per": response.per,
            "at": response.at,
            "varies": response.constant is None,
            "complete": response.complete,
        }

    @optional
    def p_D(self) -> float:
        """The effective number of parameters of Spiegelhalter et al. (2002), on the scale of θ."""
        if self._is_shared:
            raise Undefined("a quantity is shared and unknown. Set it to get this")
        shrunken, index = self._shrunken[0], self._distinct[1]
        return float(-2 * self._likeliest.groups.sum(shrunken.drop[index]))

    @optional
    def dic(self) -> float:
        """The deviance at the posterior mean of θ, plus 2 p_D. Smaller is better."""
        if self.p_D is None:
            raise Undefined(self.reasons["p_D"])
        shrunken, index = self._shrunken[0], self._distinct[1]
        return float(
            2 * self.p_D - 2 * self._likeliest.groups.log_likelihood(shrunken.theta[:, index])
        )


def _thinned(conditionals: list[GivenShared], most: int) -> dict[int, float]:
    """Shares by index, likeliest first, for at most so many values of the shared unknowns."""
    shares = np.array([share for share, _, _ in conditionals])
    if len(shares) > most:
        order = np.lexsort(np.transpose([[*values.values()] for _, values, _ in conditionals]))
        chosen = order[np.searchsorted(np.cumsum(shares[order]), (np.arange(most) + 0.5) / most)]
        shares = np.bincount(chosen) / most
    return {j: share for j, share in enumerate(shares.tolist()) if share}
