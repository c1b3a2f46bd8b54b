"""Sums Σ_i w_i φ(a, x_i) over many groups and many a, at a cost that follows neither count."""

import math
from collections.abc import Callable

import numpy as np

from symgbic.engine.base import BLOCK, Array
from symgbic.engine.numerics.chebyshev import chebyshev_points, piecewise_at, power_series
from symgbic.engine.numerics.gamma import log_rising

_PHI: dict[str, Callable[[Array, Array], Array]] = {
    "log_rising": log_rising,
    "log1p": lambda a, x: np.log1p(x / a),
    "reciprocal": lambda a, x: 1 / (a + x),
}
#: Fewer values of φ than this take less time than a fit does.
_WORTH_INTERPOLATING = 5000
#: On a panel of log a this wide, each degree gains a factor of 4.
_PANEL_WIDTH = 3.0
#: A single panel needs no gathering, and its power series keeps its digits up to this width.
_WIDEST_PANEL = 5.0
#: The panels cover no more than this.
_WIDEST_SPAN = 75
#: With more distinct x than this, knots are costly.
_MANY_VALUES = 1000
#: The panels then reach this much further,
_SPAN_MARGIN = 0.3
#: and may have this many more knots than one call has points.
_SPARE_KNOTS = 30
#: So many values are worth searching for ties, and the second many are worth binning.
_WORTH_TYING, _WORTH_BINNING = 100, 3000
#: Whole values are counted while the greatest is within this many times their number. More than
#: the second many distinct ones are still binned.
_DENSE, _MOST_COUNTED = 8, 20_000
#: Past this many values sorting costs more than it saves, and finer bins less.
_MOST_SORTED = 100_000


