"""From log evidence to models in order of their posterior probability."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from symgbic.document.display import Displayed
from symgbic.engine.base import Array, InputError
from symgbic.engine.data.rows import numeric_column

#: The models' prior weights, in order or by name. None makes them equal.
type PriorWeights = Mapping[str, float] | ArrayLike | None
#: The sum of larger weights could overflow.
_LARGEST_WEIGHT = 1e300


@dataclass(frozen=True)
class Ranked[Model](Displayed):
    #: The name of the most probable model, which is the first of `models`.
    best: str
    models: list[Model]

    def __getitem__(self, name: str) -> Model:
        return {vars(model)["name"]: model for model in self.models}[name]


def model_probabilities(log_weights: ArrayLike, errors: Array | float = 0.0) -> tuple[Array, Array]:
    """Probabilities in proportion to exp(log_weights), and what `errors` in those may do to them.

    The bound is of first order, and takes each error to have the worst sign.
    """
    shares = special.softmax(np.asarray(log_weights, float))
    others = 1 - np.eye(len(shares))
    return shares, shares * (errors * (others @ shares) + others @ (shares * errors))


def in_order(
    names: Sequence[str], log_evidence: Array, prior: PriorWeights, errors: Array | float = 0.0
) -> Iterator[tuple[str, float, float, float, float]]:
    """Best first: the name, log Bayes factor against the best, prior, posterior and its error."""
    if len(names) < 2:
        raise InputError("A comparison needs two models or more. Give another result.")
    if isinstance(prior, Mapping):
        prior = [prior[name] for name in names] if set(prior) == set(names) else []
    weights = numeric_column("The prior", [1] * len(names) if prior is None else prior) * 1.0
    if weights.shape != (len(names),) or not ((weights > 0) & (weights < _LARGEST_WEIGHT)).all():
        raise InputError(
            f"The prior needs a positive number for each of these models: {'; '.join(names)}."
        )
    weights = weights / weights.sum(dtype=float)
    log_posterior = log_evidence + np.log(weights)
    order = np.argsort(-log_posterior, kind="stable")
    log_bf = log_evidence - log_evidence[order[0]]
    figures = np.array([log_bf, weights, *model_probabilities(log_posterior, errors)]).T
    return ((names[j], *figures[j].tolist()) for j in order)
