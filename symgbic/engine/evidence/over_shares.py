"""The slices of `OverSpread` where the conjugate prior is Dirichlet, in time linear in the labels.

Given β, the integrand is a product of one function of each of the centre's shares p. Times
exp(−λp), each is a density, and the integral over the simplex is the density of their sum at 1.
That is found from the product of their characteristic functions.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from scipy import special

from symgbic.engine.base import EPS, Array, stack
from symgbic.engine.data.groups import Groups
from symgbic.engine.evidence.over_spread import OverSpread, Unsettled
from symgbic.engine.evidence.spread_slices import SpreadSlice
from symgbic.engine.integrate.dirichlet import log_dirichlet
from symgbic.engine.integrate.integral import Frame
from symgbic.engine.integrate.mode import find_mode
from symgbic.engine.integrate.nodes import Drawn, Nodes
from symgbic.engine.integrate.sobol import sobol_cube
from symgbic.engine.marginals.labels import LabelFactors, by_label
from symgbic.engine.numerics.gamma import log_rising
from symgbic.engine.priors.half_cauchy import HalfCauchy

#: The period of the Fourier series, in standard deviations of the sum. The sum's density is
#: log-concave, so its images add no more than about exp(−this).
_SUM_PERIOD = 14.0
#: The first rule's step in standard deviations of a log share, and the most frequencies that its
#: nodes can show. Each refinement halves the one and doubles the other.
_SHARE_STEP, _FREQUENCIES, _SHARE_REFINEMENTS = 0.25, 40, 6
#: The mode only places the nodes, so this many standard deviations from it will do.
_SHARES_SETTLED = 0.02
#: The most steps that bring the tilted sum's mean into place.
_TILT_STEPS = 20
#: The peak in log β is within this of the prior's peak, or of the groups' size.
_SEARCH_REACH = 25.0
#: A posterior has 2^this draws, and each gap between slices is cut into so many cells for them.
_SHARES_POWER, _CELLS_IN_GAP = 13, 8


class OverShares(OverSpread):
    """A slice's centre is the logs of all the shares, and its root has their deviations."""

    fits_whole = False

    def __init__(self, groups: Groups, prior: HalfCauchy, tolerance: float) -> None:
        super().__init__(groups, prior, tolerance)
        totals, self.copies = self.marginal.totals[:, 1:], self.marginal.weights[1:]
        self.factors, self.sizes = LabelFactors(totals, self.copies), totals[-1]
        #: The centre's prior is Dirichlet too.
        self.shapes = by_label(prior.strength(np.inf) * prior.ray)
        self.log_C = special.gammaln(self.shapes.sum()) - special.gammaln(self.shapes).sum()
        self.pooled, self.scale = np.log(by_label(prior.ray)), np.ravel(prior.scale(prior.mode))[0]

    def integral(self) -> Drawn:
        found = super().integral()
        return Drawn(found.value, found.error, found.noise, cache(found.nodes), found.integrand)

    def _beta(self, u: float, centre: Array) -> float:
        return float(self.scale * math.exp(u))

    def _peak(self) -> Frame:
        """That of Laplace's value for each slice."""
        start = np.log([[self.groups.median_size / self.scale]])
        ends = min(start.item(), 0) - _SEARCH_REACH, max(start.item(), 0) + _SEARCH_REACH

        def f(line: list[Array], _: Array) -> tuple[Array, Any]:
            u = np.clip(line[0].ravel(), *ends)
            x, curvature = self._mode(u, self.pooled)
            variance = (np.exp(2 * x) / curvature).sum(1)
            width = -(np.log(curvature).sum(1) + np.log(variance)) / 2
            height = np.where(u == line[0].ravel(), self._height(u, x) + width, -np.inf)
            return height.reshape(line[0].shape), 0.0

        peak = find_mode(f, Frame.around(start, min(0.5, self.groups.p**-0.5)), 40, longest=3)
        return Frame.around(np.vstack([peak.centre, self.pooled[:, None]]), np.abs(peak.root[0]))

    def _mode(self, u: Array, x: Array) -> tuple[Array, Array]:
        return self.factors.mode(math.log(self.scale) + u, x, self.shapes, _SHARES_SETTLED)

    def _height(self, u: Array, x: Array) -> Array:
        """The log density of u and θ, with a row of log shares for each u."""
        beta = self.scale * np.exp(u)
        labels = self.factors(np.log(beta)[:, None] + x)[0] + self.shapes * x
        return np.asarray(labels.sum(1) + self._common(u))

    def _common(self, u: Array) -> Array:
        """The part of that which the shares do not enter."""
        sizes = log_rising(self.scale * np.exp(u)[:, None], self.sizes) @ self.copies
        return np.asarray(self.log_C + self.prior.log_spread(u) - sizes)

    def _add(self, j: int, centre: Array, root: Array, expected: float) -> SpreadSlice:
        u, log_du = self._place(j)
        (x,), (curvature,) = self._mode(np.array([u]), centre)
        beta, width = self._beta(u, x), curvature**-0.5
        middle, slope = self.factors(math.log(beta) + x, 2)
        common = log_du + self._common(np.array([u]))[0] + (middle + self.shapes * x).sum()
        # λ puts each tilted factor's peak at the mode.
        tilt = (slope + self.shapes).sum()
        for refinement in range(_SHARE_REFINEMENTS):
            z, log_dz = _share_nodes(refinement)
            moved = np.exp(x) * np.expm1(rise := z * width)
            heights = self.factors(math.log(beta) + x + rise)[0] - middle + self.shapes * rise
            heights += log_dz + np.log(width) - tilt * moved
            allowed = self._allowed(expected)
            value, error = _density_of_sum(moved, heights, allowed, _FREQUENCIES << refinement)
            value = expected = value + common
            if error < self._allowed(value):
                break
        if not math.isfinite(value + error):
            raise Unsettled
        error += 16 * EPS * float(np.abs(middle).sum())
        information = self.marginal.information(beta)
        found = SpreadSlice(u, value, error, x, width, [], heights, x, width, information)
        self.slices[j], self.total = found, float(np.logaddexp(self.total, value))
        return found

    def _nodes(self) -> Nodes:
        """Importance sampling: t from the slices, and the shares from a rescaled Dirichlet."""
        index, values = np.array(sorted((j, x.value) for j, x in self.slices.items())).T
        values += math.log(2) * (index == 0)
        places = np.arange(_CELLS_IN_GAP * (len(index) - 1) + 1) / _CELLS_IN_GAP
        edges = np.interp(places, np.arange(len(index)), index)
        middles = (edges[1:] + edges[:-1]) / 2
        log_density = np.interp(middles, index, values) - self.total
        below = np.append(0, np.cumsum(np.exp(log_density) * np.diff(edges)))
        cube = sobol_cube(2 * len(self.shapes) + 1, _SHARES_POWER, 0)
        place = np.interp(cube[:, 0], below / below[-1], edges)
        cell = np.clip(edges.searchsorted(place) - 1, 0, len(middles) - 1)
        used, own = np.unique(cell, return_inverse=True)
        mode, shapes = self._mode(np.array([*map(self._u, middles[used])]), self.pooled)
        log_C = special.gammaln(shapes.sum(1)) - special.gammaln(shapes).sum(1)

        plain = log_dirichlet(shapes[own].T, cube[:, 1:].T, np.random.default_rng(0)).T
        x = plain + (mode - np.log(shapes))[own]
        x -= special.logsumexp(x, 1, keepdims=True)
        u = np.array([*map(self._u, place)])
        log_proposal = log_density[cell] + np.log(np.tanh(place * self.step))
        log_proposal += log_C[own] + (shapes[own] * plain).sum(1)
        line = self.groups.model.domain.scales_first.to_line(x.T[:-1] - x.T[-1])
        return stack([u, *line]), special.softmax(self._height(u, x) - log_proposal)


