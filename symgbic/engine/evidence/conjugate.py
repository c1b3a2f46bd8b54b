"""The evidence under an exponential family's conjugate prior."""

import math
from typing import Any, cast

import numpy as np

from symgbic.engine.base import Array, InputError, Undefined
from symgbic.engine.data.estimates import estimates_of, null_theta
from symgbic.engine.data.groups import Groups, accepted
from symgbic.engine.evidence.approximations import Approximations, schwarz
from symgbic.engine.evidence.exact import Exact, exact_evidence
from symgbic.engine.evidence.grouped_ebic import grouped_ebic
from symgbic.engine.evidence.result import Evidence
from symgbic.engine.family.model import Model
from symgbic.engine.marginals.choice import log_marginal_at
from symgbic.engine.parts import COMPLETE
from symgbic.engine.priors.base import Hyperprior
from symgbic.engine.priors.choice import SetUp
from symgbic.engine.priors.half_cauchy import AtNull, HalfCauchy, NearNull
from symgbic.engine.response.scale import is_mean, theta_of_mean
from symgbic.engine.result import computed, optional


class ConjugateEvidence(Evidence):
    def __init__(self, model: Model, groups: Groups, set_up: SetUp, null: Any) -> None:
        self.groups, self.set_up, self.given_null = accepted(model, groups), set_up, null

    @computed
    def data(self) -> Groups:
        return cast(Groups, self.groups.informative)

    @computed
    def theta_0(self) -> Array | None:
        if COMPLETE and is_mean(self.data.model, self.given_null):
            return theta_of_mean(self.data, self.given_null["mean"])
        return None if self.given_null is None else null_theta(self.data, self.given_null)

    @computed
    def prior(self) -> Hyperprior:
        return self.set_up(self.data, self.theta_0)

    @computed
    def hyperprior(self) -> str:
        return self.prior.description

    @computed
    def improper(self) -> tuple[str, ...]:
        return self.prior.improper

    @computed
    def improper_beyond_null(self) -> tuple[str, ...]:
        return self.prior.improper

    @computed
    def integral(self) -> Exact:
        return exact_evidence(self.data, self.prior)

    @computed
    def separate(self) -> tuple[float, float]:
        return self.integral.value, self.integral.error

    @computed
    def together(self) -> float:
        if (hyper := self.prior.pooled_prior) is not None:
            return self.data.pooled.constant + log_marginal_at(self.data.pooled, hyper)
        return exact_evidence(self.data.pooled, self.prior).value

    @computed
    def at_null(self) -> float:
        if self.theta_0 is None:
            raise Undefined("no null θ₀ was given")
        if not math.isfinite(value := self.data.log_likelihood(self.theta_0[:, None])):
            raise InputError(
                f"The likelihood at the null θ₀ = {self.data.model.public(self.theta_0)} "
                "overflows. Give θ₀ on the natural scale, such as a log rate or log odds."
            )
        return value

    @optional
    def log_bf_mean(self) -> float:
        """The log Bayes factor for the overall mean against the null. The groups may differ."""
        prior, model = self.prior, self.groups.model
        if self.theta_0 is None:
            raise Undefined("no null θ₀ was given")
        if model.k > 1 or not isinstance(prior, HalfCauchy):
            raise Undefined("it needs one parameter, and the half-cauchy hyperprior")

        def under(kind: type[NearNull]) -> float:
            def set_up(groups: Groups, null: Array) -> Hyperprior:
                return kind(groups, prior.spread, null)

            return type(self)(model, self.groups, set_up, self.given_null).separate[0]

        _ = self.at_null  # A null that is out of all range is refused here.
        return under(NearNull) - under(AtNull)

    @computed
    def approximations(self) -> Approximations:
        return Approximations(self.data, self.prior.basis)

    @optional
    def laplace(self) -> float:
        """The two-stage Laplace approximation to log m₂, equation (4)."""
        return self.normalised(self.approximations.laplace(self.prior))

    @optional
    def gbic(self) -> float:
        """Equation (9), or (46) under Zellner–Siow."""
        return self.normalised(self.approximations.gbic())

    @optional
    def bic(self) -> float:
        return self.normalised(schwarz(self.data))

    @optional
    def alpha_hat(self) -> float | list[float]:
        """α̂, from equations (7) and (8)."""
        if not np.isfinite(alpha := self.data.from_origin(self.approximations.hyper)[:-1]).all():
            raise Undefined("it is beyond floating point, for y in this unit and origin")
        return cast(float | list[float], self.data.model.public(alpha).tolist())

    @optional
    def beta_hat(self) -> float:
        return float(self.approximations.hyper[-1])

    @computed
    def _ebic(self) -> tuple[float, float, float]:
        return grouped_ebic(self.data, self.theta_0)

    @optional
    def ebic(self) -> float:
        """On the scale of 2 log m, under the robust prior in place of the hyperprior."""
        return self._ebic[0]

    @optional
    def ebic_star(self) -> float:
        return self._ebic[1]

    @optional
    def ebic_log_bf(self) -> float:
        """EBIC's log Bayes factor against the null if there is one, and else against one θ."""
        return self._ebic[2]

    @computed
    def boundary_groups(self) -> int:
        """How many groups have no finite θ̂_i."""
        return self.data.boundary.p

    @computed
    def estimates(self) -> dict[str, Any]:
        each = zip(self.data.labels.tolist(), estimates_of(self.data), strict=True)
        return {"pooled": estimates_of(self.data.pooled)[0], "groups": dict(each)}

    @computed
    def conditionals(self) -> list[tuple[float, dict[str, float], ConjugateEvidence]]:
        """Nodes of the shared unknowns' posterior: a share, their values, the evidence there."""
        return [(1.0, {}, self)]

    @computed
    def shared(self) -> dict[str, dict[str, Any]]:
        """The prior and the posterior quantiles of each quantity that was integrated out."""
        return {}

    def shared_quantiles(self, levels: Array) -> list[Array]:
        return []

    @property
    def notes(self) -> dict[str, str]:
        notes = super().notes
        if self.boundary_groups and self.gbic is not None:
            notes["boundary_groups"] = (
                f"{self.boundary_groups} of {self.groups.p} groups have their MLE on the boundary. "
                "GBIC and Laplace solve (7) and (8) on the others, and add these groups' exact "
                "terms."
            )
        return notes

    def as_dict(self) -> dict[str, Any]:
        fields = super().as_dict()
        if COMPLETE and self.shared:
            fields["shared"] = self.shared
        if self.groups.categories is not None:
            fields["categories"] = list(self.groups.categories)
        if self.groups.model.parameters is not None:
            fields |= self.estimates_as_json()
        return fields
