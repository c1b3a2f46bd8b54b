"""The intervals on which A is real and smooth. The domain is one of them."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import mpmath
import sympy as sp

from symgbic.derivation.cancellation import is_removable, survives_rounding
from symgbic.derivation.density import Curvature
from symgbic.engine.base import InputError
from symgbic.spec.family import Family
from symgbic.symbolic.evaluate import Function, Real, is_stable, numeric, value_of
from symgbic.symbolic.functions import derivative
from symgbic.symbolic.intervals import Interval, pieces
from symgbic.symbolic.zeros import bisected, singular_points, zeros

#: Where A bends less than this over the distance to its landmark, the density is degenerate.
_FLAT = 1e-20
#: If A bends less than this at one rung and has turned by the next, the ladder is too coarse.
_SLIGHT = 1e-6
#: A″ has started to change once doubling θ moves it by this share.
_CHANGED = 0.12
#: A unit within this factor of 1 serves no better than 1 does.
_NEAR_ONE = 4
_DISTANCES = [mpmath.ldexp(1, j) for j in range(-30, 31)]

#: A point, and its distance from a landmark.
_Rung = tuple[Real, Real]


@dataclass(frozen=True)
class Branch:
    """A on one interval, with the place and the scale at which it bends."""

    interval: Interval
    #: A, less each absolute value whose argument keeps one sign.
    A: sp.Expr
    #: That which A has throughout, if any.
    curvature: Curvature
    centre: float
    scale: float
    #: On the whole line, the distance in θ over which A changes its shape. It is 1 / y's unit.
    unit: float

    @property
    def probes(self) -> list[tuple[float]]:
        return [(self.centre + step * self.scale,) for step in (0.0, 0.61, -0.73)]


def branches(family: Family) -> list[Branch]:
    """Every branch within the family's stated domain, the one nearest θ = 0 first."""
    (theta,) = family.theta
    if any(corner.has(theta) for corner in family.A.atoms(sp.Min, sp.Max)):
        raise InputError(f"{family.stated_as} must be smooth in theta. Remove its min or max.")
    slope = derivative(family.A, theta)
    A, dA, d2A = (numeric(expr, theta) for expr in (family.A, slope, derivative(slope, theta)))
    intervals: list[Interval] = []
    for piece in pieces(family.domain, theta, singular_points(family.A, theta)):
        if mpmath.isnan(A(piece.samples()[0])):
            continue
        if intervals and intervals[-1].high == piece.low and is_removable(slope, theta, piece.low):
            piece = Interval(intervals.pop().low, piece.high)
        intervals.append(piece)
    intervals.sort(key=lambda interval: max(interval.ends()[0], -interval.ends()[1], 0))
    is_sound = survives_rounding(slope, theta)
    return [
        _survey(family.A, theta, d2A, interval, _hidden_bend(dA, d2A, is_sound, interval))
        for interval in intervals
    ]


def unit_of(d2A: Function) -> float:
    """The power of two at which A″ starts to change, going out from θ = 0."""
    for near, far in itertools.pairwise(_DISTANCES):
        pairs = [(side * near, side * far) for side in (1, -1)]
        moved = [a for a, b in pairs if abs(d2A(b) - d2A(a)) > _CHANGED * abs(d2A(a))]
        if any(is_stable(d2A, point) for point in moved):
            return as_unit(float(far))
    return 1.0


def as_unit(distance: float) -> float:
    return 1.0 if 1 / _NEAR_ONE <= distance <= _NEAR_ONE else 2.0 ** round(math.log2(distance))


def _hidden_bend(
    dA: Function, d2A: Function, is_sound: Callable[[Real], bool], interval: Interval
) -> Real | None:
    """Where A starts to bend, if it does so abruptly between two rungs of the ladder."""
    rungs = [(abs(d2A(point)), point, distance) for point, distance in _ladder(interval)]
    for near, far in itertools.pairwise(rungs):
        (least, flat, _), (_, steep, _) = sorted((near, far))
        distance = near[2]
        if not (distance < far[2] and least * distance**2 < _SLIGHT):
            continue
        has_turned = partial(_has_turned, dA, dA(flat), distance)
        if has_turned(steep) and is_sound(flat) and is_sound(steep):
            steep, flat = bisected(has_turned, steep, flat, 60)
            # A jump, unlike a bend, is a formula's overflow or cancellation.
            if abs(dA(steep) - dA(flat)) * distance < _SLIGHT:
                return steep
    return None


def _has_turned(dA: Function, level: Real, distance: Real, point: Real) -> bool:
    return bool(abs(dA(point) - level) * distance > 1)


def _survey(
    A: sp.Expr, theta: sp.Symbol, d2A: Function, interval: Interval, hidden: Real | None
) -> Branch:
    """Centre the branch where one observation locates θ about as well as its landmark does."""
    shapes: set[Curvature] = set()
    options = []
    unit = unit_of(d2A) if all(end.is_infinite for end in interval) else 1.0
    rungs = [(rung, hidden is not None) for rung in _ladder(interval)]
    if hidden is not None:
        around = [(hidden + side * d, d) for side in (1, -1) for d in _DISTANCES]
        rungs += [((x, d), False) for x, d in around if interval.contains(2 * x - hidden)]
    for (point, distance), coarse in rungs:
        bend = d2A(point) * distance**2
        if _FLAT < abs(bend) < 1 / _FLAT and is_stable(d2A, point):
            shapes.add("concave" if bend < 0 else "convex")
            cost = abs(math.log(abs(bend))) + 0.1 * abs(math.log(distance / unit))
            scale = float(distance / max(1, abs(bend) ** 0.5))
            options.append((coarse, cost, float(point), scale))
    *_, centre, scale = min(options, default=(False, 0.0, float(interval.samples()[0]), 0.0))

    def resolved(u: sp.Expr) -> sp.Expr:
        if any(interval.contains(value_of(zero)) for zero in zeros(u, theta)):
            return sp.Abs(u)
        return -u if numeric(u, theta)(centre) < 0 else u

    curvature = shapes.pop() if len(shapes) == 1 else "neither"
    return Branch(interval, A.replace(sp.Abs, resolved), curvature, centre, scale, unit)


def _ladder(interval: Interval) -> list[_Rung]:
    """Points at every scale from the finite ends, or else from 0, each with its distance."""
    low, high = interval.ends()
    landmarks = [(end, side) for end, side in ((low, 1), (high, -1)) if mpmath.isfinite(end)]
    distances = _DISTANCES
    if len(landmarks) == 2:
        distances = [(high - low) * distance for distance in distances if distance < 1]
    return [(end + side * d, d) for end, side in landmarks or [(0, 1), (0, -1)] for d in distances]
