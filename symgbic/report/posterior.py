"""The posterior, for a terminal."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from symgbic.report.columns import aligned
from symgbic.report.estimates import Estimand, estimands, meaning
from symgbic.report.evidence import MAX_GROUPS_SHOWN, WIDTH, shared_table

Fields = Mapping[str, Any]
_MEANINGS = {"centre": "centre, alpha/beta", "shrinkage": "shrinkage of the median group"}
_TERMS = {
    "likelihood": "t·θ + r A(θ) at the MLEs",
    "log_h": "log h",
    "curvature": "first-stage curvature",
    "prior": "conjugate prior at the MLEs",
    "hyper_curvature": "second-stage curvature",
    "hyperprior": "hyperprior",
    "jeffreys": "less Jeffreys's density there",
    "gaussian": "(pk/2) log 2π",
    "hyperparameters": "−(s/2) log p",
    "boundary": "boundary groups",
}


def piling(fields: Fields) -> str | None:
    if not fields["piled_on"]:
        return None
    return (
        f"The posterior piles on {' and '.join(fields['piled_on'])} in the hyperprior's region, "
        "so the results depend on that bound. Widen it."
    )


def as_text(fields: Fields, groups: Fields, details: bool) -> str:
    shown = estimands(groups, fields["scale_y"])
    words = meaning(fields["scale_y"], shown, fields["notes"].get("scale_y", ""))
    notes = [*filter(None, [words]), f"Hyperprior: {fields['hyperprior']}."]
    if fields["maximum"] is None:
        notes.append(f"The marginal likelihood has no maximum{fields['notes']['maximum'][4:]}")
    if reason := fields["notes"].get("sensitivity"):
        notes.append(f"Sensitivity: {reason.replace('None', 'undefined')}")
    blocks = (
        [f"{fields['family']}: the posterior, with {100 * fields['level']:g}% intervals"],
        [textwrap.fill(words, WIDTH) for words in [piling(fields)] if words],
        _groups(groups, shown),
        _hyperparameters(fields),
        shared_table(fields),
        _sensitivity(fields),
        *(_details(fields) if details else ()),
        [textwrap.fill(note, WIDTH, subsequent_indent="  ") for note in notes],
    )
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def _groups(groups: Fields, shown: Sequence[Estimand]) -> list[str]:
    count, lines = len(groups["group"]), []
    for each in shown:
        columns = groups["group"], groups["observations"], *each.columns.values()
        rows = zip(*(column[:MAX_GROUPS_SHOWN] for column in columns), strict=True)
        header = [f"Group's {each.name}", "observations", *each.columns]
        lines += _table(header, [(str(label), *row) for label, *row in rows])
    if count > MAX_GROUPS_SHOWN:
        lines.append(f"For the other {count - MAX_GROUPS_SHOWN:,}, give --csv FILE.")
    return lines


def _hyperparameters(fields: Fields) -> list[str]:
    extras = {"mean": fields["means"], "max. likelihood": fields["maximum"]}
    given = {title: values for title, values in extras.items() if values}
    rows = [
        (
            _MEANINGS.get(name, name),
            q["median"],
            q["lower"],
            q["upper"],
            *(x.get(name, "") for x in given.values()),
        )
        for name, q in fields["quantiles"].items()
    ]
    return _table(["Hyperparameter", "median", "lower", "upper", *given], rows)


def _sensitivity(fields: Fields) -> list[str]:
    rows = fields["sensitivity"] or []
    rivals = [x for x in ("pooled", "null") if any(row[f"log_bf_{x}"] is not None for row in rows)]
    cells = [(f"× {row['spread']:g}", *(row[f"log_bf_{x}"] for x in rivals)) for row in rows]
    header = ["Prior spread of the groups", *(f"log BF, {rival}" for rival in rivals)]
    return _table(header, cells) if rows else []


def _details(fields: Fields) -> list[list[str]]:
    complexity, terms = fields["complexity"] or {}, fields["terms"] or {}
    rows = [
        ("p_D", fields["p_D"]),
        ("DIC", fields["dic"]),
        ("stochastic, both models (44)", complexity.get("both_models")),
        ("stochastic, groups differ (45)", complexity.get("groups_differ")),
    ]
    blocks = [_table(["Complexity", ""], rows, digits=9)]
    for name, title in ("laplace", "Terms of Laplace (4)"), ("gbic_less_bic", "GBIC less BIC (47)"):
        if parts := terms.get(name):
            rows = [(_TERMS[key], value) for key, value in parts.items()]
            blocks.append(_table([title, ""], [*rows, ("total", sum(parts.values()))], digits=9))
    return blocks


def _table(header: Sequence[str], rows: Sequence[Sequence[Any]], digits: int = 5) -> list[str]:
    def shown(value: Any) -> str:
        if isinstance(value, str):
            return value
        return (
            "undefined"
            if value is None or value != value
            else f"{value:z.{_digits(value, digits)}g}"
        )

    # Least widths, so that the tables line up with each other.
    titles = [header[0].ljust(32), *(title.rjust(9) for title in header[1:])]
    return [aligned([titles, *([f"  {row[0]}", *map(shown, row[1:])] for row in rows)])]


def _digits(value: float, least: int) -> int:
    """Enough for two decimals, or a large mean would hide its interval."""
    return min(max(least, len(f"{abs(value):.0f}") + 2), 15)
