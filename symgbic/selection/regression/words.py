"""The choice among nested regressions, in words and tables."""

from symgbic.document.figures import fixed, probability
from symgbic.document.parts import Document, Section, Table
from symgbic.selection.words import best_model
lazy from symgbic.selection.regression.choice import Regressions


def document(result: Regressions) -> Document:
    models = result.models
    best = models[result.best - 1]
    noise = "integrated out" if result.sigma is None else f"= {result.sigma:g}"
    heading = f"Groups: {result.groups:,}. Rows: {result.observations:,}. σ {noise}."
    verdict = (
        f"{' + '.join(best.terms)} (l = {result.best}), with posterior probability "
        f"{probability(best.probability)}."
    )
    if (other := result.best_gbic) is not None:
        verdict += " GBIC agrees." if other == result.best else f" GBIC picks l = {other}."
    header = ("Model", "exact", "probability", "exact, all vary", "GBIC", "by GBIC")
    rows = [
        (
            f"{count} {'+ ' * (count > 1)}{model.terms[-1]}",
            fixed(model.exact),
            probability(model.probability),
            fixed(model.exact_all_vary),
            fixed(model.gbic),
            "" if model.gbic_probability is None else probability(model.gbic_probability),
        )
        for count, model in enumerate(models, 1)
    ]
    varies = [*zip(best.terms, map(probability, best.varies), strict=True)]
    tables = Table(header, rows), Table(("Term", "chance that it varies by group"), varies)
    notes = [
        "The values are natural logs of the evidence, and the models are equally likely a priori. "
        f"The numerical error is about {max(m.exact_error for m in models):.0e} in an exact "
        f"value, and {max(m.probability_error for m in models):.0e} in a probability."
    ]
    notes += [
        f"GBIC is undefined at l = {count}, because {model.note}."
        for count, model in enumerate(models, 1)
        if model.note
    ]
    return Document(
        heading,
        findings=[best_model(verdict, best.probability)],
        sections=[Section(tables=tables, notes=notes)],
    )
