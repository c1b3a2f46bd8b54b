"""A table in memory, as a Parquet file that never reaches the disk. It is read as any other."""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa
from numpy.typing import ArrayLike
from pyarrow.parquet import write_table

from symgbic.engine.base import InputError
from symgbic.tables.frames import named_columns
from symgbic.tables.opening import InMemory
from symgbic.tables.table import folded


def as_file(frame: object, mentions: Iterable[str]) -> InMemory:
    """From pandas, Polars, Arrow or a mapping. Columns that no text mentions keep only a name."""
    pairs, texts = _columns(frame), [*map(folded, mentions)]
    names = [name for name, _ in pairs]
    used = {name: x for name, x in pairs if any(folded(name) in text for text in texts)}
    if twice := [name for name in used if names.count(name) > 1]:
        raise InputError(f"The table has {twice[0]!r} more than once. Rename one of them.")
    columns = {name: _as_arrow(name, values) for name, values in used.items()}
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        raise InputError(f"The columns differ in length: {lengths}. Give one value a row in each.")
    blank = pa.nulls(max(lengths.values(), default=0))
    table = pa.table([columns.get(name, blank) for name in names], names)
    sink, file = pa.BufferOutputStream(), InMemory("the table")
    write_table(table, sink, compression="none", write_statistics=False)
    file.content = sink.getvalue()
    return file


def categorical_names(frame: object, mention: str) -> tuple[str, ...]:
    """The columns that the text mentions and the table marks as categorical."""
    used = ((name, x) for name, x in _columns(frame) if folded(name) in folded(mention))
    return tuple(name for name, x in used if pa.types.is_dictionary(_as_arrow(name, x).type))


def _columns(frame: object) -> list[tuple[str, ArrayLike]]:
    if (pairs := named_columns(frame)) is None:
        raise InputError(
            f"The data are a {type(frame).__name__}. Give a pandas, Polars or Arrow table, a "
            "dictionary of columns, or a path."
        )
    return pairs


def _as_arrow(name: str, values: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    try:
        if hasattr(values, "to_arrow"):
            return values.to_arrow()
        column = pa.array(values, from_pandas=True)
        # Parquet's reader has no intervals, and pandas.cut makes them.
        if hasattr(values, "cat"):
            return pa.array(values.cat.rename_categories(str), from_pandas=True)
        return column
    except pa.ArrowException, TypeError, OverflowError:
        raise InputError(
            f"Column {name!r} is not a sequence of one type. Make it all numbers, or all text."
        ) from None
