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


def sum_of_products(*terms: Sequence[Any]) -> Array:
    """Σ Π factors. Where the terms cancel, their rounding errors are added back."""
    products = [reduce(np.multiply, factors) for factors in terms]
    value = np.array(sum(products), float)
    if not (cancels := 16 * np.abs(value) < sum(map(np.abs, products))).any():
        return value
    total = lost = np.zeros(np.count_nonzero(cancels))
    for factors in terms:
        high, *others = (np.broadcast_to(x, value.shape)[cancels].astype(float) for x in factors)
        low = np.zeros_like(high)
        for factor in others:
            (a, b), (c, d), high = _halves(high), _halves(factor), high * factor
            low = low * factor + (a * c - high + a * d + b * c + b * d)
        before, total = total, total + high
        added = total - before
        lost = lost + ((before - (total - added)) + (high - added)) + low
    value[cancels] = total + np.nan_to_num(lost, nan=0.0, posinf=0.0, neginf=0.0)
    return value
