"""What the data say of the hyperparameters and any shared unknowns, if the groups differ."""

from collections.abc import Callable
from typing import Any

import numpy as np

from symgbic.engine.base import Array, ConvergenceError, InputError, Undefined
from symgbic.engine.evidence.conjugate import ConjugateEvidence
from symgbic.engine.evidence.exact import Piece
from symgbic.engine.posterior.draws import (
    Draws,
    draw_hyperparameters,
    weighted_quantiles,
)
from symgbic.engine.posterior.empirical import maximise_marginal
from symgbic.engine.posterior.joint import interval_of
from symgbic.engine.posterior.options import interval_levels
from symgbic.engine.posterior.piling import piled_edges
from symgbic.engine.posterior.terms import gbic_less_bic, laplace_terms, stochastic_complexity
from symgbic.engine.priors.box import OnRegion
from symgbic.engine.priors.explicit import Explicit
from symgbic.engine.priors.half_cauchy import FlatCentre, HalfCauchy
from symgbic.engine.result import Result, computed, optional

#: A value of the shared unknowns with less than this share of the likeliest's weight is dropped.
_LEAST_STRATUM = 1e-4
#: There are 2^this draws: a quarter as many if each is costly, and again for each stratum.
_DRAWS_POWER = 14
#: A posterior with more than the second's mass beyond this, on the line, is improper.
_END_OF_FLOATS, _RUNAWAY_MASS = 200, 1e-6
_SPREADS = (0.25, 0.5, 1.0, 2.0, 4.0)
_FACTORS = "log_bf_pooled", "log_bf_null", "log_bf_mean"

#: A share of the posterior, the shared unknowns' values, and the evidence given those.
GivenShared = tuple[float, dict[str, float], ConjugateEvidence]


