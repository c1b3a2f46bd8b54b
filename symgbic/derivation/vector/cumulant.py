"""A, the mean map and the variance, at the precision in force."""

from collections.abc import Callable, Sequence

import mpmath
import numpy as np
import sympy as sp

from symgbic.derivation.density import Curvature
from symgbic.engine.base import Array
from symgbic.symbolic.evaluate import Point, Real, numeric
from symgbic.symbolic.functions import derivative

#: A correlation matrix with an eigenvalue this small is singular.
_SINGULAR = 1e-13


def jointly(exprs: Sequence[sp.Expr], x: Sequence[sp.Symbol]) -> Callable[[Point], list[Real]]:
    """Several expressions as one function, which evaluates what they share once."""
    shared, outputs = sp.cse(list(exprs), sp.numbered_symbols(cls=sp.Dummy), order="none")
    steps = []
    for name, expr in [*shared, *((sp.Dummy(), output) for output in outputs)]:
        needs = list(expr.free_symbols)
        steps.append((name, numeric(expr, *needs), needs))

    def function(point: Point) -> list[Real]:
        values = dict(zip(x, point, strict=True))
        for name, step, needs in steps:
            values[name] = step(*(values[need] for need in needs))
        return [values[name] for name, _, _ in steps[len(shared) :]]

    return function


class Cumulant:
    """The derivatives of A in a vector θ."""

    def __init__(self, A: sp.Expr, theta: Sequence[sp.Symbol]) -> None:
        self.mean = tuple(-derivative(A, each) for each in theta)
        self.A_at = numeric(A, *theta)
        self.mean_at = jointly(self.mean, theta)

    def variance(self, point: Point) -> Array:
        """−A″, by differences of the mean, as its k² formulas take long to write out."""
        here = [mpmath.mpf(each) for each in point]
        step, centre = mpmath.ldexp(1, -mpmath.mp.prec // 2), self.mean_at(here)
        rows = []
        for j in range(len(here)):
            moved = self.mean_at([*here[:j], here[j] + step, *here[j + 1 :]])
            rows.append([float((b - a) / step) for a, b in zip(centre, moved, strict=True)])
        return np.array(rows)

    def curvature(self, point: Point) -> Curvature:
        variance = self.variance(point)
        scale = np.sqrt(np.abs(variance.diagonal()))
        if not (np.isfinite(variance).all() and scale.all()):
            return "neither"
        least, *_, greatest = np.linalg.eigvalsh(variance / np.outer(scale, scale)).repeat(2)
        if least > -_SINGULAR:
            return "concave" if least > _SINGULAR else "singular"
        return "convex" if greatest < _SINGULAR else "neither"
