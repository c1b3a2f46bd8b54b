"""The trapezoid rule on a tensor grid, in a frame that a search has found."""

import math
from dataclasses import dataclass

import numpy as np

from symgbic.engine.base import Array, Numbers
from symgbic.engine.integrate.integral import Integral, tensor_grid
from symgbic.engine.integrate.nodes import finer_rule, trapezoid_axes, trapezoid_errors

#: A rule that needs fewer digits than this starts from a longer step.
_FULL_DIGITS = 6
#: z² is still finite at this t.
_FURTHEST = 600


@dataclass(frozen=True)
class Trapezoid:
    """It widens and refines until each member meets its tolerance, or the nodes run out."""

    #: The first rule's spacing and half-width, in t. That may have a row for each side.
    step: float
    reach: Numbers
    max_nodes: int

    def __call__(self, integral: Integral, members: Array) -> None:
        d = len(integral.frame.centre)
        # The digits grow in proportion to 1 / step.
        digits = -math.log10(integral.tolerance[members].min())
        coarser = min(_FULL_DIGITS / digits, 2) if 0 < digits < _FULL_DIGITS else 1
        steps, reaches = np.full(d, self.step * coarser), np.full((2, d), self.reach)
        while True:
            axes = trapezoid_axes(steps, reaches)
            errors, decay = np.empty((3, d, len(members))), np.empty((2, d, len(members)))
            for block, shares in integral.apply(members, *tensor_grid(axes)):
                errors[..., block], decay[..., block] = trapezoid_errors(shares, axes)
            integral.error[members] = errors.sum((0, 1))
            if not (failing := integral.failing(members)).any():
                return
            members, errors, decay = members[failing], errors[:, :, failing], decay[:, :, failing]
            tolerance = integral.tolerance[members].min()
            finer, reaches = finer_rule(steps, reaches, errors, decay, tolerance)
            # Halving keeps the old nodes, whose values a costly integrand on the line remembers.
            halves = integral.costly and d == 1
            steps = np.where(finer < steps, steps / 2, steps) if halves else finer
            if (reaches.sum(0) / steps + 1).prod() > self.max_nodes or reaches.max() > _FURTHEST:
                return
