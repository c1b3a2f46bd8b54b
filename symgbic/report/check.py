"""The check of GBIC on a data set, for a terminal."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from symgbic.report.evidence import WIDTH

Fields = Mapping[str, Any]
_SHOWN = 6


def verdict(fields: Fields) -> str:
    if fields["trusted"]:
        return "GBIC can be trusted on these data."
    return "GBIC cannot be trusted on these data. Use the exact value."


def as_text(fields: Fields) -> str:
    blocks = (
        [f"Verdict: {verdict(fields)}", *(_wrapped(reason) for reason in fields["reasons"])],
        ["What the verdict rests on", *_grounds(fields)],
        _values(fields),
        ["Assumptions (A)–(G), with c = 1", _wrapped(_CAVEAT), *_assumptions(fields)],
    )
    return "\n\n".join("\n".join(lines) for lines in blocks)


_CAVEAT = (
    "They describe r → ∞, so they say where the strain is and not how large the error is. Each "
    "figure is the worst group's, and each sup is over the window θ̂ ± log r / √r."
)


def _grounds(fields: Fields) -> list[str]:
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
    return [
        _wrapped(text, f"  {label}".ljust(22 + label.count("̂"))) for label, text in rows.items()
    ]


def _values(fields: Fields) -> list[str]:
    lines = [f"{'':<21} {'log evidence':>19} {'error':>13}"]
    labels = {"exact": "Exact", "gbic": "GBIC", "laplace": "Laplace"}
    for name, label in (labels | {"corrected_laplace": "Corrected Laplace"}).items():
        value = fields[name]
        shown = "undefined" if value is None else f"{value:z.6f}"
        gap = "" if value is None or name == "exact" else f"{value - fields['exact']:+z.4f}"
        lines.append(f"  {label:<19} {shown:>19} {gap:>13}".rstrip())
    return lines


def _assumptions(fields: Fields) -> list[str]:
    lines = []
    for name, entry in fields["assumptions"].items():
        head = f"  ({name})".ljust(8)
        if entry["strained"] is None:
            lines.append(_wrapped(f"Not evaluated. {entry['note']}", head))
            continue
        side = "under" if name == "F" else "over"
        figure = _figure(entry["value"])
        if name == "F" and not fields["inside"]:
            figure = "not inside"
        lines.append(_wrapped(f"{entry['quantity']}: {figure}", head))
        words = [entry["note"]] if entry["note"] else []
        if entry["strained"]:
            by = f" by {_named(entry['groups'], entry['count'])}" if entry["count"] else ""
            words.insert(0, f"Strained ({side} {entry['limit']:g}){by}.")
        if name == "G":
            words += [", ".join(f"{E} = {_figure(x)}" for E, x in fields["orders"].items()) + "."]
        if words:
            lines.append(_wrapped(" ".join(words), " " * 8))
    return lines


def _named(labels: Sequence[Any], count: int) -> str:
    if not count:
        return "none"
    more = f" and {count - _SHOWN:,} more" if count > _SHOWN else ""
    return f"{count:,} group{'s' * (count > 1)}: {', '.join(map(str, labels[:_SHOWN]))}{more}"


def _figure(value: float | None, sign: str = "") -> str:
    return "infinite" if value is None else f"{value:{sign},.4g}"


def _wrapped(text: str, head: str = "  ") -> str:
    indent = " " * (len(head) - head.count("̂"))
    return textwrap.fill(text, WIDTH, initial_indent=head, subsequent_indent=indent)
