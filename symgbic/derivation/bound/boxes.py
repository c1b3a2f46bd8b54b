"""Interval arithmetic on arrays.

It uses only the operations that IEEE 754 rounds correctly, and moves each result one step outward.
NaN stands for a value that is not known, and spreads to all that depends on it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from symgbic.engine.base import EPS, Array

type Operand = Box | Array | float


@dataclass(frozen=True, eq=False)
class Box:
    """Arrays of one shape, between which the true values lie."""

    low: Array
    high: Array

    #: So that an array on the left of an operator leaves the work to the box.
    __array_ufunc__ = None

    @staticmethod
    def of(x: Operand) -> Box:
        return x if isinstance(x, Box) else Box(np.asarray(x, float), np.asarray(x, float))

    @staticmethod
    def around(low: Any, high: Any) -> Box:
        """From ends that were each rounded once."""
        return Box(np.nextafter(low, -np.inf), np.nextafter(high, np.inf))

    @staticmethod
    def between(knots: Array) -> Box:
        return Box(knots[:-1], knots[1:])

    @staticmethod
    def joined(boxes: Sequence[Box]) -> Box:
        """Along the last axis."""
        return Box(np.hstack([box.low for box in boxes]), np.hstack([box.high for box in boxes]))

    def __getitem__(self, index: Any) -> Box:
        return Box(self.low[index], self.high[index])

    def __neg__(self) -> Box:
        return Box(-self.high, -self.low)

    def __add__(self, other: Operand) -> Box:
        other = Box.of(other)
        return Box.around(self.low + other.low, self.high + other.high)

    def __sub__(self, other: Operand) -> Box:
        return self + -other

    def __rsub__(self, other: Operand) -> Box:
        return -self + other

    def __mul__(self, other: Operand) -> Box:
        other = Box.of(other)
        corners = [a * b for a in (self.low, self.high) for b in (other.low, other.high)]
        return Box.around(np.min(corners, 0), np.max(corners, 0))

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Operand) -> Box:
        other = Box.of(other)
        one = np.where((other.low > 0) | (other.high < 0), 1, np.nan)
        return self * Box.around(one / other.high, one / other.low)

    def __rtruediv__(self, other: Operand) -> Box:
        return Box.of(other) / self

    def sqrt(self) -> Box:
        return Box.around(np.sqrt(self.low), np.sqrt(self.high))

    def sum(self) -> Box:
        """Over the last axis. In any order, n additions err by under n ε times the terms' sizes."""
        slack = self.magnitude.sum(-1) * (2 * EPS * self.low.shape[-1])
        return Box.around(self.low.sum(-1) - slack, self.high.sum(-1) + slack)

    def hull(self, other: Operand) -> Box:
        other = Box.of(other)
        return Box(np.minimum(self.low, other.low), np.maximum(self.high, other.high))

    def meet(self, other: Box) -> Box:
        """What two boxes round the same values say together. Either may be unknown."""
        return Box(np.fmax(self.low, other.low), np.fmin(self.high, other.high))

    @property
    def magnitude(self) -> Array:
        return np.maximum(-self.low, self.high)
