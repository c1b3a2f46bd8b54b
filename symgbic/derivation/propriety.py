"""Where exp(α θ + β A(θ)) has a finite integral, from how A behaves at each end of its domain."""

import itertools

import mpmath
import sympy as sp

from symgbic.derivation.branches import Branch
from symgbic.symbolic.constants import fractions, recognise
from symgbic.symbolic.evaluate import BITS, Function
from symgbic.symbolic.intervals import Interval

_HALVINGS = (32, 64, 128)
#: An order that falls this fast as log(1 / distance) doubles is on its way to zero.
_VANISHING = 1.8


def proper_margins(
    alpha: sp.Symbol, beta: sp.Symbol, branch: Branch, mean: Function, means: Interval
) -> tuple[sp.Expr, ...]:
    """Expressions that make the prior proper where all are positive.

    Their region holds that of Diaconis and Ylvisaker (1979): β > 0 with α / β a mean.
    """
    tails, orders = [], []
    for side, (end, limit) in enumerate(zip(branch.interval, means, strict=True)):
        if not end.is_infinite:
            orders.append(_log_order(mean, branch, side) if limit.is_infinite else sp.S.Zero)
        elif limit.is_infinite:
            orders.append(sp.oo)
        else:
            # A has the slope −limit, so the log prior has the slope α − β · limit.
            tails.append((1 - 2 * side) * (alpha - limit * beta))
    order = max(orders, default=sp.S.Zero)
    if order == 0:
        return tuple(tails)
    return (beta if order.is_infinite else order * beta + 1, *tails)


def _log_order(mean: Function, branch: Branch, side: int) -> sp.Expr:
    """c with A ~ c log(distance) at a finite end. When in doubt, infinity, which is safe."""
    with mpmath.workprec(2 * BITS):
        end = branch.interval.ends()[side]
        points = [branch.interval.toward(side, branch.centre, branch.scale, n) for n in _HALVINGS]
        orders = [(end - theta) * mean(theta) for theta in points]
    if all(far > _VANISHING * near > 0 for far, near in itertools.pairwise(orders)):
        return sp.S.Zero
    error = abs(orders[-1] - orders[-2])
    if error < 1e-6 * orders[-1]:
        return recognise(orders[-1], error + 1e-15 * orders[-1], fractions(orders[-1]))
    return sp.oo
