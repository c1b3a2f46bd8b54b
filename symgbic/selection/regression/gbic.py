"""GBIC(l): Chakrabarti and Ghosh's equation (9) for the regression on the first l columns."""

import math

import numpy as np

from symgbic.engine.base import Undefined
from symgbic.selection.regression.factors import GroupFactors

#: A variance below this share of y's mean square is rounding error.
_NO_SPREAD = 1e-24


def regression_gbic(grouped: GroupFactors, terms: int) -> float:
    """An unknown σ is integrated out, since its MLE is inconsistent when the groups are small."""
    p, pivots = len(grouped.sizes), grouped.pivots[:, :terms]
    if deficient := np.count_nonzero(~pivots.all(1)):
        raise Undefined(f"{deficient:,} of {p:,} groups cannot determine their own coefficients")
    freedom = grouped.n - terms * p
    if freedom == 0 and not grouped.known_noise:
        raise Undefined("the groups' own coefficients leave no rows to estimate the noise")
    y = grouped.factors @ grouped.response(terms)
    estimates = np.linalg.solve(grouped.factors[:, :terms, :terms], y[:, :terms, None])
    spread = float(estimates.var(0).mean())
    if spread <= _NO_SPREAD * float((y * y).sum()) / grouped.n:
        raise Undefined("the groups' coefficients have no spread")

    likelihood = grouped.log_noise((y[:, terms:] ** 2).sum(), freedom)
    information = np.log(pivots).sum()
    prior = -terms * p / 2 * (math.log(spread) + 1)
    return float(likelihood - information + prior - (terms + 1) / 2 * math.log(p))
