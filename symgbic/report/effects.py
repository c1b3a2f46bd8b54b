"""The terms' effects and the means that they predict, in words and tables."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from symgbic.document.display import Displayed
from symgbic.document.figures import interval_name
from symgbic.document.parts import Document, Section, Table
from symgbic.report.comparisons import (
    all_groups,
    chance,
    chance_titles,
    interval_cells,
    shared_rows,
)
from symgbic.report.estimates import Columns, per_unit, shortened
from symgbic.report.evidence import by_rows
from symgbic.report.terms import coding
from symgbic.report.wording import Dispersion


@dataclass(frozen=True)
class EffectsReport(Displayed):
    #: The result of a module's `posterior`, with terms.
    result: Any
    #: The module's `Response`, which says what a prediction is of.
    scale: Any
    names: Columns
    dispersion: Dispersion | None = None
    #: The user gave no terms, and the one factor is the user's groups.
    of_groups: bool = False

    def as_dict(self) -> dict[str, Any]:
        return {**self.result.as_dict(), "dispersion": self.dispersion and asdict(self.dispersion)}

    def by_group(self) -> dict[str, list[Any]]:
        """The table of groups. Where equal rows were counted, it says how many each stands for."""
        table = {name: column.tolist() for name, column in self.result.groups.items()}
        evidence = self.result.evidence
        if not self.of_groups and (copies := getattr(evidence.groups, "copies", None)) is not None:
            table["copies"] = copies[evidence.kept].tolist()
        return table

    def lead(self) -> list[str]:
        family, found = self.result.evidence.model.name, self.dispersion
        if found is None or found.fits:
            return []
        if found.rows_differ:
            return [by_rows(family, found, self.names.group if self.of_groups else None)]
        return [f"{found.seen(family)}, so do not rely on τ or on a single group's interval."]

    def effect_table(self) -> Table:
        result, chances = self.result, chance_titles(self.result.margin)
        rows = [
            (
                effect_name(each),
                *interval_cells(each),
                *("" if each[name] is None else chance(each[name]) for name in chances),
            )
            for each in result.effects
        ]
        return Table(("Effect", result.kind, interval_name(result.level), *chances.values()), rows)

    def other_tables(self) -> list[Table]:
        result, interval, rows = self.result, interval_name(self.result.level), []
        for each in result.predicted:
            at = (
                f"{name} = {shortened(x) if isinstance(x, str) else format(x, 'z.6g')}"
                for name, x in each["at"].items()
            )
            rows.append((", ".join(at), *interval_cells(each)))
        y = ", ".join(self.names.y) or "y"
        tables = [Table((f"Predicted {y}", "median", interval), rows)]
        rows = shared_rows(result)
        if result.spread:
            rows.append(("τ, the spread beyond the terms", *interval_cells(result.spread)))
        return [*tables, *filter(None, [all_groups(rows, result.level)])]

    def notes(self) -> list[str]:
        result, variables = self.result, self.result.design.variables.values()
        what = "difference" if result.kind == "difference" else "ratio"
        words = [
            f"P(greater) is the chance that the {result.kind} is above {int(what == 'ratio')}."
        ]
        if result.margin is not None:
            words.append(
                f"P(within {result.margin:g}) is the chance that two levels' means differ by less."
            )
        if any(":" in each["term"] for each in result.effects):
            words.append(
                f"An interaction is a {what} of {what}s, and a main effect is averaged over the "
                "levels of the other factors."
            )
        if not all(each.levels for each in variables):
            words.append("Predictions hold each covariate at its mean.")
        unit = per_unit(self.scale.per, self.scale.at)
        words.append(f"A prediction is the {self.scale.measure} {unit}".strip() + ".")
        if result.saturated:
            words.append(f"τ is held at 0, because {result.saturated}.")
        return [" ".join(words), f"Hyperprior: {result.hyperprior}."]

    def document(self) -> Document:
        result = self.result
        tables, notes = [self.effect_table(), *self.other_tables()], self.notes()
        section = Section(lead=self.lead(), tables=tables, notes=coding(result.evidence) + notes)
        subtitle = f"the posterior, with {interval_name(result.level)}s"
        return Document(result.evidence.model.name, subtitle, [section])


def effect_name(effect: Mapping[str, Any]) -> str:
    """As in "arm: new vs old", or "age: one more"."""
    steps = zip(effect["term"].split(":"), effect["levels"], effect["reference"], strict=True)
    return " × ".join(
        f"{name}: one more" if level is None else f"{name}: {shortened(level)} vs {shortened(base)}"
        for name, level, base in steps
    )
