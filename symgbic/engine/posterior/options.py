"""Checks of the options that every posterior takes."""

import math

import numpy as np

from symgbic.engine.base import Array, InputError


def interval_levels(level: object) -> Array:
    """The probabilities of an interval's lower end, of the median, and of its upper end."""
    if not (isinstance(level, int | float) and 0.01 <= level <= 0.999):
        raise InputError(f"The level is {level!r}. Give a probability such as 0.9 or 0.95.")
    return np.asarray(np.array([1 - level, 1, 1 + level]) / 2)


def check_margin(margin: object) -> None:
    if margin is not None and not (isinstance(margin, int | float) and 0 < margin < math.inf):
        raise InputError(f"The margin is {margin!r}. Give a positive difference in y's mean.")
