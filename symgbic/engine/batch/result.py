"""The evidence for each of many data sets."""

import operator
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar, cast

import numpy as np

from symgbic.engine.base import BLOCK, EPS, Array, ConvergenceError, InputError, Null
from symgbic.engine.batch.grid import grid_evidences
from symgbic.engine.batch.sums import DataSets, SetSums
from symgbic.engine.batch.windows import window_evidences
from symgbic.engine.data.estimates import checked_theta
from symgbic.engine.data.groups import Groups
from symgbic.engine.data.summary import summarize_rows
from symgbic.engine.evidence.result import Evidence
from symgbic.engine.evidence.starts import two_peaks_possible
from symgbic.engine.family.conjugate import log_normaliser
from symgbic.engine.family.model import Model
from symgbic.engine.family.newton import invert_mean
from symgbic.engine.integrate.integral import Frame, Integral
from symgbic.engine.integrate.mode import find_mode
from symgbic.engine.integrate.rules import line_rules
from symgbic.engine.marginals.gaussian import GaussianMarginal
from symgbic.engine.parts import FAST
from symgbic.engine.priors.base import Chart
from symgbic.engine.priors.centred import Centred
from symgbic.engine.priors.choice import choose_hyperprior
from symgbic.engine.priors.explicit import Explicit
from symgbic.engine.priors.half_cauchy import HalfCauchy
from symgbic.engine.response.scale import is_mean
from symgbic.engine.result import computed
from symgbic.engine.shared.groups import summarize_shared
from symgbic.engine.verbs import evidence_under

#: A set whose error is estimated above this goes to the ordinary engine.
_SETTLED = 7e-7
#: A first step and reach for Gaussian groups' spread. The default hyperprior has a slow tail.
_SPREAD_GRID = 0.3, 11.0
Masked = np.ma.MaskedArray[Any, Any]


