"""The evidence under a general model: equations (48), (49) and (50)."""

import math
from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from symgbic.engine.base import Array, InputError, Null, Undefined, stack
from symgbic.engine.data.rows import numeric_column
from symgbic.engine.evidence.result import Evidence
from symgbic.engine.general.groups import GeneralGroups, ModelRows, require_shared_hyperprior
from symgbic.engine.general.maxima import Maximum, Surface
from symgbic.engine.general.model import GeneralModel
from symgbic.engine.general.nested import ModelStratum, nested_evidence
from symgbic.engine.general.row_sums import RowSums
from symgbic.engine.integrate.integral import Frame
from symgbic.engine.result import computed, optional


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


class GeneralEvidence(Evidence):
    FIELDS = (
        "exact", "exact_error", "laplace", "gbic", "bic", "alpha_hat", "null", "pooled",
        "log_bf_null", "log_bf_pooled",
    )  # fmt: skip

    def __init__(self, model: GeneralModel, groups: GeneralGroups, null: Null) -> None:
        require_shared_hyperprior(model, groups)
        if all(part.model.spec != model.spec for part in groups.parts):
            raise InputError(f"Expected a summary of {model.name} data. Call summarize() first.")
        self.model, self.groups = model, groups
        names = {name for part in groups.parts for name in part.model.parameters.names}
        self._null = (
            None if null is None else [_null_values(g.model, null, names) for g in groups.parts]
        )
        built = [_model_stratum(part, part.codes, groups.by_row) for part in groups.parts]
        self._strata, self._places = [each for each, _ in built], [each for _, each in built]

    @computed
    def hyperprior(self) -> str:
        domain = self.model.hyperparameters.domain
        return self.model.hyperprior + (f" on {domain}" if domain else "")

    @optional
    def _integral(self) -> tuple[float, float]:
        return nested_evidence(self._strata, self._guesses())

    @computed
    def separate(self) -> tuple[float, float]:
        """Equation (48)."""
        if self._integral is None:
            raise Undefined(self.reasons["_integral"])
        return self._integral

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

    @computed
    def _fit(self) -> Maximum:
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

    def _require_smooth(self) -> None:
        if any(model.density.slopes is None for model, _, _ in self._strata):
            raise Undefined("the density has a kink in its parameters, and so no information")

    @optional
    def hyperparameters(self) -> dict[str, float]:
        """α̂ by name. It maximises Σ log π(θ̂_i | α)."""
        names = self.model.hyperparameters.names
        return dict(zip(names, self._fit.theta[:, 0].tolist(), strict=True))

    @optional
    def alpha_hat(self) -> float | list[float]:
        """α̂, in the order of the file."""
        return cast(float | list[float], self._fit.theta.squeeze().tolist())

    def _gbic(self) -> float:
        """Equation (50)."""
        total = self._fit.value[0] - self._fit.log_det_information[0] / 2
        for _, likelihood, copies in self._strata:
            own = likelihood.maximum
            gaussian = len(own.theta) * math.log(2 * math.pi)
            total += (own.value + (gaussian - own.log_det_information) / 2) @ copies
        return float(total)

    @optional
    def gbic(self) -> float:
        return self._gbic()

    @optional
    def laplace(self) -> float:
        """The two-stage Laplace approximation to log m₂, equation (49)."""
        hyper = self._fit.theta[:, 0]
        u = stack(self.model.hyperparameters.region.to_line(hyper))
        if not math.isfinite(height := float(self.model.log_hyperprior(*hyper, *u))):
            raise Undefined("the hyperprior has no positive, finite density at α̂")
        return self._gbic() + len(hyper) / 2 * math.log(2 * math.pi) + height

    @optional
    def bic(self) -> float:
        """The maximised log-likelihood, less Σ (k_i / 2) log r_i."""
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

    @computed
    def at_null(self) -> float:
        if self._null is None:
            raise Undefined("no null θ₀ was given")
        total = sum(
            likelihood.at(theta[:, None], np.arange(len(copies))) @ copies
            for (_, likelihood, copies), theta in zip(self._strata, self._null, strict=True)
        )
        if not math.isfinite(total):
            raise Undefined("the data have no positive, finite density at θ₀")
        return float(total)

    @computed
    def _as_one_group(self) -> ModelStratum:
        rows = self.groups.parts[0]
        return _model_stratum(rows, np.zeros_like(rows.codes), False)[0]

    @computed
    def together(self) -> float:
        """The one θ has the prior that a single group has."""
        if len(self._strata) > 1:
            raise Undefined("groups that follow different models cannot share one θ")
        return nested_evidence([self._as_one_group], None)[0]

    @computed
    def boundary_groups(self) -> int:
        """How many groups have no finite θ̂_i, among those whose density is smooth."""
        smooth = (each for each in self._strata if each[0].density.slopes is not None)
        return int(sum(copies @ ~likelihood.maximum.regular for _, likelihood, copies in smooth))

    @computed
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

    def as_dict(self) -> dict[str, Any]:
        smooth = all(model.density.slopes is not None for model, _, _ in self._strata)
        fields = super().as_dict() | {"hyperparameters": self.hyperparameters}
        return fields | self.estimates_as_json() if smooth else fields
