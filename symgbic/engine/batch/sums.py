"""The sufficient statistics of many data sets that share their labels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from symgbic.engine.base import BLOCK, Array, InputError, Numbers, RowError, stack
from symgbic.engine.data.grouping import group_rows
from symgbic.engine.data.summary import Rows, checked_rows, totals_of
from symgbic.engine.family.model import Model
from symgbic.engine.priors.centred import Centred


@dataclass(frozen=True)
class SetSums:
    """Arrays with an axis over the sets and then, where it applies, one over the groups."""

    #: (t, r). With a Gaussian's scale unknown, they are taken at a precision of 1.
    totals: Array
    #: Each group's number of observations.
    n: Array
    #: The part of the log-likelihood that holds no parameter, and the size of its terms.
    log_h: Array
    log_h_size: Array
    #: With that scale unknown: the sum of squares within groups, and the number of rows.
    within: Array
    rows: Array

    def select(self, chosen: Array) -> SetSums:
        rest = (self.n, self.log_h, self.log_h_size, self.within, self.rows)
        return SetSums(self.totals[:, chosen], *(part[chosen] for part in rest))

    @cached_property
    def overall(self) -> Array:
        """(t, r) of each set's rows together."""
        return self.totals.sum(-1)

    @cached_property
    def median_size(self) -> Array:
        """Each set's r̄, the median of its positive r_i."""
        return _positive_medians(self.totals[-1])

    @cached_property
    def median_unit(self) -> Array:
        return _positive_medians(np.fmax(self.totals[-1] / self.n, 0))

    def with_prior(self, prior: Centred, sets: Array | slice = slice(None)) -> Centred:
        """The same kind of hyperprior, for each of these sets."""
        own, overall = object.__new__(type(prior)), self.overall[:, sets]
        sizes = {"median_size": self.median_size[sets], "median_unit": self.median_unit[sets]}
        unit = overall[-1] / self.rows[sets]
        groups: Any = SimpleNamespace(model=prior.model, overall=overall, mean_unit=unit, **sizes)
        Centred.__init__(own, groups, prior.spread)
        return own


