"""Series fitted to the true values, for the stretches where no closed form is accurate.

Each is a polynomial in some function of the distance d along a ray, times the function's own
growth dᵖ exp(cd). It interpolates at Chebyshev points, and is kept only if it passes the probes.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction

import mpmath
import numpy as np
import sympy as sp
from numpy.polynomial import chebyshev

from symgbic.lower.functions import Held, Horner
from symgbic.lower.probes import Ray
from symgbic.lower.stretches import Form
from symgbic.lower.target import Target
from symgbic.runtime.base import Array
from symgbic.runtime.chebyshev import chebyshev_points

#: (nearest distance, form)
Piece = tuple[float, Form]

_NODES = chebyshev_points(24)[0]
#: Coefficients under this, relative to the function, are dropped.
_NEGLIGIBLE = 4e-15
#: The work on one ray is bounded by a count, so that the result does not depend on the machine.
_MAX_FITS = 120
#: Cuts are at powers of two, so the derivatives share their nodes. Far out, they thin.
_OCTAVES = (0, 1, 2, 3, 4, 5, 6, 8, 12, 20, 36, 56, 120, 250, 500, 1000)
_CUTS = sorted({2.0 ** (sign * n) for n in _OCTAVES for sign in (1, -1)})
_LOG_RANGE = (-746, 710)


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
        high, low = ray.parts()
        self.probes = ray.direction * (target.points - high - low)
        self.fits = 0
        self.growths = [self._growth_at_origin(), self._growth_at_infinity()]

    def cover(self, near: float, far: float) -> Iterator[Piece]:
        """Pieces in order of distance, which cover at least from `near` to `far`."""
        below = [cut for cut in _CUTS if cut <= near]
        beyond = [cut for cut in _CUTS if far <= cut < self.ray.length]
        start, end = below[-1] if below else 0.0, beyond[0] if beyond else self.ray.length
        cuts = [cut for cut in (start, *_CUTS, end) if start <= cut <= end and 0 < cut < math.inf]
        cuts, last = sorted(set(cuts)), []
        if start == 0:
            first = self._series(cuts)
            cuts = [cut for cut in cuts if cut >= first[0]]
            yield 0.0, first[1]
        if end == math.inf:
            last = [self._tail(cuts)]
            cuts = [cut for cut in cuts if cut <= last[0][0]]
        yield from self._table(cuts)
        yield from last

    def _series(self, cuts: list[float]) -> tuple[float, Form]:
        """The series at the origin that reaches farthest, and its reach."""
        known = self.probes[(self.probes > 0) & ~np.isnan(self.target.values)].min(initial=1.0)
        reaches = [c for c in cuts[::-1] if c <= 2 and c >= known / 256] or cuts[:1]
        for reach in reaches:
            for power in (1, 0.5) if reach >= 2**-6 else (1,):
                if form := self._fit(_power(power, reach), 0.0, reach, self.growths[0]):
                    return reach, form
        return reaches[-1], self.fallback((self.probes >= 0) & (self.probes <= reaches[-1]))

    def _tail(self, cuts: list[float]) -> Piece:
        """The asymptotic series that starts soonest."""
        growth = self.growths[1]
        known = self.probes[~np.isnan(self.target.values)].max(initial=1.0)
        starts = [c for c in cuts if 1 <= c <= known] or cuts[-1:]
        for start in starts:
            rates = sorted({Fraction(1), abs(growth[1])} - {0}) if start <= 64 else []
            for variable in (*(_decay(rate, start) for rate in rates), _power(-1, start)):
                if form := self._fit(variable, start, math.inf, growth):
                    return start, form
        leading = Form(self._leading_term(starts[-1]), self.target.x)
        return starts[-1], leading

    def _leading_term(self, distance: float) -> sp.Expr:
        (value,) = self._values([distance])
        if not value or not _LOG_RANGE[0] < mpmath.log(abs(value)) < _LOG_RANGE[1]:
            return sp.Float(float(value))
        ratio = float(value / self._size(self.growths[1], distance))
        return self._grown(sp.Float(ratio), self.growths[1])

    def _table(self, cuts: list[float]) -> Iterator[Piece]:
        """Polynomials between the cuts, halving a stretch until one fits."""
        if len(cuts) < 2:
            return
        near, far = cuts[0], cuts[-1]
        growth = self.growths[near >= 1]
        form = None
        # One polynomial seldom spans more than a few cuts.
        if len(cuts) <= 4:
            form = self._fit(_between(near, far), near, far, growth)
        if form is None and len(cuts) == 2 and (self.fits > _MAX_FITS or far < 1.01 * near):
            form = self.fallback((self.probes >= near / 2) & (self.probes <= 2 * far))
        if form:
            yield near, form
            return
        if len(cuts) == 2:
            middle = 2.0 ** round((math.log2(near) + math.log2(far)) / 2)
            cuts = [near, middle if far >= 4 * near else (near + far) / 2, far]
        yield from self._table(cuts[: len(cuts) // 2 + 1])
        yield from self._table(cuts[len(cuts) // 2 :])

    def _fit(
        self, variable: _Variable, near: float, far: float, growth: tuple[Fraction, Fraction]
    ) -> Form | None:
        self.fits += 1
        distances = variable.distances(_NODES).tolist()
        if self.fits > _MAX_FITS or not all(0 < d < math.inf for d in distances):
            return None
        values = self._values(distances)
        if any(map(mpmath.isnan, values)):
            return None
        inside = (self.probes >= near) & (self.probes <= far)
        t = variable.of_distance(self.d)
        for formula in self._interpolants(t, distances, values, growth):
            form = Form(formula, self.target.x)
            if self.target.excess(form)[inside].max(initial=0) <= 1:
                return form
        return None

    def _interpolants(
        self, t: sp.Expr, distances: list[float], values: list[mpmath.mpf],
        growth: tuple[Fraction, Fraction],
    ) -> Iterator[sp.Expr]:  # fmt: skip
        floats = np.array([float(value) for value in values])
        if (floats == floats[0]).all():
            yield sp.Float(floats[0])
        sizes = [self._size(growth, d) for d in distances]
        ratios = np.array([float(v / size) for v, size in zip(values, sizes, strict=True)])
        if np.isfinite(ratios).all():
            size = np.abs(ratios)
            crosses = ratios.min() < 0 < ratios.max()
            least = max(
                size.max() / 8 if crosses else size.min(), float(self.target.floor / max(sizes))
            )
            if size.max() <= 64 * least and (p := _polynomial(t, ratios, least)) is not None:
                yield self._grown(p, growth)
        if all(value * values[0] > 0 for value in values):
            # What grows faster than any exponential still has a smooth logarithm.
            logs = np.array([float(mpmath.log(abs(value))) for value in values])
            top = np.abs(logs).max()
            if 8 < top < 1500 and (p := _polynomial(t, logs, top / 8)) is not None:
                yield int(mpmath.sign(values[0])) * sp.exp(p)

    def _values(self, distances: list[float]) -> list[mpmath.mpf]:
        return [self.target.truth(point) for point in self.ray.points(distances)]

    def _size(self, growth: tuple[Fraction, Fraction], distance: float) -> mpmath.mpf:
        with mpmath.workprec(80):
            d = mpmath.mpf(distance)
            p, c = (mpmath.mpf(g.numerator) / g.denominator for g in growth)
            return d**p * mpmath.exp(c * d)

    def _grown(self, factor: sp.Expr, growth: tuple[Fraction, Fraction]) -> sp.Expr:
        p, c = map(sp.Rational, growth)
        if p == 0 or c == 0:
            return factor * Held(self.d) ** p * sp.exp(c * self.d)
        # The exponential goes inside the power, where ∞ · 0 cannot arise.
        d = Held(sp.Min(self.d, 10**6, evaluate=False))
        half = Held(sp.exp(c * d / 2))
        return Held(factor * d**p * half) * half

    def _logs(self, distances: list[float]) -> Array:
        return np.array([float(mpmath.log(abs(value))) for value in self._values(distances)])

    def _growth_at_origin(self) -> tuple[Fraction, Fraction]:
        first, second = self._logs([2.0**-40, 2.0**-41]).tolist()
        return _simple((first - second) / math.log(2), 12, 1e-3), Fraction(0)

    def _growth_at_infinity(self) -> tuple[Fraction, Fraction]:
        if self.ray.length < math.inf:
            return Fraction(0), Fraction(0)
        a, b, c = self._logs([40.0, 80.0, 160.0]).tolist()
        if rate := _simple((c - 2 * b + a) / 40, 4, 0.01):
            return _simple((c - b - 80 * rate) / math.log(2), 2, 0.2), rate
        first, second = self._logs([2.0**21, 2.0**20]).tolist()
        return _simple((first - second) / math.log(2), 12, 1e-3), Fraction(0)


def _simple(value: float, denominator: int, within: float) -> Fraction:
    """The simple fraction that a measured exponent is near, or 0 if there is none."""
    if not abs(value) < 64:
        return Fraction(0)
    fraction = Fraction(value).limit_denominator(denominator)
    return fraction if abs(fraction - value) < within else Fraction(0)


def _polynomial(t: sp.Expr, values: Array, size: float) -> sp.Expr | None:
    """The interpolant at the nodes, if its coefficients fall to nothing beside `size`."""
    centre = values[len(values) // 2]
    series = chebyshev.chebfit(_NODES, values - centre, len(_NODES) - 1)
    series[0] += centre
    series = chebyshev.chebtrim(series, _NEGLIGIBLE * size)
    if len(series) > len(_NODES) - 2:
        return None
    coefficients = chebyshev.cheb2poly(series)
    if np.abs(coefficients).sum() > 200 * size:
        return None
    return Horner(t, *coefficients.tolist()) if len(series) > 1 else sp.Float(series[0])
