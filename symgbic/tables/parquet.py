"""Stream the columns of a Parquet file. Numbers stay numbers, and all else becomes its text."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ParquetFile

from symgbic.runtime.base import InputError
from symgbic.tables.arrow import to_cells, trimmed
from symgbic.tables.table import CHUNK_BYTES, CHUNK_ROWS, Block, Table, damaged, opened, tidy


def parquet_table(path: Path) -> Table:
    with _open(path) as file:
        return Table(path, tuple(map(tidy, file.schema_arrow.names)))


def parquet_blocks(
    table: Table, wanted: Collection[int], labels: Collection[int]
) -> Iterator[Block]:
    positions = sorted(set(wanted))
    with _open(table.path) as file:
        schema, length = file.schema_arrow, file.metadata.num_rows
    if not length:
        raise InputError(f"{table.path} has columns but no rows. Give a file with data.")
    for i in positions:
        if pa.types.is_nested(schema.types[i]):
            raise _unreadable(table, i, schema.types[i])
    names, done = [schema.names[i] for i in positions], 0
    rows = max(1, min(CHUNK_ROWS, CHUNK_BYTES // (8 * len(names))))
    with _open(table.path, [schema.names[i] for i in labels]) as file:
        for batch in file.iter_batches(rows, columns=names, use_threads=False):
            columns = {}
            for i, name in zip(positions, names, strict=True):
                try:
                    columns[i] = (_as_labels if i in labels else _as_values)(batch[name])
                except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                    raise _unreadable(table, i, schema.types[i]) from None
            done += batch.num_rows
            yield Block(columns, batch.num_rows, done / length)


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
    if column.null_count:
        return column
    if pa.types.is_dictionary(column.type):
        used = column.indices.dictionary_encode()
        values = column.dictionary.take(used.dictionary)
    else:
        used = (
            column.storage if isinstance(column, pa.ExtensionArray) else column
        ).dictionary_encode()
        values = used.dictionary
    if pa.types.is_floating(values.type) and pc.any(pc.is_nan(values)).as_py():
        return pc.if_else(pc.is_nan(column), pa.nulls(len(column), column.type), column)
    if column.type == pa.uuid():
        text = to_cells([str(UUID(bytes=value)) for value in values.to_pylist()])
    else:
        text = _as_text(values)
    if pa.types.is_integer(values.type) or text.equals(values):
        return pa.DictionaryArray.from_arrays(used.indices, text, safe=False)
    distinct = text.dictionary_encode()  # Trimming may have made two labels one.
    return distinct.take(used.indices)


def _as_text(column: pa.Array) -> pa.Array:
    text = column.cast(pa.string())
    if text.null_count:
        return text
    text.validate(full=True)
    return trimmed(text)


def _unreadable(table: Table, position: int, kind: pa.DataType) -> InputError:
    return InputError(
        f"Column {table.names[position]!r} of {table.path} holds {kind}, which cannot be read as "
        "numbers or as UTF-8 text. Convert it to plain columns of either."
    )
