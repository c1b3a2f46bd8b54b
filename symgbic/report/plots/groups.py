"""Each group's raw and shrunken estimate."""

from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes

from symgbic.document.canvas import prepared
from symgbic.document.figures import interval_name
from symgbic.engine.base import Array, InputError
from symgbic.report.estimates import UNNAMED, Columns, estimands
from symgbic.report.plots.style import BLUE, GREY, ORANGE, PALE, legend_above, require_result

#: Up to this many groups get a labelled row each.
MAX_LABELLED = 40
#: More marks than this would only hide one another.
MAX_DRAWN = 2000
_LONGEST_LABEL = 22


def estimates(
    posterior: Any, axes: Axes | None = None, *, component: int = 1, names: Columns = UNNAMED
) -> Axes:
    """The groups in order of their posterior medians, with intervals and raw estimates."""
    table, name = _ranked(posterior, component, names)
    axes, interval = prepared(axes), interval_name(posterior.level)
    (_labelled if len(table["group"]) <= MAX_LABELLED else _ranks)(axes, table, name, interval)
    if len(table["group"]) <= MAX_LABELLED:
        axes.set_ylabel(short_label(names.group))
    _as_text(axes)
    legend_above(axes, 3)
    return axes


def shrinkage(
    posterior: Any, axes: Axes | None = None, *, component: int = 1, names: Columns = UNNAMED
) -> Axes:
    """Posterior medians against raw estimates. A group on the diagonal is not shrunk."""
    table, name = _ranked(posterior, component, names)
    axes, raw, estimate = prepared(axes), table["raw"], table["median"]
    if len(raw) <= MAX_LABELLED:
        axes.vlines(raw, table["lower"], table["upper"], color=PALE, linewidth=1.5)
        axes.plot(raw, estimate, "o", color=BLUE, markersize=5)
    else:
        size, alpha = _dot_size(len(raw)) + 0.5, np.clip(30 / len(raw) ** 0.5, 0.2, 0.8)
        axes.plot(raw, estimate, "o", c=BLUE, ms=size, mew=0, alpha=alpha, rasterized=True)
    middle = float(np.median(estimate))
    axes.axline((middle, middle), slope=1, ls="--", color=GREY, lw=1, label="no shrinkage")
    axes.set(xlabel=f"raw {name}", ylabel=f"{name}, posterior median")
    _as_text(axes)
    legend_above(axes)
    return axes


def _ranked(posterior: Any, component: int, names: Columns) -> tuple[dict[str, Array], str]:
    """One component's columns in order of the median, and its name."""
    if "effects" in dir(posterior):
        raise InputError("This posterior is of a model with terms. Plot it with plots.effects.")
    require_result(posterior, "overall", "posterior()")
    shown = dict(enumerate(estimands(posterior, names), 1))
    if component not in shown:
        raise InputError(f"There is no component {component!r}. Give 1 to {len(shown)}.")
    table = shown[component].columns | {"group": posterior.groups["group"]}
    order = np.argsort(table["median"], kind="stable")
    return {key: column[order] for key, column in table.items()}, _printable(shown[component].name)


def _labelled(axes: Axes, table: dict[str, Array], name: str, interval: str) -> None:
    rows = np.arange(len(table["group"]))
    axes.plot(table["raw"], rows, "o", color=ORANGE, fillstyle="none", markersize=6, label="raw")
    axes.plot(table["median"], rows, "o", color=BLUE, markersize=5, label="posterior median")
    axes.hlines(
        rows, table["lower"], table["upper"], color=PALE, linewidth=3, label=interval, zorder=1
    )
    axes.set_yticks(rows, [*map(short_label, table["group"])], parse_math=False, usetex=False)
    axes.tick_params(axis="y", length=0)
    axes.locator_params(axis="x", nbins=5)
    axes.set(xlabel=name, ylim=(-0.7, len(rows) - 0.3))


def _ranks(axes: Axes, table: dict[str, Array], name: str, interval: str) -> None:
    count = len(table["group"])
    kept = np.linspace(0, count - 1, min(count, MAX_DRAWN)).round().astype(int)
    raw, estimate, lower, upper = (table[x][kept] for x in ("raw", "median", "lower", "upper"))
    width = np.clip(200 / len(kept), 0.4, 3)
    axes.vlines(kept + 1, lower, upper, PALE, linewidth=width, rasterized=True, zorder=1)
    size = _dot_size(len(kept))
    axes.plot(kept + 1, raw, "o", color=ORANGE, ms=size, mew=0, label="raw", rasterized=True)
    axes.plot(kept + 1, estimate, color=BLUE, linewidth=1.8, label="posterior median")
    axes.plot([], [], color=PALE, linewidth=5, label=interval)
    beyond = _zoom(axes, raw, lower.min(), upper.max())
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.locator_params(axis="x", nbins=5)
    drawn = f" ({len(kept):,} of {count:,} drawn)" if len(kept) < count else ""
    axes.set(xlabel=f"rank of the group{drawn}{beyond}", ylabel=name)


def _dot_size(count: int) -> float:
    return min(max(40 / count**0.5, 1.8), 4)


def _zoom(axes: Axes, raw: Array, low: float, high: float) -> str:
    """Keep a few wild raw values from flattening the rest, and say how many are left off."""
    margin = high - low
    kept = raw[(raw >= low - margin) & (raw <= high + margin)]
    if len(kept) == len(raw) or not 0 < margin < np.inf:
        return ""
    axes.set_ylim(kept.min(initial=low) - margin / 20, kept.max(initial=high) + margin / 20)
    return f"\nraw values beyond the frame: {len(raw) - len(kept):,}"


def short_label(label: Any, longest: int = _LONGEST_LABEL) -> str:
    """Long labels often differ only at the end, so the middle goes."""
    text, half = str(label), longest // 2
    if len(text) > longest:
        text = f"{text[:half]}…{text[1 - half :]}"
    return _printable(text)


def _as_text(axes: Axes) -> None:
    """The axes are named for the user's columns, which are no formulas."""
    for axis in (axes.xaxis, axes.yaxis):
        axis.label.set(parse_math=False, usetex=False)


def _printable(text: str) -> str:
    return "".join(x if x.isprintable() else " " for x in text)
