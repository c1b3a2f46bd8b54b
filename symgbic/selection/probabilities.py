"""From log evidence to posterior model probabilities."""

import numpy as np
from numpy.typing import ArrayLike

from symgbic.engine.base import Array


def model_probabilities(log_weights: ArrayLike, errors: ArrayLike = 0.0) -> tuple[Array, Array]:
    """Probabilities in proportion to exp(log_weights), and what `errors` in those may do to them.

    The bound is of first order, and lets the errors conspire.
    """
    shares = np.exp(np.subtract(log_weights, np.max(log_weights)))
    shares /= shares.sum()
    others = 1 - np.eye(len(shares))
    return shares, shares * (errors * (others @ shares) + others @ (shares * errors))
