"""The inverse of a rising function, for when it has no formula."""

import functools
from typing import Any

import mpmath
import sympy as sp
from mpmath import mp, mpf

from symgbic.symbolic.algebra import factored
from symgbic.symbolic.evaluate import Real, numeric, value_of
from symgbic.symbolic.intervals import stretch
from symgbic.symbolic.zeros import bisected

#: The root is bracketed out to this power of two in the stretched coordinate.
_FARTHEST = 600
#: Halvings of the bracket, after which the secant method converges.
_HALVINGS = 12


class Mean(sp.Function):  # type: ignore[misc]
    """The mean at θ, given θ as a function of the mean, and the mean's two ends."""

    nargs = 4
    is_extended_real = True

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        theta, rising, *_ = self.args
        (mean,) = rising.variables
        return factored(1 / rising.expr.diff(mean)).xreplace({mean: self}) * theta.diff(symbol)

    def at_first_argument(self, theta: Real) -> Real:
        """The value, for `numeric`."""
        return _root(*self.args[1:], theta, mp.prec)

    def _sympystr(self, printer: Any) -> str:
        return f"mean({printer._print(self.args[0])})"

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return rf"\mathrm{{mean}}({printer._print(self.args[0])})" + (f"^{{{exp}}}" if exp else "")


@functools.lru_cache(maxsize=1024)
def _root(rising: sp.Lambda, low: sp.Expr, high: sp.Expr, theta: Real, bits: int) -> Real:
    g, ends = numeric(rising.expr, *rising.variables), (value_of(low), value_of(high))

    def miss(u: Real) -> Real:
        return g(stretch(*ends, u)[0]) - theta

    near, start = mpf(0), miss(mpf(0))
    side = -mpmath.sign(start) * mpmath.sign(stretch(*ends, 1)[0] - stretch(*ends, 0)[0])
    for power in range(_FARTHEST):
        if not miss(far := mpmath.ldexp(side, power)) * start > 0:
            break
        near = far
    else:
        return mpmath.nan
    near, far = bisected(lambda u: miss(u) * start > 0, near, far, _HALVINGS)
    return stretch(*ends, mpmath.findroot(miss, (near, far), verify=False))[0]
