"""log m₂: the marginal likelihood integrated over the hyperprior."""

import math
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from symgbic.engine.base import EPS, Array, ConvergenceError, require_digits, stack, unconverged
from symgbic.engine.data.groups import Groups
from symgbic.engine.evidence.over_shares import OverShares
from symgbic.engine.evidence.over_spread import ROUGH_TOLERANCE, OverSpread, Unsettled
from symgbic.engine.evidence.spread_grid import on_spread_grid
from symgbic.engine.evidence.starts import moment_estimate, ridge_on, ridge_path, two_peaks_possible
from symgbic.engine.evidence.windows import first_window
from symgbic.engine.family.model import Model
from symgbic.engine.integrate.legendre import legendre, scout
from symgbic.engine.integrate.nodes import Cubature, Integrand, combined
from symgbic.engine.integrate.peaks import integrate, starts_along
from symgbic.engine.integrate.rules import outer_rules
from symgbic.engine.marginals.choice import marginals_near
from symgbic.engine.marginals.closed import ClosedMarginal, Marginal
from symgbic.engine.marginals.numeric import NumericMarginal
from symgbic.engine.parts import COMPLETE, FAST
from symgbic.engine.priors.base import Chart, Hyperprior
from symgbic.engine.priors.half_cauchy import AtNull, HalfCauchy

#: The largest error that is reported with a value, when many dimensions limit the accuracy.
_WORST = 0.5
#: The most parameters that go slice by slice: by quadrature, and with a closed form.
_MOST_SLICED = 3, 4
#: By quadrature, more groups than this are better condensed: with one parameter, and with more.
_MOST_SLICED_GROUPS = 300, 200_000
#: The most parameters for the general rule, whose search takes memory as their fourth power.
_MOST_SEARCHED = 32
#: Each peak's integral, and the chart that it lies on.
Piece = tuple[Chart, Cubature]


@dataclass(frozen=True)
class Exact:
    value: float
    error: float
    pieces: list[Piece]
    shares: Array
    #: Whether a value of the integrand needs quadrature of its own.
    costly: bool

    def hyper_mean(self) -> Array:
        """The posterior mean of (α, β)."""
        nodes = [(chart, *part.nodes()) for chart, part in self.pieces]
        return self.shares @ [stack(chart.from_line(u)[0]) @ shares for chart, u, shares in nodes]


def exact_evidence(groups: Groups, prior: Hyperprior) -> Exact:
    """The integral by each marginal in turn, until neither rounding nor a shortcut spoils it."""
    model = groups.model
    if FAST and model.k == 1 and model.terms and (found := _on_one_grid(groups, prior)):
        return found
    if (model.k > 1 or not model.terms) and (found := _slice_by_slice(groups, prior)):
        return found
    if model.dirichlet and model.k > _MOST_SEARCHED:
        raise ConvergenceError(
            f"With more than {_MOST_SEARCHED + 1} labels, the exact evidence needs the half-cauchy "
            "hyperprior and fewer than about 1e10 counts. Use that, or merge some labels."
        )
    estimate = moment_estimate(groups)
    for marginal in marginals_near(groups, estimate, rough=True):
        # A region's corners can hold shoulders that the rule's own estimate underrates.
        tolerance = 1e-7 if prior.pooled_prior is not None or model.k > 1 else 3e-9
        if (COMPLETE or not model.terms) and marginal.budget:
            tolerance = 2e-7 if model.k < 3 else 1e-3
        pieces = [
            (chart, part)
            for chart in prior.charts
            for part in _over_chart(chart, marginal, groups, estimate, tolerance)
        ]
        total, rule_error, noise, shares = combined([part for _, part in pieces])
        value = marginal.constant + total
        allowed = max(1e-6, 1e-13 * abs(value))
        if noise + marginal.error < 0.7 * allowed:
            break
        # Beyond two parameters, what limits the accuracy is the number of nodes.
        if model.k > 2 and noise < _WORST:
            break
    error = rule_error + noise + marginal.error + prior.error + 4 * EPS * abs(value)
    converged = math.isfinite(value) and rule_error <= max(allowed, noise, tolerance)
    worst = _WORST if model.k > 2 else 0.05
    if not (converged and error < worst):
        raise unconverged("the hyperparameters", error)
    if not COMPLETE:
        require_digits(noise - 1e-13 * abs(value))
    return Exact(float(value), float(error), pieces, shares, marginal.budget > 0)


