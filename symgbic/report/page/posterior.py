"""The sections on what follows if the groups differ."""

import itertools
from dataclasses import replace
from typing import Any

import numpy as np

from symgbic.document.figures import interval_name, signed
from symgbic.document.parts import Section, Table, plain
from symgbic.report import comparisons
from symgbic.report.estimates import Columns, Estimand, estimands, figures, meaning, shortened
from symgbic.report.evidence import Fields, band, verdict
from symgbic.report.page.parts import HEIGHT, WIDTH, picture
from symgbic.report.plots.evidence import sensitivity
from symgbic.report.plots.groups import MAX_LABELLED, estimates, shrinkage
from symgbic.report.plots.hyperparameters import heterogeneity
from symgbic.report.posterior import piling
from symgbic.report.wording import Wording

ESTIMATES, HETEROGENEITY = "Estimates", "How much the groups differ"
SENSITIVITY = "Sensitivity to the prior"
#: These keep the page small, whatever the data.
_MAX_COMPONENTS, _EXTREMES = 4, 10
#: In inches, which is room for one label.
_ROW_HEIGHT = 0.19


def estimates_section(posterior: Any, fields: Fields, spec: Fields, columns: Columns) -> Section:
    groups = posterior.groups
    count, shown = len(groups["group"]), estimands(posterior, columns)
    level = f"{100 * posterior.level:g}%"
    height = max(HEIGHT, 1 + _ROW_HEIGHT * count) if count <= MAX_LABELLED else HEIGHT
    caption = f"The groups in order of their posterior medians, with {level} intervals."
    names = [_opening(each, spec) for each in shown[:_MAX_COMPONENTS]]
    pictures = [
        picture(estimates, posterior, name + caption, height, component=j, names=columns)
        for j, name in enumerate(names, 1)
    ]
    if len(shown) == 1 and count > 1:
        caption = "The farther a group is from the dashed line, the more it was shrunk."
        pictures.append(picture(shrinkage, posterior, caption, min(height, WIDTH), names=columns))
    lead = (
        "A group's raw estimate uses its own data alone. Beside it is the posterior median if "
        "the groups differ: the less data a group has, the more it is drawn toward the others."
    )
    notes = [f"{meaning(posterior, shown, columns)} n counts the group's observations.".strip()]
    if count != fields["groups"]:
        notes.append("A row that stands for several equal groups is shown once.")
    if len(shown) > _MAX_COMPONENTS:
        notes.append(f"The first {_MAX_COMPONENTS} of {len(shown)} quantities are shown.")
    if count > MAX_LABELLED or len(shown) > _MAX_COMPONENTS:
        notes.append("The command symgbic posterior can write the whole table.")
    tables = [
        _groups(groups, *pair, level, columns.group) for pair in zip(shown, names, strict=False)
    ]
    return Section(title=ESTIMATES, lead=[lead], pictures=pictures, tables=tables, notes=notes)


def maxima_section(fields: Fields) -> Section:
    """In place of the estimates, for a general model."""
    lead = "Shrunken estimates need a conjugate prior, and this model states its own."
    each = fields.get("estimates", {"groups": {}})["groups"]
    shown = dict(itertools.islice(each.items(), MAX_LABELLED))
    if not (names := next(filter(None, shown.values()), None)):
        return Section(title=ESTIMATES, lead=[lead])
    rows = [
        (shortened(label), *(figures([found[x]])[0] if found else "none" for x in names))
        for label, found in shown.items()
    ]
    which = "each group" if len(shown) == len(each) else f"the first {len(shown)} groups"
    caption = f"Maximum likelihood estimates for {which}."
    return Section(
        title=ESTIMATES, lead=[lead], tables=[_signed(Table(("Group", *names), rows, caption))]
    )


def contrasts_section(posterior: Any, columns: Columns) -> Section:
    title, notes = f"Against {shortened(posterior.versus)}", comparisons.contrast_notes(posterior)
    if not posterior.contrasts:
        return Section(title=title, lead=notes)
    shown = [each for each in estimands(posterior, columns)[:_MAX_COMPONENTS] if each.of_y]
    tables = [comparisons.contrast_table(posterior, x, columns.group, MAX_LABELLED) for x in shown]
    if len(posterior.contrasts) > MAX_LABELLED:
        notes.append(f"The first {MAX_LABELLED} are shown. symgbic posterior can write them all.")
    return Section(title=title, tables=[*map(_signed, tables)], notes=notes)


