"""The check of GBIC on a data set, in words and tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from symgbic.document.display import Displayed
from symgbic.document.figures import counted, fixed
from symgbic.document.parts import Document, Section, Table, entries
from symgbic.report.evidence import Fields, error_rows

_SHOWN = 6
_APPROXIMATIONS = {"gbic": "GBIC", "laplace": "Laplace", "corrected_laplace": "Corrected Laplace"}
_CAVEAT = (
    "They describe r → ∞, so they say where the strain is and not how large the error is. Each "
    "figure is the worst group's, and each sup is over the window θ̂ ± log r / √r."
)


@dataclass(frozen=True)
class CheckReport(Displayed):
    #: The `as_dict()` of a module's `check`, to which the command adds the guaranteed interval.
    fields: Fields
    details: bool = False

    @property
    def finding(self) -> list[str]:
        claim = "GBIC cannot be trusted on these data. Use the exact value."
        if self.fields["trusted"]:
            claim = "GBIC can be trusted on these data, as an approximation to the exact evidence."
        return [claim, *self.fields["reasons"], "This does not say whether the family fits."]

    def as_dict(self) -> dict[str, Any]:
        return {**self.fields, "verdict": self.finding[0]}

    def document(self) -> Document:
        fields, title = self.fields, "Assumptions (A)–(G), with c = 1"
        values = [("Exact", fixed(fields["exact"], 6), ""), *error_rows(fields, _APPROXIMATIONS)]
        sections = [
            Section(title="What the verdict rests on", entries=entries(_grounds(fields).items())),
            Section(
                tables=[Table(("", "log evidence", "error"), values)], notes=_guarantee(fields)
            ),
            Section(title=title, lead=[_CAVEAT], entries=entries(_assumptions(fields))),
        ]
        if not self.details:
            more = "--details shows what this rests on, and assumptions (A)–(G)."
            sections = [replace(sections[1], notes=[*sections[1].notes, more])]
        return Document(sections=sections, findings=[self.finding])


def _guarantee(fields: Fields) -> list[str]:
    if ends := fields.get("guaranteed_interval"):
        low, high = (_figure(end, "+") for end in ends)
        return [f"The first stage's error is guaranteed to be between {low} and {high} nats."]
    reason = fields.get("no_guarantee")
    return [f"The first stage's error has no guaranteed interval: {reason}."] if reason else []


def _grounds(fields: Fields) -> dict[str, str]:
    rows = {"Boundary groups": _named(fields["boundary_labels"], fields["boundary_groups"])}
    if fields["beta_hat"] is None:
        rows["(α̂, β̂)"] = "does not exist"
    else:
        alpha = fields["alpha_hat"]
        values = [*(alpha if isinstance(alpha, list) else [alpha]), fields["beta_hat"]]
        shown = ("beyond floating point" if x is None else f"{x:.5g}" for x in values)
        place = "outside the hyperprior's region"
        if fields["inside"]:
            distance = fields["edge_distance"]
            far = "over 1,000" if distance is None else f"{distance:.3g}"
            place = f"inside the region, {far} posterior s.d. from its edge"
        rows["(α̂, β̂)"] = f"({', '.join(shown)}), {place}"
    if fields["actual_first_stage_error"] is not None:
        rows["First-stage error"] = (
            f"{_figure(fields['first_stage_error'], '+')} nats estimated, "
            f"{_figure(fields['actual_first_stage_error'], '+')} actual"
        )
        shares = (f"{e['group']} ({_figure(e['error'], '+')})" for e in fields["largest_errors"])
        rows["Largest shares"] = ", ".join(shares)
    return rows


def _assumptions(fields: Fields) -> Iterator[tuple[str, str]]:
    for name, entry in fields["assumptions"].items():
        if entry["strained"] is None:
            yield f"({name})", f"Not evaluated. {entry['note']}"
            continue
        side = "under" if name == "F" else "over"
        figure = _figure(entry["value"])
        if name == "F" and not fields["inside"]:
            figure = "not inside"
        yield f"({name})", f"{entry['quantity']}: {figure}"
        words = [entry["note"]] if entry["note"] else []
        if entry["strained"]:
            by = f" by {_named(entry['groups'], entry['count'])}" if entry["count"] else ""
            words.insert(0, f"Strained ({side} {entry['limit']:g}){by}.")
        if name == "G":
            words += [", ".join(f"{E} = {_figure(x)}" for E, x in fields["orders"].items()) + "."]
        if words:
            yield "", " ".join(words)


def _named(labels: Sequence[Any], count: int) -> str:
    if not count:
        return "none"
    more = f" and {count - _SHOWN:,} more" if count > _SHOWN else ""
    return f"{counted(count, 'group')}: {', '.join(map(str, labels[:_SHOWN]))}{more}"


def _figure(value: float | None, sign: str = "") -> str:
    return "infinite" if value is None else f"{value:{sign},.4g}"
