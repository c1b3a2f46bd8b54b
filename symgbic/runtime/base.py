"""Types and errors that the whole engine shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

EPS = float(np.finfo(float).eps)


class InputError(ValueError):
    """The user's input is at fault. The message names the cause and the cure."""


class ConvergenceError(ArithmeticError):
    """A solver or a quadrature rule did not reach its tolerance."""
