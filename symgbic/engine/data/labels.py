"""From a column of labels, of any library, to an integer code for each row."""

import contextlib
import itertools
import operator
import struct
import sys
from collections import defaultdict
from typing import Any

import numpy as np

from symgbic.engine.base import BLOCK, Array, InputError, RowError
from symgbic.engine.data.missing import is_missing, refuse_missing, refuse_nulls
from symgbic.engine.parts import COMPLETE, FAST

_LABEL = "The group label"
#: Fewer labels than this are sorted sooner than hashed.
_WORTH_HASHING = 2000


def code_labels(group: Any) -> tuple[Array, Array]:
    """`factorise` for a column or a table as the user gives it."""
    if FAST and (coded := own_codes(group)):
        return coded
    return factorise(label_column(group))


def own_codes(group: Any) -> tuple[Array, Array] | None:
    """Labels and codes for a table, or for a column whose library codes it faster than NumPy."""
    if columns := _columns_of(group):
        return _joint_codes(columns)
    polars = sys.modules.get("polars")
    if polars and isinstance(group, polars.Series) and not group.dtype.is_object():
        with contextlib.suppress(ImportError):  # Polars can be installed without Arrow.
            group = group.to_arrow(compat_level=polars.CompatLevel.newest())
    if getattr(getattr(group, "dtype", None), "storage", None) == "pyarrow":  # pandas
        group = getattr(group, "array", group).__arrow_array__()
    if hasattr(group, "dictionary_encode"):
        return _arrow_codes(group)
    if not hasattr(group, "factorize") or group.dtype.kind != "O" or group.dtype == object:
        return None
    if hasattr(group.dtype, "categories"):
        categorical = getattr(group, "array", group)
        codes, levels = categorical.codes, categorical.categories
    else:
        try:
            codes, levels = group.factorize(sort=True)
        except TypeError:  # These labels have no order.
            return None
    if codes.min(initial=0) < 0:
        refuse_missing(_LABEL, codes < 0)
    return _in_order(np.asarray(levels), codes)


def _columns_of(group: Any) -> list[Any]:
    if hasattr(group, "get_columns"):  # Polars
        return list(group.get_columns())
    if hasattr(group, "num_columns"):  # Arrow
        return list(group.columns)
    if getattr(group, "ndim", 1) != 2:
        return []
    return [column for _, column in group.items()] if hasattr(group, "items") else list(group.T)


def _joint_codes(columns: list[Any]) -> tuple[Array, Array]:
    """Each combination that occurs is a label, as a tuple."""
    codes, parts = np.zeros(len(columns[0]), np.intp), list[Array]()
    for levels, own in map(code_labels, columns):
        pairs, codes = without_unused(*factorise(codes * len(levels) + own))
        earlier, last = np.divmod(pairs, len(levels))
        parts = [*(part[earlier] for part in parts), levels[last]]
    return np.fromiter(zip(*(part.tolist() for part in parts), strict=True), object), codes


def _arrow_codes(column: Any) -> tuple[Array, Array] | None:
    if not str(column.type).removeprefix("large_").startswith(("string", "binary", "dictionary")):
        return None
    coded = column.dictionary_encode()
    if hasattr(coded, "chunks"):
        coded = coded.combine_chunks()
    levels = coded.dictionary
    if coded.null_count or levels.null_count:
        refuse_missing(_LABEL, [label is None for label in coded.to_pylist()])
    codes = np.asarray(coded.indices)
    if "view" in str(levels.type):
        levels = levels.cast("large_" + str(levels.type).removesuffix("_view"))
    if coded.type == column.type:
        # A dictionary that came with the column may hold a label twice, or NaN.
        return _recoded(np.asarray(levels), codes)
    # `dictionary_encode` has loaded this module.
    order = np.asarray(sys.modules["pyarrow.compute"].sort_indices(levels))
    return np.asarray(levels.take(order)), _ranks(order).take(codes)


def _recoded(levels: Array, codes: Array) -> tuple[Array, Array]:
    """`factorise(levels[codes])`."""
    levels, codes = without_unused(levels, codes)
    try:
        labels, places = factorise(levels)
    except RowError:
        return factorise(levels[codes])  # This names the row.
    return labels, places.take(codes)


def without_unused(labels: Array, codes: Array) -> tuple[Array, Array]:
    used = np.zeros(len(labels), bool)
    used[codes] = True
    return (labels, codes) if used.all() else (labels[used], (np.cumsum(used) - 1).take(codes))


