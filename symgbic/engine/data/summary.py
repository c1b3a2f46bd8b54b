"""The summary of any rows: vectors, labels, angles, and data of extreme size or number."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from symgbic.engine.base import BLOCK, EPS, Array, InputError, Numbers, RowError, stack
from symgbic.engine.data.grouping import Grouping, group_rows
from symgbic.engine.data.groups import Groups
from symgbic.engine.data.observations import coordinates_of, indicators, with_total, within_period
from symgbic.engine.data.plain import least_size, origin_of, sum_log_h
from symgbic.engine.data.rows import (
    check_support,
    checked_known,
    checked_weights,
    require,
)
from symgbic.engine.data.tally import as_bytes, tally_counts
from symgbic.engine.data.typical import typical_row
from symgbic.engine.family.likelihood import change, group_mle
from symgbic.engine.family.model import Model
from symgbic.engine.parts import FAST


@dataclass(frozen=True)
class Rows:
    """The user's rows as arrays, with a line of `y` for each coordinate."""

    y: Array
    #: y before it was rescaled to its total or moved into its period.
    raw: Array
    known: list[Array]
    weights: Any
    grouping: Grouping
    by_row: bool
    categories: Any

    def sum(self, values: Numbers) -> Array:
        """By group, with each row counted as often as it occurs."""
        return self.grouping.sum(values if self.weights is None else values * self.weights)

    @cached_property
    def codes(self) -> Array:
        """Each row's group."""
        return self.grouping.spread(np.arange(len(self.grouping.labels)), self.y.shape[1])

    @cached_property
    def one_of_each(self) -> Array:
        """The index of a row in each group."""
        index = np.zeros(len(self.grouping.labels), int)
        index[self.codes] = np.arange(len(self.codes))
        return index


@np.errstate(all="ignore")
def summarize_rows(
    model: Model,
    y: ArrayLike,
    group: ArrayLike | None,
    known_values: Sequence[ArrayLike | None],
    weights: ArrayLike | None,
    categories: ArrayLike | None = None,
) -> Groups:
    rows = checked_rows(model, y, group, known_values, weights, categories)
    groups, counts = totals_of(model, rows), rows.grouping.rows if weights is None else rows.sum(1)
    if model.saturated is not None and loses_digits(groups.log_h_size, counts.sum()):
        y = rows.y if groups.origin is None else model.measured_from(groups.origin, rows.y)
        theta = rows.grouping.spread(groups.anchors, y.shape[1])
        scaled = model.in_unit(groups.log_unit) if groups.log_unit else model
        log_f = _log_density(scaled, y.astype(float), rows.known, theta)
        total = log_f.sum() if weights is None else log_f @ rows.weights
        groups = replace(groups, log_anchored=float(total))
    return groups if counts.min() > 0 else groups.select(counts > 0)


def loses_digits(log_h_size: float, rows: float) -> bool:
    """Whether Σ log h has too much rounding error to serve as the likelihood's constant."""
    return EPS * log_h_size > max(3e-8, 1e-13 * rows)


def checked_rows(
    model: Model, y: Any, group: Any, known_values: Sequence[Any], weights: Any, categories: Any
) -> Rows:
    if not model.categorical:
        y = coordinates_of(model, y)
    length = np.size(y) if model.categorical else y.shape[1]
    weights = None if weights is None else checked_weights(weights, length)
    if model.categorical:
        y, categories = indicators(model, y, categories, weights)
    known = _checked_known_values(model, known_values, y)
    grouping = group_rows(group, length)
    raw = y
    if model.total is not None:
        y = with_total(model, y, known)
    if model.cycle is not None:
        y = within_period(model, y, known)
    return Rows(y, raw, known, weights, grouping, group is None, categories)


