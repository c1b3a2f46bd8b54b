"""Rank models of the same data by their posterior probabilities."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from symgbic.document.display import Displayed
from symgbic.document.parts import Document
from symgbic.engine.base import Array, InputError
from symgbic.engine.data.rows import numeric_column
from symgbic.selection.comparable import improper_priors, require_comparable
from symgbic.selection.fits.ranking import rank_fits
from symgbic.selection.fits.reading import is_fit
from symgbic.selection.probabilities import model_probabilities
from symgbic.selection.words import comparison_document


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
class Comparison(Displayed):
    #: The name of the most probable model, which is the first of `models`.
    best: str
    models: list[RankedModel]
    #: The improper priors that all the models share.
    improper: list[str]

    def __getitem__(self, name: str) -> RankedModel:
        return {model.name: model for model in self.models}[name]

    def as_dict(self) -> dict[str, Any]:
        """Every field, ready for JSON."""
        return asdict(self)

    def document(self) -> Document:
        return comparison_document(self)


def compare(
    *results: Any, prior: Any = None, pooled: bool = False, criterion: str | None = None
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
        _require_two(named)
        return rank_fits(named, _prior_probabilities(prior, list(named)), criterion or "ebic")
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
    _require_two(rows)
    first, *others = named.items()
    for other in others:
        require_comparable(*first, *other)

    names, improper = list(rows), list(improper_priors(first[1]))
    values, errors = np.array(list(rows.values())).T
    weights = _prior_probabilities(prior, names)
    log_posterior = values + np.log(weights)
    probabilities, doubts = model_probabilities(log_posterior, errors)
    order = np.argsort(-log_posterior, kind="stable").tolist()
    figures = np.array([errors, values - values[order[0]], weights, probabilities, doubts]).T
    models = [
        RankedModel(names[j], None if improper else float(values[j]), *figures[j].tolist())
        for j in order
    ]
    return Comparison(models[0].name, models, improper)


def _require_two(models: Mapping[str, Any]) -> None:
    if len(models) < 2:
        raise InputError("A comparison needs two models or more. Give another result.")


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


def _prior_probabilities(prior: Any, names: list[str]) -> Array:
    if prior is None:
        prior = np.ones(len(names))
    elif isinstance(prior, Mapping):
        prior = [prior[name] for name in names] if set(prior) == set(names) else []
    weights = numeric_column("The prior", prior).astype(float)
    if weights.shape != (len(names),) or not ((weights > 0) & (weights < 1e300)).all():
        raise InputError(
            f"The prior needs a positive number for each of these models: {'; '.join(names)}."
        )
    return weights / weights.sum()
