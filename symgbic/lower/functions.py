"""SymPy's view of the safe primitives: what each one means, and how it is differentiated."""

import sympy as sp
from sympy.codegen.cfunctions import expm1


class Primitive(sp.Function):  # type: ignore[misc]
    """A function that SymPy leaves alone, so that it reaches the printer as written."""

    def meaning(self) -> sp.Expr:
        """The same value in SymPy's own functions."""
        raise NotImplementedError

    def _eval_evalf(self, prec: int) -> sp.Expr:
        return self.meaning()._eval_evalf(prec)

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        return self.meaning().diff(symbol)


class Smooth(Primitive):
    """A primitive of its last argument, with a derivative that is as safe as it is."""

    def slope(self) -> sp.Expr:
        raise NotImplementedError

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        return self.slope() * self.args[-1].diff(symbol)


class Softplus(Smooth):
    def meaning(self) -> sp.Expr:
        return sp.log(1 + sp.exp(self.args[0]))

    def slope(self) -> sp.Expr:
        return Expit(self.args[0])


class Expit(Smooth):
    def meaning(self) -> sp.Expr:
        return 1 / (1 + sp.exp(-self.args[0]))

    def slope(self) -> sp.Expr:
        return self * Expit(-self.args[0])


class Log1mexp(Smooth):
    def meaning(self) -> sp.Expr:
        return sp.log(1 - sp.exp(self.args[0]))

    def slope(self) -> sp.Expr:
        return -InverseExpm1(-self.args[0])


class InverseExpm1(Smooth):
    def meaning(self) -> sp.Expr:
        return 1 / expm1(self.args[0])

    def slope(self) -> sp.Expr:
        return self * InverseExpm1(-self.args[0])


class Ndtr(Smooth):
    """Φ. SymPy turns erfc(−x) into 2 − erfc(x), which loses the lower tail."""

    def meaning(self) -> sp.Expr:
        return sp.erfc(-self.args[0] / sp.sqrt(2)) / 2

    def slope(self) -> sp.Expr:
        return sp.exp(-(self.args[0] ** 2) / 2) / sp.sqrt(2 * sp.pi)


class ZetaDerivative(Smooth):
    def meaning(self) -> sp.Expr:
        order, s = self.args
        x = sp.Dummy()
        return sp.Subs(sp.Derivative(sp.zeta(x), (x, order)), x, s) if order else sp.zeta(s)

    def slope(self) -> sp.Expr:
        return ZetaDerivative(self.args[0] + 1, self.args[1])


class LogNdtr(Primitive):
    def meaning(self) -> sp.Expr:
        return sp.log(Ndtr(self.args[0]))


class Erfcx(Primitive):
    def meaning(self) -> sp.Expr:
        return sp.exp(self.args[0] ** 2) * sp.erfc(self.args[0])


class LogAddExp(Primitive):
    def meaning(self) -> sp.Expr:
        return sp.log(sp.Add(*map(sp.exp, self.args)))


class Xlogy(Primitive):
    def meaning(self) -> sp.Expr:
        return self.args[0] * sp.log(self.args[1])


class Xlog1py(Primitive):
    def meaning(self) -> sp.Expr:
        return self.args[0] * sp.log(1 + self.args[1])


class ScaledBesselI(Primitive):
    def meaning(self) -> sp.Expr:
        return sp.besseli(*self.args) * sp.exp(-sp.Abs(self.args[1]))


class ScaledBesselK(Primitive):
    def meaning(self) -> sp.Expr:
        return sp.besselk(*self.args) * sp.exp(self.args[1])


class LogScaledBesselI(Primitive):
    def meaning(self) -> sp.Expr:
        return sp.log(sp.Abs(ScaledBesselI(*self.args).meaning()))


class BesselISign(Primitive):
    def meaning(self) -> sp.Expr:
        return sp.sign(sp.besseli(*self.args))


class LogScaledBesselK(Primitive):
    def meaning(self) -> sp.Expr:
        return sp.log(ScaledBesselK(*self.args).meaning())


class Held(Primitive):
    """Its argument, computed on its own: SymPy cannot merge it with its neighbours."""

    def meaning(self) -> sp.Expr:
        return self.args[0]


class Horner(Primitive):
    """A polynomial: the variable, then the coefficients from the constant up."""

    def meaning(self) -> sp.Expr:
        return sp.Add(*(c * self.args[0] ** n for n, c in enumerate(self.args[1:])))
