"""A module's measured errors, as a table."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from symgbic.document.display import Displayed
from symgbic.document.parts import Document, Section, Table

#: Any other function takes θ.
_ARGUMENTS = {
    "mle": "mean",
    "log_C": "(α, β)",
    "logpdf": "(y, θ, known)",
    "log_marginal": "(t, r, α, β)",
    "log_marginal_gradient": "(t, r, α, β)",
}


@dataclass(frozen=True)
class VerificationReport(Displayed):
    fields: dict[str, Any]

    def as_dict(self) -> dict[str, Any]:
        return self.fields

    def document(self) -> Document:
        header = ("", "error", "target", "points", "status", "where")
        table = Table(header, [*map(_row, self.fields["kernels"])], align="<>>><<")
        subtitle = "the worst errors against mpmath and direct quadrature"
        if language := self.fields.get("language"):
            subtitle = f"the worst errors against mpmath, with --language {language}"
        notes = [*left_out(self.fields.get("missing", {}))]
        return Document(self.fields["family"], subtitle, [Section(tables=[table], notes=notes)])


def left_out(missing: dict[str, str]) -> Iterator[str]:
    """A sentence for each cause, from why each function is not in a file."""
    for cause in dict.fromkeys(missing.values()):
        names = ", ".join(name for name in missing if missing[name] == cause)
        yield f"Left out, because {cause}: {names}."


def _row(row: dict[str, Any]) -> tuple[str, ...]:
    error = "none" if row["error"] is None else f"{row['error']:.1e}"
    at = ", ".join(f"{x:.13g}" for x in row["at"])
    arguments = _ARGUMENTS.get(row["kernel"].removeprefix("grad "), "θ")
    where = f"{arguments} = {at}" if row["error"] != 0 and at else ""
    return row["kernel"], error, f"{row['target']:.0e}", str(row["points"]), row["status"], where
