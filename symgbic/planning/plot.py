"""Predicted against measured first-stage error, over r and p."""

import contextlib
from dataclasses import replace

import numpy as np
lazy from matplotlib.axes import Axes

from symgbic.document.canvas import prepared
from symgbic.engine.base import Array
from symgbic.planning.measurement import measure
from symgbic.planning.plan import Plan
from symgbic.planning.prediction import Prediction
from symgbic.planning.scenario import MAX_GROUPS, MAX_R, Scenario
from symgbic.simulation.rows import CannotSimulate


def plot_plan(plan: Plan, axes: Axes | None = None) -> Axes:
    """For the planned p, a quarter of it and four times it."""
    axes = prepared(axes)
    scenario, middle = plan.prediction.scenario, plan.r or plan.predicted_r or 1000
    sizes = np.unique(np.clip(np.round(middle * 3.0 ** np.arange(-1, 4)), 1, MAX_R)).astype(int)
    line = np.geomspace(sizes[0], sizes[-1], 60)
    counts = {max(scenario.p // 4, 2), scenario.p, min(4 * scenario.p, MAX_GROUPS)}
    for index, p in enumerate(sorted(counts)):
        prediction = plan.prediction if p == scenario.p else Prediction(replace(scenario, p=p))
        errors = [prediction.error(r) for r in line]
        axes.plot(line, errors, color=f"C{index}", label=f"predicted, p = {p:,}")
        with contextlib.suppress(CannotSimulate):
            _measured(axes, prediction.scenario, sizes, f"C{index}")
    axes.plot([], [], "o", color="0.3", label="measured, where it can be simulated")
    void = f"measured, but over {100 * (1 - scenario.confidence):.3g}% of studies void"
    axes.plot([], [], "o", color="0.3", markerfacecolor="white", label=void)
    axes.axhline(scenario.tolerance, color="0.3", linestyle="--", linewidth=1, label="tolerance")
    if plan.r is not None:
        axes.axvline(plan.r, color="0.3", linestyle=":", linewidth=1, label=f"r = {plan.r:,}")
    axes.set(xscale="log", yscale="log", xlabel="r, the rows in each group")
    axes.set_ylabel(f"first-stage error in nats, {100 * scenario.confidence:g}% quantile")
    alpha = ", ".join(f"{x:g}" for x in scenario.hyper[:-1])
    title = f"{scenario.model.name}: alpha = {alpha}; beta = {scenario.hyper[-1]:g}"
    axes.set_title(title, parse_math=False, usetex=False)
    axes.legend(frameon=False, fontsize="small")
    return axes


def _measured(axes: Axes, scenario: Scenario, sizes: Array, colour: str) -> None:
    for found in [measure(scenario, int(r)) for r in sizes]:
        if found.error is not None:
            void = found.boundary + found.unsolved > 1 - scenario.confidence
            face = "white" if void else colour
            axes.plot(found.r, found.error, "o", color=colour, markerfacecolor=face)
