"""Certified figures for a built family: the size in a plan, and the interval in a check."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
lazy import sympy as sp

from symgbic.engine.base import Array, InputError
from symgbic.engine.data.groups import Groups
from symgbic.engine.family.model import Model
from symgbic.planning.scenario import MAX_R, Scenario
from symgbic.source import Source
lazy from symgbic.derivation.bound.cumulant import Cumulant
lazy from symgbic.derivation.bound.guarantees import interval, sufficient_size
lazy from symgbic.derivation.partition.pipeline import needs_partition
lazy from symgbic.derivation.pipeline import derive, with_constants_fixed
lazy from symgbic.derivation.rates.orders import NO_FORMULA, OVER_LIMIT, Undetermined
lazy from symgbic.limits import within_limits
lazy from symgbic.symbolic.intervals import Interval

#: A figure, or else why there is none.
type Certified[T] = tuple[T | None, str | None]


def guaranteed_rows(source: Source, scenario: Scenario) -> Certified[int]:
    """Rows to a group that are sure to meet the scenario's aim, at its own prior."""
    aim = scenario.p, scenario.tolerance, 1 - scenario.confidence, MAX_R * scenario.size
    size, reason = _certified(
        source, scenario.model, sufficient_size, *scenario.hyper.tolist(), *aim
    )
    return None if size is None else math.ceil(size / scenario.size), reason


def guaranteed_interval(source: Source, groups: Groups, hyper: Array) -> Certified[list[float]]:
    """Round Σ log(Î_i / I_i) under this prior. A boundary group's term is exact."""
    inside = groups.interior
    totals, which = np.unique(inside.totals, axis=1, return_inverse=True)
    copies = np.bincount(which, inside.copies)
    return _certified(source, groups.model, interval, totals, copies, *hyper.tolist())


def _certified[T](
    source: Source, model: Model, work: Callable[..., T], *arguments: Any
) -> Certified[T]:
    if model.k > 1:
        return None, "it is proved only for families with one parameter"
    if model.computed is not None:
        return None, NO_FORMULA
    # The ends were rounded, perhaps outward.
    low, high = np.array(model.domain.bounds[0], float).tolist()
    ends = [x if math.isinf(x) else math.nextafter(x, to) for x, to in [(low, high), (high, low)]]
    try:
        return within_limits(f"{__name__}:certify", source, ends, work, *arguments)
    except InputError:
        return None, OVER_LIMIT


def certify[T](
    source: Source, search: bool, ends: list[float], work: Callable[..., T], *arguments: Any
) -> Certified[T]:
    """The task that runs within the limits."""
    if not search:
        return None, OVER_LIMIT
    family = with_constants_fixed(source.family())
    if needs_partition(family):
        family = derive(family).family
    try:
        cumulant = Cumulant(family.A, family.theta[0], Interval(*map(sp.Float, ends)))
        return work(cumulant, *arguments), None
    except Undetermined as reason:
        return None, str(reason)
