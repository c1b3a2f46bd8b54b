"""Draws of y given θ, from the family's own h, ψ and A.

The support is cut into cells where the density lives. Their masses must add up to 1, which checks
the cells against A.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symgbic.engine.base import Array, InputError, stack
from symgbic.engine.family.model import Model
from symgbic.engine.family.support import support_ends
from symgbic.engine.numerics.region import Region

MAX_OUTCOMES = 2000
_CELLS = 192
_SEARCH = 32
#: Cells cover the points whose log density is within this of the highest.
_DROP = 20.0
_MASS_TOLERANCE = 0.01
_BLOCK = 1 << 17


class CannotSimulate(InputError):
    """The family is beyond this sampler. The message says why."""


@dataclass(frozen=True)
class _Cells:
    #: Shape (groups, cells).
    mass: Array
    #: Each cell's middle, of shape (columns, groups or 1, cells).
    middle: Array
    #: (group, cell, a uniform number) → y
    point: Callable[[Array, Array, Array], Array]


@dataclass(frozen=True, eq=False)
class Sampler:
    """Rows of a family, all with the same `known` quantities. θ has shape (k, groups)."""

    model: Model
    known: Sequence[Array]

    @np.errstate(all="ignore")
    def rows(self, theta: Array, r: int, rng: np.random.Generator) -> Array:
        """y, of shape (columns, groups, r)."""
        return np.concatenate([_draw(cells, r, rng) for cells in self._blocks(theta)], 1)

    @np.errstate(all="ignore")
    def totals(self, theta: Array, r: int, rng: np.random.Generator) -> Array:
        """Σ (ψ, size) over r rows, of shape (k + 1, groups). The cost does not grow with r."""
        parts = []
        for cells in self._blocks(theta):
            if r < cells.mass.shape[1]:
                parts.append(self.statistics(_draw(cells, r, rng)).sum(-1))
            else:
                counts = rng.multinomial(r, cells.mass)
                parts.append(np.where(counts, self.statistics(cells.middle) * counts, 0).sum(-1))
        return np.concatenate(parts, 1)

    def statistics(self, y: Array) -> Array:
        """(ψ, size) of each row."""
        return stack([*self.model.statistics(*y, *self.known)[:-1], y[0]])[:-1]

    def log_h(self, y: Array) -> Array:
        inside = self.model.in_support(*y, *self.known)
        return np.where(inside, self.model.log_h(*y, *self.known)[0], -np.inf)

    @cached_property
    @np.errstate(all="ignore")
    def ends(self) -> tuple[float, float]:
        """The ends of a scalar's support, which is taken to be one interval."""
        if (ends := support_ends(self.model, self.known)) is None:
            raise CannotSimulate(f"No point of the support ({self.model.support}) was found.")
        return ends

    def _log_density(self, y: Array, theta: Array) -> Array:
        value = self.log_h(y) + self.model.exponent(self.statistics(y), theta[:, :, None])
        return np.where(value < np.inf, value, -np.inf)

    def _blocks(self, theta: Array) -> Iterator[_Cells]:
        listed = self._outcomes
        step = _BLOCK // max(16, _CELLS if listed is None else listed.shape[1])
        for first in range(0, theta.shape[1], step):
            part = theta[:, first : first + step]
            cells = self._interval_cells(part) if listed is None else self._list_cells(listed, part)
            total = cells.mass.sum(1, keepdims=True)
            if not (close := np.abs(total[:, 0] - 1) < _MASS_TOLERANCE).all():
                raise CannotSimulate(
                    f"The density of {self.model.name} is too wide or too rough to draw from at "
                    f"theta = {self.model.public(part[:, close.argmin()])}."
                )
            yield _Cells(cells.mass / total, cells.middle, cells.point)

    @cached_property
    def _outcomes(self) -> Array | None:
        """Every value of y, as columns, for a vector or where there are few."""
        model, columns = self.model, self.model.columns
        if columns == 1:
            low, high = self.ends
            few = model.discrete and high - low < _CELLS
            return np.arange(low, high + 1)[None] if few else None
        if not model.discrete or model.total is None:
            raise CannotSimulate(
                f"A row of {model.name} is a vector, which can be drawn only if it holds counts "
                "with a known total."
            )
        slots = int(model.total(*self.known)) + columns - 1
        if math.comb(slots, columns - 1) > MAX_OUTCOMES:
            raise CannotSimulate(
                f"A row of {model.name} has over {MAX_OUTCOMES:,} outcomes. Lower its total."
            )
        bars = np.array([*itertools.combinations(range(slots), columns - 1)], float)
        return np.diff(bars, prepend=-1, append=slots).T - 1

    def _list_cells(self, outcomes: Array, theta: Array) -> _Cells:
        middle = outcomes[:, None]
        mass = np.exp(self._log_density(middle, theta))
        return _Cells(mass, middle, lambda _, cell, __: outcomes[:, cell])

    def _from_line(self, u: Array) -> tuple[Array, Array]:
        """y and log dy/du. Far from an end, steps in u are relative steps in y."""
        low, high = self.ends
        if self.model.discrete or (low, high) == (-math.inf, math.inf):
            origin = low if low > -math.inf else 0.0
            return origin + np.sinh(u), np.log(np.cosh(u))
        (y,), log_slope = Region(((low, high),), (0,)).from_line([u])
        return y, log_slope

    def _window(self, theta: Array) -> tuple[Array, Array]:
        """The range of u that holds each density, found by closing in from both sides."""
        counts = self.model.discrete and self.ends[0] > -math.inf
        low = np.full((theta.shape[1], 1), 0.0 if counts else -200.0)
        span = min(self.ends[1] - self.ends[0], 1e15)
        high = np.full_like(low, math.asinh(span) if counts else 200.0)
        wide = np.arange(len(low))
        for _ in range(20):
            step = (high[wide] - low[wide]) / _SEARCH
            y, log_slope = self._from_line(low[wide] + step * np.arange(_SEARCH + 1))
            y = np.clip(np.round(y), *self.ends) if self.model.discrete else y
            height = self._log_density(y[None], theta[:, wide]) + log_slope
            lives = height >= height.max(1, keepdims=True) - _DROP
            first = np.maximum(lives.argmax(1) - 1, 0)[:, None]
            last = np.minimum(_SEARCH + 1 - lives[:, ::-1].argmax(1), _SEARCH)[:, None]
            low[wide], high[wide] = low[wide] + step * first, low[wide] + step * last
            if not len(wide := wide[(last - first)[:, 0] < _SEARCH / 2]):
                break
        return low, high

    def _interval_cells(self, theta: Array) -> _Cells:
        low, high = self._window(theta)
        step, index = (high - low) / _CELLS, np.arange(_CELLS + 1)
        if not self.model.discrete:
            y, log_slope = self._from_line(low + step * (index[:-1] + 0.5))
            return _Cells(
                step * np.exp(self._log_density(y[None], theta) + log_slope),
                y[None],
                lambda i, j, share: self._from_line(low[i, 0] + step[i, 0] * (j + share))[0][None],
            )
        # Each cell holds at least one whole number.
        edges = np.floor(self._from_line(low + step * index)[0])
        edges = index + np.maximum.accumulate(edges - index, 1)
        edges = edges[:, : (edges <= self._from_line(high)[0] + 1.5).sum(1).max() + 1]
        width = np.diff(edges)
        middle = (edges[:, :-1] + (width - 1) / 2)[None]
        return _Cells(
            width * np.exp(self._log_density(middle, theta)),
            middle,
            lambda i, j, share: (edges[i, j] + np.floor(share * width[i, j]))[None],
        )


def _draw(cells: _Cells, r: int, rng: np.random.Generator) -> Array:
    groups, count = cells.mass.shape
    chosen = np.repeat(np.tile(np.arange(count), groups), rng.multinomial(r, cells.mass).ravel())
    chosen = rng.permuted(chosen.reshape(groups, r), axis=1)
    return cells.point(np.arange(groups)[:, None], chosen, rng.random(chosen.shape))
