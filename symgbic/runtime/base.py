"""Types and errors that the whole engine shares."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
#: A vector as a list of components. Each is an array, and they broadcast together.
Components = Sequence[Any] | Array
Formula = Callable[..., Any]

EPS = float(np.finfo(float).eps)
#: Arrays of this many floats stay in the processor's cache.
BLOCK = 1 << 15


class InputError(ValueError):
    """The user's input is at fault. The message names the cause and the cure."""


class ConvergenceError(ArithmeticError):
    """A solver or a quadrature rule did not reach its tolerance."""


class RowError(InputError):
    """One row is at fault. `template` has a slot for where that row is."""

    def __init__(self, index: int, template: str) -> None:
        super().__init__(index, template)
        self.index, self.template = index, template

    def at(self, where: str) -> str:
        return self.template.replace("{where}", where)

    def __str__(self) -> str:
        return self.at(f"row {self.index + 1} (index {self.index})")


def stack(components: Components) -> Array:
    """One array whose first axis runs over the components."""
    if isinstance(components, np.ndarray):
        return components
    stacked = np.empty((len(components), *np.broadcast_shapes(*map(np.shape, components))))
    for j, component in enumerate(components):
        stacked[j] = component
    return stacked


def dot(left: Components, right: Components) -> Array:
    """The inner product over as many components as both vectors have."""
    total = left[0] * right[0]
    for j in range(1, min(len(left), len(right))):
        total = total + left[j] * right[j]
    return total


def solve(matrix: Array, vector: Array) -> Array:
    """matrix⁻¹ · vector for shapes (k, k, n) and (k, n); NaN where the matrix is singular."""
    if len(vector) == 1:
        return vector / matrix[0]
    # Components with different units would otherwise spoil the pivoting.
    scale = np.sqrt(np.abs(np.einsum("jjn->jn", matrix)))
    unit = np.moveaxis(matrix / scale / scale[:, None], -1, 0)
    singular = ~(np.abs(np.linalg.det(unit)) > 0)
    unit[singular] = np.eye(len(vector))
    solution = np.linalg.solve(unit, (vector / scale).T[..., None])[..., 0].T / scale
    return np.where(singular, np.nan, solution)


def log_det(matrix: Array) -> Array:
    """The log determinant of positive definite matrices of shape (k, k, ...)."""
    if len(matrix) == 1:
        return np.log(matrix[0, 0])
    return np.linalg.slogdet(np.moveaxis(matrix, (0, 1), (-2, -1)))[1]
