"""Which of a file's first rows is its header."""

import statistics
from collections.abc import Iterable, Sequence
from typing import TypeVar

from symgbic.tables.table import Table

HEADER_ROWS = 100

AnyTable = TypeVar("AnyTable", bound=Table)


def find_header(rows: Iterable[AnyTable], names: Sequence[str]) -> AnyTable | None:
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


def _width(row: Table) -> int:
    return max(i for i, name in enumerate(row.names, start=1) if name)
