"""What is kept of the rows while a quantity that all groups share is unknown.

Each kind merges with its like, and completes a summary once the unknowns have values.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from symgbic.engine.base import Array, stack
from symgbic.engine.data.groups import Groups
from symgbic.engine.data.summary import Rows, loses_digits, summarize_rows
from symgbic.engine.family.model import Model
from symgbic.engine.numerics.condense import distinct_columns


def sum_by_code(codes: Array, lines: Array) -> Array:
    return np.array([np.bincount(codes, line) for line in lines])


class RowStatistics(Protocol):
    def merged(self, parts: Sequence[Any], codes: list[Array]) -> RowStatistics: ...

    def complete(self, blank: Groups, values: Mapping[str, float]) -> Groups: ...


@dataclass(frozen=True)
class SeparatedSums:
    """Each group's Σ g(row), where ψ, size and log h are sums of f(unknowns) · g(row)."""

    sums: Array

    @staticmethod
    def of(model: Model, rows: Rows, given: list[Array]) -> SeparatedSums:
        assert model.shared_row is not None
        return SeparatedSums(stack([*map(rows.sum, model.shared_row(*rows.y, *given))]))

    @staticmethod
    def merged(parts: Sequence[SeparatedSums], codes: list[Array]) -> SeparatedSums:
        return SeparatedSums(sum_by_code(np.concatenate(codes), np.hstack([p.sums for p in parts])))

    def complete(self, blank: Groups, values: Mapping[str, float]) -> Groups:
        assert blank.model.shared_totals is not None
        *totals, log_h, size = blank.model.shared_totals(*np.array([*values.values()]), *self.sums)
        return replace(
            blank, totals=stack(totals), log_h=float(log_h.sum()), log_h_size=float(size.sum())
        )


@dataclass(frozen=True)
class GaussianMoments:
    """Each group's weight and mean, and the sum of squares within groups."""

    weight: Array
    #: A mean is `base + offset`, where `base` is one of the group's rows, so that nothing cancels.
    base: Array
    offset: Array
    within: float
    rows: float
    #: The part of the log-likelihood that holds neither θ nor the scale.
    rest: float

    @staticmethod
    def of(model: Model, rows: Rows, given: list[Array]) -> GaussianMoments:
        assert model.shared_row is not None
        *x, w, rest = model.shared_row(*rows.y, *given)
        weight, codes = rows.sum(w), rows.codes
        base, offset = np.empty((2, model.k, len(weight)))
        within = 0.0
        for j, line in enumerate(x):
            base[j] = line[rows.one_of_each]
            residual = line - base[j][codes]
            offset[j] = rows.sum(w * residual) / weight
            residual -= offset[j][codes]
            within += rows.sum(w * residual * residual).sum()
        return GaussianMoments(
            weight, base, offset, float(within), rows.sum(1).sum(), rows.sum(rest).sum()
        )

    @staticmethod
    def merged(parts: Sequence[GaussianMoments], codes: list[Array]) -> GaussianMoments:
        place, each = np.concatenate(codes), np.concatenate([part.weight for part in parts])
        bases, weight = np.hstack([part.base for part in parts]), np.bincount(place, each)
        base = np.empty((len(bases), len(weight)))
        base[:, place] = bases
        offsets = (bases - base[:, place]) + np.hstack([part.offset for part in parts])
        offset = sum_by_code(place, offsets * each) / weight
        between = float((np.square(offsets - offset[:, place]) @ each).sum())
        within, rows, rest = np.sum([(part.within, part.rows, part.rest) for part in parts], 0)
        return GaussianMoments(weight, base, offset, within + between, rows, rest)

    def means(self, blank: Groups) -> Array:
        """For y measured from the summary's origin."""
        if blank.origin is None:
            return self.base + self.offset
        return np.asarray((self.base - blank.model.moved(blank.origin)[0][:-1, -1:]) + self.offset)

    def complete(self, blank: Groups, values: Mapping[str, float]) -> Groups:
        model, (value,) = blank.model, values.values()
        precision, means = np.float64(value) ** model.precision_power, self.means(blank)
        r = precision * self.weight
        scale = model.k * self.rows * np.log(precision) / 2
        peak = float(self.rest + scale - precision * self.within / 2)
        square = float((np.square(means) @ r).sum() / 2)
        size = float(abs(self.rest) + abs(scale) + precision * self.within / 2 + square)
        return replace(
            blank,
            totals=np.vstack([means * r, r]),
            log_h=peak - square,
            log_h_size=size,
            log_anchored=peak if loses_digits(size, self.rows) and math.isfinite(peak) else None,
        )


@dataclass(frozen=True)
class DistinctRows:
    """Where nothing less suffices: the distinct rows, and how often each occurs."""

    #: A line for each coordinate of y, then for each quantity that is set, then for the group.
    table: Array
    counts: Array

    @staticmethod
    def of(model: Model, rows: Rows, given: list[Array]) -> DistinctRows:
        return DistinctRows(*distinct_columns(stack([*rows.y, *given, rows.codes]), rows.weights))

    @staticmethod
    def merged(parts: Sequence[DistinctRows], codes: list[Array]) -> DistinctRows:
        table = np.hstack([part.table for part in parts])
        table[-1] = np.concatenate(
            [place[part.table[-1].astype(int)] for part, place in zip(parts, codes, strict=True)]
        )
        return DistinctRows(*distinct_columns(table, np.concatenate([p.counts for p in parts])))

    def complete(self, blank: Groups, values: Mapping[str, float]) -> Groups:
        model = blank.model
        y, given = self.table[: model.columns], iter(self.table[model.columns :])
        known = [values[q.name] if q.name in values else next(given) for q in model.known]
        groups = summarize_rows(
            replace(model, categorical=False) if model.categorical else model,
            y[0] if len(y) == 1 else y.T,
            self.table[-1].astype(int),
            known,
            self.counts,
        )
        kept = {name: getattr(blank, name) for name in ("labels", "categories", "fingerprint")}
        return replace(groups, model=model, **kept)
