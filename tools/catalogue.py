"""Rewrite the table of docs/catalogue.md, by building and measuring every catalogue family."""

from pathlib import Path
from typing import Any

import symgbic
from symgbic.source import Source
from symgbic.spec import catalogue

PAGE = Path(__file__).parent.parent / "docs" / "catalogue.md"
HEADER = """\
| Family | Description | Unknown parameters | Known quantities | MLE | C | Error in A to A‴ | in the MLE | in log C |
|---|---|---|---|---|---|---|---|---|
"""  # noqa: E501


def row(name: str) -> str:
    family = Source.of(name).family()
    unset = [q.name for q in family.known if q.name in family.constants and q.default is None]
    result = symgbic.verify(name, language="python", **dict.fromkeys(unset, 3))
    *derivatives, mle, log_C, _, _ = result["kernels"]
    cells = [
        f"`{name}`",
        family.description.replace("|", "\\|").replace("*", "\\*"),
        str(family.k),
        ", ".join(f"`{known.name}`" for known in family.known),
        *("symbolic" if result[key] else "numeric" for key in ("closed_mle", "closed_log_C")),
        *(worst(rows) for rows in (derivatives, [mle], [log_C])),
    ]
    return f"| {' | '.join(cells)} |\n"


def worst(rows: list[dict[str, Any]]) -> str:
    if any(row["error"] is None for row in rows):
        return rows[0]["status"] if len(rows) == 1 else "wrong"
    error = max(row["error"] for row in rows)
    return f"{error:.0e}" if error else "0"


if __name__ == "__main__":
    prose = PAGE.read_text("utf-8").partition("| Family |")[0]
    PAGE.write_text(prose + HEADER + "".join(map(row, catalogue.names())), "utf-8", newline="\n")
