"""The evidence when a quantity that all groups share is integrated out."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from symgbic.engine.base import Array, InputError, stack
from symgbic.engine.data.estimates import checked_theta
from symgbic.engine.data.groups import Groups
from symgbic.engine.evidence.approximations import Undefined
from symgbic.engine.evidence.result import Evidence
from symgbic.engine.family.model import Model
from symgbic.engine.priors.hyperpriors import JZS, Hyperprior, Shrinkage
from symgbic.engine.shared.gaussian import GaussianEvidence
from symgbic.engine.shared.groups import SharedGroups, how_to_set, unknown_names
from symgbic.engine.shared.integral import Conditional, SharedIntegral, integrate_unknowns
from symgbic.engine.shared.statistics import GaussianMoments

QUANTILE_LEVELS = (0.025, 0.05, 0.25, 0.5, 0.75, 0.95, 0.975)
#: Nodes with a smaller share of the posterior are not worth an evidence of their own.
_NEGLIGIBLE_SHARE = 1e-10


def evidence_for(model: Model, groups: Any, hyperprior: Any, null: Any) -> Evidence:
    kind = SharedEvidence if getattr(groups, "unknowns", ()) else Evidence
    return kind(model, groups, hyperprior, null)


class SharedEvidence(Evidence):
    """Every model integrates over the unknowns under the same prior.

    `data` and `integral` exist only given their values: see `conditionals`.
    """

    def __init__(self, model: Model, groups: Any, hyperprior: Any, null: Any) -> None:
        self._accept(model, groups, hyperprior)
        self._summary: SharedGroups = groups
        self._theta_0, self._null = null, None
        if null is not None:
            with np.errstate(all="ignore"):
                self._null = groups.blank.theta_to_origin(checked_theta(model, null))
        statistics = groups.statistics
        self._moments = statistics if isinstance(statistics, GaussianMoments) else None
        if not groups.varied or (self._moments and not self._moments.within > 0):
            fault = "With one row in each group" if groups.n.max() <= 1 else "As no group varies"
            raise InputError(
                f"{fault}, the data cannot identify {unknown_names(groups.unknowns)}. "
                + how_to_set(groups.unknowns)
            )

    def given(self, *values: float) -> Evidence:
        """The ordinary evidence at a value of each unknown."""
        summary = self._summary
        return Evidence(summary.model, summary.at(*values), self._choice, self._theta_0)

    @cached_property
    def _typical(self) -> Evidence:
        """At values that serve for whatever does not depend on them. A Gaussian's has τ = 1."""
        inside = [q.prior.inside for q in self._summary.unknowns if q.prior is not None]
        if self._moments is None:
            return self.given(*inside)
        with np.errstate(all="ignore"):
            unit = self._moments.complete(self._summary.blank, {"": 1.0})
        return Evidence(unit.model, unit, self._choice, self._theta_0)

    @cached_property
    def prior(self) -> Hyperprior:
        """Only its kind and its words hold whatever the unknowns are."""
        return self._typical.prior

    @cached_property
    def _improper_unknowns(self) -> tuple[str, ...]:
        priors = [(q.name, q.prior) for q in self._summary.unknowns if q.prior is not None]
        return tuple(f"{prior.text} for {name}" for name, prior in priors if not prior.proper)

    @property
    def improper(self) -> tuple[str, ...]:
        return self.prior.improper + self._improper_unknowns

    @property
    def _improper_beyond_null(self) -> tuple[str, ...]:
        return self.prior.improper

    @cached_property
    def _gaussian(self) -> GaussianEvidence | None:
        prior = self.prior
        if self._moments is None or not isinstance(prior, Shrinkage | JZS):
            return None
        with np.errstate(all="ignore"):
            return GaussianEvidence(self._moments, self._typical.groups, prior)

    @property
    def _closed(self) -> GaussianEvidence | None:
        """The same, if the unknown's prior lets it too integrate in closed form."""
        return self._gaussian if self._summary.model.log_uniform_scale else None

    def _precision(self, values: tuple[float, ...]) -> float:
        precision = float(np.float64(values[0]) ** self._summary.model.precision_power)
        if not 1e-300 < precision < 1e300:
            raise InputError("The scale is beyond floating point. Rescale y.")
        return precision

    def _integrate(self, exact: Conditional, peak: Callable[[Groups], float]) -> SharedIntegral:
        """`peak` is the model's greatest log-likelihood."""
        summary, start = self._summary, None

        def rough(values: tuple[float, ...]) -> tuple[float, float]:
            groups = summary.at(*values).informative
            return peak(groups), groups.rounding

        with np.errstate(all="ignore"):
            _ = self.prior  # A bad hyperprior is no fault of the unknowns.
            if self._moments is not None:
                precision = self._moments.rows / self._moments.within
                start = np.array([precision ** (1 / summary.model.precision_power)])
            return integrate_unknowns(
                summary.unknowns, exact, rough, start, self._gaussian is not None
            )

    @cached_property
    def _over_unknowns(self) -> SharedIntegral:
        def exact(values: tuple[float, ...]) -> tuple[float, float]:
            if self._gaussian is not None:
                return self._gaussian.separate(self._precision(values))
            return self.given(*values)._separate

        return self._integrate(exact, lambda groups: groups.log_likelihood(groups.anchors))

    @cached_property
    def _separate(self) -> tuple[float, float]:
        if self._closed is None:
            return self._over_unknowns.value, self._over_unknowns.error
        with np.errstate(all="ignore"):
            return self._closed.separate(None)

    @cached_property
    def _pooled(self) -> float:
        def exact(values: tuple[float, ...]) -> tuple[float, float]:
            if self._gaussian is not None:
                return self._gaussian.pooled(self._precision(values)), 0.0
            result = self.given(*values)
            return result._pooled, result.data.rounding

        if self._closed is not None:
            return self._closed.pooled(None)
        return self._integrate(exact, lambda g: g.pooled.log_likelihood(g.pooled.anchors)).value

    def _at_null(self) -> float:
        def exact(values: tuple[float, ...]) -> tuple[float, float]:
            result = self.given(*values)
            return result._at_null(), result.data.rounding

        def peak(groups: Groups) -> float:
            return Evidence(groups.model, groups, None, self._theta_0)._at_null()

        if self._null is None:
            raise Undefined("no null θ₀ was given")
        if self._closed is not None and math.isfinite(value := self._closed.null(self._null, None)):
            return value
        return self._integrate(exact, peak).value

    @cached_property
    def conditionals(self) -> list[tuple[float, dict[str, float], Evidence]]:
        integral, names = self._over_unknowns, [q.name for q in self._summary.unknowns]
        kept = integral.shares > _NEGLIGIBLE_SHARE
        shares = integral.shares[kept] / integral.shares[kept].sum()
        points: Array = stack(integral.region.from_line(integral.nodes[:, kept])[0])
        return [
            (share, dict(zip(names, point, strict=True)), self.given(*point))
            for share, point in zip(shares.tolist(), points.T.tolist(), strict=True)
        ]

    @cached_property
    def shared(self) -> dict[str, dict[str, Any]]:
        found = {}
        for axis, quantity in enumerate(self._summary.unknowns):
            assert quantity.prior is not None
            values = self._over_unknowns.quantiles(axis, np.array(QUANTILE_LEVELS))
            found[quantity.name] = {
                "prior": quantity.prior.text,
                "proper": quantity.prior.proper,
                "quantiles": dict(zip(map(str, QUANTILE_LEVELS), values.tolist(), strict=True)),
            }
        return found

    @cached_property
    def _at_median(self) -> Evidence:
        return self.given(*(each["quantiles"]["0.5"] for each in self.shared.values()))

    @cached_property
    def boundary_groups(self) -> int:
        return self._at_median.boundary_groups

    @cached_property
    def estimates(self) -> dict[str, Any]:
        """With each unknown at its posterior median."""
        return self._at_median.estimates

    @property
    def approximations(self) -> NoReturn:
        names = unknown_names(self._summary.unknowns)
        raise Undefined(f"the approximations take {names} as known, and here it is integrated out")

    def require_approximations(self) -> None:
        unknowns = self._summary.unknowns
        raise InputError(
            f"GBIC takes {unknown_names(unknowns)} as known, so there is nothing to check while "
            f"it is unset. {how_to_set(unknowns)}"
        )
