"""From a column of group labels to sums by group."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from symgbic.runtime.base import Array, InputError, RowError


@dataclass(frozen=True)
class Grouping:
    """Which group each row belongs to."""

    labels: Array
    #: Each group's number of rows. A label that no row has is dropped by the caller.
    rows: Array
    #: The group of each row, or of each run of equal labels when `starts` is given.
    codes: Array | None
    starts: Array | None = None

    def sum(self, values: Any) -> Array:
        if np.ndim(values) == 0:
            return self.rows * float(values)
        if self.starts is not None:
            values = np.add.reduceat(values, self.starts, dtype=float)
        if self.codes is None:
            return values
        return np.bincount(self.codes, values, len(self.labels))

    def spread(self, values: Array, length: int) -> Array:
        """Each row's entry of an array whose last axis runs over the groups."""
        if self.codes is not None:
            values = values[..., self.codes]
        if self.starts is not None:
            values = np.repeat(values, np.diff(self.starts, append=length), axis=-1)
        return values


def group_rows(group: Any, length: int) -> Grouping:
    if group is None:
        return Grouping(np.arange(length), np.ones(length), None)
    column = label_column(group)
    if column.shape != (length,):
        raise InputError(f"There are {length} rows but {len(column)} group labels. Give one a row.")
    head = column[:256]
    if column.dtype.kind == "O" or 3 * np.count_nonzero(head[1:] != head[:-1]) > len(head):
        labels, codes = factorise(column)
        return Grouping(labels, np.bincount(codes, minlength=len(labels)).astype(float), codes)
    # Rows usually arrive group by group, and summing runs is several times faster than counting.
    edges = np.empty(length + 1, bool)
    edges[0] = edges[-1] = True
    np.not_equal(column[1:], column[:-1], out=edges[1:-1])
    bounds = np.flatnonzero(edges)
    starts, rows = bounds[:-1], (bounds[1:] - bounds[:-1]).astype(float)
    runs = column[starts]
    if len(runs) > 1 and (runs[1:] > runs[:-1]).all():
        return Grouping(runs, rows, None, starts)
    try:
        labels, codes = factorise(runs)
    except RowError as error:
        raise RowError(int(starts[error.index]), error.template) from None
    return Grouping(labels, np.bincount(codes, rows, len(labels)), codes, starts)


def factorise(column: Array) -> tuple[Array, Array]:
    """Labels, sorted where they can be, and each row's index among them."""
    if column.dtype.kind in "iu":
        low, high = int(column.min()), int(column.max())
        if high - low <= 2 * len(column) and high < 2**63:
            codes = column.astype(np.intp, copy=False)
            return np.arange(low, high + 1), codes - low if low else codes
    if column.dtype.kind in "OUST":
        values = column.tolist()
        first: dict[Any, int] = {}
        rows = np.fromiter(map(first.setdefault, values, itertools.count()), np.intp, len(values))
        _refuse_missing([row for label, row in first.items() if _is_missing(label)])
        try:
            order = np.array([first[label] for label in sorted(first)])
        except TypeError:
            order = np.array(list(first.values()))
        rank = np.empty(len(values), np.intp)
        rank[order] = np.arange(len(order))
        return column[order], rank[rows]
    _refuse_missing(np.flatnonzero(column != column))
    return np.unique(column, return_inverse=True)


def label_column(group: Any) -> Array:
    if isinstance(group, list | tuple) and len(set(map(type, group))) > 1:
        # NumPy would turn 1 and "1", or NaN and "nan", into one label.
        return np.fromiter(group, object, len(group))
    column = np.asarray(group)
    if column.ndim == 0:
        raise InputError("`group` is a single value. Give one label a row, or leave it out.")
    if column.ndim == 2:
        return np.fromiter(map(tuple, column.tolist()), object, len(column))
    return column


def _is_missing(label: Any) -> bool:
    # pandas' NA compares to neither True nor False.
    same = label == label
    return label is None or not (isinstance(same, bool | np.bool_) and same)


def _refuse_missing(rows: Any) -> None:
    if len(rows):
        raise RowError(int(min(rows)), "The group label is missing at {where}. Fill it in.")
