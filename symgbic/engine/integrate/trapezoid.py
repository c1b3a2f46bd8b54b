"""The trapezoid rule in t, with z = c sinh(t / c).

It converges geometrically for a smooth integrand, whether its tails are Gaussian or exponential.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from symgbic.engine.base import Array
from symgbic.engine.integrate.integral import Integral, tensor_grid

#: c: the nodes are nearly even within this many standard deviations.
_STRETCH = 3.0
#: A rule that needs fewer digits than this starts from a longer step.
_FULL_DIGITS = 6
#: z² is still finite at this t.
_FURTHEST = 200 * _STRETCH


@dataclass(frozen=True)
class Trapezoid:
    """It widens and refines until each member meets its tolerance, or the nodes run out."""

    #: The first rule's spacing and half-width, in t.
    step: float
    reach: float
    max_nodes: int

    def __call__(self, integral: Integral, members: Array) -> None:
        d = len(integral.frame.centre)
        # The digits grow in proportion to 1 / step.
        digits = -math.log10(integral.tolerance[members].min())
        coarser = min(_FULL_DIGITS / digits, 2) if 0 < digits < _FULL_DIGITS else 1
        steps, reaches = np.full(d, self.step * coarser), np.full((2, d), self.reach)
        while True:
            counts = np.ceil(reaches / steps - 1e-9).astype(int).T.tolist()
            axes = [_axis(h, *ends) for h, ends in zip(steps.tolist(), counts, strict=True)]
            signs = np.empty((5, d, len(members)))
            for block, shares in integral.apply(members, *tensor_grid(axes)):
                signs[:, :, block] = _error_signs(shares, axes)
            # Each tail is summed as a geometric series from the last two nodes.
            decay = np.fmin(signs[1:3] / signs[3:], 0.999)
            errors = np.fmax(np.concatenate([signs[:1], 1.5 * signs[1:3] / (1 - decay)]), 0)
            integral.error[members] = errors.sum((0, 1))
            if not (failing := integral.failing(members)).any():
                return
            members, errors, decay = members[failing], errors[:, :, failing], decay[:, :, failing]
            tolerance = integral.tolerance[members].min()
            finer, reaches = _improve(steps, reaches, errors, decay, tolerance)
            # Halving keeps the old nodes, whose values a costly integrand on the line remembers.
            halves = integral.costly and d == 1
            steps = np.where(finer < steps, steps / 2, steps) if halves else finer
            if (reaches.sum(0) / steps + 1).prod() > self.max_nodes or reaches.max() > _FURTHEST:
                return


def _improve(
    steps: Array, reaches: Array, errors: Array, decay: Array, tolerance: float
) -> tuple[Array, Array]:
    """A rule that should serve most of the failing members. Harder ones come round again."""
    rank = int(0.7 * errors.shape[-1])
    typical, decay = (np.partition(part, rank)[:, :, rank] for part in (errors, decay))
    goal = min(tolerance / (3 * len(steps)), typical.max() / 2 + 1e-300)
    spacing, tails = typical[0], typical[1:]
    # A tail that is cut off rings in the transform as well, and finer steps do not cure that.
    coarse = (spacing > goal) & (spacing > tails.sum(0) / 3)
    finer = np.clip(0.9 * np.log(np.minimum(spacing, 0.5)) / math.log(goal), 0.45, 0.85)
    extra = np.clip(steps * (np.log(goal / tails) / np.log(decay) + 0.5), steps, 0.6 * reaches)
    if not (coarse.any() or (tails > goal).any()):
        return steps * 0.7, reaches * 1.2
    return np.where(coarse, steps * finer, steps), np.where(tails > goal, reaches + extra, reaches)


@lru_cache(maxsize=256)
def _axis(step: float, below: int, above: int) -> tuple[Array, ...]:
    """Nodes, log weights, and the rows that take two Fourier coefficients and both ends."""
    index = np.arange(-below, above + 1)
    t = index * (step / _STRETCH)
    phase = np.pi * np.array([[0.9], [0.45]]) * index
    ends = index == np.array([-below, above, 1 - below, above - 1])[:, None]
    probes = np.vstack([np.cos(phase), np.sin(phase), ends])
    return _STRETCH * np.sinh(t), np.log(step * np.cosh(t)), probes


def _error_signs(weights: Array, axes: list[tuple[Array, ...]]) -> Array:
    """For each axis: the error from the spacing, and the weights of the two nodes at each end.

    That error is the Fourier transform at 2π / step. The nodes show the transform up to half
    that frequency, so it is extrapolated from there, at no more than the rate of decay seen.
    """
    count = weights.shape[-1]
    errors = np.empty((5, len(axes), count))
    for j in reversed(range(len(axes))):
        probes = axes[j][2]
        lines = weights.reshape(-1, probes.shape[1], count)
        seen = (lines[:, :, 0] @ probes.T)[:, :, None] if count == 1 else probes @ lines
        high, low = np.sqrt(seen[:, :2] ** 2 + seen[:, 2:4] ** 2).sum(0)
        errors[0, j] = high * np.minimum(np.fmax(2 * high / low, np.sqrt(high)), 2)
        errors[1:, j] = seen[:, 4:].sum(0)
        weights = lines.sum(1)
    return errors
