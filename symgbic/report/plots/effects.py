"""A forest plot of the terms' effects."""

from typing import Any

import numpy as np
lazy from matplotlib import ticker
lazy from matplotlib.axes import Axes

from symgbic.document.canvas import prepared
from symgbic.document.figures import interval_name
from symgbic.report.effects import effect_name
from symgbic.report.plots.groups import short_label
from symgbic.report.plots.style import BLUE, GREY, PALE, legend_above, require_result

#: Ratios that span less than this factor get evenly spaced ticks.
_NARROW = 6
_LONGEST = 34


def effects(posterior: Any, axes: Axes | None = None) -> Axes:
    """Each effect's median and interval, beside the line of no effect."""
    require_result(posterior, "effects", "posterior() with terms")
    found, axes, is_ratio = posterior.effects, prepared(axes), posterior.kind != "difference"
    lower, median, upper = ([each[end] for each in found] for end in ("lower", "median", "upper"))
    rows, interval = np.arange(len(found)), interval_name(posterior.level)
    axes.axvline(int(is_ratio), color=GREY, linestyle="--", linewidth=1)
    axes.plot(median, rows, "o", color=BLUE, markersize=5, label="median")
    axes.hlines(rows, lower, upper, color=PALE, linewidth=3, label=interval, zorder=1)
    if is_ratio:
        axes.set_xscale("log")
        low, high = axes.get_xlim()
        if high < _NARROW * low:
            axes.xaxis.set_major_locator(ticker.MaxNLocator(4, steps=[1, 2, 5, 10]))
        elif high < _NARROW**2 * low:
            axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    else:
        axes.locator_params(axis="x", nbins=4)
    labels = [
        "\n× ".join(short_label(x, _LONGEST) for x in effect_name(each).split(" × "))
        for each in found
    ]
    axes.set_yticks(rows, labels, parse_math=False, usetex=False)
    axes.tick_params(axis="y", length=0)
    axes.set(xlabel=posterior.kind, ylim=(len(rows) - 0.3, -0.7))
    legend_above(axes)
    return axes
