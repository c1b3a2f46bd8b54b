"""What the data say of the hyperparameters, and of each group, if the groups differ."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from symgbic.engine.base import Array, ConvergenceError, InputError, Undefined, inverse_root
from symgbic.engine.evidence.conjugate import ConjugateEvidence
from symgbic.engine.evidence.exact import Piece
from symgbic.engine.notebook import NOTEBOOK_ROWS, html_table
from symgbic.engine.numerics.condense import distinct_index
from symgbic.engine.posterior.draws import (
    Draws,
    draw_hyperparameters,
    quadrature_nodes,
    weighted_quantiles,
)
from symgbic.engine.posterior.empirical import maximise_marginal
from symgbic.engine.posterior.piling import piled_edges
from symgbic.engine.posterior.response import Response
from symgbic.engine.posterior.shrunken import NoMean, Shrunken, Stratum, shrink
from symgbic.engine.posterior.terms import gbic_less_bic, laplace_terms, stochastic_complexity
from symgbic.engine.priors.explicit import Explicit
from symgbic.engine.result import Result, computed, optional

_SPREADS = (0.25, 0.5, 1.0, 2.0, 4.0)
#: Groups times values of the shared unknowns. Many groups leave those little room to matter.
_MOST_MIXTURES = 8000

#: A share of the posterior, the shared unknowns' values, and the evidence given those.
_Conditional = tuple[float, dict[str, float], ConjugateEvidence]


class Posterior(Result):
    """`under` gives the evidence, and takes the options of `choose_hyperprior`."""

    FIELDS = (
        "hyperprior", "level", "quantiles", "means", "maximum", "shared", "piled_on",
        "sensitivity", "scale_y", "p_D", "dic", "complexity", "terms",
    )  # fmt: skip

    @np.errstate(all="ignore")
    def __init__(self, under: Callable[..., ConjugateEvidence], level: float) -> None:
        if not (isinstance(level, int | float) and 0.01 <= level <= 0.999):
            raise InputError(f"The level is {level!r}. Give a probability such as 0.9 or 0.95.")
        self.level, self._under, self._result = level, under, under(needs_mass=False)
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
        ends = ("lower", "median", "upper")
        return {name: dict(zip(ends, x.tolist(), strict=True)) for name, x in found.items()}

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
        return self._result.shared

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
            factors: dict[str, float | None] = dict.fromkeys(("log_bf_pooled", "log_bf_null"))
            try:
                result = usual if spread == 1 else self._under(spread=spread)
                _ = result.separate
                factors = {name: getattr(result, name) for name in factors}
            except (Undefined, ConvergenceError) as reason:
                self.reasons["sensitivity"] = f"A row is None. At spread {spread:g}: {reason}"
            rows.append({"spread": spread, **factors})
        return rows

    @property
    def _evidence(self) -> ConjugateEvidence:
        if isinstance(prior := self._likeliest.prior, Explicit) and prior.improper:
            raise Undefined("the hyperprior is improper")
        return self._result

    @computed
    def _shrunken(self) -> tuple[Shrunken, Array, Response]:
        """For each distinct group, each group's index among those, and the likeliest row's y."""
        each = [given.groups.totals for _, _, given in self._conditionals]
        first, index = distinct_index(np.vstack(each[:2]))
        shares = _thinned(self._conditionals, max(_MOST_MIXTURES // len(first), 1))

        def attempt(median: bool) -> tuple[Shrunken, Array, Response]:
            strata = []
            for j, share in shares.items():
                _, values, given = self._conditionals[j]
                response = Response(given.groups, values, median)
                hyper = self._draws[j], quadrature_nodes(given.integral)
                strata.append(Stratum(share, each[j][:, first], *hyper, response, self._units[j]))
            return shrink(given.data.model, strata, self._levels), index, strata[0].response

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
        data, (shrunken, index, response) = self._likeliest.groups, self._shrunken
        model, totals, own = data.model, data.from_origin(data.totals), response.groups
        theta = data.theta_from_origin(data.estimates)
        root = inverse_root(data.r * model.variance(theta))
        lower, median, upper = shrunken.quantiles[:, :, index]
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
        table = {"group": data.labels, "observations": data.n}
        for name, rows in columns.items():
            table |= {f"{name}{j + 1 if len(rows) > 1 else ''}": row for j, row in enumerate(rows)}
        return table

    @optional
    def scale_y(self) -> dict[str, Any]:
        """What `median_y` estimates: a `measure` of y, `per` unit of some known quantities and `at`
        values of others; whether it `varies` with θ, and whether it is `complete` and settles θ.
        """
        shrunken, _, response = self._shrunken
        model = response.model
        if np.isnan(shrunken.quantiles[:, model.k :]).any():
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
        fields = {name: getattr(self, name) for name in (*self.FIELDS, "notes")}
        if self._likeliest.data.model.scaling and any(
            given.data.log_unit for _, _, given in self._conditionals
        ):
            fields = _without_overflow(fields)
        return {"family": self._likeliest.data.model.name, **fields}

    def _repr_html_(self) -> str:
        spread = [{"quantity": name, **found} for name, found in self.quantiles.items()]
        first = zip(*(x[:NOTEBOOK_ROWS].tolist() for x in self.groups.values()), strict=True)
        rows = [dict(zip(self.groups, row, strict=True)) for row in first]
        caption = f"The posterior, with {100 * self.level:g}% intervals"
        return html_table(caption, spread) + html_table("Groups", rows, len(self.groups["group"]))

    def __repr__(self) -> str:
        return f"Posterior({len(self._likeliest.groups)} groups, quantiles={self.quantiles})"


def _without_overflow(value: Any) -> Any:
    """None for each number that is beyond floating point, as α may be in y's own unit."""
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