def _over_chart(
    chart: Chart, marginal: Marginal, groups: Groups, estimate: Array, tolerance: float
) -> list[Cubature]:
    model = groups.model
    f = _log_posterior(chart, marginal, model)
    # A marginal by quadrature is too costly and too noisy far out for a rule with no search.
    if model.k == 1 and model.closed_width is not None:
        return ridge_on(chart, groups, estimate).integrate(f, tolerance, groups.p)
    path = stack(chart.to_line(ridge_path(groups, estimate)))
    starts = starts_along(f, path, min(1.0, 2 / math.sqrt(groups.p)))
    rules = outer_rules(len(path), groups.p, marginal.budget)
    parts = integrate(f, starts, rules, tolerance, marginal.budget > 0)
    if isinstance(marginal, NumericMarginal) and marginal.rough:
        return [_corrected(chart, part, marginal) for part in parts]
    return parts


def _slice_by_slice(groups: Groups, prior: Hyperprior) -> Exact | None:
    """The short way under the default hyperprior, for a few parameters or for shares."""
    model, closed = groups.model, groups.model.closed_marginal is not None
    if (
        not isinstance(prior, HalfCauchy)
        or isinstance(prior, AtNull)
        or groups.log_anchored is not None
    ):
        return None
    # An improper prior serves only for estimates. Beyond the means, a wall bends every posterior.
    rough = model.rough or bool(prior.improper) or (model.k > 1 and prior.beyond_means)
    tolerance = ROUGH_TOLERANCE if rough else 2e-7
    if model.dirichlet and model.k > 2:
        # Digits cost little here.
        rule: OverSpread = OverShares(groups, prior, tolerance / 10)
    elif model.k > _MOST_SLICED[closed] or (
        not closed and len(groups) > _MOST_SLICED_GROUPS[model.k > 1]
    ):
        return None
    else:
        rule = OverSpread(groups, prior, tolerance)
    try:
        part, marginal = rule.integral(), rule.marginal
    except Unsettled, np.linalg.LinAlgError:
        return None
    value = marginal.constant + part.value
    error = part.error + part.noise + marginal.error + 4 * EPS * abs(value)
    # Where few digits are asked for, the general rule would do no better.
    rough |= rule.tolerance > tolerance
    good = error < (0.05 if rough else max(1e-6, 1e-13 * abs(value)))
    return Exact(value, error, [(prior, part)], np.ones(1), False) if good else None


def _on_one_grid(groups: Groups, prior: Hyperprior) -> Exact | None:
    """The short way for the default, and for a hyperprior that is uniform in some variable."""
    if groups.log_anchored is not None or two_peaks_possible(*groups.size_range, groups.p):
        return None
    found = first_window(groups, prior)
    if not (found or type(prior) is HalfCauchy):
        return None
    (chart,), marginal = prior.charts, ClosedMarginal(groups)
    f = _log_posterior(chart, marginal, groups.model)
    if found:
        window, orders, narrow = found
        part = legendre(f, scout(f, window) if narrow else window, orders, 2e-7)
    else:
        part = on_spread_grid(f, groups, cast(HalfCauchy, prior), 1e-7)
    if part is None or not part.noise + marginal.error < 5e-7:
        return None
    value = marginal.constant + part.value
    error = part.error + part.noise + marginal.error + prior.error + 4 * EPS * abs(value)
    return Exact(value, error, [(chart, part)], np.ones(1), False)


def _corrected(chart: Chart, part: Cubature, marginal: NumericMarginal) -> Cubature:
    """Add the posterior mean of a rough marginal's residual, which is nearly flat across a peak."""
    nodes, shares = part.nodes()
    mean = nodes @ shares
    covariance = np.atleast_2d(np.cov(nodes, aweights=shares, ddof=0))
    root = np.linalg.cholesky(len(mean) * covariance)
    # The average over these points is exact for a quadratic.
    points = mean[:, None] + np.hstack([root, -root, np.zeros((len(mean), 1))])
    *around, middle = marginal.residual(stack(chart.from_line(points)[0]))
    shift = np.logaddexp.reduce(around) - math.log(len(around))
    # Each further term is smaller than the last by about the peak's width.
    error = abs(shift - middle) * min(2 * np.abs(root).max(), 1)
    return replace(part, value=part.value + shift, noise=part.noise + error)


def _log_posterior(chart: Chart, marginal: Marginal, model: Model) -> Integrand:
    # Overflow, rounding or a failed inner integral far out in a tail must not pass for a peak.
    trusted = 0.5 + 1e-12 * abs(marginal.constant)
    if model.k > 2:
        trusted += 1e3

    def log_posterior(
        u: list[Array], _: Array, tolerance: Array | float = np.inf
    ) -> tuple[Array, Any]:
        hyper, log_weight, prior_error = chart.from_line(u)
        value, error = marginal(hyper, tolerance)
        value, error = value + log_weight, error + prior_error
        return np.where((value < np.inf) & (error < trusted), value, -np.inf), error

    return log_posterior
