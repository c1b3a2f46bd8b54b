"""Long sums in logs, for many rows at once."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import special

from symgbic.engine.base import Array, Numbers

#: From an index and a row's values to the log of the term's size, and its sign.
type SeriesTerm = Callable[..., tuple[Array, Array]]

#: Up to twice this many terms are added one by one. In a longer sum, the rest are integrated.
_SERIES_HEAD = 256
#: A term this many nats below the largest is dropped.
_SERIES_DEPTH = 42
#: A sum whose terms cancel by more than this many nats keeps under six digits, and is NaN.
_SERIES_LOSS = 21
#: The rules for a long sum, and the change in its log at which they have converged.
_SERIES_PANELS, _SERIES_CHANGE = [12 * 2**n for n in range(8)], 1e-9
#: Past this, floats skip integers, and a peak may be no more than rounding error.
_LAST_INDEX = 2.0**53
#: Rows are taken this many at a time, which bounds the memory.
_SERIES_ROWS = 512
#: Gregory's corrections to an integral, as weights of the terms nearest an end.
_GREGORY = (
    np.array([2558783, -1908311, 2696283, -2899075, 2134045, -1012293, 278921, -33953]) / 3628800
)


def signed_series(term: SeriesTerm, low: Numbers, high: Numbers, *row: Array) -> Array:
    """The log of the sum's size and its sign, along a first axis. Equal rows are summed once."""
    table = np.stack(np.broadcast_arrays(np.ceil(low), np.floor(high), *row), axis=-1)
    distinct, places = np.unique(table.reshape(-1, table.shape[-1]), axis=0, return_inverse=True)
    found = np.empty((2, len(distinct)))
    for start in range(0, len(distinct), _SERIES_ROWS):
        part = slice(start, start + _SERIES_ROWS)
        found[:, part] = _series_of_rows(term, *distinct[part].T[..., None])
    return found[:, places].reshape(2, *table.shape[:-1])


def log_size(signed: Array) -> Any:
    return signed[0]


def sign_of(signed: Array) -> Any:
    return signed[1]


def _series_of_rows(term: SeriesTerm, low: Array, high: Array, *row: Array) -> Array:
    """Every argument is a column. A long sum's rule is refined until its total settles."""
    first, last = _series_window(lambda j: np.broadcast_arrays(term(j, *row)[0], j)[0], low, high)
    count = (last - first + 1)[:, 0]
    short = count <= 2 * _SERIES_HEAD
    steps = np.arange(count.max(initial=1, where=short))
    found = _weighted_terms(term, first + steps, 1.0 * (steps < count[:, None]), row)
    found[:, ~short] = np.nan
    found[:, count == np.inf] = [[np.inf], [1]]
    left = np.flatnonzero(
        ~short & (count < np.inf) & (np.maximum(first, -last) < _LAST_INDEX)[:, 0]
    )
    previous = np.full(left.size, np.nan)
    for panels in _SERIES_PANELS:
        if left.size:
            rule = _series_rule(first[left], last[left], panels)
            finer = _weighted_terms(term, *rule, [each[left] for each in row])
            settled = np.isclose(finer[0], previous, _SERIES_CHANGE, _SERIES_CHANGE)
            found[:, left[settled]] = finer[:, settled]
            going = ~settled & ~np.isnan(finer[0])
            left, previous = left[going], finer[0, going]
    return found


def _weighted_terms(term: SeriesTerm, j: Array, weights: Array, row: Sequence[Array]) -> Array:
    size, sign = term(j, *row)
    size = np.where(weights == 0, -np.inf, size + np.log(np.abs(weights)))
    sign = np.where(size == -np.inf, 0.0, sign * np.sign(weights))
    total, side = special.logsumexp(size, 1, sign, return_sign=True)
    lost = size.max(1) - total > _SERIES_LOSS
    return np.stack([np.where(lost, np.nan, total), np.where(total == -np.inf, 1.0, side)])


def _series_window(size: Callable[[Array], Array], low: Array, high: Array) -> tuple[Array, Array]:
    """The span of the terms that count, by grids that close in on it."""
    first, last = low, high
    if np.isinf(low).any() or np.isinf(high).any():
        reach = np.ceil(2 ** np.geomspace(1, 1000, 48))
        origin = np.where(np.isinf(low), np.minimum(high, 0), low)
        grid = np.clip(origin + np.r_[-np.inf, -reach[::-1], 0, reach, np.inf], low, high)
        first, last = _series_span(size, grid)
    wide = np.isfinite(last - first) & (last - first > _SERIES_HEAD)
    while wide.any():
        start, end = _series_span(size, np.round(first + (last - first) * np.linspace(0, 1, 33)))
        narrowed = wide & (end - start < (last - first) / 2)
        first, last = np.where(wide, start, first), np.where(wide, end, last)
        wide = narrowed & (last - first > _SERIES_HEAD)
    return first, last


def _series_span(size: Callable[[Array], Array], grid: Array) -> tuple[Array, Array]:
    """The points of the grid just outside those that count. A far one stands for many terms."""
    sizes = np.where(np.isfinite(grid), np.fmax(size(grid), -np.inf), -np.inf)
    distance = np.abs(grid - np.take_along_axis(grid, sizes.argmax(1, keepdims=True), 1))
    counts = sizes + np.log1p(distance) >= sizes.max(1, keepdims=True) - _SERIES_DEPTH
    before, after = counts.argmax(1) - 1, grid.shape[1] - counts[:, ::-1].argmax(1)
    ends = np.take_along_axis(grid, np.clip(np.c_[before, after], 0, grid.shape[1] - 1), 1)
    return ends[:, :1], ends[:, 1:]


def _series_rule(first: Array, last: Array, panels: int) -> tuple[Array, Array]:
    """Points and weights for a long sum: its head, an integral, and Gregory's corrections."""
    # Panels are even in the index for a wide peak, and in its log u for a power law.
    shares, span = np.linspace(0, 1, panels + 1), (last - first) / _SERIES_HEAD
    cuts = np.sort(np.hstack([np.log1p((span - 1) * shares), np.log(span) * shares[1:-1]]))
    nodes, weights = np.polynomial.legendre.leggauss(12)
    half = np.diff(cuts)[..., None] / 2
    offsets = _SERIES_HEAD * np.exp(cuts[:, :-1, None] + half * (1 + nodes)).reshape(len(cuts), -1)
    head = np.r_[np.ones(_SERIES_HEAD), _GREGORY]
    points = [first + offsets, first + np.arange(head.size), last - np.arange(_GREGORY.size)]
    ends = np.tile(np.r_[head, _GREGORY], (len(cuts), 1))
    return np.hstack(points), np.hstack([offsets * (half * weights).reshape(offsets.shape), ends])
