"""The trapezoid rule on many lines at once, each with a frame that fits itself to its peak."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from symgbic.engine.base import Array, Numbers
from symgbic.engine.integrate.nodes import (
    LEAST_NOISE,
    Nodes,
    finer_rule,
    log_total,
    trapezoid_axes,
    trapezoid_errors,
)

#: (nodes by lines, those lines' indices, the nodes' log weights) → (log f, its absolute error)
OnLines = Callable[[Array, Array, Array], tuple[Array, Any]]

#: A frame moves in only this many rounds, since at a jump it would shrink for ever.
_FITTING_ROUNDS = 12
_MOST_LINE_NODES = 3000
#: A bend further below the top than this many nats carries too little mass to set the scale.
_BEND_DEPTH = 3.0
#: One round narrows or widens a frame to within this factor of its nodes' spacing.
_ZOOM = 8.0
#: A line with a larger error may have missed its peak, which may be this many times higher above
#: its nodes than a parabola says.
_UNRESOLVED_ERROR, _MOST_RISE = 0.05, 10.0


@dataclass
class Lines:
    """Log integrals over x = centre + scale · z, for a sum in which each has a log weight."""

    centre: Array
    scale: Array
    #: Whether each line is known to be about log-concave.
    concave: bool = False

    def integrate(
        self, f: OnLines, grid: tuple[float, float], tolerance: float, log_weight: Numbers = 0.0
    ) -> Lines:
        """Lines are refined from the step and reach in `grid` until the sum meets its tolerance."""
        steps, reaches, count = np.array(grid[:1]), np.full((2, 1), grid[1]), len(self.centre)
        self.value, self.error, self.noise, rise = np.zeros((4, count))
        #: Each round's lines, with their nodes and shares.
        self.rounds: list[tuple[Array, Array, Array]] = []
        lines, fits = np.arange(count), np.zeros(count, bool)
        while (reaches / steps).sum() < _MOST_LINE_NODES:
            axes = trapezoid_axes(steps, reaches)
            z, log_dz, scale = axes[0][0][:, None], axes[0][1][:, None], self.scale[lines]
            heights, noise = f(x := self.centre[lines] + scale * z, lines, log_dz)
            total, shares = log_total(heights + log_dz)
            errors, decay = trapezoid_errors(shares, axes, self.concave)
            self.value[lines], self.error[lines] = total + np.log(scale), errors.sum((0, 1))
            self.noise[lines] = np.fmax(shares * noise, 0).sum(0)
            self.rounds.append((lines, x, shares))
            weights = log_total((self.value + log_weight)[:, None])[1][:, 0]
            if weights @ self.error < tolerance and self.error.max() < _UNRESOLVED_ERROR:
                break
            fits[lines] = True
            if fitting := len(self.rounds) <= _FITTING_ROUNDS:
                shift, zoom, rise[lines] = fitted_frame(z, np.fmax(heights, -np.inf))
                self.centre[lines] += scale * shift
                self.scale[lines] *= zoom
                fits[lines] = (np.abs(shift) < 2) & (np.abs(np.log2(zoom)) < 1)
            unseen = np.where(fitting & (self.error > _UNRESOLVED_ERROR), _MOST_RISE * rise, 0)
            relative = self.value + log_weight - (self.value + log_weight).max()
            lost = self.error * np.exp(relative + unseen) * weights.max()
            floor = np.fmax(self.noise, LEAST_NOISE * np.abs(self.value))
            failing = (lost > tolerance / count) & (self.error > floor)
            if not failing.any() or (
                weights @ self.error < tolerance and not unseen[failing].any()
            ):
                break
            if (coarse := (failing & fits)[lines]).any():
                wanted = tolerance / (count * weights[lines][coarse].max() + 1e-300)
                steps, reaches = finer_rule(
                    steps, reaches, errors[..., coarse], decay[..., coarse], max(wanted, tolerance)
                )
            lines = np.flatnonzero(failing)
        return self

    def last_nodes(self) -> dict[int, tuple[Array, Array]]:
        """Each line's last nodes and their shares."""
        return {
            line: (x[:, j], shares[:, j])
            for lines, x, shares in self.rounds
            for j, line in enumerate(lines.tolist())
        }

    def beside(self, u: Array, shares: Array) -> Nodes:
        """The nodes on the plane, where each line lies at a u and has a share of the whole."""
        own = self.last_nodes().items()
        table = np.hstack([(np.full(len(x), u[j]), x, shares[j] * part) for j, (x, part) in own])
        return table[:2, table[2] > 0], table[2, table[2] > 0]


def fitted_frame(z: Array, heights: Array, climbs: bool = True) -> tuple[Array, Array, Array]:
    """In units of z: the place and the width of each column's sharpest bend near its top, and how
    far the peak may rise above it. Nodes that spread from there suit a cliff beside a plateau.

    If it `climbs`, it prefers a higher bend and takes Newton's step, perhaps beyond the nodes.
    """
    gaps, columns = np.diff(z, axis=0), np.arange(heights.shape[1])
    slopes, spacings = np.diff(heights, axis=0) / gaps, (gaps[1:] + gaps[:-1]) / 2
    bends = np.fmin(np.abs(np.diff(slopes, axis=0)) / spacings, 1e300) + 1e-300
    depth = heights[1:-1].max(0) - heights[1:-1]
    best = np.where(depth < _BEND_DEPTH, bends / (1 + climbs * depth), -1).argmax(0)
    bend, spacing = bends[best, columns], spacings[best, 0]
    slope = (slopes[best, columns] + slopes[best + 1, columns]) / 2
    beyond = heights.argmax(0) % (len(z) - 1) == 0
    limit = np.where(beyond, _ZOOM * z[-1], spacing * (depth[best, columns] == 0))
    step = np.clip(np.nan_to_num(slope / bend), -limit, limit) * climbs
    zoom = np.clip(bend**-0.5, np.maximum(spacing, np.abs(step)) / _ZOOM, spacing * _ZOOM)
    return z[best + 1, 0] + step, zoom, np.fmin(slope * slope / bend / 2, np.inf)
