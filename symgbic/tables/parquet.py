"""Stream the columns of a Parquet file. Numbers stay numbers, and all else becomes its text."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ParquetFile

from symgbic.engine.base import InputError
from symgbic.tables.arrow import compacted, to_cells, to_indices, trimmed
from symgbic.tables.opening import damaged, opened
from symgbic.tables.table import CHUNK_BYTES, CHUNK_ROWS, Block, NoRows, ReadOptions, Table, tidy

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


def parquet_table(path: Path, options: ReadOptions) -> Table:
    with _open(path) as file:
        names = tuple(map(tidy, file.schema_arrow.names))
    return Table(path, (*names, *(key for key in _partition(path) if key not in names)), options)


def count_rows(path: Path) -> int:
    with _open(path) as file:
        return file.metadata.num_rows


def parquet_blocks(
    table: Table, wanted: Collection[int], labels: Collection[int]
) -> Iterator[Block]:
    with _open(table.path) as file:
        schema, length = file.schema_arrow, file.metadata.num_rows
    if not length:
        raise NoRows(f"{table.path} has columns but no rows. Give a file with data.")
    positions = sorted(set(wanted))
    stored = {i: schema.names[i] for i in positions if i < len(schema)}
    keys = _partition(table.path)
    for i in stored:
        if pa.types.is_nested(schema.types[i]):
            raise _unreadable(table, i, schema.types[i])
        if pa.types.is_duration(schema.types[i]):
            table.options.log.note(f"The durations in {table.names[i]!r} are read in seconds.")
    rows, done = max(1, min(CHUNK_ROWS, CHUNK_BYTES // (8 * len(positions)))), 0
    with _open(table.path, [stored[i] for i in labels if i in stored]) as file:
        for batch in file.iter_batches(rows, columns=list(stored.values()), use_threads=False):
            columns = {}
            for i in positions:
                if i in stored:
                    column = _in_seconds(batch[stored[i]])
                else:
                    first = to_indices(np.zeros(batch.num_rows))
                    column = pa.DictionaryArray.from_arrays(first, to_cells([keys[table.names[i]]]))
                try:
                    columns[i] = (_as_labels if i in labels else _as_values)(column)
                except pa.ArrowInvalid, pa.ArrowNotImplementedError:
                    raise _unreadable(table, i, schema.types[i]) from None
            done += batch.num_rows
            yield Block(columns, batch.num_rows, done / length)


def _partition(path: Path) -> dict[str, str]:
    """The columns that Hive's layout moves out of a file, as in year=2020/site=a/part.parquet."""
    keys: dict[str, str] = {}
    for folder in path.parents:
        key, equals, value = folder.name.partition("=")
        if not equals:
            break
        keys = {tidy(unquote(key)): "" if value == _HIVE_NULL else unquote(value)} | keys
    return keys


def _in_seconds(column: pa.Array) -> pa.Array:
    if not pa.types.is_duration(column.type):
        return column
    ticks = column.view(pa.int64()).cast(pa.float64(), safe=False)
    return pc.divide(ticks, to_cells([str(_PER_SECOND[column.type.unit])]).cast(pa.float64())[0])


@contextmanager
def _open(path: Path, dictionaries: list[str] | None = None) -> Iterator[ParquetFile]:
    try:
        with opened(path) as file:
            # Without a buffer of its own, Arrow holds a whole row group, which may be the file.
            yield ParquetFile(
                file,
                read_dictionary=dictionaries,
                buffer_size=1 << 20,
                pre_buffer=False,
                page_checksum_verification=True,
            )
    except (pa.ArrowException, UnicodeError) as error:
        raise damaged(path, error) from None


def _as_values(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column
    return _as_text(column)


def _as_labels(column: pa.Array) -> pa.Array:
    """The labels that occur, in the order in which they first do, as a text file gives them."""
    if pa.types.is_floating(column.type) and pc.any(pc.is_nan(column)).as_py():
        column = pc.if_else(pc.is_nan(column), pa.nulls(len(column), column.type), column)
    if column.null_count:
        return _as_text(column).dictionary_encode()
    if pa.types.is_dictionary(column.type):
        used = compacted(column)
        values = used.dictionary
    else:
        used = getattr(column, "storage", column).dictionary_encode()
        values = used.dictionary.cast(column.type)
    text = _as_text(values)
    if pa.types.is_integer(values.type) or text.equals(values):
        return pa.DictionaryArray.from_arrays(used.indices, text, safe=False)
    distinct = text.dictionary_encode()  # Trimming may have made two labels one.
    return distinct.take(used.indices)


def _as_text(column: pa.Array) -> pa.Array:
    if column.type == pa.uuid():
        return to_cells([str(UUID(bytes=x)) if x else "" for x in column.storage.to_pylist()])
    text = getattr(column, "storage", column).cast(pa.string())
    if text.null_count:
        text = pc.coalesce(text, to_cells([""])[0])
    text.validate(full=True)
    return trimmed(text)


def _unreadable(table: Table, position: int, kind: pa.DataType) -> InputError:
    return InputError(
        f"Column {table.names[position]!r} of {table.path} holds {kind}, which cannot be read as "
        "numbers or as UTF-8 text. Convert it to plain columns of either."
    )
