"""SymPy's view of the safe primitives: what each one means, and how it is differentiated."""

from collections.abc import Callable

import sympy as sp
from sympy import exp, log, sqrt
from sympy.codegen.cfunctions import expm1

from symgbic.symbolic import special
from symgbic.symbolic.functions import Summation

type _Rule = Callable[..., sp.Expr]
type _Class = type[Primitive]


class Primitive(sp.Function):  # type: ignore[misc]
    """A function that SymPy leaves alone, so that it reaches the program as written."""

    #: The same value in SymPy's own functions.
    definition: _Rule
    #: The derivative in the last argument, where it has a form as safe as the function's.
    slope: _Rule | None

    def meaning(self) -> sp.Expr:
        return type(self).definition(*self.args)

    def _eval_evalf(self, prec: int) -> sp.Expr:
        return self.meaning()._eval_evalf(prec)

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        if slope := type(self).slope:
            return slope(*self.args) * self.args[-1].diff(symbol)
        return self.meaning().diff(symbol)


class IsInf(sp.logic.boolalg.BooleanFunction):  # type: ignore[misc]
    """SymPy takes it that a real number is finite, and would answer |x| = ∞ itself."""


def _primitive(name: str, definition: _Rule, slope: _Rule | None = None) -> _Class:
    return type(name, (Primitive,), {"definition": definition, "slope": slope})


Expit: _Class = _primitive("Expit", lambda x: 1 / (1 + exp(-x)), lambda x: Expit(x) * Expit(-x))
Softplus = _primitive("Softplus", lambda x: log(1 + exp(x)), Expit)
InverseExpm1: _Class = _primitive(
    "InverseExpm1", lambda x: 1 / expm1(x), lambda x: InverseExpm1(x) * InverseExpm1(-x)
)
Log1mexp = _primitive("Log1mexp", lambda x: log(1 - exp(x)), lambda x: -InverseExpm1(-x))
#: Φ. SymPy turns erfc(−x) into 2 − erfc(x), which loses the lower tail.
Ndtr = _primitive(
    "Ndtr", lambda x: sp.erfc(-x / sqrt(2)) / 2, lambda x: exp(-(x**2) / 2) / sqrt(2 * sp.pi)
)
LogNdtr = _primitive("LogNdtr", lambda x: log(Ndtr(x)))
Erfcx = _primitive("Erfcx", lambda x: exp(x**2) * sp.erfc(x))
LogAddExp = _primitive("LogAddExp", lambda *logs: log(sp.Add(*map(exp, logs))))
Xlogy = _primitive("Xlogy", lambda x, y: x * log(y))
Xlog1py = _primitive("Xlog1py", lambda x, y: x * log(1 + y))
ScaledBesselI = _primitive("ScaledBesselI", lambda v, x: sp.besseli(v, x) * exp(-abs(x)))
ScaledBesselK = _primitive("ScaledBesselK", lambda v, x: sp.besselk(v, x) * exp(x))
LogScaledBesselI = _primitive(
    "LogScaledBesselI", lambda v, x: log(abs(ScaledBesselI(v, x).meaning()))
)
LogScaledBesselK = _primitive("LogScaledBesselK", lambda v, x: log(ScaledBesselK(v, x).meaning()))
BesselISign = _primitive("BesselISign", lambda v, x: sp.sign(sp.besseli(v, x)))
Gammasgn = _primitive("Gammasgn", lambda x: sp.sign(sp.gamma(x)))
#: The same functions, held as the log of their size and their sign.
SIGNED = {
    function: _primitive(f"Signed{function.__name__}", function)
    for function in (
        special.Hyp1f1, special.Hyp2f1, special.PolyLog, special.LowerGamma, special.UpperGamma,
        special.BetaCdf,
    )
}  # fmt: skip
#: A sum held so. Its term is given likewise, by two functions of the index.
SignedSeries = _primitive(
    "SignedSeries",
    lambda size, sign, *ends: Summation(sign.expr * exp(size.expr), (*size.variables, *ends)),
)
LogSize = _primitive("LogSize", lambda signed: log(abs(signed)))
SignOf = _primitive("SignOf", sp.sign)
#: Its argument, computed on its own: SymPy cannot merge it with its neighbours.
Held = _primitive("Held", lambda x: x)
#: A polynomial: the variable, then the coefficients from the constant up.
Horner = _primitive("Horner", lambda x, *table: sp.Add(*(c * x**n for n, c in enumerate(table))))