class Histogram:
    """Values x with one or more sets of weights, reduced to as few points as will serve."""

    def __init__(self, phi: str, x: Array, weights: list[Array], groups: int) -> None:
        self.phi, self.vanishing = _PHI[phi], phi != "log_rising"
        if x.ndim == 0:
            self.x = np.array([x], float)
            self.weights = np.array([[w.sum() if w.ndim else w * groups] for w in weights])
        else:
            self.x, self.weights = _reduce(x, weights)
        low = self.x.min()
        self.signed = low < 0
        if phi != "reciprocal" and low <= 0:
            # φ(a, 0) = 0, even where a has underflowed.
            self.x, self.weights = self.x[self.x != 0], self.weights[:, self.x != 0]
        #: The span of log a that was last interpolated.
        self.span = math.inf, -math.inf

    def __call__(self, a: Array) -> Array:
        """The sums, with a leading axis over the sets of weights."""
        flat = a.ravel()
        if len(self.x) > 2 and len(flat) * len(self.x) > _WORTH_INTERPOLATING and not self.signed:
            sums = self._interpolated(flat)
        else:
            sums = self._direct(flat)
        return sums.reshape(len(sums), *a.shape)

    def _direct(self, a: Array) -> Array:
        block = max(2 * BLOCK // max(len(self.x), 1), 1)
        if len(a) <= block:
            return np.asarray(self.weights @ self.phi(a[:, None], self.x).T)
        parts = [
            self.weights @ self.phi(a[first : first + block, None], self.x).T
            for first in range(0, len(a), block)
        ]
        return np.hstack(parts)

    def _interpolated(self, a: Array) -> Array:
        """By a polynomial on each of a few equal panels of log a."""
        log_a = np.log(a)
        low, high = float(log_a.min()), float(log_a.max())
        if not high - low < _WIDEST_SPAN:
            # Far tails would need many panels, and are few.
            near = np.abs(log_a - np.median(np.nan_to_num(log_a))) < _WIDEST_SPAN / 3
            sums = np.empty((len(self.weights), len(a)))
            sums[:, ~near] = self._direct(a[~near])
            if near.any():
                sums[:, near] = self._interpolated(a[near])
            return sums
        if not self.span[0] < low <= high < self.span[1]:
            # Where knots are costly, a search for the mode should not need new ones at each step.
            costly = len(self.x) > _MANY_VALUES
            margin = _SPAN_MARGIN if costly else 1e-9
            if not self._fit(low - margin, high + margin, len(a) + _SPARE_KNOTS * costly):
                return self._direct(a)
        (low, high), panels = self.span, self.powers.shape[-1]
        sums = piecewise_at(self.powers, (log_a - low) * (panels / (high - low)))
        return np.asarray(sums / (a + self.scale) if self.vanishing else sums)

    def _fit(self, low: float, high: float, most_knots: int) -> bool:
        """The sum is analytic within π of the real line in log a, which fixes the degree."""
        panels = 1 if high - low < _WIDEST_PANEL else math.ceil((high - low) / _PANEL_WIDTH)
        half, self.scale = (high - low) / panels / 2, float(self.x.sum()) / len(self.x)
        # It is to be right to 1e-10, or as nearly as floating point allows.
        nats = min(math.log(1e10 * (1 + float(np.abs(self.weights).sum()) * (1 + self.scale))), 35)
        count = 2 + int(nats / math.asinh(3 / half))
        if count * panels > most_knots:
            return False
        middles = np.arange(1, 2 * panels, 2)
        knots = np.exp(low + half * (middles + chebyshev_points(count)[0][:, None]))
        # A sum that falls as 1 / a is then multiplied by something as large as a.
        values = self._direct(knots.ravel()).reshape(-1, *knots.shape)
        values *= knots + self.scale if self.vanishing else 1
        self.span, self.powers = (low, high), power_series(values).swapaxes(0, 1)[::-1].copy()
        return True


def _reduce(x: Array, weights: list[Array]) -> tuple[Array, Array]:
    if len(x) > _WORTH_TYING:
        low, high = x.min(), x.max()
        if low >= 0 and high <= _DENSE * len(x) and x[0] % 1 == 0:
            whole = x.astype(np.intp)
            if (whole == x).all():
                counts = np.bincount(whole)
                values = np.flatnonzero(counts)
                sums = [np.bincount(whole, w) if w.ndim else w * counts for w in weights]
                if len(values) <= _MOST_COUNTED:
                    return values.astype(float), np.array(sums, float)[:, values]
        if (
            len(x) <= _MOST_SORTED
            and len(set(x[:: len(x) // _WORTH_TYING].tolist())) < 0.8 * _WORTH_TYING
        ):
            # Counts times a shape, say, repeat without being whole.
            values, index = np.unique(x, return_inverse=True)
            x, weights = values, [np.bincount(index, np.broadcast_to(w, len(x))) for w in weights]
        if len(x) > _WORTH_BINNING and low >= 0:
            return _bin_moments(x, weights)
    matrix = np.empty((len(weights), len(x)))
    for row, w in zip(matrix, weights, strict=True):
        row[:] = w
    return x, matrix


def _bin_moments(x: Array, weights: list[Array]) -> tuple[Array, Array]:
    """Replace each narrow bin's values by a few points with the same weighted moments."""
    # Either way they carry log(a + x) to 1e-13: 128 bins an octave with 5 moments, or 32 with 6.
    shift, count = (52 - 7, 5) if len(x) > _MOST_SORTED else (52 - 5, 6)
    # A float's leading bits are its bin on a log scale, and the rest its place in the bin.
    bits = np.maximum(x, 1e-300).view(np.int64)
    bins = bits >> shift
    first = int(bins.min())
    bins -= first
    place = (bits & ((1 << shift) - 1)) * 2.0 ** (1 - shift) - 1

    def moments(w: Array | None) -> Array:
        rows, power = [np.bincount(bins, w)], place.copy() if w is None else place * w
        for order in range(1, count):
            rows.append(np.bincount(bins, power))
            if order + 1 < count:
                power *= place
        return np.array(rows)

    plain = moments(None)
    filled = np.flatnonzero(plain[0])
    sums = np.array([moments(w) if w.ndim else w * plain for w in weights])[:, :, filled]
    points = chebyshev_points(count)[0]
    matched = np.linalg.solve(np.vander(points, increasing=True).T, sums)
    left, right = (((filled + first + end) << shift).view(float) for end in (0, 1))
    values = left + (right - left) * (1 + points[:, None]) / 2
    return values.ravel(), matched.reshape(len(weights), -1)
