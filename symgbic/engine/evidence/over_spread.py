"""The exact evidence under the default hyperprior, one value of τ after another.

Each slice takes its frame from the last, and needs only the digits that its share of the whole
calls for.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from symgbic.engine.base import EPS, Array, Estimate, Numbers, stack
from symgbic.engine.data.groups import Groups
from symgbic.engine.evidence.spread_axis import SpreadAxis, even_waves
from symgbic.engine.evidence.spread_slices import SpreadSlice, between_slices, nodes_of
from symgbic.engine.evidence.starts import moment_estimate, two_peaks_possible
from symgbic.engine.family.likelihood import term_size
from symgbic.engine.integrate.integral import Frame
from symgbic.engine.integrate.mode import find_mode
from symgbic.engine.integrate.nodes import (
    Cubature,
    Nodes,
    errors_seen,
    finer_rule,
    grid_for,
    grid_points,
    log_total,
    trapezoid_axes,
    trapezoid_errors,
)
from symgbic.engine.integrate.surrogate import Surrogate, by_surrogate, hermite_knots
from symgbic.engine.marginals.nearby import CLIFF_NATS, NearbyMarginal, skew_of
from symgbic.engine.priors.half_cauchy import HalfCauchy

#: The step in t that gives seven digits is at most this,
_LONGEST_IN_T = 0.24
#: and at most this many standard deviations.
_STEP_IN_DEVIATIONS = 0.56
#: The tolerance is shared as if among this many slices.
_SLICES_THAT_COUNT = 16
#: No slice is rougher than this, so that it still shows the next one where to look.
_ROUGHEST = 0.03
#: The search only places the first slice.
_SEARCH_TOLERANCE = 0.02
#: It works in single precision, with about this error for each group.
_SEARCH_ROUNDING = 1e-7
#: The share of a step that stands for τ = 0 in the prior, whose density is flat there.
_ZERO = 1e-6
#: Past any of these limits the general rule is left to try.
_MOST_HALVINGS, _MOST_SLICES, _SLICE_PASSES, _MOST_SLICE_NODES = 2, 600, 8, 60_000
#: With two peaks possible, slices this many nats below the total lie in a valley,
_VALLEY_DEPTH = 25.0
#: which is crossed in steps of at least this.
_VALLEY_STRIDE = 0.3
#: By the number of parameters, the highest degree of a polynomial that stands for a slice.
_MOST_DEGREES = {1: 0, 2: 15, 3: 8, 4: 6}
#: Each degree gains about this many digits with one group, and more as 1 / √p shrinks the skew.
_FIRST_DIGITS = 0.8
#: A polynomial with a larger error is not even used to move the frame.
_BELIEVED_MISFIT = 0.1
#: With a closed form and fewer groups than this, a fit would cost more than it saves.
_WORTH_FITTING = 20
#: Where few digits are needed, or more would take minutes.
ROUGH_TOLERANCE = 3e-4
#: There, a tail that holds no more than this share may be left as error if it will not settle.
_MOST_UNSEEN = 0.02
#: The rough tolerance takes over after this many exponentials, and this many more for each group.
#: They last about five seconds, and are passed where a wall bends the groups' posteriors.
_SLICES_WORK, _WORK_A_GROUP = 6e8, 5e6


class Unsettled(Exception):
    """This rule cannot meet its tolerance on these data."""


class OverSpread:
    #: Whether one polynomial in τ and the centre may stand for a narrow peak.
    fits_whole = True

    def __init__(self, groups: Groups, prior: HalfCauchy, tolerance: float) -> None:
        self.groups, self.prior, self.asked = groups, prior, tolerance
        # How the last slice's grid differed from the usual one.
        self.finer: tuple[Numbers, Numbers] = 1.0, 1.0
        self.marginal, self.k = NearbyMarginal(groups), groups.model.k
        #: What each degree of a slice's polynomial last gained.
        self.digits = _FIRST_DIGITS + math.log10(groups.p) / 2
        self.axis, self.total = SpreadAxis(prior), -math.inf
        #: A bound on the share of the tails that could not be integrated.
        self.unseen = 0.0
        self.slices: dict[int, SpreadSlice] = {}
        #: Whether every τ must be visited.
        self.everywhere = two_peaks_possible(*groups.size_range, groups.p)

    @property
    def is_slow(self) -> bool:
        return self.marginal.work > _SLICES_WORK + _WORK_A_GROUP * len(self.groups)

    @property
    def tolerance(self) -> float:
        return max(self.asked, ROUGH_TOLERANCE) if self.is_slow else self.asked

    @property
    def is_rough(self) -> bool:
        return self.tolerance >= ROUGH_TOLERANCE

    def integral(self) -> Cubature:
        """It raises `Unsettled` if it cannot meet its tolerance."""
        peak, digits = self._peak(), -math.log10(self.tolerance)
        at_once = self.fits_whole and not self.everywhere
        if at_once and (found := by_surrogate(self._whole, peak, self.tolerance)):
            return found
        t = float(self.axis.t_of(peak.centre[0, 0]))
        width = peak.root[0, 0, 0] / 2 * math.tanh(t)
        # A Gaussian's digits grow as the reciprocal of the step's square.
        self.step = min(_LONGEST_IN_T, _STEP_IN_DEVIATIONS * width) * math.sqrt(7 / digits)
        if not 0 < self.step < np.inf:
            raise Unsettled
        self._add(
            first := round(t / self.step), peak.centre[1:, 0], peak.root[1:, 1:, 0], -math.inf
        )
        kept = self.marginal.frame, self.finer, self.digits
        # The hard slices, at large τ, come last, when the total shows how little they count.
        self._march(first, -1, drift := peak.root[1:, 0, 0] / peak.root[0, 0, 0])
        self.marginal.frame, self.finer, self.digits = kept
        self._march(first, 1, drift)
        for halving in range(_MOST_HALVINGS + 1):
            if halving:
                self._halve()
            each = [(j, x.value, x.error) for j, x in self.slices.items()]
            index, values, errors = np.transpose(each)
            shares = np.exp(values - self.total)
            error = float(errors_seen(even_waves(index, shares), np.ones(4), concave=True)[0][0])
            if error < self.tolerance + self.unseen:
                # Coarse grids show less of their error than fine ones do.
                hidden = self.tolerance * (1 if self.is_rough else 0.5)
                noise = float(shares @ errors) + hidden + self.unseen
                return Cubature(self.total, error, noise, self._nodes, self._log_density)
        raise Unsettled

    def _whole(self, u: Array, log_du: Array) -> tuple[Array, Array]:
        hyper, log_prior, prior_error = self.prior.from_line(u)
        middle = (points := stack(hyper))[:, np.square(u.T - u.mean(1)).sum(1).argmin()]
        terms, noise = self.marginal(
            points, middle, log_prior + log_du, lambda _: self.tolerance, True
        )
        return terms - log_du, noise + prior_error

    def _halve(self) -> None:
        """Put a slice between each two neighbours."""
        self.step, old = self.step / 2, self.slices
        self.slices = {2 * j: replace(x, value=x.value - math.log(2)) for j, x in old.items()}
        for j in sorted(j for j in old if j + 1 in old):
            left, right = self.slices[2 * j], self.slices[2 * j + 2]
            middle, root = (left.mean + right.mean) / 2, (left.spread + right.spread) / 2
            self._add(2 * j + 1, middle, root, (left.value + right.value) / 2)
        self.total = float(np.logaddexp.reduce([x.value for x in self.slices.values()]))

    def _peak(self) -> Frame:
        noise = _SEARCH_ROUNDING * self.marginal.sizes.sum()

        def allowed(value: float) -> float:
            """The first grid serves, whatever its error."""
            return _SEARCH_TOLERANCE if math.isnan(value) else math.inf

        def f(u: list[Array], _: Array) -> tuple[Array, Any]:
            hyper, log_weight, _ = self.prior.from_line(list(stack(u)[..., 0]))
            points = stack(hyper)
            heights = self.marginal(points, points[:, 0], log_weight + 0 * points[0], allowed)
            # On nodes that stay put the error is smooth. Only rounding spoils differences.
            return heights[0][:, None], noise

        # The prior's own mean has an MLE, in y's unit, even where the data's has none.
        groups, estimate = self.groups, moment_estimate(self.groups)[-1] * self.prior.ray
        start = np.nan_to_num(stack(self.prior.to_line(estimate[:, None])))
        frame = Frame.around(start, min(0.5, groups.p**-0.5))
        return find_mode(f, frame, 40, longest=3, noise=noise).triangular()

    def _march(self, j: int, direction: int, drift: Array) -> None:
        """On from slice j, until what is left is negligible. `drift` is the centre's slope in u."""
        groups, before, last = self.groups, self.slices.get(j - direction), self.slices[j]
        unshrunk = math.asinh(
            math.sqrt(20 * groups.size_range[1] / max(groups.size_range[0], 1e-300))
        )
        while True:
            depth = self.total - last.value
            fall = 0 if before is None else before.value - last.value
            left = math.exp(-depth) / math.expm1(min(fall, 700)) if fall > 0 else math.inf
            searching = self.everywhere and j * self.step < min(unshrunk, 20)
            if left < self.tolerance / 10 and not searching:
                return
            j += direction * (math.ceil(_VALLEY_STRIDE / self.step) if depth > _VALLEY_DEPTH else 1)
            if j < 0:
                return
            if before is not None:
                drift = (last.mean - before.mean) / (last.u - before.u)
            beta = self._beta(u := self._u(j), last.mean)
            root = last.spread * math.sqrt(last.information / self.marginal.information(beta))
            centre = last.mean + drift * min(max(u - last.u, -1), 1) * (direction > 0 or j > 3)
            try:
                before, last = last, self._add(j, centre, root, last.value - max(fall, 0))
            except Unsettled:
                if searching or not self.is_rough or not left < _MOST_UNSEEN:
                    raise
                self.unseen += left
                return

    def _u(self, j: float) -> float:
        return float(self.axis.nodes(max(j, _ZERO) * self.step, self.step)[0])

    def _beta(self, u: float, centre: Array) -> float:
        theta = self.prior.centre_at(centre[:, None])[0]
        return float(np.ravel(self.prior.scale(theta))[0]) * math.exp(u)

    def _place(self, j: int) -> tuple[float, float]:
        """The u of a new slice, and the log of its weight."""
        if len(self.slices) > _MOST_SLICES:
            raise Unsettled
        u, log_du = self.axis.nodes((j or _ZERO) * self.step, self.step)
        return float(u), float(log_du) - math.log(2) * (j == 0)

    def _allowed(self, value: float) -> float:
        """The tolerance of a slice with this value."""
        share = _SLICES_THAT_COUNT / (1 + math.exp(min(np.nan_to_num(self.total - value), 100)))
        return min(self.tolerance / min(max(share, 1e-30), 1), _ROUGHEST)

    def _add(self, j: int, centre: Array, root: Array, expected: float) -> SpreadSlice:
        """Move the frame, refine the grid or raise the degree, until the slice is good enough."""
        u = self._place(j)[0]
        information = self.marginal.information(self._beta(u, centre))
        skew = float(skew_of(self.groups.median_unit, information, self.k))
        usual = grid_for(self.k, skew, self._allowed(expected))
        steps, reaches = usual[0] * self.finer[0], usual[1] * self.finer[1]
        degree, fitted = self._degree(self._allowed(expected)) if j else 0, None
        found, settled = None, False
        for _ in range(_SLICE_PASSES):
            if not np.isfinite(root).all() or (reaches.sum(0) / steps).prod() > _MOST_SLICE_NODES:
                break
            z, log_dz = grid_points(axes := trapezoid_axes(steps, reaches))
            if degree and not (fitted := fitted or self._fitted(j, centre, root, degree, expected)):
                degree, self.digits = 0, self.digits / 2
            if fitted is None:
                heights, noises = self._heights(j, centre, root, z, log_dz, expected)
                misfit = 0.0
            else:
                (heights, misfit), noises = fitted[0].on_grid(axes), np.array(fitted[1])
                self.digits = -math.log10(min(misfit + EPS, 0.1)) / (degree - 1)
                if not misfit < _BELIEVED_MISFIT:
                    degree, fitted = self._affordable(2 * degree), None
                    continue
            (value,), shares = log_total((heights.reshape(log_dz.shape) + log_dz)[..., None])
            if not math.isfinite(value):
                break
            errors, decay = trapezoid_errors(shares, axes, concave=True)
            mean = z @ (shares := shares.ravel())
            # A peak that falls between the nodes narrows the frame by no more than this allows.
            second = (z * shares) @ z.T - np.outer(mean, mean) + 0.01 * np.eye(self.k)
            moved, spread = centre + root @ mean, root @ (change := np.linalg.cholesky(second))
            allowed, error, expected = self._allowed(value), float(errors.sum()), value
            framed = np.abs(mean).max() < 1 and np.abs(change - np.eye(self.k)).max() < 0.4
            # Beyond two parameters the grid itself is too costly to fall back on.
            best = self.k > 2 and degree == _MOST_DEGREES[self.k] and framed
            noise = np.fmax(shares * noises, 0).sum()
            fits = best or misfit < allowed + noise
            standard, whole = heights.reshape(log_dz.shape) - value, error + misfit + float(noise)
            if fits:
                found = SpreadSlice(
                    u, value, whole, centre, root, axes, standard, moved, spread, information
                )
                self.finer = steps / usual[0], reaches / usual[1]
            if settled := error < allowed and fits:
                break
            if not framed:
                centre, root, fitted = moved, spread, None
            elif fits:
                steps, reaches = finer_rule(steps, reaches, errors, decay, allowed)
            else:
                degree = self._degree(allowed, degree + 2)
                centre, root, fitted = moved, spread, None
        # Where few digits are asked for, the last grid that was computed serves, with its error.
        if found is None or not (settled or self.is_rough):
            raise Unsettled
        self.slices[j], self.total = found, float(np.logaddexp(self.total, found.value))
        return found

    def _degree(self, tolerance: float, least: int = 3) -> int:
        """That of a polynomial that should stand for a slice; 0 if it is to be computed in full."""
        if self.groups.model.closed_marginal is not None and len(self.groups) < _WORTH_FITTING:
            return 0
        return self._affordable(max(math.ceil(1.2 - math.log10(tolerance) / self.digits), least))

    def _affordable(self, degree: int) -> int:
        most = _MOST_DEGREES[self.k]
        return degree if degree <= most else most * (self.k > 2)

    def _fitted(
        self, j: int, centre: Array, root: Array, degree: int, expected: float
    ) -> tuple[Surrogate, float] | None:
        """The polynomial, and the error that the values at its knots carry into the integral."""
        knots = hermite_knots(self.k, degree)
        heights, noise = self._heights(j, centre, root, knots.points, knots.log_weight, expected)
        shares = log_total((heights + knots.log_weight)[:, None])[1]
        found = knots.fit(heights)
        return (found, float(np.fmax(shares[:, 0] * noise, 0).sum())) if found else None

    def _heights(
        self, j: int, centre: Array, root: Array, z: Array, log_dz: Array, expected: float
    ) -> tuple[Array, Array]:
        """The log density of z in slice j, and its error, for a sum with these log weights."""

        def allowed(value: float) -> float:
            return self._allowed(expected if math.isnan(value) else value)

        model, (u, log_du), line = self.groups.model, self._place(j), centre[:, None] + root @ z
        hyper, log_prior, prior_error = self.prior.from_line([u, *line])
        log_weight = log_prior + log_du + np.log(np.diag(root)).sum()
        if (for_fit := log_dz.ndim < self.k) and not np.ptp(log_prior + log_dz) < CLIFF_NATS:
            # No polynomial would follow such a fall.
            return np.full(len(log_dz), -np.inf), np.zeros(1)
        if j:
            middle = (points := stack(hyper))[:, np.square(z).sum(0).argmin()]
            weighted = np.reshape(log_weight, log_dz.shape) + log_dz
            terms, noise = self.marginal(points, middle, weighted, allowed, for_fit)
            return terms - log_dz.ravel(), noise + prior_error
        theta = stack(self.prior.centre_at(line)[0])
        noise = 2 * EPS * term_size(model, self.groups.overall[:, None], theta)
        return np.fmax(log_weight + self.marginal.pooled(theta), -np.inf), noise + prior_error

    def _nodes(self) -> Nodes:
        return nodes_of(self.slices.values(), self.total, self._u(0.25))

    def _log_density(self, u: list[Array], _: Array) -> Estimate:
        return between_slices(self.slices, self.step, self.axis.t_of(u[0]), stack(u[1:])), 0.0
