"""log m(y | α, β) of many data sets at many nodes, as one product of matrices.

Each `Term` is linear in a histogram of the groups' statistics.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from symgbic.engine.base import BLOCK, EPS, Array, Components
from symgbic.engine.family.model import Model
from symgbic.engine.numerics.chebyshev import chebyshev_points
from symgbic.engine.numerics.histogram import Histogram

#: Fewer sets than this cost less one at a time than on a grid of their own.
FEWEST_SETS = 3
#: The least knot is no smaller than this share of the greatest.
_WIDEST = 1e-11


def most_sets(groups: int) -> int:
    """How many sets one `SetMarginals` may hold, so that memory is bounded."""
    return max(4 * BLOCK // max(groups, 16), FEWEST_SETS)


class SetMarginals:
    """log m(y | α, β) less Σ log h is `basis(hyper).T @ features`, with a column for each set."""

    def __init__(self, model: Model, totals: Array) -> None:
        self.parts, features, shape = [], [], totals.shape[1:]
        for term in model.terms:
            x, *weights = (np.broadcast_to(part, shape) for part in term.of_group(*totals))
            # Weights that are the same in every group can share their features.
            fixed = {j: w.flat[0] for j, w in enumerate(weights) if w.min() == w.max()}
            free = [j for j in range(len(weights)) if j not in fixed]
            knots, masses = _on_knots(
                x, [np.ones(shape)] * bool(fixed) + [weights[j] for j in free]
            )
            at_knots = None
            if term.phi != "one":
                at_knots = Histogram(term.phi, knots, list(np.eye(len(knots))), len(knots))
            self.parts.append((term.of_prior, fixed, free, at_knots, len(knots)))
            features += masses
        self.features = np.vstack([*features, np.ones(shape[0])])
        self.largest = np.fmax.reduce(np.abs(self.features), 1)

    def basis(self, hyper: Components, log_weight: Array) -> Array:
        """A row for each feature. The last carries the nodes' log weights."""
        shape = np.broadcast_shapes(*map(np.shape, hyper))
        basis, first = np.empty((len(self.features), *shape)), 0
        for of_prior, fixed, free, at_knots, count in self.parts:
            a, *factors = of_prior(*hyper)
            values = 1.0 if at_knots is None else at_knots(np.array(a, ndmin=len(shape)))
            common = [sum(w * factors[j] for j, w in fixed.items())] * bool(fixed)
            for factor in common + [factors[j] for j in free]:
                np.multiply(values, factor, out=basis[first : first + count])
                first += count
        basis[-1] = log_weight
        return basis

    def summed(
        self, basis: Array, members: Array, extra: Callable[[slice], Array] | None = None
    ) -> Iterator[tuple[slice, Array, Array, Array]]:
        """For each block of members: the nodes' shares, the log of their sum, and its rounding.

        `extra` gives what else the log integrand holds for a block.
        """
        shape, basis = basis.shape[1:], basis.reshape(len(basis), -1)
        noise = 8 * EPS * (self.largest @ np.abs(basis))
        # Overflow or rounding far out in a tail must not pass for a peak.
        if (lost := ~(noise < 0.5)).any():
            basis[:, lost], noise[lost] = 0, 0
            basis[-1, lost] = -1e300
        step, probes = max(4 * BLOCK // len(noise), 32), np.array([np.ones(len(noise)), noise])
        for first in range(0, len(members), step):
            block = slice(first, first + step)
            flat = basis.T @ self.features[:, members[block]]
            if extra is not None:
                flat += extra(block).reshape(flat.shape)
            # In two steps, since NumPy is slow to reduce short rows.
            flat -= (peak := flat.reshape(shape[0], -1).max(0).reshape(shape[1], -1).max(0))
            # Underflow is slow.
            total, carried = probes @ np.exp(np.maximum(flat, -100, out=flat), out=flat)
            flat *= 1 / total
            yield block, flat.reshape(*shape, -1), np.log(total) + peak, carried / total


def _on_knots(x: Array, weights: list[Array]) -> tuple[Array, list[Array]]:
    """Points that stand for every x, and each set's weights on them.

    They are the distinct values if those are few. Else they are Chebyshev points in log x, in
    which each φ is analytic within π of the real line, so that only rounding error is left. A set
    with an x below their range has weights of NaN.
    """
    knots, sets = np.unique(x), len(x)
    high = max(knots[-1], 1e-300)
    low = max(knots[(knots > high * _WIDEST).argmax()], high * _WIDEST)
    middle, half = np.sqrt(low) * np.sqrt(high), np.log(high / low) / 2 + 1e-9
    if (count := 2 + int(34 / math.asinh(3 / half))) + 1 < len(knots):
        points, barycentric = chebyshev_points(count)
        unit = np.where(x == 0, 1, np.where(x >= low, np.log(x / middle) / half, np.nan))
        # In this form each weight keeps its relative accuracy, which a large φ needs.
        cauchy = unit[:, :, None] - points
        np.divide(barycentric, cauchy, out=cauchy)
        scale = (x != 0) / cauchy.sum(-1)
        return np.append(0, middle * np.exp(half * points)), [
            np.vstack([(w * (x == 0)).sum(1), ((w * scale)[:, None] @ cauchy)[:, 0].T])
            for w in weights
        ]
    cells = (np.searchsorted(knots, x) * sets + np.arange(sets)[:, None]).ravel()
    size = len(knots) * sets
    return knots, [np.bincount(cells, w.ravel(), size).reshape(-1, sets) for w in weights]
