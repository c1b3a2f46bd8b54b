"""A document for a terminal."""

import itertools
import textwrap
from collections.abc import Sequence

from symgbic.report.document import Document, Value, plain

WIDTH = 100
_GAP = "   "
_NARROWEST = 12


def render(document: Document) -> str:
    lines = _wrap(document.heading, WIDTH)
    for section in document.sections:
        lines += ["", section.title, *_columns(section.shown)]
        for table in section.tables:
            lines += ["", *_columns([table.header, *table.rows])]
        if section.tables and section.notes:
            lines.append("")
        lines += _columns([(note,) for note in section.notes])
    return "\n".join(lines)


def _columns(rows: Sequence[Sequence[Value]]) -> list[str]:
    """Aligned cells. The widest column wraps until the rows fit."""
    cells = [[*map(plain, row)] for row in rows]
    widths = [min(WIDTH, max(1, *map(len, column))) for column in zip(*cells, strict=True)]
    room = WIDTH - 2 - len(_GAP) * (len(widths) - 1)
    while sum(widths) > room and max(widths) > _NARROWEST:
        widths[widths.index(max(widths))] -= 1
    return [
        ("  " + _GAP.join(map(str.ljust, line, widths, strict=True))).rstrip()
        for row in cells
        for line in itertools.zip_longest(*map(_wrap, row, widths, strict=True), fillvalue="")
    ]


def _wrap(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, width, break_on_hyphens=False)
