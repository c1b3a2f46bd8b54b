"""The trapezoid rule in t, with z = c sinh(t / c), and what every rule shares.

It converges geometrically for a smooth integrand, whether its tails are Gaussian or exponential.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from symgbic.engine.base import EPS, Array, Numbers

#: (u, members) → (log f, its absolute error). The last axis of each u_j runs over `members`, the
#: indices of the integrals that are being worked on. A costly integrand, whose values are
#: integrals themselves, gives rough values unless a third argument has a tolerance for each.
Integrand = Callable[..., tuple[Array, Any]]
#: The nodes, as columns, and their shares of an integral.
Nodes = tuple[Array, Array]
#: Nodes, log weights, and the rows that take two Fourier coefficients and the nodes at both ends.
Axis = tuple[Array, Array, Array]

ONE_MEMBER = np.zeros(1, int)
#: The relative error of any value of log f, whether or not f reports it.
LEAST_NOISE = 4 * EPS
#: A first step and reach, in t, that give 1e-7 on a peak with an exponential tail.
SKEWED_GRID = 0.4, 8.4
#: The same on a Gaussian peak, and on one between the two.
GAUSSIAN_GRID, MILD_GRID = (0.5, 5.0), (0.45, 6.3)
#: The numbers of groups from which a posterior is like those two.
_GAUSSIAN_GROUPS, _MILD_GROUPS = 2000, 200
#: The step for a peak that is known to be log-concave, from Gaussian to skewed.
_CONCAVE_STEPS = 0.62, 0.46
#: Its reach, likewise.
_CONCAVE_REACHES = 4.4, 8.0
#: c: the nodes are nearly even within this many standard deviations.
STRETCH = 3.0
#: A finer rule aims to serve this share of the members that failed.
_SERVED_SHARE = 0.7
#: One round multiplies a step by a factor in this range, and adds at most this share to a reach.
_STEP_FACTORS, _MOST_EXTENSION = (0.45, 0.85), 0.6
#: Where no one error stands out, the steps and the reaches are multiplied by these.
_BLIND_FACTORS = 0.7, 1.2


@dataclass(frozen=True)
class Cubature:
    """The log integral over one peak, with the rule's error and the error carried in by f."""

    value: float
    error: float
    noise: float
    nodes: Callable[[], Nodes]
    #: The part of f that this peak answers for.
    integrand: Integrand


class Drawn(Cubature):
    """Its nodes are weighted draws, of which the first 2ᵐ are a balanced sample too."""


def combined(parts: Sequence[Cubature]) -> tuple[float, float, float, Array]:
    """The log of their sum, its error and its noise, and their shares."""
    if len(parts) == 1:
        return float(parts[0].value), float(parts[0].error), float(parts[0].noise), np.ones(1)
    values, errors, noises = np.array([(part.value, part.error, part.noise) for part in parts]).T
    total = np.logaddexp.reduce(values)
    shares = np.exp(values - total)
    return float(total), float(shares @ errors), float(shares @ noises), shares


def believed_below(log_size: Numbers) -> Numbers:
    """A node with a larger error, in nats, may be overflow or rounding that looks like a peak."""
    return 0.5 + 1e-12 * np.abs(log_size)


def log_total(terms: Array) -> tuple[Array, Array]:
    """Each member's log sum, and its terms' shares. It overwrites `terms`; a NaN counts as 0."""
    flat = np.fmax(terms, -np.inf, out=terms).reshape(-1, terms.shape[-1])
    peak = np.maximum(flat.max(0), -1e300)
    flat -= peak
    total = np.exp(flat, out=flat).sum(0)
    flat /= total
    return np.log(total) + peak, flat.reshape(terms.shape)


def first_grid(groups: float) -> tuple[float, float]:
    """The more groups, the closer a posterior is to a Gaussian, with its short tails."""
    if groups < _MILD_GROUPS:
        return SKEWED_GRID
    return MILD_GRID if groups < _GAUSSIAN_GROUPS else GAUSSIAN_GRID


def trapezoid_axes(steps: Array, reaches: Array) -> list[Axis]:
    """For each variable's step, and its reaches below and above the centre."""
    counts = np.ceil(reaches / steps - 1e-9).astype(int).T.tolist()
    return [_axis(step, *ends) for step, ends in zip(steps.tolist(), counts, strict=True)]


