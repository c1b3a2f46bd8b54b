"""One function to be computed, and the test that a form must pass to compute it."""

import itertools
import sys
from collections.abc import Callable

import numpy as np
import sympy as sp

from symgbic.derivation.records import Bounds
from symgbic.engine.base import Array
from symgbic.lower.forms import Form
from symgbic.lower.probes import Ray, error_scale, errors, is_promised, spread, true_values
from symgbic.symbolic.evaluate import Real

#: Well under the promise of 1e-12, because rounding error between the probes can be larger.
_TOLERANCE = 3e-14
#: exp(x) inherits the rounding of x, so the tolerance grows by this for each unit of |log value|.
_PER_NAT = 5e-16
#: How much looser the test is beyond the range of the promise.
_SLACK = 30
#: These halvings find where a value leaves float64's range, to about five digits.
_HALVINGS, _RESOLVED = 14, 1e-5

#: Short decimals make readable cuts. A short binary fraction might hide rounding error.
#: At 1e±75, 1e±100 and 1e±150 a fourth, third or second power is about to leave the range.
_DISTANCES = [
    *(float(f"1.3e-{n}") for n in (300, 200, 150, 100, 75, 40, 25, 18, 15, 13, 11, 9, 7, 6, 5, 4)),
    *(1.1e-12, 4.1e-4, 0.0013, 0.0031, 0.0067, 0.013, 0.023, 0.037, 0.059, 0.087, 0.13, 0.17),
    *(0.23, 0.29, 0.37, 0.47, 0.59, 0.73, 0.89, 1.1, 1.3, 1.6, 1.9, 2.3, 2.7, 3.3, 3.9, 4.7),
    *(5.7, 6.9, 8.3, 10.1, 12.7, 16.3, 21.1, 27.7, 36.1, 47.3, 67.1, 97.3, 143.1, 211.7, 317.3),
    *(467.9, 699.9, 761.3, 1531.7, 13001.3),
    *(float(f"1.3e{n}") for n in (6, 9, 13, 18, 30, 60, 75, 100, 150, 230, 300)),
]


class Target:
    def __init__(
        self, truth: Callable[[Real], Real], x: sp.Symbol, domain: Bounds, rays: list[Ray],
        floor: float,
    ) -> None:  # fmt: skip
        """Errors are relative to the larger of the value and `floor`."""
        self.truth, self.x, self.rays, self.floor = truth, x, rays, floor
        points = spread(rays, domain, _DISTANCES)
        self.points = np.union1d(
            points, _edges_of_range(truth, points[is_promised(points, domain)])
        )
        self.values = true_values(truth, self.points)
        self.scale = error_scale(self.points, self.values, floor)
        nats = np.abs(np.log(np.nan_to_num(self.scale, nan=1.0)))
        slack = np.where(is_promised(self.points, domain), 1, _SLACK)
        self.tolerance = (_TOLERANCE + _PER_NAT * nats) * slack

    def excess(self, form: Form) -> Array:
        """The form's error at each probe, as a multiple of what is allowed."""
        with np.errstate(over="ignore"):
            return errors(form.function, self.points, self.values, self.scale) / self.tolerance


def _edges_of_range(truth: Callable[[Real], Real], points: Array) -> list[float]:
    """The last points at which float64 holds the value. A form's own steps may fail sooner."""

    def holds(point: float) -> bool:
        return bool(sys.float_info.min < abs(truth(point)) < sys.float_info.max)

    edges = []
    for a, b in itertools.pairwise(points.tolist()):
        if a * b > 0 and b - a > _RESOLVED * abs(a) and holds(a) != holds(b):
            inside, outside = (a, b) if holds(a) else (b, a)
            for _ in range(_HALVINGS):
                middle = float(f"{(inside + outside) / 2:.7g}")
                inside, outside = (middle, outside) if holds(middle) else (inside, middle)
            edges.append(inside)
    return edges
