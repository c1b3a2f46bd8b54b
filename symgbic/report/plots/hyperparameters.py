"""The posterior of how much the groups differ."""

from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes

from symgbic.document.canvas import prepared
from symgbic.document.figures import interval_name
from symgbic.engine.posterior.draws import weighted_quantiles
from symgbic.report.plots.style import BLUE, ORANGE, PALE, legend_above, require_result

_BINS = 30


def heterogeneity(posterior: Any, axes: Axes | None = None) -> Axes:
    """The posterior density of the median group's shrinkage, β / (β + r̄)."""
    require_result(posterior, "overall", "posterior()")
    axes, found = prepared(axes), posterior.quantiles["shrinkage"]
    values, weights = posterior.sample["shrinkage"], posterior.sample["weight"]
    low, high = weighted_quantiles(values, weights, np.array([2e-4, 1 - 2e-4]))
    if high - low > 0.5:
        low, high = 0, 1
    mass, edges = np.histogram(values, _BINS, (low, high), weights=weights)
    density = mass / np.diff(edges)
    inside = np.clip(edges, found["lower"], found["upper"])
    interval = interval_name(posterior.level)
    axes.stairs(density, inside, fill=True, color=PALE, label=interval)
    axes.stairs(density, edges, color=BLUE, linewidth=1.5)
    axes.axvline(found["median"], color=ORANGE, linewidth=1.5, label="median")
    axes.locator_params(axis="x", nbins=5)
    axes.set_xlabel("shrinkage of the median group\n(0: each stands alone; 1: all are alike)")
    axes.set_ylabel("posterior density")
    legend_above(axes)
    return axes
