"""Peaks on the line that are a long slope on one side and a cliff on the other.

Newton's method stops anywhere on the slope, and Laplace's width is far too coarse for the cliff.
"""

import numpy as np

from symgbic.runtime.base import Array
from symgbic.runtime.quadrature.integral import Frame, Integrand

_SIDES = np.array([[-1.0], [1.0]])
_TICKS = np.arange(-4.0, 5.0)[:, None]


def move_onto_cliffs(f: Integrand, frame: Frame) -> None:
    """Centre each such frame on its cliff, at the cliff's scale."""

    def heights(points: Array, members: Array) -> Array:
        return np.fmax(f([points], members)[0], -np.inf)

    centre, root, every = frame.centre[0], np.abs(frame.root[0, 0]), np.arange(frame.centre.size)
    # A Gaussian falls by 4.5 on both sides there.
    drops = frame.height - heights(centre + 3 * _SIDES * root, every)
    lopsided = (drops.max(0) > np.maximum(300, 60 * drops.min(0))) | (drops.min(0) < 0.5)
    if not len(members := np.flatnonzero(lopsided & (frame.height > -np.inf))):
        return
    top, spacing = centre[members], root[members]
    for _ in range(20):
        values = heights(top + _TICKS * spacing, members)
        best = _TICKS[values.argmax(0), 0]
        top, spacing = top + best * spacing, spacing * np.where(np.abs(best) < 4, 0.25, 2)

    # On each side, bisect the log of the distances at which f has fallen by 1 and by 4.
    levels = values.max(0) - np.array([1.0, 4.0])[:, None, None]
    distance, step = np.log(root[members]) + np.zeros((2, 2, 1)), 16.0
    for _ in range(16):
        above = heights(top + _SIDES * np.exp(distance), members) > levels
        distance, step = distance + np.where(above, step, -step), step / 2
    near, far = np.exp(distance)
    side, each = (far - near).argmin(0), np.arange(len(members))
    scale = np.maximum((far - near)[side, each], 1e-3 * near[side, each])
    frame.centre[0, members] = top + _SIDES[side, 0] * near[side, each]
    frame.root[0, 0, members] = scale
    # Laplace's value is then about the mass of the slope.
    frame.height[members] = values.max(0) + np.log(near.sum(0) / scale / 2.5)
