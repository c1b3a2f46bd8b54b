"""Read named columns from data files, a chunk at a time."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from symgbic.runtime.base import InputError
from symgbic.tables.arrow import Cells, characters, matching, to_numpy
from symgbic.tables.cells import ColumnReader
from symgbic.tables.delimited import read_cells
from symgbic.tables.layout import ReadOptions, find_layout
from symgbic.tables.records import Chunk, Column, Labels, Rows

__all__ = ["Chunk", "Column", "Labels", "ReadOptions", "column_names", "read_chunks"]

_DEFAULTS = ReadOptions()
_TOTAL = r"^((grand |sub[- ]?)?totals?|sum|summe|gesamt)( ?\(.*\))? ?:?$"


def read_chunks(
    paths: Sequence[Path], columns: Sequence[Column], options: ReadOptions = _DEFAULTS
) -> Iterator[Chunk]:
    """The files' rows in order. A chunk is never empty and never spans two files."""
    # Every header is checked first, so that a fault in the last file does not wait for the rest.
    layouts = [find_layout(path, [column.name for column in columns], options) for path in paths]
    positions = [[layout.position(column.name) for column in columns] for layout in layouts]
    readers = [ColumnReader(column, options.decimal) for column in columns]
    for layout, wanted in zip(layouts, positions, strict=True):
        # Files may differ in their decimal mark, but not in whether the outcome is numeric.
        readers = [ColumnReader(old.column, options.decimal, old.numeric) for old in readers]
        labels = {i for i, column in zip(wanted, columns, strict=True) if column.kind == "label"}
        for table, rows in read_cells(layout):
            _refuse_repeated_header(table, rows)
            _refuse_totals(table, {0} | labels, rows)
            values = [r.read(table[i], rows) for r, i in zip(readers, wanted, strict=True)]
            yield Chunk(values, rows)


def column_names(
    path: Path, options: ReadOptions = _DEFAULTS, holding: Sequence[str] = ()
) -> list[str]:
    """The header: the first row `holding` these names, or else the first as wide as the table."""
    return [name for name in find_layout(path, holding, options).names if name]


def _refuse_repeated_header(table: list[Cells], rows: Rows) -> None:
    same = np.ones(len(rows), dtype=bool)
    for cells, name in zip(table, rows.layout.names, strict=True):
        same &= to_numpy(pc.binary_length(cells)) == len(name.encode())
        if same.any():
            same &= to_numpy(pc.starts_with(cells, name))
        if not same.any():
            return
    # A lone column named y may well hold y and n.
    if len(table) > 1:
        raise InputError(
            f"The header is repeated in {rows.where(int(same.argmax()))}. Delete that row, or give "
            "each table as a file of its own."
        )


def _refuse_totals(table: list[Cells], headings: set[int], rows: Rows) -> None:
    """Look for "Total" in the columns that name a row, and anywhere in the last row."""
    for position, cells in enumerate(table):
        start = 0 if position in headings else len(rows) - 1
        cells = cells[start:]
        has_letters = characters(cells).max(initial=0) >= ord("A")
        if has_letters and (total := matching(cells, _TOTAL)).any():
            i = int(total.argmax())
            raise InputError(
                f"Column {rows.layout.names[position]!r} has {cells[i].as_py()!r} in "
                f"{rows.where(start + i)}, and a row of totals would count the data twice. "
                "Delete the row or, if it is data, reword that cell."
            )
