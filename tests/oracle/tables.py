"""The default hyperprior's evidence for a table of counts, with no quadrature over the shares.

Given β, the likelihood is a polynomial in the centre's shares, and each of its terms has a
Dirichlet integral. That costs the square of the total count.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import special

type Floats = NDArray[np.float64]


def _times(a: Floats, b: Floats) -> Floats:
    """The product of two polynomials, given by the logs of their coefficients."""
    product = np.full(len(a) + len(b) - 1, -np.inf)
    for power, coefficient in enumerate(b):
        own = product[power : power + len(a)]
        np.logaddexp(own, a + coefficient, out=own)
    return product


def _rising(counts: NDArray[np.int64]) -> Floats:
    """Π_i a (a + 1) ... (a + counts_i − 1), as a polynomial in a."""
    product = np.zeros(1)
    for step in (step for count in counts for step in range(count)):
        product = _times(product, np.array([np.log(step) if step else -np.inf, 0.0]))
    return product


def log_joint(table: NDArray[np.int64], tau: Floats, bumped: int | None = None) -> Floats:
    """The log density of the rows and log τ, times the centre's share of the `bumped` label."""
    shares, sizes = table.sum(0) / table.sum(), table.sum(1)
    shapes = shares + (np.arange(len(shares)) == bumped)
    terms = np.zeros(1)
    for counts, shape in zip(table.T, shapes, strict=True):
        own = _rising(counts)
        terms = _times(terms, own + special.gammaln(np.arange(len(own)) + shape))
    powers = np.arange(len(terms))
    terms -= special.gammaln(powers + shapes.sum()) + special.gammaln(shares).sum()
    log_beta = -np.log(shares).sum() / (len(shares) - 1) - 2 * np.log(tau)[:, None]
    value = special.logsumexp(terms + powers * log_beta, axis=1)
    value -= special.logsumexp(_rising(sizes) + powers * log_beta, axis=1)
    log_h = special.gammaln(sizes + 1).sum() - special.gammaln(table + 1).sum()
    return np.asarray(value + log_h + np.log(2 / np.pi / (0.5 / tau + tau / 0.5)))


STEP = 0.025
TAU = np.exp(np.arange(-22, 18, STEP))


def log_evidence(table: NDArray[np.int64], bumped: int | None = None) -> float:
    return float(special.logsumexp(log_joint(table, TAU, bumped)) + np.log(STEP))
