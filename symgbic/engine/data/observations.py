"""From y as the user gives it to an array with a line for each coordinate."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from symgbic.engine.base import Array, InputError, RowError
from symgbic.engine.data.labels import code_labels, label_column
from symgbic.engine.data.rows import numeric_column, outcome_column, require
from symgbic.engine.family.model import Model

#: Proportions that are rounded to two decimals each miss by up to this share of their total.
_ROUNDING = 0.005
_MAX_ROUNDING = 0.05


def coordinates_of(model: Model, y: ArrayLike) -> Array:
    """Shape (columns, rows)."""
    if model.columns == 1:
        return outcome_column(model, y)[None]
    table = numeric_column("y", y)
    if table.ndim != 2 or table.shape[1] != model.columns:
        cure = "Give a row for each observation and a column for each coordinate"
        if model.any_dimension and table.ndim == 2:
            cure += f", or build the family with d={table.shape[1]}"
        raise InputError(
            f"y has shape {table.shape}, but {model.name} needs (rows, {model.columns}). {cure}."
        )
    if not len(table):
        raise InputError("There are no rows. Give at least one.")
    columns = np.ascontiguousarray(table.T)
    for j, column in enumerate(columns):
        require(np.isfinite(column), f"y{j + 1}", column, "but must be finite.")
    return columns


def indicators(
    model: Model, y: Any, categories: ArrayLike | None, weights: Any
) -> tuple[Array, tuple[Any, ...]]:
    """Labels as a line of indicators for each category, and the categories in that order."""
    if np.ndim(y) != 1 or not len(y):
        raise InputError(f"y has shape {np.shape(y)}, but {model.name} needs one label a row.")
    try:
        levels, codes = code_labels(y)
    except RowError as error:
        raise RowError(error.index, "y is missing at {where}. Fill it in.") from None
    # A row of weight 0 is not in the data, and so neither is a label that only such rows have.
    occurs = np.ones(len(codes), bool) if weights is None else weights > 0
    seen = levels[np.bincount(codes, occurs, len(levels)) > 0].tolist()
    if categories is None:
        declared = list(getattr(getattr(y, "dtype", None), "categories", ()))
        categories = declared if len(declared) == model.columns else seen
    categories = _checked_categories(model, categories)
    place = {label: j for j, label in enumerate(categories)}
    chosen = np.array([place.get(level, -1) for level in levels.tolist()])[codes]
    if (stray := (chosen < 0) & occurs).any():
        index = int(stray.argmax())
        raise RowError(
            index,
            f"y is {levels.tolist()[codes[index]]!r} at {{where}}, which is not among the "
            f"categories {_listed(categories)}. Correct it, or add it to them.",
        )
    return np.maximum(chosen, 0) == np.arange(model.columns)[:, None], categories


def _checked_categories(model: Model, categories: Any) -> tuple[Any, ...]:
    labels = tuple(label_column(categories).tolist()) if np.ndim(categories) == 1 else ()
    if not labels or len(set(labels)) < len(labels):
        raise InputError(f"The categories are {categories!r}. Give a list with each label once.")
    if len(labels) != model.columns:
        cures = [f"build the family with d={len(labels)}"] * (
            model.any_dimension and len(labels) > 1
        )
        cures += ["list them all, seen or not, in `categories`"] * (len(labels) < model.columns)
        raise InputError(
            f"This module of {model.name} serves {model.columns} categories, but y has "
            f"{len(labels)}: {_listed(labels)}. "
            f"{', or '.join(cures or ['merge some of them']).capitalize()}."
        )
    return labels


def _listed(labels: Sequence[Any]) -> str:
    return ", ".join(map(repr, labels[:8])) + ", ..." * (len(labels) > 8)


def with_total(model: Model, y: Array, known: list[Array]) -> Array:
    """Check each row's sum. Rounded proportions are rescaled, which keeps a tiny one's digits."""
    assert model.total is not None
    total, sums = model.total(*known), y.sum(0, dtype=float)
    share = 0.0 if model.discrete else min(_ROUNDING * model.columns, _MAX_ROUNDING)
    holds = np.abs(sums - total) <= (1 + 1e-9) * share * np.abs(total)
    if not holds.all():
        wanted = f"{float(np.broadcast_to(total, sums.shape)[holds.argmin()]):.15g}"
        require(
            holds,
            "The sum of y's columns",
            sums,
            f"but {model.name} needs "
            + (wanted if wanted == model.total_text else f"{model.total_text} = {wanted}")
            + (f", to within {share:.1%}" if share else "")
            + ". Give every column, on that scale.",
        )
    return y if model.discrete else y * np.where(sums == total, 1, total / sums)


def within_period(model: Model, y: Array, known: list[Array]) -> Array:
    """Angles, moved by whole periods into the support."""
    assert model.cycle is not None
    period, *starts = model.cycle(*known)
    require(period > 0, "The period", period, "but must be positive.")
    moved = y.astype(float)
    for (j, closed), start in zip(model.angles, starts, strict=True):
        turn = np.mod(moved[j] - start, period)
        # Both ends are the same angle, and rounding may reach either.
        turn = np.where((turn == 0) | (turn == period), 0 if closed else period, turn)
        stays = ((start < y[j]) & (y[j] < start + period)) | ~np.isfinite(y[j])
        moved[j] = np.where(stays, y[j], start + turn)
    return moved
