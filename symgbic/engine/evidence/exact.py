"""log m₂: the marginal likelihood integrated over the hyperprior."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from symgbic.engine.base import EPS, Array, stack, unconverged
from symgbic.engine.data.groups import Groups
from symgbic.engine.evidence.marginal import (
    ClosedMarginal,
    NumericMarginal,
    closed_form_serves,
    marginal_near,
)
from symgbic.engine.evidence.starts import moment_estimate, ridge, two_peaks_possible
from symgbic.engine.integrate.integral import Integrand
from symgbic.engine.integrate.legendre import Span, legendre, scout
from symgbic.engine.integrate.peaks import Cubature, combined, integrate, starts_along
from symgbic.engine.integrate.rules import outer_rules
from symgbic.engine.priors.hyperpriors import Chart, Explicit, Hyperprior, Shrinkage

#: The largest error that is reported with a value, when many dimensions limit the accuracy.
_WORST = 0.5
_WHOLE = np.ones(1)


@dataclass(frozen=True)
class Piece:
    """The integral over one peak of one chart."""

    chart: Chart
    integral: Cubature

    @property
    def log_density(self) -> Integrand:
        return self.integral.log_density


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
    # A region's corners can hold shoulders that the rule's own estimate underrates.
    tolerance = 3e-9 if isinstance(hyperprior, Explicit) and k == 1 else 1e-7
    attempts = [(True, False)]
    if groups.log_anchored is None:
        attempts.insert(0, (False, False))
    if k > 1 and len(groups) > 3000 and not closed_form_serves(groups):
        attempts.insert(0, (attempts[0][0], True))
    for careful, rough in attempts:
        marginal, pieces = marginal_near(groups, estimate, careful, rough), []
        for chart in hyperprior.charts:
            f, line = _posterior(chart, marginal, careful, k), stack(chart.to_line(path))
            starts = starts_along(f, line, min(1.0, 2 / math.sqrt(groups.p)))
            rules, costly = outer_rules(len(line), groups.p, marginal.budget), marginal.budget > 0
            wanted = tolerance if not costly else 2e-7 if k < 3 else 1e-3
            pieces += [Piece(chart, part) for part in integrate(f, starts, rules, wanted, costly)]
        if rough and isinstance(marginal, NumericMarginal):
            pieces = [_corrected(piece, marginal) for piece in pieces]
        total, rule_error, noise, shares = combined([piece.integral for piece in pieces])
        value = marginal.constant + total
        allowed = max(1e-6, 1e-13 * abs(value))
        # Beyond two parameters, what limits the accuracy is the number of nodes.
        if noise + marginal.error < 0.7 * allowed or (k > 2 and noise < _WORST):
            break
    error = rule_error + noise + marginal.error + hyperprior.error + 4 * EPS * abs(value)
    worst = _WORST if k > 2 else 0.05
    if not (math.isfinite(value) and rule_error <= max(allowed, noise, wanted) and error < worst):
        raise unconverged("the hyperparameters", error)
    return Exact(float(value), float(error), pieces, shares, marginal.budget > 0)


def _on_one_grid(groups: Groups, hyperprior: Hyperprior) -> Exact | None:
    """The short way, for one parameter, a closed form and one peak."""
    if groups.model.k > 1 or not closed_form_serves(groups):
        return None
    if two_peaks_possible(*groups.size_range, groups.p):
        return None
    if hyperprior.flat and 8 <= groups.p <= 30_000:
        window, narrow = [Span(), Span()], groups.p > 70
        orders = [48, 96 if narrow else 80]
    elif isinstance(hyperprior, Shrinkage) and hyperprior.spread == 1 and groups.p >= 25:
        narrow = groups.p > 150
        orders = [48, 48 if narrow else 64]
        alpha, beta = moment_estimate(groups)
        # Where β = 0 is proper and within reach, the centre α / β runs off along a curved ridge.
        if beta * math.sqrt(groups.p) < 50 and groups.model.proper(alpha, np.float64(0)):
            return None
        window = _shrinkage_window(groups, hyperprior, float(beta), 2 if narrow else 1)
    else:
        return None
    (chart,), marginal = hyperprior.charts, ClosedMarginal(groups)
    f = _posterior(chart, marginal, False, 1)
    integral = legendre(f, scout(f, window) if narrow else window, orders, 2e-7)
    if integral is None or not integral.noise + marginal.error < 5e-7:
        return None
    value = marginal.constant + integral.value
    error = integral.error + integral.noise + marginal.error + hyperprior.error
    return Exact(value, error + 4 * EPS * abs(value), [Piece(chart, integral)], _WHOLE, False)


def _shrinkage_window(groups: Groups, prior: Shrinkage, beta: float, margin: float) -> list[Span]:
    """Around the moment estimates of the shrinkage factor and of the centre."""
    p = groups.p
    share, reach = beta / (beta + prior.size), margin * math.sqrt(2 / p)
    factor = Span(share * math.exp(-min(11 * reach, 3)), min(share * (1 + 9 * reach), 1))
    information = p * share * prior.size * float(groups.model.variance(prior.centre)[0, 0, 0])
    step = 0.01 / math.sqrt(information)
    line = groups.model.domain.to_line(prior.centre + np.array([0, step]))[0]
    half = margin * (7 + 150 / p) * abs(float(line[1] - line[0])) / 0.01
    return [factor, Span(float(line[0]) - half, float(line[0]) + half, bounded=False)]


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

    def log_posterior(
        u: list[Array], _: Array, tolerance: Array | float = np.inf
    ) -> tuple[Array, Any]:
        hyper, log_weight, prior_error = chart.from_line(u, careful)
        value, error = marginal(hyper, tolerance)
        value, error = value + log_weight, error + prior_error
        return np.where((value < np.inf) & (error < trusted), value, -np.inf), error

    return log_posterior
