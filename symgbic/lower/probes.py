"""Where a function is measured, and what counts as its error there."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import mpmath
import numpy as np
import sympy as sp

from symgbic.derivation.records import Bounds
from symgbic.engine.base import Array
from symgbic.lower.functions import Held
from symgbic.lower.reference import Reference
from symgbic.symbolic.evaluate import Real

#: Full accuracy is promised from this near an end of the domain, out to this far from zero.
NEAREST, FARTHEST = 1e-12, 700.0
#: A limit is read off at these two steps from its point, and is 0 if the value falls by this ratio.
_STEPS, _VANISHES = (2.0**-100, 2.0**-150), 1e-9
_TINY = float(np.finfo(np.float64).tiny)


@dataclass(frozen=True)
class Ray:
    """The points on one side of an origin, near which a formula may cancel."""

    origin: sp.Expr
    direction: int
    #: The distance at which the next ray takes over.
    length: float

    @cached_property
    def parts(self) -> tuple[float, float]:
        """The origin as the sum of two floats, since π/2 is not one."""
        exact = sp.Rational(self.origin.evalf(40))
        return float(exact), float(exact - sp.Rational(float(exact)))

    def distance(self, x: sp.Symbol) -> sp.Expr:
        """The distance of x from the origin, to full relative accuracy."""
        distance = self.direction * x
        for part in self.parts:
            if part:
                distance = Held(distance - self.direction * sp.Rational(part))
        return distance

    def cut(self, distance: float) -> float:
        """The float at this distance, and never the origin itself unless the distance is 0."""
        origin = self.parts[0]
        cut = origin + self.direction * distance
        return math.nextafter(cut, self.direction * math.inf) if distance and cut == origin else cut

    def point(self, distance: float) -> Real:
        """The exact point at this distance."""
        origin = mpmath.fadd(*self.parts, exact=True)
        return mpmath.fadd(origin, self.direction * distance, exact=True)


def rays(formula: sp.Expr, x: sp.Symbol, domain: Bounds, reference: Reference) -> list[Ray]:
    """Rays that cover the domain in order: from its ends, zero and removable singularities."""
    lower, upper = map(sp.sympify, domain)
    # As floats, because SymPy cannot order two spellings of one number, such as log 4 and 2 log 2.
    roots = {float(root): root for root in _roots(formula, x)}
    inner = {at: root for at, root in roots.items() if float(lower) < at < float(upper)}
    singular = [r for at, r in inner.items() if at and _is_singular(formula, x, r, reference)]
    origins = [*singular, *([sp.S.Zero] if lower < 0 < upper else [])]
    found = []
    for a, b in itertools.pairwise([lower, *sorted(origins, key=float), upper]):
        half = float(b - a) / 2
        found += [Ray(end, way, half) for end, way in ((a, 1), (b, -1)) if end.is_finite]
    return found


def _roots(formula: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """The zeros of the parts of the form ax + b or a exp(cx) + b."""
    roots = []
    for part in sorted(formula.atoms(sp.Add), key=sp.default_sort_key):
        b, varying = part.as_independent(x, as_Add=True)
        a, core = varying.as_independent(x, as_Add=False)
        if core == x:
            roots.append(-b / a)
        elif isinstance(core, sp.exp) and (-b / a).is_positive:
            offset, rate = core.args[0].subs(x, 0), core.args[0].diff(x)
            roots += [(sp.log(-b / a) - offset) / rate] if rate.is_number else []
    return [root for root in roots if root.is_real]


def _is_singular(formula: sp.Expr, x: sp.Symbol, root: sp.Expr, reference: Reference) -> bool:
    if sp.Rational(float(root)) == root:
        return bool(mpmath.isnan(reference(float(root), 1)))
    guarded = [p.base for p in formula.atoms(sp.Pow) if p.exp.is_negative]
    guarded += [log.args[0] for log in formula.atoms(sp.log)]
    return any(part.subs(x, root) in (0, sp.nan) for part in guarded)


def spread(cover: list[Ray], domain: Bounds, distances: list[float]) -> Array:
    """The floats at these distances along each ray that lie inside the domain, in order."""
    points = set()
    for ray in cover:
        origin = ray.parts[0]
        reached = [d for d in (0.0, *distances, ray.length) if d <= ray.length and d < math.inf]
        points |= {origin + ray.direction * d + 0.0 for d in reached}
    lower, upper = map(float, domain)
    return np.array(sorted(point for point in points if lower < point < upper))


def is_promised(points: Array, domain: Bounds) -> Array:
    lower, upper = map(float, domain)
    return (np.abs(points) <= FARTHEST) & (np.minimum(points - lower, upper - points) >= NEAREST)


def true_values(truth: Callable[[Real], Real], points: Array) -> Array:
    """The values as floats. At a removable singularity, the limit."""
    values = np.array([float(truth(point)) for point in points.tolist()])
    for i in np.flatnonzero(np.isnan(values[1:-1])) + 1:
        if np.isfinite(values[[i - 1, i + 1]]).all():
            beside = [mpmath.fadd(points[i], step, exact=True) for step in _STEPS]
            near, nearer = (float(truth(point)) for point in beside)
            values[i] = 0.0 if abs(nearer) < _VANISHES * abs(near) else nearer
    return values


def error_scale(points: Array, values: Array, floor: float) -> Array:
    """What each error is relative to: the value, or beside a zero the size of its neighbours."""
    scale = np.maximum(np.abs(values), max(floor, _TINY))
    size = scale.copy()
    crossing = np.sign(values[:-1]) * np.sign(values[1:]) < 0
    for i in np.flatnonzero(crossing & (np.sign(points[:-1]) == np.sign(points[1:]))):
        scale[i : i + 2] = size[i : i + 2].max()
    for i in np.flatnonzero((values[1:-1] == 0) & (points[1:-1] != 0)) + 1:
        scale[i] = min(size[i - 1], size[i + 1])
    return scale


def errors(function: Callable[[Array], Array], points: Array, values: Array, scale: Array) -> Array:
    """Relative errors. That of a NaN is infinite, and any other is 0 if the truth is unknown."""
    with np.errstate(all="ignore"):
        found = function(points)
        error = np.abs(found - values) / scale
        underflowed = np.maximum(np.abs(found), np.abs(values)) < _TINY
    error[(found == values) | underflowed | np.isnan(values)] = 0.0
    error[np.isnan(found) | np.isnan(error)] = np.inf
    return error
