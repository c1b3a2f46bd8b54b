"""From rows, or from each group's totals, to their summary."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from symgbic.engine.base import EPS, Array, InputError, require_digits, stack
from symgbic.engine.data.groups import Groups
from symgbic.engine.data.labels import factorise, label_array, label_column, require_labels
from symgbic.engine.data.rows import (
    check_support,
    checked_known,
    checked_weights,
    numeric_column,
    outcome_column,
    require,
)
from symgbic.engine.family.model import Model
from symgbic.engine.family.newton import invert_mean
from symgbic.engine.parts import COMPLETE

#: A mean on the boundary is inside once it has moved this share of the way to an ordinary one.
_INWARD = 1e-6


@np.errstate(all="ignore")
def summarize_plainly(
    model: Model, y: Any, group: ArrayLike | None, given: Sequence[Any], weights: ArrayLike | None
) -> Groups:
    y = outcome_column(model, y).astype(float)
    known = [checked_known(q, x, len(y)) for q, x in zip(model.known, given, strict=True)]
    copies = checked_weights(1 if weights is None else weights, len(y))
    require_labels(column := np.arange(len(y)) if group is None else label_array(group), len(y))
    check_support(model, y[None], known)
    if model.shift is not None:
        y = y - (origin := origin_of(model, y[None], known))
    log_h, size = sum_log_h(model, y[None], known, copies)
    *statistics, n = stack([*model.statistics(y, *known), y])[:-1]
    labels, codes = factorise(column)
    # A row with no exposure and no events is no observation.
    lines = [*statistics, n * np.any(statistics, 0), np.ones(len(y))]
    *totals, n, rows = (np.bincount(codes, x if group is None else x * copies) for x in lines)
    kept = copies if group is None and weights is not None else None
    groups = Groups(
        model, labels, np.array(totals), n, log_h, size, by_row=group is None, copies=kept
    )
    require_digits(EPS * size)
    if model.shift is not None:
        groups = replace(groups, origin=origin)
    return groups.select((copies if group is None else rows) > 0)


def origin_of(model: Model, y: Array, known: list[Array]) -> Array:
    """About the median of each coordinate."""
    if COMPLETE:
        check_support(model, y, known)
    sample = np.sort(y[:, :: y.shape[1] // 100 + 1])
    middle = sample[:, sample.shape[1] // 2].astype(float)
    return np.log(middle) if model.shifts_log else middle


def sum_log_h(model: Model, y: Array, known: list[Array], weights: Array | None) -> list[float]:
    parts, count = model.log_h(*y, *known), y.shape[1] if weights is None else weights.sum()
    sums = [
        (part if weights is None else part * weights).sum() if part.ndim else float(part) * count
        for part in parts
    ]
    if not math.isfinite(sums[0]):
        if COMPLETE:
            least_size(model, model.statistics(*y, *known)[-2])
        cause = f"where {model.name} has no positive, finite density: h(y) is 0 or undefined."
        finite = np.broadcast_to(np.isfinite(parts[0]), y.shape[1])
        require(finite, "y", y, f"{cause} Check the value and the row's known quantities.")
    return sums


def least_size(model: Model, size: Any) -> float:
    least = float(size.min() if size.ndim else size)
    if not least >= 0:
        names = " and ".join(quantity.name for quantity in model.known)
        require(size >= 0, f"The size (from {names})", size, "but cannot be negative. Correct it.")
    return least


@np.errstate(all="ignore")
def from_totals(
    model: Model, t: Any, r: ArrayLike, n: ArrayLike | None, labels: ArrayLike | None, log_h: float
) -> Groups:
    statistics = numeric_column("t", t).astype(float)
    if statistics.shape[1:] != (model.k,) * (model.k > 1) or statistics.ndim < 1 or not len(t):
        columns = "a number" if model.k == 1 else f"a row of {model.k} numbers"
        raise InputError(f"t has shape {statistics.shape}. Give {columns} for each group.")
    size = numeric_column("r", r, p := len(statistics))
    if n is None and model.known and model.mean_range is None:
        raise InputError("Give n, each group's number of observations. It sets the prior's unit.")
    count = size if n is None else numeric_column("n", n, p)
    *lines, count = stack([*statistics.reshape(p, -1).T, size, count])
    totals = np.array(lines)
    for name, values in (("r", totals[-1]), ("n", count)):
        require(np.isfinite(values) & (values >= 0), name, values, "but must be 0 or more.")
    inside = (
        totals
        + _INWARD
        * np.fmax(totals[-1], abs(totals[0]))
        * np.append(model.mean(model.reference), 1)[:, None]
    )
    possible = ~np.isnan(invert_mean(model, inside[:-1] / inside[-1])[0]) | ~totals.any(0)
    require(possible, "t", totals[0], f"which no {model.name} rows of that size r add up to.")
    if not math.isfinite(log_h):
        raise InputError(f"log_h is {log_h}. Give the sum of log h(y) over the rows, or 0.")
    require_labels(column := np.arange(p) if labels is None else label_column(labels), p)
    if len(np.unique(factorise(column)[1])) < p:
        raise InputError("Two groups have one label. Add their totals, or label them apart.")
    return Groups(model, column, totals, count, log_h, abs(log_h), by_row=labels is None)
