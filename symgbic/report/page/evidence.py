"""The sections on the evidence and its approximations."""

from typing import Any

from symgbic.document.figures import fixed, signed
from symgbic.document.parts import Section, Table
from symgbic.report.check import CheckReport
from symgbic.report.evidence import (
    APPROXIMATIONS,
    Fields,
    because,
    fields_of,
    footnotes,
    model_table,
)
from symgbic.report.page.parts import picture
from symgbic.report.plots.evidence import approximation_errors, errors

_MODELS = {"exact": "Groups differ", "pooled": "Groups alike", "null": "The null"}


def evidence_section(fields: Fields, null: str | None) -> Section:
    tables = [model_table(fields, _MODELS, lambda value, _: _nats(value))]
    if fields.get("log_bf_mean") is not None:
        row = ("Overall mean is not the null's", _nats(fields["log_bf_mean"]))
        tables.append(Table(("With groups free to differ", "log Bayes factor"), [row]))
    if fields["exact_error"] is None:
        notes = [f"There is no exact value, {because(fields, 'exact')}"]
    else:
        notes = footnotes(fields, null, details=False)
    return Section(title="Evidence", tables=tables, notes=notes)


def approximation_section(result: Any, check: CheckReport | None) -> Section:
    title, notes = "GBIC's error", []
    if not (found := approximation_errors(result)):
        reason = because(fields_of(result), "exact" if result.gbic is not None else "gbic")
        return Section(title=title, lead=[f"This is left out, {reason}"])
    lead = "The verdict rests on the exact value, and on none of these approximations."
    if check is not None:
        lead = " ".join(check.finding)
        if (error := check.fields["actual_first_stage_error"]) is not None:
            notes.append(
                "Laplace's method for the groups, the first stage, errs by "
                f"{_nats(error, '+')} nats. GBIC also leaves out the hyperprior, a term that does "
                "not grow with the data. The verdict on the groups uses only the exact value."
            )
    rows = [
        (label, _nats(getattr(result, name)), _nats(found.get(label), "+"))
        for name, label in APPROXIMATIONS.items()
    ]
    table = Table(("Approximation", "log evidence", "error"), rows)
    plot = picture(errors, result, "How far each approximation is from the exact value.", 2.1)
    return Section(title=title, lead=[lead], pictures=[plot], tables=[table], notes=notes)


def _nats(value: float | None, sign: str = "") -> str:
    return signed(fixed(value, 3, sign))
