"""Each term's effect on the scale of y, and the means that the terms predict."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import special

from symgbic.engine.base import EPS, Array, InputError, Undefined
from symgbic.engine.formulas.parsing import nearest
from symgbic.engine.notebook import html_table
from symgbic.engine.posterior.draws import weighted_quantiles
from symgbic.engine.posterior.joint import draw_y, interval_of, stratified_levels
from symgbic.engine.posterior.options import check_margin, interval_levels
from symgbic.engine.response.scale import Response
from symgbic.engine.result import Result, computed, optional, records_of, without_overflow
from symgbic.engine.terms.design import Variable, row_products
from symgbic.engine.terms.likelihood import CentreLikelihood
from symgbic.engine.terms.result import TermsEvidence

#: So many draws give intervals to about 0.003 in probability.
_DRAWS = 24_000
#: With more combinations of levels than this, means are predicted for each factor alone.
_MOST_CELLS = 60
#: About how many conjugate posteriors give the groups' estimates, and the draws from each.
_GROUP_POSTERIORS, _GROUP_REPLICATES = 60_000, 8


class Effects(Result):
    """The posterior of a model with terms. A factor's levels are set against its first, or against
    `versus`. A covariate's effect is for a step of 1.
    """

    FIELDS = (
        "hyperprior",
        "level",
        "kind",
        "effects",
        "predicted",
        "spread",
        "shared",
        "saturated",
    )

    @np.errstate(all="ignore")
    def __init__(
        self, evidence: TermsEvidence, level: float, versus: object, margin: float | None
    ) -> None:
        self.evidence, self.design, self.level = evidence, evidence.design, level
        self.versus, self.margin, self.hyperprior = versus, margin, evidence.hyperprior
        self._levels = interval_levels(level)
        check_margin(margin)
        known = [str(x) for each in self.design.variables.values() for x in each.levels]
        if versus is not None and str(versus) not in known:
            raise InputError(f"No factor has the level {versus!r}. {nearest(str(versus), known)}")
        self._sample, pilots = evidence.full.posterior(_DRAWS), evidence.full.pilots
        #: For each value of any shared unknowns: its draws, its likelihood and its scale of y.
        self._strata: list[tuple[Array, CentreLikelihood, Response]] = []
        for j in np.unique(self._sample.pilot).tolist():
            likelihood = pilots[j].regression.likelihood
            rows = np.flatnonzero(self._sample.pilot == j)
            self._strata.append((rows, likelihood, Response(likelihood.groups, {})))

    @optional
    def saturated(self) -> str:
        """Why τ was held at 0."""
        if self.evidence.saturated is None:
            raise Undefined("τ is free")
        return self.evidence.saturated

    @computed
    def shared(self) -> dict[str, dict[str, Any]]:
        if (unknowns := self.evidence.full.unknowns) is None:
            return {}
        return unknowns.described(self._levels)

    @optional
    def spread(self) -> dict[str, Any]:
        """τ, the groups' spread about what the terms predict, on the scale of the link."""
        if self.evidence.saturated:
            raise Undefined(self.evidence.saturated)
        # τ is drawn from a few nodes, so each one's weight is spread over the cell around it.
        sample, cells = self._sample, []
        for j in np.unique(sample.pilot).tolist():
            own, u = sample.pilot == j, self.evidence.full.pilots[j].u
            masses = np.bincount(sample.node[own], sample.weights[own], len(u))
            if (total := masses.sum()) > 0:
                below = np.clip(masses.cumsum()[:-1] / total, EPS, 1 - EPS)
                cells.append((total, (u[1:] + u[:-1]) / 2, special.ndtri(below)))
        grid = np.unique(np.concatenate([edges for _, edges, _ in cells]))
        below = sum(total * special.ndtr(np.interp(grid, *curve)) for total, *curve in cells)
        normal = special.ndtri(np.clip(below, EPS, 1 - EPS))
        u = np.interp(special.ndtri(1 - self._levels), normal, grid)
        return interval_of(
            self.evidence.full.pilots[0].regression.likelihood.prior.spread * np.exp(-u / 2)
        )

    def _quantiles(self, values: Array) -> Array:
        return weighted_quantiles(values, self._sample.weights, self._levels)

    def _mean_y(self, row: Array) -> Array:
        """Draws of y's mean, or its median if it has none, for a row of the design."""
        found = np.empty(len(self._sample.weights))
        for rows, likelihood, response in self._strata:
            mean = likelihood.mean(self._sample.coefficients[rows] @ row)[0]
            found[rows] = response(likelihood.theta(mean), mean[None])[0]
        return found

    def _row(self, coded: dict[str, Array]) -> Array:
        """Of the design, where some variables have these codes and the rest are averaged over."""
        design, row = self.design, [np.ones(1)]
        for name in self.evidence.names:
            factors = [
                coded.get(x, 0 * design.variables[x].coding[0])[None] for x in design.parts[name]
            ]
            row.append(row_products(factors)[0] - design.means[name])
        return np.concatenate(row)

    @computed
    def kind(self) -> str:
        """How effects are measured: as a "ratio", an "odds ratio" or a "difference" of y's mean."""
        model, middle = self.evidence.model, self._mean_y(self._row({}))
        if model.mean_range is None:
            return "difference" if model.linear or not (middle > 0).all() else "ratio"
        if model.mean_range == (0, 1) and model.discrete and model.linear:
            return "odds ratio"
        return "ratio" if (middle > 0).all() else "difference"

    def _additive(self, row: Array) -> Array:
        """Draws of y's mean on the scale on which effects of this kind add, but for a constant."""
        model = self.evidence.model
        logarithmic = self.kind == "ratio" and model.linear and model.mean_range == (0, math.inf)
        if logarithmic or self.kind == "odds ratio":
            # That is the link itself, which keeps its digits where separation takes it far out.
            return np.asarray(self._sample.coefficients @ row)
        return self._mean_y(row) if self.kind == "difference" else np.log(self._mean_y(row))

    def _steps(self, variable: Variable) -> Iterator[tuple[Any, Any, Array, Array]]:
        """(a level, its reference, and their codes), or a step of 1 about a covariate's mean."""
        if not variable.levels:
            # A small step is scaled up, since 1 may be far beyond the covariate's range.
            yield None, None, np.sign(variable.coding[0]) / 2, -np.sign(variable.coding[0]) / 2
            return
        names = [str(each) for each in variable.levels]
        base = names.index(str(self.versus)) if str(self.versus) in names else 0
        for j, level in enumerate(variable.levels):
            if j != base:
                yield level, variable.levels[base], variable.coding[j], variable.coding[base]

    @computed
    def effects(self) -> list[dict[str, Any]]:
        """For each term and each of its `levels`, against the `reference` levels. An interaction's
        effect is a ratio of ratios, or a difference of differences.
        """
        found, weights = [], self._sample.weights
        for term in self.design.parts:
            variables = {name: self.design.variables[name] for name in term.split(":")}
            per_unit = math.prod(abs(x.coding[0, 0]) for x in variables.values() if not x.levels)
            for steps in itertools.product(*map(self._steps, variables.values())):
                total = np.zeros(len(weights))
                for sides in itertools.product((2, 3), repeat=len(steps)):
                    codes = {
                        name: step[j] for name, step, j in zip(variables, steps, sides, strict=True)
                    }
                    total += (-1) ** sides.count(3) * self._additive(self._row(codes))
                ends = self._quantiles(total) * per_unit
                within = None if self.margin is None else self._within(variables, steps)
                found.append({
                    "term": term,
                    "levels": [step[0] for step in steps],
                    "reference": [step[1] for step in steps],
                    **interval_of(ends if self.kind == "difference" else np.exp(ends)),
                    "probability_greater": float(weights @ (total > 0)),
                    "probability_within": within,
                })  # fmt: skip
        return found

    def _within(self, variables: dict[str, Variable], steps: tuple[Any, ...]) -> float | None:
        """For one factor: the chance that two levels' means differ by less than the margin."""
        if len(steps) > 1 or steps[0][0] is None:
            return None
        first, second = (self._mean_y(self._row(dict.fromkeys(variables, x))) for x in steps[0][2:])
        return float(self._sample.weights @ (np.abs(first - second) < self.margin))

    @computed
    def predicted(self) -> list[dict[str, Any]]:
        """y's mean `at` each combination of levels, with every covariate at its mean."""
        factors = {name: each for name, each in self.design.variables.items() if each.levels}
        small = math.prod(len(each.levels) for each in factors.values()) <= _MOST_CELLS
        found = []
        for names in [list(factors)] if small else [[name] for name in factors]:
            for cell in itertools.product(*(range(len(factors[name].levels)) for name in names)):
                places = dict(zip(names, cell, strict=True))
                row = self._row({name: factors[name].coding[j] for name, j in places.items()})
                at = {name: factors[name].levels[j] for name, j in places.items()}
                at |= {name: x.place for name, x in self.design.variables.items() if not x.levels}
                found.append({"at": at, **interval_of(self._quantiles(self._mean_y(row)))})
        return found

    @computed
    def groups(self) -> dict[str, Array]:
        """A table by column: each group's `raw_y` and its posterior, on the scale of y."""
        sample, matrix = self._sample, self.design.matrix(self.evidence.names)
        count = int(np.clip(_GROUP_POSTERIORS // len(matrix), 4, 2048))
        order = np.lexsort([sample.tau, sample.pilot])
        picks = order[
            np.cumsum(sample.weights[order])[:-1].searchsorted((np.arange(count) + 0.5) / count)
        ]
        levels, parts = stratified_levels(count, _GROUP_REPLICATES, math.sqrt(2)), []
        for rows, likelihood, response in self._strata:
            if (here := np.isin(picks, rows)).any():
                eta, tau = (
                    sample.coefficients[picks[here]] @ matrix.T,
                    sample.tau[picks[here], None],
                )
                hyper = (likelihood.hyper(eta, tau) + likelihood.groups.totals[:, None]).mT
                y = draw_y(response, hyper.reshape(2, -1), np.tile(levels[here], (len(matrix), 1)))
                parts.append(y.reshape(len(matrix), -1))
        lower, median, upper = np.quantile(np.hstack(parts), self._levels, axis=1)
        _, likelihood, response = max(self._strata, key=lambda each: len(each[0]))
        data = likelihood.groups
        raw = response(data.estimates, data.totals[:-1] / data.r)[0]
        return {
            "group": data.labels, "observations": data.n, "raw_y": raw,
            "median_y": median, "lower_y": lower, "upper_y": upper,
        }  # fmt: skip

    def summary(self) -> dict[str, Any]:
        """Every field but the groups, ready for JSON."""
        fields = {name: getattr(self, name) for name in (*self.FIELDS, "versus", "margin", "notes")}
        return {"family": self.evidence.model.name, **without_overflow(fields)}

    def as_dict(self) -> dict[str, Any]:
        return self.summary() | {"groups": records_of(self.groups)}

    def _repr_html_(self) -> str:
        return html_table(
            f"Effects ({self.kind}), with {100 * self.level:g}% intervals", self.effects
        )

    def __repr__(self) -> str:
        return f"Effects({self.effects})"
