"""Integrals on the line or the plane, along a ridge that is roughly known.

On the plane, each value of the first variable has a line of its own in the second. That follows a
funnel or a curved ridge, and needs no search for the mode.
"""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from symgbic.engine.base import Array, Estimate
from symgbic.engine.integrate.lines import Lines
from symgbic.engine.integrate.nodes import ONE_MEMBER, Cubature, Integrand, Nodes, first_grid

#: The width of the smooth step by which two peaks share the valley between them.
_VALLEY_STEP = 0.05
#: A spread's posterior has a steep side, so steps along the ridge are shorter by this factor.
_ALONG = 0.75
#: A line with a smaller error has a frame from which its neighbours' can be guessed.
_FITTED_ERROR = 0.01


@dataclass(frozen=True)
class Ridge:
    """Columns of points, in order of the first variable, with the peak's widths there."""

    points: Array
    widths: Array
    #: The column nearest to the peak, or None if there may be several peaks.
    start: int | None

    def integrate(self, f: Integrand, tolerance: float, groups: float = 1) -> list[Cubature]:
        """The integral of exp(f), in a part for each peak."""
        if self.start is not None:
            return [self._around(self.start, f, tolerance, first_grid(groups))]
        heights = np.fmax(f(list(self.points), ONE_MEMBER)[0], -1e300) + np.log(self.widths[-1])
        rises = np.diff(heights, prepend=-np.inf, append=-np.inf) > 0
        peaks, valleys = rises[:-1] & ~rises[1:], ~rises[:-1] & rises[1:]
        cuts = itertools.pairwise([-np.inf, *self.points[0, valleys], np.inf])
        return [
            self._around(start, _part_between(f, *ends), tolerance, first_grid(groups))
            for start, ends in zip(np.flatnonzero(peaks).tolist(), cuts, strict=True)
        ]

    def _around(
        self, start: int, f: Integrand, tolerance: float, grid: tuple[float, float]
    ) -> Cubature:
        knots, inner = (self.points[0], self.points[-1], np.log(self.widths[-1])), list[Lines]()

        def marginal(u: Array, _: Array, log_weight: Array) -> Estimate:
            nonlocal knots
            if len(self.points) == 1:
                return f([u], ONE_MEMBER)
            centre, log_scale = (np.interp(u[:, 0], knots[0], values) for values in knots[1:])
            inner.append(lines := Lines(centre, np.exp(log_scale)))
            lines.integrate(
                lambda x, rows, _: f([u[rows, 0], x], ONE_MEMBER), grid, tolerance, log_weight[:, 0]
            )
            if (fitted := (lines.error < _FITTED_ERROR) & (lines.value > -np.inf)).sum() > 2:
                knots = u[fitted, 0], lines.centre[fitted], np.log(lines.scale[fitted])
            return lines.value[:, None], (lines.error + lines.noise)[:, None]

        def nodes() -> Nodes:
            u, shares = outer.last_nodes()[0]
            return inner[-1].beside(u, shares) if inner else (u[None], shares)

        outer = Lines(self.points[0, [start]], self.widths[0, [start]])
        outer.integrate(marginal, (_ALONG * grid[0], grid[1]), tolerance)
        return Cubature(outer.value[0], outer.error[0], outer.noise[0], nodes, f)


def _part_between(f: Integrand, lower: float, upper: float) -> Integrand:
    def part(u: list[Array], members: Array) -> tuple[Array, Any]:
        value, noise = f(u, members)
        for beyond in (lower - u[0], u[0] - upper):
            value = value - np.logaddexp(0, beyond / _VALLEY_STEP)
        return value, noise

    return part
