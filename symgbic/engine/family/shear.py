"""Coordinates in which a conjugate density's ridge is straight.

A ridge that is straight in θ would curve if some components were taken in logs and others were not.
So a component on the whole line is measured from its regression on the bounded ones.
"""

from typing import Any

import numpy as np

from symgbic.engine.base import Array, Components, solve
from symgbic.engine.family.model import Model


class Shear:
    """It has a slope for each column of `centre`, and a Jacobian of 1."""

    def __init__(self, model: Model, centre: Array) -> None:
        domain = model.domain
        free = [j for j, ends in enumerate(domain.bounds) if ends == (-np.inf, np.inf)]
        self.slopes: dict[tuple[int, int], Array] = {}
        if domain.is_box and 0 < len(free) < model.k:
            variance = model.variance(centre)[free]
            for j in set(domain.order) - set(free):
                slopes = -solve(variance[:, free], variance[:, j])
                slopes[~np.isfinite(slopes)] = 0
                self.slopes |= {(i, j): slope for i, slope in zip(free, slopes, strict=True)}

    def to_theta(self, x: Components, members: Any = slice(None), sign: int = 1) -> list[Array]:
        theta = list(x)
        for (i, j), slope in self.slopes.items():
            theta[i] = theta[i] + sign * slope[members] * theta[j]
        return theta

    def of_theta(self, *theta: Array) -> list[Array]:
        return self.to_theta(theta, sign=-1)
