"""Σ_i log[C(α, β) / C(α + t_i, β + r_i)], by the closed form of C."""

from typing import Any, Protocol

import numpy as np

from symgbic.engine.base import EPS, Components, Estimate, Numbers
from symgbic.engine.data.groups import Groups
from symgbic.engine.numerics.histogram import Histogram


class HasConstant(Protocol):
    """The part of log m(y | α, β) that no (α, β) changes, and its error."""

    constant: float
    error: float


class Marginal(HasConstant, Protocol):
    """A call gives log m(y | α, β) less the constant, and its own error."""

    #: How many nodes one slice of the outer integral can afford; 0 if they cost next to nothing.
    budget: int

    def __call__(self, hyper: Components, tolerance: Numbers = 0.0) -> Estimate: ...


class ClosedMarginal:
    budget = 0

    def __init__(self, groups: Groups) -> None:
        self.constant, self.error = groups.log_h, groups.rounding
        # A statistic that all groups share needs no histogram.
        totals = [
            row[0] if row[0] == row[-1] and (row == row[0]).all() else row for row in groups.totals
        ]
        self.parts: list[tuple[Any, Any]] = []
        for term in groups.model.terms:
            x, *weights = map(np.asarray, term.of_group(*totals))
            if groups.copies is not None:
                weights = [w * groups.copies for w in weights]
            if term.phi == "one":
                sums = [w.sum() if w.ndim else w * len(groups) for w in weights]
                self.parts.append((term.of_prior, lambda a, sums=sums: sums))
            else:
                self.parts.append((term.of_prior, Histogram(term.phi, x, weights, len(groups))))

    def __call__(self, hyper: Components, tolerance: Numbers = 0.0) -> Estimate:
        value: Any = 0.0
        size: Any = 0.0
        for of_prior, histogram in self.parts:
            a, *coefficients = of_prior(*hyper)
            for coefficient, total in zip(coefficients, histogram(np.asarray(a)), strict=True):
                part = coefficient * total
                value, size = value + part, size + np.abs(part)
        return value, (2 * EPS) * size
