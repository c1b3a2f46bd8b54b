"""The quantities in assumptions (A)–(E) and the orders E1–E4, for each group, with k = 1.

The theorem has r observations of size 1. Here r is a group's number of observations and A is
scaled by their mean size, so the unit of an exposure does not matter. The constant c is 1.
"""

from dataclasses import dataclass

import numpy as np

from symgbic.engine.base import Array
from symgbic.engine.data.groups import Groups
from symgbic.engine.family.conjugate import log_prior

_WINDOW = np.linspace(-1, 1, 9)[:, None]


@dataclass(frozen=True)
class Condition:
    """A group strains it when the quantity passes the limit."""

    quantity: str
    limit: float
    note: str = ""


CONDITIONS = {
    "A": Condition("the window's half-width / the distance from the MLE to the domain's end", 1),
    "B": Condition("sup |A'| log r / sqrt(r)", 1),
    "C.1": Condition("the largest factor by which A'' changes from the MLE", 2),
    "C.2": Condition("1 / (|A''| log r) at the MLE", 1),
    "D.1": Condition(
        "sup |A'''| / |A'''| at the MLE",
        2,
        "It fails harmlessly near a zero of A''', and is not needed once (D.2) has the supremum.",
    ),
    "D.2": Condition("sup |A'''| (log r)^3 / sqrt(r)", 1),
    "E": Condition("sup prior / prior at the MLE", 2),
}


def window_quantities(groups: Groups, hyper: Array | None) -> dict[str, Array]:
    """Those of `CONDITIONS`, and E1–E4 of (22)–(25). (E) and E1 need the prior."""
    model, r = groups.model, np.maximum(groups.n, 1)
    # With one or two observations the window would vanish.
    log_r, scale = np.maximum(np.log(r), 1), groups.r / r
    half_width = log_r / np.sqrt(r)
    (theta,) = groups.theta_from_origin(groups.anchors)
    lower, upper = np.array(model.domain.bounds[0], float)
    reach = half_width / np.minimum(theta - lower, upper - theta)
    window = theta + _WINDOW * np.where(reach < 1, half_width, 0)
    slope, curvature, third = (np.abs(model.derivatives[n](window)) * scale for n in (1, 2, 3))

    def supremum(values: Array) -> Array:
        return np.where(reach < 1, values.max(0), np.inf)

    middle = len(_WINDOW) // 2
    variance, ratio = curvature[middle], curvature / curvature[middle]
    cubic = supremum(third) * half_width * log_r**2
    found = {
        "A": reach,
        "B": supremum(slope) * half_width,
        "C.1": supremum(np.maximum(ratio, 1 / ratio)),
        "C.2": 1 / (variance * log_r),
        "D.1": supremum(np.where(third > 0, third / third[middle], 1)),
        "D.2": cubic,
        "E2": np.exp(-(log_r**2) * variance / 2) / (log_r * np.sqrt(variance)),
        "E3": cubic * np.exp(cubic),
        "E4": half_width * (1 + supremum(slope)),
    }
    if hyper is None:
        return found
    moved = groups.anchors[0] + (window - theta)
    density = log_prior(model, hyper[:, None], [moved])[0]
    decay = log_r**2 * variance / (2 * supremum(1 / ratio))
    found["E"] = np.exp(supremum(density) - density[middle])
    found["E1"] = np.sqrt(r * variance) * np.exp(-decay - density[middle])
    return found
