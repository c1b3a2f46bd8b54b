"""Orders of magnitude in the group size r, whose exponents may hold the free δ, δ′ and ε."""

from collections.abc import Iterable
from dataclasses import dataclass

import sympy as sp

r, p, L = sp.symbols("r p L", positive=True)
delta, delta_prime, epsilon = sp.symbols("delta delta' epsilon", positive=True)

#: A positive constant that the orders leave open.
c0 = sp.Symbol("c0", positive=True)

_TINY, HALF = sp.Rational(1, 10**6), sp.S.Half
#: Exponents are linear in these, so what holds near each corner of their range holds throughout.
#: The first corner makes (C.2) and (D.2) as lenient as they can be.
CORNERS = [
    {delta: d, delta_prime: d_prime, epsilon: e}
    for e in (_TINY, HALF - _TINY)
    for d, d_prime in ((1 - 2 * _TINY, 1 - _TINY), (_TINY, 1 - _TINY), (_TINY, 2 * _TINY))
]
_SCALES = (r, L, sp.log(L), sp.log(sp.log(L)), sp.log(sp.log(sp.log(L))))

Corner = dict[sp.Symbol, sp.Expr]


@dataclass(frozen=True)
class Size:
    """A product of powers of r, L = log r, log L and so on, up to a constant factor."""

    powers: tuple[sp.Expr, ...]

    @staticmethod
    def of(*powers: sp.Expr | int) -> Size:
        return Size(tuple(map(sp.expand, (*powers, *[0] * (len(_SCALES) - len(powers))))))

    def __mul__(self, other: Size) -> Size:
        return Size.of(*(a + b for a, b in zip(self.powers, other.powers, strict=True)))

    def __pow__(self, power: sp.Expr | int) -> Size:
        power = sp.radsimp(sp.S(power))
        return Size.of(*(a * power for a in self.powers))

    def log(self) -> Size:
        """The size of the logarithm, which the fastest factor decides."""
        first = next(n for n, power in enumerate(self.powers) if power != 0)
        return Size.of(*[0] * (first + 1), 1)

    def rank(self, corner: Corner) -> tuple[sp.Expr, ...]:
        return tuple(power.xreplace(corner) for power in self.powers)

    def formula(self) -> sp.Expr:
        return sp.Mul(*(scale**power for scale, power in zip(_SCALES, self.powers, strict=True)))

    def log_formula(self) -> sp.Expr:
        logs = (*_SCALES[1:], sp.log(_SCALES[-1]))
        return sp.Add(*(power * log for log, power in zip(logs, self.powers, strict=True)))


def largest(sizes: Iterable[Size]) -> list[Size]:
    """Those that are the largest for some choice of the free exponents."""
    among = list(sizes)
    return list(dict.fromkeys(max(among, key=lambda size: size.rank(c)) for c in CORNERS))
