"""Where to look for the peaks of the posterior of (α, β)."""

import math

import numpy as np

from symgbic.engine.base import Array, Numbers, solve, stack
from symgbic.engine.data.groups import Groups
from symgbic.engine.family.conjugate import is_proper
from symgbic.engine.family.newton import invert_mean
from symgbic.engine.integrate.ridge import Ridge
from symgbic.engine.priors.base import Chart

#: So many groups place the start to within a standard deviation or two.
_ENOUGH_GROUPS = 20_000
#: With one peak, the ridge is traced at these numbers of standard deviations of log β.
_AROUND = np.array([-12.0, -5, -2, 0, 2, 5, 12])
#: With more, it is scanned in steps of at least this in log β, and at most this many.
_SCAN_STEP, _SCAN_POINTS = 1.2, 40
#: The share of a standard deviation over which a chart's slope is measured.
_SLOPE_STEP = 1e-3
#: Sizes that differ by more than this factor can give the posterior two peaks.
_UNLIKE_SIZES = 30


def moment_estimate(groups: Groups) -> Array:
    """(α, β) from the overall mean and Pearson's statistic, whose excess falls as 1 / β."""
    model, totals = groups.model, groups.overall
    size, mean = totals[-1] / groups.p or 1.0, totals[:-1, None] / totals[-1]
    if np.isnan(centre := invert_mean(model, mean)).any():
        pulled = (totals[:-1] + size * model.mean(model.reference)) / (totals[-1] + size)
        return np.append(size * pulled, size)
    beta = size / max(1 / math.sqrt(groups.p), pearson_excess(groups, centre))
    return np.append(beta * mean, beta)


def pearson_excess(groups: Groups, centre: Array) -> float:
    """The mean square of the residuals about the overall mean, which has this θ, less 1."""
    model, mean = groups.model, groups.overall[:-1, None] / groups.overall[-1]
    some = slice(None, None, len(groups) // _ENOUGH_GROUPS + 1)
    residual, r = groups.totals[:-1, some] - mean * groups.r[some], groups.r[some]
    variance = model.variance(centre)
    scaled = residual / variance[0] if model.k == 1 else solve(variance, residual)
    pearson = (residual * scaled).sum(0) / (r + (r == 0)) / model.k
    excess = np.average(pearson, 0, None if groups.copies is None else groups.copies[some]) - 1
    return min(float(excess), 1e300)


def first_width(p: int) -> float:
    """About a posterior's standard deviation in log β, with so many groups."""
    return min(1.0, 2 / math.sqrt(p))


def two_peaks_possible(least: Numbers, most: Numbers, p: int) -> Array | bool:
    """As when large groups agree and small ones do not. With sizes alike there is one peak."""
    return (most > _UNLIKE_SIZES * least) & (p >= 3)


def ridge_path(groups: Groups, estimate: Array) -> Array:
    """Columns (α, β) that follow the best centre over all scales of β, through the estimate.

    With one peak, the estimate alone is enough.
    """
    if not two_peaks_possible(*groups.size_range, groups.p):
        return estimate[:, None]
    octave = np.frexp(groups.r)[1]
    octave -= octave.min()
    copies = 1.0 if groups.copies is None else groups.copies
    totals = np.array([np.bincount(octave, row * copies) for row in groups.totals])
    sizes = totals[-1] / np.maximum(np.bincount(octave, groups.copies), 1)
    # From where no group is shrunk to where all are.
    first, last = np.log([sizes[sizes > 0][0] / 20, groups.size_range[1] * math.sqrt(groups.p) * 3])
    step = max(_SCAN_STEP, (last - first) / _SCAN_POINTS)
    logs = np.arange(first, last, step) - math.log(estimate[-1])
    beta = estimate[-1] * np.exp(np.sort(np.append(logs[np.abs(logs) > step / 2], 0.0)))
    weighted = totals @ (1 / (sizes[:, None] + beta))
    path = weighted * (beta / weighted[-1])
    return path if is_proper(groups.model, path).all() else estimate[:, None]


def ridge_width(groups: Groups, estimate: Array) -> float:
    """The standard deviation of log β that Gaussian groups of the mean size would give."""
    size = groups.overall[-1] / groups.p
    return min(math.sqrt(2 / groups.p) * float(1 + estimate[-1] / size), 1.0)


def ridge_on(chart: Chart, groups: Groups, estimate: Array) -> Ridge:
    """That path on a chart, with the widths that Gaussian groups of the mean size would give."""
    model, path, size = groups.model, ridge_path(groups, estimate), groups.overall[-1] / groups.p
    along = ridge_width(groups, estimate)
    if single := path.shape[1] == 1:
        path = path * np.exp(along * _AROUND)
    beta, variance = path[-1], model.variance(invert_mean(model, path[:-1] / path[-1]))[0, 0]
    across = np.array([beta * np.sqrt(variance * (1 / beta + 1 / size) / groups.p), 0 * beta])
    moved = [path, path * (1 + _SLOPE_STEP * along), path + _SLOPE_STEP * across]
    points, *steps = np.split(np.nan_to_num(stack(chart.to_line(np.hstack(moved)))), 3, axis=1)
    widths = np.abs([step[j] - points[j] for j, step in enumerate(steps[: len(points)])])
    # On the line no peak is much wider than 1, unless it is a Gaussian's, which has y's unit.
    widest = 1e300 if model.gaussian else 1
    widths = np.where(widths > 0, np.minimum(widths / _SLOPE_STEP, widest), 1)
    order = np.argsort(points[0], kind="stable")
    start = int(np.argmax(order == len(order) // 2)) if single else None
    return Ridge(points[:, order], widths[:, order], start)
