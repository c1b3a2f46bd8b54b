"""From a column of group labels to sums by group."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from symgbic.engine.base import BLOCK, Array, RowError
from symgbic.engine.data.labels import factorise, label_column, own_codes, require_labels
from symgbic.engine.parts import FAST

#: So many rows show whether labels come in runs.
_HEAD_ROWS = 256
#: Mean lengths of runs: worth summing as runs, short for a mask, and short for a call on each.
_LEAST_RUN, _DENSE_RUN, _SHORT_RUN = 3, 20, 30


@dataclass
class Grouping:
    """Which group each row belongs to. A label that no row has is dropped by the caller."""

    labels: Array
    #: `rows`, or None until the first sum counts them on its way.
    counted: Array | None
    #: The group of each row, or of each run of equal labels when `starts` is given.
    codes: Array | None
    starts: Array | None = None

    @property
    def rows(self) -> Array:
        """Each group's number of rows."""
        if self.counted is None:
            assert self.codes is not None
            self.counted = np.bincount(self.codes, minlength=len(self.labels)).astype(float)
        return self.counted

    def sum(self, values: Any) -> Array:
        if np.ndim(values) == 0:
            return self.rows if values == 1 else self.rows * float(values)
        if FAST and self.starts is not None:
            values = _sum_runs(values, self.starts)
        if self.codes is None:
            return np.asarray(values)
        if FAST and self.counted is None:
            sums, self.counted = _sum_and_count(values, self.codes, len(self.labels))
            return sums
        return np.bincount(self.codes, values, len(self.labels))

    def spread(self, values: Array, length: int) -> Array:
        """Each row's entry of an array whose last axis runs over the groups."""
        if self.codes is not None:
            values = values[..., self.codes]
        if self.starts is not None:
            values = np.repeat(values, np.diff(self.starts, append=length), axis=-1)
        return values


def _sum_runs(values: Array, starts: Array) -> Array:
    if values.dtype == np.uint8 and len(values) < _SHORT_RUN * len(starts):
        return _sum_short_runs(values, starts)
    if values.dtype == np.uint8 and len(values) < 2**24:
        # Narrow integers are added faster than floats, and these cannot overflow.
        return np.add.reduceat(values, starts, dtype=np.uint32).astype(float)
    return np.add.reduceat(values, starts, dtype=float)


def _sum_short_runs(values: Array, starts: Array) -> Array:
    """Differences of a running total, which is exact for integers and has no cost by run."""
    before, total = np.empty(len(starts) + 1), 0.0
    running = np.zeros(2 * BLOCK + 1, np.uint32)
    for first in range(0, len(values), 2 * BLOCK):
        block = values[first : first + 2 * BLOCK]
        np.cumsum(block, dtype=np.uint32, out=running[1 : len(block) + 1])
        runs = slice(*starts.searchsorted([first, first + len(block)]))
        np.add(running.take(starts[runs] - first), total, out=before[runs])
        total += float(running[len(block)])
    before[-1] = total
    return np.diff(before)


def _sum_and_count(values: Array, codes: Array, groups: int) -> tuple[Array, Array]:
    """y and 1 are added as the two halves of one number, so a row's group is found once."""
    # Integer halves are half as wide, which matters once the groups outgrow the cache.
    narrow = values.dtype == np.uint8 and len(values) * max(int(values.max()), 1) < 2**32
    whole, half = (np.uint64, np.uint32) if narrow else (np.complex128, np.float64)
    sums, terms = np.zeros(groups, whole), np.ones(2 * min(len(codes), BLOCK), half)
    for first in range(0, len(codes), BLOCK):
        places = codes[first : first + BLOCK]
        terms[: 2 * len(places) : 2] = values[first : first + BLOCK]
        np.add.at(sums, places, terms.view(whole)[: len(places)])
    return sums.view(half)[::2].astype(float), sums.view(half)[1::2].astype(float)


def group_rows(group: Any, length: int) -> Grouping:
    if group is None:
        return Grouping(np.arange(length), np.ones(length), None)
    coded = own_codes(group) if FAST else None
    column = label_column(group) if coded is None else coded[1]
    require_labels(column, length)
    if (
        FAST
        and coded is None
        and column.dtype.kind != "O"
        and not hasattr(column.dtype, "na_object")
    ):
        head = column[:_HEAD_ROWS]
        # Rows usually arrive group by group, and summing runs is several times faster.
        changes = int(np.count_nonzero(head[1:] != head[:-1]))
        if _LEAST_RUN * changes <= len(head):
            return _by_runs(column, short=_DENSE_RUN * changes > len(head))
        if column.dtype == np.intp and 0 <= head.min() <= length // 100:
            # A negative label would look huge, so one pass checks both ends.
            high = int(column.view(np.uintp).max())
            coded = (np.arange(high + 1), column) if high <= 2 * length else None
    labels, codes = coded or factorise(column)
    return Grouping(labels, None, codes)


def _by_runs(column: Array, short: bool) -> Grouping:
    # `nonzero` has a loop without branches, but only for masks that are over a tenth full.
    length, padding = len(column), len(column) // 9 if short else 0
    edges = np.empty(length + 1 + padding, bool)
    edges[0] = edges[length:] = True
    np.not_equal(column[1:], column[:-1], out=edges[1:length])
    bounds = edges.nonzero()[0][: -padding or None]
    starts = bounds[:-1]
    runs, rows = column.take(starts), np.subtract(bounds[1:], starts, dtype=float)
    if len(runs) > 1 and (runs[1:] > runs[:-1]).all():
        return Grouping(runs, rows, None, starts)
    try:
        labels, codes = factorise(runs)
    except RowError as error:
        raise RowError(int(starts[error.index]), error.template) from None
    return Grouping(labels, np.bincount(codes, rows, len(labels)), codes, starts)
