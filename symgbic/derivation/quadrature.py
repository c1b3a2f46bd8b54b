"""Integrals and sums of a positive function given by its log, to about ten digits.

Each finds the peak first, so the place and the width of the mass do not matter. A divergent one
gives infinity.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterable

import mpmath
import sympy as sp
from scipy import special

from symgbic.symbolic.evaluate import BITS, Function, Real
from symgbic.symbolic.intervals import Interval, stretch

#: The rule is refined until its log changes by less than this.
ACCURACY = 1e-8
#: Terms this far below the peak, in nats, are dropped.
NEGLIGIBLE = 32
#: How far the stretched coordinate is followed: to within e^-700 of an end.
REACH = 700
#: After this many terms from the peak, a sum varies slowly enough to be integrated.
MAX_TERMS = 150
#: A sum ends after this many negligible terms in a row. Some supports have gaps.
MAX_GAP = 8

_Curve = Callable[[float], float]


def log_total(logs: Iterable[float]) -> float:
    """The log of a sum, from the logs of its terms."""
    return float(special.logsumexp([-math.inf, *logs]))


def log_integral(log_f: Function, interval: Interval) -> float:
    """log ∫ f, by the trapezoid rule after a double-exponential change of variable."""
    ends = functools.cache(lambda bits: interval.ends())

    @functools.cache
    def curve(u: float) -> float:
        if abs(u) > REACH:
            return -math.inf
        # Close to an end, formulas cancel in proportion to the closeness.
        with mpmath.workprec(BITS * min(8, 1 + int(abs(u)) // 40)):
            x, slope = stretch(*ends(mpmath.mp.prec), u)
            return _as_float(log_f(x) + mpmath.log(slope))

    scan = sorted([0.0, *(side * 2.0**j for side in (-1, 1) for j in range(7))])
    best = max(scan, key=curve)
    if math.isinf(curve(best)):
        return curve(best)
    if best in (scan[0], scan[-1]):
        return math.inf
    left, peak, right = _narrow(curve, scan, best, lambda a, b: (a + b) / 2)
    width, floor = (right - left) / 2, curve(peak) - NEGLIGIBLE
    # The mass may have a second hump, so the rule spans every point seen to matter.
    seen = [u for u in scan if curve(u) > floor]
    spans = []
    for side in (-1, 1):
        t = 0.0
        while True:
            t += side / 2
            u = peak + width * math.sinh(t)
            if curve(u) < floor and all(side * (u - other) > 0 for other in seen):
                break
        if abs(u) > REACH and curve(side * REACH) > floor + NEGLIGIBLE / 2:
            return math.inf
        spans.append(t)

    total = math.nan
    for count in (2, 4, 8, 16, 32, 64, 128):
        ts = (j / count for j in range(int(spans[0] * count), int(spans[1] * count) + 1))
        terms = (curve(peak + width * math.sinh(t)) + math.log(math.cosh(t)) for t in ts)
        previous, total = total, log_total(terms) + math.log(width / count)
        if abs(total - previous) < ACCURACY:
            break
    return total


def integrates_to(log_f: Function, interval: Interval, claimed: Real) -> bool:
    """Whether quadrature confirms a closed form for log ∫ f."""
    return bool(mpmath.isfinite(claimed)) and (
        abs(log_integral(lambda x: log_f(x) - claimed, interval)) < ACCURACY
    )


def log_sum(log_f: Function, first: float, last: float) -> float:
    """log Σ f over the integers from `first` to `last`, either of which may be infinite."""

    @functools.cache
    def term(n: float) -> float:
        with mpmath.workprec(BITS):
            return _as_float(log_f(n)) if first <= n <= last else -math.inf

    if last - first < MAX_TERMS:
        return log_total(map(term, range(int(first), int(last) + 1)))
    anchors = [int(end) for end in (first, last) if math.isfinite(end)] or [0]
    steps = [0, 1, 2, *(4**j for j in range(1, 25))]
    scan = sorted({n + side * step for n in anchors for side in (-1, 1) for step in steps})
    best = max(scan, key=term)
    if math.isinf(term(best)):
        return term(best)
    if best in (scan[0], scan[-1]):
        return math.inf
    peak = int(_narrow(term, list(scan), best, lambda a, b: (a + b) // 2)[1])

    parts = [term(peak)]
    for side, end in ((-1, first), (1, last)):
        idle = 0
        for n in itertools.count(peak + side, side):
            idle = idle + 1 if term(n) < term(peak) - NEGLIGIBLE else 0
            if idle == MAX_GAP:
                break
            if abs(n - peak) > MAX_TERMS and side * (end - n) > MAX_TERMS:
                parts.append(_log_tail(log_f, term, n, side, end))
                break
            parts.append(term(n))
    return log_total(parts)


def _log_tail(log_f: Function, term: _Curve, start: int, side: int, end: float) -> float:
    """The sum from `start` to `end`, by the Euler–Maclaurin formula of the midpoint rule."""
    half = sp.Rational(side, 2)
    far = side * sp.oo if math.isinf(end) else int(end) + half
    integral = log_integral(log_f, Interval(*sorted([start - half, far])))
    if math.isinf(integral):
        return integral
    # A heavy tail has far more mass than its first terms, so these cannot overflow.
    first, before = (math.exp(min(term(n) - integral, 3)) for n in (start, start - side))
    slopes = first - before
    if math.isfinite(end):
        # The terms stop at the end, so the slope beyond it comes from the last three.
        last, second, third = (math.exp(term(end - j * side) - integral) for j in range(3))
        slopes -= 2 * last - 3 * second + third
    return integral + math.log1p(slopes / 24)


def _narrow(
    curve: _Curve, scan: list[float], best: float, midpoint: Callable[[float, float], float]
) -> tuple[float, float, float]:
    """Close in on the peak until the curve falls by less than one nat to either side."""
    left, right = scan[scan.index(best) - 1], scan[scan.index(best) + 1]
    for _ in range(120):
        outer = min(left, right, key=curve)
        middle = midpoint(best, outer)
        if middle in (best, outer):
            outer = left + right - outer
            middle = midpoint(best, outer)
        if curve(best) - curve(outer) < 1 or middle in (best, outer):
            break
        if curve(middle) > curve(best):
            left, best, right = sorted([best, middle, outer])
        else:
            left, right = (middle, right) if middle < best else (left, middle)
    return left, best, right


def _as_float(log_value: mpmath.mpf) -> float:
    """Far in a tail, a formula may overflow to ∞ − ∞. There is no mass there."""
    return -math.inf if mpmath.isnan(log_value) else float(log_value)
