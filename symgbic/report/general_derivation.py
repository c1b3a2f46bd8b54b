"""A general model's derivation, for people and for programs."""

from typing import Any

from symgbic.derivation.general import GeneralDerivation
from symgbic.derivation.scores import Scores
from symgbic.report.document import Document, Entry, Phrase, Section
from symgbic.report.render import html, latex, markdown, text
from symgbic.spec.family import Family


def described(derivation: GeneralDerivation, style: str) -> Any:
    """Text in one of the styles, or plain data for "json"."""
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
        scores_section("likelihood", "One row, in the parameters", derivation.density),
        scores_section("prior", "One group's prior, in the hyperparameters", derivation.prior),
        Section("checks", "Checks", notes=derivation.checks),
    )
    return in_style(family, sections, style)


def in_style(family: Family, sections: tuple[Section, ...], style: str) -> Any:
    if style == "json":
        head = {"name": family.name, "description": family.description}
        return head | {section.key: section.as_data() for section in sections}
    renderer = {"text": text, "markdown": markdown, "latex": latex, "html": html}[style]
    return renderer.render(Document(family.name, family.description, sections))


def scores_section(key: str, title: str, scores: Scores) -> Section:
    entries, names = [Entry("log", "log density", scores.value)], scores.parameters
    if scores.score is None or scores.information is None:
        return Section(
            key, title, tuple(entries), ("It has a kink, so (49) and (50) do not exist.",)
        )
    for x, slope in zip(names, scores.score, strict=True):
        entries.append(Entry(f"score[{x}]", Phrase("score for ", x), slope))
    for i, line in enumerate(scores.information):
        for x, entry in zip(names[i:], line[i:], strict=True):
            label = Phrase("information for ", (names[i], x))
            entries.append(Entry(f"information[{names[i]}, {x}]", label, entry))
    return Section(key, title, tuple(entries))
