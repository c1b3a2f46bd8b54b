"""What the data say of the hyperparameters, and of each group, if the groups differ."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from symgbic.engine.base import BLOCK, Array, ConvergenceError, InputError, Undefined, inverse_root
from symgbic.engine.evidence.conjugate import ConjugateEvidence
from symgbic.engine.evidence.exact import Piece
from symgbic.engine.family.newton import invert_mean
from symgbic.engine.formulas.parsing import nearest
from symgbic.engine.notebook import NOTEBOOK_ROWS, html_table
from symgbic.engine.numerics.condense import distinct_index
from symgbic.engine.posterior.draws import (
    Draws,
    draw_hyperparameters,
    quadrature_nodes,
    weighted_quantiles,
)
from symgbic.engine.posterior.empirical import maximise_marginal
from symgbic.engine.posterior.joint import (
    contrasts_of,
    even_levels,
    independent_draws,
    interval_of,
    is_affordable,
    joint_draws,
    rank_among,
    rank_quantiles,
)
from symgbic.engine.posterior.piling import piled_edges
from symgbic.engine.posterior.population import Population
from symgbic.engine.posterior.shrunken import (
    WIDEST_TAIL,
    NoMean,
    Shrunken,
    Stratum,
    mixed_quantiles,
    shrink,
)
from symgbic.engine.posterior.terms import gbic_less_bic, laplace_terms, stochastic_complexity
from symgbic.engine.priors.explicit import Explicit
from symgbic.engine.priors.half_cauchy import FlatCentre, HalfCauchy
from symgbic.engine.response.scale import Response
from symgbic.engine.result import Result, computed, optional

_SPREADS = (0.25, 0.5, 1.0, 2.0, 4.0)
_FACTORS = "log_bf_pooled", "log_bf_null", "log_bf_mean"
#: Among very many groups: the draws of each for a contrast, and for the ranks.
_CONTRAST_DRAWS, _RANK_DRAWS = 400, 4
#: Groups times values of the shared unknowns. Many groups leave those little room to matter.
_MOST_MIXTURES = 8000
#: For a size in a verdict: values of the shared unknowns, and log₂ of the draws at each.
_QUICK_STRATA, _QUICK_POWER = 6, 11

#: A share of the posterior, the shared unknowns' values, and the evidence given those.
_Conditional = tuple[float, dict[str, float], ConjugateEvidence]


class Posterior(Result):
    """`under` gives the evidence, and takes the options of `choose_hyperprior`."""

    FIELDS = (
        "hyperprior", "level", "quantiles", "means", "maximum", "shared", "piled_on",
        "sensitivity", "scale_y", "overall", "spread", "typical", "new_group", "contrasts",
        "p_D", "dic", "complexity", "terms",
    )  # fmt: skip

    @np.errstate(all="ignore")
    def __init__(
        self,
        under: Callable[..., ConjugateEvidence],
        level: float,
        versus: Any,
        margin: float | None,
    ) -> None:
        if not (isinstance(level, int | float) and 0.01 <= level <= 0.999):
            raise InputError(f"The level is {level!r}. Give a probability such as 0.9 or 0.95.")
        self.level, self._under, self._result = level, under, under(estimating=True)
        if margin is not None and not (isinstance(margin, int | float) and 0 < margin < math.inf):
            raise InputError(f"The margin is {margin!r}. Give a positive difference in y's mean.")
        self.margin, self._reference = margin, _place_of(self._result.groups.labels, versus, margin)
        self._levels = np.array([1 - level, 1, 1 + level]) / 2
        self._conditionals = self._condition(self._result)
        _, values, self._likeliest = self._conditionals[0]
        self._is_shared = bool(values)

    @staticmethod
    def _condition(result: ConjugateEvidence) -> list[_Conditional]:
        """The values of the shared unknowns that carry weight, likeliest first."""
        try:
            found = sorted(result.conditionals, key=lambda each: -each[0])
            pieces = found[0][2].integral.pieces
        except ConvergenceError:
            if not (isinstance(result.prior, Explicit) and result.prior.improper):
                raise
            pieces = []
        if not pieces or (found[0][2].prior.improper and any(map(_runs_away, pieces))):
            raise InputError(
                "The hyperprior is improper, and with these data so is the posterior. Bound the "
                "region, or give a density that decays faster."
            )
        kept = [each for each in found if each[0] > 1e-4 * found[0][0]]
        total = sum(each[0] for each in kept)
        return [(share / total, values, given) for share, values, given in kept]

    @computed
    def _draws(self) -> list[Draws]:
        power = 14 - 2 * self._likeliest.integral.costly - 2 * self._is_shared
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
            share * given.data.from_origin(given.integral.mean())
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
        if not isinstance(given.prior, Explicit):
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

    @computed
    def _shrunken(self) -> tuple[Shrunken, Array, dict[int, Stratum]]:
        """For each distinct group, each group's index among those, and the strata."""
        each = [given.groups.totals for _, _, given in self._conditionals]
        first, index = distinct_index(np.vstack(each[:2]))
        shares = _thinned(self._conditionals, max(_MOST_MIXTURES // len(first), 1))

        def attempt(median: bool) -> tuple[Shrunken, Array, dict[int, Stratum]]:
            strata = {}
            for j, share in shares.items():
                _, values, given = self._conditionals[j]
                response = Response(given.groups, values, median)
                hyper = self._draws[j], quadrature_nodes(given.integral)
                strata[j] = Stratum(share, each[j][:, first], *hyper, response, self._units[j])
            return shrink(given.data.model, [*strata.values()], self._levels), index, strata

        try:
            return attempt(median=False)
        except NoMean:
            return attempt(median=True)

    @computed
    def groups(self) -> dict[str, Array]:
        """A table by column. `median_y`, `lower_y` and `upper_y` are on the scale of y.

        `raw`, `estimate`, `median`, `lower` and `upper` are for the mean of ψ(y). `theta` and
        `theta_sd` give the normal approximation; they are NaN for a boundary group.
        """
        data, (shrunken, index, _), response = (
            self._likeliest.groups,
            self._shrunken,
            self._strata[0].response,
        )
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
            columns |= dict(zip(("rank_lower", "rank", "rank_upper"), self._ranks(), strict=True))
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

    @property
    def _strata(self) -> list[Stratum]:
        return [*self._shrunken[2].values()]

    @computed
    def _population(self) -> Population:
        self._require_scale()
        return Population(self._strata, self._levels)

    def _require_scale(self) -> None:
        if self.scale_y is None:
            raise Undefined(self.reasons["scale_y"])

    @optional
    def overall(self) -> dict[str, Any]:
        """The mean of y at the centre of the groups' prior."""
        return interval_of(self._population.centre())

    @optional
    def spread(self) -> dict[str, Any]:
        """τ, the spread of the groups on the scale of the default hyperprior's link."""
        return interval_of(Population(self._strata, self._levels).spread())

    @optional
    def typical(self) -> dict[str, Any]:
        """τ as a `kind` of departure from the overall mean: a ratio, odds ratio or difference.

        It is `capped` if the groups spread more widely than any conjugate prior can.
        """
        return self._population.typical(self._shrunken[0].quantiles[2, -1])

    @optional
    def quick_typical(self) -> dict[str, Any]:
        """`typical` to about two digits, from fewer draws and with no estimate of each group."""
        strata = []
        for j, share in _thinned(self._conditionals, _QUICK_STRATA).items():
            _, values, given = self._conditionals[j]
            draws = draw_hyperparameters(given.integral, _QUICK_POWER, j)
            hyper = draws, quadrature_nodes(given.integral)
            response = Response(given.groups, values)
            strata.append(Stratum(share, given.data.totals, *hyper, response, 1.0))
        first, response = strata[0], strata[0].response
        if response.constant is not None:
            raise Undefined("the mean of y is the same in every group")
        # Each group's posterior mean of ψ, at the median β, stands in for its median.
        hyper = first.draws.first(256).hyper
        totals = first.totals + hyper[:, [np.argsort(hyper[-1])[hyper.shape[1] // 2]]]
        mean = totals[:-1] / totals[-1]
        own = response(invert_mean(response.model, mean), mean)[-1]
        found = Population(strata, self._levels).typical(own)
        if not np.isfinite([*own, found["lower"], found["upper"]]).all():
            raise Undefined("y may have no mean")
        return found

    @optional
    def new_group(self) -> dict[str, Any]:
        """The mean of y in another group from the same population."""
        self._require_scale()
        strata = self._strata
        draws = joint_draws(strata, [np.zeros((len(each.totals), 1)) for each in strata])
        weights = np.full(draws.shape[1:], 1 / draws.shape[2])
        return interval_of(
            mixed_quantiles(draws, weights, self._levels, strata[0].response)[..., 0]
        )

    @computed
    def _joint(self) -> Array | None:
        """Draws of every group; None if they are too many."""
        strata, index = self._strata, self._shrunken[1]
        if not is_affordable(len(strata[0].totals) - 1, len(index)):
            return None
        return joint_draws(strata, [each.totals[:, index] for each in strata])

    def _independent(self, groups: Array | slice, probabilities: Array) -> Array:
        shrunken, index, _ = self._shrunken
        of_y = shrunken.quantiles[:, len(shrunken.mean) :, index[groups]]
        levels = np.array([WIDEST_TAIL - 1e-9, *self._levels, 1 - WIDEST_TAIL + 1e-9])
        return independent_draws(of_y, levels, probabilities)

    def _ranks(self) -> Array:
        if self._joint is not None:
            return rank_quantiles(self._joint, self._levels)
        shrunken, index, _ = self._shrunken
        levels = np.random.default_rng(0).uniform(
            np.arange(_RANK_DRAWS), np.arange(_RANK_DRAWS) + 1, (len(index), _RANK_DRAWS)
        )
        ends = shrunken.quantiles[1:-1, len(shrunken.mean) :, index]
        return rank_among(self._independent(slice(None), levels / _RANK_DRAWS), ends)

    @optional
    def contrasts(self) -> list[dict[str, Any]]:
        """Each other group against `versus`, on the scale of y."""
        if (reference := self._reference) is None:
            raise Undefined("no group was named to compare the others with")
        self._require_scale()
        if self._likeliest.data.model.angles:
            raise Undefined("of two angles neither is the greater")
        labels, found = self._likeliest.groups.labels, []
        others, step = np.delete(np.arange(len(labels)), reference), 16 * BLOCK // _CONTRAST_DRAWS
        for part in np.split(others, range(step, len(others), step)):
            both = np.append(reference, part)
            if self._joint is None:
                draws = self._independent(both, even_levels(len(both), _CONTRAST_DRAWS))
            else:
                draws = self._joint[:, both]
            found += contrasts_of(
                labels[part], draws[:, 1:], draws[:, :1], self._levels, self.margin
            )
        return found

    @property
    def versus(self) -> Any:
        """The label of the group that `contrasts` are against."""
        labels = self._likeliest.groups.labels
        return None if self._reference is None else labels[[self._reference]].tolist()[0]

    @optional
    def p_D(self) -> float:
        """The effective number of parameters of Spiegelhalter et al. (2002), on the scale of θ."""
        if self._is_shared:
            raise Undefined("a quantity is shared and unknown. Set it to get this")
        shrunken, index, _ = self._shrunken
        return float(-2 * self._likeliest.groups.sum(shrunken.drop[index]))

    @optional
    def dic(self) -> float:
        """The deviance at the posterior mean of θ, plus 2 p_D. Smaller is better."""
        if self.p_D is None:
            raise Undefined(self.reasons["p_D"])
        shrunken, index, _ = self._shrunken
        return 2 * self.p_D - 2 * self._likeliest.groups.log_likelihood(shrunken.theta[:, index])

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

    @property
    def notes(self) -> dict[str, str]:
        notes = super().notes
        if self.sensitivity and "sensitivity" in self.reasons:
            notes["sensitivity"] = self.reasons["sensitivity"]
        return notes

    def as_dict(self) -> dict[str, Any]:
        """Every field, ready for JSON, with a record for each group."""
        columns = (
            [None if isinstance(x, float) and not math.isfinite(x) else x for x in column.tolist()]
            for column in self.groups.values()
        )
        rows = [dict(zip(self.groups, row, strict=True)) for row in zip(*columns, strict=True)]
        return self.summary() | {"groups": rows}

    def summary(self) -> dict[str, Any]:
        """Every field but the groups."""
        fields = {name: getattr(self, name) for name in (*self.FIELDS, "versus", "margin", "notes")}
        return {"family": self._likeliest.data.model.name, **_without_overflow(fields)}

    def _repr_html_(self) -> str:
        spread = [{"quantity": name, **found} for name, found in self.quantiles.items()]
        first = zip(*(x[:NOTEBOOK_ROWS].tolist() for x in self.groups.values()), strict=True)
        rows = [dict(zip(self.groups, row, strict=True)) for row in first]
        caption = f"The posterior, with {100 * self.level:g}% intervals"
        return html_table(caption, spread) + html_table("Groups", rows, len(self.groups["group"]))

    def __repr__(self) -> str:
        return f"Posterior({len(self._likeliest.groups)} groups, quantiles={self.quantiles})"


def _place_of(labels: Array, versus: Any, margin: float | None) -> int | None:
    """Of two groups, the first serves where a margin asks for a contrast."""
    if versus is None and margin is not None and len(labels) != 2:
        raise InputError("A margin is for differences from one group. Name that group in `versus`.")
    if versus is None:
        return None if margin is None else 0
    names = [str(label) for label in labels.tolist()]
    if str(versus) not in names:
        raise InputError(f"No group is labelled {versus!r}. {nearest(str(versus), names[:50])}")
    return names.index(str(versus))


def _without_overflow(value: Any) -> Any:
    """None for each number that is beyond floating point, as α may be in y's own unit."""
    if isinstance(value, list):
        return [*map(_without_overflow, value)]
    if isinstance(value, dict):
        return {name: _without_overflow(each) for name, each in value.items()}
    return None if isinstance(value, float) and not np.isfinite(value) else value


def _runs_away(piece: Piece) -> bool:
    """Mass that reaches the ends of floating point is mass that never ends."""
    nodes, shares = piece[1].nodes()
    return bool(shares @ (np.abs(nodes) > 200).any(0) > 1e-6)


def _thinned(conditionals: list[_Conditional], most: int) -> dict[int, float]:
    """Shares by index, likeliest first, for at most so many values of the shared unknowns."""
    shares = np.array([share for share, _, _ in conditionals])
    if len(shares) > most:
        order = np.lexsort(np.transpose([[*values.values()] for _, values, _ in conditionals]))
        chosen = order[np.searchsorted(np.cumsum(shares[order]), (np.arange(most) + 0.5) / most)]
        shares = np.bincount(chosen) / most
    return {j: share for j, share in enumerate(shares.tolist()) if share}
