"""The hyperparameters that maximise the marginal likelihood, whatever the hyperprior."""

from typing import Any

import numpy as np

from symgbic.engine.base import Array, Estimate, Undefined, stack
from symgbic.engine.data.groups import Groups
from symgbic.engine.evidence.starts import first_width, moment_estimate, ridge_path
from symgbic.engine.family.newton import invert_mean
from symgbic.engine.integrate.integral import Frame
from symgbic.engine.integrate.mode import find_mode, polish_mode
from symgbic.engine.marginals.choice import marginals_near
from symgbic.engine.marginals.labels import LabelFactors
from symgbic.engine.numerics.condense import distinct_columns
from symgbic.engine.numerics.region import Region

#: How far a shared unknown is followed from its posterior mode, on the log scale.
_SHARED_REACH = 10.0


def maximise_marginal(groups: Any, start: dict[str, float]) -> dict[str, float]:
    """α and β by name, and any shared unknowns, whose search begins at `start`."""
    if groups.unknowns:
        from scipy import optimize  # It is slow to import, and seldom needed.

        bounds = tuple(quantity.prior.bounds for quantity in groups.unknowns)
        region = Region(bounds, tuple(range(len(bounds))))
        first = np.array(region.to_line(list(start.values())))
        options: Any = {
            "xatol": 1e-6,
            "initial_simplex": first + 0.1 * np.eye(len(first) + 1, len(first)),
        }

        def loss(u: Array) -> float:
            return -_profile(groups.at(*region.from_line(u)[0]).informative)[1]

        best = optimize.minimize(
            loss,
            first,
            method="Nelder-Mead",
            bounds=optimize.Bounds(first - _SHARED_REACH, first + _SHARED_REACH),
            options=options,
        )
        if not best.success or np.abs(best.x - first).max() > _SHARED_REACH - 2:
            raise Undefined(f"the marginal likelihood has no maximum in {' and '.join(start)}")
        start = dict(zip(start, map(float, region.from_line(best.x)[0]), strict=True))
        groups = groups.at(*start.values())
    hyper = _profile(groups.informative)[0]
    if hyper is None:
        raise Undefined("the groups vary no more than chance allows, so β would be infinite")
    values = groups.from_origin(hyper).tolist()
    return dict(zip(groups.model.hyperparameters, values, strict=True)) | start


def _profile(groups: Groups) -> tuple[Array | None, float]:
    """The best (α, β), or None if β is infinite, and log m(y | α, β) there."""
    model, estimate = groups.model, moment_estimate(groups)
    marginal = next(marginals_near(groups, estimate))
    # Beyond these the prior is flat, or a point, as far as the data can tell.
    least, most = np.log(np.array([1e-12 * groups.r.max(), 1e3 * groups.sum(groups.r)]))

    if model.dirichlet and model.k > 2:
        factors = LabelFactors(*distinct_columns(groups.totals, groups.copies))

    def hyper_at(u: Any) -> list[Array]:
        if model.dirichlet and model.k > 2:
            return factors.likeliest(np.clip(u[0], least - 3, most + 3))
        beta, centre = np.exp(u[0]), model.domain.from_line(u[1:])[0]
        return [*(beta * mean for mean in model.mean(centre)), beta]

    def log_likelihood(u: list[Array], _: Array) -> Estimate:
        value, error = marginal(hyper_at(u))
        return np.where((value < np.inf) & (error < 0.5) & (u[0] < most + 3), value, -np.inf), error

    path = ridge_path(groups, estimate)
    line = model.domain.to_line(invert_mean(model, path[:-1] / path[-1]))
    if model.dirichlet and model.k > 2:
        line = []  # The best shares follow from β, so the search is over that alone.
    start = Frame.around(stack([np.log(path[-1]), *line]), first_width(groups.p))
    peaks = find_mode(log_likelihood, start, steps=40)
    best = [peaks.height.argmax()]
    u, height = polish_mode(log_likelihood, Frame(peaks.centre[:, best], peaks.root[:, :, best]))
    pooled = groups.log_likelihood(groups.pooled.anchors)
    if not (u[0] < most and marginal.constant + height > pooled + 1e-9 * (1 + abs(pooled))):
        return None, pooled
    if not (u[0] > least and np.isfinite(height)):
        raise Undefined("the marginal likelihood has no maximum with β > 0")
    return stack(hyper_at(u[:, None]))[:, 0], float(marginal.constant + height)
