"""The evidence when a quantity that all groups share is integrated out."""

import math
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from symgbic.engine.base import Array, InputError, Null, Undefined, stack, unconverged
from symgbic.engine.data.groups import Groups
from symgbic.engine.evidence.conjugate import ConjugateEvidence
from symgbic.engine.evidence.starts import first_width
from symgbic.engine.family.model import Model
from symgbic.engine.integrate.nodes import ONE_MEMBER, combined
from symgbic.engine.integrate.ridge import Ridge
from symgbic.engine.marginals.gaussian import GaussianMarginal
from symgbic.engine.priors.base import Hyperprior
from symgbic.engine.priors.centred import Centred
from symgbic.engine.priors.choice import SetUp
from symgbic.engine.priors.half_cauchy import NearNull
from symgbic.engine.response.scale import is_mean
from symgbic.engine.result import computed
from symgbic.engine.shared.groups import how_to_set, unknown_names
from symgbic.engine.shared.integral import Conditional, SharedIntegral, integrate_unknowns

#: Nodes with a smaller share of the posterior are not worth an evidence of their own.
_NEGLIGIBLE_SHARE = 1e-10


class SharedEvidence(ConjugateEvidence):
    """Every model integrates over the unknowns under the same prior.

    `data` and `integral` exist only given their values: see `conditionals`.
    """

    def __init__(self, model: Model, groups: Any, set_up: SetUp, null: Null) -> None:
        super().__init__(model, groups, set_up, null)
        self.model, self.moments = model, groups.statistics
        if not (groups.varied and getattr(self.moments, "within", 1) > 0):
            fault = "With one row in each group" if groups.n.max() <= 1 else "As no group varies"
            raise InputError(
                f"{fault}, the data cannot identify {unknown_names(groups.unknowns)}. "
                + how_to_set(groups.unknowns)
            )

    def given(self, *values: float) -> ConjugateEvidence:
        """The ordinary evidence at a value of each unknown."""
        return ConjugateEvidence(self.model, self.groups.at(*values), self.set_up, self.given_null)

    @computed
    def theta_0(self) -> Array | None:
        """Where the null is a mean, its θ may depend on the unknowns."""
        return self._typical.theta_0

    @computed
    def _typical(self) -> ConjugateEvidence:
        """At values that serve for whatever does not depend on them. A Gaussian's has τ = 1."""
        if self.model.precision_power:
            unit = self.moments.complete(self.groups.blank, {"": 1.0})
            return ConjugateEvidence(self.model, unit, self.set_up, self.given_null)
        return self.given(*(q.prior.inside for q in self.groups.unknowns))

    @computed
    def prior(self) -> Hyperprior:
        """Only its kind and its words hold whatever the unknowns are."""
        return self._typical.prior

    @computed
    def improper(self) -> tuple[str, ...]:
        own = (f"{q.prior.text} for {q.name}" for q in self.groups.unknowns if not q.prior.proper)
        return (*self.prior.improper, *own)

    @computed
    def _gaussian(self) -> GaussianMarginal | None:
        if not self.model.precision_power or not isinstance(self.prior, Centred):
            return None
        if isinstance(self.prior, NearNull):
            return None
        totals, moments = self._typical.groups.totals[:, None], self.moments
        return GaussianMarginal(self.model, totals, moments.within, moments.rows, self.prior)

    def _precision(self, values: tuple[float, ...]) -> float:
        precision = float(np.float64(values[0]) ** self.model.precision_power)
        if not 1e-300 < precision < 1e300:
            raise InputError("The scale is beyond floating point. Rescale y.")
        return precision

    def _over_spread(
        self, gaussian: GaussianMarginal, precision: float | None
    ) -> tuple[float, float]:
        def log_posterior(u: list[Array], _: Array) -> tuple[Array, Any]:
            value, error = gaussian.log_posterior(u[0].reshape(-1, 1), ONE_MEMBER, precision)
            return value.reshape(u[0].shape), error.reshape(u[0].shape)

        # β can be as small as the share of the sum of squares that lies within groups.
        within, p = self.moments.within, self.groups.p
        share = (within if precision is None else 1 / precision) / (
            within + gaussian.between(gaussian.centre)[0]
        )
        path = np.arange(
            math.log(min(share, 1) / self.moments.rows) - 6, 16 + math.log(self.moments.rows)
        )
        ridge = Ridge(path[None], np.full((1, len(path)), first_width(p)), None)
        value, error, noise, _ = combined(ridge.integrate(log_posterior, 1e-7, p))
        if not error <= max(1e-6, noise):
            raise unconverged("beta", error)
        return self.moments.rest + value, error + noise

    def _integrate(self, exact: Conditional, peak: Callable[[Groups], float]) -> SharedIntegral:
        """`peak` is the model's greatest log-likelihood."""

        def rough(values: tuple[float, ...]) -> tuple[float, float]:
            groups = self.groups.at(*values).informative
            return peak(groups), groups.rounding

        # A bad hyperprior is no fault of the unknowns.
        start, _ = None, self.prior
        if self.model.precision_power:
            precision = self.moments.rows / self.moments.within
            start = np.array([precision ** (1 / self.model.precision_power)])
        cheap = bool(self.model.precision_power and self._gaussian)
        return integrate_unknowns(self.groups.unknowns, exact, rough, start, cheap)

    @computed
    def _over_unknowns(self) -> SharedIntegral:
        def exact(values: tuple[float, ...]) -> tuple[float, float]:
            if self.model.precision_power and self._gaussian:
                return self._over_spread(self._gaussian, self._precision(values))
            return self.given(*values).separate

        return self._integrate(exact, lambda groups: groups.log_likelihood(groups.anchors))

    @computed
    def separate(self) -> tuple[float, float]:
        if self.model.log_uniform_scale and self._gaussian:
            return self._over_spread(self._gaussian, None)
        return self._over_unknowns.value, self._over_unknowns.error

    @computed
    def together(self) -> float:
        def exact(values: tuple[float, ...]) -> tuple[float, float]:
            result = self.given(*values)
            return result.together, result.data.rounding

        if self.model.log_uniform_scale and self._gaussian:
            return float(self.moments.rest + self._gaussian.together()[0])
        return self._integrate(exact, lambda g: g.pooled.log_likelihood(g.pooled.anchors)).value

    @computed
    def at_null(self) -> float:
        def at(groups: Groups) -> float:
            return ConjugateEvidence(self.model, groups, self.set_up, self.given_null).at_null

        def exact(values: tuple[float, ...]) -> tuple[float, float]:
            return at(groups := self.groups.at(*values)), groups.rounding

        if self.theta_0 is None:
            raise Undefined("no null θ₀ was given")
        fixed = self.model.linear or not is_mean(self.model, self.given_null)
        if self.model.log_uniform_scale and self._gaussian and fixed:
            value = float(self.moments.rest + self._gaussian.at(self.theta_0)[0])
            if math.isfinite(value):
                return value
        return self._integrate(exact, at).value

    @computed
    def conditionals(self) -> list[tuple[float, dict[str, float], ConjugateEvidence]]:
        integral, names = self._over_unknowns, [q.name for q in self.groups.unknowns]
        kept = integral.shares > _NEGLIGIBLE_SHARE
        shares = integral.shares[kept] / integral.shares[kept].sum()
        points: Array = stack(integral.region.from_line(integral.nodes[:, kept])[0])
        return [
            (share, dict(zip(names, point, strict=True)), self.given(*point))
            for share, point in zip(shares.tolist(), points.T.tolist(), strict=True)
        ]

    @computed
    def shared(self) -> dict[str, dict[str, Any]]:
        return self._over_unknowns.described()

    def shared_quantiles(self, levels: Array) -> list[Array]:
        return [self._over_unknowns.quantiles(j, levels) for j in range(len(self.groups.unknowns))]

    @computed
    def _at_median(self) -> ConjugateEvidence:
        return self.given(*(each["quantiles"]["0.5"] for each in self.shared.values()))

    @computed
    def boundary_groups(self) -> int:
        return self._at_median.boundary_groups

    @computed
    def estimates(self) -> dict[str, Any]:
        """With each unknown at its posterior median."""
        return self._at_median.estimates

    @property
    def data(self) -> NoReturn:
        names = unknown_names(self.groups.unknowns)
        raise Undefined(f"the approximations take {names} as known, and here it is integrated out")
