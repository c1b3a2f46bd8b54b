"""Series fitted to the true values, for the stretches where no closed form is accurate.

Each is a polynomial in some function of the distance along a ray, times the function's own
growth. It interpolates at Chebyshev points, and is kept only if it passes the probes.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import mpmath
import numpy as np
import sympy as sp
from numpy.polynomial import chebyshev

from symgbic.engine.base import Array
from symgbic.engine.numerics.chebyshev import chebyshev_points
from symgbic.lower.forms import Form
from symgbic.lower.functions import Held, Horner
from symgbic.lower.growth import Growth, growth_at_infinity, growth_at_origin
from symgbic.lower.probes import Ray
from symgbic.lower.target import Target
from symgbic.symbolic.evaluate import Real

#: (nearest distance, form)
type Piece = tuple[float, Form]

#: Few enough for a polynomial to be quick. They are rounded to 24 bits, so that a node's distance
#: is exact where the map is linear.
_NODES = np.round(chebyshev_points(24)[0] * 2**24) / 2**24
#: Coefficients under this, relative to the function, are dropped.
_NEGLIGIBLE = 4e-15
#: The rounding error of a coefficient, relative to the largest value.
_NOISE = 5e-16
#: Rounding error grows with the ratio of the largest value, or of the coefficients' sum, to the
#: least value. These are the limits of those ratios.
_MAX_RANGE, _MAX_CANCELLATION = 32, 200
#: Nearer than the first distance a series is tried, and beyond the second an asymptotic one.
_NEAR, _FAR = 2**-6, 64
#: The work on one ray is bounded by a count, so that the result does not depend on the machine.
_MAX_FITS = 120
#: A series at the origin reaches at most this far, and at least this share of the nearest probe.
_LONGEST_SERIES, _SHORTEST_SERIES = 2, 1 / 256
#: The leading terms alone may serve nearer than the first distance, or beyond the second. They are
#: matched at two distances with this ratio, and in a tail must hold over a far wider ratio.
_LEADING_NEAR, _LEADING_FAR, _MATCHED_RATIO, _TESTED_RATIO = 2**-30, 2**20, 2**16, 1e9
#: From here on exp(−distance) has underflowed, and is no use as a variable.
_UNDERFLOWED = 1e3
#: One polynomial seldom spans more cuts than this, and a stretch is not halved below this ratio.
_MOST_CUTS, _NARROWEST = 4, 1.01
#: A zero within this ratio of a stretch's distances counts as inside it.
_MARGIN = 1.5
#: Across a zero, errors are relative to the largest value divided by this. So too for a log.
_SPREAD = 8
#: A larger log is far beyond floating point at both ends of its range.
_LARGEST_LOG = 1500
#: Cuts are at powers of two, so the derivatives share their nodes. Far from 1 they are sparser.
_OCTAVES = (0, 1, 2, 3, 4, 5, 6, 8, 12, 20, 36, 56, 120, 250, 500, 1000)
_CUTS = sorted({2.0 ** (sign * n) for n in _OCTAVES for sign in (1, -1)})


@dataclass(frozen=True)
class _Variable:
    """A map of a stretch's distances onto [−1, 1], and its inverse."""

    of_distance: Callable[[sp.Expr], sp.Expr]
    distances: Callable[[Array], Array]


def _power(power: float, reach: float) -> _Variable:
    exponent, edge = sp.Rational(power), sp.Rational(reach)
    return _Variable(
        lambda d: 2 * Held(d / edge) ** exponent - 1, lambda t: reach * ((t + 1) / 2) ** (1 / power)
    )


def _decay(rate: Fraction, start: float) -> _Variable:
    return _Variable(
        lambda d: 2 * sp.exp(Held(sp.Rational(rate) * (sp.Rational(start) - d))) - 1,
        lambda t: start - np.log((t + 1) / 2) / float(rate),
    )


def _between(near: float, far: float) -> _Variable:
    if far <= 2 * near:
        middle, half = (far + near) / 2, (far - near) / 2
        return _Variable(
            lambda d: Held(d - sp.Rational(middle)) / sp.Rational(half), lambda t: middle + half * t
        )
    middle, half = math.sqrt(near) * math.sqrt(far), (math.log(far) - math.log(near)) / 2
    return _Variable(
        lambda d: sp.log(Held(d / sp.Rational(middle))) / sp.Rational(half),
        lambda t: middle * np.exp(half * t),
    )


