"""The regions on which A is real and smooth. The domain is one of them."""

from collections.abc import Iterator
from dataclasses import dataclass

import mpmath
import numpy as np
import sympy as sp

from symgbic.derive.evaluate import numeric
from symgbic.derive.intervals import margin
from symgbic.derive.records import Bounds
from symgbic.derive.vector import region
from symgbic.derive.vector.arrays import Floats, at_points
from symgbic.derive.vector.cumulant import Cumulant
from symgbic.runtime.base import InputError
from symgbic.spec.expression import as_text
from symgbic.spec.family import Family

MAX_CELLS = 8


@dataclass(frozen=True)
class Cell:
    """One region, and a point well inside it."""

    theta: tuple[sp.Symbol, ...]
    bounds: tuple[Bounds, ...]
    centre: Floats
    #: As `Cumulant.curvature` names it, at the centre.
    curvature: str

    def around(self, count: int, spread: float) -> Floats:
        """Points inside, one in each row, about `spread` e-folds from the centre."""
        steps = np.random.default_rng(1).uniform(-spread, spread, (len(self.theta), count))
        u = region.to_line(self.bounds, self.theta, self.centre)
        return region.from_line(self.bounds, self.theta, u[:, None] + steps)[0].T

    @property
    def probes(self) -> Floats:
        """Values of θ at which the density is neither degenerate nor extreme."""
        return np.vstack([self.centre, self.around(2, 0.6)])


def cells(family: Family, cumulant: Cumulant) -> Iterator[Cell]:
    """The cells within the stated domain, that of the family's own example first."""
    theta, stated = family.theta, [margin(relation) for relation in family.domain]
    points = region.scattered(family.k)
    if (example := getattr(family, "theta_example", None)) is not None:
        # An example is often a point of symmetry, at which errors cancel.
        given = np.array([float(each) for each in example])[:, None]
        nearby = given + 0.1 * points[:, :1] * np.where(given == 0, 1, given)
        points = np.hstack([nearby, given, points])
    values = at_points([family.A, *stated], theta, points)
    points = points[:, np.isfinite(values[0]) & (values[1:] > 0).all(axis=0)]
    critical = region.critical(family.A)
    signs = at_points(critical, theta, points) > 0
    for first in np.sort(np.unique(signs, axis=1, return_index=True)[1])[:MAX_CELLS]:
        point = points[:, first]
        natural = region.walls(region.oriented(critical, theta, point), theta, point)
        natural = [each for each in natural if not _is_removable(each, family, point)]
        _check_solvable(stated, theta)
        bounds = region.nested_bounds(list(dict.fromkeys(stated + natural)), theta, point)
        yield Cell(theta, bounds, point, cumulant.curvature(point))


def _check_solvable(stated: list[sp.Expr], theta: tuple[sp.Symbol, ...]) -> None:
    for gap in stated:
        last = next((each for each in reversed(theta) if gap.has(each)), None)
        if last is not None and region.roots(gap, last) is None:
            raise InputError(
                f"The domain has {as_text(gap)} > 0, which cannot be solved for {last}. "
                f"Write it as a bound on {last} in terms of the parameters before it."
            )


def _is_removable(wall: sp.Expr, family: Family, point: Floats) -> bool:
    """Whether A passes smoothly through a wall, as log((e^θ − 1)/θ) does at 0."""
    theta = family.theta
    j = max(j for j, each in enumerate(theta) if wall.has(each))
    if not (ends := region.roots(wall, theta[j])):
        return False
    A, end = numeric(family.A, *theta), numeric(ends[0], *theta)(*point)
    step = mpmath.mpf(1e-12)
    a, b, c, d = (A(*point[:j], end + n * step, *point[j + 1 :]) for n in (-2, -1, 1, 2))
    slope = (c - b) / (2 * step)
    return all(abs(rise / step - slope) < 1e-6 * (1 + abs(slope)) for rise in (b - a, d - c))
