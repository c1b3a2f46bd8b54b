"""Where the default hyperprior's τ is sampled.

The integrand is even in τ, so the trapezoid rule in t = asinh(τ / s) converges geometrically, with
no tail toward τ = 0.
"""

import math
from typing import Any

import numpy as np

from symgbic.engine.base import Array, Numbers
from symgbic.engine.priors.half_cauchy import HalfCauchy


class SpreadAxis:
    """Between t and the prior's u = −2 log(τ / scale)."""

    def __init__(self, prior: HalfCauchy) -> None:
        self.scale, self.unit = prior.spread, float(np.ravel(prior.unit(prior.mode))[0])
        # The integrand is singular where τ is i times the scale, or times a group's standard error.
        self.s = min(self.scale, math.sqrt(self.unit / prior.groups.size_range[1]))

    def t_of(self, u: Numbers) -> Any:
        return np.arcsinh(self.scale / self.s * np.exp(-u / 2))

    def nodes(self, t: Numbers, step: Numbers) -> tuple[Any, Any]:
        """The u at each t, and the log weight of a step there."""
        return -2 * np.log(self.s / self.scale * np.sinh(t)), np.log(2 * step / np.tanh(t))


def even_waves(index: Array, shares: Array) -> Array:
    """The two Fourier coefficients that `errors_seen` needs, for half of an even function.

    Its mirror image counts if it is near. They are then real and can pass through zero, so each is
    the larger of two.
    """
    waves = np.exp(1j * np.pi * np.array([[[0.87], [0.97]], [[0.4], [0.5]]]) * index) @ shares
    return np.asarray(np.abs(waves.real if index.min() < 1 else waves).max(1))
