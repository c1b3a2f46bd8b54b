"""Polynomial interpolation at Chebyshev points."""

from functools import lru_cache

import numpy as np

from symgbic.runtime.base import Array


@lru_cache(maxsize=256)
def chebyshev_points(count: int) -> tuple[Array, Array]:
    """Points of the first kind on [−1, 1], and their barycentric weights."""
    angles = (np.arange(count) + 0.5) * (np.pi / count)
    return np.cos(angles), np.sin(angles) * (-1.0) ** np.arange(count)


def interpolate(values: Array, x: Array) -> Array:
    """Each row of `values`, known at the Chebyshev points, at every x in [−1, 1]."""
    points, weights = chebyshev_points(values.shape[1])
    cauchy = x - points[:, None]
    np.divide(1.0, cauchy, out=cauchy)
    sums = np.vstack([values * weights, weights]) @ cauchy
    if not np.isfinite(sums[-1].sum()) and np.isin(x, points).any():
        return interpolate(values, np.where(np.isin(x, points), x + 1e-15, x))
    return sums[:-1] / sums[-1]
