"""The evidence under a general model: equations (48), (49) and (50)."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from symgbic.engine.base import Array, InputError, stack
from symgbic.engine.data.rows import numeric_column
from symgbic.engine.evidence.approximations import Undefined
from symgbic.engine.general.groups import GeneralGroups, ModelRows, require_shared_hyperprior
from symgbic.engine.general.maxima import Maximum, Surface
from symgbic.engine.general.model import GeneralModel
from symgbic.engine.general.nested import ModelStratum, nested_evidence
from symgbic.engine.general.row_sums import RowSums
from symgbic.engine.integrate.integral import Frame
from symgbic.engine.notebook import html_fields


def _model_stratum(rows: ModelRows, codes: Array, by_row: bool) -> tuple[ModelStratum, Array]:
    """The groups' likelihoods, and each row's place among them. Equal lone rows share one."""
    model = rows.model
    copies: Array
    if by_row:
        columns, places = np.unique(rows.columns, axis=1, return_inverse=True)
        ones, copies = np.ones(columns.shape[1], int), np.bincount(places, rows.weights)
        sums = RowSums(model.density, columns, ones, ones)
    else:
        places = np.unique(codes, return_inverse=True)[1]
        sums = RowSums.of(model.density, rows.columns, rows.weights, places)
        copies = np.ones(len(sums.counts))
    return (model, Surface([sums], model.parameters.region), copies), places


def _null_values(model: GeneralModel, null: Any, others: set[str]) -> Array:
    """θ₀ for one of the models. `others` are the names of all the models' parameters."""
    names = model.parameters.names
    if isinstance(null, Mapping):
        null = [null[name] for name in names] if set(null) == others else []
    theta = np.atleast_1d(numeric_column("The null", null)).astype(float)
    if theta.shape != (len(names),):
        raise InputError(f"The null needs one value for each of {', '.join(sorted(others))}.")
    if not model.parameters.region.contains(theta):
        domain = model.parameters.domain or "finite values"
        raise InputError(f"The null is outside the domain ({domain}). Correct it.")
    return theta


