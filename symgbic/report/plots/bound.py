"""The actual error, the signed correction and the explicit bound, against r."""

from dataclasses import replace

import numpy as np
lazy from matplotlib.axes import Axes

from symgbic.derivation.bound.actual import Errors
from symgbic.document.canvas import prepared
from symgbic.document.parts import Section, Table
from symgbic.report.page.parts import picture
from symgbic.report.plots.style import BLUE, ORANGE, PALE, legend_above


def illustrated(section: Section, errors: Errors) -> Section:
    """The section on the bound, with a plot and its numbers."""
    caption = (
        f"One group's error at mean = {errors.mean:.4g}, where the correction is largest. The "
        "bound holds for every mean in the range."
    )
    rows = [
        (f"{r:,g}", f"{actual:+.3g}", f"{errors.kappa / r:+.3g}", f"±{errors.K / r:.3g}")
        for r, actual in zip(errors.sizes, errors.actual, strict=True)
    ]
    table = Table(("r", "actual error", "signed correction", "bound"), rows)
    return replace(section, pictures=[picture(plot_errors, errors, caption)], tables=[table])


def plot_errors(errors: Errors, axes: Axes) -> Axes:
    axes, r = prepared(axes), np.geomspace(errors.sizes[0], errors.sizes[-1])
    axes.fill_between(r, -errors.K / r, errors.K / r, color=PALE, label="bound, ±K / r")
    axes.plot(r, errors.kappa / r, color=BLUE, label="signed correction, κ / r")
    axes.plot(errors.sizes, errors.actual, "o", color=ORANGE, label="actual error")
    axes.set(xscale="log", xlabel="r, the group's size", ylabel="log(I / Î), in nats")
    legend_above(axes)
    return axes
