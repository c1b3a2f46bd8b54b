"""Importance sampling on scrambled Sobol points, for dimensions beyond a tensor rule."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from symgbic.engine.base import Array
from symgbic.engine.integrate.integral import Integral

_SCRAMBLES = 8


@dataclass(frozen=True)
class Sobol:
    """The error is three standard errors over independent scrambles, whose seeds are fixed."""

    max_nodes: int

    def __call__(self, integral: Integral, members: Array) -> None:
        # Sampling does better than an earlier rule only where that was far from converging.
        members = members[integral.error[members] > 60 / self.max_nodes**0.9]
        top = max(int(np.log2(self.max_nodes / _SCRAMBLES / 2)), 3)
        for power in range(top, 2, -3)[:3][::-1]:
            if not len(members):
                return
            z, log_weight = _sobol_nodes(len(integral.frame.centre), power)
            for block, shares in integral.apply(members, list(z), log_weight):
                spread = np.nan_to_num(shares.sum(1).std(0, ddof=1))
                integral.error[members[block]] = 3 * np.sqrt(_SCRAMBLES) * spread
            members = members[integral.failing(members)]


@lru_cache(maxsize=8)
def _sobol_nodes(d: int, power: int) -> tuple[Array, Array]:
    """Antithetic points, with axes over the variables, the scrambles and the points."""
    cubes = np.array([sobol_cube(d, power, seed) for seed in range(_SCRAMBLES)])
    cubes = np.moveaxis(np.concatenate([cubes, 1 - cubes], axis=1), -1, 0)[..., None]
    z, log_weight = stretched_normal(cubes)
    return z, log_weight - np.log(log_weight.size)


def sobol_cube(d: int, power: int, seed: int) -> Array:
    """2^power rows, strictly inside the unit cube."""
    from scipy.stats import qmc  # It is slow to import, and seldom needed.

    return qmc.Sobol(d, rng=seed).random_base2(power) + 2.0**-31


def stretched_normal(cube: Array) -> tuple[Array, Array]:
    """Normal points whose tails outlast an exponential one, and minus their log density."""
    x, stretch = special.ndtri(cube), 3 + np.sqrt(len(cube)) / 2
    log_weight = (np.log(np.sqrt(2 * np.pi) * np.cosh(x / stretch)) + x * x / 2).sum(0)
    return stretch * np.sinh(x / stretch), log_weight
