"""Read named columns from data files, a chunk at a time."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from symgbic.runtime.base import Array, InputError
from symgbic.tables.arrow import Cells, by_cell, characters, is_text, matching, to_numpy
from symgbic.tables.cells import ColumnReader
from symgbic.tables.doubts import ColumnSums, Spellings
from symgbic.tables.formats import find_table, is_workbook, read_blocks
from symgbic.tables.progress import progress_bar
from symgbic.tables.records import Chunk, Column, Labels, Rows
from symgbic.tables.table import Block, ReadOptions

__all__ = ["Chunk", "Column", "Labels", "ReadOptions", "find_table", "read_chunks"]

_DEFAULTS = ReadOptions()
_TOTAL = r"^((grand |sub[- ]?)?totals?|sum|summe|gesamt)( ?\(.*\))? ?:?$"
_SUBTOTAL = r"(?i) (sub)?total$"


def read_chunks(
    paths: Sequence[Path], columns: Sequence[Column], options: ReadOptions = _DEFAULTS
) -> Iterator[Chunk]:
    """The files' rows in order. A chunk is never empty and never spans two files."""
    if options.sheet is not None and not any(map(is_workbook, paths)):
        raise InputError(f"{paths[0]} is not a workbook, so it has no sheets. Leave out --sheet.")
    # Every header is checked first, so that a fault in the last file does not wait for the rest.
    tables = [find_table(path, [column.name for column in columns], options) for path in paths]
    positions = [[table.position(column.name) for column in columns] for table in tables]
    readers = [ColumnReader(column, options.decimal) for column in columns]
    spellings = Spellings(columns)
    with progress_bar(paths) as show:
        for number, (table, wanted) in enumerate(zip(tables, positions, strict=True)):
            # Files may differ in their decimal mark, but not in whether the outcome is numeric.
            readers = [ColumnReader(old.column, options.decimal, old.numeric) for old in readers]
            labels = {i for i, c in zip(wanted, columns, strict=True) if c.kind == "label"}
            before, sums = 0, ColumnSums()
            for block in _one_ahead(read_blocks(table, wanted, labels)):
                rows, cells = Rows(table, before, block.count), block.columns
                _refuse_repeated_header(cells, rows)
                _refuse_totals(cells, {min(cells)} | labels, rows)
                values = [r.read(cells[i], rows) for r, i in zip(readers, wanted, strict=True)]
                chunk = Chunk(values, rows)
                spellings.check(chunk)
                sums.add(chunk)
                yield chunk
                before += block.count
                show(number, block.progress)
            sums.check()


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
