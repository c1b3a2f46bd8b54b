"""The true derivatives of a function of several variables, and a kernel's distance from them."""

import itertools
from collections.abc import Callable, Sequence
from functools import cache

import mpmath
import numpy as np
import sympy as sp

from symgbic.engine.base import Array, stack
from symgbic.engine.numerics.region import Region
from symgbic.lower import probes, reference
from symgbic.lower.rewrites import CANONICAL, rewrite
from symgbic.symbolic.evaluate import Real

#: Of a larger tensor, this many entries are measured, evenly spread.
_MAX_ENTRIES = 40
#: An entry that changes sign within this relative distance is beside a zero.
_BESIDE = 0.1


class _AtPoint(reference.Reference):
    """Any formula in several variables. Each point is known by its number."""

    def __init__(self, formula: sp.Expr, variables: Sequence[sp.Symbol]) -> None:
        x = sp.Dummy()
        # The base class reads only which functions occur.
        super().__init__(
            sp.Tuple(*(f.func(*[x] * len(f.args)) for f in formula.atoms(sp.Function))), x
        )
        self._leaves = {symbol: -2 - j for j, symbol in enumerate(variables)}
        self._numbers: dict[tuple[float, ...], int] = {}
        self._formulas: dict[sp.Expr, int] = {}
        self._root = cache(lambda _, number: self._index([*self._formulas][number]))

    def at(self, formula: sp.Expr, point: tuple[float, ...]) -> Real:
        if point not in self._numbers:
            number = self._numbers[point] = len(self._numbers)
            exact = {-2 - j: (mpmath.mpf(x), reference._EXACT) for j, x in enumerate(point)}
            self._known |= {(number, bits): dict(exact) for bits in self._precisions}
        return self(self._numbers[point], self._formulas.setdefault(formula, len(self._formulas)))

    def _add_step(self, expr: sp.Expr) -> int:
        return self._leaves[expr] if expr in self._leaves else super()._add_step(expr)


class Tensors:
    """Each entry of each derivative, at whatever precision its cancellation calls for."""

    def __init__(self, formula: sp.Expr, variables: Sequence[sp.Symbol]) -> None:
        self.variables = variables
        self._formula = rewrite(formula, CANONICAL)
        self._reference = _AtPoint(self._formula, variables)
        self._entry = cache(self._differentiate)

    def __call__(self, point: Array, index: tuple[int, ...] = ()) -> Real:
        return self._reference.at(self._entry(index), tuple(point.tolist()))

    def _differentiate(self, index: tuple[int, ...]) -> sp.Expr:
        if not index:
            return self._formula
        return reference.derivative(self._entry(index[:-1]), self.variables[index[-1]], 1)


def scattered(region: Region, count: int) -> Array:
    """Points of shape (k, count), in which each component is ordinary, tiny, huge or anything."""
    random = np.random.default_rng(0)
    shape = len(region.order), 20 * count
    low, high = np.log(1.01 * probes.NEAREST), np.log(0.99 * probes.FARTHEST)
    ranges = np.array([(-3, 3), (-3, 3), (low, low + 1), (high - 1, high), (low, high)])
    u = random.uniform(*np.moveaxis(ranges[random.integers(5, size=shape)], -1, 0))
    signs = random.choice([-1, 1], shape)
    for axis, j in enumerate(region.order):
        if region.unbounded_axes[axis]:
            u[axis] = signs[axis] * np.exp(u[axis])
        elif all(callable(end) or np.isfinite(end) for end in region.bounds[j]):
            u[axis] *= signs[axis]
    points = stack(region.from_line(u)[0])
    return points[:, region.contains(points) & (np.abs(points) <= probes.FARTHEST).all(0)][
        :, :count
    ]


@np.errstate(all="ignore")
def worst_entry(
    truth: Tensors, kernel: Callable[..., Array], order: int, region: Region, points: Array
) -> tuple[float, Array]:
    """The largest relative error, and its point. For A itself it is relative to max(1, |A|)."""
    indices = list(itertools.combinations_with_replacement(range(len(points)), order))
    found = stack([*(kernel(*points) if order else [kernel(*points)]), *points])
    suspects = []
    for j in range(0, len(indices), -(-len(indices) // _MAX_ENTRIES)):
        values = np.array([float(truth(point, indices[j])) for point in points.T])
        scale = np.maximum(np.abs(values), np.finfo(float).tiny if order else 1.0)
        errors = probes.errors(found.__getitem__, np.array(j), values, scale)
        suspects += [(error, i, j, values[i]) for i, error in enumerate(errors)]
    worst = 0.0, points[:, 0]
    for error, i, j, value in sorted(suspects, reverse=True):
        if error <= worst[0]:
            break
        if order and 1e-13 < error < np.inf:
            nearby = [float(truth(point, indices[j])) for point in _beside(region, points[:, i])]
            if any(np.sign(other) == -np.sign(value) for other in nearby):
                error *= min(1, abs(value) / np.nanmax(np.abs(nearby)))
        if error > worst[0]:
            worst = float(error), points[:, i]
    return worst


def _beside(region: Region, point: Array) -> Array:
    u = stack(region.to_line(point))
    step = np.diag(_BESIDE * np.where(region.unbounded_axes, np.maximum(np.abs(u), 1), 1))
    return stack(region.from_line(u[:, None] + np.hstack([step, -step]))[0]).T
