"""Polynomials that keep their digits near a zero, such as a determinant near its boundary."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from symgbic.engine.base import Array


def _halves(x: Array) -> tuple[Array, Array]:
    """Two floats of 26 bits that add to x, so that their products are exact (Dekker, 1971)."""
    spread = 134217729.0 * x
    high = spread - (spread - x)
    return high, x - high


def compensated_sum(*terms: Sequence[Any]) -> Array:
    """Σ Π factors, with the rounding error of every product and sum added back."""
    total = lost = np.zeros(())
    for high, *others in terms:
        low = np.zeros(())
        for factor in others:
            (a, b), (c, d), high = _halves(high), _halves(factor), high * factor
            low = low * factor + (a * c - high + a * d + b * c + b * d)
        before, total = total, total + high
        added = total - before
        lost = lost + ((before - (total - added)) + (high - added)) + low
    return total + np.nan_to_num(lost, nan=0.0, posinf=0.0, neginf=0.0)


def sum_of_products(*terms: Sequence[Any]) -> Array:
    """Σ Π factors, compensated only where it is under a sixteenth of its terms."""
    products = [reduce(np.multiply, factors) for factors in terms]
    value = np.array(sum(products), float)
    if (cancels := 16 * np.abs(value) < sum(map(np.abs, products))).any():
        picked = ([np.broadcast_to(x, value.shape)[cancels] * 1.0 for x in each] for each in terms)
        value[cancels] = compensated_sum(*picked)
    return value
