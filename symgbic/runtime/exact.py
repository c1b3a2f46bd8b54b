"""log m₂: the marginal likelihood integrated over the hyperprior."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from symgbic.runtime.base import EPS, Array, ConvergenceError, stack
from symgbic.runtime.cubature import Cubature, integrate
from symgbic.runtime.groups import Groups
from symgbic.runtime.hyperpriors import Chart, Hyperprior
from symgbic.runtime.legendre import legendre
from symgbic.runtime.marginal import ClosedMarginal, NumericMarginal, closed_form_serves
from symgbic.runtime.mode import find_mode
from symgbic.runtime.quadrature import Frame, Integrand
from symgbic.runtime.region import Region
from symgbic.runtime.starts import may_have_two_peaks, moment_estimate, ridge

#: The largest error that is reported with a value, when many dimensions limit the accuracy.
_WORST = 0.5
_WHOLE = np.ones(1)


@dataclass(frozen=True)
class Piece:
    """The integral over one peak of one chart."""

    chart: Chart
    log_density: Integrand
    integral: Cubature
    #: Its limits on the first axis.
    strip: tuple[float, float] = (-math.inf, math.inf)


@dataclass(frozen=True)
class Exact:
    value: float
    error: float
    pieces: list[Piece]
    shares: Array
    #: Whether a value of the integrand needs quadrature of its own.
    costly: bool

    def mean(self) -> Array:
        """The posterior mean of (α, β)."""
        means = []
        for piece in self.pieces:
            nodes, shares = piece.integral.nodes()
            means.append(stack(piece.chart.from_line(nodes, False)[0]) @ shares)
        return self.shares @ np.array(means)


def exact_evidence(groups: Groups, hyperprior: Hyperprior) -> Exact:
    """Try the fast forms first, and slower ones if rounding or a shortcut spoils the value."""
    if found := _on_one_grid(groups, hyperprior):
        return found
    estimate, k = moment_estimate(groups), groups.model.k
    path = ridge(groups, estimate)
    attempts = [(True, False)]
    if groups.log_anchored is None:
        attempts.insert(0, (False, False))
    if k > 1 and len(groups) > 3000 and not closed_form_serves(groups):
        attempts.insert(0, (attempts[0][0], True))
    for careful, rough in attempts:
        marginal: ClosedMarginal | NumericMarginal
        if closed_form_serves(groups) and not careful:
            marginal = ClosedMarginal(groups)
        else:
            typical = estimate[:, None] * np.array([0.1, 1, 10])
            marginal = NumericMarginal(groups, typical, careful, rough)
        pieces = [
            piece
            for chart in hyperprior.charts
            for piece in _integrate_chart(
                chart, _posterior(chart, marginal, careful, k), path, groups.p, marginal.budget
            )
        ]
        if rough and isinstance(marginal, NumericMarginal):
            pieces = [_corrected(piece, marginal) for piece in pieces]
        integrals = [piece.integral for piece in pieces]
        values, errors, noises = np.array([[i.value, i.error, i.noise] for i in integrals]).T
        total = np.logaddexp.reduce(values)
        shares = np.exp(values - total)
        value, rule_error, noise = marginal.constant + total, shares @ errors, shares @ noises
        allowed = max(1e-6, 1e-13 * abs(value))
        # Beyond two parameters, what limits the accuracy is the number of nodes.
        if noise + marginal.error < 0.7 * allowed or (k > 2 and noise < _WORST):
            break
    error = rule_error + noise + marginal.error + hyperprior.error + 4 * EPS * abs(value)
    worst = _WORST if k > 2 else 0.05
    if not (math.isfinite(value) and rule_error <= max(allowed, noise) and error < worst):
        raise ConvergenceError(
            f"The integral over the hyperparameters did not converge (error about {error:.2g}). "
            "Check the data for absurdly large values, or give a smooth hyperprior on a smaller "
            "region."
        )
    return Exact(float(value), float(error), pieces, shares, marginal.budget > 0)


def _on_one_grid(groups: Groups, hyperprior: Hyperprior) -> Exact | None:
    """The short way, for a flat hyperprior on a bounded region and a posterior that is broad."""
    p = groups.p
    if not (hyperprior.flat and groups.model.k == 1 and 8 <= p <= 30_000):
        return None
    if not closed_form_serves(groups) or may_have_two_peaks(groups):
        return None
    (chart,), marginal = hyperprior.charts, ClosedMarginal(groups)
    f = _posterior(chart, marginal, False, 1)
    integral = legendre(f, p > 100, 2e-7)
    if integral is None or not integral.noise + marginal.error < 5e-7:
        return None
    value = marginal.constant + integral.value
    error = integral.error + integral.noise + marginal.error + hyperprior.error
    return Exact(value, error + 4 * EPS * abs(value), [Piece(chart, f, integral)], _WHOLE, False)


def _corrected(piece: Piece, marginal: NumericMarginal) -> Piece:
    """Add the posterior mean of a rough marginal's residual, which is nearly flat across a peak."""
    nodes, shares = piece.integral.nodes()
    mean = nodes @ shares
    covariance = np.atleast_2d(np.cov(nodes, aweights=shares, ddof=0))
    root = np.linalg.cholesky(len(mean) * covariance)
    # The average over these points is exact for a quadratic.
    points = mean[:, None] + np.hstack([root, -root, np.zeros((len(mean), 1))])
    *around, middle = marginal.residual(stack(piece.chart.from_line(points, False)[0]))
    shift = np.logaddexp.reduce(around) - math.log(len(around))
    # Each further term is smaller than the last by about the peak's width.
    doubt = abs(shift - middle) * min(2 * np.abs(root).max(), 1)
    value, noise = piece.integral.value + shift, piece.integral.noise + doubt
    return replace(piece, integral=replace(piece.integral, value=value, noise=noise))


