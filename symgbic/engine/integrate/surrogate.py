"""A polynomial that stands for a costly log density, fitted at a few Gauss–Hermite knots.

log f is far smoother than f. So a fit gives about twice the digits that a rule on its knots would.
"""

import itertools
import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from symgbic.engine.base import Array, Estimate, Formula, stack
from symgbic.engine.integrate.hermite import hermite_axis, hermite_basis
from symgbic.engine.integrate.integral import Frame
from symgbic.engine.integrate.nodes import (
    Axis,
    Cubature,
    grid_for,
    grid_points,
    log_total,
    trapezoid_axes,
    trapezoid_errors,
)

#: Knots are kept within this many times the outermost on an axis. The corners beyond have no mass.
_KNOT_RADIUS = 1.25
#: The polynomial is believed within this share of their radius.
_BELIEVED_RADIUS = 0.9
#: Knots beyond this share of their radius are on the rim.
_RIM = 0.6
#: The degrees that are tried on a whole peak.
_WHOLE_DEGREES = 4, 6
#: It must have no more variables than this, and a smaller standard deviation in the first: log β.
_MOST_VARIABLES, _NARROW = 4, 0.08
#: A search stops a little off the peak, so the grid reaches as far as it would for this skew.
_OFF_PEAK_SKEW = 0.4


@dataclass(frozen=True)
class Knots:
    """Columns of points in standard deviations, and what fits a polynomial to values there."""

    points: Array
    log_weight: Array
    #: Each term's degree in each variable, in order of their sum.
    powers: Array
    basis: Array

    def fit(self, heights: Array) -> Surrogate | None:
        """By weighted least squares; None unless every height is finite."""
        if not np.isfinite(heights).all():
            return None
        top, total, radii = heights.max(), self.powers.sum(0), np.linalg.norm(self.points, axis=0)
        # A knot counts by its own mass and by a Gaussian's, which keeps the fit down on a cliff.
        weights = np.sqrt(
            (np.exp(heights - top) + np.exp(-(radii**2) / 2)) * np.exp(self.log_weight)
        )
        q, r = np.linalg.qr(self.basis * weights[:, None])
        parts, degree = (heights - top) * weights @ q, total[-1]
        # The terms are in order of degree, so one factorisation fits the lower degrees too.
        nested = np.linalg.solve(r, parts[:, None] * (total[:, None] <= degree - np.arange(3)))
        nested[0] += top
        series = np.zeros((*(degree + 1,) * len(self.points), 3))
        series[tuple(self.powers)] = nested
        last, before = (np.square(parts[total == degree - j]).sum() for j in (0, 1))
        decay = float(np.fmin(math.sqrt(last / (before + 1e-300)), 1)) if degree > 3 else 0.0
        rim = radii > _RIM * radii.max()
        slope = float(((heights - top)[rim] / radii[rim]).max())
        return Surrogate(series, decay, _BELIEVED_RADIUS * radii.max(), top, slope)


@dataclass(frozen=True)
class Surrogate:
    #: Hermite coefficients. The last axis has the fit, and those of one and two degrees less.
    series: Array
    #: The size of the highest terms, over that of the degree before.
    decay: float
    radius: float
    #: The highest knot's height, and the gentlest slope from there to a knot on the rim.
    top: float
    slope: float

    def on_grid(self, axes: list[Axis]) -> tuple[Array, float]:
        """The heights, and the error that the fit leaves in the log of their integral."""
        heights, (z, log_dz) = self.series, grid_points(axes)
        for axis in axes:
            heights = np.tensordot(heights, hermite_basis(axis[0], len(self.series) - 1), (0, 1))
        heights = self._capped(heights.reshape(3, -1), z)
        terms = heights + log_dz.ravel()
        last, before = np.abs(np.diff(np.log(np.exp(terms - terms[0].max()).sum(1))))
        return heights[0], float(max(last, before * self.decay))

    def at(self, z: Array) -> Array:
        """The heights at scattered columns."""
        first, *others = (hermite_basis(x, len(self.series) - 1) for x in z)
        heights = np.tensordot(first, self.series[..., 0], 1)
        for basis in others:
            heights = np.einsum("nj...,nj->n...", heights, basis)
        return self._capped(heights, z)

    def _capped(self, heights: Array, z: Array) -> Array:
        """Far out a polynomial may turn up again, while a concave function is below its chords."""
        radii = np.linalg.norm(z, axis=0)
        return np.fmin(
            heights, np.where(radii > self.radius, self.top + self.slope * radii, np.inf)
        )


def by_surrogate(f: Formula, frame: Frame, tolerance: float) -> Cubature | None:
    """The integral of one peak that is nearly Gaussian in this frame; None if it is not.

    f takes columns of points and their log weights, and gives its log values and their errors.
    """
    centre, root, d = frame.centre, frame.root[:, :, 0], len(frame.centre)
    if d > _MOST_VARIABLES or not root[0, 0] < _NARROW:
        return None
    for degree in _WHOLE_DEGREES:
        knots = hermite_knots(d, degree)
        heights, noise = f(centre + root @ knots.points, knots.log_weight + frame.log_volume)
        if (fitted := knots.fit(heights)) is None:
            return None
        z, log_dz = grid_points(axes := trapezoid_axes(*grid_for(d, _OFF_PEAK_SKEW, tolerance)))
        carried = float(special.softmax(heights + knots.log_weight) @ noise)
        heights, misfit = fitted.on_grid(axes)
        (value,), shares = log_total((heights.reshape(log_dz.shape) + log_dz)[..., None])
        if (error := misfit + trapezoid_errors(shares, axes, True)[0].sum()) < tolerance + carried:
            break
        centre = centre + root @ z @ shares.reshape(-1, 1)
    else:
        return None

    def log_density(u: list[Array], _: Array) -> Estimate:
        return fitted.at(np.linalg.solve(root, stack(u) - centre)), 0.0

    nodes = centre + root @ z, shares.ravel()
    return Cubature(value + frame.log_volume[0], error, carried, lambda: nodes, log_density)


@lru_cache(maxsize=32)
def hermite_knots(d: int, degree: int) -> Knots:
    points, log_weight = grid_points([hermite_axis(degree + 1)] * d)
    kept = np.square(points).sum(0) < (_KNOT_RADIUS * points.max()) ** 2
    every = itertools.product(range(degree + 1), repeat=d)
    powers = np.transpose(sorted((each for each in every if sum(each) <= degree), key=sum))
    pairs = zip(points[:, kept], powers, strict=True)
    basis = np.prod([hermite_basis(z, degree)[:, own] for z, own in pairs], 0)
    return Knots(points[:, kept], log_weight.ravel()[kept], powers, basis)