@lru_cache(maxsize=256)
def _axis(step: float, below: int, above: int) -> Axis:
    index = np.arange(-below, above + 1)
    t = index * (step / STRETCH)
    # Just under the highest frequency that the nodes show, and half of that.
    phase = np.pi * np.array([[0.9], [0.45]]) * index
    ends = index == np.array([-below, above, 1 - below, above - 1])[:, None]
    probes = np.vstack([np.cos(phase), np.sin(phase), ends])
    return STRETCH * np.sinh(t), np.log(step * np.cosh(t)), probes


def grid_points(axes: Sequence[Axis]) -> tuple[Array, Array]:
    """A tensor grid's nodes as columns, and their log weights in the grid's shape."""
    log_weight = reduce(np.add.outer, [axis[1] for axis in axes])
    index = np.indices(log_weight.shape).reshape(len(axes), -1)
    return np.array([axis[0][own] for axis, own in zip(axes, index, strict=True)]), log_weight


def trapezoid_errors(shares: Array, axes: list[Axis], concave: bool = False) -> tuple[Array, Array]:
    """For each axis and member: the errors from the spacing and each tail, and the tails' decay."""
    count = shares.shape[-1]
    waves, ends = np.empty((2, len(axes), count)), np.empty((4, len(axes), count))
    for j, (_, _, probes) in reversed(list(enumerate(axes))):
        lines = shares.reshape(-1, probes.shape[1], count)
        seen = (lines[:, :, 0] @ probes.T)[:, :, None] if count == 1 else probes @ lines
        waves[:, j], ends[:, j] = np.hypot(seen[:, :2], seen[:, 2:4]).sum(0), seen[:, 4:].sum(0)
        shares = lines.sum(1)
    return errors_seen(waves, ends, concave)


def errors_seen(waves: Array, ends: Array, concave: bool = False) -> tuple[Array, Array]:
    """The same from the sizes of the two Fourier coefficients, and the shares at the ends.

    The first error is the Fourier transform at 2π / step. The nodes show the transform up to half
    that frequency, so it is extrapolated from there, at no more than the rate of decay seen. Each
    tail is summed as a geometric series from its last two nodes. If the density is
    about log-concave, its transform goes on falling at the rate seen.
    """
    (high, low), decay = waves, np.fmin(ends[:2] / ends[2:], 0.999)
    fall = np.fmax(2 * high / low, np.sqrt(high))
    spacing = high * np.minimum(fall**2 / 4 if concave else fall, 2)
    return np.fmax(np.concatenate([spacing[None], 1.5 * ends[:2] / (1 - decay)]), 0), decay


def grid_for(d: int, skew: float, tolerance: float) -> tuple[Array, Array]:
    """Steps and reaches that should serve a concave peak, from Gaussian (0) to skewed (1)."""
    step, reach = (a + skew * (b - a) for a, b in (_CONCAVE_STEPS, _CONCAVE_REACHES))
    # Those give seven digits. The step goes about as their reciprocal, and the reach more slowly.
    share = -math.log10(min(tolerance, 1e-2)) / 7
    return np.full(d, round(step / share**0.7, 2)), np.full((2, d), reach * (0.55 + 0.45 * share))


def finer_rule(
    steps: Array, reaches: Array, errors: Array, decay: Array, tolerance: float
) -> tuple[Array, Array]:
    """A rule that should serve most of the failing members. Harder ones come round again."""
    rank = int(_SERVED_SHARE * errors.shape[-1])
    typical, decay = (np.partition(part, rank)[:, :, rank] for part in (errors, decay))
    goal = min(tolerance / (3 * len(steps)), typical.max() / 2 + 1e-300)
    spacing, tails = typical[0], typical[1:]
    # A tail that is cut off rings in the transform as well, and finer steps do not cure that.
    coarse = (spacing > goal) & (spacing > tails.sum(0) / 3)
    # The digits grow in proportion to 1 / step.
    finer = np.clip(0.9 * np.log(np.minimum(spacing, 0.5)) / math.log(goal), *_STEP_FACTORS)
    extra = np.clip(
        steps * (np.log(goal / tails) / np.log(decay) + 0.5), steps, _MOST_EXTENSION * reaches
    )
    if not (coarse.any() or (tails > goal).any()):
        return steps * _BLIND_FACTORS[0], reaches * _BLIND_FACTORS[1]
    return np.where(coarse, steps * finer, steps), np.where(tails > goal, reaches + extra, reaches)
