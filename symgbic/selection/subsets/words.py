"""The ranking of subsets of regressors, in words and tables."""

from symgbic.document.figures import fixed, probability
from symgbic.document.parts import Document, Section, Table
from symgbic.selection.words import best_model
lazy from symgbic.selection.subsets.choice import Selection

_CRITERIA = {"ebic": "EBIC", "ebic-star": "EBIC*", "bic": "BIC"}
_PRIORS = {
    "uniform": "All subsets are equally likely a priori.",
    "multiplicity": "All sizes are equally likely a priori, as are the subsets of one size.",
}


def document(result: Selection) -> Document:
    criterion, models = _CRITERIA[result.criterion], result.models
    exposure = "" if result.exposure is None else f", with exposure {result.exposure}"
    heading = (
        f"{result.model.capitalize()} regression of {result.response}{exposure}. "
        f"Rows: {result.observations:,}."
    )
    names = [" + ".join(model.terms) or "intercept only" for model in models]
    verdict = f"{names[0]}, with probability {probability(models[0].probability)}."
    rows = [
        (name, fixed(model.value), probability(model.probability))
        for name, model in zip(names, models, strict=True)
    ]
    inclusion = [
        (name, "kept" if name in result.kept else probability(chance))
        for name, chance in sorted(result.inclusion.items(), key=lambda item: -item[1])
    ]
    notes = [
        f"{criterion} is on the 2 log m scale, so larger is better. All models have an intercept.",
        f"{_PRIORS[result.prior]} {_search(result)}",
        *(
            f"{name} is a factor, with reference level {level!r}."
            for name, level in result.references.items()
        ),
    ]
    tables = [
        Table(("Model", criterion, "probability"), rows),
        Table(("Regressor", "inclusion probability"), inclusion),
    ]
    finding = [*best_model(verdict, models[0].probability)]
    if result.dispersion is not None:
        finding.append(
            f"The counts vary {result.dispersion:,.2f} times as much as Poisson counts, so "
            f"{criterion} uses the quasi-likelihood."
        )
    return Document(
        heading,
        findings=[finding],
        sections=[Section(tables=tables, notes=notes)],
    )


def _search(result: Selection) -> str:
    if result.search == "exhaustive":
        return f"All {result.fitted:,} were fitted."
    return (
        f"A Gibbs sampler with seed {result.seed} fitted {result.fitted:,} of the "
        f"2^{len(result.inclusion) - len(result.kept)}, so the probabilities are estimates. "
        f"Inclusion probabilities have standard errors up to {result.inclusion_error:.2g}."
    )
