"""What every fit of a regression shares: its objective, and the test of separation."""

from collections.abc import Callable
from functools import partial

import numpy as np

from symgbic.engine.base import Array
from symgbic.engine.solve.ascent import Derivatives, Ending, Objective, ascend

#: From the linear predictor to the log-likelihood less its constant, and each row's score and
#: information, which under a canonical link are its residual and its variance.
#: Rows run along the last axis.
type RowLikelihood = Callable[[Array], tuple[Array, Array, Array]]

#: A sum over the rows is good to this share of the size of its terms.
ROUNDING = 1e-13
#: The square of a mean with a larger log could overflow.
_MAX_LOG_MEAN = 200


def logistic(y: Array, eta: Array) -> tuple[Array, Array, Array]:
    """In terms of the rarer outcome's odds, which keep their digits in both tails."""
    odds, excess = np.exp(-np.abs(eta)), y - ~np.signbit(eta)
    likelier = 1 / (1 + odds)
    rarer = odds * likelier
    loglik = np.vecdot(eta, excess) - np.log1p(odds).sum(-1)
    return loglik, excess + np.copysign(rarer, eta), rarer * likelier


def poisson(y: Array, log_y: Array, offset: Array, eta: Array) -> tuple[Array, Array, Array]:
    """Against the saturated model, so that large counts do not cancel."""
    eta = np.minimum(eta + offset, _MAX_LOG_MEAN)
    mean = np.exp(eta)
    return (y * (eta - log_y) + (y - mean)).sum(-1), y - mean, mean


def regression_objective(likelihood: RowLikelihood, x: Array, noise: float) -> Objective:
    """What Newton's method climbs. `x` has the shape (members, coefficients, rows).

    `noise` is the error in nats of terms that cancel from the log-likelihood.
    """

    def objective(estimate: Array, members: Array) -> tuple[Array, Array, Derivatives]:
        own = x if len(members) == len(x) else x[members]
        loglik, scores, information = likelihood((estimate[:, None] @ own)[:, 0])

        def derivatives() -> tuple[Array, Array]:
            return np.matvec(own, scores), (own * information[:, None]) @ own.mT

        return loglik, noise + ROUNDING * np.abs(loglik), derivatives

    return objective


def separating_columns(x: Array, sides: Array, terms: Array) -> Array:
    """The columns of a smallest set of terms that separates the rows; none if there is no set.

    `x` has a row for each case. `sides` is 1 or −1 where the response is at the top or the bottom
    of its mean's range, and otherwise 0. `terms` numbers each column's term, with −1 for one that
    every model has. No link or family enters: an estimate is infinite exactly when that of the
    logistic regression of the sides is.
    """
    y = (1 + sides) / 2

    def separates(flags: Array) -> bool:
        if not flags.any():
            return False
        # In an orthonormal basis, only rows that are fitted with certainty can leave a ridge.
        basis = np.ascontiguousarray(np.linalg.qr(x[:, flags])[0].T)
        f = regression_objective(partial(logistic, y), basis[None], ROUNDING * y.sum())
        ending = ascend(f, np.zeros((1, len(basis))), concave=True).ending[0]
        return ending in (Ending.BOUNDARY, Ending.RIDGE)

    if not separates(flags := np.ones(len(terms), bool)):
        return np.flatnonzero(~flags)
    for term in np.unique(terms[terms >= 0])[::-1]:
        if separates(fewer := flags & (terms != term)):
            flags = fewer
    chosen = flags & (terms >= 0)
    return np.flatnonzero(chosen if chosen.any() else flags)
