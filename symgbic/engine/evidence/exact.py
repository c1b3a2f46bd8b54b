"""log m₂: the marginal likelihood integrated over the hyperprior."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from symgbic.engine.base import (
    Array,
    ConvergenceError,
    Estimate,
    Numbers,
    allowed_error,
    require_digits,
    stack,
    unconverged,
)
from symgbic.engine.data.groups import Groups
from symgbic.engine.evidence.over_shares import OverShares
from symgbic.engine.evidence.over_spread import ROUGH_TOLERANCE, OverSpread, Unsettled
from symgbic.engine.evidence.spread_grid import on_spread_grid
from symgbic.engine.evidence.starts import (
    first_width,
    moment_estimate,
    ridge_on,
    ridge_path,
    ridge_width,
    two_peaks_possible,
)
from symgbic.engine.evidence.windows import first_window
from symgbic.engine.family.model import Model
from symgbic.engine.integrate.integral import Frame
from symgbic.engine.integrate.legendre import legendre, scout
from symgbic.engine.integrate.nodes import (
    LEAST_NOISE,
    ONE_MEMBER,
    Cubature,
    Integrand,
    believed_below,
    combined,
)
from symgbic.engine.integrate.peaks import integrate, starts_along
from symgbic.engine.integrate.rules import outer_rules
from symgbic.engine.integrate.surrogate import by_surrogate
from symgbic.engine.marginals.choice import marginals_near
from symgbic.engine.marginals.closed import ClosedMarginal, HasConstant, Marginal
from symgbic.engine.marginals.numeric import NumericMarginal
from symgbic.engine.numerics.condense import distinct_index
from symgbic.engine.parts import COMPLETE, FAST
from symgbic.engine.priors.base import Chart, Hyperprior
from symgbic.engine.priors.half_cauchy import AtNull, HalfCauchy

#: The largest error that is reported with a value.
_WORST = 0.05
#: The same beyond two parameters, where the number of nodes limits the accuracy.
_WORST_BEYOND_TWO = 0.5
#: Rounding may take this share of the allowed error, which leaves the rest to the rule.
_NOISE_SHARE = 0.7
#: What a rule aims at where nodes are cheap.
_CHEAP_TOLERANCE = 1e-7
#: What it aims at where each node is an integral, and beyond two parameters.
_COSTLY_TOLERANCE, _SAMPLED_TOLERANCE = 2e-7, 1e-3
#: A region's corners can hold shoulders that a rule's own estimate underrates, so it aims lower.
_CORNER_TOLERANCE = 3e-9
#: Beyond two parameters a first, rough value of a node may be this many nats out.
_ROUGH_NODE_NATS = 1e3
#: The most parameters that go slice by slice: by quadrature, and with a closed form.
_MOST_SLICED = 3, 4
#: By quadrature with one parameter, rounding spoils the slices of more groups than this.
_MOST_SLICED_GROUPS = 30_000
#: With two, more distinct groups are better condensed, by the number of variables in C's integral.
_CONDENSED_FROM = {1: 3000, 2: 40_000}
#: That is only for a peak as narrow as this in log β. The general rule is slow on a wide one.
_CONDENSED_WIDTH = 0.1
#: The most parameters for the general rule, whose search takes memory as their fourth power.
_MOST_SEARCHED = 32
#: Each peak's integral, and the chart that it lies on.
Piece = tuple[Chart, Cubature]


@dataclass(frozen=True)
class Exact:
    value: float
    #: The whole error, and its parts: the rule's, and what the integrand carries in.
    error: float
    rule_error: float
    noise: float
    pieces: list[Piece]
    shares: Array
    #: Whether a value of the integrand needs quadrature of its own.
    costly: bool

    @property
    def is_spoilt(self) -> bool:
        """Whether rounding or a shortcut leaves too little of the allowed error."""
        return not self.noise < _NOISE_SHARE * allowed_error(self.value)

    def hyper_mean(self) -> Array:
        """The posterior mean of (α, β)."""
        nodes = [(chart, *part.nodes()) for chart, part in self.pieces]
        return np.asarray(
            self.shares @ [stack(chart.from_line(u)[0]) @ shares for chart, u, shares in nodes]
        )


def exact_evidence(groups: Groups, prior: Hyperprior) -> Exact:
    model = groups.model
    if FAST and model.k == 1 and model.terms and (quick := _on_one_grid(groups, prior)):
        return quick
    if (model.k > 1 or not model.terms) and (quick := _slice_by_slice(groups, prior)):
        return quick
    if model.dirichlet and model.k > _MOST_SEARCHED:
        raise ConvergenceError(
            f"With more than {_MOST_SEARCHED + 1} labels, the exact evidence needs the half-cauchy "
            "hyperprior and fewer than about 1e10 counts. Use that, or merge some labels."
        )
    estimate = moment_estimate(groups)
    if COMPLETE:
        for marginal in marginals_near(groups, estimate, rough=True):
            found = _over_charts(marginal, groups, prior, estimate)
            if not found.is_spoilt or (model.k > 2 and found.noise < _WORST_BEYOND_TWO):
                break
    elif (found := _over_charts(ClosedMarginal(groups), groups, prior, estimate)).is_spoilt:
        require_digits(found.noise)
    allowed = max(allowed_error(found.value), found.noise)
    if model.k > 2:
        allowed = max(allowed, _SAMPLED_TOLERANCE)
    worst = _WORST_BEYOND_TWO if model.k > 2 else _WORST
    if not (math.isfinite(found.value) and found.rule_error <= allowed and found.error < worst):
        raise unconverged("the hyperparameters", found.error)
    return found


def _sum_of(
    pieces: list[Piece], marginal: HasConstant, prior: Hyperprior, costly: bool = False
) -> Exact:
    total, rule_error, noise, shares = combined([part for _, part in pieces])
    value, noise = float(marginal.constant + total), float(noise + marginal.error)
    error = rule_error + noise + prior.error + LEAST_NOISE * abs(value)
    return Exact(value, float(error), rule_error, noise, pieces, shares, costly)


def _over_charts(marginal: Marginal, groups: Groups, prior: Hyperprior, estimate: Array) -> Exact:
    """The general way, which looks for every peak on each chart."""
    model, pieces, costly = groups.model, list[Piece](), marginal.budget > 0
    tolerance = (
        _CHEAP_TOLERANCE if prior.pooled_prior is not None or model.k > 1 else _CORNER_TOLERANCE
    )
    if COMPLETE and costly:
        tolerance = _COSTLY_TOLERANCE if model.k < 3 else _SAMPLED_TOLERANCE
    for chart in prior.charts:
        f = _log_posterior(chart, marginal, model)
        # A marginal by quadrature is too costly and too noisy far out for a rule with no search.
        if model.k == 1 and model.closed_width is not None:
            parts = ridge_on(chart, groups, estimate).integrate(f, tolerance, groups.p)
        else:
            path = stack(chart.to_line(ridge_path(groups, estimate)))
            starts = starts_along(f, path, first_width(groups.p))
            rules = outer_rules(len(path), groups.p, marginal.budget)
            fit = partial(_by_fit, f, tolerance) if costly else None
            parts = integrate(f, starts, rules, tolerance, costly, fit)
            if isinstance(marginal, NumericMarginal) and marginal.rough:
                parts = [_corrected(chart, part, marginal) for part in parts]
        pieces += [(chart, part) for part in parts]
    return _sum_of(pieces, marginal, prior, costly)


def _by_fit(f: Integrand, tolerance: float, peak: Frame) -> Cubature | None:
    return by_surrogate(lambda u, _: f(list(u), ONE_MEMBER, tolerance), peak, tolerance)


def _slice_by_slice(groups: Groups, prior: Hyperprior) -> Exact | None:
    """The short way under the default hyperprior, for a few parameters or for shares."""
    model, closed = groups.model, groups.model.closed_marginal is not None
    if (
        not isinstance(prior, HalfCauchy)
        or isinstance(prior, AtNull)
        or groups.log_anchored is not None
    ):
        return None
    tolerance = ROUGH_TOLERANCE if prior.rough else _COSTLY_TOLERANCE
    if model.dirichlet and model.k > 2:
        # Digits cost little here.
        rule: OverSpread = OverShares(groups, prior, tolerance / 10)
    elif model.k > _MOST_SLICED[closed] or (not closed and _better_condensed(groups)):
        return None
    else:
        rule = OverSpread(groups, prior, tolerance)
    with suppress(Unsettled, np.linalg.LinAlgError):
        found = _sum_of([(prior, rule.integral())], rule.marginal, prior)
        # Where few digits are asked for, the general rule would do no better.
        if found.error < (_WORST if prior.rough or rule.is_rough else allowed_error(found.value)):
            return found
    if model.computed is not None and model.rough:
        # The general rule would run for over half an hour.
        raise ConvergenceError(
            f"The exact evidence did not converge. A has no formula in {model.name}, which is too "
            "costly where the data leave a parameter almost free. Choose a simpler family."
        )
    return None


def _better_condensed(groups: Groups) -> bool:
    model = groups.model
    if model.k != 2:
        return model.k == 1 and len(groups) > _MOST_SLICED_GROUPS
    most = _CONDENSED_FROM[len(model.inner_region.order)]
    if len(groups) <= most or len(distinct_index(groups.totals)[0]) <= most:
        return False
    return ridge_width(groups, moment_estimate(groups)) < _CONDENSED_WIDTH


def _on_one_grid(groups: Groups, prior: Hyperprior) -> Exact | None:
    """The short way for the default, and for a hyperprior that is uniform in some variable."""
    if groups.log_anchored is not None or two_peaks_possible(*groups.size_range, groups.p):
        return None
    first = first_window(groups, prior)
    if not (first or type(prior) is HalfCauchy):
        return None
    (chart,), marginal = prior.charts, ClosedMarginal(groups)
    f = _log_posterior(chart, marginal, groups.model)
    if first:
        window, orders, narrow = first
        part = legendre(f, scout(f, window) if narrow else window, orders, _COSTLY_TOLERANCE)
    else:
        part = on_spread_grid(f, groups, cast(HalfCauchy, prior), _CHEAP_TOLERANCE)
    if part is None or (found := _sum_of([(chart, part)], marginal, prior)).is_spoilt:
        return None
    return found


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
    trusted = believed_below(marginal.constant)
    if model.k > 2:
        trusted += _ROUGH_NODE_NATS

    def log_posterior(u: list[Array], _: Array, tolerance: Numbers = np.inf) -> Estimate:
        hyper, log_weight, prior_error = chart.from_line(u)
        value, error = marginal(hyper, tolerance)
        value, error = value + log_weight, error + prior_error
        return np.where((value < np.inf) & (error < trusted), value, -np.inf), error

    return log_posterior
