"""Each group against one of them, on the scale of y.

Given (α, β) two groups are independent, so any draw of one pairs with any draw of the other.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from symgbic.engine.base import Array, InputError
from symgbic.engine.formulas.parsing import nearest
from symgbic.engine.posterior.joint import (
    POINT_SETS,
    affordable_draws,
    interval_of,
    joint_draws,
    stratified_levels,
)
from symgbic.engine.posterior.shrunken import Stratum

#: The most draws of (α, β), and how many draws of a group each gives.
_CONTRAST_DRAWS, _CONTRAST_REPLICATES = 1024, 16
#: About how many pairs there may be in all, and how many are held at once.
_PAIRS, _PAIRS_HELD = 1_500_000, 1 << 20
#: Each draw is in at least this many pairs.
_FEWEST_PARTNERS = 4


def contrasts_of(
    strata: Sequence[Stratum], reference: int, levels: Array, margin: float | None
) -> list[dict[str, Any]]:
    """For each distinct group. All have the same probabilities, so their order does not matter."""
    groups, size = strata[0].totals.shape[1], _CONTRAST_REPLICATES
    count = 2 ** int(
        np.log2(np.clip(affordable_draws(strata, groups), POINT_SETS, _CONTRAST_DRAWS))
    )
    partners = _FEWEST_PARTNERS if groups * count * size**2 > _PAIRS else size
    own, theirs = (stratified_levels(count, size, math.sqrt(x))[None] for x in (2, 3))
    # Evenly spaced partners, which move on with each replicate and each draw of (α, β).
    draw, replicate, partner = np.ogrid[:count, :size, : size : size // partners]
    base = joint_draws(strata, np.array([reference]), own)
    base = base[:, :, draw, (draw + replicate + partner) % size]
    found, block = [], max(_PAIRS_HELD // base.size, 1)
    for part in np.split(np.arange(groups), range(block, groups, block)):
        draws = joint_draws(strata, part, np.repeat(theirs, len(part), 0))
        found += _compared(draws[..., None], base, levels, margin)
    return found


def _compared(
    draws: Array, base: Array, levels: Array, margin: float | None
) -> list[dict[str, Any]]:
    shape = *draws.shape[:2], -1
    difference, has_ratio = (draws - base).reshape(shape), (draws >= 0).all((0, 2, 3, 4))
    has_ratio &= (base >= 0).all()
    # Two means that have both underflowed are equal.
    ratio = np.where(difference == 0, 1, (draws / base).reshape(shape))
    places = (levels * difference.shape[2]).astype(int)
    differences, ratios = (np.sort(x)[..., places].T for x in (difference, ratio))
    greater = (difference > 0).mean(2) + (difference == 0).mean(2) / 2
    within = None if margin is None else (np.abs(difference) < margin).mean(2)
    return [
        {
            "difference": interval_of(differences[:, j]),
            "ratio": interval_of(ratios[:, j]) if has_ratio[j] else None,
            "probability_greater": greater[:, j].squeeze().tolist(),
            "probability_within": None if within is None else within[:, j].squeeze().tolist(),
        }
        for j in range(shape[1])
    ]


def place_of(labels: Array, versus: object, margin: float | None) -> int | None:
    """Of two groups, the first serves where a margin asks for a contrast."""
    if versus is None and margin is not None and len(labels) != 2:
        raise InputError(
            "A margin is for differences from one group. Name it, as in --versus LABEL or "
            "versus=LABEL."
        )
    if versus is None:
        return None if margin is None else 0
    names = [str(label) for label in labels.tolist()]
    if str(versus) not in names:
        raise InputError(f"No group is labelled {versus!r}. {nearest(str(versus), names[:50])}")
    return names.index(str(versus))
