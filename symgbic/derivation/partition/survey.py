"""The domain of a family that has no A, and sums or integrals there by mpmath."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy as sp

from symgbic.derivation.density import place
from symgbic.derivation.extent import check_defined, check_stated_domain
from symgbic.derivation.partition.reference import A_at
from symgbic.derivation.partition.tails import walls_of
from symgbic.derivation.records import Bounds
from symgbic.derivation.trials import Trial, described, substituted, trials
from symgbic.derivation.vector import region
from symgbic.derivation.vector.arrays import at_points
from symgbic.engine.base import InputError, stack
from symgbic.spec.expression import as_text
from symgbic.spec.family import Family
from symgbic.symbolic.functions import log_of
from symgbic.symbolic.intervals import Interval, margin, pieces

#: Tables of A have an axis for each parameter.
MOST_PARAMETERS = 2
#: Where the probes lie, on the line that the domain maps to. None is a point of symmetry.
_PLACES = (0.21, -0.53, 0.87)


@dataclass(frozen=True)
class Survey:
    family: Family
    log_h: sp.Expr
    trials: list[Trial]
    bounds: tuple[Bounds, ...]

    @property
    def trial(self) -> Trial:
        return self.trials[0]

    @cached_property
    def probes(self) -> list[tuple[float, ...]]:
        line = np.array([np.roll(_PLACES, j) for j in range(self.family.k)])
        points = stack(region.mapped(self.bounds, self.family.theta).from_line(line)[0])
        return [*map(tuple, points.T.tolist())]

    @cached_property
    def values(self) -> list[float]:
        """A at each probe."""
        found = [A_at(self.trial, theta) for theta in self.probes]
        for theta, value in zip(self.probes, found, strict=True):
            if not math.isfinite(value):
                raise InputError(
                    f"{_total(self.trial)} is {'infinite' if value < 0 else '0'} at "
                    f"{described(self.trial.values, place(theta))}. Check h, psi and the support, "
                    "or state the domain."
                )
        return found


def survey_of(family: Family) -> Survey:
    if len(family.y) > 1 or family.k > MOST_PARAMETERS:
        fault = "y is a vector" if len(family.y) > 1 else f"it has {family.k} parameters"
        raise InputError(
            f"{family.name} needs a formula for A or for the density's constant, since {fault}. "
            f"A is computed only for a single y and up to {MOST_PARAMETERS} parameters."
        )
    log_h = log_of(family.h, family.nonnegative)
    tried = trials(family, log_h)
    check_defined(tried[0])
    return Survey(family, log_h, tried, _domain(family, tried[0]))


def _domain(family: Family, trial: Trial) -> tuple[Bounds, ...]:
    theta, walls = family.theta, walls_of(trial, family.theta)
    for end, wall in walls:
        if wall.is_number and not wall > 0:
            raise InputError(
                f"{_total(trial)} diverges as y tends to {as_text(end)}, whatever theta is. "
                "Check h and psi, or give a support that leaves that end out."
            )
    walls = [(end, wall) for end, wall in walls if not wall.is_number]
    natural = [wall for _, wall in walls]
    if (bounds := _bounds(natural, theta)) is None:
        needs = " and ".join(
            f"{as_text(wall)} > 0 as y tends to {as_text(end)}" for end, wall in walls
        )
        raise InputError(
            f"{_total(trial)} diverges whatever theta is: it needs {needs}. Check h and psi, and "
            'give the support, as in support = "y > 0".'
        )
    if family.k == 1 and not sp.Tuple(*family.domain).free_symbols - {*theta}:
        check_stated_domain(family, Interval(*bounds[0]))
    stated = [margin(relation) for relation in substituted(family.domain, trial.values)]
    stated = [wall for wall in stated if not wall.has(sp.oo)] + _reach(family, trial)
    if (bounds := _bounds(natural + stated, theta)) is None:
        needs = ", ".join(f"{as_text(wall)} > 0" for wall in natural)
        raise InputError(
            f"{_total(trial)} diverges throughout the domain: it needs {needs}. Correct the "
            "domain or the parameters."
        )
    return bounds


def _bounds(walls: Sequence[sp.Expr], theta: Sequence[sp.Symbol]) -> tuple[Bounds, ...] | None:
    """None if the walls leave no room."""
    if len(theta) == 1:
        return tuple(pieces([wall > 0 for wall in walls], theta[0], ())[:1]) or None
    points = region.scattered(len(theta))
    if not (inside := (at_points(walls, theta, points) > 0).all(0)).any():
        return None
    return region.nested_bounds(list(dict.fromkeys(walls)), theta, points[:, inside.argmax()])[0]


def _reach(family: Family, trial: Trial) -> list[sp.Expr]:
    """A density's domain is the θ that its parameters reach."""
    own, example = family.parameters, family.theta_example
    if own is None or own.from_theta is None or example is None:
        return []
    critical = region.critical(sp.Tuple(*own.from_theta).xreplace(trial.values))
    return region.oriented(critical, family.theta, np.array(example, float))


def _total(trial: Trial) -> str:
    return f"The {'sum' if trial.discrete else 'integral'} of h exp(psi theta) over the support"
