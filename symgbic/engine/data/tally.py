"""Small counts as distinct values and frequencies, which spares a log Γ for each row."""

import numpy as np

from symgbic.engine.base import BLOCK, Array


def as_bytes(y: Array) -> Array | None:
    """y in an eighth of the memory, if it holds only whole numbers from 0 to 255."""
    if y.dtype.kind == "b" or y.dtype == np.uint8:
        return y.astype(np.uint8, copy=False)
    narrow = np.empty(len(y), np.uint8)
    for first in range(0, len(y), 2 * BLOCK):
        values, cast = y[first : first + 2 * BLOCK], narrow[first : first + 2 * BLOCK]
        cast[:] = values
        if y.dtype.kind == "f":
            fits = (cast == values).all()
        else:
            fits = 0 <= int(np.bitwise_or.reduce(values)) < 256
        if not fits:
            return None
    return narrow


def tally_counts(y: Array, weights: Array | None) -> tuple[Array, Array] | None:
    """The distinct values, as one line, and their weights. None if y is not small counts."""
    if y.dtype == np.uint8 and weights is None:
        frequency = _count_bytes(y)
    else:
        if not 0 <= y.min() <= y.max() <= len(y):
            return None
        counts = y.astype(np.intp, copy=False)
        if y.dtype.kind == "f" and not (counts == y).all():
            return None
        frequency = np.bincount(counts)
    values = frequency.nonzero()[0]
    return values[None], (frequency if weights is None else np.bincount(counts, weights))[values]


def _count_bytes(y: Array) -> Array:
    size = int(y.max()) + 1
    if size <= 2:
        ones = np.count_nonzero(y)
        return np.array([len(y) - ones, ones])
    if len(y) < 2000 * size:
        return np.bincount(y)
    # Two neighbours are read as one number, which halves the counting.
    pairs = np.ascontiguousarray(y[: len(y) // 2 * 2]).view(np.uint16)
    table = np.zeros(256 * size, np.intp)
    for first in range(0, len(pairs), 2 * BLOCK):
        table += np.bincount(pairs[first : first + 2 * BLOCK], minlength=len(table))
    square = table.reshape(size, 256)[:, :size]
    frequency = square.sum(0) + square.sum(1)
    frequency[y[-1]] += len(y) % 2
    return frequency
