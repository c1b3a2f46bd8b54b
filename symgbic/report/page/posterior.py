"""The sections on what follows if the groups differ."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from symgbic.document.figures import fixed
from symgbic.document.parts import Section, Table
from symgbic.report.estimates import Estimand, estimands, meaning
from symgbic.report.evidence import Fields, central_95, verdict
from symgbic.report.page.parts import HEIGHT, WIDTH, picture, signed
from symgbic.report.plots.evidence import sensitivity
from symgbic.report.plots.groups import MAX_LABELLED, estimates, shrinkage
from symgbic.report.plots.hyperparameters import heterogeneity
from symgbic.report.posterior import piling

ESTIMATES, HETEROGENEITY = "Estimates", "How much the groups differ"
SENSITIVITY = "Sensitivity to the prior"
#: These keep the page small, whatever the data.
_MAX_COMPONENTS, _EXTREMES, _LONGEST_LABEL = 4, 10, 200
#: In inches, which is room for one label.
_ROW_HEIGHT = 0.19
_NAMES = {"shrinkage": "shrinkage", "alpha": "α", "beta": "β", "centre": "centre"}


def estimates_section(posterior: Any, fields: Fields, spec: Fields) -> Section:
    groups, scale = posterior.groups, posterior.scale_y
    count, shown = len(groups["group"]), estimands(groups, scale)
    level = f"{100 * posterior.level:g}%"
    height = max(HEIGHT, 1 + _ROW_HEIGHT * count) if count <= MAX_LABELLED else HEIGHT
    caption = f"The groups in order of their posterior medians, with {level} intervals."
    names = [_opening(each, fields, spec) for each in shown[:_MAX_COMPONENTS]]
    pictures = [
        picture(estimates, posterior, name + caption, height, component=j)
        for j, name in enumerate(names, 1)
    ]
    if len(shown) == 1 and count > 1:
        caption = "The farther a group is from the dashed line, the more it was shrunk."
        pictures.append(picture(shrinkage, posterior, caption, min(height, WIDTH)))
    lead = (
        "A group's raw estimate uses its own data alone. Beside it is the posterior median if "
        "the groups differ: the less data a group has, the more it is drawn toward the others."
    )
    notes = [f"{meaning(posterior, shown)} n counts the group's observations.".strip()]
    if count != fields["groups"]:
        notes.append("A row that stands for several equal groups is shown once.")
    if len(shown) > _MAX_COMPONENTS:
        notes.append(f"The first {_MAX_COMPONENTS} of {len(shown)} quantities are shown.")
    if count > MAX_LABELLED or len(shown) > _MAX_COMPONENTS:
        notes.append("The command symgbic posterior can write the whole table.")
    tables = [_groups(groups, *pair, level) for pair in zip(shown, names, strict=False)]
    return Section(title=ESTIMATES, lead=[lead], pictures=pictures, tables=tables, notes=notes)


def maxima_section(fields: Fields) -> Section:
    """In place of the estimates, for a general model."""
    lead = "Shrunken estimates need a conjugate prior, and this model states its own."
    each = fields.get("estimates", {"groups": {}})["groups"]
    shown = dict(itertools.islice(each.items(), MAX_LABELLED))
    if not (names := next(filter(None, shown.values()), None)):
        return Section(title=ESTIMATES, lead=[lead])
    rows = [
        (_label(label), *(_figures([found[x]])[0] if found else "none" for x in names))
        for label, found in shown.items()
    ]
    which = "each group" if len(shown) == len(each) else f"the first {len(shown)} groups"
    caption = f"Maximum likelihood estimates for {which}."
    return Section(title=ESTIMATES, lead=[lead], tables=[Table(("Group", *names), rows, caption)])


def heterogeneity_section(posterior: Any) -> Section:
    found, level = posterior.quantiles, f"{100 * posterior.level:g}%"
    lower, median, upper = _figures([100 * x for x in found["shrinkage"].values()], 2)
    lead = (
        f"If the groups differ, one of median size is shrunk {median}% of the way to the common "
        f"centre ({level} interval {lower}% to {upper}%). Near 0% each group stands alone, and "
        "near 100% they are all alike."
    )
    rows = []
    for name, each in reversed(found.items()):
        stem = name.rstrip("0123456789")
        rows.append(_interval(f"{_NAMES[stem]} {name.removeprefix(stem)}", [*each.values()]))
    tables = [Table(("Quantity", "median", f"{level} interval"), rows)]
    if posterior.shared:
        rows = [_interval(name, central_95(each)) for name, each in posterior.shared.items()]
        tables.append(Table(("Shared by all groups", "median", "95% interval"), rows))
    note = (
        "The prior of a group's θ acts like earlier data of size β whose mean, the centre, is "
        "α / β. The shrinkage is β / (β + m), where m is the median group's size."
    )
    plot = picture(heterogeneity, posterior, "The posterior of the heterogeneity.")
    leads = [lead, *piling(posterior)]
    return Section(title=HETEROGENEITY, lead=leads, pictures=[plot], tables=tables, notes=[note])


def sensitivity_section(posterior: Any, fields: Fields) -> Section:
    rows = posterior.sensitivity
    rivals = {"log_bf_pooled": "against one θ", "log_bf_null": "against the null"}
    rivals = {name: label for name, label in rivals.items() if fields[name] is not None}
    cells = [
        (
            f"× {row['spread']:g}" + " (as used)" * (row["spread"] == 1),
            *(signed(fixed(row[x], 2)) for x in rivals),
        )
        for row in rows
    ]
    defined = [row for row in rows if row["log_bf_pooled"] is not None]
    verdicts = {row["spread"]: verdict({**fields, **row}) for row in defined}
    changes = [
        f"At × {' and × '.join(f'{x:g}' for x in verdicts if verdicts[x] == words)}: "
        f"{words[0].lower()}{words[1:]}"
        for words in dict.fromkeys(verdicts.values())
        if words != verdicts[1]
    ]
    span = f"from {min(verdicts):g} to {max(verdicts):g} times the one used"
    if changes:
        lead = " ".join(["The verdict changes with the prior spread of the groups.", *changes])
    elif len(verdicts) > 1:
        lead = f"The verdict is the same at each prior spread tried, {span}."
    else:
        lead = "The prior spread of the groups cannot be varied under this hyperprior."
    notes = ["Multiplying the spread divides (α, β) by the square of the multiple."]
    if len(defined) < len(rows):
        notes.append(posterior.notes["sensitivity"].replace("None", "undefined"))
    caption = "Above 1 is evidence that the groups differ, and below −1 that they are alike."
    plot = picture(sensitivity, posterior, caption)
    table = Table(("Prior spread", *rivals.values()), cells, "Log Bayes factors.")
    return Section(title=SENSITIVITY, lead=[lead], pictures=[plot], tables=[table], notes=notes)


def _opening(estimand: Estimand, fields: Fields, spec: Fields) -> str:
    """The opening of a caption, which says what is estimated."""
    name, psi = estimand.name, spec.get("psi")
    if estimand.of_y and "categories" in fields:
        name = f"share of “{_label(fields['categories'][estimand.index])}”"
    elif not estimand.of_y and isinstance(psi, list):
        name += f", {psi[estimand.index]}"
    elif not estimand.of_y and isinstance(psi, str) and name.endswith("statistic"):
        name = f"mean of {psi}"
    return f"The {name}. "


def _groups(groups: Fields, estimand: Estimand, caption: str, level: str) -> Table:
    order = np.argsort(-estimand.columns["median"], kind="stable")
    if cut := len(order) > MAX_LABELLED:
        caption += f"The {_EXTREMES} highest and lowest of {len(order):,} groups."
        order = np.r_[order[:_EXTREMES], order[-_EXTREMES:]]
    columns = [column[order] for column in estimand.columns.values()]
    widths = columns[3] - columns[2]
    rows = []
    for i, *values in zip(order, *columns, strict=True):
        raw, estimate, lower, upper = _figures(values, 2, float(np.median(widths)) / 3)
        size = f"{groups['observations'][i]:,.15g}"
        rows.append((_label(groups["group"][i]), size, raw, estimate, f"{lower} to {upper}"))
    if cut:
        rows.insert(_EXTREMES, ("⋮", "", "", "", ""))
    return Table(("Group", "n", "raw", "median", f"{level} interval"), rows, caption)


def _interval(name: str, quantiles: Sequence[float]) -> tuple[str, str, str]:
    lower, median, upper = _figures(quantiles)
    return name, median, f"{lower} to {upper}"


def _figures(values: Sequence[float], digits: int = 3, width: float | None = None) -> list[str]:
    """With `digits` digits of `width`; without one, each has its own, and shows their range."""

    def shown(value: float) -> str:
        if not math.isfinite(value):
            return "undefined" if math.isnan(value) else "∞" if value > 0 else "−∞"
        scale = width or min(abs(value), max(values) - min(values) or math.inf)
        last = math.floor(math.log10(scale)) + 1 - digits if 0 < scale < math.inf else 0
        if 1e-6 < abs(value) / 10.0**last < 0.5:
            return signed(f"{value:.1g}")  # It would round to a 0 that it is not.
        if last >= -7 and abs(value) < 1e12:
            return signed(f"{value:z,.{max(-last, 0)}f}")
        first = math.floor(math.log10(abs(value))) if value else last
        return signed(f"{value:z.{min(max(first - last, 1), 15)}e}")

    return [*map(shown, values)]


def _label(label: Any) -> str:
    text = str(label)
    return text if len(text) <= _LONGEST_LABEL else f"{text[:_LONGEST_LABEL]}…"
