"""Where h exp(ψ·θ) has a finite total, from how log h and ψ grow toward each end of the support.

The fastest to grow decides. Each end therefore asks that one linear function of θ be positive.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

import mpmath
import sympy as sp

from symgbic.derivation.partition.support import FAR_BITS, intervals_of, rays_of, runs_of
from symgbic.derivation.trials import Trial
from symgbic.symbolic.constants import fraction, recognise
from symgbic.symbolic.evaluate import Real, value_of
from symgbic.symbolic.intervals import Interval
from symgbic.symbolic.zeros import singular_points, zeros

#: Logs of distances. As they double, a power settles at once and a log's share halves.
_LADDER = (4, 8, 16, 32, 64, 128, 256)
#: Steps that shrink no faster than this lead to infinity.
_UNSETTLED = 0.9
#: A relative change this small is rounding.
_SETTLED = 1e-26
#: A larger number is not tried as the log of a fraction.
_LARGEST_LOG = 12


def limit(values: Sequence[Real], least_error: float = _SETTLED) -> sp.Expr:
    """That of three values or more whose steps change by a steady factor, by Aitken's method."""
    first, step = values[-2] - values[-3], values[-1] - values[-2]
    least = least_error * abs(values[-1])
    if abs(step) <= least:
        return _named(values[-1], 2 * least)
    if not abs(step) < _UNSETTLED * abs(first):
        return sp.oo if values[-1] > 0 else -sp.oo
    found = [
        c - (c - b) ** 2 / (c - 2 * b + a)
        for a, b, c in zip(values, values[1:], values[2:], strict=False)
        if c - b != b - a
    ]
    return _named(found[-1], max(least, 2 * abs(found[-1] - (found[-2:-1] or values)[-1])))


def _named(value: Real, error: Real) -> sp.Expr:
    """As a short fraction, a multiple of π or the log of a fraction, if it is one."""
    # Decimals in a formula give long fractions, which only a small error can tell from chance.
    guesses = [fraction(value, 10**n) for n in range(9) if n < 3 or error < 10.0 ** (-2 * n - 2)]
    if abs(value) < _LARGEST_LOG:
        guesses.append(sp.pi * fraction(value / mpmath.pi, 100))
        guesses.append(sp.log(fraction(mpmath.exp(value), 100) or 1))
    return recognise(value, error, guesses)


def ends_of(trial: Trial) -> Iterator[tuple[sp.Expr, list[list[Real]]]]:
    """Each end of the support, with log h and each ψ on the way there, until they overflow."""
    for ray in rays_of(trial):
        functions = ray.functions(trial)
        for side in ray.sides:
            with mpmath.workprec(FAR_BITS):
                ladders = ((f(side * u) for u in _LADDER) for f in functions)
                series = [[*itertools.takewhile(mpmath.isfinite, each)] for each in ladders]
            yield ray.origin if side < 0 else ray.direction * sp.oo, series


@mpmath.workprec(FAR_BITS)  # type: ignore[untyped-decorator]
def walls_of(trial: Trial, theta: Sequence[sp.Symbol]) -> list[tuple[sp.Expr, sp.Expr]]:
    """Each end of the support, with what must be positive for the total to be finite there."""
    found = []
    for end, series in ends_of(trial):
        # What overflows this soon is the log of an h that vanishes faster than ψ can matter.
        if (count := min(map(len, series))) < 4:
            continue
        rises = [[b - a for a, b in itertools.pairwise(values[:count])] for values in series]
        unbounded = [x for x in rises if abs(x[-1]) > max(_UNSETTLED * abs(x[-2]), _SETTLED)]
        fastest = unbounded[0] if unbounded else []
        for rise in unbounded[1:]:
            fastest = rise if _share(rise, fastest).is_infinite else fastest
        shares = [_share(rise, fastest) if rise in unbounded else 0 for rise in rises]
        found.append((end, -sp.Matrix(shares).dot([1, *theta])))
    return found


def range_of_psi(trial: Trial) -> Interval:
    """For one statistic. Its ends are at those of the support, or where it turns."""
    (y,), (psi,) = trial.y, trial.psi
    turns = zeros(psi.diff(y), y) if psi.diff(y).has(y) else []
    if trial.discrete:
        near = [f(x) for x in turns + singular_points(psi, y) for f in (math.floor, math.ceil)]
        points = [n for a, b in runs_of(trial) for n in (a, b, *near) if a <= n <= b]
        points = [sp.Integer(n) for n in points if math.isfinite(n)]
    else:
        pieces = intervals_of(trial)
        points = [x for x in turns if any(piece.contains(value_of(x)) for piece in pieces)]
    # A statistic that goes on waving has no limit.
    tails = [series[1][-5:] for _, series in ends_of(trial)]
    tails = [x for x in tails if len(x) > 2 and sorted(x) in (x, x[::-1])]
    values = [*map(limit, tails), *(psi.xreplace({y: x}) for x in points)]
    return Interval(min(values, key=value_of), max(values, key=value_of))


def _share(rise: Iterable[Real], unit: Iterable[Real]) -> sp.Expr:
    return limit([a / abs(b) for a, b in zip(rise, unit, strict=True) if b])
