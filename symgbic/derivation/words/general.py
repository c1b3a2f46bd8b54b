"""The derivations of a general model and of a likelihood, for people and for programs."""

from symgbic.derivation.general import GeneralDerivation
from symgbic.derivation.likelihood import LikelihoodDerivation
from symgbic.derivation.scores import Scores
from symgbic.document.parts import Document, Entry, Phrase, Section


def general_document(derivation: GeneralDerivation) -> Document:
    family = derivation.family
    model = (
        Entry("density", "density", family.density),
        Entry("support", "support", family.support or "any real y"),
        Entry("parameters", "parameters", family.own),
        Entry("domain", "their domain", derivation.domain or "any real values"),
        Entry("prior", "prior", family.prior),
        Entry("hyperparameters", "hyperparameters", family.hyper),
        Entry("hyper_domain", "their domain", derivation.hyper_domain or "any real values"),
        Entry("hyperprior", "hyperprior", family.hyperprior),
    )
    sections = (
        Section("model", "Model", model),
        _scores("likelihood", "One row, in the parameters", derivation.density),
        _scores("prior", "One group's prior, in the hyperparameters", derivation.prior),
        Section("checks", "Checks", notes=derivation.checks),
    )
    return Document(family.name, family.description, sections)


def likelihood_document(derivation: LikelihoodDerivation) -> Document:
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
        _scores("likelihood", "One case", derivation.scores),
        Section("expected", "One case's expected information", expected, notes),
    )
    return Document(model.name, model.description, sections)


def _scores(key: str, title: str, scores: Scores) -> Section:
    entries, names = [Entry("log", "log density", scores.value)], scores.parameters
    if scores.score is None or scores.information is None:
        return Section(key, title, entries, ("It has a kink, so (49) and (50) do not exist.",))
    for x, slope in zip(names, scores.score, strict=True):
        entries.append(Entry(f"score[{x}]", Phrase("score for ", x), slope))
    for i, line in enumerate(scores.information):
        for x, entry in zip(names[i:], line[i:], strict=True):
            label = Phrase("information for ", (names[i], x))
            entries.append(Entry(f"information[{names[i]}, {x}]", label, entry))
    return Section(key, title, entries)
