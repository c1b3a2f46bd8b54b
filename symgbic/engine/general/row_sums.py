"""Each group's log-likelihood, as a sum over its rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symgbic.engine.base import BLOCK, Array, Components, Formula
from symgbic.engine.general.model import LogLikelihood


@dataclass(frozen=True, eq=False)
class RowSums:
    """Rows in order of their group, and then of their first column."""

    term: LogLikelihood
    columns: Array
    weights: Array
    #: Each group's number of distinct rows.
    counts: Array

    @staticmethod
    def of(term: LogLikelihood, columns: Array, weights: Array, codes: Array) -> RowSums:
        """Equal rows of a group become one, with a greater weight."""
        order = np.lexsort((*columns[::-1], codes))
        columns, codes = columns[:, order], codes[order]
        differs = (np.diff(codes) != 0) | (np.diff(columns) != 0).any(0)
        first = np.flatnonzero(np.append(True, differs))
        counts = np.unique(codes[first], return_counts=True)[1]
        return RowSums(term, columns[:, first], np.add.reduceat(weights[order], first), counts)

    @cached_property
    def starts(self) -> Array:
        return np.asarray(np.cumsum(self.counts) - self.counts)

    def singly(self, rows: Array) -> RowSums:
        """These rows, each as a group."""
        ones = np.ones(len(rows), int)
        return RowSums(self.term, self.columns[:, rows], ones, ones)

    def value(self, theta: Components, groups: Array) -> Array:
        """The last axis of θ runs over `groups`. The value is −∞ where there is none."""
        total = self._sum(lambda *row: (self.term.value(*row),), 1, theta, groups)[0]
        return np.where(total < np.inf, total, -np.inf)

    def slopes(self, theta: Array, groups: Array) -> Array:
        """The score, and then the entries of the observed information."""
        assert self.term.slopes is not None
        return self._sum(self.term.slopes, len(theta) * (len(theta) + 1), theta, groups)

    def _sum(self, formula: Formula, outputs: int, theta: Components, groups: Array) -> Array:
        shape = np.broadcast_shapes(groups.shape, *map(np.shape, theta))
        theta = [np.broadcast_to(x, (*np.shape(x)[:-1], len(groups))) for x in theta]
        totals, ends = np.zeros((outputs, *shape)), np.cumsum(self.counts[groups])
        offsets = self.starts[groups] + self.counts[groups] - ends
        block = max(2 * BLOCK * len(groups) // max(totals[0].size, 1), 16)
        for first in range(0, int(ends[-1]) if len(ends) else 0, block):
            places = np.arange(first, min(first + block, ends[-1]))
            member = np.searchsorted(ends, places, side="right")
            rows, runs = places + offsets[member], np.flatnonzero(np.diff(member, prepend=-1))
            terms = formula(*self.columns[:, rows], *(x.take(member, -1) for x in theta))
            for total, term in zip(totals, terms, strict=True):
                sums = term * self.weights[rows]
                if len(runs) < len(rows):
                    sums = np.add.reduceat(sums, runs, axis=-1)
                total[..., member[0] : member[-1] + 1] += sums
        return totals