def heterogeneity_section(posterior: Any, columns: Columns) -> Section:
    shares = [100 * x for x in posterior.quantiles["shrinkage"].values()]
    lower, median, upper = figures(shares, 2)
    shrunk = (
        f"A group of median size is shrunk {median}% of the way to the overall level "
        f"({interval_name(posterior.level)} {lower}% to {upper}%). Near 0% each group stands "
        "alone, and near 100% they are all alike."
    )
    table = comparisons.population_table(posterior, estimands(posterior, columns)[:_MAX_COMPONENTS])
    return Section(
        title=HETEROGENEITY,
        lead=[*comparisons.spread_in_words(posterior), shrunk, *piling(posterior)],
        pictures=[picture(heterogeneity, posterior, "The posterior of the shrinkage.")],
        tables=[] if table is None else [_signed(table)],
    )


def sensitivity_section(posterior: Any, fields: Fields, wording: Wording) -> Section:
    rows = posterior.sensitivity
    name, (used,) = comparisons.setting_name(rows), (x for x in rows if x["spread"] == 1)
    defined = [row for row in rows if row["log_bf_pooled"] is not None]
    verdicts = {comparisons.setting(x): verdict({**fields, **x}, wording=wording) for x in defined}
    changes = [
        f"At {' and '.join(x for x in verdicts if verdicts[x] == words)}: "
        f"{words[0].lower()}{words[1:]}"
        for words in dict.fromkeys(verdicts.values())
        if words != verdicts[comparisons.setting(used)]
    ]
    first, *others = verdicts
    if wording.dispersion and wording.dispersion.changes_verdict:
        lead = [f"These Bayes factors take it that {fields['family']} fits, and it does not."]
    elif changes:
        lead = [f"The verdict changes with the {name}.", *changes]
    elif others:
        lead = [f"The verdict is the same at each {name} tried, from {first} to {others[-1]}."]
    else:
        lead = ["The prior spread of the groups cannot be varied under this hyperprior."]
    if len({band(row["log_bf_mean"]) for row in defined}) > 1:
        lead.append(f"The verdict on the null changes with the {name}.")
    notes = [] if used["scale"] is None else ["The scale is the prior median of τ."]
    if len(defined) < len(rows):
        notes.append(posterior.notes["sensitivity"].replace("None", "undefined"))
    caption = "Above 1 is evidence for a line's claim, and below −1 is evidence against it."
    return Section(
        title=SENSITIVITY,
        lead=[" ".join(lead)],
        pictures=[picture(sensitivity, posterior, caption)],
        tables=[_signed(comparisons.sensitivity_table(rows))],
        notes=notes,
    )


def _opening(estimand: Estimand, spec: Fields) -> str:
    """The opening of a caption, which says what is estimated."""
    name, psi = estimand.name, spec.get("psi")
    if not estimand.of_y and isinstance(psi, list):
        name += f", {psi[estimand.index]}"
    elif not estimand.of_y and isinstance(psi, str) and name.endswith("statistic"):
        name = f"mean of {psi}"
    return f"The {name}. "


def _groups(groups: Fields, estimand: Estimand, caption: str, level: str, group: str) -> Table:
    order = np.argsort(-estimand.columns["median"], kind="stable")
    if cut := len(order) > MAX_LABELLED:
        caption += f"The {_EXTREMES} highest and lowest of {len(order):,} groups."
        order = np.r_[order[:_EXTREMES], order[-_EXTREMES:]]
    columns = [column[order] for column in estimand.columns.values()]
    widths = columns[3] - columns[2]
    rows = []
    for i, *values in zip(order, *columns, strict=True):
        raw, estimate, lower, upper = figures(values, 2, float(np.median(widths)) / 3)
        size = f"{groups['observations'][i]:,.15g}"
        cells = size, raw, estimate, f"{lower} to {upper}", *estimand.rank(i)
        rows.append((shortened(groups["group"][i]), *cells))
    header = (group, "n", "raw", "median", f"{level} interval", *["rank"] * bool(estimand.ranks))
    if cut:
        rows.insert(_EXTREMES, ("⋮", *[""] * (len(header) - 1)))
    return _signed(Table(header, rows, caption))


def _signed(table: Table) -> Table:
    """With true minus signs, but for the labels."""
    rows = [(label, *(signed(plain(x)) for x in cells)) for label, *cells in table.rows]
    return replace(table, rows=rows)