def _positive_medians(values: Array) -> Array:
    ordered = np.sort(values)
    ends = (ordered <= 0).sum(1) + values.shape[1] - 1
    middle = np.minimum([ends // 2, (ends + 1) // 2], values.shape[1] - 1)
    return np.asarray(ordered[np.arange(len(values)), middle].mean(0))


class DataSets:
    """The user's arrays, checked, each with an axis over the sets and one over the rows."""

    def __init__(
        self,
        model: Model,
        y: ArrayLike,
        group: ArrayLike | None,
        known: Sequence[Any],
        weights: Any,
        categories: ArrayLike | None,
    ) -> None:
        self.model, self.group, self.categories = model, group, categories
        self.y = _rectangle("y", y)
        columns = (model.columns,) if model.columns > 1 and not model.categorical else ()
        if self.y.ndim < 2 or self.y.shape[2:] != columns or not self.y.size:
            raise InputError(
                f"y has shape {self.y.shape}, but {model.name} needs "
                f"({', '.join(['sets', 'rows', *map(str, columns)])}), with at least one of each."
            )
        self.count, self.length = self.y.shape[:2]
        pairs = list(zip(model.known, known, strict=True))
        self.known = [self._spread(quantity.name, value) for quantity, value in pairs]
        self.weights = self._spread("weights", weights)
        self.unknowns = [q for q, value in pairs if value is None and q.prior is not None]
        grouping = group_rows(group, self.length)
        codes = grouping.spread(np.arange(len(grouping.labels)), self.length)
        used, self.codes = np.unique(codes, return_inverse=True)
        self.p = len(used)
        for first, rows in self._blocks():
            self.categories = rows.categories
            self._naming_sets(first, lambda rows=rows: totals_of(model, rows))

    def _spread(self, name: str, values: ArrayLike) -> Any:
        if values is None or (array := _rectangle(name, values)).ndim == 0:
            return values
        if np.ma.is_masked(array):
            array = np.ma.filled(array.astype(float), np.nan)
        try:
            return np.broadcast_to(array, (self.count, self.length))
        except ValueError:
            raise InputError(
                f"There are {self.count} sets of {self.length} rows but {name} has shape "
                f"{array.shape}. Give one number, or the shape ({self.length},), "
                f"({self.count}, 1) or ({self.count}, {self.length})."
            ) from None

    def arguments(self, sets: int | slice) -> tuple[Any, list[Any], Any]:
        """y, the known quantities and the weights of one set, or of several end to end."""
        y = self.y[sets]
        *known, weights = (
            v[sets].ravel() if np.ndim(v) else v for v in (*self.known, self.weights)
        )
        return y.reshape(-1, *self.y.shape[2:]), known, weights

    def _blocks(self) -> Iterator[tuple[int, Rows]]:
        # Only all the rows together show which categories there are.
        whole = self.model.categorical and self.categories is None
        step = self.count if whole else max(8 * BLOCK // self.length, 1)
        for first in range(0, self.count, step):
            yield first, self._naming_sets(first, lambda at=first: self._rows(at, step))

    def _rows(self, first: int, step: int) -> Rows:
        y, known, weights = self.arguments(slice(first, first + step))
        pairs = zip(self.model.known, known, strict=True)
        trial = [q.prior.inside if q.prior and value is None else value for q, value in pairs]
        labels = (self.p * np.arange(len(y) // self.length)[:, None] + self.codes).ravel()
        return checked_rows(self.model, y, labels, trial, weights, self.categories)

    def _naming_sets(self, first: int, check: Callable[..., Any]) -> Any:
        try:
            return check()
        except RowError as error:
            index, row = divmod(first * self.length + error.index, self.length)
            where = f"set {index + 1}, row {row + 1} (index [{index}, {row}])"
            raise InputError(error.at(where)) from None

    def sums(self, centred: bool) -> SetSums:
        """If `centred`, each set of a location family is measured from its own mean."""
        parts = []
        for _, rows in self._blocks():
            y = rows.y.astype(float).reshape(len(rows.y), -1, self.length)
            if centred and self.model.shift is not None:
                y -= y.mean(-1, keepdims=True)
            rows = replace(rows, y=y.reshape(len(y), -1))
            parts.append(self._moments(rows) if self.unknowns else self._statistics(rows))
        totals, *rest = (np.concatenate(part, -2) for part in zip(*parts, strict=True))
        return SetSums(totals[:-1], totals[-1], *(part[:, 0] for part in rest))

    def _by_set(self, rows: Rows, statistics: Sequence[Numbers], *sums: Any) -> list[Array]:
        totals = stack([*map(rows.sum, statistics)]).reshape(len(statistics), -1, self.p)
        return [totals, *(rows.sum(x).reshape(-1, self.p).sum(1, keepdims=True) for x in sums)]

    def _statistics(self, rows: Rows) -> list[Array]:
        statistics = self.model.statistics(*rows.y, *rows.known)
        return self._by_set(rows, statistics, *self.model.log_h(*rows.y, *rows.known), 0, 1)

    def _moments(self, rows: Rows) -> list[Array]:
        assert self.model.shared_row is not None
        pairs = zip(self.model.known, rows.known, strict=True)
        given = [value for q, value in pairs if q not in self.unknowns]
        x, w, rest = self.model.shared_row(*rows.y, *given)
        residual = x - np.nan_to_num(rows.sum(w * x) / rows.sum(w))[rows.codes]
        return self._by_set(rows, (w * x, w, 1), rest, np.abs(rest), w * residual**2, 1)


def _rectangle(name: str, values: ArrayLike) -> Array:
    try:
        return values if np.ma.isMaskedArray(values) else np.asarray(values)
    except ValueError:
        raise InputError(
            f"The sets in {name} differ in length. Pad the short ones with rows of weight 0."
        ) from None
