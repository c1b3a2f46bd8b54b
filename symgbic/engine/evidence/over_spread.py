"""The exact evidence under the default hyperprior, one value of τ after another.

The integrand is even in τ, so the trapezoid rule in t = asinh(τ / s) converges geometrically, with
no tail toward τ = 0. Each slice takes its frame from the last, and needs only the digits that its
share of the whole calls for.
"""

import math
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from symgbic.engine.base import EPS, Array, stack
from symgbic.engine.data.groups import Groups
from symgbic.engine.evidence.starts import moment_estimate, two_peaks_possible
from symgbic.engine.family.likelihood import term_size
from symgbic.engine.integrate.integral import Frame
from symgbic.engine.integrate.mode import find_mode
from symgbic.engine.integrate.nodes import (
    STRETCH,
    Axis,
    Cubature,
    Nodes,
    errors_seen,
    even_waves,
    finer_rule,
    grid_for,
    log_total,
    trapezoid_axes,
    trapezoid_errors,
)
from symgbic.engine.marginals.nearby import NearbyMarginal
from symgbic.engine.priors.half_cauchy import HalfCauchy

#: The step in t that gives seven digits: at most the first, and the second in standard deviations.
_LONGEST_IN_T, _STEP_IN_DEVIATIONS = 0.24, 0.56
#: The tolerance is shared as if among this many slices.
_SLICES_THAT_COUNT = 16
#: No slice is rougher than this, so that it still shows the next one where to look.
_ROUGHEST = 0.03
#: The search only places the first slice.
_SEARCH_TOLERANCE = 1e-3
#: The share of a step that stands for τ = 0 in the prior, whose density is flat there.
_ZERO = 1e-6
#: Past any of these limits the general rule is left to try.
_STEPS_TRIED, _MOST_SLICES, _SLICE_PASSES, _MOST_SLICE_NODES = 3, 600, 5, 30_000
#: With two peaks possible, slices this many nats below the total are visited at steps of at least
#: the second number.
_VALLEY_DEPTH, _VALLEY_STRIDE = 25.0, 0.3


class Unsettled(Exception):
    """This rule cannot meet its tolerance on these data."""


@dataclass(frozen=True)
class SpreadSlice:
    """The integral over the centre at one τ, on the grid u = centre + root · z."""

    u: float
    value: float
    error: float
    centre: Array
    root: Array
    axes: list[Axis]
    heights: Array
    #: Where the mass was found to lie, and how much the groups say of the centre.
    mean: Array
    spread: Array
    information: float


