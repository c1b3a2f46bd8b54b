"""Rank models of the same data by their posterior probabilities."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from symgbic.document.parts import Document
from symgbic.engine.base import InputError
from symgbic.engine.ebic.criterion import EBIC
from symgbic.engine.formulas.parsing import nearest
from symgbic.selection.comparable import improper_priors, require_comparable
from symgbic.selection.fits.reading import is_fit
from symgbic.selection.fits.scoring import ebic_of_fit
from symgbic.selection.ranking import PriorWeights, Ranked, in_order
from symgbic.selection.words import comparison_document, ranking_document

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
    *results: Any, prior: PriorWeights = None, pooled: bool = False, criterion: str | None = None
) -> Any:
    """Rank results of `evidence`, given one by one, as a list or as a dictionary by name.

    `prior` holds the models' prior weights, in order or by name. `pooled` adds, for each family,
    the model with one θ for all rows, and the null if there is one.

    Statsmodels fits and results of `ebic` are ranked by `criterion`: "ebic", which is the
    default, or "ebic_star". They give a `Ranking`, and the others a `Comparison`.
    """
    named = _named(results)
    if any(map(_is_fitted, named.values())):
        if pooled or not all(map(_is_fitted, named.values())):
            raise InputError("Fits are ranked by EBIC, apart from exact evidence. Give fits alone.")
        return _rank_fits(named, prior, criterion or "ebic")
    if criterion is not None:
        raise InputError("Results of evidence() are ranked by their exact value. Omit `criterion`.")
    for name, result in named.items():
        if _log_evidence(result) is None:
            raise InputError(f"{name} has no exact value. {result.notes['exact']} Leave it out.")
    rows = {name: (_log_evidence(result), result.exact_error) for name, result in named.items()}
    if pooled:
        simpler = _simpler_models(list(named.values()))
        if taken := rows.keys() & simpler.keys():
            raise InputError(f"The name {min(taken)!r} is that of an added model. Choose another.")
        rows |= simpler
    values, errors = np.reshape(list(rows.values()), (-1, 2)).T
    require_comparable(named)
    ranked = in_order(list(rows), values, prior, errors)
    improper = list(improper_priors(next(iter(named.values()))))
    models = [
        RankedModel(name, None if improper else float(rows[name][0]), float(rows[name][1]), *rest)
        for name, *rest in ranked
    ]
    return Comparison(models[0].name, models, improper)


def _rank_fits(named: Mapping[str, Any], prior: PriorWeights, criterion: str) -> Ranking:
    if criterion not in _TITLES:
        raise InputError(f"There is no criterion {criterion!r}. {nearest(criterion, [*_TITLES])}")
    scored: dict[str, EBIC] = {}
    for name, model in named.items():
        try:
            scored[name] = model if hasattr(model, "ebic_star") else ebic_of_fit(model)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    require_comparable(scored)
    values = np.array([getattr(result, criterion) for result in scored.values()]) / 2
    models = [
        RankedFit(name, scored[name].ebic, scored[name].ebic_star, log_bf, weight, probability)
        for name, log_bf, weight, probability, _ in in_order(list(scored), values, prior)
    ]
    return Ranking(models[0].name, models, criterion)


def _is_fitted(result: Any) -> bool:
    return is_fit(result) or (not hasattr(result, "exact_error") and hasattr(result, "ebic_star"))


def _log_evidence(result: Any) -> Any:
    return result.unnormalised if improper_priors(result) else result.exact


def _named(results: Sequence[Any]) -> dict[str, Any]:
    given = results[0] if len(results) == 1 else results
    if not isinstance(given, Mapping | list | tuple):
        given = [given]
    each = list(given.values() if isinstance(given, Mapping) else given)
    for result in each:
        if not (hasattr(result, "exact_error") or _is_fitted(result)):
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


def _default_name(result: Any) -> str:
    if hasattr(result, "scales"):
        return str(result.model)
    if not _is_fitted(result):
        return result.groups.model.name
    formula = getattr(getattr(result, "model", None), "formula", None)
    return formula if isinstance(formula, str) else "model"


def _simpler_models(results: list[Any]) -> dict[str, tuple[float, float]]:
    """The pooled θ's prior depends on the grouping, so each grouping's gets an equal share."""
    found = defaultdict(list)
    for result in results:
        for kind in ("pooled", "null"):
            if (log_bf := getattr(result, f"log_bf_{kind}", None)) is not None:
                value = _log_evidence(result) - log_bf
                # These have no error estimate of their own, but meet the engine's tolerance.
                error = max(result.exact_error, 1e-6, 1e-13 * abs(value))
                found[f"{result.groups.model.name}, {kind}"].append((value, error))
    rows = {}
    for name, pairs in found.items():
        values, errors = zip(*pairs, strict=True)
        rows[name] = float(np.logaddexp.reduce(values)) - math.log(len(values)), max(errors)
    return rows
