"""A module's measured errors, as a table."""

from dataclasses import dataclass
from typing import Any

from symgbic.document.display import Displayed
from symgbic.document.parts import Document, Section, Table

_ARGUMENTS = {"mle": "mean", "log_C": "(α, β)"}


@dataclass(frozen=True)
class VerificationReport(Displayed):
    fields: dict[str, Any]

    def as_dict(self) -> dict[str, Any]:
        return self.fields

    def document(self) -> Document:
        header = ("", "error", "target", "points", "status", "where")
        table = Table(header, [*map(_row, self.fields["kernels"])], align="<>>><<")
        subtitle = "the worst errors against mpmath and direct quadrature"
        return Document(self.fields["family"], subtitle, [Section(tables=[table])])


def _row(row: dict[str, Any]) -> tuple[str, ...]:
    error = "none" if row["error"] is None else f"{row['error']:.1e}"
    at = ", ".join(f"{x:.13g}" for x in row["at"])
    where = f"{_ARGUMENTS.get(row['kernel'], 'θ')} = {at}" if row["error"] != 0 and at else ""
    return row["kernel"], error, f"{row['target']:.0e}", str(row["points"]), row["status"], where
