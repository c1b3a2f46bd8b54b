"""A ranking of models, in words and a table."""

from symgbic.document.figures import fixed, in_favour, probability
from symgbic.document.parts import Document, Section, Table
lazy from symgbic.selection.comparison import Comparison, RankedFit, RankedModel, Ranking

LEAST_FOR_VERDICT = 0.5
_HEADER = ("log Bayes factor", "prior", "probability")


def best_model(model: str, chance: float) -> list[str]:
    """The finding. A model that is more likely wrong than right is no verdict."""
    if chance >= LEAST_FOR_VERDICT:
        return [model]
    return ["The data do not single out one model.", f"The most probable is {model}"]


def comparison_document(result: Comparison, *remarks: str) -> Document:
    best, second, *_ = result.models
    is_best = " is the most probable model" * (best.probability >= LEAST_FOR_VERDICT)
    verdict = (
        *best_model(f"{best.name}{is_best}, at {probability(best.probability)}.", best.probability),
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
