"""A costly function on a region, interpolated wherever it is asked for often.

A tile of Chebyshev points is built once the direct values in it have cost as much as it does. One
that misses their accuracy is cut in parts, each of which waits its own turn.
"""

import threading

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from symgbic.engine.base import EPS, Array, Formula, stack
from symgbic.engine.numerics.chebyshev import box_grid, chebyshev_coefficients
from symgbic.engine.numerics.region import Region

#: Every float is within this of 0, on the tiles' axes.
_TILED_REACH = 8
#: The smallest tiles are the cells of a grid that has 2 to this power.
_GRID_BITS = 20
_TILE_ORDER = 16
#: A tile's last coefficients may be this many times the error of its values.
_TILE_SLACK = 8
#: A tile is cut along the axes whose misfit is at least this share of the worst.
_ROUGHER = 1e-3
#: One direct call costs about as much as this many further points in it.
_CALL_COST = 100
#: The exponential of this overflows, and that of its negative is 0.
_BEYOND_FLOATS = 800.0


class Tiles:
    """`direct` takes points as columns, and gives `count` rows of values and as many of errors."""

    def __init__(self, direct: Formula, count: int, region: Region) -> None:
        self.direct, self.region, self.lock = direct, region, threading.Lock()
        k = len(region.order)
        self.cells, self.unbounded = 1 << _GRID_BITS // k, np.flatnonzero(region.unbounded_axes)
        self.nodes = box_grid(np.zeros(k), np.ones(k), np.full(k, _TILE_ORDER))
        #: The tile that holds each cell. Tile 0 is for points that have none.
        self.grid = np.zeros((self.cells,) * k, np.int32)
        #: Each tile's lowest corner and its sides, in cells.
        self.boxes = np.ones((2, k, 1), int)
        #: The cost of its direct values so far; −∞ once it has been tried.
        self.asked = np.array([-np.inf])
        #: Its row in the arrays of series, of which the first stands for none.
        self.rows = np.zeros(1, int)
        #: For each component: the coefficients, its sign if they are its log's, and the error.
        self.series = [np.full((1, count, n), np.nan) for n in (self.nodes.shape[1], 1, 1)]
        self._divide(np.array([[0] * k, [self.cells] * k]), np.full(k, 2 * _TILED_REACH))

    def __call__(self, points: Array) -> Array:
        """Values and their errors, which are NaN outside the region."""
        line = np.arcsinh(stack(self.region.to_line(points)))
        line[self.unbounded] = np.arcsinh(line[self.unbounded])
        inside = np.isfinite(line.sum(0))
        line *= self.cells / (2 * _TILED_REACH)
        cells = np.floor(np.where(inside, line, 0)).astype(int) + self.cells // 2
        with self.lock:
            tile = self._tiles_for(cells, inside)
            boxes, rows, series = self.boxes[..., tile], self.rows[tile], self.series
        unit = 2 * (line - (boxes[0] - self.cells // 2)) / boxes[1] - 1
        values, sign, error = (each.take(rows, 0) for each in series)
        for basis in np.ascontiguousarray(chebvander(unit, _TILE_ORDER - 1))[::-1]:
            values = values.reshape(len(rows), -1, _TILE_ORDER) @ basis[..., None]
        values, sign, error = (each[..., 0].T for each in (values, sign, error))
        scaled = sign * np.exp(values)
        found = np.where(sign, [scaled, error * np.abs(scaled)], [values, error])
        if (left := inside & (rows == 0)).any():
            found[..., left] = self.direct(points[:, left])
        return found

    def _tiles_for(self, cells: Array, inside: Array) -> Array:
        """Each point's tile, after building those whose turn has come."""
        counted = 0
        while True:
            tile = self.grid[*cells] * inside
            counts = np.bincount(tile, minlength=len(self.asked))
            waiting = (counts > 0) & (self.asked > -np.inf)
            if not waiting.any():
                return np.asarray(tile)
            call = 0 if counted else _CALL_COST / waiting.sum()
            self.asked[counted:] += (waiting * (counts + call))[counted:]
            if not len(ripe := np.flatnonzero(self.asked >= self.nodes.shape[1])):
                return np.asarray(tile)
            counted = len(counts)
            self._build(ripe)

    def _build(self, tiles: Array) -> None:
        boxes = self.boxes[..., tiles, None]
        line = boxes[0] - self.cells // 2 + boxes[1] * self.nodes[:, None]
        line = np.sinh(line * (2 * _TILED_REACH / self.cells))
        line[self.unbounded] = np.sinh(line[self.unbounded])
        points = stack(self.region.from_line(line)[0])
        found = np.full((2, self.series[0].shape[1], *line.shape[1:]), np.nan)
        if (inside := self.region.contains(points)).any():
            found[..., inside] = self.direct(points[:, inside])
        values, errors = found.swapaxes(1, 2)
        coarse, series = _fitted_series(values, errors, len(line))
        fits, cuts = ~coarse.any(0), coarse & (boxes[1, ..., 0] > 1)
        self.asked[tiles] = -np.inf
        self.rows[tiles[fits]] = len(self.series[0]) + np.arange(fits.sum())
        self.series = [
            np.concatenate([a, b[fits]]) for a, b in zip(self.series, series, strict=True)
        ]
        for j in np.flatnonzero(cuts.any(0)):
            self._divide(boxes[..., j, 0], 1 + cuts[:, j])

    def _divide(self, box: Array, parts: Array) -> None:
        """Cut a box in so many parts along each axis."""
        sides = box[1, :, None] // parts[:, None]
        corners = box[0, :, None] + sides * np.indices(parts.tolist()).reshape(len(parts), -1)
        for tile, corner in enumerate(corners.T, len(self.asked)):
            self.grid[*(slice(*ends) for ends in np.transpose([corner, corner + sides[:, 0]]))] = (
                tile
            )
        self.boxes = np.concatenate([self.boxes, np.broadcast_arrays(corners, sides)], -1)
        self.asked, self.rows = (np.pad(x, (0, parts.prod())) for x in (self.asked, self.rows))


def _fitted_series(values: Array, errors: Array, k: int) -> tuple[Array, list[Array]]:
    """For each axis, whether each tile is too coarse along it, and then the tiles' series.

    A component is fitted as it is or else in logs, to about the accuracy of its values. The axes of
    these are tiles, components and nodes.
    """
    last = np.indices((_TILE_ORDER,) * k).reshape(k, -1) >= _TILE_ORDER - 2

    def fitted(form: Array, noise: Array) -> tuple[Array, Array, Array]:
        # The mean is taken out, since its rounding would reach every coefficient.
        level = form.mean(-1, keepdims=True)
        series = chebyshev_coefficients((form - level).reshape(-1, *[_TILE_ORDER] * k))
        series = series.reshape(form.shape)
        series[..., :1] += level
        tails = np.array([np.abs(series[..., each]).max(-1, keepdims=True) for each in last])
        excess = np.where(tails, tails / (_TILE_SLACK * noise.min(-1, keepdims=True)), 0)
        return np.fmin(excess, np.inf), series, _TILE_ORDER * tails.max(0) + EPS * np.abs(level)

    sizes = np.abs(values)
    logs = np.clip(np.log(sizes), -_BEYOND_FLOATS, _BEYOND_FLOATS)
    noise = np.where((sizes > 0) & (sizes < np.inf), errors / sizes, 0) + EPS * np.abs(logs)
    plain, in_logs = fitted(values, errors), fitted(logs, noise)
    sign = 1.0 * (values >= 0).all(-1, keepdims=True) - (values <= 0).all(-1, keepdims=True)
    sign *= plain[0].max(0) > np.maximum(in_logs[0].max(0), 1)
    excess, series, error = (np.where(sign, *pair) for pair in zip(in_logs, plain, strict=True))
    excess = excess.max((2, 3))
    return (excess > 1) & (excess >= _ROUGHER * excess.max(0)), [series, sign, error]