def totals_of(model: Model, rows: Rows) -> Groups:
    """Check the support, and sum by label. A label may have no rows."""
    y, raw, known, weights, grouping = rows.y, rows.raw, rows.known, rows.weights, rows.grouping
    origin = None
    if model.shift is not None:
        origin = origin_of(model, y, known)
        y = model.measured_from(origin, y)
    tally = None
    if FAST and model.discrete and model.columns == 1:
        y = y if (narrow := as_bytes(y[0])) is None else narrow[None]
        tally = None if any(values.ndim for values in known) else tally_counts(y[0], weights)
    log_h, size, fingerprint = _scan(model, y, known, weights, tally)
    if model.shift is not None or model.total is not None or model.cycle is not None:
        fingerprint = fingerprint_rows(raw, weights)
    if model.shifts_log and origin is not None:
        log_jacobian = -float(fingerprint[0] @ origin)
        log_h, size = log_h + log_jacobian, size + abs(log_jacobian)
    y = y if model.psi_is_y else y.astype(float, copy=False)
    *statistics, observations = model.statistics(*y, *known)
    if least_size(model, statistics[-1]) == 0:
        observations = observations * stack(statistics).any(0)

    totals, add = np.empty((len(statistics), len(grouping.labels))), rows.sum
    if rows.by_row:
        add = grouping.sum
    for j, values in enumerate(statistics):
        totals[j] = add(values)
    if model.scaling is not None and not model.scaling.is_moderate(totals[0].sum()):
        log_unit = float(model.scaling.log_psi(*rows.y.astype(float), *known).max())
        if log_unit and math.isfinite(log_unit):
            scaled = totals_of(model.in_unit(log_unit), rows)
            return replace(scaled, model=model, log_unit=log_unit)
    n = add(observations)
    total = totals[-1] @ weights if rows.by_row and weights is not None else totals[-1].sum()
    groups = Groups(
        model, grouping.labels, totals, n, log_h, size,
        origin=origin, by_row=rows.by_row, copies=weights if rows.by_row else None,
        categories=rows.categories, fingerprint=fingerprint,
        typical=typical_row(known, statistics[-1], weights, total),
    )  # fmt: skip
    if not math.isfinite(totals.sum()):
        raise InputError("Σψ(y) is inf, beyond floating point. Rescale y.")
    return groups


def _checked_known_values(model: Model, given: Sequence[ArrayLike | None], y: Array) -> list[Array]:
    known = []
    for quantity, values in zip(model.known, given, strict=True):
        name = quantity.name
        if model.period_text and values is None and name == model.period_text:
            raise InputError(
                f"{model.name} needs the period of its angles. On the command line, add "
                f"--set {name}=360 for degrees, --set {name}=2*pi for radians or --set {name}=24 "
                f"for hours; in Python, give {name}=360 or the like."
            )
        if model.total_text and values is None and name == model.total_text:
            counts = (y >= 0).all(0) & (y == np.floor(y)).all(0)
            require(counts | (not model.discrete), "y", y, "but counts are 0, 1, 2, ...")
            values = y.sum(0, dtype=float)
        known.append(checked_known(quantity, values, y.shape[1]))
    return known


def fingerprint_rows(y: Array, weights: Array | None) -> Array:
    """The weighted number of rows, Σy and Σy², for y of shape (coordinates, rows)."""
    sums = np.zeros((3, len(y)))
    for first in range(0, y.shape[1], 2 * BLOCK):
        rows = slice(first, first + 2 * BLOCK)
        values = y[:, rows].astype(float, copy=False)
        weighted = values if weights is None else values * weights[rows]
        sums[0] += values.shape[1] if weights is None else weights[rows].sum()
        sums[1] += np.einsum("ji->j", weighted)
        sums[2] += np.einsum("ji,ji->j", weighted, values)
    return sums


def _scan(
    model: Model,
    y: Array,
    known: list[Array],
    weights: Array | None,
    tally: tuple[Array, Array] | None,
) -> tuple[float, float, Array]:
    """Check the support, and return Σ log h, the size of its terms and y's fingerprint."""
    if FAST and model.discrete and tally is not None:
        try:
            return _scan(model, tally[0], known, tally[1], None)
        except RowError:
            pass  # Only the pass over the rows can say which one it is.
    sums, fingerprint = [], np.zeros((3, len(y)))
    for first in range(0, y.shape[1], 2 * BLOCK):
        rows = slice(first, first + 2 * BLOCK)
        values = y[:, rows].astype(float, copy=False)
        given = [column[rows] if column.ndim else column for column in known]
        copies = None if weights is None else weights[rows]
        fingerprint += fingerprint_rows(values, copies)
        try:
            # A finite sum has no infinite or missing term, which spares a look at each.
            whole = not model.discrete or y.dtype.kind != "f"
            finite = math.isfinite(fingerprint.sum())
            if not (whole and finite and np.all(model.in_support(*values, *given))):
                check_support(model, values, given)
            sums.append(sum_log_h(model, values, given, copies))
        except RowError as error:
            raise RowError(first + error.index, error.template) from None
    log_h, size = sums[0] if len(sums) == 1 else np.array(sums).T.copy().sum(1)
    return float(log_h), float(size), fingerprint


def _log_density(model: Model, y: Array, known: list[Array], theta: Array) -> Array:
    """Each row's log density, as its saturated value less a deviance, so that nothing cancels."""
    assert model.saturated is not None
    statistics = stack([*model.statistics(*y, *known)[:-1], y[0]])[:-1]
    own = group_mle(model, statistics)
    careful = model.saturated(*y, *known) + change(model, statistics, own, theta, careful=True)
    plain = model.log_h(*y, *known)[0] + model.exponent(statistics, theta)
    return np.asarray(np.where(np.isfinite(careful), careful, plain))
