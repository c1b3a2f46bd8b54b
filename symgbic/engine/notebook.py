"""Results as tables for a notebook."""

import html
from collections.abc import Mapping, Sequence
from typing import Any

NOTEBOOK_ROWS = 30


def html_table(caption: str, rows: Sequence[Mapping[str, Any]], total: int | None = None) -> str:
    """The first rows, of `total` if they are not all given. Every cell is escaped."""

    def shown(value: object) -> str:
        if isinstance(value, list | tuple):
            return ", ".join(map(shown, value))
        if isinstance(value, float):
            return f"{value:z.4f}" if 100 <= abs(value) < 1e11 else f"{value:z.6g}"
        return "—" if value is None else html.escape(str(value))

    if (count := total or len(rows)) > NOTEBOOK_ROWS:
        caption += f" (the first {NOTEBOOK_ROWS} of {count:,})"
    head = "".join(f"<th>{shown(name)}</th>" for name in (rows[0] if rows else ()))
    body = "".join(
        f"<tr>{''.join(f'<td>{shown(x)}</td>' for x in row.values())}</tr>"
        for row in rows[:NOTEBOOK_ROWS]
    )
    # The classes stop a notebook from reading dollar signs as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{shown(caption)}</b></p>'
        f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def html_fields(caption: str, result: Any, names: Sequence[str]) -> str:
    """A row for each field, with the reason for one that does not exist."""
    notes = getattr(result, "notes", {})
    rows = [{"field": name, "value": notes.get(name, getattr(result, name))} for name in names]
    return html_table(caption, rows)
