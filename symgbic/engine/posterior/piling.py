"""Whether a posterior is pressed against the edge of the hyperprior's region."""

import numpy as np

from symgbic.engine.data.groups import Groups
from symgbic.engine.family.conjugate import is_proper
from symgbic.engine.posterior.draws import Draws, weighted_quantiles
from symgbic.engine.priors.base import Hyperprior

#: Half a standard deviation carries about this share of a normal out, if it is cut at its mode.
_PILED = 0.2


def piled_edges(groups: Groups, prior: Hyperprior, draws: Draws) -> list[str]:
    """Each edge, in words. One beyond which no prior is proper is nobody's choice, and is left."""
    model, edges = groups.model, []
    to_origin = np.linalg.inv(groups.from_origin(np.eye(model.k + 1)))
    rows = groups.from_origin(draws.hyper)
    for name, row, axis in zip(model.hyperparameters, rows, to_origin.T, strict=True):
        low, high = weighted_quantiles(row, draws.weights, np.array([0.16, 0.84]))
        for side, step in (("lower", (low - high) / 4), ("upper", (high - low) / 4)):
            pushed = draws.hyper + step * axis[:, None]
            if draws.weights @ (~prior.holds(pushed) & is_proper(model, pushed)) > _PILED:
                edges.append(f"the {side} end of {name}")
    return edges
