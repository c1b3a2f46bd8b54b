"""The posterior, in words and tables."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from symgbic.document.display import Displayed
from symgbic.document.parts import Document, Section, Table
from symgbic.report.estimates import estimands, meaning
from symgbic.report.evidence import MAX_GROUPS_SHOWN, Fields, others, shared_table, why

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

    def as_dict(self) -> dict[str, Any]:
        return dict(self.result.as_dict())

    def document(self) -> Document:
        fields, groups = self.result.summary(), self.result.groups
        shown, reasons = estimands(groups, fields["scale_y"]), fields["notes"]
        notes = [
            *filter(None, [meaning(self.result, shown)]),
            f"Hyperprior: {fields['hyperprior']}.",
        ]
        if fields["maximum"] is None:
            notes.append(f"The marginal likelihood has no maximum, {why(reasons, 'maximum')}")
        if reason := reasons.get("sensitivity"):
            notes.append(f"Sensitivity: {reason.replace('None', 'undefined')}")
        tables = []
        for each in shown:
            columns = groups["group"], groups["observations"], *each.columns.values()
            rows = zip(*(column[:MAX_GROUPS_SHOWN] for column in columns), strict=True)
            tables.append(_table([f"Group's {each.name}", "observations", *each.columns], rows))
        if tables:
            tables[-1] = replace(tables[-1], footer=others(len(groups["group"]), "--csv FILE"))
        tables += filter(
            None, [_hyperparameters(fields), shared_table(fields), _sensitivity(fields)]
        )
        tables += _details(fields) if self.details else []
        section = Section(lead=piling(self.result), tables=tables, notes=notes)
        subtitle = f"the posterior, with {100 * fields['level']:g}% intervals"
        return Document(fields["family"], subtitle, [section])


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


def _sensitivity(fields: Fields) -> Table | None:
    rows = fields["sensitivity"] or []
    rivals = [x for x in ("pooled", "null") if any(row[f"log_bf_{x}"] is not None for row in rows)]
    cells = [(f"× {row['spread']:g}", *(row[f"log_bf_{x}"] for x in rivals)) for row in rows]
    header = ["Prior spread of the groups", *(f"log BF, {rival}" for rival in rivals)]
    return _table(header, cells) if rows else None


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
