"""How the evidence moves with the prior, and how far its approximations are from it."""

from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes

from symgbic.document.canvas import prepared
from symgbic.document.figures import signed
from symgbic.engine.base import InputError
from symgbic.report.comparisons import rivals, setting, setting_name
from symgbic.report.evidence import APPROXIMATIONS
from symgbic.report.plots.style import BLUE, GREY, ORANGE, legend_above, require_result

_NEAR = 20
_LOOKS = (BLUE, "o-"), (ORANGE, "s--")


def sensitivity(posterior: Any, axes: Axes | None = None) -> Axes:
    """The log Bayes factors against the scale of the prior on the groups' spread."""
    require_result(posterior, "overall", "posterior()")
    if (rows := posterior.sensitivity) is None:
        raise InputError("An improper hyperprior has no Bayes factors to plot. Give a proper one.")
    axes, spreads = prepared(axes), [row["scale"] or row["spread"] for row in rows]
    for (name, label), (colour, marks) in zip(rivals(rows).items(), _LOOKS, strict=False):
        values = np.array([row[name] for row in rows], float)
        axes.plot(spreads, values, marks, color=colour, markersize=5, label=label)
    low, high = axes.dataLim.intervaly
    # From far away, the band would flatten the curve.
    if low < _NEAR and high > -_NEAR:
        axes.axhspan(-1, 1, color="0.92", zorder=0, label="not settled")
        axes.axhline(0, color=GREY, linewidth=0.8, zorder=1)
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.set_xscale("log")
    axes.set_xticks(spreads, [*map(setting, rows)])
    axes.minorticks_off()
    axes.use_sticky_edges = False
    axes.margins(0.08)
    axes.set(xlabel=setting_name(rows), ylabel="log Bayes factor")
    legend_above(axes)
    return axes


def errors(result: Any, axes: Axes | None = None) -> Axes:
    """Each approximation less the exact log evidence, from `evidence` or `check`."""
    require_result(result, "gbic", "evidence() or check()")
    if not (found := approximation_errors(result)):
        raise InputError("This result has no approximation to plot. Its `notes` say why.")
    axes = prepared(axes)
    colours = [BLUE if label == "GBIC" else "#a9b1bc" for label in found]
    bars = axes.barh([*found], [*found.values()], 0.55, color=colours)
    shown = [signed(f"{x:+z,.{0 if abs(x) >= 100 else 2}f}") for x in found.values()]
    axes.bar_label(bars, shown, padding=4, fontsize="small")
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.use_sticky_edges = False
    axes.margins(x=0.25, y=0.15)
    axes.yaxis.set_inverted(True)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.locator_params(axis="x", nbins=5)
    axes.set_xlabel("approximation less exact, in nats")
    return axes


def approximation_errors(result: Any) -> dict[str, float]:
    """By name, for those that exist."""
    labels = {"corrected_laplace": "Corrected Laplace"} | APPROXIMATIONS
    values = {label: getattr(result, name, None) for name, label in labels.items()}
    if result.exact is None:
        return {}
    return {label: x - result.exact for label, x in values.items() if x is not None}
