"""Rank families and groupings of one data set."""

from dataclasses import dataclass, replace
from typing import Any

from symgbic.document.parts import Document
from symgbic.engine.base import InputError
from symgbic.engine.formulas.parsing import nearest
from symgbic.selection.comparison import Comparison, rank_evidence
from symgbic.selection.words import comparison_document
from symgbic.source import Source
from symgbic.study.grouped import Study
from symgbic.study.settings import Settings, constants, known_names


@dataclass(frozen=True)
class RankedStudies(Comparison):
    notes: list[str]

    def document(self) -> Document:
        return comparison_document(self, *self.notes)


def compare_studies(
    family: tuple[str, ...],
    group: tuple[str, ...],
    settings: Settings,
    prior: str | None,
    **options: Any,
) -> RankedStudies:
    """Each family under each grouping. The `options` are the other fields of a `Study`."""
    cure = "Give a number for each model, with commas."
    weights = None if prior is None else constants(prior, "--prior", cure)
    if len(set(group)) < len(group):
        raise InputError("--group names a column twice. Give each once.")
    shares, notes = _share_out(settings, family)
    studies = [
        Study(family=name, group=column, settings=shares[name], **options)
        for name in family
        for column in group or [None]
    ]
    # Evidences compare only on the same rows, so a row that one model must drop, all do.
    used = tuple(column for study in studies for column in study.besides_y)
    studies = [replace(s, reading=replace(s.reading, complete=used)) for s in studies]
    names = {study.family: study.module.MODEL.name for study in studies}
    if len(set(names.values())) < len(family):
        raise InputError("Two of the families have the same name. Give each once, or rename one.")
    if options["hyperprior"] != "half-cauchy" and any(s.source.is_general for s in studies):
        notes.append("A general model keeps the hyperprior in its file, whatever --hyperprior is.")
    together = not group and len(family) > 1 and any(map(_has_unknowns, studies))
    if together:
        notes.append(
            "With no --group, each family has one θ for all the rows, because groups of one row "
            "cannot tell a shared unknown from differences between them."
        )
    results = {}
    for study in studies:
        name = names[study.family] + ("" if together else f" by {study.group or 'row'}")
        results[name] = study.evidence(together, counted=True)
    return RankedStudies(**vars(rank_evidence(results, weights, not together)), notes=notes)


def _has_unknowns(study: Study) -> bool:
    return any(q.prior and q.name not in study.settings for q in study.module.MODEL.known)


def _share_out(
    settings: Settings, families: tuple[str, ...]
) -> tuple[dict[str, dict[str, float | str]], list[str]]:
    """Each family's own settings, and a note for each that some family goes without."""
    known = {family: known_names(Source.of(family)) for family in families}
    shares: dict[str, dict[str, float | str]] = {family: {} for family in families}
    notes = []
    # A setting for one family comes last, and so overrides one for all.
    for key in sorted(settings, key=lambda key: ":" in key):
        owner, _, name = key.rpartition(":")
        if owner and owner not in families:
            raise InputError(f"--set {key} names no family given. {nearest(owner, families)}")
        offered = [owner] if owner else families
        takers = [family for family in offered if name in known[family]]
        if not takers:
            names = sorted({each for family in offered for each in known[family]})
            raise InputError(
                f"{name!r} is no known quantity of {' or '.join(offered)}. {nearest(name, names)}"
            )
        for family in takers:
            shares[family][name] = settings[key]
        if len(takers) < len(offered):
            notes.append(f"The setting of {name} applies only to {' and '.join(takers)}.")
    return shares, notes
