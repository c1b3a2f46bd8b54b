"""The hyperparameters that maximise the marginal likelihood, whatever the hyperprior."""

from typing import Any

import numpy as np

from symgbic.runtime.approximations import Undefined
from symgbic.runtime.base import Array, stack
from symgbic.runtime.groups import Groups
from symgbic.runtime.marginal import ClosedMarginal, NumericMarginal, closed_form_serves
from symgbic.runtime.mode import find_mode, polish_mode
from symgbic.runtime.newton import invert_mean
from symgbic.runtime.quadrature import Frame
from symgbic.runtime.starts import moment_estimate, ridge


def maximise_marginal(groups: Groups) -> Array:
    """(α, β), for y measured from the origin."""
    model, estimate = groups.model, moment_estimate(groups)
    marginal: ClosedMarginal | NumericMarginal
    if closed_form_serves(groups):
        marginal = ClosedMarginal(groups)
    else:
        marginal = NumericMarginal(groups, estimate[:, None] * [0.1, 1, 10], careful=False)
    # Beyond these the prior is flat, or a point, as far as the data can tell.
    least, most = np.log(np.array([1e-12 * groups.r.max(), 1e3 * groups.sum(groups.r)]))

    def hyper_at(u: Any) -> list[Any]:
        beta, centre = np.exp(u[0]), model.domain.from_line(u[1:])[0]
        return [*(beta * mean for mean in model.mean(centre)), beta]

    def log_likelihood(u: list[Array], _: Array) -> tuple[Array, Any]:
        value, error = marginal(hyper_at(u))
        return np.where((value < np.inf) & (error < 0.5) & (u[0] < most + 3), value, -np.inf), error

    path = ridge(groups, estimate)
    line = model.domain.to_line(invert_mean(model, path[:-1] / path[-1]))
    start = Frame.around(stack([np.log(path[-1]), *line]), min(1.0, 2 / groups.p**0.5))
    peaks = find_mode(log_likelihood, start, steps=40)
    best = [peaks.height.argmax()]
    u, height = polish_mode(log_likelihood, Frame(peaks.centre[:, best], peaks.root[:, :, best]))
    pooled = groups.log_likelihood(groups.pooled.anchors)
    if not (u[0] < most and marginal.constant + height > pooled + 1e-9 * (1 + abs(pooled))):
        raise Undefined("the groups vary no more than chance allows, so β would be infinite")
    if not (u[0] > least and np.isfinite(height)):
        raise Undefined("the marginal likelihood has no maximum with β > 0")
    return stack(hyper_at(u[:, None]))[:, 0]
