"""Where one Gauss–Legendre grid should lie. Its sizes were tuned on simulated studies."""

import math

import numpy as np

from symgbic.engine.data.groups import Groups
from symgbic.engine.evidence.starts import moment_estimate
from symgbic.engine.integrate.legendre import Span
from symgbic.engine.priors.base import Hyperprior
from symgbic.engine.priors.centred import Shrinkage

#: On a box, one grid serves up to so many groups, and with more than the second it needs scouting.
_MOST_ON_BOX, _NARROW_ON_BOX = 30_000, 70
#: Under `shrinkage` it serves from so many groups, and with more than the second needs scouting.
_FEWEST_SHRUNK, _NARROW_SHRUNK = 25, 150
#: Each one's nodes along β and along the centre, without scouting and with it.
_BOX_ORDERS, _SHRUNK_ORDERS = ([48, 80], [48, 96]), ([48, 64], [48, 48])
#: Where β √p is below this, a β of 0 is within the posterior's reach.
_NEAR_ZERO = 50
#: The window's reach in standard deviations: below and above the shrinkage, and about the centre,
#: where few groups add the last number over p.
_BELOW, _ABOVE, _ABOUT, _FOR_FEW = 11, 9, 7, 150
#: The share of a standard deviation over which the map onto the line has its slope measured.
_LINE_STEP = 0.01


def first_window(groups: Groups, prior: Hyperprior) -> tuple[list[Span], list[int], bool] | None:
    """The sides, their numbers of nodes, and whether the peak is so narrow as to need scouting."""
    model, p = groups.model, groups.p
    if prior.uniform and 8 <= p <= _MOST_ON_BOX:
        return [Span(), Span()], _BOX_ORDERS[narrow := p > _NARROW_ON_BOX], narrow
    if not (isinstance(prior, Shrinkage) and prior.spread == 1 and p >= _FEWEST_SHRUNK):
        return None
    alpha, beta = moment_estimate(groups)
    # Where β = 0 is proper and within reach, the centre α / β runs off along a curved ridge.
    if beta * math.sqrt(p) < _NEAR_ZERO and model.proper(alpha, np.float64(0)):
        return None
    narrow = p > _NARROW_SHRUNK
    share, margin = float(beta / (beta + groups.median_size)), 2 if narrow else 1
    reach = margin * math.sqrt(2 / p)
    factor = Span(share * math.exp(-min(_BELOW * reach, 3)), min(share * (1 + _ABOVE * reach), 1))
    information = p * share * groups.median_size * float(model.variance(prior.mode)[0, 0, 0])
    line = model.domain.to_line(prior.mode + np.array([0, _LINE_STEP / math.sqrt(information)]))[0]
    half = margin * (_ABOUT + _FOR_FEW / p) * abs(float(line[1] - line[0])) / _LINE_STEP
    centre = Span(float(line[0]) - half, float(line[0]) + half, bounded=False)
    return [factor, centre], _SHRUNK_ORDERS[narrow], narrow
