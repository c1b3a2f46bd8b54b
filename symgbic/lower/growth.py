"""How a function grows along a ray, read off its true values. A fit need only supply the rest."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import mpmath
import sympy as sp

from symgbic.lower.functions import Held
from symgbic.symbolic.evaluate import Real

#: The function of the distance along the ray.
Along = Callable[[float], Real]

#: More than float64's 53, so that dividing by the growth adds no error.
_BITS = 80
#: An exponential has left float64's range long before this distance.
_SATURATED = 10**6


@dataclass(frozen=True)
class Growth:
    """f(d) = slope · d + d^power · exp(rate · d) · rest(d), where the rest varies little."""

    power: Fraction = Fraction(0)
    rate: Fraction = Fraction(0)
    slope: float = 0.0

    def rest(self, value: Real, distance: float) -> float:
        with mpmath.workprec(_BITS):
            d = mpmath.mpf(distance)
            p, c = (mpmath.mpf(f.numerator) / f.denominator for f in (self.power, self.rate))
            return float((value - self.slope * d) / d**p / mpmath.exp(c * d))

    def formula(self, rest: sp.Expr, d: sp.Expr) -> sp.Expr:
        p, c = sp.Rational(self.power), sp.Rational(self.rate)
        if p == 0 or c == 0:
            return rest * Held(d) ** p * sp.exp(c * d) + sp.Rational(self.slope) * d
        # Neither ∞ · 0, nor an exponential that leaves the range before the product does.
        d = Held(sp.Min(d, _SATURATED, evaluate=False))
        half = Held(sp.exp(c * d / 2))
        return Held(rest * d**p * half) * half


def growth_at_origin(f: Along) -> Growth:
    return Growth(_local_power(f, 2.0**-41))


def growth_at_infinity(f: Along) -> Growth:
    values = [f(d) for d in (50.0, 100.0, 200.0)]
    with mpmath.workprec(_BITS):
        slope, next_slope = (values[1] - values[0]) / 50, (values[2] - values[1]) / 100
        if abs(slope) > 1e-6 and abs(next_slope / slope - 1) < 1e-9:
            return Growth(slope=float(next_slope))
    a, b, c = (float(mpmath.log(abs(value))) for value in values)
    rate = _simple((c - 2 * b + a) / 50, 4, 0.01)
    if abs(c - 3 * b + 2 * a) < 1e-6 < abs(c - b) and abs((c - b) / 100 - rate) > 1e-6:
        return Growth(rate=Fraction((c - b) / 100))
    if rate:
        return Growth(_simple((c - b - 100 * rate) / math.log(2), 2, 0.2), rate)
    return Growth(_local_power(f, 2.0**20))


def _local_power(f: Along, distance: float) -> Fraction:
    near, far = (float(mpmath.log(abs(f(d)), 2)) for d in (distance, 2 * distance))
    return _simple(far - near, 12, 1e-3)


def _simple(value: float, denominator: int, within: float) -> Fraction:
    """The simple fraction that a measured exponent is near, or 0 if there is none."""
    if not abs(value) < 64:
        return Fraction(0)
    fraction = Fraction(value).limit_denominator(denominator)
    return fraction if abs(fraction - value) < within else Fraction(0)
