"""The sections on the evidence and its approximations."""

from typing import Any

from symgbic.document.parts import Table
from symgbic.report import check
from symgbic.report.evidence import APPROXIMATIONS, Fields, fixed, footnotes
from symgbic.report.page.parts import Part, picture, signed
from symgbic.report.plots.evidence import approximation_errors, errors

_MODELS = {"exact": "A θ for each group", "pooled": "One common θ", "null": "The null"}


def evidence_part(fields: Fields, null: str | None) -> Part:
    rows = []
    for name, label in _MODELS.items():
        value, log_bf = fields[name], fields.get(f"log_bf_{name}")
        if name == "exact" or value is not None or log_bf is not None:
            against = "" if name == "exact" else _nats(log_bf)
            rows.append((label, _nats(value), against))
    tables = [Table(("Model", "log evidence", "log Bayes factor"), rows)]
    if fields["exact"] is None and fields["log_bf_pooled"] is not None:
        factors = [(label.lower(), against) for label, _, against in rows[1:]]
        tables = [Table((f"{_MODELS['exact']}, against", "log Bayes factor"), factors)]
    if fields["exact_error"] is None:
        notes = [f"There is no exact value{fields['notes']['exact'].removeprefix('None')}"]
    else:
        notes = footnotes(fields, null)
    return Part("Evidence", tables=tables, notes=notes)


def approximation_part(result: Any, checked: Any) -> Part:
    """`checked` is the result of `check`, where there is one."""
    title = "GBIC's error"
    if not (found := approximation_errors(result)):
        reason = result.notes["exact" if result.gbic is not None else "gbic"]
        return Part(title, [f"This is left out{reason.removeprefix('None')}"])
    lead = ["The verdict rests on the exact value, and on none of these approximations."]
    rows = [
        (label, _nats(getattr(result, name)), _nats(found.get(label), "+"))
        for name, label in APPROXIMATIONS.items()
    ]
    notes = []
    if checked is not None:
        lead = [" ".join([check.verdict(checked.as_dict()), *checked.reasons])]
        if checked.actual_first_stage_error is not None:
            notes.append(
                "Laplace's method for the groups' θ, the first stage, errs by "
                f"{_nats(checked.actual_first_stage_error, '+')} nats. GBIC also leaves out the "
                "hyperprior, a term that does not grow with the data. The verdict on the groups "
                "uses only the exact value."
            )
    return Part(
        title,
        lead,
        [picture(errors, result, "How far each approximation is from the exact value.", 2.1)],
        [Table(("Approximation", "log evidence", "error"), rows)],
        notes,
    )


def _nats(value: float | None, sign: str = "") -> str:
    return "undefined" if value is None else signed(fixed(value, 3, sign))
