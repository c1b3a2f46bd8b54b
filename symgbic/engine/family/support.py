"""Where a scalar y can lie."""

import math
from collections.abc import Sequence

import numpy as np

from symgbic.engine.base import Array
from symgbic.engine.family.model import Model


def support_ends(
    model: Model, known: Sequence[Array], seen: float = 0.0
) -> tuple[float, float] | None:
    """The least and the greatest y, or None if no point is found. `seen` is a likely point."""
    scales = np.geomspace(1e-12, 1e15, 20_001)
    probes = np.concatenate([-scales, scales, [0, seen, 2 * seen]])
    probes = np.unique(np.round(probes) if model.discrete else probes)
    holds = np.broadcast_to(model.in_support(probes, *known), probes.shape)
    if not len(inside := np.flatnonzero(holds)):
        return None
    first, last = inside[[0, -1]]
    return (
        _support_end(model, known, probes[first], probes[first - 1]) if first else -math.inf,
        math.inf if holds[-1] else _support_end(model, known, probes[last], probes[last + 1]),
    )


def _support_end(model: Model, known: Sequence[Array], inside: float, outside: float) -> float:
    for _ in range(80):
        middle = (inside + outside) / 2
        middle = np.floor(middle) if model.discrete else middle
        if model.in_support(middle, *known):
            inside = middle
        else:
            outside = middle
    return float(inside if model.discrete or inside == 0 else outside)
