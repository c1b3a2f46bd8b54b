"""The known quantities of a typical row: their means, weighted by size.

They are held after the total weight, so that summaries merge.
"""

from collections.abc import Sequence

import numpy as np

from symgbic.engine.base import Array

#: Rows that have no size count only where no row has any.
_LEAST_WEIGHT = 1e-300


def typical_row(known: Sequence[Array], size: Array, copies: Array | None, total: float) -> Array:
    weights = size if copies is None else size * copies

    def mean(values: Array) -> float:
        if not values.ndim:
            return float(values)
        return float(values @ weights / total if weights.ndim and total > 0 else values.mean())

    return np.array([max(total, _LEAST_WEIGHT), *map(mean, known)])


def merged_typical(parts: Sequence[Array | None]) -> Array | None:
    rows = np.array([part for part in parts if part is not None])
    if len(rows) < len(parts):
        return None
    total, first = rows[:, 0].sum(), rows[0, 1:]
    return np.append(total, first + (rows[:, 0] / total) @ (rows[:, 1:] - first))