class EvidenceEach:
    """The fields of `Evidence` as masked arrays, with an entry for each set.

    A set that has no answer is masked, and `reasons` says why. A field that no set can have is
    None. Indexing gives one set's `Evidence`.
    """

    FIELDS: ClassVar = ("exact", "exact_error", "pooled", "null", "log_bf_pooled", "log_bf_null")

    @np.errstate(all="ignore")
    def __init__(self, model: Model, hyperprior: object, null: Null, *data: Any) -> None:
        self.model, self._sets = model, DataSets(model, *data)
        self._choice, self._theta_0 = hyperprior, null
        #: Why a set is masked, by its index.
        self.reasons: dict[int, str] = {}
        unknowns = self._sets.unknowns
        if unknowns and self._sets.group is None:
            _ = self[0]  # It says why no set can be served.
        # What is wrong with the hyperprior or the null is no fault of one set.
        self._by_mean = is_mean(model, null)
        self._null = None if null is None else model.reference
        if null is not None and not self._by_mean:
            self._null = checked_theta(model, null)
        totals = np.append(model.mean(model.reference), 1.0)[:, None]
        unit = Groups(model, np.zeros(1), totals, np.ones(1), 0.0, 0.0)
        self._prior = choose_hyperprior(hyperprior, unit, self._null)
        if isinstance(prior := self._prior, Explicit):
            # The engine need not parse and normalise it again for each set.
            self._choice = prior.density
        proper = all(q.prior is not None and q.prior.proper for q in unknowns)
        self._normalised = proper and not self._prior.improper
        _ = self._separate

    def __len__(self) -> int:
        return int(self._sets.count)

    def __getitem__(self, index: int) -> Evidence:
        sets = self._sets
        y, known, weights = sets.arguments(operator.index(index))
        summarize = summarize_shared if self.model.shared else summarize_rows
        groups = summarize(self.model, y, sets.group, known, weights, sets.categories)
        return evidence_under(self.model, groups, self._choice, self._theta_0)

    @computed
    def _sums(self) -> SetSums | None:
        """None if there is no rule for many sets at once."""
        model, centred = self.model, isinstance(self._prior, Centred)
        if self._sets.unknowns:
            priors = sum(q.prior is not None for q in model.known)
            served = model.log_uniform_scale and priors == 1 and centred
        else:
            served = bool(model.terms) and self._prior.basis is None and not self._prior.improper
        # Only an explicit hyperprior depends on where y is measured from.
        return self._sets.sums(centred) if served and model.k == 1 else None

    def _column(self, field: str) -> Masked:
        """Values and errors by a rule for many sets, and one by one where that does not settle."""
        found = np.full((2, len(self)), np.nan)
        one_by_one = field == "log_bf_mean" or (field == "at_null" and self._by_mean)
        if FAST and self.model.k == 1 and not one_by_one and (sums := self._sums) is not None:
            if field == "at_null" and self.model.shift is not None:
                sums = self._sets.sums(centred=False)
            rule = {"separate": self._integrals, "together": self._as_one}.get(
                field, self._at_theta_0
            )
            for sets in self._served(sums):
                found[:, sets] = rule(sums.select(sets))
            found += sums.log_h, EPS * sums.log_h_size
            found[1] += 4 * EPS * np.abs(found[0])
        for index in np.flatnonzero(~(np.isfinite(found[0]) & (found[1] < _SETTLED))).tolist():
            if index not in self.reasons:
                try:
                    found[:, index] = getattr(self[index], field)
                except (InputError, ConvergenceError) as error:
                    self.reasons[index] = str(error)
        found[:, list(self.reasons)] = np.nan
        return np.ma.masked_array(found, np.isnan(found), fill_value=np.nan)

    def _served(self, sums: SetSums) -> Iterator[Array]:
        """The sets that a fast rule may try, in blocks."""
        r, overall = sums.totals[-1], sums.overall
        served = overall[-1] > 0
        if self.model.scaling is not None:
            served &= self.model.scaling.is_moderate(overall[0])
        if self._sets.unknowns:
            # Less than this may be rounding, in groups that do not vary.
            served &= sums.within > 1e-12 * np.nansum(sums.totals[0] ** 2 / r, 1)
        elif isinstance(self._prior, Centred):
            served &= ~np.isnan(invert_mean(self.model, overall[:-1] / overall[-1])[0])
        # Only the engine looks for a second peak.
        served &= ~two_peaks_possible(np.where(r > 0, r, np.inf).min(1), r.max(1), r.shape[1])
        sets, step = np.flatnonzero(served), max(32 * BLOCK // r.shape[1], 1)
        return (sets[first : first + step] for first in range(0, len(sets), step))

    def _gaussian(self, sums: SetSums) -> GaussianMarginal:
        assert isinstance(self._prior, Centred)
        prior = sums.with_prior(self._prior)
        return GaussianMarginal(self.model, sums.totals, sums.within, sums.rows, prior)

    def _over_spread(self, sums: SetSums) -> Array:
        gaussian = self._gaussian(sums)

        def f(u: list[Array], sets: Array) -> tuple[Array, Any]:
            return gaussian.log_posterior(u[0], sets, None)

        ratio = gaussian.between(gaussian.centre) / sums.within * sums.rows / sums.totals.shape[-1]
        frame = find_mode(f, Frame.around(-np.log1p(ratio)[None]))
        integral = Integral(f, frame, 1e-7).settle(line_rules(*_SPREAD_GRID))
        return np.array([integral.value, integral.error + integral.noise])

    def _integrals(self, sums: SetSums) -> Array:
        if self.model.log_uniform_scale and self._sets.unknowns:
            return self._over_spread(sums)
        values, errors = np.array([self._over(c, sums) for c in self._prior.charts]).swapaxes(0, 1)
        value = np.logaddexp.reduce(values)
        return np.array([value, (np.exp(values - value) * errors).sum(0) + self._prior.error])

    def _over(self, chart: Chart, sums: SetSums) -> Array:
        if not self._prior.uniform:
            return grid_evidences(self.model, sums, chart)
        found = window_evidences(self.model, sums.totals, chart)
        if (left := ~(found[1] < _SETTLED)).any():
            found[:, left] = grid_evidences(self.model, sums.select(left), chart)
        return found

    def _as_one(self, sums: SetSums) -> Any:
        if self.model.log_uniform_scale and self._sets.unknowns:
            return self._gaussian(sums).together(), np.zeros(len(sums.rows))
        if not isinstance(self._prior, Centred):
            return self._integrals(replace(sums, totals=sums.overall[:, :, None]))
        hyper: Any = sums.with_prior(self._prior).pooled_prior
        before, after = (log_normaliser(self.model, h) for h in (hyper, hyper + sums.overall))
        return before[0] - after[0], 2 * (before[1] + after[1])

    def _at_theta_0(self, sums: SetSums) -> Any:
        assert self._null is not None
        if self.model.log_uniform_scale and self._sets.unknowns:
            peak = np.nansum(sums.totals[0] ** 2 / sums.totals[1], 1)
            return self._gaussian(sums).at(self._null), EPS * sums.rows * np.sqrt(
                peak / sums.within
            )
        value = self.model.exponent(sums.overall, self._null[:, None])
        return value, EPS * (np.abs(value) + np.abs(self._null[0] * sums.overall[0]))

    @computed
    def _separate(self) -> Masked:
        return self._column("separate")

    @computed
    def _pooled(self) -> Masked:
        return cast(Masked, self._column("together")[0])

    @computed
    def _at_null(self) -> Masked:
        return cast(Masked, self._column("at_null")[0])

    @property
    def exact(self) -> Masked | None:
        """log m₂: each group has its own θ. None under an improper prior."""
        return self._separate[0] if self._normalised else None

    @property
    def exact_error(self) -> Masked:
        """An estimate of each set's numerical error."""
        return cast(Masked, self._separate[1])

    @property
    def pooled(self) -> Masked | None:
        """The log evidence when all groups share one unknown θ."""
        return self._pooled if self._normalised else None

    @property
    def null(self) -> Masked | None:
        """log m₁: every group has θ = θ₀."""
        return self._at_null if self._normalised and self._null is not None else None

    @property
    def log_bf_pooled(self) -> Masked:
        """The log Bayes factor for differing groups against one shared θ."""
        return cast(Masked, self._separate[0] - self._pooled)

    @property
    def log_bf_null(self) -> Masked | None:
        """The log Bayes factor for differing groups against the null."""
        if self._null is None or self._prior.improper:
            return None
        return cast(Masked | None, self._separate[0] - self._at_null)

    @computed
    def log_bf_mean(self) -> Masked | None:
        """The overall mean against the null. It is found one set at a time."""
        served = (
            self._null is not None and self.model.k == 1 and isinstance(self._prior, HalfCauchy)
        )
        return self._column("log_bf_mean")[0] if served else None

    def as_dict(self) -> dict[str, Any]:
        """The columns of a table: each field that exists, and `reason`."""
        fields = {name: getattr(self, name) for name in self.FIELDS}
        columns = {name: values for name, values in fields.items() if values is not None}
        return columns | {"reason": [self.reasons.get(index) for index in range(len(self))]}

    def __repr__(self) -> str:
        return f"EvidenceEach({self.model.name}: {len(self)} sets, {len(self.reasons)} masked)"
