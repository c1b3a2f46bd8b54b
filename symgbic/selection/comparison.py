"""Rank models of the same data by their posterior probabilities."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from symgbic.document.parts import Document
from symgbic.engine.base import InputError, allowed_error
from symgbic.engine.ebic.criterion import EBIC
from symgbic.engine.formulas.parsing import nearest
from symgbic.selection.comparable import (
    ebic_obstacle,
    evidence_obstacle,
    improper_priors,
    is_ebic,
    is_evidence,
    is_likelihood,
    require_comparable,
)
from symgbic.selection.fits.reading import is_fit
from symgbic.selection.fits.scoring import ebic_of_fit
from symgbic.selection.ranking import PriorWeights, Ranked, in_order
from symgbic.selection.words import comparison_document, ranking_document
lazy from symgbic.engine.evidence.result import Evidence

_TITLES = {"ebic": "EBIC", "ebic_star": "EBIC*"}


@dataclass(frozen=True)
class RankedModel:
    name: str
    #: The log evidence. It is None under an improper prior, and its error is then that of log_bf.
    exact: float | None
    exact_error: float
    #: The log Bayes factor against the most probable model.
    log_bf: float
    prior: float
    probability: float
    probability_error: float


@dataclass(frozen=True)
class Comparison(Ranked[RankedModel]):
    #: The improper priors that all the models share.
    improper: list[str]

    def document(self) -> Document:
        return comparison_document(self)


@dataclass(frozen=True)
class RankedFit:
    name: str
    ebic: float
    ebic_star: float
    #: The log Bayes factor against the most probable model: half the criterion's difference.
    log_bf: float
    prior: float
    probability: float


@dataclass(frozen=True)
class Ranking(Ranked[RankedFit]):
    criterion: str

    def document(self) -> Document:
        return ranking_document(self, _TITLES[self.criterion])


def compare(
    *results: object, prior: PriorWeights = None, pooled: bool = False, criterion: str | None = None
) -> Comparison | Ranking:
    """Rank results of `evidence`, given one by one, as a list or as a dictionary by name.

    `prior` holds the models' prior weights, in order or by name. `pooled` adds, for each family,
    the model with one θ for all rows, and the null if there is one.

    Statsmodels fits and results of `ebic` are ranked by `criterion`: "ebic", which is the
    default, or "ebic_star". They give a `Ranking`, and the others a `Comparison`.
    """
    named = _named(results)
    evidence = {name: result for name, result in named.items() if is_evidence(result)}
    if len(evidence) < len(named):
        if pooled or evidence:
            raise InputError("Fits are ranked by EBIC, apart from exact evidence. Give fits alone.")
        return rank_fits(named, prior, criterion or "ebic")
    if criterion is not None:
        raise InputError("Results of evidence() are ranked by their exact value. Omit `criterion`.")
    return rank_evidence(evidence, prior, pooled)


def rank_evidence(named: Mapping[str, Evidence], prior: PriorWeights, pooled: bool) -> Comparison:
    rows = {name: _value_and_error(name, result) for name, result in named.items()}
    if pooled:
        simpler = _simpler_models(named)
        if taken := rows.keys() & simpler.keys():
            raise InputError(f"The name {min(taken)!r} is that of an added model. Choose another.")
        rows |= simpler
    values, errors = np.reshape(list(rows.values()), (-1, 2)).T
    require_comparable(named, evidence_obstacle)
    ranked = in_order(list(rows), values, prior, errors)
    improper = list(improper_priors(next(iter(named.values()))))
    models = [
        RankedModel(name, None if improper else float(rows[name][0]), float(rows[name][1]), *rest)
        for name, *rest in ranked
    ]
    return Comparison(models[0].name, models, improper)


def rank_fits(named: Mapping[str, object], prior: PriorWeights, criterion: str) -> Ranking:
    if criterion not in _TITLES:
        raise InputError(f"There is no criterion {criterion!r}. {nearest(criterion, [*_TITLES])}")
    scored: dict[str, EBIC] = {}
    for name, model in named.items():
        try:
            scored[name] = model if is_ebic(model) else ebic_of_fit(model)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    require_comparable(scored, ebic_obstacle)
    values = np.array([getattr(result, criterion) for result in scored.values()]) / 2
    models = [
        RankedFit(name, scored[name].ebic, scored[name].ebic_star, log_bf, weight, probability)
        for name, log_bf, weight, probability, _ in in_order(list(scored), values, prior)
    ]
    return Ranking(models[0].name, models, criterion)


def _value_and_error(name: str, result: Evidence) -> tuple[float, float]:
    value = result.unnormalised if improper_priors(result) else result.exact
    if value is None or result.exact_error is None:
        raise InputError(f"{name} has no exact value. {result.notes['exact']} Leave it out.")
    return value, result.exact_error


def _named(results: Sequence[object]) -> dict[str, object]:
    given = results[0] if len(results) == 1 else results
    if not isinstance(given, Mapping | list | tuple):
        given = [given]
    each = list(given.values() if isinstance(given, Mapping) else given)
    for result in each:
        if not (is_evidence(result) or is_ebic(result) or is_fit(result)):
            raise InputError(
                "compare takes what evidence() returns, or fits and their EBICs, but was given a "
                f"{type(result).__name__}."
            )
    if isinstance(given, Mapping):
        return {str(name): result for name, result in given.items()}
    names = [_default_name(result) for result in each]
    families = Counter(names)
    return {
        name if families[name] == 1 else f"{name} #{place}": result
        for place, (name, result) in enumerate(zip(names, each, strict=True), 1)
    }


def _default_name(result: object) -> str:
    if is_likelihood(result):
        return result.model
    if is_evidence(result):
        return result.groups.model.name
    formula = getattr(getattr(result, "model", None), "formula", None)
    return formula if isinstance(formula, str) else "model"


def _simpler_models(named: Mapping[str, Evidence]) -> dict[str, tuple[float, float]]:
    """The pooled θ's prior depends on the grouping, so each grouping's gets an equal share."""
    found = defaultdict(list)
    for name, result in named.items():
        separate, own_error = _value_and_error(name, result)
        for kind in ("pooled", "null"):
            if (log_bf := getattr(result, f"log_bf_{kind}", None)) is not None:
                value = separate - log_bf
                # These have no error estimate of their own, but meet the engine's tolerance.
                error = max(own_error, allowed_error(value))
                found[f"{result.groups.model.name}, {kind}"].append((value, error))
    rows = {}
    for name, pairs in found.items():
        values, errors = zip(*pairs, strict=True)
        rows[name] = float(np.logaddexp.reduce(values)) - math.log(len(values)), max(errors)
    return rows
