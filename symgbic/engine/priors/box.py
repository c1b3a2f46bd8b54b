"""Hyperpriors on a region of (α, β), and the uniform one on a box."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from symgbic.engine.base import Array, Components, Formula, InputError, Undefined, dot
from symgbic.engine.data.groups import Groups
from symgbic.engine.family.conjugate import is_proper
from symgbic.engine.numerics.region import INWARD_SHARE, Region
from symgbic.engine.parts import COMPLETE
from symgbic.engine.priors.base import Chart, Hyperprior

Limits = tuple[float | Formula, float | Formula]
#: A probe keeps this far from a bound, in all and beside its size, or it would round onto it.
_LEAST_GAP, _RELATIVE_GAP = 1e-26, 1e-12
#: A probe beyond this stands for an infinite bound.
_UNBOUNDED = 1e25


class Uniform:
    """The uniform hyperprior between these bounds: `Uniform(alpha=(1, 10), beta=(1, 8))`."""

    def __init__(self, **bounds: Limits) -> None:
        self.log_density, self.bounds = None, bounds


def box_of(choice: Any, names: tuple[str, ...]) -> Array | None:
    """A row of ends for each hyperparameter, if the choice is a `Uniform` on a box."""
    try:
        # Each module has its own copy of the class, so it is known by its fields.
        ends = np.array([choice.bounds[name] for name in names], float).reshape(len(names), 2)
    except AttributeError, KeyError, TypeError, ValueError:
        return None
    is_box = len(choice.bounds) == len(names) and all(0 < b - a < math.inf for a, b in ends)
    return ends if is_box and choice.log_density is None else None


class OnRegion(Hyperprior):
    """The `probes` are columns that reach every edge and corner of the region."""

    log_mass: float

    def __init__(self, groups: Groups, probes: Array) -> None:
        self.groups, self.probes, model = groups, probes, groups.model
        if not (proper := is_proper(model, probes)).all():
            raise InputError(
                f"The hyperprior's region reaches {self.first_probe(~proper)}, where the conjugate "
                f"prior of {model.name} is not proper. Keep the region within: {model.propriety}."
            )

    def first_probe(self, failing: Array) -> str:
        names, probe = self.groups.model.hyperparameters, self.probes[:, failing.argmax()]
        return ", ".join(
            f"unbounded {name}"
            if COMPLETE and abs(x) > _UNBOUNDED
            else f"{name} = {round(x, 9):z.6g}"
            for name, x in zip(names, probe, strict=True)
        )

    def widened(self, factor: float) -> Self:
        if not is_proper(self.groups.model, self.probes / factor**2).all():
            raise Undefined("the region would reach improper priors")
        return super().widened(factor)


class Box(OnRegion):
    bounded = uniform = True

    def __init__(self, groups: Groups, ends: Array) -> None:
        inside = ends + (_RELATIVE_GAP * np.abs(ends) + _LEAST_GAP) * (1, -1)
        super().__init__(groups, np.transpose([*itertools.product(*inside.tolist())]))
        self.ends, self.log_mass = ends, sum(math.log(b - a) for a, b in ends)

    @cached_property
    def description(self) -> str:  # type: ignore[override]
        sides = zip(self.groups.model.hyperparameters, self.ends, strict=True)
        return "uniform on " + ", ".join(f"{a:g} < {name} < {b:g}" for name, (a, b) in sides)

    def holds(self, hyper: Array) -> Array:
        points = self.groups.from_origin(hyper).T
        return np.asarray(((self.ends[:, 0] < points) & (points < self.ends[:, 1])).all(-1))

    def log_density(self, hyper: Array) -> float:
        value = -self.log_mass if self.holds(hyper) else -math.inf
        return value + self.groups.log_unit if self.groups.log_unit else value

    @property
    def charts(self) -> Sequence[Chart]:
        region = beta_first(tuple(map(tuple, self.ends.tolist())))
        return [Cell(self, region, region.from_line)]


def beta_first(bounds: tuple[Any, ...]) -> Region:
    """Most of the likelihood's terms depend on β alone, so it is cheapest outermost."""
    return Region(bounds, (len(bounds) - 1, *range(len(bounds) - 1)))


@dataclass(frozen=True)
class Cell:
    """The chart of a part of the region."""

    prior: OnRegion
    region: Region
    #: u → the user's (α, β), and the log density of u before normalising
    on_line: Callable[[Components], tuple[list[Any], Any]]

    def from_line(self, u: Components) -> tuple[list[Any], Any, Any]:
        hyper, log_weight = self.on_line(u)
        groups = self.prior.groups
        if groups.log_unit:
            hyper = [hyper[0] * np.exp(-groups.log_unit), hyper[1]]
        if groups.origin is not None:
            *rows, _ = groups.model.moved(-groups.origin)[0]
            hyper = [*(dot(row, hyper) for row in rows), hyper[-1]]
        if COMPLETE and self.prior.spread != 1:
            hyper = [each / self.prior.spread**2 for each in hyper]
        return hyper, log_weight - self.prior.log_mass, 0.0

    def to_line(self, hyper: Array) -> list[Array]:
        if COMPLETE:
            hyper = hyper * self.prior.spread**2
        return self.region.to_line(self.prior.groups.from_origin(hyper), INWARD_SHARE)
