"""Rank fitted models by EBIC."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from symgbic.document.display import Displayed
from symgbic.document.parts import Document
from symgbic.engine.base import Array, InputError
from symgbic.engine.formulas.parsing import nearest
from symgbic.selection.fits.scoring import Footing, ebic_of_fit
from symgbic.selection.likelihoods import likelihood_obstacle
from symgbic.selection.probabilities import model_probabilities
from symgbic.selection.words import ranking_document

_TITLES = {"ebic": "EBIC", "ebic_star": "EBIC*"}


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
class Ranking(Displayed):
    #: The name of the most probable model, which is the first of `models`.
    best: str
    models: list[RankedFit]
    criterion: str

    def __getitem__(self, name: str) -> RankedFit:
        return {model.name: model for model in self.models}[name]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def document(self) -> Document:
        return ranking_document(self, _TITLES[self.criterion])


def rank_fits(named: Mapping[str, Any], prior: Array, criterion: str) -> Ranking:
    if criterion not in _TITLES:
        raise InputError(f"There is no criterion {criterion!r}. {nearest(criterion, [*_TITLES])}")
    names, results = list(named), [_scored(*each) for each in named.items()]
    for j, other in enumerate(results):
        # Only some results know their rows, or those rows' labels, so each pair is checked.
        for i, one in enumerate(results[:j]):
            if cause := _obstacle(one, other):
                raise InputError(f"{names[i]} and {names[j]} cannot be compared: {cause}")
    values = np.array([getattr(result, criterion) for result in results]) / 2
    log_posterior = values + np.log(prior)
    order = np.argsort(-log_posterior, kind="stable").tolist()
    figures = np.array([values - values[order[0]], prior, model_probabilities(log_posterior)[0]]).T
    models = [
        RankedFit(names[j], results[j].ebic, results[j].ebic_star, *figures[j].tolist())
        for j in order
    ]
    return Ranking(models[0].name, models, criterion)


def _scored(name: str, model: Any) -> Any:
    try:
        return model if hasattr(model, "ebic_star") else ebic_of_fit(model)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _obstacle(one: Any, other: Any) -> str | None:
    if hasattr(one, "scales") and hasattr(other, "scales"):
        return likelihood_obstacle(one, other)
    unshared = (
        f"their common parameters differ ({', '.join(one.common) or 'none'} against "
        f"{', '.join(other.common) or 'none'}), so the flat prior's arbitrary constant does not "
        "cancel. Give both the same common parameters, in the same units."
    )
    if not (hasattr(one, "footing") and hasattr(other, "footing")):
        return None if sorted(one.common) == sorted(other.common) else unshared
    a, b = one.footing, other.footing
    if len(a.rows) != len(b.rows):
        return (
            f"they were fitted to different rows ({len(a.rows):,} and {len(b.rows):,}). Drop the "
            "rows with missing values before fitting either."
        )
    labelled = a.labels is not None and b.labels is not None
    if not _same(a.rows, b.rows) or (labelled and not np.array_equal(a.labels, b.labels)):
        return (
            "they were fitted to different rows or responses. Give both the same rows, in the "
            "same order, with the response unchanged."
        )
    if a.discrete != b.discrete:
        return "one gives a probability mass and the other a density. Compare families of one kind."
    if len(one.common) != len(other.common) or not _same_columns(a, b):
        return unshared
    if a.common_columns.size and not _same(a.link_values, b.link_values):
        links = f"two kinds of {a.link}" if a.link == b.link else f"{a.link} and {b.link}"
        return (
            f"their common parameters have flat priors on different scales ({links}). Use one link."
        )
    if a.dispersion_of != b.dispersion_of:
        return (
            f"their dispersions have flat priors in different families ({a.dispersion_of} and "
            f"{b.dispersion_of}). Use one family."
        )
    return None


def _same(one: Array, other: Array) -> bool:
    return bool((abs(one - other) <= 1e-12 * abs(one).max(0)).all())


def _same_columns(a: Footing, b: Footing) -> bool:
    """By value and in any order, since formulas and arrays name their columns differently."""
    one, other = a.common_columns.T, b.common_columns.T
    return len(one) == len(other) and all(any(_same(x, y) for y in other) for x in one)
