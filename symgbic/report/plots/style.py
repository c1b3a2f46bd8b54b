"""What the plots of results have in common."""

from typing import Any

lazy from matplotlib.axes import Axes

from symgbic.engine.base import InputError

BLUE, PALE, ORANGE, GREY = "#1f5c99", "#b5cfe8", "#c8641b", "#6b7280"


def legend_above(axes: Axes, columns: int = 2) -> None:
    """Outside the frame, where it can hide no data."""
    axes.legend(
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=columns,
        frameon=False,
        fontsize="small",
        borderaxespad=0.2,
        handlelength=1.4,
        columnspacing=1.2,
    )


def require_result(result: Any, field: str, maker: str) -> None:
    """Each generated module has its own result classes, so they are known by their fields."""
    if field not in dir(result):
        raise InputError(f"This plot takes the result of {maker}, not {type(result).__name__}.")
