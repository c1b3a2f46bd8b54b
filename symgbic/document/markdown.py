"""A document for a notebook, with formulas between dollar signs."""

import re
from collections.abc import Sequence

from symgbic.document.formulas import pieces
from symgbic.document.parts import Document, Value, inlines

_MARKUP = re.compile(r"[\\`*_\[\]<>&|~#$]|^[-+=]|(?<=^\d)[.)]")


def render(document: Document) -> str:
    blocks = [f"### {_escape(document.heading)}"] if document.heading else []
    blocks += (_escape(" ".join(finding)) for finding in document.verdict)
    for section in document.sections:
        entries = [
            f"- {_set(label)} &emsp; {_set(value, display=True)}" for label, value in section.shown
        ]
        blocks += [section.title and f"#### {_escape(section.title)}", *map(_escape, section.lead)]
        blocks.append("\n".join(entries))
        for table in section.tables:
            rule = "|---" * len(table.header) + "|"
            grid = "\n".join([_row(table.header), rule, *map(_row, table.rows)])
            blocks += [_escape(table.caption), grid, _escape(table.footer)]
        blocks += map(_set, section.notes)
    return "\n\n".join(filter(None, blocks))


def _row(cells: Sequence[Value]) -> str:
    # A bar ends a cell even inside a formula.
    return "| " + " | ".join(re.sub(r"(?<!\\)\|", r"\\vert{}", _set(x)) for x in cells) + " |"


def _set(value: Value, display: bool = False) -> str:
    style = r"\displaystyle " * display
    return "".join(
        _escape(x) if isinstance(x, str) else " ".join(f"${style}{y.strip()}$" for y in pieces(x))
        for x in inlines(value)
    )


def _escape(text: str) -> str:
    # A notebook finds mathematics after Markdown has run, so only an element can guard a dollar.
    return _MARKUP.sub(
        lambda found: r"<span>\$</span>" if found[0] == "$" else "\\" + found[0],
        re.sub(r"\s+", " ", text),
    )