class HyperPosterior(Result):
    """`under` gives the evidence, and takes the options of `evidence_under`."""

    @np.errstate(all="ignore")
    def __init__(self, under: Callable[..., ConjugateEvidence], level: float) -> None:
        self._levels = interval_levels(level)
        self.level, self._under, self._result = level, under, under(estimating=True)
        self._conditionals = self._condition(self._result)
        _, values, self._likeliest = self._conditionals[0]
        self._is_shared = bool(values)

    @staticmethod
    def _condition(result: ConjugateEvidence) -> list[GivenShared]:
        """The values of the shared unknowns that carry weight, likeliest first."""
        try:
            found = sorted(result.conditionals, key=lambda each: -each[0])
            pieces = found[0][2].integral.pieces
        except ConvergenceError:
            if not (isinstance(result.prior, Explicit) and result.prior.improper):
                raise
            pieces = []
        # A flat centre always has a proper posterior, though two groups give it long tails.
        doubtful = pieces and isinstance(prior := found[0][2].prior, Explicit) and prior.improper
        if not pieces or (doubtful and any(map(_runs_away, pieces))):
            raise InputError(
                "The hyperprior is improper, and with these data so is the posterior. Bound the "
                "region, or give a density that decays faster."
            )
        kept = [each for each in found if each[0] > _LEAST_STRATUM * found[0][0]]
        total = sum(each[0] for each in kept)
        return [(share / total, values, given) for share, values, given in kept]

    @computed
    def _draws(self) -> list[Draws]:
        power = _DRAWS_POWER - 2 * self._likeliest.integral.costly - 2 * self._is_shared
        # With seeds of their own, the errors of the strata average out.
        each = enumerate(self._conditionals)
        return [draw_hyperparameters(given.integral, power, j) for j, (_, _, given) in each]

    @computed
    def _units(self) -> list[float]:
        """Where a shared unknown scales the size alone, a mean is given for one observation."""
        each = [given.data for _, _, given in self._conditionals]
        if len(each) == 1 or not np.allclose(each[0].totals[:-1], each[1].totals[:-1], 1e-12, 0):
            return [1.0] * len(each)
        return [float(data.sum(data.r) / data.sum(data.n)) for data in each]

    @property
    def hyperprior(self) -> str:
        return self._likeliest.hyperprior

    @computed
    def sample(self) -> dict[str, Array]:
        """Draws with their `weight`: α, β, the prior's `centre` α / β, and the median group's
        `shrinkage` β / (β + r̄).
        """
        parts = []
        for (share, _, given), draws, unit in zip(
            self._conditionals, self._draws, self._units, strict=True
        ):
            held = draws.first(len(draws.weights))
            *alpha, beta = given.data.from_origin(held.hyper)
            shrinkage = beta / (beta + given.data.median_size)
            centre = (unit * each / beta for each in alpha)
            parts.append([*alpha, beta, *centre, shrinkage, share * held.weights])
        names = self._likeliest.data.model.hyperparameters
        centres = [name.replace("alpha", "centre") for name in names[:-1]]
        return dict(zip([*names, *centres, "shrinkage", "weight"], np.hstack(parts), strict=True))

    @computed
    def quantiles(self) -> dict[str, dict[str, float]]:
        """The median and the central interval of each quantity in `sample`."""
        sample = dict(self.sample)
        weights = sample.pop("weight")
        found = {name: weighted_quantiles(x, weights, self._levels) for name, x in sample.items()}
        return {name: interval_of(ends) for name, ends in found.items()}

    @optional
    def means(self) -> dict[str, float]:
        """The posterior means of α and β."""
        if not self._likeliest.prior.bounded:
            raise Undefined("on an unbounded region they may be infinite")
        total = sum(
            share * given.data.from_origin(given.integral.hyper_mean())
            for share, _, given in self._conditionals
        )
        names = self._likeliest.data.model.hyperparameters
        return dict(zip(names, np.asarray(total).tolist(), strict=True))

    @optional
    def maximum(self) -> dict[str, float]:
        """The α and β, and any shared unknowns, that maximise the marginal likelihood."""
        return maximise_marginal(self._result.groups, self._conditionals[0][1])

    @property
    def shared(self) -> dict[str, dict[str, Any]]:
        """The prior and the posterior quantiles of each quantity that was integrated out."""
        pairs = zip(
            self._result.shared.items(), self._result.shared_quantiles(self._levels), strict=True
        )
        return {name: about | interval_of(ends) for (name, about), ends in pairs}

    @computed
    def piled_on(self) -> list[str]:
        """The edges of the hyperprior's region that the posterior presses against."""
        given = self._likeliest
        if not isinstance(given.prior, OnRegion):
            return []
        return piled_edges(given.data, given.prior, self._draws[0].first(1024))

    @optional
    def sensitivity(self) -> list[dict[str, float | None]]:
        """The log Bayes factors when the prior spread of the groups is multiplied by `spread`."""
        rows, usual = list[dict[str, float | None]](), self._evidence
        for spread in _SPREADS:
            factors: dict[str, float | None] = dict.fromkeys(_FACTORS)
            try:
                result = usual if spread == 1 else self._under(spread=spread)
                _ = result.separate
                factors = {name: getattr(result, name) for name in factors}
            except (Undefined, ConvergenceError) as reason:
                self.reasons["sensitivity"] = f"A row is None. At spread {spread:g}: {reason}"
            scale = spread * usual.prior.spread if isinstance(usual.prior, HalfCauchy) else None
            rows.append({"spread": spread, "scale": scale, **factors})
        return rows

    @computed
    def _evidence(self) -> ConjugateEvidence:
        if isinstance(prior := self._likeliest.prior, Explicit) and prior.improper:
            raise Undefined("the hyperprior is improper")
        return self._under() if isinstance(prior, FlatCentre) else self._result

    @optional
    def complexity(self) -> dict[str, float]:
        """Stochastic complexity, in nats: equations (44) and (45)."""
        return stochastic_complexity(self._evidence)

    @optional
    def terms(self) -> dict[str, dict[str, float] | None]:
        """The terms that add up to `laplace`, and to GBIC less BIC."""
        if (result := self._evidence).gbic is None:
            raise Undefined("GBIC is undefined")
        return {"laplace": laplace_terms(result), "gbic_less_bic": gbic_less_bic(result)}


def _runs_away(piece: Piece) -> bool:
    """Mass that reaches the ends of floating point is mass that never ends."""
    nodes, shares = piece[1].nodes()
    return bool(shares @ (np.abs(nodes) > _END_OF_FLOATS).any(0) > _RUNAWAY_MASS)
