"""How far a point lies from the edge of a region, in standard deviations."""

from collections.abc import Callable

import numpy as np

from symgbic.engine.base import Array

_RADII = np.append(0.0, np.geomspace(0.01, 1000, 26))


def edge_distance(contains: Callable[[Array], Array], point: Array, root: Array) -> float:
    """The least |z| that takes point + root · z out of the region; inf if that is over 1,000."""

    def exits(directions: Array) -> Array:
        steps = root @ directions
        grid = point[:, None, None] + steps[:, None] * _RADII[:, None]
        outside = ~contains(grid.reshape(len(point), -1)).reshape(grid.shape[1:])
        first = np.maximum(outside.argmax(0), 1)
        near, far = _RADII[first - 1], _RADII[first]
        for _ in range(12):
            middle = (near + far) / 2
            inside = contains(point[:, None] + steps * middle)
            near, far = np.where(inside, middle, near), np.where(inside, far, middle)
        return np.where(outside.any(0), far, np.inf)

    # A bound on one coordinate is nearest along a row of the root. Others are searched for.
    rng, d = np.random.default_rng(0), root.shape[1]
    directions = np.hstack([root.T, -root.T, rng.normal(size=(d, 32))])
    for spread in (0.3, 0.1, 0.03, 0):
        directions = directions[:, directions.any(0)]
        directions /= np.sqrt(np.square(directions).sum(0))
        distances = exits(directions)
        best = directions[:, [distances.argmin()]]
        directions = np.hstack([best, best + spread * rng.normal(size=(d, 16))])
    return float(distances.min())