@cache
def _share_nodes(refinement: int) -> tuple[Array, Array]:
    """Columns of nodes and log weights. A share's log has an exponential tail below its peak."""
    step = _SHARE_STEP / 2**refinement
    t = np.arange(-6.75 - refinement / 4, 6 + refinement / 2, step)[:, None]
    return t - np.exp(-t - 4), np.log(step * (1 + np.exp(-t - 4)))


def _density_of_sum(
    points: Array, heights: Array, tolerance: float, frequencies: int
) -> tuple[float, float]:
    """The log of the convolution at 0, and its error. Each column has one factor's nodes."""
    # A further tilt leaves the value as it is, and brings the mean of the sum to 0.
    for _ in range(_TILT_STEPS):
        top = heights.max(0)
        masses = np.exp(heights - top)
        masses /= (totals := masses.sum(0))
        means = (masses * points).sum(0)
        variance = float((masses * np.square(points - means)).sum())
        if not means.sum() ** 2 > 0.1 * variance:
            break
        heights = heights - means.sum() / variance * points
    period = _SUM_PERIOD * math.sqrt(variance)
    # The odd and the even nodes each make a rule of twice the step, which shows the error.
    turn, waves = np.exp(2j * np.pi / period * points), masses.astype(complex)
    halves = np.arange(len(points)) % 2 == np.arange(2)[:, None]
    rules = np.vstack([np.ones(len(points)), 2 * halves]).astype(complex)
    series = (term := (rules @ waves).prod(1)).real / 2
    for _ in range(frequencies):
        waves *= turn
        series += (term := (rules @ waves).prod(1)).real
        if abs(term[0]) < tolerance / 10:
            break
    error = np.abs(series[1:] / series[0] - 1).max() / 4 + 2 * abs(term[0])
    error += masses[[0, -1]].sum() + math.exp(-_SUM_PERIOD)
    return float((top + np.log(totals)).sum() + np.log(2 * series[0] / period)), float(error)
