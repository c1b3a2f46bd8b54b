"""Where one Gauss–Legendre grid should lie. Its sizes were tuned on simulated studies."""

import math

import numpy as np

from symgbic.engine.data.groups import Groups
from symgbic.engine.evidence.starts import moment_estimate
from symgbic.engine.integrate.legendre import Span
from symgbic.engine.priors.base import Hyperprior
from symgbic.engine.priors.centred import Shrinkage


def first_window(groups: Groups, prior: Hyperprior) -> tuple[list[Span], list[int], bool] | None:
    """The sides, their numbers of nodes, and whether the peak is so narrow as to need scouting."""
    model, p = groups.model, groups.p
    if prior.uniform and 8 <= p <= 30_000:
        return [Span(), Span()], [48, 96 if p > 70 else 80], p > 70
    if not (isinstance(prior, Shrinkage) and prior.spread == 1 and p >= 25):
        return None
    alpha, beta = moment_estimate(groups)
    # Where β = 0 is proper and within reach, the centre α / β runs off along a curved ridge.
    if beta * math.sqrt(p) < 50 and model.proper(alpha, np.float64(0)):
        return None
    share, margin = float(beta / (beta + groups.median_size)), 2 if p > 150 else 1
    reach = margin * math.sqrt(2 / p)
    factor = Span(share * math.exp(-min(11 * reach, 3)), min(share * (1 + 9 * reach), 1))
    information = p * share * groups.median_size * float(model.variance(prior.mode)[0, 0, 0])
    line = model.domain.to_line(prior.mode + np.array([0, 0.01 / math.sqrt(information)]))[0]
    half = margin * (7 + 150 / p) * abs(float(line[1] - line[0])) / 0.01
    centre = Span(float(line[0]) - half, float(line[0]) + half, bounded=False)
    return [factor, centre], [48, 48 if p > 150 else 64], p > 150
