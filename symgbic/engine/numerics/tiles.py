"""A costly function on a region, interpolated wherever it is asked for often.

A tile of Chebyshev points is built once the direct values in it have cost as much as it does. One
that misses their accuracy is cut in parts, each of which waits its own turn.
"""

import itertools
import threading
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from symgbic.engine.base import EPS, Array, stack
from symgbic.engine.numerics.chebyshev import box_grid, chebyshev_coefficients
from symgbic.engine.numerics.region import Region

#: Every float is within this of 0, on the tiles' axes.
_TILED_REACH = 8
#: The smallest tiles are the cells of a grid that has 2 to this power.
_GRID_BITS = 20
_TILE_ORDER = 16
#: A tile's last coefficients may be this many times the error of its values.
_TILE_SLACK = 8
#: One direct call costs about as much as this many further points in it.
_CALL_COST = 100
#: The exponential of this overflows, and that of its negative is 0.
_BEYOND_FLOATS = 800.0


@dataclass(frozen=True)
class _Series:
    """Each component on one tile. Where its sign is not 0, the series is of its log."""

    coefficients: Array
    sign: Array
    error: Array

    def at(self, bases: Array) -> tuple[Array, Array]:
        values = self.coefficients @ bases[:, -1]
        for axis in reversed(range(bases.shape[1] - 1)):
            values = np.einsum("...ij,ij->...j", values, bases[:, axis])
        return values, self.error


