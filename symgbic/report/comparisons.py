"""What people ask next, in words and tables that the text and the page share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from symgbic.document.figures import fixed, interval_name
from symgbic.document.parts import Table
from symgbic.report.estimates import Estimand, figures, shortened
from symgbic.report.wording import DEPARTURES

_ENDS = ("lower", "median", "upper")
#: A chance is shown to no more digits than the draws give.
_LEAST_CHANCE = 0.001


def spread_in_words(posterior: Any) -> list[str]:
    """τ as people say it."""
    if (typical := posterior.typical) is None or len(posterior.groups["group"]) == 1:
        return []
    by, (middle, ends) = DEPARTURES[typical["kind"]], interval_cells(typical)
    words = "If the groups differ, they typically lie above or below the overall level by"
    if not typical["capped"]:
        return [f"{words} {by}{middle} ({interval_name(posterior.level)} {ends})."]
    return [
        f"{words} more than {by}{figures([typical['lower']])[0]}. They spread more widely than "
        "this family's prior can, so do not rely on the overall level or on a new group's interval."
    ]


def population_table(posterior: Any, shown: Sequence[Estimand]) -> Table | None:
    rows = [
        (label.format(each.name), *interval_cells(found, each.index))
        for label, found in (
            ("overall {}", posterior.overall),
            ("{} in a new group", posterior.new_group),
        )
        for each in shown
        if each.of_y and found
    ]
    if typical := posterior.typical:
        rows.append((f"typical {typical['kind']}", *interval_cells(typical)))
    if posterior.spread:
        rows.append(("τ, the groups' spread", *interval_cells(posterior.spread)))
    return all_groups([*rows, *shared_rows(posterior)], posterior.level)


def shared_rows(posterior: Any) -> list[tuple[str, str, str]]:
    return [(f"{name}, shared by all", *interval_cells(x)) for name, x in posterior.shared.items()]


def all_groups(rows: Sequence[Sequence[str]], level: float) -> Table | None:
    return Table(("All groups", "median", interval_name(level)), rows) if rows else None


def chance_titles(margin: float | None) -> dict[str, str]:
    """The probabilities that a contrast has, and their columns' titles."""
    within = {} if margin is None else {"probability_within": f"P(within {margin:g})"}
    return {"probability_greater": "P(greater)"} | within


def contrast_table(posterior: Any, estimand: Estimand, group: str, most: int) -> Table:
    """For the first `most` groups."""
    found, j, interval = posterior.contrasts[:most], estimand.index, interval_name(posterior.level)
    ends = ["difference", *["ratio"] * all(each["ratio"] for each in found)]
    chances = chance_titles(posterior.margin)
    rows = [
        (
            shortened(each["group"]),
            *(cell for end in ends for cell in interval_cells(each[end], j)),
            *(chance(np.ravel(each[name])[j]) for name in chances),
        )
        for each in found
    ]
    header = (group, *(x for end in ends for x in (end, interval)), *chances.values())
    return Table(header, rows, f"The {estimand.name}, against {shortened(posterior.versus)}.")


def contrast_notes(posterior: Any) -> list[str]:
    if posterior.versus is None:
        return []
    if posterior.contrasts is None:
        return [f"The groups are not compared, because {posterior.reasons['contrasts']}."]
    words = f"P(greater) is the chance that a group is above {shortened(posterior.versus)}"
    if posterior.margin is not None:
        words += f", and P(within {posterior.margin:g}) that they differ by less than that margin"
    return [f"{words}. Like every estimate here, this takes it that the groups differ."]


def with_contrasts(posterior: Any) -> dict[str, list[Any]]:
    """The table of groups, with any contrasts as more columns. The reference's are empty."""
    table = {name: column.tolist() for name, column in posterior.groups.items()}
    if not posterior.contrasts:
        return table
    place, width = table["group"].index(posterior.versus), np.size(posterior.overall["median"])
    columns = {
        f"{name}{'' if end == 'median' else f'_{end}'}": [
            each[name][end] if each[name] else np.full(width, np.nan).squeeze()
            for each in posterior.contrasts
        ]
        for name in ("difference", "ratio")
        for end in ("median", "lower", "upper")
    }
    for name in chance_titles(posterior.margin):
        columns[name] = [each[name] for each in posterior.contrasts]
    for name, values in columns.items():
        filled = np.insert(np.reshape(values, (-1, width)), place, np.nan, 0).T.tolist()
        table |= {f"{name}{j if width > 1 else ''}": x for j, x in enumerate(filled, 1)}
    return table


def rivals(rows: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """The Bayes factors of `sensitivity` that verdicts rest on, and what each is for."""
    names = {
        "log_bf_pooled": "groups differ",
        "log_bf_mean": "overall mean is not the null's",
        "log_bf_null": "against the null",
    }
    found = {x: words for x, words in names.items() if any(row[x] is not None for row in rows)}
    if "log_bf_mean" in found:
        found.pop("log_bf_null", None)
    return found


def setting(row: Mapping[str, Any]) -> str:
    """A row's scale or, for a hyperprior that has none, the multiple of its spread."""
    return f"× {row['spread']:g}" if row["scale"] is None else f"{row['scale']:g}"


def setting_name(rows: Sequence[Mapping[str, Any]]) -> str:
    return "prior spread of the groups" if rows[0]["scale"] is None else "scale of the prior"


def sensitivity_table(rows: Sequence[Mapping[str, Any]]) -> Table:
    names = rivals(rows)
    cells = [
        (setting(row) + " (as used)" * (row["spread"] == 1), *(fixed(row[x], 2) for x in names))
        for row in rows
    ]
    return Table((setting_name(rows).capitalize(), *names.values()), cells, "Log Bayes factors.")


def interval_cells(interval: Mapping[str, Any], column: int = 0) -> tuple[str, str]:
    lower, median, upper = figures([np.ravel(interval[end])[column] for end in _ENDS])
    return median, f"{lower} to {upper}"


def chance(value: float) -> str:
    if _LEAST_CHANCE <= value <= 1 - _LEAST_CHANCE:
        return f"{value:.3f}"
    return f"<{_LEAST_CHANCE}" if value < _LEAST_CHANCE else f">{1 - _LEAST_CHANCE}"
