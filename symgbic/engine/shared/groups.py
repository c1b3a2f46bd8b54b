"""The summary of grouped data, when a quantity that has a prior is left unset."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from symgbic.engine.base import Array, InputError
from symgbic.engine.data.grouping import group_rows
from symgbic.engine.data.groups import Groups, merge_groups, merged_labels
from symgbic.engine.data.rows import checked_known
from symgbic.engine.data.summary import Rows, checked_rows, summarize_rows, totals_of
from symgbic.engine.data.typical import merged_typical
from symgbic.engine.family.model import KnownQuantity, Model
from symgbic.engine.formulas.parsing import argument_name
from symgbic.engine.shared.statistics import (
    DistinctRows,
    GaussianMoments,
    RowStatistics,
    SeparatedSums,
)

#: The work grows about forty times with each.
MAX_UNKNOWNS = 2


@dataclass(frozen=True, eq=False, repr=False)
class SharedGroups:
    """All that the evidence needs, whatever the unknowns are. Two summaries add, label by label."""

    model: Model
    unknowns: tuple[KnownQuantity, ...]
    labels: Array
    #: Each group's number of observations.
    n: Array
    statistics: RowStatistics
    #: One row's y for each group, and whether any group has another.
    sample: Array
    varied: bool
    #: These are as in `Groups`.
    origin: Array | None
    categories: tuple[Any, ...] | None
    fingerprint: Array | None
    typical: Array | None = None
    by_row = False

    @property
    def p(self) -> int:
        """The number of groups."""
        return len(self.labels)

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        counts = f"{self.p} groups, {self.n.sum():.0f} observations"
        return f"SharedGroups({self.model.name}: {counts}, {unknown_names(self.unknowns)} unknown)"

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def observations(self) -> float:
        return float(self.n.sum())

    def sum(self, values: Array) -> Any:
        """The sum over groups, along the last axis."""
        return values.sum(-1)

    @np.errstate(all="ignore")
    def at(self, *values: float) -> Groups:
        """The ordinary summary, given a value for each unknown in the family's order."""
        if len(values) != len(self.unknowns) or any(map(np.ndim, values)):
            raise InputError(f"Give one number for each of: {unknown_names(self.unknowns)}.")
        pairs = zip(self.unknowns, values, strict=True)
        named = {q.name: float(checked_known(q, value, 1)) for q, value in pairs}
        groups = self.statistics.complete(self.blank, named)
        if not np.isfinite(groups.totals.sum() + groups.log_h):
            raise InputError(f"The sums at {named} are beyond floating point. Rescale y.")
        if self.typical is None:
            return groups
        known = zip(self.model.known, self.typical[1:], strict=True)
        typical = [self.typical[0], *(named.get(q.name, value) for q, value in known)]
        return replace(groups, typical=np.array(typical))

    @property
    def blank(self) -> Groups:
        """The part of the ordinary summary that does not depend on the unknowns."""
        return Groups(
            self.model,
            self.labels,
            np.empty((self.model.k + 1, 0)),
            self.n,
            np.nan,
            np.nan,
            origin=self.origin,
            categories=self.categories,
            fingerprint=self.fingerprint,
            typical=self.typical,
        )

    def __radd__(self, other: int) -> SharedGroups:
        return self if other == 0 else NotImplemented

    def __add__(self, other: SharedGroups) -> SharedGroups:
        return cast(SharedGroups, merge_groups([self, other]))

    @np.errstate(all="ignore")
    def merged(self, parts: list[SharedGroups]) -> SharedGroups:
        """For `merge_groups`, which has checked that the parts are alike."""
        labels, place = merged_labels(parts)
        codes = np.split(place, np.cumsum([len(part) for part in parts[:-1]]))
        samples = np.hstack([part.sample for part in parts])
        sample = np.empty((len(samples), len(labels)))
        sample[:, place] = samples
        statistics: list[Any] = [part.statistics for part in parts]
        return replace(
            self,
            labels=labels,
            n=np.bincount(place, np.concatenate([part.n for part in parts])),
            statistics=self.statistics.merged(statistics, codes),
            sample=sample,
            varied=any(part.varied for part in parts) or bool((sample[:, place] != samples).any()),
            fingerprint=np.sum(np.array([part.fingerprint for part in parts]), axis=0),
            typical=merged_typical([part.typical for part in parts]),
        )


def unknown_names(unknowns: Sequence[KnownQuantity]) -> str:
    return " and ".join(quantity.name for quantity in unknowns)


def how_to_set(unknowns: Sequence[KnownQuantity]) -> str:
    name = unknowns[0].name
    return (
        f"Give {name} as a number or a column: {argument_name(name)}=... in Python, or "
        f"--set {name}=... on the command line."
    )


@np.errstate(all="ignore")
def summarize_shared(
    model: Model,
    y: ArrayLike,
    group: ArrayLike | None,
    known_values: Sequence[ArrayLike | None],
    weights: ArrayLike | None,
    categories: ArrayLike | None = None,
) -> Any:
    """`Groups` if every quantity is set, and otherwise `SharedGroups`."""
    pairs = list(zip(model.known, known_values, strict=True))
    unknowns = tuple(q for q, value in pairs if value is None and q.prior is not None)
    if not unknowns:
        return summarize_rows(model, y, group, known_values, weights, categories)
    if len(unknowns) > MAX_UNKNOWNS:
        raise InputError(
            f"{unknown_names(unknowns)} are all unset, but at most {MAX_UNKNOWNS} can be "
            f"integrated out. {how_to_set(unknowns)}"
        )
    if group is None:
        raise InputError(
            f"With each row as a group of its own, the data cannot identify "
            f"{unknown_names(unknowns)}. Name the groups, or set it. {how_to_set(unknowns)}"
        )
    # The rows are checked, and counted, at one value that the prior allows.
    trial = [q.prior.inside if q.prior and value is None else value for q, value in pairs]
    rows = checked_rows(model, y, group, trial, weights, categories)
    counted = totals_of(model, rows)
    occurs, rows = rows.sum(1) > 0, _occurring(rows)
    given = [value for q, value in zip(model.known, rows.known, strict=True) if q not in unknowns]
    kind: Any = DistinctRows
    if model.shared_row is not None and all(q in unknowns for q in model.known if q.prior):
        kind = GaussianMoments if model.precision_power else SeparatedSums
    sample = rows.y[:, rows.one_of_each]
    return SharedGroups(
        model,
        unknowns,
        rows.grouping.labels,
        counted.n[occurs],
        kind.of(model, rows, given),
        sample,
        bool((rows.y != sample[:, rows.codes]).any()),
        counted.origin,
        counted.categories,
        counted.fingerprint,
        counted.typical,
    )


def _occurring(rows: Rows) -> Rows:
    """As floats, without the rows of weight 0 and the labels that no row has."""
    rows = replace(rows, y=rows.y.astype(float, copy=False))
    if rows.grouping.rows.all() and (rows.weights is None or rows.weights.all()):
        return rows
    kept = slice(None) if rows.weights is None else rows.weights > 0
    used, codes = np.unique(rows.codes[kept], return_inverse=True)
    return replace(
        rows,
        y=rows.y[:, kept],
        known=[values[kept] if values.ndim else values for values in rows.known],
        weights=None if rows.weights is None else rows.weights[kept],
        grouping=replace(group_rows(codes, len(codes)), labels=rows.grouping.labels[used]),
    )
