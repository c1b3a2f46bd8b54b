"""Integrals of peaked functions over ℝᵈ, many at once, on the log scale.

The peak is found and whitened. A trapezoid rule in t, with z = c sinh(t / c), then converges
geometrically for a smooth integrand, whether its tails are Gaussian or exponential.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from symgbic.runtime.base import BLOCK, Array

#: (u, members) → (log f, its absolute error). The last axis of each u_j runs over `members`,
#: the indices of the batch's integrals that are being worked on.
Integrand = Callable[[list[Array], Array], tuple[Array, Any]]

_STRETCH = 3.0
_MULTIPLES = np.array([0, 1 / 256, 1 / 32, 1 / 8, 1 / 3, 2 / 3, 1, 1.6, 3, 8, 32])[:, None]


@dataclass
class Frame:
    """u = centre + root · z for each member, with shapes (d, n) and (d, d, n)."""

    centre: Array
    root: Array

    @staticmethod
    def around(centre: Array, scale: Any = 1.0) -> "Frame":
        return Frame(centre, np.eye(len(centre))[:, :, None] * np.broadcast_to(scale, centre.shape))


@dataclass
class Integral:
    """Each member's log integral, with the rule's error and the error carried in by f."""

    value: Array
    error: Array
    noise: Array
    #: For a single integral: the final nodes, and their shares of it.
    nodes: list[Array]
    weights: Array


def find_mode(f: Integrand, start: Frame, steps: int = 80) -> Frame:
    """Newton's method on differences taken at the scale of the peak, with a line search.

    It stops within about a standard deviation of the mode, which is all that the rule needs.
    """
    found = Frame(start.centre.copy(), start.root.copy())
    members = np.arange(start.centre.shape[1])
    centre, root = start.centre, start.root
    stencil, differences = _stencil(len(centre))
    d, spacing = len(centre), 0.03
    for _ in range(steps):
        points = centre[:, None] + np.einsum("ijn,jm->imn", root, spacing * stencil)
        values, noise = f(list(points), members)
        derivatives = differences @ (values - values[0]) / spacing
        usable = np.isfinite(derivatives.sum(0))
        if not usable.all():
            derivatives[:, ~usable] = 0
        curvature, axes = _eigen(derivatives[d:].reshape(d, d, -1) / -spacing)
        settled = usable & ((curvature > 3e-3) & (curvature < 1e3)).all(0)
        axes = axes / np.sqrt(np.minimum(np.maximum(np.abs(curvature), 3e-3), 1e6))
        score = np.einsum("ijn,in->jn", axes, derivatives[:d])
        moved = np.einsum("ijn,jkn->ikn", root, axes)
        step = np.einsum("ijn,jn->in", moved, score)
        settled &= (score * score).sum(0) < 2
        if not usable.all():
            # Off the function's support look further afield; beside its edge look closer.
            values = np.fmax(values, -np.inf)
            best = points[:, values.argmax(0), np.arange(len(members))]
            moved = np.where(usable, moved, root * np.where(values.max(0) > -np.inf, 0.1, 5.0))
            step = np.where(usable, step, best - centre)
        found.root[:, :, members] = moved
        if settled.all():
            found.centre[:, members] = centre + step
            break
        found.centre[:, members[settled]] = (centre + step)[:, settled]
        going = ~settled
        members, root = members[going], moved[:, :, going]
        trials = centre[:, None, going] + _MULTIPLES * step[:, None, going]
        heights = np.fmax(f(list(trials), members)[0], -np.inf)
        found.centre[:, members] = centre = trials[:, heights.argmax(0), np.arange(len(members))]
        spacing = min(max(math.sqrt(1e3 * np.fmin.reduce(noise, axis=None, initial=1)), 0.03), 1)
    return found


@dataclass(frozen=True)
class Rule:
    """The first rule's spacing and half-width in t, and when to stop improving on it."""

    tolerance: float
    step: float
    reach: float
    max_nodes: int
    #: The members are to be added up, so a small one needs few digits.
    summed: bool = False