class GeneralEvidence:
    """Natural-log marginal likelihoods of the rows as given; larger is better.

    Fields are computed when first read. One that does not exist for these data is None, and
    `notes` says why.
    """

    FIELDS: ClassVar = (
        "exact", "exact_error", "laplace", "gbic", "bic", "alpha_hat", "null", "pooled",
        "log_bf_null", "log_bf_pooled",
    )  # fmt: skip

    def __init__(self, model: GeneralModel, groups: GeneralGroups, null: Any) -> None:
        require_shared_hyperprior(model, groups)
        if all(part.model.spec != model.spec for part in groups.parts):
            raise InputError(f"Expected a summary of {model.name} data. Call summarize() first.")
        self.model, self.groups, self._reasons = model, groups, dict[str, str]()
        names = {name for part in groups.parts for name in part.model.parameters.names}
        self._null = (
            None if null is None else [_null_values(g.model, null, names) for g in groups.parts]
        )
        built = [_model_stratum(part, part.codes, groups.by_row) for part in groups.parts]
        self._strata, self._places = [each for each, _ in built], [each for _, each in built]

    def _attempt(self, compute: Callable[[], Any], *names: str) -> Any:
        try:
            with np.errstate(all="ignore"):
                return compute()
        except Undefined as reason:
            self._reasons |= dict.fromkeys(names, f"None, because {reason}.")
        return None

    @property
    def hyperprior(self) -> str:
        """The hyperprior, in words."""
        domain = self.model.hyperparameters.domain
        return self.model.hyperprior + (f" on {domain}" if domain else "")

    @cached_property
    def _integral(self) -> tuple[float, float] | None:
        def integral() -> tuple[float, float]:
            return nested_evidence(self._strata, self._guesses())

        return self._attempt(integral, "exact", "exact_error")

    @property
    def exact(self) -> float | None:
        """log m₂, equation (48): each group has its own θ."""
        return None if self._integral is None else self._integral[0]

    @property
    def exact_error(self) -> float | None:
        """An estimate of the numerical error of `exact`."""
        return None if self._integral is None else self._integral[1]

    def _second_stage(self, chosen: list[Array]) -> Surface:
        """Σ log π(θ̂_i | α) over the chosen groups, as a likelihood for α."""
        parts = []
        for (model, likelihood, copies), own in zip(self._strata, chosen, strict=True):
            if own.any():
                theta = likelihood.maximum.theta[:, own]
                parts.append(RowSums.of(model.prior, theta, copies[own], np.zeros(own.sum(), int)))
        return Surface(parts, self.model.hyperparameters.region)

    def _guesses(self) -> Frame | None:
        chosen = [likelihood.maximum.regular for _, likelihood, _ in self._strata]
        if not any(own.any() for own in chosen):
            return None
        frame = self._second_stage(chosen).peaks.frame
        # A scale that runs to 0 or ∞ is no place to start.
        scales = frame.centre[~self.model.hyperparameters.region.unbounded_axes]
        return frame[np.flatnonzero((np.abs(scales) < 20).all(0))[:8]]

    @cached_property
    def _fit(self) -> Maximum | None:
        def fit() -> Maximum:
            self._require_smooth()
            if self.boundary_groups:
                raise Undefined(
                    f"{self.boundary_groups} of {self.groups.p} groups have no finite MLE with "
                    "positive definite information"
                )
            if any(model.prior.slopes is None for model, _, _ in self._strata):
                raise Undefined("the prior has a kink in the hyperparameters")
            every = [np.ones(len(copies), bool) for _, _, copies in self._strata]
            found = self._second_stage(every).maximum
            if not found.regular[0]:
                raise Undefined("the prior of the groups' MLEs has no maximum inside the domain")
            return found

        return self._attempt(fit, "laplace", "gbic", "alpha_hat")

    def _require_smooth(self) -> None:
        if any(model.density.slopes is None for model, _, _ in self._strata):
            raise Undefined("the density has a kink in its parameters, and so no information")

    @property
    def hyperparameters(self) -> dict[str, float] | None:
        """α̂ by name. It maximises Σ log π(θ̂_i | α)."""
        if self._fit is None:
            return None
        names = self.model.hyperparameters.names
        return dict(zip(names, self._fit.theta[:, 0].tolist(), strict=True))

    @property
    def alpha_hat(self) -> float | list[float] | None:
        """α̂, in the order of the file."""
        return None if self._fit is None else self._fit.theta.squeeze().tolist()

    @cached_property
    def gbic(self) -> float | None:
        """Equation (50)."""
        if self._fit is None:
            return None
        total = self._fit.value[0] - self._fit.log_det_information[0] / 2
        for _, likelihood, copies in self._strata:
            own = likelihood.maximum
            gaussian = len(own.theta) * math.log(2 * math.pi)
            total += (own.value + (gaussian - own.log_det_information) / 2) @ copies
        return float(total)

    @cached_property
    def laplace(self) -> float | None:
        """The two-stage Laplace approximation to log m₂, equation (49)."""
        if self._fit is None or self.gbic is None:
            return None
        hyper, gbic = self._fit.theta[:, 0], self.gbic

        def with_hyperprior() -> float:
            u = stack(self.model.hyperparameters.region.to_line(hyper))
            height = float(self.model.log_hyperprior(*hyper, *u))
            if not math.isfinite(height):
                raise Undefined("the hyperprior has no positive, finite density at α̂")
            return gbic + len(hyper) / 2 * math.log(2 * math.pi) + height

        return self._attempt(with_hyperprior, "laplace")

    @cached_property
    def bic(self) -> float | None:
        """The maximised log-likelihood, less Σ (k_i / 2) log r_i."""

        def penalised() -> float:
            self._require_smooth()
            total = 0.0
            for model, likelihood, copies in self._strata:
                own, (sums,) = likelihood.maximum, likelihood.parts
                # Probabilities are bounded, so their supremum serves where there is no maximum.
                if not ((own.regular | model.discrete) & np.isfinite(own.value)).all():
                    raise Undefined("a group's likelihood has no maximum")
                rows = np.add.reduceat(sums.weights, sums.starts)
                total += float((own.value - len(own.theta) / 2 * np.log(rows)) @ copies)
            return total

        return self._attempt(penalised, "bic")

    @cached_property
    def null(self) -> float | None:
        """log m₁: every group has θ = θ₀."""

        def at_null() -> float:
            if self._null is None:
                raise Undefined("no null θ₀ was given")
            total = sum(
                likelihood.at(theta[:, None], np.arange(len(copies))) @ copies
                for (_, likelihood, copies), theta in zip(self._strata, self._null, strict=True)
            )
            if not math.isfinite(total):
                raise Undefined("the data have no positive, finite density at θ₀")
            return float(total)

        return self._attempt(at_null, "null")

    @cached_property
    def _as_one_group(self) -> ModelStratum:
        rows = self.groups.parts[0]
        return _model_stratum(rows, np.zeros_like(rows.codes), False)[0]

    @cached_property
    def pooled(self) -> float | None:
        """The log evidence when all groups share one θ, with the prior that a single group has."""

        def as_one() -> float:
            if len(self._strata) > 1:
                raise Undefined("groups that follow different models cannot share one θ")
            return nested_evidence([self._as_one_group], None)[0]

        return self._attempt(as_one, "pooled")

    def _against(self, rival: str) -> float | None:
        for name in ("exact", rival):
            if getattr(self, name) is None:
                self._reasons[f"log_bf_{rival}"] = self._reasons[name]
                return None
        return self.exact - getattr(self, rival)

    @property
    def log_bf_null(self) -> float | None:
        """The log Bayes factor for differing groups against the null."""
        return self._against("null")

    @property
    def log_bf_pooled(self) -> float | None:
        """The log Bayes factor for differing groups against one shared θ."""
        return self._against("pooled")

    @cached_property
    @np.errstate(all="ignore")
    def boundary_groups(self) -> int:
        """How many groups have no finite θ̂_i, among those whose density is smooth."""
        smooth = (each for each in self._strata if each[0].density.slopes is not None)
        return int(sum(copies @ ~likelihood.maximum.regular for _, likelihood, copies in smooth))

    @cached_property
    @np.errstate(all="ignore")
    def estimates(self) -> dict[str, Any]:
        """The MLE of the pooled rows and of each group. One that does not exist is None."""

        def named(stratum: ModelStratum) -> list[dict[str, float] | None]:
            names, found = stratum[0].parameters.names, stratum[1].maximum
            pairs = zip(found.theta.T.tolist(), found.regular, strict=True)
            return [dict(zip(names, theta, strict=True)) if ok else None for theta, ok in pairs]

        each = np.empty(len(self.groups), object)
        for rows, stratum, places in zip(
            self.groups.parts, self._strata, self._places, strict=True
        ):
            each[rows.codes] = np.array(named(stratum), object)[places]
        return {
            "pooled": named(self._as_one_group)[0] if len(self._strata) == 1 else None,
            "groups": dict(zip(self.groups.labels.tolist(), each, strict=True)),
        }

    @property
    def notes(self) -> dict[str, str]:
        """Why a field is None."""
        return {name: self._reasons[name] for name in self.FIELDS if getattr(self, name) is None}

    def as_dict(self) -> dict[str, Any]:
        """Every field, ready for JSON."""
        names = (*self.FIELDS, "hyperparameters", "boundary_groups", "notes")
        fields = {
            "family": self.groups.name,
            "groups": self.groups.p,
            "observations": self.groups.observations,
            "hyperprior": self.hyperprior,
            **{name: getattr(self, name) for name in names},
        }
        if all(model.density.slopes is not None for model, _, _ in self._strata):
            each = {str(label): value for label, value in self.estimates["groups"].items()}
            fields["estimates"] = self.estimates | {"groups": each}
        return fields

    def _repr_html_(self) -> str:
        caption = f"{self.groups.name}: the log evidence for {self.groups.p:,} groups"
        return html_fields(caption, self, (*self.FIELDS, "hyperprior"))

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={getattr(self, name)!r}" for name in self.FIELDS)
        return f"Evidence({fields})"
