"""A document for a terminal."""

import itertools
import textwrap
import unicodedata
from collections.abc import Sequence

from symgbic.document.parts import Document, Section, Table, Value, plain

WIDTH = 100
_GAP, _INDENT = "   ", "  "
_NARROWEST = 12


def render(document: Document) -> str:
    verdict = []
    for claim, *grounds in document.verdict:
        verdict += _wrap(claim) + _columns([(words,) for words in grounds])
    blocks = [_wrap(document.heading), verdict]
    blocks += [block for section in document.sections for block in _section(section)]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def _section(section: Section) -> list[list[str]]:
    """Blocks of lines. What stands under a title is indented."""
    tables = [*map(_table, section.tables)]
    if not section.title:
        notes = [line for note in section.notes for line in _wrap(plain(note), hang=_INDENT)]
        return [*map(_wrap, section.lead), _columns(section.shown), *tables, notes]
    lead, notes = (_columns([(x,) for x in each]) for each in (section.lead, section.notes))
    head = [section.title, *lead, *_columns(section.shown)]
    return [head, *tables, notes] if tables else [head + notes]


def _table(table: Table) -> list[str]:
    rows = [table.header, *table.rows]
    if table.align is None:
        return _columns(rows)
    cells = [[*map(plain, row)] for row in rows]
    widths = [max(map(_length, column)) for column in zip(*cells, strict=True)]
    lines = [_line(row, widths, table.align) for row in cells]
    return [*filter(None, [table.caption, *lines, table.footer])]


def _columns(rows: Sequence[Sequence[Value]]) -> list[str]:
    """Indented words and formulas. The widest column wraps until the rows fit."""
    cells = [[*map(plain, row)] for row in rows]
    widths = [min(WIDTH, max(1, *map(len, column))) for column in zip(*cells, strict=True)]
    room = WIDTH - len(_INDENT) - len(_GAP) * (len(widths) - 1)
    while sum(widths) > room and max(widths) > _NARROWEST:
        widths[widths.index(max(widths))] -= 1
    return [
        _INDENT + _line(line, widths, "<" * len(widths))
        for row in cells
        for line in itertools.zip_longest(*map(_wrap, row, widths, strict=False), fillvalue="")
    ]


def _line(cells: Sequence[str], widths: Sequence[int], align: str) -> str:
    padded = zip(cells, widths, align.ljust(len(cells), ">"), strict=True)
    return _GAP.join(f"{x:{side}{n + len(x) - _length(x)}}" for x, n, side in padded).rstrip()


def _length(text: str) -> int:
    """An accent, such as the hat of α̂, takes no room."""
    return sum(not unicodedata.combining(character) for character in text)


def _wrap(text: str, width: int = WIDTH, hang: str = "") -> list[str]:
    return textwrap.wrap(text, width, subsequent_indent=hang, break_on_hyphens=False)
