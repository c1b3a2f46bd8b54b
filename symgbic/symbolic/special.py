"""Special functions that a family file may use, in a form that SymPy leaves alone.

SymPy's own expand into terms that cancel: Φ(x) into 1 − erfc, and γ(3, x) into 2 − 2e⁻ˣ − ...
"""

from collections.abc import Collection
from typing import Any, ClassVar

import mpmath
import sympy as sp

from symgbic.symbolic.evaluate import evalf_by_mpmath
from symgbic.symbolic.precise import Real, polylog


class Special(sp.Function):  # type: ignore[misc]
    """A real function of some orders and then an argument, which alone has a derivative."""

    #: What a family file calls it, and what a textbook does.
    spelling: ClassVar[str]
    notation: ClassVar[str]
    #: The arguments at which it is not smooth.
    singularities: ClassVar[tuple[int, ...]] = ()

    is_extended_real = True
    _eval_evalf = evalf_by_mpmath

    def slope(self, *args: sp.Expr) -> sp.Expr:
        raise NotImplementedError

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self.slope(*self.args) if argindex == len(self.args) else super().fdiff(argindex)

    def _sympystr(self, printer: Any) -> str:
        return f"{self.spelling}({printer.stringify(self.args, ', ')})"

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        text = rf"{self.notation}\left({', '.join(map(printer._print, self.args))}\right)"
        return text if exp is None else f"{text}^{{{exp}}}"


class NormalCdf(Special):
    spelling, notation = "Phi", r"\Phi"
    is_positive = True
    _imp_ = staticmethod(mpmath.ncdf)

    def slope(self, x: sp.Expr) -> sp.Expr:
        return normal_density(x)


class Hyp1f1(Special):
    spelling, notation = "hyp1f1", "{}_1F_1"
    _imp_ = staticmethod(mpmath.hyp1f1)

    def slope(self, a: sp.Expr, b: sp.Expr, x: sp.Expr) -> sp.Expr:
        return a / b * Hyp1f1(a + 1, b + 1, x)


class Hyp2f1(Special):
    spelling, notation, singularities = "hyp2f1", "{}_2F_1", (1,)
    _imp_ = staticmethod(mpmath.hyp2f1)

    def slope(self, a: sp.Expr, b: sp.Expr, c: sp.Expr, x: sp.Expr) -> sp.Expr:
        return a * b / c * Hyp2f1(a + 1, b + 1, c + 1, x)


class PolyLog(Special):
    spelling, notation, singularities = "polylog", r"\operatorname{Li}", (0, 1)
    _imp_ = staticmethod(polylog)

    def slope(self, s: sp.Expr, x: sp.Expr) -> sp.Expr:
        return PolyLog(s - 1, x) / x


class LowerGamma(Special):
    spelling, notation, singularities = "lowergamma", r"\gamma", (0,)

    @staticmethod
    def _imp_(a: Real, x: Real) -> Real:
        return x**a / a * mpmath.hyp1f1(a, a + 1, -x)

    def slope(self, a: sp.Expr, x: sp.Expr) -> sp.Expr:
        return x ** (a - 1) * sp.exp(-x)


class UpperGamma(Special):
    spelling, notation, singularities = "uppergamma", r"\Gamma", (0,)

    @staticmethod
    def _imp_(a: Real, x: Real) -> Real:
        """At a whole order mpmath sums powers of 1 / x, which does not end for a tiny x."""
        if a >= 1 > x:
            return mpmath.gamma(a) - LowerGamma._imp_(a, x)
        return mpmath.gammainc(a, x)

    def slope(self, a: sp.Expr, x: sp.Expr) -> sp.Expr:
        return -(x ** (a - 1)) * sp.exp(-x)


class BetaCdf(Special):
    """The regularised incomplete beta function."""

    spelling, notation, singularities = "betainc", "I", (0, 1)

    @staticmethod
    def _imp_(a: Real, b: Real, x: Real) -> Real:
        return mpmath.betainc(a, b, 0, x, regularized=True) if 0 <= x <= 1 else mpmath.nan

    def slope(self, a: sp.Expr, b: sp.Expr, x: sp.Expr) -> sp.Expr:
        return x ** (a - 1) * (1 - x) ** (b - 1) / sp.beta(a, b)


def normal_density(x: sp.Expr) -> sp.Expr:
    return sp.exp(-(x**2) / 2) / sp.sqrt(2 * sp.pi)


def varies_an_order(expr: sp.Expr, symbols: Collection[sp.Symbol]) -> bool:
    """Whether a derivative by one of `symbols` would be by an order, and so has no formula."""
    calls = expr.atoms(Special, sp.besseli, sp.besselk)
    return any(order.has(*symbols) for call in calls for order in call.args[:-1])