def trapezoid(f: Integrand, frame: Frame, rule: Rule) -> Integral:
    """Widen and refine the rule until each member meets the tolerance, or the nodes run out."""
    d, count = frame.centre.shape
    root = _triangular(frame.root)
    log_volume = np.log(np.einsum("jjn->jn", root)).sum(0)
    result = Integral(np.empty(count), np.empty(count), np.empty(count), [], np.empty(0))
    members = np.arange(count)
    steps, reaches = np.full(d, rule.step), np.full((2, d), rule.reach)
    while True:
        counts = np.ceil(reaches / steps - 1e-9).astype(int)
        nodes = math.prod((counts.sum(0) + 1).tolist())
        if result.nodes and (nodes > rule.max_nodes or reaches.max() > 200 * _STRETCH):
            return result
        axes = [_axis(h, *ends) for h, ends in zip(steps.tolist(), counts.T.tolist(), strict=True)]
        signs = np.empty((5, d, len(members)))
        block = max(BLOCK // nodes, 1)
        for first in range(0, len(members), block):
            part = members[first : first + block]
            u, log_weight = _grid(axes, frame.centre[:, part], root[:, :, part])
            values, noise = f(u, part)
            values = np.fmax(values + log_weight, -np.inf).reshape(nodes, -1)
            peak = np.maximum(values.max(0), -1e300)
            weights = np.exp(values - peak)
            total = weights.sum(0)
            weights = (weights / total).reshape(*(len(axis[0]) for axis in axes), -1)
            result.value[part] = np.log(total) + peak + log_volume[part]
            result.noise[part] = _expectation(noise, weights)
            signs[:, :, first : first + block] = _error_signs(weights, axes)
        result.nodes, result.weights = u, weights
        # Each tail is summed as a geometric series from the last two nodes.
        decay = np.fmin(signs[1:3] / signs[3:], 0.999)
        errors = np.fmax(np.concatenate([signs[:1], 1.5 * signs[1:3] / (1 - decay)]), 0)
        result.error[members] = total_error = errors.sum((0, 1))
        if rule.summed:
            total_error = total_error * np.exp(result.value[members] - np.fmax.reduce(result.value))
        failing = total_error > np.maximum(rule.tolerance, result.noise[members])
        if not failing.any():
            return result
        members = members[failing]
        steps, reaches = _improve(
            steps, reaches, errors[:, :, failing], decay[:, :, failing], rule.tolerance
        )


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


def _expectation(values: Any, weights: Array) -> Any:
    if np.ndim(values) < weights.ndim:
        return values
    # A node with no weight may have an infinite error.
    return np.fmax(weights * values, 0).reshape(-1, weights.shape[-1]).sum(0)


def _grid(axes: list[tuple[Array, ...]], centre: Array, root: Array) -> tuple[list[Array], Array]:
    """The root is triangular, so u_j varies along the first j axes only, and costs less."""
    shapes = [(-1,) + (1,) * (len(axes) - j) for j in range(len(axes))]
    z = [axis[0].reshape(shape) for axis, shape in zip(axes, shapes, strict=True)]
    u = [sum((root[j, i] * z[i] for i in range(j + 1)), centre[j]) for j in range(len(axes))]
    parts = [axis[1].reshape(shape) for axis, shape in zip(axes, shapes, strict=True)]
    return u, sum(parts[1:], parts[0])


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


@lru_cache
def _stencil(d: int) -> tuple[Array, Array]:
    """Points, and the matrix that turns values on them into a gradient and a Hessian."""
    pairs = list(itertools.combinations(range(d), 2))
    unit = np.eye(d)
    directions = np.array([*unit, *(unit[i] + unit[j] for i, j in pairs)])
    select = np.eye(1 + 2 * len(directions))
    forward, backward = np.split(select[1:], 2)
    second = forward + backward
    hessian = unit[:, :, None] * second[:d]
    for index, (i, j) in enumerate(pairs):
        hessian[i, j] = hessian[j, i] = (second[d + index] - second[i] - second[j]) / 2
    points = np.vstack([np.zeros(d), directions, -directions]).T
    return points, np.vstack([(forward - backward)[:d] / 2, hessian.reshape(d * d, -1)])


def _eigen(matrix: Array) -> tuple[Array, Array]:
    if len(matrix) == 1:
        return matrix[0], np.ones_like(matrix)
    values, vectors = np.linalg.eigh(matrix.transpose(2, 0, 1))
    return values.T, vectors.transpose(1, 2, 0)


def _triangular(root: Array) -> Array:
    """The lower triangular root of the same covariance, by Gram–Schmidt on the rows."""
    lower = np.zeros_like(root)
    rows = root.copy()
    for j in range(len(root)):
        lower[j, j] = np.sqrt((rows[j] * rows[j]).sum(0))
        for i in range(j + 1, len(root)):
            lower[i, j] = (rows[i] * rows[j]).sum(0) / lower[j, j]
            rows[i] -= rows[j] * (lower[i, j] / lower[j, j])
    return lower