class Tiles:
    """`direct` takes points as columns, and gives `count` rows of values and as many of errors."""

    def __init__(
        self, direct: Callable[[Array], tuple[Array, Array]], count: int, region: Region
    ) -> None:
        self.direct, self.count, self.region = direct, count, region
        k, self.lock = len(region.order), threading.Lock()
        self.cells = 1 << _GRID_BITS // k
        self.nodes = box_grid(np.zeros(k), np.ones(k), np.full(k, _TILE_ORDER))
        #: The tile that holds each cell. Tile 0 is for points that have none.
        self.grid = np.zeros((self.cells,) * k, np.int32)
        #: Each tile's lowest corner and its side, in cells.
        self.boxes = np.ones((k + 1, 1), int)
        #: The cost of its direct values so far; −∞ if it will not be built again.
        self.asked = np.array([-np.inf])
        self.series: dict[int, _Series] = {}
        self._divide(np.array([[0] * k + [self.cells]]).T, 2 * _TILED_REACH)

    def __call__(self, points: Array) -> tuple[Array, Array]:
        """Values and their errors, which are NaN outside the region."""
        line = np.arcsinh(stack(self.region.to_line(points)))
        for axis in np.flatnonzero(self.region.unbounded_axes):
            line[axis] = np.arcsinh(line[axis])
        inside = np.isfinite(line.sum(0))
        line *= self.cells / (2 * _TILED_REACH)
        cells = np.floor(np.where(inside, line, 0)).astype(int) + self.cells // 2
        with self.lock:
            tile = self._tiles_for(cells, inside)
        order = np.argsort(tile, kind="stable")
        tile = tile[order]
        boxes = self.boxes[:, tile]
        unit = 2 * (line[:, order] - (boxes[:-1] - self.cells // 2)) / boxes[-1] - 1
        bases = np.moveaxis(chebvander(unit, _TILE_ORDER - 1), -1, 0)
        values, errors, signs = np.zeros((3, self.count, len(tile)))
        left = inside[order]
        starts = np.flatnonzero(np.diff(tile, prepend=-1, append=-1)).tolist()
        for run in itertools.starmap(slice, itertools.pairwise(starts)):
            if series := self.series.get(int(tile[run.start])):
                values[:, run], errors[:, run] = series.at(bases[..., run])
                signs[:, run], left[run] = series.sign, False
        logs = signs != 0
        values = np.where(logs, signs * np.exp(np.where(logs, values, 0)), values)
        found = np.empty((2, *values.shape))
        found[..., order] = values, np.where(logs, errors * np.abs(values), errors)
        found[..., ~inside] = np.nan
        if len(left := order[left]):
            found[..., left] = self.direct(points[:, left])
        return found[0], found[1]

    def _tiles_for(self, cells: Array, inside: Array) -> Array:
        """Each point's tile, after building those whose turn has come."""
        counted = 0
        while True:
            tile = self.grid[*cells] * inside
            counts = np.bincount(tile, minlength=len(self.asked))
            waiting = (counts > 0) & (self.asked > -np.inf)
            waiting[:counted], counted = False, len(counts)
            self.asked += waiting * (counts + _CALL_COST / max(waiting.sum(), 1))
            if not len(ripe := np.flatnonzero(waiting & (self.asked >= self.nodes.shape[1]))):
                return tile
            self._build(ripe)

    def _build(self, tiles: Array) -> None:
        boxes = self.boxes[:, tiles, None]
        line = boxes[:-1] - self.cells // 2 + boxes[-1] * self.nodes[:, None]
        line = np.sinh(line.reshape(len(line), -1) * (2 * _TILED_REACH / self.cells))
        for axis in np.flatnonzero(self.region.unbounded_axes):
            line[axis] = np.sinh(line[axis])
        points = stack(self.region.from_line(line)[0])
        inside, found = (
            self.region.contains(points),
            np.full((2, self.count, line.shape[1]), np.nan),
        )
        found[..., inside] = self.direct(points[:, inside])
        self.asked[tiles] = -np.inf
        for tile, (values, errors) in zip(
            tiles.tolist(), np.split(found, len(tiles), 2), strict=True
        ):
            if series := _fitted_series(values, errors, len(line)):
                self.series[tile] = series
        failed = np.array([tile not in self.series for tile in tiles.tolist()])
        self._divide(self.boxes[:, tiles[failed & (self.boxes[-1, tiles] > 1)]], 2)

    def _divide(self, boxes: Array, parts: int) -> None:
        """Cut each box in so many parts along every axis."""
        steps = np.array([*itertools.product(range(parts), repeat=len(boxes) - 1)])
        new = [
            [*corner + side // parts * step, side // parts]
            for *corner, side in boxes.T
            for step in steps
        ]
        for tile, (*corner, side) in enumerate(new, len(self.asked)):
            self.grid[*(slice(low, low + side) for low in corner)] = tile
        self.boxes = np.hstack([self.boxes, np.reshape(new, (-1, len(boxes))).T.astype(int)])
        self.asked = np.append(self.asked, np.zeros(len(new)))


def _fitted_series(values: Array, errors: Array, k: int) -> _Series | None:
    """Each component as it is or else in logs, if that is as accurate as its values are."""
    logs = np.clip(np.log(np.abs(values)), -_BEYOND_FLOATS, _BEYOND_FLOATS)
    in_logs = np.fmax(errors / np.abs(values), 0) * np.isfinite(errors) + EPS * np.abs(logs)
    forms, noise = (
        np.vstack([values, logs]),
        np.vstack([errors, np.fmax(in_logs, EPS * np.abs(logs))]),
    )
    # The mean is taken out, since its rounding would reach every coefficient.
    level = forms.mean(1, keepdims=True)
    coefficients = chebyshev_coefficients((forms - level).reshape(-1, *[_TILE_ORDER] * k))
    coefficients[:, *[0] * k] += level[:, 0]
    last = np.indices(coefficients.shape[1:]).max(0) >= _TILE_ORDER - 2
    tail = np.abs(coefficients[:, last]).max(1)
    plain, logarithmic = np.split(tail <= _TILE_SLACK * noise.min(1), 2)
    sign = np.where(values.min(1) >= 0, 1.0, np.where(values.max(1) <= 0, -1.0, 0.0))
    if not (plain | (logarithmic & (sign != 0))).all():
        return None
    chosen = np.arange(len(values)) + len(values) * ~plain
    error = _TILE_ORDER * tail[chosen] + EPS * np.abs(level[chosen, 0])
    return _Series(coefficients[chosen], (sign * ~plain)[:, None], error[:, None])
