"""Add up the summaries of chunks, in linear time and in memory that follows the groups."""

from collections.abc import Mapping
from dataclasses import replace
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from symgbic.engine.base import Array
from symgbic.tables.arrow import Cells, distinct_rows, to_indices, united
from symgbic.tables.records import Labels

#: Fewer groups than this are not worth counting.
MANY_GROUPS = 100_000


class Watcher(Protocol):
    """Keeps sums of its own for each group, and is spared the cost of matching labels."""

    def add(self, y: Array, group: Labels | None, arguments: Mapping[str, Any]) -> None:
        """Make a part from a chunk's rows."""

    def merge(self, places: list[Array]) -> None:
        """Make the parts one. `places` says where each part's labels stand among them all."""


class RunningTotal:
    """Labels stay in Arrow until the end, so that the module merges only integers."""

    def __init__(self, module: ModuleType, counted: bool, watcher: Watcher | None = None) -> None:
        self._merge, self._counted, self._watcher = module.merge_groups, counted, watcher
        self._parts: list[Any] = []
        #: For each part, the texts that its labels index.
        self._texts: list[Cells] = []
        self._backlog = 0

    @property
    def is_empty(self) -> bool:
        return not self._parts

    def add(self, groups: Any, labels: Labels | None) -> None:
        if labels is not None:
            self._texts.append(labels.text)
        self._parts.append(self._count(groups))
        self._backlog += _size(self._parts[-1]) * (len(self._parts) > 1)
        # Merging only when the backlog is as large as the running total keeps the work linear.
        if self._backlog >= _size(self._parts[0]):
            self._settle()

    def result(self) -> Any:
        """Groups come in the order of their first rows. Without labels, they count from 1."""
        if len(self._parts) > 1:
            self._settle()
        (groups,) = self._parts
        if groups.by_row:
            return replace(groups, labels=groups.labels + 1)
        text = self._texts[0].take(to_indices(groups.labels))
        return replace(groups, labels=np.array(text.to_pylist(), dtype=str))

    def _settle(self) -> None:
        parts = self._parts
        if self._texts:
            text, codes = united(self._texts)
            parts = [replace(g, labels=c[g.labels]) for g, c in zip(parts, codes, strict=True)]
            self._texts = [text]
            if self._watcher is not None:
                self._watcher.merge(codes)
        self._parts, self._backlog = [self._count(self._merge(parts))], 0

    def _count(self, groups: Any) -> Any:
        """Equal rows as one, with the number of its copies."""
        if not (self._counted and groups.by_row and hasattr(groups, "copies")):
            return groups
        if len(groups) < MANY_GROUPS:
            return groups
        is_first, codes = distinct_rows(np.vstack([groups.totals, groups.n]).T)
        copies = np.bincount(codes, groups.copies).astype(float)
        return replace(groups.select(is_first), copies=copies)


def _size(groups: Any) -> int:
    """A summary without sufficient statistics keeps rows, and merging it costs that many."""
    if hasattr(groups, "parts"):
        return sum(len(part.weights) for part in groups.parts)
    return len(getattr(getattr(groups, "statistics", None), "counts", groups))
