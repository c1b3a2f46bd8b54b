"""Where to look for the peaks of the posterior of (α, β)."""

import math
from typing import Any

import numpy as np

from symgbic.engine.base import Array, solve
from symgbic.engine.data.groups import Groups
from symgbic.engine.family.conjugate import is_proper
from symgbic.engine.family.newton import invert_mean


def moment_estimate(groups: Groups) -> Array:
    """(α, β) from the overall mean and Pearson's statistic, whose excess falls as 1 / β."""
    model, (*_, total) = groups.model, groups.sum(groups.totals)
    size = total / groups.p if total > 0 else 1.0
    mean = groups.sum(groups.totals[:-1])[:, None] / total
    centre = invert_mean(model, mean)
    if np.isnan(centre).any():
        pulled = (groups.sum(groups.totals[:-1]) + size * model.mean(model.reference)) / (
            total + size
        )
        return np.append(size * pulled, size)
    # A few thousand groups place the start to within the search's first step.
    some = slice(None, None, len(groups) // 20_000 + 1)
    t, r = groups.totals[:-1, some], groups.r[some]
    residual = t - mean * r
    pearson = (residual * solve(model.variance(centre), residual)).sum(0) / (r + (r == 0))
    copies = None if groups.copies is None else groups.copies[some]
    excess = (
        pearson.sum() / len(r) if copies is None else np.average(pearson, 0, copies)
    ) / model.k
    beta = size / max(1 / math.sqrt(groups.p), min(excess - 1, 1e300))
    return np.append(beta * mean, beta)


def two_peaks_possible(least: Any, most: Any, p: int) -> Any:
    """As when large groups agree and small ones do not. With sizes alike there is one peak."""
    return (most > 30 * least) & (p >= 3)


def ridge(groups: Groups, estimate: Array) -> Array:
    """Columns (α, β) that follow the best centre over all scales of β, through the estimate.

    With one peak, the estimate alone is enough.
    """
    if not two_peaks_possible(*groups.size_range, groups.p):
        return estimate[:, None]
    r, high = groups.r, groups.size_range[1]
    octave = np.frexp(r)[1]
    octave -= octave.min()
    copies = 1.0 if groups.copies is None else groups.copies
    totals = np.array([np.bincount(octave, row * copies) for row in groups.totals])
    sizes = totals[-1] / np.maximum(np.bincount(octave, groups.copies), 1)
    first, last = math.log(sizes[sizes > 0][0] / 20), math.log(high * math.sqrt(groups.p) * 3)
    steps = np.arange(first, last, max(1.2, (last - first) / 40)) - math.log(estimate[-1])
    beta = estimate[-1] * np.exp(np.sort(np.append(steps[np.abs(steps) > 0.6], 0.0)))
    weighted = totals @ (1 / (sizes[:, None] + beta))
    path = weighted * (beta / weighted[-1])
    return path if is_proper(groups.model, path).all() else estimate[:, None]
