"""The regions on which A is real and smooth. The domain is one of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import mpmath
import numpy as np
import sympy as sp

from symgbic.derivation.branches import unit_of
from symgbic.derivation.cancellation import is_removable
from symgbic.derivation.density import Curvature, find_piece, is_one, place, total_at
from symgbic.derivation.extent import STEP_BEYOND, respelled
from symgbic.derivation.records import Bounds
from symgbic.derivation.trials import Trial
from symgbic.derivation.vector import region
from symgbic.derivation.vector.arrays import at_points
from symgbic.derivation.vector.cumulant import Cumulant
from symgbic.engine.base import Array, InputError, stack
from symgbic.spec.expression import as_text
from symgbic.spec.family import Family
from symgbic.symbolic.algebra import degree
from symgbic.symbolic.evaluate import BITS, numeric, value_of
from symgbic.symbolic.functions import derivative
from symgbic.symbolic.intervals import margin

MAX_CELLS = 32
_ROOM = 0.6
#: A must be real this far to each side of a wall that it passes through.
_BESIDE = 1e-3


@dataclass(frozen=True)
class Cell:
    """One region, and a point well inside it."""

    family: Family
    cumulant: Cumulant
    #: The cell is where these are all positive.
    margins: tuple[sp.Expr, ...]
    bounds: tuple[Bounds, ...]
    centre: Array
    #: That of A at the centre.
    curvature: Curvature

    @property
    def A(self) -> sp.Expr:
        return self.family.A

    def around(self, count: int, spread: float) -> Array:
        """Points inside, one in each row, about `spread` e-folds from the centre."""
        steps = np.random.default_rng(1).uniform(-spread, spread, (self.family.k, count))
        inside = region.mapped(self.bounds, self.family.theta)
        return stack(inside.from_line(stack(inside.to_line(self.centre))[:, None] + steps)[0]).T

    @property
    def probes(self) -> list[Array]:
        return [self.centre, *self.around(2, 0.6)]


def find_cell(family: Family, trials: Sequence[Trial]) -> tuple[Cell, list[str]]:
    """The domain, with A respelled if it was real on only a part, and what was checked."""
    cumulant = Cumulant(family.A, family.theta)
    cell, checks = find_piece(family, _cells(family, cumulant), trials)
    # The bounds may miss a wall that has no formula, and only points beyond it show that.
    points = cell.around(max(6, 120 // family.k), 3.0)
    for theta in points:
        is_real = mpmath.isfinite(cumulant.A_at(*theta))
        # A variance may be too small for differences at the usual precision.
        tests = (mpmath.workprec(n * BITS)(cumulant.curvature)(theta) for n in (1, 16))
        if not is_real or all(kind in ("convex", "neither") for kind in tests):
            raise InputError(
                f"{family.stated_as} is not {'concave' if is_real else 'real'} at {place(theta)}, "
                "and the edge of its domain could not be derived. State the domain, as in "
                'domain = "theta1 > 0, theta2 < -theta1".'
            )
    if wider := _widened(family, cell, trials[0]):
        return find_cell(wider, trials)
    concave = f"The Hessian of A is negative definite at {len(points)} points across the domain."
    return cell, [*checks, concave]


def _cells(family: Family, cumulant: Cumulant) -> Iterator[Cell]:
    """The cells within the stated domain, that of the family's own example first."""
    theta, stated = family.theta, [margin(relation) for relation in family.domain]
    for wall in (wall for wall in stated if wall.has(*theta)):
        if region.roots(wall, last := theta[region.last_in(wall, theta)]) is None:
            raise InputError(
                f"The domain has {as_text(wall)} > 0, which cannot be solved for {last}. "
                f"Write it as a bound on {last} in terms of the parameters before it."
            )
    points = region.scattered(family.k)
    if (example := family.theta_example) is not None:
        # An example is often a point of symmetry, at which errors cancel.
        given = np.array([float(each) for each in example])[:, None]
        nearby = given + 0.1 * points[:, :1] * np.where(given == 0, 1, given)
        points = np.hstack([nearby, given, points])
    values = at_points([family.A, *stated], theta, points)
    points = points[:, np.isfinite(values[0]) & (values[1:] > 0).all(axis=0)]
    critical = region.critical(family.A)
    # A margin such as θ₁θ₂ − θ₃² is positive on two cones, which the signs of θ tell apart.
    cones = sp.Tuple(*(each for each in critical if each.is_polynomial() and degree(each) > 1))
    signs = at_points([*critical, *sp.ordered(cones.free_symbols)], theta, points) > 0
    seen = set()
    for first in np.sort(np.unique(signs, axis=1, return_index=True)[1])[:MAX_CELLS]:
        point = points[:, first]
        if first or example is None:
            same = (signs == signs[:, [first]]).all(axis=0)
            point = _well_inside(points[:, same], critical + stated, theta)
        natural = region.oriented(critical, theta, point)
        natural = [each for each in natural if not _is_removable(each, family, point)]
        bounds, margins = region.nested_bounds(list(dict.fromkeys(stated + natural)), theta, point)
        if bounds not in seen:
            seen.add(bounds)
            yield Cell(family, cumulant, margins, bounds, point, cumulant.curvature(point))


def units_of(cell: Cell) -> Iterator[float]:
    """For each θ_j on the whole line, where A changes its shape along it; else 1."""
    theta = cell.family.theta
    for x, ends in zip(theta, cell.bounds, strict=True):
        if not all(end.is_infinite for end in ends):
            yield 1.0
            continue
        others = {y: sp.Rational(c) for y, c in zip(theta, cell.centre, strict=True) if y != x}
        yield unit_of(numeric(derivative(derivative(cell.A.xreplace(others), x), x), x))


def _widened(family: Family, cell: Cell, trial: Trial) -> Family | None:
    """The family respelled, if only A's spelling puts a wall where the density goes on."""
    theta, stated = family.theta, [margin(relation) for relation in family.domain]
    for wall in cell.margins if family.parameters is None else ():
        j = region.last_in(wall, theta)
        for end in at_points(region.roots(wall, theta[j]) or [], theta, cell.centre):
            beyond = cell.centre.copy()
            beyond[j] = end + STEP_BEYOND * (end - beyond[j])
            if np.isfinite(end) and (at_points(stated, theta, beyond) > 0).all():
                other = respelled(family, *beyond)
                if other.A != family.A and _is_removable(wall, other, cell.centre):
                    return other if is_one(total_at(other, other.A, trial, beyond)) else None
    return None


def _well_inside(points: Array, margins: list[sp.Expr], theta: tuple[sp.Symbol, ...]) -> Array:
    """The first point that keeps clear of the walls, near which tails are too heavy to check."""
    room = np.abs(at_points(margins, theta, points))
    least = np.fmin.reduce(room, axis=0, initial=2 * _ROOM)
    return points[:, np.argmax(least >= least.max() / 2)]


def _is_removable(wall: sp.Expr, family: Family, point: Array) -> bool:
    """Whether A passes smoothly through a wall, as log((e^θ − 1)/θ) does at 0."""
    theta = family.theta
    j = region.last_in(wall, theta)
    if not (ends := region.roots(wall, theta[j])):
        return False
    others = {x: sp.Rational(value) for x, value in zip(theta, point, strict=True) if x != theta[j]}
    A, end = family.A.xreplace(others), ends[0].xreplace(others)
    sides = (numeric(A, theta[j])(value_of(end) + step) for step in (_BESIDE, -_BESIDE))
    return not any(map(mpmath.isnan, sides)) and is_removable(
        derivative(A, theta[j]), theta[j], end
    )
