"""The evidence for each term, and for differences between the groups beyond the terms."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NoReturn, cast

import numpy as np
from numpy.typing import ArrayLike

from symgbic.engine.base import Array, InputError, Undefined, stack
from symgbic.engine.data.groups import Groups
from symgbic.engine.evidence.conjugate import ConjugateEvidence
from symgbic.engine.family.model import Model
from symgbic.engine.priors.base import Hyperprior
from symgbic.engine.priors.choice import SetUp
from symgbic.engine.priors.half_cauchy import HalfCauchy
from symgbic.engine.result import computed
from symgbic.engine.shared.groups import how_to_set, unknown_names
from symgbic.engine.shared.integral import SharedIntegral, integrate_unknowns
from symgbic.engine.terms.design import TermDesign
from symgbic.engine.terms.gaussian_fit import Regression
from symgbic.engine.terms.likelihood import CentreLikelihood
from symgbic.engine.terms.pilot import PILOT_TOLERANCE, Pilot
from symgbic.engine.terms.sampling import Sample, corrected

#: Weights that vary by this share of their mean move no probability by more than half of it.
_EVEN_WEIGHTS = 0.02


@dataclass(frozen=True)
class TermModel:
    """One model before sampling: a pilot for each value of any shared unknowns."""

    pilots: list[Pilot]
    shares: Array
    value: float
    error: float
    unknowns: SharedIntegral | None = None

    @computed
    def sample(self) -> Sample:
        return corrected(self.pilots, self.shares, self.value)

    def posterior(self, draws: int) -> Sample:
        """Where the weights hardly vary, further draws need not pay for the likelihood."""
        if len(weights := self.sample.weights) >= draws:
            return self.sample
        gaussian = bool(weights.std() < _EVEN_WEIGHTS * weights.mean())
        return corrected(self.pilots, self.shares, self.value, draws, gaussian)


class TermsEvidence(ConjugateEvidence):
    """`exact` and `pooled` have all the terms, with τ free and with τ = 0."""

    FIELDS = (*ConjugateEvidence.FIELDS, "terms")

    @np.errstate(all="ignore")
    def __init__(
        self, model: Model, groups: Any, set_up: SetUp, terms: Mapping[str, ArrayLike]
    ) -> None:
        super().__init__(model, groups, set_up, None)
        if model.k > 1:
            raise InputError(
                f"Terms shift one parameter, and {model.name} has {model.k}. Choose a family in "
                "which the others are shared by all groups, such as normal or gamma_rate."
            )
        self.model, self._models = model, dict[tuple[tuple[str, ...], bool], tuple[float, float]]()
        typical = self.given(*(q.prior.inside for q in self.groups.unknowns))
        self.kept = np.asarray(typical.totals.any(0))
        self.design = TermDesign(terms, data := typical.informative, self.kept)
        self.prior, self.names = self.prior_for(typical), tuple(self.design.columns)
        spare = data.p - np.linalg.matrix_rank(self.design.matrix(self.names))
        #: Why τ cannot be told from the data, if it cannot.
        self.saturated = "the terms leave no groups to spare" if spare <= 0 else None
        if (model.binary or model.mean_range == (0, 1)) and model.discrete and data.r.max() <= 1:
            self.saturated = "each group has only one outcome"
        if self.groups.unknowns and not self.groups.varied:
            names = unknown_names(self.groups.unknowns)
            if spare <= 0:
                raise InputError(
                    f"The terms leave nothing to identify {names}. "
                    + how_to_set(self.groups.unknowns)
                )
            self.saturated = (
                f"with one value in each group, their spread cannot be told from {names}"
            )

    def given(self, *values: float) -> Groups:
        return cast(Groups, self.groups.at(*values) if self.groups.unknowns else self.groups)

    def prior_for(self, groups: Groups) -> HalfCauchy:
        prior: Hyperprior = self.set_up(groups.informative, None, estimating=True)
        if not isinstance(prior, HalfCauchy):
            raise InputError("Terms need the half-cauchy hyperprior. Leave out the other.")
        return prior

    def term_model(self, names: tuple[str, ...], free: bool) -> TermModel:
        matrix = self.design.matrix(names)
        widths = [self.design.columns[name].shape[1] for name in names]

        @cache
        def pilot_at(values: tuple[float, ...]) -> Pilot:
            likelihood = CentreLikelihood(self.prior_for(self.given(*values)))
            return Pilot(Regression(likelihood, matrix, widths), free)

        def exact(values: tuple[float, ...]) -> tuple[float, float]:
            return pilot_at(values).value, pilot_at(values).error

        def rough(values: tuple[float, ...]) -> tuple[float, float]:
            groups = self.given(*values).informative
            groups = groups if free else groups.pooled
            return groups.log_likelihood(groups.anchors), groups.rounding

        if not self.groups.unknowns:
            return TermModel([pilot_at(())], np.ones(1), *exact(()))
        found = integrate_unknowns(
            self.groups.unknowns, exact, rough, None, False, PILOT_TOLERANCE, free
        )
        points = stack(found.region.from_line(found.nodes)[0]).T.tolist()
        each = [pilot_at(tuple(point)) for point in points]
        return TermModel(each, found.shares, found.value, found.error, found)

    @computed
    def full(self) -> TermModel:
        """The model with all the terms, and with τ free unless the data cannot tell it."""
        return self.term_model(self.names, not self.saturated)

    @np.errstate(all="ignore")
    def _integral(self, names: tuple[str, ...], free: bool) -> tuple[float, float]:
        if (key := (names, free)) not in self._models:
            whole = key == (self.names, not self.saturated)
            sample = (model := self.full if whole else self.term_model(names, free)).sample
            self._models[key] = float(sample.value), float(sample.error + model.error)
        return self._models[key]

    @computed
    def separate(self) -> tuple[float, float]:
        if self.saturated:
            raise Undefined(self.saturated)
        return self._integral(self.names, True)

    @computed
    def together(self) -> float:
        return self._integral(self.names, False)[0]

    @computed
    def terms(self) -> dict[str, dict[str, float]]:
        """Each term's `log_bf` and its `error`, beside every term that does not contain it."""
        found = {}
        for name in self.design.parts:
            without = self.design.beside(name)
            both = tuple(each for each in self.names if each in without or each == name)
            (a, first), (b, second) = (
                self._integral(x, not self.saturated) for x in (both, without)
            )
            found[name] = {"log_bf": a - b, "error": math.hypot(first, second)}
        return found

    @computed
    def improper(self) -> tuple[str, ...]:
        own = (f"{q.prior.text} for {q.name}" for q in self.groups.unknowns if not q.prior.proper)
        return (*self.prior.improper, *own)

    @computed
    def shared(self) -> dict[str, dict[str, Any]]:
        return {} if self.full.unknowns is None else self.full.unknowns.described()

    @property
    def data(self) -> NoReturn:
        raise Undefined("it is defined only for a model with no terms")

    @computed
    def boundary_groups(self) -> int:
        return self.full.pilots[0].regression.likelihood.groups.boundary.p

    @computed
    def estimates(self) -> dict[str, Any]:
        middle = (each["quantiles"]["0.5"] for each in self.shared.values())
        return ConjugateEvidence(self.model, self.given(*middle), self.set_up, None).estimates

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {"saturated": self.saturated}
