"""A general model's evidence, in words and tables."""

import textwrap
from collections.abc import Mapping
from typing import Any

from symgbic.report import evidence
from symgbic.report.evidence import WIDTH, Fields

_VALUES = {"exact": "Exact", "pooled": "Pooled", "null": "Null"} | evidence.APPROXIMATIONS


def is_binary(model: Any) -> bool:
    return model.binary and not model.known


def verdict(fields: Fields, binary: bool) -> str:
    if fields["log_bf_pooled"] is None:
        return f"There is none, {fields['notes']['log_bf_pooled'].removeprefix('None, ')}"
    return evidence.verdict(fields, binary)


def as_text(fields: Fields, binary: bool, null: Mapping[str, float] | None) -> str:
    if fields["log_bf_pooled"] is not None:
        lines = [evidence.as_text(fields, binary, None if null is None else _assigned(null))]
    else:
        lines = [f"{fields['family']}: {fields['groups']:,} groups", ""]
        lines += [textwrap.fill(f"Verdict: {verdict(fields, binary)}", WIDTH), ""]
        for name, label in _VALUES.items():
            value = fields["notes"][name] if fields[name] is None else f"{fields[name]:.6f}"
            lines.append(textwrap.fill(f"{label:<9}{value}", WIDTH, subsequent_indent=" " * 9))
    if fields["hyperparameters"] is not None:
        lines.append(f"Fitted hyperparameters: {_assigned(fields['hyperparameters'])}.")
    return "\n".join(lines)


def _assigned(values: Mapping[str, float]) -> str:
    return ", ".join(f"{name} = {value:z.6g}" for name, value in values.items())
