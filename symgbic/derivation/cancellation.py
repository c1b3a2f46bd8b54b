"""Tell a formula's value from what is left when its terms cancel.

Raising the precision is not enough: exp(x) − 1 is 0 at every affordable precision once x is tiny.
"""

import itertools
import math
from collections.abc import Callable

import mpmath
import sympy as sp

from symgbic.symbolic.evaluate import BITS, Real, numeric, value_of

#: Two steps from a singular point, both far below the scale of any family's θ.
_NEAR, _NEARER = 1e-20, 1e-30


def survives_rounding(expr: sp.Expr, x: sp.Symbol) -> Callable[[Real], bool]:
    """A test that `expr` keeps 30 digits when each of its terms is moved by a rounding error."""
    unit, counter = sp.Dummy(), itertools.count(2)

    def shaken(node: sp.Expr, exposed: bool = False) -> sp.Expr:
        if not node.has(x):
            return node
        if node.args:
            # A sum loses digits near 0, and a logarithm near 1.
            cancels = node.is_Add or (isinstance(node, sp.log) and not node.args[0].is_Add)
            parts = [shaken(part, cancels) for part in node.args]
            with sp.evaluate(False):
                node = node.func(*parts)
        if not exposed:
            return node
        # Unequal errors, so that they do not cancel as the terms do.
        return sp.Mul(node, 1 + sp.Float(math.log(next(counter))) * unit, evaluate=False)

    f = numeric(shaken(expr), x, unit)

    def test(point: Real) -> bool:
        value, moved = f(point, 0), f(point, 256 * mpmath.eps)
        return bool(mpmath.isfinite(value) and abs(moved - value) <= 1e-30 * abs(value))

    return test


def is_removable(slope: sp.Expr, x: sp.Symbol, point: sp.Expr) -> bool:
    """Whether a slope passes smoothly through a point, as that of log((eˣ − 1)/x) does at 0.

    Then its change across the point shrinks with the step, whatever the unit of x. Each order to
    which the formula cancels there costs a hundred bits.
    """
    f, is_sound = numeric(slope, x), survives_rounding(slope, x)
    for bits in (2 * BITS, 8 * BITS, 32 * BITS):
        with mpmath.workprec(bits):
            if not all(is_sound(value_of(point) + side * _NEARER) for side in (1, -1)):
                continue
        with mpmath.workprec(bits + BITS):
            at = value_of(point)
            near, nearer = (abs(f(at + step) - f(at - step)) for step in (_NEAR, _NEARER))
            return bool(nearer / _NEARER <= 2 * near / _NEAR)
    return False
