"""Read named columns from data files, a chunk at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from symgbic.engine.base import Array, InputError
from symgbic.tables.arrow import Cells, by_cell, characters, is_text, matching, only, to_numpy
from symgbic.tables.cells import ColumnReader
from symgbic.tables.doubts import ColumnSums, Spellings
from symgbic.tables.formats import find_table, is_parquet, is_workbook, read_blocks
from symgbic.tables.header import refuse_more_headers
from symgbic.tables.opening import size_of
from symgbic.tables.progress import progress_bar
from symgbic.tables.records import Chunk, Labels, Rows
from symgbic.tables.table import Block, Column, NoRows, ReadOptions, Table

__all__ = ["Chunk", "Column", "Labels", "ReadOptions", "find_table", "read_chunks"]

_TOTAL = r"^((grand |sub[- ]?)?totals?|sum|summe|gesamt)( ?\(.*\))? ?:?$"
_SUBTOTAL = r"(?i) (sub)?total$"


def read_chunks(
    paths: Sequence[Path], columns: Sequence[Column], options: ReadOptions | None = None
) -> Iterator[Chunk]:
    """The files' rows in order. A chunk is never empty and never spans two files."""
    options = options or ReadOptions()
    if options.sheet is not None and not any(map(is_workbook, paths)):
        raise InputError(f"{paths[0]} is not a workbook, so it has no sheets. Leave out --sheet.")
    if (options.columns or options.skip) and all(map(is_parquet, paths)):
        raise InputError(f"{paths[0]} has its own header. Leave out --columns and --skip.")
    if options.columns and any(map(is_workbook, paths)):
        raise InputError("--columns is for text files. Give the workbook's sheet a header instead.")
    names = [column.name for column in columns]
    others = [c for c in options.complete if options.drop_missing and c.name not in names]
    readers = [ColumnReader(column, options) for column in (*columns, *others)]
    # Every header is checked first, so that a fault in the last file does not wait for the rest.
    tables = [find_table(path, [r.column.name for r in readers], options) for path in paths]
    positions = [[table.position(r.column.name) for r in readers] for table in tables]
    spellings, log, empty = Spellings(columns), options.log, []
    log.kept, log.dropped, log.missing = 0, 0, Counter()
    with progress_bar("Reading", map(size_of, paths)) as show:
        for number, (table, wanted) in enumerate(zip(tables, positions, strict=True)):
            sums = ColumnSums()
            try:
                for cells, rows, progress in _complete_rows(table, wanted, readers):
                    values = [readers[i].read(cells[i], rows) for i in range(len(columns))]
                    chunk = Chunk(values, rows)
                    spellings.check(chunk)
                    sums.add(chunk)
                    log.kept += len(rows)
                    yield chunk
                    show(progress, number)
            except NoRows as error:
                empty.append(error)
                log.note(f"There are no rows in {table.title}.", topic="no rows")
            sums.check()
    if log.dropped and not log.kept:
        raise InputError(f"{log.notes[0]} No row is left. Fill them in, or use other columns.")
    if not log.kept:
        raise empty[0]


def _complete_rows(
    table: Table, wanted: Sequence[int], readers: Sequence[ColumnReader]
) -> Iterator[tuple[list[pa.Array], Rows, float]]:
    """Each reader's cells, less any rows that are dropped, and the share of the file read."""
    options, before = table.options, 0
    labels = {i for i, r in zip(wanted, readers, strict=True) if r.column.kind == "label"}
    for reader in readers:
        reader.decimal = options.decimal
    for block in _one_ahead(read_blocks(table, wanted, labels)):
        rows, cells = Rows(table, before, block.count), [block.columns[i] for i in wanted]
        _refuse_repeated_header(block.columns, rows)
        _refuse_totals(block.columns, {min(block.columns)} | labels, rows)
        if not before and options.skip is None and not is_parquet(table.path):
            refuse_more_headers(table, block)
        before += block.count
        if options.drop_missing:
            missing = {r.column.name: r.missing(c) for r, c in zip(readers, cells, strict=True)}
            keep = ~np.logical_or.reduce(list(missing.values()))
            options.log.missing += Counter(
                {k: int(m.sum()) + block.gaps for k, m in missing.items()}
            )
            options.log.dropped += int((~keep).sum()) + block.gaps
            if not keep.all():
                cells = [only(column, keep) for column in cells]
                rows = Rows(table, rows.before, int(keep.sum()), np.flatnonzero(keep))
        if len(rows):
            yield cells, rows, block.progress


def _one_ahead(blocks: Iterator[Block]) -> Iterator[Block]:
    """Arrow releases the interpreter's lock, so it can parse while the caller sums."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, blocks, None)
        while (block := coming.result()) is not None:
            coming = pool.submit(next, blocks, None)
            yield block


def _refuse_repeated_header(columns: dict[int, pa.Array], rows: Rows) -> None:
    same = np.ones(len(rows), dtype=bool)
    for position, cells in columns.items():
        if not is_text(cells) or cells.null_count:
            return
        same &= by_cell(partial(_equal, rows.table.names[position]), cells)
        if not same.any():
            return
    # A lone column named y may well hold y and n.
    if len(columns) > 1:
        raise InputError(
            f"The header is repeated in {rows.where(int(same.argmax()))}. Delete that row, or give "
            "each table as a file of its own."
        )


def _equal(name: str, cells: Cells) -> Array:
    same = to_numpy(pc.binary_length(cells)) == len(name.encode())
    return same & to_numpy(pc.starts_with(cells, name)) if same.any() else same


def _is_total(cells: Cells) -> Array:
    # Each of the words has a t or an s, and a look at the bytes is far quicker than a search.
    letters = characters(cells) | 32
    if not ((letters == ord("t")) | (letters == ord("s"))).any():
        return np.zeros(len(cells), bool)
    total = matching(cells, f"{_TOTAL}|{_SUBTOTAL}")
    if total.any():
        # Spreadsheets call North's subtotal "North Total". Without a North, that is just a label.
        stems = pc.replace_substring_regex(cells, _SUBTOTAL, "")
        named = to_numpy(pc.is_in(stems, value_set=cells))
        return total & (named | matching(cells, _TOTAL))
    return total


def _refuse_totals(columns: dict[int, pa.Array], headings: set[int], rows: Rows) -> None:
    """Look for "Total" in the columns that name a row, and anywhere in the last row."""
    for position, cells in columns.items():
        start = 0 if position in headings else len(rows) - 1
        cells = cells[start:]
        if is_text(cells) and not cells.null_count and (total := by_cell(_is_total, cells)).any():
            i = int(total.argmax())
            raise InputError(
                f"Column {rows.table.names[position]!r} has {cells[i].as_py()!r} in "
                f"{rows.where(start + i)}, and a row of totals would count the data twice. "
                "Delete the row or, if it is data, reword that cell."
            )
