"""How far toward an end each of the assumptions (A) to (E) lets θ̂ go."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp

from symgbic.derivation.rates.orders import BOUNDED, LINEAR, Order, Undetermined
from symgbic.derivation.rates.sizes import CORNERS, HALF, Corner, Size, delta, delta_prime, epsilon

#: One over the half-width of the window.
_WINDOW = Size.of(HALF, -1)


@dataclass(frozen=True)
class Cap:
    """An assumption, as a growing function of x that may not pass a bound."""

    assumption: str
    order: Order
    bound: Size

    @property
    def is_remote(self) -> bool:
        """Whether only log x is bounded, which leaves x beyond every power of r."""
        return not self.order.exponent and self.order.power == 0

    def size(self) -> Size:
        """The size of the greatest x."""
        if self.order.exponent:
            return self.bound.log() ** (1 / self.order.exponent[0][0])
        return (self.bound * self.bound.log() ** -self.order.log) ** (1 / self.order.power)

    def formula(self) -> sp.Expr:
        """The greatest x."""
        if self.order.exponent:
            q, b = self.order.exponent[0]
            return (self._exponential().log_formula() / b) ** (1 / q)
        if not self.is_remote:
            return self.size().formula()
        if self.order.log == 0:
            return sp.exp(sp.exp((self.bound ** (1 / self.order.loglog)).formula()))
        return sp.exp((self.bound ** (1 / self.order.log)).formula())

    def rank(self, corner: Corner) -> tuple[sp.Expr, ...]:
        """A key that sorts the tighter cap first."""
        factor = sp.S.One
        if self.order.exponent:
            q, b = self.order.exponent[0]
            factor = (next(filter(None, self.bound.rank(corner))) / b) ** (1 / q)
        return (*self.size().rank(corner), factor)

    def reach(self, order: Order) -> Size:
        """The size of the greatest value that a function of this order takes up to the cap."""
        if not order.grows():
            return Size.of()
        size = self.size() ** order.power * self.size().log() ** order.log
        if not order.exponent:
            return size
        if [q for q, _ in order.exponent] != [q for q, _ in self.order.exponent[:1]]:
            raise Undetermined("A and its derivatives grow on different exponential scales")
        ratio = order.exponent[0][1] / self.order.exponent[0][1]
        ratio = sp.nsimplify(ratio, rational=True) if ratio.has(sp.Float) else ratio
        return size * self._exponential() ** ratio

    def _exponential(self) -> Size:
        """The size of exp(b x^q) at the cap."""
        return self.bound * self.size() ** -self.order.power


def caps_at(orders: Sequence[Order], is_finite: bool) -> list[Cap]:
    """Every cap at an end where A, A′, A″ and, unless it is zero, A‴ have these orders."""
    A, slope, curvature, *third = orders
    prior = A if is_finite else max(A, LINEAR, key=Order.rank)
    caps = [
        Cap("A", LINEAR if is_finite else BOUNDED, _WINDOW),
        Cap("B", slope, _WINDOW),
        *(Cap("C.1", order.over(curvature), _WINDOW) for order in third),
        Cap("C.2", BOUNDED.over(curvature), Size.of(0, delta)),
        # The margin r^−ε that (D.2) is given is the rate of E3.
        *(Cap("D.2", order, Size.of(HALF - epsilon, -3)) for order in third),
        Cap("E", prior, Size.of(0, 2 - delta_prime)),
    ]
    return [cap for cap in caps if cap.order.grows()]


def tightest(caps: Sequence[Cap]) -> list[Cap]:
    """The cap that binds, and then any that bind instead for other values of the free exponents."""
    near = [cap for cap in caps if not cap.is_remote]
    found = list(dict.fromkeys(min(near, key=lambda cap: cap.rank(c)) for c in CORNERS))
    for cap in caps:
        # Here log x ≤ L^s, and only s > 1 is sure to be looser than a power of r.
        is_unclear = cap.is_remote and cap.bound.powers[0] == 0 and cap.order.log > 1
        if is_unclear and found[0].size().powers[0] != 0:
            raise Undetermined(f"({cap.assumption}) sets a cap between the powers of L and of r")
    return found
