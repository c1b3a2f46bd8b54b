"""Sums that cannot be written out: infinite ones, and those whose length a symbol sets."""

import itertools
from collections.abc import Callable

import mpmath
from mpmath import inf, mp, mpf

from symgbic.symbolic.precise import Real

type Term = Callable[[Real], Real]

#: Up to this many terms are added one by one.
_MOST_TERMS = 1000
#: A peak is looked for up to this power of two. Terms that still rise there diverge.
_FARTHEST = 64
#: Past this many terms, a slow tail is smooth enough to be summed as an integral.
_HEAD = 200
#: mpmath takes seconds to find the nodes of a finer rule than this.
_MOST_DOUBLINGS = 5


def total(term: Term, low: Real, high: Real) -> Real:
    """The sum over the integers from `low` to `high`. It is infinite if it diverges.

    The terms of a long sum are taken to have one peak, on each side of 0 if both ends are infinite.
    """
    low, high = mpmath.ceil(low), mpmath.floor(high)
    if high - low < _MOST_TERMS:
        return _every(term, low, high)
    if low == -inf:
        middle = high if high < inf else mpf(0)
        above = total(term, middle + 1, high)
        return total(lambda j: term(-j), -middle, inf) + above
    peak = _peak(term, low, high)
    if peak == inf or not mpmath.isfinite(top := term(peak)):
        return inf if peak == inf else top
    least = abs(top) * mp.eps / _MOST_TERMS
    first, last = (_reach(term, peak, end, least) for end in (low, high))
    if last - first < _MOST_TERMS:
        return _every(term, first, last)
    if max(abs(term(first)), abs(term(last))) <= least:
        # Across a smooth peak, one point for each bit of precision is as good as all of them.
        stride = mpmath.ceil((last - first) / mp.prec)
        return stride * _every(term, first, last, stride)
    return _every(term, first, first + _HEAD - 1) + _smooth(term, first + _HEAD, peak, high, least)


def _every(term: Term, first: Real, last: Real, stride: Real = 1) -> Real:
    return mpmath.fsum(term(mpf(j)) for j in range(int(first), int(last) + 1, int(stride)))


def _peak(term: Term, low: Real, high: Real) -> Real:
    """Bracketed by doubling, and then narrowed by thirds."""
    left = best = low
    top = abs(term(low))
    for power in range(_FARTHEST):
        right = min(low + 2**power, high)
        if right == high or not (size := abs(term(right))) >= top:
            break
        left, best, top = best, right, size
    else:
        return inf if top else low
    while (third := mpmath.floor((right - left) / 3)) > 0:
        if abs(term(left + third)) < abs(term(right - third)):
            left += third
        else:
            right -= third
    return max(left, mpmath.floor((left + right) / 2), right, key=lambda j: abs(term(j)))


def _reach(term: Term, peak: Real, end: Real, least: Real) -> Real:
    """The first of some widening steps toward `end` at which the terms have ceased to count."""
    step = mpf(4)
    while step < abs(end - peak) and mpmath.mag(step) < _FARTHEST:
        j = peak + mpmath.sign(end - peak) * step
        if not abs(term(j)) > least:
            return j
        step = mpmath.ceil(1.5 * step)
    return end if mpmath.isfinite(end) else peak + step


def _smooth(term: Term, first: Real, peak: Real, last: Real, least: Real) -> Real:
    """By Gregory's formula. Its integral is over u = log(1 + j − first)."""

    def spread(u: Real) -> Real:
        return term(first + mpmath.expm1(u)) * mpmath.exp(u)

    end, cuts = mpmath.log1p(last - first), [mpf(0), mpmath.log1p(max(peak - first, 1))]
    while cuts[-1] < end and abs(spread(cuts[-1])) > least:
        if cuts[-1] > mp.prec**2:
            return inf
        cuts.append(min(1.5 * cuts[-1], end))
    # The rule's tolerance is absolute.
    scale = least / mp.eps
    rule = {"method": "gauss-legendre", "maxdegree": _MOST_DOUBLINGS}
    integral = scale * mpmath.quad(lambda u: spread(u) / scale, cuts, **rule)
    return integral + _end(term, first, 1) + (_end(term, last, -1) if last < inf else 0)


def _end(term: Term, end: Real, inward: int) -> Real:
    """What an end adds to the integral. Each difference costs a bit, and gains about four."""
    row = [term(end + inward * j) for j in range(mp.prec // 5)]
    weights, correction = [mpf(1)], mpf(0)
    while row:
        # The coefficients of x / log(1 + x).
        weights.append(mpmath.fsum((-1) ** n * w / (n + 2) for n, w in enumerate(weights[::-1])))
        correction += weights[-1] * row[0]
        row = [b - a for a, b in itertools.pairwise(row)]
    return correction