class Fitter:
    """Fits one function along one ray."""

    def __init__(self, target: Target, ray: Ray, fallback: Callable[[Array], Form]) -> None:
        """`fallback` gives the best closed form for the probes that a mask selects."""
        self.target, self.ray, self.fallback = target, ray, fallback
        self.d = ray.distance(target.x)
        high, low = ray.parts
        self.probes = ray.direction * (target.points - high - low)
        #: The distances at which the true value could be found.
        self.known = self.probes[(self.probes > 0) & ~np.isnan(target.values)]
        self.fits = 0

    @cached_property
    def near_growth(self) -> Growth:
        return growth_at_origin(self._value)

    @cached_property
    def far_growth(self) -> Growth:
        return growth_at_infinity(self._value) if self.ray.length == math.inf else Growth()

    def cover(self, near: float, far: float) -> Iterator[Piece]:
        """Pieces in order of distance, which cover at least from `near` to `far`."""
        start = max((cut for cut in _CUTS if cut <= near), default=0.0)
        end = min([self.ray.length, *(cut for cut in _CUTS if cut >= far)])
        cuts = sorted({cut for cut in (*_CUTS, end) if start <= cut <= end and cut < math.inf})
        # One series can replace many polynomials, even if the stretch stops short of its end.
        if near < _NEAR and (first := self._series(cuts, required=start == 0)):
            cuts = [first[0], *(cut for cut in cuts if cut > first[0])]
            yield 0.0, first[1]
        last = None
        if far > _FAR and self.ray.length == math.inf:
            last = self._tail(cuts, required=end == math.inf)
        if last:
            cuts = [*(cut for cut in cuts if cut < last[0]), last[0]]
        yield from self._table(cuts)
        if last:
            yield last

    def _series(self, cuts: list[float], required: bool) -> tuple[float, Form] | None:
        """The series at the origin that reaches farthest, and its reach."""
        growth, nearest = self.near_growth, self.known.min(initial=1.0)
        powers = sorted({1, 1 / 2, 1 / growth.power.denominator}, reverse=True)
        reaches = [
            cut for cut in cuts[::-1] if _SHORTEST_SERIES * nearest <= cut <= _LONGEST_SERIES
        ] or cuts[:1]
        for reach in reaches:
            if reach < _LEADING_NEAR:
                form = self._asymptote(reach, reach / _MATCHED_RATIO, growth)
                if form and self._passes(form, 0.0, reach):
                    return reach, form
            for power in powers:
                if form := self._fit(_power(power, reach), 0.0, reach, growth):
                    return reach, form
        if not required:
            return None
        return reaches[-1], self.fallback((self.probes >= 0) & (self.probes <= reaches[-1]))

    def _tail(self, cuts: list[float], required: bool) -> Piece | None:
        """The asymptotic series that starts soonest, or failing that the leading terms."""
        growth, farthest = self.far_growth, float(self.known.max(initial=1.0))
        rates = sorted({Fraction(1), abs(growth.rate)} - {Fraction(0)})
        for start in [cut for cut in cuts if 1 <= cut <= farthest] or cuts[:1]:
            decays = [_decay(rate, start) for rate in rates if start < _UNDERFLOWED]
            for variable in (*decays, _power(-1, start)):
                if form := self._fit(variable, start, math.inf, growth):
                    return start, form
            if _LEADING_FAR < start < farthest / _TESTED_RATIO:
                form = self._asymptote(start, start * _MATCHED_RATIO, growth)
                if form and self._passes(form, start, math.inf):
                    return start, form
        if not required:
            return None
        form = self._asymptote(farthest, farthest / 2, growth)
        return max(farthest, cuts[0]), form or self.fallback(self.probes >= farthest)

    def _asymptote(self, first: float, second: float, growth: Growth) -> Form | None:
        """The growth times a + b log d, through the values at two distances."""
        value = self._value(first)
        if abs(float(value)) in (0, math.inf):
            return Form(sp.Float(float(value)), self.target.x)
        a, other = growth.rest(value, first), growth.rest(self._value(second), second)
        if not math.isfinite(a - other):
            return None
        b = (other - a) / math.log(second / first) if abs(other - a) < abs(a) else 0.0
        log = Held(sp.log(Held(self.d)) - math.log(first))
        return Form(growth.formula(a + b * log, self.d), self.target.x)

    def _passes(self, form: Form, near: float, far: float) -> bool:
        inside = (self.probes >= near) & (self.probes <= far)
        return bool(self.target.excess(form)[inside].max(initial=0) <= 1)

    def _table(self, cuts: list[float]) -> Iterator[Piece]:
        """Polynomials between the cuts, halving a stretch until one fits."""
        if len(cuts) < 2:
            return
        near, far = cuts[0], cuts[-1]
        form = None
        if len(cuts) <= _MOST_CUTS:
            growth = self.far_growth if near >= 1 else self.near_growth
            form = self._fit(_between(near, far), near, far, growth)
        if form is None and len(cuts) == 2:
            unknown = mpmath.isnan(self._value(near) + self._value(far))
            if unknown or self.fits > _MAX_FITS or far < _NARROWEST * near:
                form = self.fallback((self.probes >= near / 2) & (self.probes <= 2 * far))
            middle = 2.0 ** round((math.log2(near) + math.log2(far)) / 2)
            cuts = [near, middle if far >= 4 * near else (near + far) / 2, far]
        if form:
            yield near, form
        else:
            yield from self._table(cuts[: len(cuts) // 2 + 1])
            yield from self._table(cuts[len(cuts) // 2 :])

    def _fit(self, variable: _Variable, near: float, far: float, growth: Growth) -> Form | None:
        self.fits += 1
        with np.errstate(over="ignore"):
            distances = variable.distances(_NODES).tolist()
        if self.fits > _MAX_FITS or not all(0 < d < math.inf for d in distances):
            return None
        # An unknown value is slow to find, and is likeliest at an end, so the ends come first.
        if any(mpmath.isnan(self._value(d)) for d in (distances[-1], *distances)):
            return None
        around = self.target.values[(self.probes > near / _MARGIN) & (self.probes < _MARGIN * far)]
        crosses = bool((around < 0).any() and (around > 0).any())
        for formula in self._interpolants(variable.of_distance(self.d), distances, growth, crosses):
            form = Form(formula, self.target.x)
            if self._passes(form, near, far):
                return form
        return None

    def _interpolants(
        self, t: sp.Expr, distances: list[float], growth: Growth, crosses: bool
    ) -> Iterator[sp.Expr]:
        values = [self._value(d) for d in distances]
        if len({float(value) for value in values}) == 1:
            yield sp.Float(float(values[0]))
        rests = np.array([growth.rest(v, d) for v, d in zip(values, distances, strict=True)])
        if np.isfinite(rests).all():
            sizes = np.abs(rests)
            least = sizes.max() / _SPREAD if crosses else sizes.min()
            if self.target.floor:
                floors = (growth.rest(self.target.floor + growth.slope * d, d) for d in distances)
                least = max(least, min(floors))
            if (
                sizes.max() <= _MAX_RANGE * least
                and (rest := _polynomial(t, rests, least)) is not None
            ):
                yield growth.formula(rest, self.d)
        if all(value * values[0] > 0 for value in values):
            # What grows faster than any exponential still has a smooth logarithm.
            logs = np.array([float(mpmath.log(abs(value))) for value in values])
            top = np.abs(logs).max()
            if (
                _SPREAD < top < _LARGEST_LOG
                and (log := _polynomial(t, logs, top / _SPREAD)) is not None
            ):
                yield int(mpmath.sign(values[0])) * sp.exp(log)

    def _value(self, distance: float) -> Real:
        return self.target.truth(self.ray.point(distance))


def _polynomial(t: sp.Expr, values: Array, size: float) -> sp.Expr | None:
    """The interpolant at the nodes, if its last coefficients are negligible beside `size`."""
    centre = values[len(values) // 2]
    series = chebyshev.chebfit(_NODES, values - centre, len(_NODES) - 1)
    series[0] += centre
    series = chebyshev.chebtrim(series, max(_NEGLIGIBLE * size, _NOISE * np.abs(values).max()))
    if len(series) > len(_NODES) - 2:
        return None
    coefficients = chebyshev.cheb2poly(series)
    if np.abs(coefficients).sum() > _MAX_CANCELLATION * size:
        return None
    return Horner(t, *coefficients.tolist()) if len(series) > 1 else sp.Float(series[0])
