"""Draws from Dirichlet densities, which keep most of the balance of Sobol points."""

import numpy as np
from scipy import special

from symgbic.engine.base import Array

#: A share is 0 long before its log reaches this, and a lower one would cost the others digits.
_LEAST_LOG_SHARE = -1e8


def log_dirichlet(shapes: Array, cube: Array, rng: np.random.Generator) -> Array:
    """Log shares along the first axis. `cube` has two coordinates for each share.

    The gamma variables are those of Marsaglia and Tsang (2000), whose first try seldom fails.
    """
    first, second = np.split(cube, 2)
    z, middle = special.ndtri(first), shapes + 2 / 3
    rise = 3 * np.log1p(z / np.sqrt(9 * middle))
    chance = z * z / 2 + middle * (rise - np.expm1(rise))
    failed = ~(chance > -rng.standard_exponential(chance.shape))
    logs = np.log(middle) + rise
    logs[failed] = np.log(rng.gamma(shapes[failed] + 1))
    # That has a shape of one more. This step down works in logs, so a tiny shape cannot underflow.
    logs += np.fmax(np.log(second) / shapes, _LEAST_LOG_SHARE)
    logs -= logs.max(0)
    return np.asarray(logs - np.log(np.exp(logs).sum(0)))
