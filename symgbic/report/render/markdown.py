"""A document for a notebook, with formulas between dollar signs."""

import re
from collections.abc import Sequence

from symgbic.report.document import Document, Value, inlines
from symgbic.report.render.formulas import pieces

_MARKUP = re.compile(r"[\\`*_\[\]<>&|~#$]|^[-+=]|(?<=^\d)[.)]")


def render(document: Document) -> str:
    blocks = [f"### {_escape(document.heading)}"]
    for section in document.sections:
        entries = [
            f"- {_set(label)} &emsp; {_set(value, display=True)}" for label, value in section.shown
        ]
        blocks += [f"#### {_escape(section.title)}", "\n".join(entries)]
        for table in section.tables:
            rule = "|---" * len(table.header) + "|"
            blocks.append("\n".join([_row(table.header), rule, *map(_row, table.rows)]))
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
