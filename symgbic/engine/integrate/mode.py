"""The peaks of many log densities on ℝᵈ at once."""

import itertools
import math
from functools import lru_cache

import numpy as np

from symgbic.engine.base import Array
from symgbic.engine.integrate.integral import Frame
from symgbic.engine.integrate.nodes import ONE_MEMBER, Integrand

#: The line search tries these multiples of Newton's step.
_MULTIPLES = np.array([0, 1 / 256, 1 / 32, 1 / 8, 1 / 3, 2 / 3, 1, 1.6, 3, 8, 32])[:, None]
#: The spacing of the differences, in units of the frame, where f has no error to speak of.
_SPACING = 0.03
#: Otherwise it widens until a second difference is this many times f's error.
_SIGNAL = 1e3
#: In units of the frame. One step widens or narrows the frame no further than these allow,
_FLATTEST, _SHARPEST = 3e-3, 1e6
#: and a frame is near enough to the peak's own if the curvature is between the first and this.
_SETTLED_CURVATURE = 1e3
#: The squared length of Newton's step, in standard deviations, at which the search stops.
_SETTLED_RISE = 2.0
#: f is taken to rise by at most this many times what Newton's step promises.
_MOST_GAIN = 10.0
#: A frame shrinks by the first factor beside the edge of f's support, and grows off it.
_CLOSER, _FURTHER = 0.1, 5.0
#: In standard deviations: the spacing for polishing, the step that ends it, and one that is safe.
_FINE_SPACING, _POLISHED, _SAFE_STEP = 0.02, 1e-7, 0.01
_POLISHING_STEPS = 60


def find_mode(
    f: Integrand,
    start: Frame,
    steps: int = 80,
    floor: Array | None = None,
    longest: float = 32,
    noise: float = 0.0,
) -> Frame:
    """Newton's method on differences taken at the scale of the peak, with a line search.

    It stops within about a standard deviation of the mode, which is all that the rule needs.
    It abandons a member whose log mass is sure to be below its `floor`. The line search goes no
    further than `longest` times Newton's step. `noise` is f's error, if known beforehand.
    """
    centre, root, (d, count) = start.centre, start.root, start.centre.shape
    found = Frame(centre.copy(), root.copy(), np.empty(count))
    members, trust = np.arange(count), np.ones(count)
    stencil, differences = _stencil(d)
    multiples = _MULTIPLES[: np.searchsorted(_MULTIPLES[:, 0], longest, "right")]
    for attempt in range(steps):
        spacing = min(max(math.sqrt(_SIGNAL * np.fmin.reduce(noise, None, initial=1)), _SPACING), 1)
        points = centre[:, None] + np.einsum("ijn,jm->imn", root * spacing, stencil)
        values, noise = f(list(points), members)
        found.height[members] = height = np.fmax(values[0], -np.inf)
        derivatives = differences @ (values - values[0]) / spacing
        usable = np.isfinite(derivatives.sum(0))
        derivatives[:, ~usable] = 0
        curvature, axes = _eigen(derivatives[d:].reshape(d, d, -1) / -spacing)
        settled = usable & ((curvature > _FLATTEST) & (curvature < _SETTLED_CURVATURE)).all(0)
        curvature = np.maximum(np.abs(curvature), _FLATTEST)
        score = np.einsum("ijn,in->jn", axes, derivatives[:d])
        moved = np.einsum("ijn,jkn->ikn", root, axes)
        step = np.einsum("ijn,jn->in", moved, score / curvature)
        rise = (score * score / curvature).sum(0)
        # Far from a peak f is huge, and differences at the peak's own scale would be all rounding.
        narrowest = np.clip(curvature * _SHARPEST / rise, 1, _SHARPEST)
        moved /= np.sqrt(np.fmin(curvature, narrowest))
        done = settled & (rise < _SETTLED_RISE)
        if floor is not None:
            mass = height + np.linalg.slogdet(moved.transpose(2, 0, 1))[1]
            hopeless = (mass + _MOST_GAIN * rise < floor[members]) & (settled | (attempt > 2))
            step[:, hopeless], done = 0, done | hopeless
        if not usable.all():
            # Off the function's support look further afield; beside its edge look closer.
            values = np.fmax(values, -np.inf)
            best = points[:, values.argmax(0), np.arange(len(members))]
            moved = np.where(
                usable, moved, root * np.where(values.max(0) > -np.inf, _CLOSER, _FURTHER)
            )
            step = np.where(usable, step, best - centre)
        found.root[:, :, members], found.centre[:, members] = moved, centre + step
        if done.all():
            break
        members, root = members[~done], moved[:, :, ~done]
        trials = centre[:, None, ~done] + multiples * (trust[members] * step[:, ~done])[:, None]
        highest = np.fmax(f(list(trials), members)[0], -np.inf).argmax(0)
        # From a plateau, even the shortest trial can leap right over the peak.
        trust[members] = np.where(
            (highest == 0) & (trust[members] > 1e-6), trust[members] * _MULTIPLES[1], 1
        )
        found.centre[:, members] = centre = trials[:, highest, np.arange(len(members))]
    return found


def polish_mode(f: Integrand, frame: Frame) -> tuple[Array, float]:
    """One peak that `find_mode` has found, to all its digits, and its height."""
    centre, root = frame.centre[:, 0], frame.root[:, :, 0]
    stencil, differences = _stencil(d := len(centre))
    for _ in range(_POLISHING_STEPS):
        points = centre[:, None] + root @ np.hstack([stencil, 2 * stencil]) * _FINE_SPACING
        values = f(list(points[:, :, None]), ONE_MEMBER)[0].reshape(2, -1)
        near, far = (values - values[0, 0]) @ differences.T
        # Richardson's extrapolation.
        score = (8 * near - far)[:d] / (6 * _FINE_SPACING)
        bend = near[d:].reshape(d, d) / -(_FINE_SPACING**2)
        if not np.isfinite(values).all():
            break
        curvature, axes = np.linalg.eigh(bend)
        step = axes @ (axes.T @ score / np.maximum(np.abs(curvature), 1e-9))
        if np.abs(step).max() < _POLISHED:
            break
        trials = centre[:, None] + (root @ step)[:, None] * _MULTIPLES[1:-2].T
        heights = np.fmax(f(list(trials[:, :, None]), ONE_MEMBER)[0], -np.inf)
        small = np.abs(step).max() < _SAFE_STEP
        centre = centre + root @ step if small else trials[:, heights.argmax()]
    return centre, float(values[0, 0])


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