def _posterior(
    chart: Chart, marginal: ClosedMarginal | NumericMarginal, careful: bool, k: int
) -> Integrand:
    # Overflow, rounding or a failed inner integral far out in a tail must not pass for a peak.
    trusted = (1e3 if k > 2 else 0.5) + 1e-12 * abs(marginal.constant)

    def log_posterior(u: list[Array], _: Array) -> tuple[Array, Any]:
        hyper, log_weight, prior_error = chart.from_line(u, careful)
        value, error = marginal(hyper)
        value, error = value + log_weight, error + prior_error
        return np.where((value < np.inf) & (error < trusted), value, -np.inf), error

    return log_posterior


def _integrate_chart(chart: Chart, f: Integrand, path: Array, p: int, budget: int) -> list[Piece]:
    peaks = integrate_peaks(f, stack(chart.to_line(path)), p, budget)
    return [Piece(chart, f, integral, strip) for integral, strip in peaks]


def integrate_peaks(
    f: Integrand, path: Array, p: int, budget: int
) -> list[tuple[Cubature, tuple[float, float]]]:
    """One integral for each separate peak near `path`, with its limits on the first axis."""
    scale = min(1.0, 2 / math.sqrt(p))
    path = np.where(np.isfinite(path), path, 0.0)
    if path.shape[1] > 1:
        heights = np.fmax(f(list(path), np.arange(path.shape[1]))[0], -1e300)
        padded = np.concatenate([[-np.inf], heights, [-np.inf]])
        path = path[:, (heights > padded[:-2]) & (heights >= padded[2:])]
    frames = find_mode(f, Frame.around(path, scale))
    peaks = _separate_peaks(frames)
    # The more groups, the closer the posterior is to a Gaussian, with its short tails.
    step, reach = (0.5, 5.0) if p >= 2000 else (0.45, 6.3) if p >= 200 else (0.4, 8.4)
    tolerance = 2e-7 if budget else 1e-7
    if len(peaks) == 1:
        frame = Frame(frames.centre[:, peaks], frames.root[:, :, peaks], frames.height[peaks])
        return [(integrate(f, frame, tolerance, step, reach, budget), (-math.inf, math.inf))]
    centres = frames.centre[:, peaks]
    cuts = [-math.inf, *((centres[0, 1:] + centres[0, :-1]) / 2), math.inf]
    pieces = []
    for centre, lower, upper in zip(centres.T, cuts, cuts[1:], strict=False):
        strip = Region(((lower, upper),), (0,))

        def on_strip(u: list[Array], members: Array, strip: Region = strip) -> tuple[Array, Any]:
            first, log_jacobian = strip.from_line(u[:1])
            value, error = f([*first, *u[1:]], members)
            return value + log_jacobian, error

        start = np.array([*strip.to_line(centre[:1]), *centre[1:]])[:, None]
        frame = find_mode(on_strip, Frame.around(start, scale))
        integral = integrate(on_strip, frame, tolerance, step, reach, budget)
        integral = replace(integral, nodes=partial(_off_strip, integral, strip))
        pieces.append((integral, (lower, upper)))
    return pieces


def _off_strip(integral: Cubature, strip: Region) -> tuple[Array, Array]:
    nodes, shares = integral.nodes()
    return stack([*strip.from_line(nodes[:1])[0], *nodes[1:]]), shares


def _separate_peaks(frames: Frame) -> list[int]:
    """The peaks that carry any weight and are not one peak found twice, from left to right."""
    if frames.centre.shape[1] == 1:
        return [0]
    place, spread = frames.centre[0], np.sqrt((frames.root[0] ** 2).sum(0))
    heights = np.fmax(frames.height, -1e300)
    peaks: list[int] = []
    for j in np.argsort(-heights).tolist():
        apart = all(abs(place[j] - place[i]) > 3 * spread[i] for i in peaks)
        if apart and heights[j] >= heights.max() - 50:
            peaks.append(j)
    return sorted(peaks, key=lambda j: place[j])