def factorise(column: Array) -> tuple[Array, Array]:
    """Labels, sorted where they can be, and each row's index among them. Some may have no row."""
    kind = column.dtype.kind
    if FAST and kind in "iu" and len(column):
        low, high = int(column.min()), int(column.max())
        if high - low <= 2 * len(column) and high < 2**63:
            codes = column.astype(np.intp, copy=False)
            return np.arange(low, high + 1), codes - low if low else codes
    if COMPLETE and kind in "OT":
        return _by_dictionary(column)
    if FAST and kind in "iuUS" and len(column) >= _WORTH_HASHING:
        return _by_hashing(np.ascontiguousarray(column))
    try:
        refuse_missing(_LABEL, np.not_equal(column, column))
        return np.unique(column, return_inverse=True)
    except TypeError:
        raise InputError("Some group labels are missing or of mixed types. Give text.") from None


def _by_dictionary(column: Array) -> tuple[Array, Array]:
    seen: dict[Any, int] = defaultdict(itertools.count().__next__)
    codes = _looked_up(column, seen) if FAST else np.array([seen[x] for x in column.tolist()])
    if not set(map(type, seen)) <= {str, int}:
        missing = np.fromiter(map(is_missing, seen), bool)
        refuse_missing(_LABEL, missing[codes])
    labels, codes = _in_order(np.fromiter(seen, object, len(seen)), codes)
    return labels.astype(column.dtype, copy=False), codes


def _looked_up(column: Array, seen: dict[Any, int]) -> Array:
    codes = np.empty(len(column), np.intp)
    for first in range(0, len(column), 1024):
        values = column[first : first + 1024].tolist()
        # This is the quickest way from Python's integers. The extra key ensures a tuple.
        _, *found = operator.itemgetter(values[0], *values)(seen)
        struct.pack_into(f"{len(values)}n", codes.data, first * codes.itemsize, *found)
    return codes


def _by_hashing(column: Array) -> tuple[Array, Array]:
    """A row claims each slot of a hash table. Rows that differ from it go to another round."""
    rng, found = np.random.default_rng(0), list[Array]()
    codes, pending = np.empty(len(column), np.intp), None
    word: Any = np.uint8 if column.itemsize % 4 else np.uint32
    while len(column):
        words = column.view(word).reshape(len(column), -1)
        bits = min(len(column).bit_length(), 31)
        factors = rng.integers(2**32, size=words.shape[1], dtype=np.uint32) | 1
        slots = (np.einsum("ij,j->i", words, factors) >> (32 - bits)).astype(np.intp)
        table = np.zeros(1 << bits, np.min_scalar_type(len(column)))
        table[slots] = np.arange(1, len(column) + 1, dtype=table.dtype)
        claimed = np.flatnonzero(table != 0)
        levels = column[table[claimed] - 1]
        table[claimed] = np.arange(len(claimed))
        own, differs = table.take(slots), np.empty(len(column), bool)
        for first in range(0, len(column), BLOCK):
            rows = slice(first, first + BLOCK)
            differs[rows] = levels.take(own[rows]) != column[rows]
        codes[slice(None) if pending is None else pending] = own + np.intp(sum(map(len, found)))
        found.append(levels)
        left = np.flatnonzero(differs)
        column, pending = column[left], left if pending is None else pending[left]
    levels = np.concatenate(found)
    order = np.argsort(levels)
    return levels[order], _ranks(order).take(codes)


def _in_order(levels: Array, codes: Array) -> tuple[Array, Array]:
    """Distinct labels, sorted if they have an order."""
    try:
        if (levels[1:] > levels[:-1]).all():
            return levels, codes
        values = levels.tolist()
        order = np.array(sorted(range(len(values)), key=values.__getitem__))
    except TypeError:
        return levels, codes
    return levels[order], _ranks(order).take(codes)


def _ranks(order: Array) -> Array:
    ranks = np.empty(len(order), np.intp)
    ranks[order] = np.arange(len(order))
    return ranks


def label_array(group: Any) -> Array:
    refuse_nulls(_LABEL, group)
    # NumPy would turn 1 and "1", or NaN and "nan", into one label.
    mixed = isinstance(group, list | tuple) and len(set(map(type, group))) > 1
    return np.fromiter(group, object, len(group)) if mixed else np.asarray(group)


def label_column(group: Any) -> Array:
    """A row of several labels becomes one tuple."""
    column = label_array(group)
    if column.ndim == 0:
        raise InputError("`group` is a single value. Give one label a row, or leave it out.")
    if column.ndim == 2:
        return np.fromiter(map(tuple, column.tolist()), object, len(column))
    return column


def require_labels(column: Array, rows: int) -> None:
    if column.shape != (rows,):
        raise InputError(f"There are {rows} rows but {column.size} group labels. Give one a row.")
