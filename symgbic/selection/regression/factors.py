"""From rows to a triangular factor for each group, in columns that have no units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from symgbic.engine.base import EPS, Array, InputError
from symgbic.engine.data.grouping import Grouping

#: A column is redundant when the earlier ones leave less than this share of its length.
_REDUNDANT = 1e-8
#: A σ below this share of y's size is within its rounding.
_LEAST_SIGMA = 1e-12
#: In y's unit, a residual with a smaller root mean square is the factorisation's rounding.
_NO_RESIDUAL = 1e3 * EPS


@dataclass(frozen=True)
class GroupFactors:
    """The columns are orthogonal over all the rows, and each has mean square 1."""

    #: Each group's R in [X y] = QR, of shape (p, K + 1, K + 1). A column that is redundant in a
    #: group has a row of zeros. y is the residual from `pooled`, which spares a cancellation.
    factors: Array
    #: The coefficients of one regression through all the rows.
    pooled: Array
    sizes: Array
    #: y is measured in this unit, which is σ if that is known.
    unit: float
    known_noise: bool

    @property
    def n(self) -> float:
        return float(self.sizes.sum())

    @property
    def pivots(self) -> Array:
        """The diagonals of X's factors, of shape (p, K)."""
        return np.einsum("ijj->ij", self.factors)[:, :-1]

    def response(self, terms: int) -> Array:
        """The combination of columns that is y less the pooled fit of the first `terms`."""
        return np.concatenate([np.zeros(terms), self.pooled[terms:], [1.0]])

    def log_noise(self, squares: Array, freedom: float) -> Array:
        """log of (2π)^(−n/2) σ^(−freedom) exp(−squares / 2σ²), times dσ/σ if σ is unknown."""
        constant = -self.n * (math.log(2 * math.pi) / 2 + math.log(self.unit))
        if self.known_noise:
            return constant - squares / 2
        return constant + math.lgamma(freedom / 2) - math.log(2) - freedom / 2 * np.log(squares / 2)


def standardise(
    y: Array,
    x: Sequence[Array],
    names: Sequence[str],
    grouping: Grouping,
    intercept: bool,
    sigma: float | None,
) -> GroupFactors:
    """`names` has the intercept's too."""
    columns = [np.ones(len(y))] * intercept + [_scaled(column, intercept)[0] for column in x]
    y, unit = _scaled(y, intercept)
    factors = _factorise([*columns, y], grouping)[grouping.rows > 0]
    k, n = len(columns), len(y)
    whole = np.asarray(np.linalg.qr(factors.reshape(-1, k + 1), mode="r")) / math.sqrt(n)
    lengths = np.linalg.norm(whole, axis=0)
    for j, name in enumerate(names):
        if abs(whole[j, j]) <= _REDUNDANT * lengths[j]:
            raise InputError(
                f"{name!r} is constant, or a combination of the terms before it, so it adds "
                "nothing to the model. Leave it out."
            )
    whole *= np.where(np.diag(whole) < 0, -1, 1)[:, None]
    pooled, whole[k, k] = whole[:k, k].copy(), 1
    factors = factors @ np.linalg.inv(whole)
    if sigma is not None:
        if sigma < _LEAST_SIGMA * unit:
            raise InputError(f"sigma is {sigma:g}, below the rounding of y. Give it in y's units.")
        factors[:, :, k] *= unit / sigma
        pooled, unit = pooled * (unit / sigma), sigma
    grouped = GroupFactors(
        factors, pooled, grouping.rows[grouping.rows > 0], unit, sigma is not None
    )
    if sigma is None:
        _refuse_perfect_fit(grouped)
    return grouped


def _scaled(column: Array, centre: bool) -> tuple[Array, float]:
    """The column within ±1, so that squares cannot overflow, and its unit."""
    if centre:
        column = column - column[0]
        column -= column.mean()
    unit = float(np.abs(column).max()) or 1.0
    return column / unit, unit


def _factorise(columns: list[Array], grouping: Grouping) -> Array:
    """Modified Gram–Schmidt in every group at once. It overwrites the columns."""
    size, n = len(columns), len(columns[0])
    factors = np.zeros((size, size, len(grouping.rows)))
    for j, column in enumerate(columns):
        squares = grouping.sum(column * column)
        if j < size - 1:
            squares = squares * (squares > _REDUNDANT**2 * (factors[:j, j] ** 2).sum(0))
        factors[j, j] = length = np.sqrt(squares)
        column /= grouping.spread(np.where(length > 0, length, np.inf), n)
        for later in range(j + 1, size):
            factors[j, later] = grouping.sum(column * columns[later])
            columns[later] -= column * grouping.spread(factors[j, later], n)
    return factors.transpose(2, 0, 1)


def _refuse_perfect_fit(grouped: GroupFactors) -> None:
    """With rows to spare and no residual, the integral over σ diverges at 0."""
    k = len(grouped.pooled)
    for varying in range(k + 1):
        rows = grouped.factors[:, varying:, varying:].reshape(-1, k + 1 - varying)
        diagonal = np.abs(np.diag(np.linalg.qr(rows, mode="r")))
        floor = _NO_RESIDUAL * math.sqrt(grouped.n)
        rank = np.count_nonzero(grouped.pivots[:, :varying]) + (diagonal[:-1] > floor).sum()
        if grouped.n > rank and diagonal[-1] <= floor:
            raise InputError(
                "A regression fits y exactly, so the noise cannot be estimated. Check that y is "
                "not among the terms, or give sigma."
            )
