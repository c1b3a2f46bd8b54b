"""The derivatives of A, enclosed on narrow cells that cover a range of the mean."""

import numpy as np

from symgbic.derivation.bound.boxes import Box
from symgbic.derivation.bound.cumulant import Cumulant
from symgbic.derivation.rates.orders import Undetermined
from symgbic.engine.base import Array

#: Cells to a piece. The variance then changes by about 1% over each.
_CELLS = 64
#: How many pieces are tried within the range, and beyond each end of it.
_TRIES_WITHIN, _TRIES_BEYOND = 600, 24
#: How far the table tries to reach beyond the range, in the integrand's standard deviations.
REACH = 10
#: And at least this share of θ, so that floating point can tell the cells apart.
_LEAST_REACH = 1e-9
#: The parts of a path on which a mean is taken. They are shortest where the weight is.
_PARTS = np.array([0, 1, 2, 3, 4, 6, 8, 12, 16]) / 16

#: The first and the last of some runs of cells.
type Runs = tuple[Array, Array]


class Column:
    """A quantity on each cell."""

    def __init__(self, cells: Box) -> None:
        # Row j has the hull of the 2^j cells from each one on, so two entries cover any run.
        self.cells, rows, count = cells, [cells], len(cells.low)
        for j in range(count.bit_length() - 1):
            rows.append(rows[-1].hull(rows[-1][np.minimum(np.arange(count) + 2**j, count - 1)]))
        self._rows = Box(np.array([row.low for row in rows]), np.array([row.high for row in rows]))

    def over(self, runs: Runs) -> Box:
        first, last = runs
        j = np.frexp(last - first + 1)[1] - 1
        return self._rows[j, first].hull(self._rows[j, last + 1 - (1 << j)])


class Axis:
    """A quantity that rises from cell to cell, by which cells are found."""

    def __init__(self, cells: Box) -> None:
        self.cells = cells
        # Bounds at the knots. The unknown cells at the two ends take all that is not surely inside.
        inner = cells[1:-1]
        self._above = np.maximum.accumulate(np.append(inner.high[0], inner.high))
        self._below = np.minimum.accumulate(np.append(inner.low, inner.low[-1])[::-1])[::-1]

    def runs(self, values: Box) -> Runs:
        """The cells that may hold each value."""
        first = self._above.searchsorted(values.low)
        last = self._below.searchsorted(values.high, "right")
        return np.minimum(first, last), np.maximum(first, last)

    def average(self, column: Column, start: Box, move: Box, order: int) -> Box:
        """A column's mean from start to start + move, weighted as in Taylor's remainder."""
        path = start[..., None] + move[..., None] * Box.between(_PARTS)
        return (column.over(self.runs(path)) * -np.diff((1 - _PARTS) ** order)).sum()


class Table:
    """For the means from `low` to `high`, and integrands of this `size` or more."""

    def __init__(self, cumulant: Cumulant, low: float, high: float, size: float) -> None:
        ends = sorted(map(cumulant.theta_at, (low, high)))
        left, right = (
            max(REACH * cumulant.deviation(end) / size**0.5, _LEAST_REACH * abs(end))
            for end in ends
        )
        within = _pieces(cumulant, ends[0], ends[1], _TRIES_WITHIN)
        before = _pieces(cumulant, ends[0], ends[0] - left, _TRIES_BEYOND)[::-1]
        after = _pieces(cumulant, ends[1], ends[1] + right, _TRIES_BEYOND)
        reached = within[-1][0][-1] if within else ends[0]
        if not (before and after and reached == ends[1]):
            raise Undetermined("A's derivatives could not be enclosed closely at these means")
        pieces, unknown = before + within + after, Box.of(np.full((4, 1), np.nan))
        theta = Box.joined([unknown[0], *(Box.between(knots) for knots, _ in pieces), unknown[0]])
        cells = Box.joined([unknown, *(found for _, found in pieces), unknown])
        self.theta, self.mean = Axis(theta), Axis(-cells[0])
        self.variance, self.third, self.fourth = -cells[1], cells[2], Column(cells[3])


def _pieces(cumulant: Cumulant, start: float, stop: float, tries: int) -> list[tuple[Array, Box]]:
    """Knots and the derivatives between them, from `start` as far toward `stop` as can be."""
    found, step = [], (stop - start) / 4
    for _ in range(tries):
        if start == stop or not np.isfinite(step):
            break
        end = stop if abs(stop - start) < 1.2 * abs(step) else start + step
        knots = np.linspace(min(start, end), max(start, end), _CELLS + 1)
        if (cells := cumulant.cells(knots)) is None:
            step /= 2
        else:
            found.append((knots, cells))
            start, step = end, step * 1.3
    return found
