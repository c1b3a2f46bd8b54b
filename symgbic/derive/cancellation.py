"""Tell a formula's value from what is left when its terms cancel.

Raising the precision is not enough: exp(x) − 1 is 0 at every affordable precision once x is tiny.
"""

import itertools
import math
from collections.abc import Callable

import mpmath
import sympy as sp

from symgbic.symbolic.evaluate import Real, numeric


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
