"""The exact evidence under the default hyperprior from one grid, for one parameter in closed form.

It is the rule over τ of `over_spread`, with every slice in one call. Gaussian groups with the same
Pearson statistic say where the slices belong.
"""

import math

import numpy as np

from symgbic.engine.base import Array
from symgbic.engine.data.groups import Groups
from symgbic.engine.evidence.spread_axis import SpreadAxis, even_waves
from symgbic.engine.evidence.starts import pearson_excess
from symgbic.engine.family.newton import invert_mean
from symgbic.engine.integrate.lines import Lines
from symgbic.engine.integrate.nodes import (
    ONE_MEMBER,
    Cubature,
    Integrand,
    Nodes,
    errors_seen,
    grid_for,
)
from symgbic.engine.priors.half_cauchy import HalfCauchy

#: The slices span this many nats of the Gaussian groups' posterior, which leaves room for error.
_SPAN_DEPTH = 28.0
#: They are at least this many.
_LEAST_SLICES = 28
#: Their gap in t is at most this,
_WIDEST_GAP = 0.2
#: and at most this over √p, since the peak has a steep side.
_GAP_BY_GROUPS = 0.39
#: With many groups the peak is nearly Gaussian, and the count alone sets the gap.
_FINEST_GAP = 0.1
#: A variance function that bends upward steepens that side, so the gap shrinks by this.
_BENT_GAP = 0.8
#: They are nearly even in t up to this far beyond the peak.
_EVEN_BEYOND = 2.0
#: A line's skew grows with its width,
_SKEW_BY_WIDTH = 2.0
#: and with few groups the wide lines at large τ count too.
_SKEW_BY_GROUPS = 2.0
#: A second round costs more than a first grid that is this many times more accurate.
_MARGIN = 10
#: Where groups × Pearson's excess passes this, the stand-in may be many standard deviations off.
_MOST_EXCESS = 400.0
#: Where that posterior is scanned, in its standard deviations.
_SCAN = np.sinh(np.linspace(-4, 4, 129))


def _deviance_excess(groups: Groups, centre: Array) -> float:
    """The groups' mean deviance about this θ, less 1."""
    peaks, at_centre = (groups.model.exponent(groups.totals, x) for x in (groups.anchors, centre))
    return 2 * float(groups.sum(peaks - at_centre)) / groups.p - 1


def on_spread_grid(
    f: Integrand, groups: Groups, prior: HalfCauchy, tolerance: float
) -> Cubature | None:
    """None if the grid misses the peak, or is too coarse for it."""
    p, size, axis = groups.p, groups.overall[-1] / groups.p, SpreadAxis(prior)
    model, s, unit = groups.model, axis.s, axis.unit
    variance, skew_squared, kurtosis = (x.item() for x in model.shape(prior.mode))
    # Where V″ is positive, as for a scale, even β = 0 gives the prior the information of V″ / 2.
    bend = (kurtosis - skew_squared) / 2 * (kurtosis > (1 + 1e-6) * skew_squared)
    # The groups' means then have a heavy tail, which would sway Pearson's statistic.
    excess = (_deviance_excess if bend else pearson_excess)(groups, prior.mode)
    if not p * min(excess, 2) <= _MOST_EXCESS:
        return None
    least = max(excess, p**-0.5)
    likeliest = max(size / least - 5 / 6 * bend, bend / 3)
    peak = math.asinh(math.sqrt(unit / likeliest) / s)
    width = min(0.7, (1 + 1 / least) * (1 + bend / likeliest) / math.sqrt(2 * p))
    square = np.square(s * np.sinh(t := np.maximum(peak + _SCAN * width, 0)))
    lift = 1 + square * (bend / unit)
    ratio = 1 + square * (size / unit) / lift
    heights = np.log(np.cosh(t) / (prior.spread**2 + square) / lift**2)
    # The last term is Stirling's first correction, for groups whose means are inverse gamma.
    heights -= ((p - 1) * np.log(ratio) + p * (1 + excess) / ratio - p / 6 / lift) / 2
    if len(inside := t[heights > heights.max() - _SPAN_DEPTH]) < 2:
        return None
    gap = min(max(_GAP_BY_GROUPS / p**0.5, _FINEST_GAP), _WIDEST_GAP) * (_BENT_GAP if bend else 1)
    # The slices are even in v, where t = c sinh(v / c). That thins them out along a slow tail.
    c = _EVEN_BEYOND + peak
    first, last = (c * math.asinh(end / c) for end in inside[[0, -1]].tolist())
    step = min((last - first) / _LEAST_SLICES, gap / math.hypot(1, peak / c))
    v = (index := np.arange(int(first / step), last / step) + 0.5) * (step / c)
    u, log_du = axis.nodes(c * np.sinh(v), step * np.cosh(v))

    beta, region = unit / prior.spread**2 * np.exp(u), model.domain.scales_first
    error = 1 / np.sqrt(variance * (p / (1 / (beta + bend) + 1 / size) + unit))
    shift = 1e-3 * error[0]
    centre, beside = region.to_line(prior.mode + np.array([0, shift]))[0]
    lines = Lines(np.full(len(u), centre), error * abs(beside - centre) / shift, concave=True)
    if model.mean_range is not None and bend:
        # The best α keeps in proportion to that information, so α / β runs off as β falls.
        end, factor = min(model.mean_range, key=abs), (1 + bend / beta) / (1 + bend / likeliest)
        means = end + (prior.ray[0] - end) * factor
        (lines.centre,) = region.to_line(invert_mean(model, means[None]))
    skew = min(_SKEW_BY_WIDTH * lines.scale[len(u) // 2] + _SKEW_BY_GROUPS / p, 1)
    steps, reaches = grid_for(1, skew, tolerance / _MARGIN)
    grid = steps[0], reaches[0, 0]
    lines.integrate(lambda x, j, _: f([u[j], x], ONE_MEMBER), grid, tolerance, log_du)

    value = float(np.logaddexp.reduce(lines.value + log_du))
    shares = np.exp(lines.value + log_du - value)
    ends = shares[[0, -1, 1, -2]] * np.array([index[0] > 1, 1, 1, 1])
    rule_error = float(errors_seen(even_waves(index, shares), ends, concave=True)[0].sum())

    def nodes() -> Nodes:
        return lines.beside(u, shares)

    noise = float(np.fmax(shares * (lines.error + lines.noise), 0).sum())
    return Cubature(value, rule_error, noise, nodes, f) if rule_error < tolerance else None
