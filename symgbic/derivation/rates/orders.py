"""Orders of growth in x, which tends to infinity at an end of the domain."""

from typing import NamedTuple, Self

import sympy as sp

x = sp.Symbol("x", positive=True)


class Undetermined(Exception):
    """Its text says what could not be established."""


NO_FORMULA = "A has no closed form"
OVER_LIMIT = "deriving passed a limit of time or memory"


class Order(NamedTuple):
    """x^power (log x)^log (log log x)^loglog exp(Σ b x^q), up to a constant factor."""

    power: sp.Expr = sp.S.Zero
    log: sp.Expr = sp.S.Zero
    loglog: sp.Expr = sp.S.Zero
    #: The pairs (q, b), with the highest q first.
    exponent: tuple[tuple[sp.Expr, sp.Expr], ...] = ()

    def formula(self) -> sp.Expr:
        slow = x**self.power * sp.log(x) ** self.log * sp.log(sp.log(x)) ** self.loglog
        return slow * sp.exp(sp.Add(*(b * x**q for q, b in self.exponent)))

    def rank(self) -> tuple[sp.Expr, ...]:
        """A key that sorts slower growth first."""
        q, b = self.exponent[0] if self.exponent else (sp.S.Zero, sp.S.Zero)
        return q * sp.sign(b), b, self.power, self.log, self.loglog

    def grows(self) -> bool:
        return self.rank() > BOUNDED.rank()

    def vanishes(self) -> bool:
        return self.rank() < BOUNDED.rank()

    def is_near(self, other: Order) -> bool:
        """Whether they differ by no more than a rate that was read from values may."""
        pairs = zip(self.rank(), other.rank(), strict=True)
        return all(abs(a - b) <= abs(b) / 1000 for a, b in pairs)

    def raised(self, power: sp.Expr | int) -> Order:
        own, log, loglog = (sp.expand(each * power) for each in self[:3])
        return Order(own, log, loglog, tuple((q, sp.expand(b * power)) for q, b in self.exponent))

    def over(self, other: Order) -> Order:
        return self.times(other.raised(-1))

    def times(self, other: Order) -> Order:
        terms = dict(self.exponent)
        for q, b in other.exponent:
            terms[q] = terms.get(q, 0) + b
        exponent = tuple((q, b) for q, b in sorted(terms.items(), reverse=True) if not b.is_zero)
        slow = self.power + other.power, self.log + other.log, self.loglog + other.loglog
        return Order(*slow, exponent)

    def antiderivative(self, is_finite: bool) -> Order:
        """`integral`, but over θ. At a finite end, dθ = dx / x²."""
        return self.over(Order(sp.Integer(2 * is_finite))).integral()

    def integral(self) -> Self:
        """The order of the integral over x if that diverges, and otherwise of its tail."""
        if self.exponent:
            return self._replace(power=self.power + 1 - self.exponent[0][0])
        if self.power != -1:
            return self._replace(power=self.power + 1)
        if self.log != -1:
            return self._replace(power=sp.S.Zero, log=self.log + 1)
        return self._replace(power=sp.S.Zero, log=sp.S.Zero, loglog=self.loglog + 1)


BOUNDED, LINEAR = Order(), Order(sp.S.One)
