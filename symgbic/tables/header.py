"""Which of a file's first rows is its header, and whether more headers follow."""

import re
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence

from symgbic.engine.base import InputError
from symgbic.tables.missing import is_mark
from symgbic.tables.table import Block, Table

HEADER_ROWS = 100
#: Survey tools put up to two more rows under the names: the questions, and their codes.
MAX_EXTRA_ROWS = 3
#: The rows that show what a column's data look like.
SAMPLE_ROWS = 1000
#: In a column of categories, at most this share of the cells occur only once.
RARE = 0.25
_NUMBER = re.compile(r"[+\-−]?[.,]?\d[\d.,]*(e[+-]?\d+)?", re.IGNORECASE)


def find_header[AnyTable: Table](rows: Iterable[AnyTable], names: Sequence[str]) -> AnyTable | None:
    """The first row that holds `names`; failing that, the likeliest. None if all are empty."""
    candidates = []
    for row in rows:
        if names and row.holds(names):
            return row
        if any(row.names):
            candidates.append(row)
    # A title is narrower than the table below it.
    usual = statistics.mode([w for w in map(_width, reversed(candidates)) if w > 1] or [1])
    return max(candidates, key=lambda c: (c.count_held(names), _width(c) >= usual), default=None)


def refuse_more_headers(table: Table, block: Block) -> None:
    """Questions or units under the names would otherwise become groups and categories."""
    count = 0
    while count < min(MAX_EXTRA_ROWS, block.count - 1) and _is_header(block, count):
        count += 1
    if count:
        shown = ", ".join(filter(None, (cells[0].as_py() for cells in block.columns.values())))
        raise InputError(
            f"The header seems to go on to {table.where(count)}: {shown[:80]!r} is unlike the rows "
            f"below. To leave out {'that row' if count == 1 else f'those {count} rows'}, give "
            f"--skip {count}; to read every row as data, --skip 0."
        )


def _is_header(block: Block, row: int) -> bool:
    """No cell is a number or recurs, and some are out of place in their columns."""
    if any(_NUMBER.fullmatch(cells[row].as_py()) for cells in block.columns.values()):
        return False
    signs = 0
    for cells in block.columns.values():
        cell, *below = cells[row : row + SAMPLE_ROWS].to_pylist()
        if cell.startswith('{"ImportId"'):  # Qualtrics
            return True
        if cell and cell in below:
            return False
        data = Counter(filter(None, below))
        rare = [text for text, n in data.items() if n == 1 and not _NUMBER.fullmatch(text)]
        # The rows just below may be headers too.
        rare = [text for text in rare if text not in below[: MAX_EXTRA_ROWS - 1 - row]]
        usual = [len(text) for text, n in data.items() if n > 1 or _NUMBER.fullmatch(text)]
        if cell and usual and len(rare) <= RARE * data.total() and not is_mark(cell):
            # A question is longer than its answers.
            signs += 1 + (" " in cell and len(cell) > 2 * max(usual))
    return signs >= 2


def _width(row: Table) -> int:
    return max(i for i, name in enumerate(row.names, start=1) if name)
