"""Types and errors that the whole engine shares."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
#: A vector as a list of components. Each is an array, and they broadcast together.
Components = Sequence[Any] | Array
Formula = Callable[..., Any]
#: An array, or one number that stands for all its entries.
Numbers = Array | float
#: Log values, and their absolute errors.
Estimate = tuple[Array, Numbers]
#: θ₀, or values by name.
Null = ArrayLike | Mapping[str, float] | None

EPS = float(np.finfo(float).eps)
#: Arrays of this many floats stay in the processor's cache.
BLOCK = 1 << 15


class InputError(ValueError):
    """The user's input is at fault. The message names the cause and the cure."""


class ConvergenceError(ArithmeticError):
    """A solver or a quadrature rule did not reach its tolerance."""


class Undefined(Exception):
    """A quantity does not exist for these data. The message says why."""


def needs_complete(what: str, cure: str) -> InputError:
    return InputError(f"{what} is beyond this small module. {cure}, or generate it with no --only.")


def allowed_error(log_evidence: float) -> float:
    """What "exact" means, in nats."""
    return max(1e-6, 1e-13 * abs(log_evidence))


def require_digits(rounding: Numbers) -> None:
    if not rounding < 5e-7:  # Half the error that "exact" allows.
        raise needs_complete("The size of y, beside its spread,", "Centre y if the family allows")


def unconverged(what: str, error: float, cure: str = "") -> ConvergenceError:
    size = f"its error is about {error:.2g}" if error < np.inf else "it has no finite value"
    cure = cure or "A simpler model, or a smooth hyperprior on a bounded region, may be within it."
    return ConvergenceError(
        f"The integral over {what} did not converge: {size}. That is a limit of the numerical "
        f"method. {cure}"
    )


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
    return np.asarray(total)


def cholesky(matrix: Array) -> Array:
    """Lower triangular roots for shape (k, k, ...); NaN where one is not positive definite.

    LAPACK's would stop at the first such matrix, and is slower on many small ones.
    """
    root = np.zeros(matrix.shape)
    for j in range(len(matrix)):
        column = matrix[j:, j] - (root[j:, :j] * root[j, :j]).sum(1)
        root[j:, j] = column / np.sqrt(column[0])
    return root


def inverse_root(matrix: Array) -> Array:
    """Upper triangular R with R Rᵀ = matrix⁻¹, for shape (k, k, ...)."""
    lower, root = cholesky(matrix), np.zeros(matrix.shape)
    for j in range(len(matrix)):
        root[j, j] = 1 / lower[j, j]
        root[:j, j] = -(root[:j, :j] * lower[j, :j]).sum(1) * root[j, j]
    return root


def solve(matrix: Array, vector: Array) -> Array:
    """matrix⁻¹ · vector for shapes (k, k, n) and (k, n); NaN unless it is positive definite."""
    if len(vector) == 1:
        return np.asarray(vector / matrix[0])
    root = inverse_root(matrix)
    return (root * (root * vector[:, None]).sum(0)).sum(1)


def log_det(matrix: Array) -> Array:
    """The log determinant of positive definite matrices of shape (k, k, ...)."""
    if len(matrix) == 1:
        return cast(Array, np.log(matrix[0, 0]))
    return cast(Array, 2 * np.log(np.einsum("jj...->j...", cholesky(matrix))).sum(0))


def ragged_range(counts: Array) -> tuple[Array, Array]:
    """For runs of these lengths laid end to end: each item's run, and its place in the run."""
    run = np.repeat(np.arange(len(counts)), counts)
    return run, np.arange(len(run)) - (np.cumsum(counts) - counts)[run]
