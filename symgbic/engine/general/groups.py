"""The summary of data from general models, which have no sufficient statistics but the rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from symgbic.engine.base import Array, InputError, stack
from symgbic.engine.data.grouping import group_rows
from symgbic.engine.data.labels import factorise
from symgbic.engine.data.rows import check_support, checked_known, checked_weights, outcome_column
from symgbic.engine.data.summary import fingerprint_rows
from symgbic.engine.general.model import GeneralModel


@dataclass(frozen=True, eq=False)
class ModelRows:
    """The rows that follow one model."""

    model: GeneralModel
    #: A line for y and one for each known quantity.
    columns: Array
    weights: Array
    #: Each row's place among the summary's labels.
    codes: Array


@dataclass(frozen=True, eq=False, repr=False)
class GeneralGroups:
    """Rows by group. Two summaries add, even from models that share only the hyperprior."""

    labels: Array
    parts: tuple[ModelRows, ...]
    #: Every row is a group of its own, and its weight counts copies of that group.
    by_row: bool

    @property
    def model(self) -> GeneralModel:
        """The first of the models."""
        return self.parts[0].model

    @property
    def observations(self) -> float:
        return float(sum(part.weights.sum() for part in self.parts))

    @property
    def p(self) -> int:
        """The number of groups."""
        return int(self.observations) if self.by_row else len(self.labels)

    @property
    def fingerprint(self) -> Array:
        """The number of rows, Σy and Σy², by which two summaries are known to share their data."""
        return np.sum([fingerprint_rows(g.columns[:1], g.weights) for g in self.parts], axis=0)

    @property
    def name(self) -> str:
        return " + ".join(part.model.name for part in self.parts)

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"Groups({self.name}: {self.p} groups, {self.observations:.0f} observations)"

    def __radd__(self, other: int) -> GeneralGroups:
        return self if other == 0 else NotImplemented

    def __add__(self, other: GeneralGroups) -> GeneralGroups:
        return merge_general([self, other])


@np.errstate(all="ignore")
def summarize_general(
    model: Any,
    y: Any,
    group: ArrayLike | None,
    known_values: Sequence[ArrayLike | None],
    weights: ArrayLike | None,
) -> GeneralGroups:
    y = outcome_column(model, y).astype(float)
    weights = np.ones(len(y)) if weights is None else checked_weights(weights, len(y))
    pairs = zip(model.known, known_values, strict=True)
    known = [checked_known(quantity, values, len(y)) for quantity, values in pairs]
    check_support(model, y[None], known)
    grouping, kept = group_rows(group, len(y)), weights > 0
    codes = grouping.spread(np.arange(len(grouping.labels)), len(y))[kept]
    used = np.bincount(codes, minlength=len(grouping.labels)) > 0
    columns = stack([y, *known])[:, kept]
    rows = ModelRows(model, columns, weights[kept], (np.cumsum(used) - 1)[codes])
    return GeneralGroups(grouping.labels[used], (rows,), group is None)


def require_shared_hyperprior(model: GeneralModel, groups: Any) -> None:
    if not hasattr(groups, "parts"):
        raise InputError("Expected a summary from a general model. Call summarize() first.")
    ours, theirs = (
        (each.hyperparameters.names, each.hyperprior, each.hyperparameters.region.bounds)
        if each.hyperparameters.region.is_box
        else (each.hyperparameters.names, each.hyperprior, each.hyperparameters.domain)
        for each in (model, groups.model)
    )
    if ours != theirs:
        raise InputError(
            f"{model.name} and {groups.model.name} differ in their hyperparameters, hyperprior or "
            "its domain. Write these alike in both files."
        )


def merge_general(summaries: list[GeneralGroups]) -> GeneralGroups:
    """The summary of all the summaries' rows together."""
    first = summaries[0]
    for summary in summaries:
        require_shared_hyperprior(first.model, summary)
        if summary.by_row != first.by_row:
            raise InputError("One summary has group labels and the other has none. Label both.")
    if first.by_row:
        labels = places = np.arange(sum(map(len, summaries)))
    else:
        mixed = len({summary.labels.dtype.kind for summary in summaries}) > 1
        every = np.concatenate([g.labels for g in summaries], dtype=object if mixed else None)
        labels, places = factorise(every)
        used = np.bincount(places, minlength=len(labels)) > 0
        labels, places = labels[used], (np.cumsum(used) - 1)[places]
    by_model: dict[str, list[ModelRows]] = {}
    for summary in summaries:
        for part in summary.parts:
            by_model.setdefault(part.model.spec, []).append(replace(part, codes=places[part.codes]))
        places = places[len(summary) :]
    parts = tuple(
        ModelRows(
            alike[0].model,
            np.hstack([part.columns for part in alike]),
            np.concatenate([part.weights for part in alike]),
            np.concatenate([part.codes for part in alike]),
        )
        for alike in by_model.values()
    )
    models = np.sum([np.bincount(part.codes, minlength=len(labels)) > 0 for part in parts], axis=0)
    if models.max() > 1:
        raise InputError(
            f"The group {labels.tolist()[models.argmax()]!r} has rows from two models. Give each "
            "model's groups labels of their own."
        )
    return GeneralGroups(labels, parts, first.by_row)
