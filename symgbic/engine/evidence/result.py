"""The evidence for grouped data, and for the models that it is compared with."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import numpy as np

from symgbic.engine.base import ConvergenceError, InputError
from symgbic.engine.data.estimates import estimates_of, null_theta
from symgbic.engine.data.groups import Groups
from symgbic.engine.evidence.approximations import Approximations, Undefined
from symgbic.engine.evidence.exact import Exact, exact_evidence
from symgbic.engine.evidence.grouped_ebic import grouped_ebic
from symgbic.engine.evidence.marginal import log_evidence_given
from symgbic.engine.family.model import Model
from symgbic.engine.notebook import html_fields
from symgbic.engine.priors.hyperpriors import Hyperprior, choose_hyperprior

_Value = TypeVar("_Value")


class Evidence:
    """Natural-log marginal likelihoods of the rows as given; larger is better.

    Fields are computed when first read. One that does not exist for these data is None, and
    `notes` says why.
    """

    FIELDS: ClassVar = (
        "exact", "exact_error", "laplace", "gbic", "bic", "alpha_hat", "beta_hat", "null",
        "pooled", "log_bf_null", "log_bf_pooled", "ebic", "ebic_star", "ebic_log_bf",
    )  # fmt: skip

    def __init__(self, model: Model, groups: Groups, hyperprior: Any, null: Any) -> None:
        self._accept(model, groups, hyperprior)
        with np.errstate(all="ignore"):
            self.data = groups.informative
            self._null = None if null is None else null_theta(groups, null)

    def _accept(self, model: Model, groups: Groups, hyperprior: Any) -> None:
        if getattr(getattr(groups, "model", None), "name", None) != model.name:
            raise InputError(f"Expected a summary of {model.name} data. Call summarize() first.")
        if groups.model.k != model.k:
            raise InputError("The summary has another dimension. Make it with this module.")
        self.groups, self._reasons = groups, dict[str, str]()
        self._choice = hyperprior

    @cached_property
    def prior(self) -> Hyperprior:
        with np.errstate(all="ignore"):
            return choose_hyperprior(self.data, self._choice, self._null)

    @cached_property
    def integral(self) -> Exact:
        with np.errstate(all="ignore"):
            return exact_evidence(self.data, self.prior)

    @cached_property
    def approximations(self) -> Approximations:
        return Approximations(self.data, None if self._choice is None else self.prior.basis)

    def _attempt(self, name: str, compute: Callable[[], _Value]) -> _Value | None:
        try:
            with np.errstate(all="ignore"):
                return compute()
        except Undefined as reason:
            self._reasons[name] = f"None, because {reason}."
        except ConvergenceError:
            self._reasons[name] = "None, because an integral that it needs did not converge."
        return None

    @property
    def hyperprior(self) -> str:
        """The hyperprior, in words."""
        return self.prior.description

    @property
    def improper(self) -> tuple[str, ...]:
        """The priors that have no finite integral, in words."""
        return self.prior.improper

    @property
    def _improper_beyond_null(self) -> tuple[str, ...]:
        """Those of them that the null model does not share."""
        return self.improper

    def _normalised(self, name: str, compute: Callable[[], float]) -> float | None:
        """A log evidence, unless an improper prior leaves an arbitrary constant in it."""

        def checked() -> float:
            value = compute()
            if self.improper:
                raise Undefined(
                    f"an improper prior ({'; '.join(self.improper)}) leaves an arbitrary "
                    "constant in the evidence"
                )
            return value

        return self._attempt(name, checked)

    @cached_property
    def _separate(self) -> tuple[float, float]:
        return self.integral.value, self.integral.error

    @property
    def unnormalised(self) -> float:
        """log m₂, with each improper prior taken as it is written."""
        return self._separate[0]

    @cached_property
    def exact(self) -> float | None:
        """log m₂: each group has its own θ."""
        value = self.unnormalised
        return self._normalised("exact", lambda: value)

    @property
    def exact_error(self) -> float:
        """An estimate of the numerical error of `exact`, or of `unnormalised`."""
        return self._separate[1]

    @cached_property
    def conditionals(self) -> list[tuple[float, dict[str, float], Evidence]]:
        """Nodes of the shared unknowns' posterior: a share, their values, the evidence there."""
        return [(1.0, {}, self)]

    @cached_property
    def shared(self) -> dict[str, dict[str, Any]]:
        """The prior and the posterior quantiles of each quantity that was integrated out."""
        return {}

    def _approximation(self, name: str, compute: Callable[[], float]) -> float | None:
        """Without a hyperprior there is none to be improper, and none need be set up."""
        return (self._attempt if self._choice is None else self._normalised)(name, compute)

    def require_approximations(self) -> None:
        """Refuse if there is no exact value to hold GBIC against."""
        if self.improper:
            raise InputError(
                f"An improper prior ({'; '.join(self.improper)}) leaves no evidence for GBIC to "
                "approximate. Give a proper hyperprior, such as the default."
            )

    @cached_property
    def laplace(self) -> float | None:
        """The two-stage Laplace approximation to log m₂, equation (4)."""
        return self._approximation("laplace", lambda: self.approximations.laplace(self.prior))

    @cached_property
    def gbic(self) -> float | None:
        """Equation (9), or (46) under Zellner–Siow."""
        return self._approximation("gbic", lambda: self.approximations.gbic())

    @cached_property
    def bic(self) -> float | None:
        return self._approximation("bic", lambda: self.approximations.bic())

    @cached_property
    def _ebic(self) -> dict[str, float]:
        if len(self.approximations.boundary):
            raise Undefined("a group's MLE is on the boundary, where it has no information")
        return grouped_ebic(self.data, self._null)

    @cached_property
    def ebic(self) -> float | None:
        """On the scale of 2 log m, under the robust prior in place of the hyperprior."""
        return self._attempt("ebic", lambda: self._ebic["ebic"])

    @cached_property
    def ebic_star(self) -> float | None:
        return self._attempt("ebic_star", lambda: self._ebic["ebic_star"])

    @cached_property
    def ebic_log_bf(self) -> float | None:
        """EBIC's log Bayes factor against the null if there is one, and else against one θ."""
        return self._attempt("ebic_log_bf", lambda: self._ebic["ebic_log_bf"])

    @cached_property
    def alpha_hat(self) -> float | list[float] | None:
        """α̂, from equations (7) and (8)."""

        def alpha() -> Any:
            hyper = self.approximations.hyper
            if not np.isfinite(values := self.groups.from_origin(hyper)[:-1]).all():
                raise Undefined("it is beyond floating point, for y in this unit and origin")
            return self.groups.model.public(values).tolist()

        return self._attempt("alpha_hat", alpha)

    @cached_property
    def beta_hat(self) -> float | None:
        """β̂, from equations (7) and (8)."""
        return self._attempt("beta_hat", lambda: float(self.approximations.hyper[-1]))

    def _at_null(self) -> float:
        if self._null is None:
            raise Undefined("no null θ₀ was given")
        value = self.data.log_likelihood(self._null[:, None])
        if not np.isfinite(value):
            raise InputError(
                f"The likelihood at the null θ₀ = {self.groups.model.public(self._null)} "
                "overflows. Give θ₀ on the natural scale, such as a log rate or log odds."
            )
        return value

    @cached_property
    def _unnormalised_null(self) -> float | None:
        return self._attempt("null", self._at_null)

    @cached_property
    def null(self) -> float | None:
        """log m₁: every group has θ = θ₀."""
        value = self._unnormalised_null
        return None if value is None else self._normalised("null", lambda: value)

    @cached_property
    def _pooled(self) -> float:
        with np.errstate(all="ignore"):
            if self.prior.pooled is not None:
                return log_evidence_given(self.data.pooled, self.prior.pooled)[0]
            return exact_evidence(self.data.pooled, self.prior).value

    @cached_property
    def pooled(self) -> float | None:
        """The log evidence when all groups share one unknown θ."""
        value = self._pooled
        return self._normalised("pooled", lambda: value)

    @cached_property
    def log_bf_null(self) -> float | None:
        """The log Bayes factor for differing groups against the null."""
        if self._unnormalised_null is None:
            self._reasons["log_bf_null"] = self._reasons["null"]
            return None
        if self._improper_beyond_null:
            self._reasons["log_bf_null"] = (
                f"None, because {' and '.join(self._improper_beyond_null)} is improper, and the "
                "null does not share it."
            )
            return None
        return self.unnormalised - self._unnormalised_null

    @property
    def log_bf_pooled(self) -> float:
        """The log Bayes factor for differing groups against one shared θ."""
        return self.unnormalised - self._pooled

    @cached_property
    def boundary_groups(self) -> int:
        """How many groups have no finite θ̂_i."""
        with np.errstate(all="ignore"):
            return self.approximations.boundary.p

    @cached_property
    def estimates(self) -> dict[str, Any]:
        """The MLE of the pooled rows and of each group, in the density's parameters or else θ.

        One that is on the boundary is None.
        """
        each = zip(self.data.labels.tolist(), estimates_of(self.data), strict=True)
        with np.errstate(all="ignore"):
            return {"pooled": estimates_of(self.data.pooled)[0], "groups": dict(each)}

    @property
    def notes(self) -> dict[str, str]:
        """Why a field is None, and any departure from the paper's formulas."""
        notes = {name: self._reasons[name] for name in self.FIELDS if getattr(self, name) is None}
        if self.boundary_groups and self.gbic is not None:
            notes["boundary_groups"] = (
                f"{self.boundary_groups} of {self.groups.p} groups have their MLE on the boundary. "
                "GBIC and Laplace solve (7) and (8) on the others, and add these groups' exact "
                "terms."
            )
        return notes

    def as_dict(self) -> dict[str, Any]:
        """Every field, ready for JSON."""
        fields = {
            "family": self.groups.model.name,
            "groups": self.groups.p,
            "observations": float(self.groups.sum(self.groups.n)),
            "hyperprior": self.hyperprior,
            **{name: getattr(self, name) for name in (*self.FIELDS, "boundary_groups", "notes")},
        }
        if self.shared:
            fields["shared"] = self.shared
        if self.groups.categories is not None:
            fields["categories"] = list(self.groups.categories)
        if self.groups.model.parameters is not None:
            each = {str(label): value for label, value in self.estimates["groups"].items()}
            fields["estimates"] = self.estimates | {"groups": each}
        return fields

    def _repr_html_(self) -> str:
        caption = f"{self.groups.model.name}: the log evidence for {self.groups.p:,} groups"
        return html_fields(caption, self, (*self.FIELDS, "hyperprior"))

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={getattr(self, name)!r}" for name in self.FIELDS)
        return f"Evidence({fields})"
