"""The mean or the median of a scalar y given θ, by summing or integrating its density."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from symgbic.engine.base import Array, stack
from symgbic.engine.family.model import Model
from symgbic.engine.numerics.region import Region
from symgbic.engine.response.panels import (
    panel_errors,
    panel_nodes,
    panel_quantiles,
    split_panels,
)

#: On the log scale, these reach the ends of floating point.
_OUTCOME_EDGES = np.array([[-700, *-(2.0 ** np.arange(9, -1, -1)), 0, *2 ** np.arange(10), 700]])
#: A panel's error estimate. A mean is then right to seven digits or more.
_OUTCOME_TOLERANCE = 1e-7
#: Cut in three this often, a panel is as narrow as rounding allows.
_OUTCOME_ROUNDS = 36
_OUTCOME_PANELS = 2000
#: This many values of θ share one set of nodes in y.
_OUTCOME_BATCH = 256
#: A density whose mass is farther than this from 1 was not wholly seen.
_OUTCOME_MASS = 1e-4
#: y has no mean if more than `_OUTCOME_MASS` of E|y| comes from nodes with less mass than this.
_FAR_TAIL = 1e-60
#: Whole numbers are summed one by one up to the reciprocal of this, and then in cells this wide.
_CELL_GROWTH = 2e-3


class Outcome:
    """y in a row with these known quantities. θ has shape (k, n)."""

    def __init__(
        self, model: Model, known: Sequence[Array], ends: tuple[float, float], centre: float = 0.0
    ) -> None:
        """On the whole line, the nodes are closest around `centre`."""
        self.model, self.known, self.ends, self.centre = model, known, ends, centre
        self._edges = _OUTCOME_EDGES

    @cached_property
    def ordered(self) -> bool:
        """Whether ψ is monotone. The mean and the median of y are then monotone in θ."""
        line = np.sinh(np.linspace(-5, 5, 4001))
        y = self._cells[0] if self.model.discrete else self._from_line(line)[0]
        psi, *_, log_h = self._statistics(y)
        psi = psi[log_h > -np.inf]
        steps, rounding = np.diff(psi), 1e-9 * (1 + np.abs(psi[1:]))
        return self.model.k == 1 and bool((steps > -rounding).all() or (steps < rounding).all())

    def averages(self, theta: Array, measure: str, period: float = math.nan) -> Array:
        """Two rows: the "mean" and the mean absolute deviation, the "median" twice, or the mean
        cosine and sine for a "direction". NaN where the density could not be integrated.
        """
        found = np.empty((2, theta.shape[1]))
        for first in range(0, theta.shape[1], _OUTCOME_BATCH):
            part = slice(first, first + _OUTCOME_BATCH)
            found[:, part] = self._averages(theta[:, part], measure, period)
        return found

    def _averages(self, theta: Array, measure: str, period: float) -> Array:
        exponents = np.vstack([theta, self.model.A(theta), np.ones(theta.shape[1])]).T
        if self.model.discrete:
            y, width = self._cells
            masses, total = self._masses(exponents, y, np.log(width))
            density = masses / width * np.abs(y) * (width > 1)
        else:
            y, log_weight, masses, total = self._resolved(exponents, measure == "mean")
            density = masses / np.exp(log_weight)
        # What floating point cannot reach lies beyond the end node at which the density is higher.
        ends = np.flatnonzero(masses.any(0))[[0, -1]] if masses.any() else np.zeros(2, int)
        cut = (total < 1 - _OUTCOME_MASS) & (density[:, ends].max(1) > _OUTCOME_TOLERANCE)
        lost = np.where(cut, 1 - total, 0) * (density[:, ends].argmax(1) == [[0], [1]])
        masses *= np.where(cut, total, 1)[:, None]
        if measure == "median":
            median = np.select(list(lost > 0.5), self.ends, self._median(y, masses, 0.5 - lost[0]))
            found = stack([median, median])
        masses[:, ends] += lost.T
        if measure == "direction":
            turn = 2 * np.pi * y / period
            found = stack([masses @ np.cos(turn), masses @ np.sin(turn)])
        elif measure == "mean":
            mean, size = masses @ y, masses * np.abs(y)
            far = (masses < _FAR_TAIL) | (np.abs(y) > (1e14 if self.model.discrete else 1e290))
            exists = (size * far).sum(1) <= _OUTCOME_MASS * size.sum(1)
            deviation = (masses * np.abs(y - mean[:, None])).sum(1)
            found = stack([np.where(exists, mean, np.inf), deviation])
        return np.where(cut | (np.abs(total - 1) <= _OUTCOME_MASS), found, np.nan)

    def _median(self, y: Array, masses: Array, levels: Array) -> Array:
        if not self.model.discrete:
            return self._from_line(panel_quantiles(self._edges, masses, levels[:, None])[:, 0])[0]
        return y[(np.cumsum(masses, 1) >= levels[:, None]).argmax(1)].round()

    def _resolved(self, exponents: Array, weighted: bool) -> tuple[Array, Array, Array, Array]:
        """y, the log weights on the line, the masses and their totals, on panels that suit all."""
        # The last batch's panels are a good start, unless they have grown many.
        edges = self._edges if self._edges.size < _OUTCOME_PANELS / 20 else _OUTCOME_EDGES
        for _ in range(_OUTCOME_ROUNDS):
            self._edges, ((line,), (log_weight,)) = edges, panel_nodes(edges)
            y, log_slope = self._from_line(line)
            masses, total = self._masses(exponents, y, log_weight + log_slope)
            errors = panel_errors(masses)
            if weighted:
                size = masses * np.abs(y)
                errors = np.fmax(errors, panel_errors(size) / size.sum(1, keepdims=True))
            errors = errors.max(0, keepdims=True)
            count = int((errors > _OUTCOME_TOLERANCE).sum())
            if not count or edges.size + 2 * count > _OUTCOME_PANELS:
                break
            edges = split_panels(edges, errors, count)
        return y, log_weight, masses, total

    def _masses(self, exponents: Array, y: Array, log_weight: Array) -> tuple[Array, Array]:
        """Masses that add up to 1, and what they added up to before."""
        statistics = self._statistics(y)
        held = statistics[-1] > -np.inf
        statistics[-1] += log_weight
        terms = exponents @ np.where(held, statistics, 0)
        terms = np.where(held & (terms < np.inf), terms, -np.inf)
        peak = terms.max(1, keepdims=True)
        terms -= peak
        # The floor keeps exp clear of its slow path for underflow.
        masses = np.exp(np.fmax(terms, -700)) * (terms > -700)
        total = masses.sum(1, keepdims=True)
        return masses / np.maximum(total, 1), (total * np.exp(peak))[:, 0]

    def _statistics(self, y: Array) -> Array:
        """(ψ, size, log h), with log h = −inf wherever y has no density."""
        model, known = self.model, self.known
        rows = stack([*model.statistics(y, *known)[:-1], model.log_h(y, *known)[0], y])[:-1]
        rows[-1, ~(model.in_support(y, *known) & np.isfinite(rows.sum(0)))] = -np.inf
        return rows

    def _from_line(self, line: Array) -> tuple[Array, Array]:
        """y, and the log of its slope."""
        if self.ends == (-math.inf, math.inf):
            return self.centre + np.sinh(line), np.log(np.cosh(line))
        sign = -1 if self.ends[0] == -math.inf else 1
        (y,), log_slope = Region((self.ends,), (0,)).from_line([sign * line])
        return y, log_slope

    @cached_property
    def _cells(self) -> tuple[Array, Array]:
        """The middles and the widths of runs of whole numbers that cover the support."""
        low, high = self.ends
        steps = np.unique(np.floor(np.exp(np.arange(0, math.log(1e15), _CELL_GROWTH))))
        edges = np.clip(0, low, high) + np.concatenate([-steps, [0], steps])
        edges = np.unique(np.clip(edges, low, high + 1))
        return (edges[:-1] + edges[1:] - 1) / 2, np.diff(edges)