class OverSpread:
    def __init__(self, groups: Groups, prior: HalfCauchy, tolerance: float) -> None:
        self.groups, self.prior, self.tolerance = groups, prior, tolerance
        # How the last slice's grid differed from the usual one.
        self.finer: tuple[Array | float, Array | float] = 1.0, 1.0
        self.marginal, self.k = NearbyMarginal(groups), groups.model.k
        # The integrand is singular where τ is i times the scale, or times a group's standard error.
        least_error = np.sqrt(prior.unit(prior.mode) / groups.size_range[1]).item()
        self.s, self.total = min(prior.spread, least_error), -math.inf
        self.slices: dict[int, SpreadSlice] = {}

    def integral(self) -> Cubature:
        """It raises `Unsettled` if it cannot meet its tolerance."""
        peak, digits = self._peak(), -math.log10(self.tolerance)
        t = math.asinh(self.prior.spread * math.exp(-peak.centre[0, 0] / 2) / self.s)
        width = peak.root[0, 0, 0] / 2 * math.tanh(t)
        self.step = min(_LONGEST_IN_T, _STEP_IN_DEVIATIONS * width) * min(7 / digits, 1.7)
        if not 0 < self.step < np.inf:
            raise Unsettled
        for _ in range(_STEPS_TRIED):
            self.slices, self.total, first = {}, -math.inf, round(t / self.step)
            self.finer = 1.0, 1.0
            self._add(first, peak.centre[1:, 0], peak.root[1:, 1:, 0], self.total)
            kept = self.marginal.frame, self.finer
            self._march(first, 1)
            self.marginal.frame, self.finer = kept
            self._march(first, -1)
            index, values, errors = np.array(
                [(j, x.value, x.error) for j, x in self.slices.items()]
            ).T
            shares = np.exp(values - self.total)
            error = float(errors_seen(even_waves(index, shares), np.ones(4), concave=True)[0][0])
            if error < self.tolerance:
                noise = float(shares @ errors) + self.tolerance / 2
                return Cubature(self.total, error, noise, self._nodes, self._log_density)
            self.step *= np.clip(0.8 * math.log(error) / math.log(self.tolerance), 0.5, 0.75)
        raise Unsettled

    def _peak(self) -> Frame:
        def allowed(value: float) -> float:
            """The first grid serves, whatever its error."""
            return _SEARCH_TOLERANCE if math.isnan(value) else math.inf

        def f(u: list[Array], _: Array) -> tuple[Array, Any]:
            hyper, log_weight, _ = self.prior.from_line(list(stack(u)[..., 0]))
            points = stack(hyper)
            heights = self.marginal(points, points[:, 0], log_weight + 0 * points[0], allowed)
            # On nodes that stay put the error is smooth, and does not spoil differences.
            return heights[0][:, None], 0.0

        groups, estimate = self.groups, moment_estimate(self.groups)
        start = np.nan_to_num(stack(self.prior.to_line(estimate[:, None])))
        return find_mode(
            f, Frame.around(start, min(0.5, groups.p**-0.5)), 40, longest=3
        ).triangular()

    def _march(self, j: int, direction: int) -> None:
        """On from slice j, until what is left is negligible."""
        groups, before, last = self.groups, self.slices.get(j - direction), self.slices[j]
        everywhere = two_peaks_possible(*groups.size_range, groups.p)
        unshrunk = math.asinh(
            math.sqrt(20 * groups.size_range[1] / max(groups.size_range[0], 1e-300))
        )
        while True:
            depth = self.total - last.value
            fall = 0 if before is None else before.value - last.value
            left = math.exp(-depth) / math.expm1(min(fall, 700)) if fall > 0 else math.inf
            searching = everywhere and j * self.step < min(unshrunk, 20)
            if left < self.tolerance / 20 and not searching:
                return
            j += direction * (math.ceil(_VALLEY_STRIDE / self.step) if depth > _VALLEY_DEPTH else 1)
            if j < 0:
                return
            drift = (
                0
                if before is None
                else (last.mean - before.mean) / max(abs(last.u - before.u), 1e-9)
            )
            beta = self._beta(u := self._u(j), last.mean)
            root = last.spread * math.sqrt(last.information / self.marginal.information(beta))
            centre = last.mean + drift * min(abs(u - last.u), 1) * (direction > 0 or j > 3)
            before, last = last, self._add(j, centre, root, last.value - max(fall, 0))

    def _u(self, j: float) -> float:
        return -2 * math.log(self.s * math.sinh(max(j, _ZERO) * self.step) / self.prior.spread)

    def _beta(self, u: float, centre: Array) -> float:
        theta = self.groups.model.domain.scales_first.from_line(centre[:, None])[0]
        return float(np.ravel(self.prior.scale(theta))[0]) * math.exp(u)

    def _place(self, j: int) -> tuple[float, float]:
        """The u of a new slice, and the log of its weight."""
        if len(self.slices) > _MOST_SLICES:
            raise Unsettled
        return self._u(j), math.log(
            (2 if j else 1) * self.step / math.tanh((j or _ZERO) * self.step)
        )

    def _allowed(self, value: float) -> float:
        """The tolerance of a slice with this value."""
        share = _SLICES_THAT_COUNT / (1 + math.exp(min(np.nan_to_num(self.total - value), 100)))
        return min(self.tolerance / min(max(share, 1e-30), 1), _ROUGHEST)

    def _add(self, j: int, centre: Array, root: Array, expected: float) -> SpreadSlice:
        if not np.isfinite(root).all():
            raise Unsettled

        def allowed(value: float) -> float:
            return self._allowed(expected if math.isnan(value) else value)

        u, log_du = self._place(j)
        information = self.marginal.information(self._beta(u, centre))
        skew = min(1.5 * math.sqrt(self.groups.median_unit / information), 1) if self.k > 1 else 1
        usual = grid_for(self.k, skew, allowed(math.nan))
        steps, reaches = usual[0] * self.finer[0], usual[1] * self.finer[1]
        for _ in range(_SLICE_PASSES):
            axes = trapezoid_axes(steps, reaches)
            z = np.reshape(np.meshgrid(*(axis[0] for axis in axes), indexing="ij"), (self.k, -1))
            log_dz = reduce(np.add.outer, [axis[1] for axis in axes])
            line = centre[:, None] + root @ z
            hyper, log_weight, prior_error = self.prior.from_line([u, *line])
            points, log_volume = stack(hyper), log_du + np.log(np.diag(root)).sum()
            middle = points[:, np.square(z).sum(0).argmin()]
            log_weight = np.reshape(log_weight, log_dz.shape) + log_dz + log_volume
            if j:
                heights, noise = self.marginal(points, middle, log_weight, allowed)
            else:
                theta = stack(self.groups.model.domain.scales_first.from_line(line)[0])
                heights = np.fmax(log_weight.ravel() + self.marginal.pooled(theta), -np.inf)
                noise = 2 * EPS * term_size(self.groups.model, self.groups.overall[:, None], theta)
            (value,), shares = log_total(heights.reshape(*log_dz.shape, 1).copy())
            if not math.isfinite(value):
                raise Unsettled
            errors, decay = trapezoid_errors(shares, axes, concave=True)
            mean = z @ (shares := shares.ravel())
            # A peak that falls between the nodes narrows the frame by no more than this allows.
            second = (z * shares) @ z.T - np.outer(mean, mean) + 0.01 * np.eye(self.k)
            moved, spread = centre + root @ mean, root @ (change := np.linalg.cholesky(second))
            if (error := float(errors.sum())) < allowed(value):
                error += float(np.fmax(shares * (noise + prior_error), 0).sum())
                standard = heights.reshape(log_dz.shape) - log_dz - value
                found = SpreadSlice(
                    u, value, error, centre, root, axes, standard, moved, spread, information
                )
                self.slices[j], self.total = found, float(np.logaddexp(self.total, value))
                self.finer = steps / usual[0], reaches / usual[1]
                return found
            if np.abs(mean).max() < 1 and np.abs(change - np.eye(self.k)).max() < 0.4:
                steps, reaches = finer_rule(steps, reaches, errors, decay, allowed(value))
            else:
                centre, root = moved, spread
            if (reaches.sum(0) / steps).prod() > _MOST_SLICE_NODES:
                break
            expected = value
        raise Unsettled

    def _nodes(self) -> Nodes:
        parts = []
        for each in self.slices.values():
            z = np.reshape(
                np.meshgrid(*(axis[0] for axis in each.axes), indexing="ij"), (self.k, -1)
            )
            log_shares = each.heights + reduce(np.add.outer, [axis[1] for axis in each.axes])
            shares = np.exp(log_shares.ravel() + each.value - self.total)
            parts.append(
                stack([min(each.u, self._u(0.25)), *(each.centre[:, None] + each.root @ z), shares])
            )
        table = np.hstack(parts)
        return table[:-1, table[-1] > 1e-18], table[-1, table[-1] > 1e-18]

    def _log_density(self, u: list[Array], _: Array) -> tuple[Array, Any]:
        """For drawing from the posterior: the slices, joined by cubic splines."""
        # They are slow to import, and seldom needed.
        from scipy import interpolate, ndimage

        index, each = zip(*sorted(self.slices.items()), strict=True)
        knots = np.array(index) * self.step
        t = np.arcsinh(self.prior.spread * np.exp(-u[0] / 2) / self.s)
        at = np.clip(t, knots[0], knots[-1])
        centre, root = (
            interpolate.make_interp_spline(knots, [getattr(x, name) for x in each], 1)(at)
            for name in ("mean", "spread")
        )
        standard = np.linalg.solve(root, (stack(u[1:]).T - centre)[..., None])[..., 0].T
        # The log density of t is a smooth function of t².
        along = interpolate.CubicSpline(
            knots**2, [x.value for x in each] + math.log(2) * (knots == 0)
        )(t**2)
        value = np.where(t < knots[-1], along + np.log(np.tanh(t)), -np.inf)
        value -= np.linalg.slogdet(root)[1]
        place = np.interp(at, knots, np.arange(len(knots)))
        for j, own in enumerate(each):
            if (near := np.abs(place - j) < 1).any():
                points = (own.mean - own.centre)[:, None] + own.spread @ standard[:, near]
                z = STRETCH * np.arcsinh(np.linalg.solve(own.root, points) / STRETCH)
                ticks = (STRETCH * np.arcsinh(axis[0] / STRETCH) for axis in own.axes)
                cells = [
                    np.interp(x, tick, np.arange(len(tick)))
                    for x, tick in zip(z, ticks, strict=True)
                ]
                table = np.exp(own.heights)
                density = np.fmax(ndimage.map_coordinates(table, cells, order=5), 1e-300)
                heights = np.log(density * np.prod(np.diag(own.spread) / np.diag(own.root)))
                value[near] += (1 - np.abs(place[near] - j)) * heights
        return value, 0.0
