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
#: A power is read off at these distances, where the next term of a series is lost beside it.
_NEAR, _FAR = 2.0**-41, 2.0**20
#: An exponential is read off at one, two and four times this distance, where it outweighs a power.
_SPAN = 50.0
#: A smaller slope or difference of logs is taken for 0, and slopes this close for equal.
_ZERO, _EQUAL = 1e-6, 1e-9
#: The largest denominator of each kind of exponent, and how near to such a fraction it must be.
#: A power is read most roughly beside an exponential.
_POWER, _RATE, _POWER_BESIDE_RATE = (12, 1e-3), (4, 0.01), (2, 0.2)
#: A larger exponent shows growth of another kind.
_LARGEST_EXPONENT = 64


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
        # The cap avoids ∞ · 0. In two halves, the exponential overflows only if the product does.
        d = Held(sp.Min(d, _SATURATED, evaluate=False))
        half = Held(sp.exp(c * d / 2))
        return Held(rest * d**p * half) * half


def growth_at_origin(f: Along) -> Growth:
    return Growth(_local_power(f, _NEAR))


def growth_at_infinity(f: Along) -> Growth:
    values = [f(n * _SPAN) for n in (1, 2, 4)]
    with mpmath.workprec(_BITS):
        slope, next_slope = (values[1] - values[0]) / _SPAN, (values[2] - values[1]) / (2 * _SPAN)
        if abs(slope) > _ZERO and abs(next_slope / slope - 1) < _EQUAL:
            return Growth(slope=float(next_slope))
    a, b, c = (float(mpmath.log(abs(value))) for value in values)
    # A power adds the same to the log at each doubling, so the second difference has only the rate.
    rate, last_rate = _simple((c - 2 * b + a) / _SPAN, *_RATE), (c - b) / (2 * _SPAN)
    is_exponential = abs(c - 3 * b + 2 * a) < _ZERO < abs(c - b)
    if is_exponential and abs(last_rate - rate) > _ZERO:
        return Growth(rate=Fraction(last_rate))
    if rate:
        return Growth(_simple((c - b - 2 * _SPAN * rate) / math.log(2), *_POWER_BESIDE_RATE), rate)
    return Growth(_local_power(f, _FAR))


def _local_power(f: Along, distance: float) -> Fraction:
    near, far = (float(mpmath.log(abs(f(d)), 2)) for d in (distance, 2 * distance))
    return _simple(far - near, *_POWER)


def _simple(value: float, denominator: int, within: float) -> Fraction:
    """The simple fraction that a measured exponent is near, or 0 if there is none."""
    if not abs(value) < _LARGEST_EXPONENT:
        return Fraction(0)
    fraction = Fraction(value).limit_denominator(denominator)
    return fraction if abs(fraction - value) < within else Fraction(0)
