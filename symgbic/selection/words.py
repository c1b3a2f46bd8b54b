"""A ranking of models, in words and a table."""

from typing import TYPE_CHECKING

from symgbic.document.figures import fixed, in_favour, probability
from symgbic.document.parts import Document, Section, Table

if TYPE_CHECKING:
    from symgbic.selection.comparison import Comparison, RankedFit, RankedModel, Ranking


_HEADER = ("log Bayes factor", "prior", "probability")


def comparison_document(result: Comparison, *remarks: str) -> Document:
    best, second, *_ = result.models
    verdict = (
        f"{best.name} is the most probable model, at {probability(best.probability)}.",
        in_favour(-second.log_bf, best.name, second.name),
    )
    rows = [
        (*_row(model, model.exact), f"{model.probability_error:.0e}") for model in result.models
    ]
    notes = [
        "Logs are natural, and each Bayes factor is against the first model. The last column is "
        "the numerical error of the probability.",
        *remarks,
    ]
    if result.improper:
        notes.append(
            f"An improper prior ({'; '.join(result.improper)}) leaves the evidence undefined. "
            "All the models share it, so it cancels from the other columns."
        )
    table = Table(("Model", "log evidence", *_HEADER, "error"), rows)
    return Document(findings=[verdict], sections=[Section(tables=[table], notes=notes)])


def ranking_document(result: Ranking, criterion: str) -> Document:
    rows = [_row(model, getattr(model, result.criterion)) for model in result.models]
    table = Table(("Model", criterion, *_HEADER), rows)
    note = f"{criterion} approximates 2 log m, so larger is better."
    return Document(sections=[Section(tables=[table], notes=[note])])


def _row(model: RankedModel | RankedFit, value: float | None) -> tuple[str, ...]:
    chances = f"{model.prior:.3g}", probability(model.probability)
    return model.name, fixed(value), fixed(model.log_bf), *chances
