"""A likelihood's derivation, for people and for programs."""

from typing import Any

from symgbic.derivation.likelihood import LikelihoodDerivation
from symgbic.report.document import Entry, Phrase, Section
from symgbic.report.general_derivation import in_style, scores_section


def described_likelihood(derivation: LikelihoodDerivation, style: str) -> Any:
    """Text in one of the styles, or plain data for "json"."""
    model, maps = derivation.family, derivation.maps
    stated = (
        Entry(model.stated_as, model.stated_as, model.formula),
        Entry("support", "support", model.support or "any real y"),
        Entry("parameters", "parameters", model.own),
        Entry("covariates", "covariates", tuple(q.symbol for q in model.known) or "none"),
        Entry("common", "common", model.common or "none"),
    )
    moved = [Entry(each.u.name, each.u, each.to_line) for each in maps if each.u != each.x]
    nulls = [
        Entry(f"null[{each.x}]", Phrase("null value of ", each.x), each.null)
        for each in maps
        if each.x.name not in model.common
    ]
    expected = tuple(
        Entry(f"expected[{a.u}, {b.u}]", Phrase("for ", (a.u, b.u)), entry)
        for i, (a, row) in enumerate(zip(maps, derivation.expected or (), strict=False))
        for b, entry in zip(maps[i:], row[i:], strict=True)
    )
    how = "summed" if model.discrete else "integrated"
    notes = (
        "These follow from the score's mean of 0."
        if expected
        else f"No closed form was found, so it is {how} over y for each case.",
        "The density's total is checked at the fitted values.",
    )
    sections = (
        Section("model", "Model", stated),
        Section(
            "line",
            "On the whole line",
            (*moved, *nulls),
            ("Each prior is centred on its parameter's null value.",),
        ),
        scores_section("likelihood", "One case", derivation.scores),
        Section("expected", "One case's expected information", expected, notes),
    )
    return in_style(model, sections, style)
