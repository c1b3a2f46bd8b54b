"""The posterior, in words and tables."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from symgbic.document.display import Displayed
from symgbic.document.figures import interval_name
from symgbic.document.parts import Document, Section, Table
from symgbic.report import comparisons
from symgbic.report.estimates import UNNAMED, Columns, Estimand, estimands, meaning
from symgbic.report.evidence import MAX_GROUPS_SHOWN, Fields, others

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


@dataclass(frozen=True)
class PosteriorReport(Displayed):
    #: The result of a module's `posterior`.
    result: Any
    details: bool = False
    names: Columns = UNNAMED
    #: What to say first, if the rows do not fit the family.
    misfit: Sequence[str] = ()

    def as_dict(self) -> dict[str, Any]:
        return dict(self.result.as_dict())

    def document(self) -> Document:
        result, names = self.result, self.names
        shown, group = estimands(result, names), names.group
        tables = [_groups(result, each, group) for each in shown]
        if result.contrasts:
            each = (x for x in shown if x.of_y)
            tables += (comparisons.contrast_table(result, x, group, MAX_GROUPS_SHOWN) for x in each)
        if tables:
            footer = others(len(result.groups["group"]), "--csv FILE")
            tables[-1] = replace(tables[-1], footer=footer)
        tables += filter(None, [comparisons.population_table(result, shown)])
        notes = [
            *filter(None, [meaning(result, shown, names)]),
            *comparisons.contrast_notes(result),
        ]
        notes.append(f"Hyperprior: {result.hyperprior}.")
        if result.sensitivity:
            tables.append(comparisons.sensitivity_table(result.sensitivity))
        if "sensitivity" in result.reasons:
            notes.append(f"Sensitivity: {result.notes['sensitivity'].replace('None', 'undefined')}")
        if self.details:
            fields = result.summary()
            tables += [_hyperparameters(fields), *_details(fields)]
            if result.maximum is None:
                reason = result.reasons["maximum"]
                notes.append(f"The marginal likelihood has no maximum, because {reason}.")
        lead = [*self.misfit, *comparisons.spread_in_words(result), *piling(result)]
        subtitle = f"the posterior, with {interval_name(result.level)}s"
        return Document(result.family, subtitle, [Section(lead=lead, tables=tables, notes=notes)])


def piling(posterior: Any) -> list[str]:
    warning = (
        f"The posterior piles on {' and '.join(posterior.piled_on)} in the hyperprior's region, "
        "so the results depend on that bound. Widen it."
    )
    return [warning] if posterior.piled_on else []


def _hyperparameters(fields: Fields) -> Table:
    extras = {"mean": fields["means"], "max. likelihood": fields["maximum"]}
    given = {title: values for title, values in extras.items() if values}
    rows = [
        [_MEANINGS.get(name, name), q["median"], q["lower"], q["upper"]]
        + [values.get(name, "") for values in given.values()]
        for name, q in fields["quantiles"].items()
    ]
    return _table(["Hyperparameter", "median", "lower", "upper", *given], rows)


def _groups(posterior: Any, estimand: Estimand, group: str) -> Table:
    groups = posterior.groups
    columns = groups["group"], groups["observations"], *estimand.columns.values()
    first = zip(*(column[:MAX_GROUPS_SHOWN] for column in columns), strict=True)
    rows = [(*row, *estimand.rank(i)) for i, row in enumerate(first)]
    header = [group, "observations", *estimand.columns, *["rank"] * bool(estimand.ranks)]
    return replace(_table(header, rows), caption=f"The {estimand.name} in each group.")


def _details(fields: Fields) -> Iterator[Table]:
    complexity, terms = fields["complexity"] or {}, fields["terms"] or {}
    rows = [
        ("p_D", fields["p_D"]),
        ("DIC", fields["dic"]),
        ("stochastic, both models (44)", complexity.get("both_models")),
        ("stochastic, groups differ (45)", complexity.get("groups_differ")),
    ]
    yield _table(["Complexity", ""], rows, digits=9)
    for name, title in ("laplace", "Terms of Laplace (4)"), ("gbic_less_bic", "GBIC less BIC (47)"):
        if parts := terms.get(name):
            rows = [(_TERMS[key], value) for key, value in parts.items()]
            yield _table([title, ""], [*rows, ("total", sum(parts.values()))], digits=9)


def _table(header: Sequence[str], rows: Iterable[Sequence[Any]], digits: int = 5) -> Table:
    def shown(value: Any) -> str:
        if isinstance(value, str):
            return value
        if value is None or value != value:
            return "undefined"
        # Enough for two decimals, or a large mean would hide its interval.
        return f"{value:z.{min(max(digits, len(f'{abs(value):.0f}') + 2), 15)}g}"

    return Table(header, [(f"  {label}", *map(shown, row)) for label, *row in rows])
