"""A region where some margins are positive, as bounds on each variable given the earlier ones."""

from collections.abc import Iterable, Sequence

import numpy as np
import sympy as sp
from scipy.optimize import linprog

from symgbic.derivation.records import Bounds
from symgbic.derivation.vector.arrays import at_points
from symgbic.engine.base import Array, stack
from symgbic.engine.numerics.region import Bound, Region
from symgbic.symbolic.algebra import factored, linear
from symgbic.symbolic.intervals import POSITIVE, Interval
from symgbic.symbolic.zeros import singular_arguments

#: Rays in random directions, beside those along the axes, that look for a region's walls.
_RAYS = 400
_REACH = 2.0 ** np.arange(-20, 41)
_MAX_SYMBOLS = 8
#: The functions whose singular points can be walls of a domain.
_WALLED = (sp.Pow, sp.log, sp.gamma, sp.loggamma, sp.beta, sp.factorial, sp.zeta, sp.besselk)


def scattered(count: int) -> Array:
    """Points of every sign and scale, one in each column, with the plainest first."""
    random = np.random.default_rng(count)
    index = np.arange(count)
    halves = [index < 0, index % 2 == 0, *(index < j for j in range(1, count))]
    plain = np.array([side * np.where(half, -1, 1) for half in halves for side in (1, -1)]).T
    signs = np.hstack([plain, random.choice([-1, 1], (count, 30 * count))])
    even = signs * random.uniform(0.6, 1.4, signs.shape)
    uneven = signs * np.exp(random.normal(0, 1, signs.shape))
    scales = (1, 3, 0.3, 10, 0.1, 0.02, 100, 1e-3, 1e4, 1e-6)
    return np.hstack([scale * cloud for scale in scales for cloud in (even, uneven)])


def as_product(expr: sp.Expr) -> sp.Expr:
    """expr factored, unless it is too long for that to be quick."""
    return factored(expr) if len(expr.free_symbols) <= _MAX_SYMBOLS else sp.factor_terms(expr)


def factors(expr: sp.Expr) -> list[sp.Expr]:
    """The factors, above the line or below it, that can change sign."""
    if expr.is_Add:
        expr = as_product(expr)
    if expr.is_Mul:
        return [each for part in expr.args for each in factors(part)]
    if expr.is_Pow and expr.exp.is_number:
        return factors(expr.base)
    return [] if expr.is_number or expr.is_nonnegative or expr.is_nonpositive else [expr]


def critical(expr: sp.Expr) -> list[sp.Expr]:
    """The expressions at whose zeros `expr` may stop being real or smooth."""
    found = [u for part in expr.atoms(*_WALLED) for u in singular_arguments(part)]
    return list(sp.ordered({factor for each in found for factor in factors(each)}))


def oriented(exprs: Iterable[sp.Expr], x: Sequence[sp.Symbol], point: Array) -> list[sp.Expr]:
    """Each expression or its negative, whichever is positive at the point."""
    given = list(exprs)
    signs = at_points(given, x, point)
    return list(dict.fromkeys(-e if s < 0 else e for e, s in zip(given, signs, strict=True)))


def walls(
    some: Sequence[sp.Expr], margins: Sequence[sp.Expr], x: Sequence[sp.Symbol], point: Array
) -> list[sp.Expr]:
    """Those of `some` margins that a ray from the point meets first. The others add nothing."""
    if len(some) < 2:
        return list(some)
    if all(slope.is_number for slope in _slopes(margins)):
        return [each for each in some if _is_facet(each, margins, x)]
    random = np.random.default_rng(0)
    shape = (len(x), _RAYS)
    oblique = random.normal(size=shape) * np.exp(random.normal(0, 2, shape))
    rays = np.hstack([np.eye(len(x)), -np.eye(len(x)), oblique])
    values = at_points(margins, x, point[:, None, None] + rays[:, :, None] * _REACH)
    outside = np.asarray((values < 0).any(axis=0))
    rays = rays[:, outside.any(axis=1)]
    near, far = np.zeros(rays.shape[1]), _REACH[outside[outside.any(axis=1)].argmax(axis=1)]
    for _ in range(30):
        middle = (near + far) / 2
        crossed = (at_points(margins, x, point[:, None] + rays * middle) < 0).any(axis=0)
        near, far = np.where(crossed, near, middle), np.where(crossed, middle, far)
    met = at_points(margins, x, point[:, None] + rays * far) < 0
    return [margins[j] for j in np.unique(met.argmax(axis=0)) if margins[j] in some]


def _slopes(margins: Sequence[sp.Expr]) -> Iterable[sp.Expr]:
    terms = (term for margin in margins for term in sp.Add.make_args(margin))
    return (term / min(term.free_symbols, key=str, default=1) for term in terms)


def _is_facet(margin: sp.Expr, margins: Sequence[sp.Expr], x: Sequence[sp.Symbol]) -> bool:
    """For linear margins: whether this one can be negative while the others are not."""
    earlier = margins[: margins.index(margin)]
    # Of two that are multiples of each other, the first is kept.
    others = [m for m in margins if m in earlier or m.primitive()[1] != margin.primitive()[1]]
    values = at_points([margin, *others], x, np.eye(len(x), len(x) + 1))
    slopes, offsets = values[:, :-1] - values[:, -1:], values[:, -1]
    least = linprog(slopes[0], -slopes[1:], offsets[1:], bounds=(None, None))
    return bool(not least.success or least.fun + offsets[0] < -1e-9)


def roots(margin: sp.Expr, x: sp.Symbol) -> list[sp.Expr] | None:
    """The zeros in x of a margin that is linear or quadratic in x, or linear in an exponential."""
    if line := linear(margin, x):
        return [-line[1] / line[0]]
    if line := linear(margin.diff(x), x):
        vertex = -line[1] / line[0]
        half_width = sp.sqrt(factored(vertex**2 - 2 * margin.subs(x, 0) / line[0]))
        return [vertex - half_width, vertex + half_width]
    inner = [f for f in margin.atoms(sp.exp, sp.Abs) if f.has(x)]
    z = sp.Dummy(real=True)
    if len(inner) != 1 or (outer := margin.xreplace({inner[0]: z})).has(x):
        return None
    if not (line := linear(outer, z)) or not (argument := linear(inner[0].args[0], x)):
        return None
    value = -line[1] / line[0]
    values = [sp.log(value)] if isinstance(inner[0], sp.exp) else [-value, value]
    return [(each - argument[1]) / argument[0] for each in values]


def eliminate(
    margins: Sequence[sp.Expr], last: sp.Symbol, x: Sequence[sp.Symbol], point: Array
) -> tuple[Bounds, list[sp.Expr]]:
    """One Fourier–Motzkin step: the bounds on `last`, and the margins left for the others.

    The point is inside the region. A margin that has no `roots` is left out.
    """
    own = walls([m for m in margins if m.has(last)], margins, x, point)
    ends = [end for m in own for end in roots(m, last) or ()]
    offsets = list(zip(ends, at_points(ends, x, point) - point[x.index(last)], strict=True))
    lows = [end for end, offset in offsets if offset < 0]
    highs = [end for end, offset in offsets if offset > 0]
    implied = [factor for low in lows for high in highs for factor in factors(high - low)]
    implied += [factor for end in lows + highs for factor in critical(end)]
    rest = oriented([*(m for m in margins if not m.has(last)), *implied], x, point)
    return (_extreme(sp.Max, lows), _extreme(sp.Min, highs)), rest


def _extreme(kind: type[sp.Min | sp.Max], ends: Sequence[sp.Expr]) -> sp.Expr:
    """SymPy would test whether even a single end is real."""
    return ends[0] if len(ends) == 1 else kind(*ends)


def nested_bounds(
    margins: Sequence[sp.Expr], x: Sequence[sp.Symbol], point: Array
) -> tuple[tuple[Bounds, ...], tuple[sp.Expr, ...]]:
    """The bounds on each variable given those before it, and every margin that they rest on."""
    bounds, every = [], list(margins)
    for last in reversed(x):
        ends, margins = eliminate(margins, last, x, point)
        bounds.append(ends)
        every += margins
    return tuple(reversed(bounds)), tuple(dict.fromkeys(every))


def last_in(margin: sp.Expr, x: Sequence[sp.Symbol]) -> int:
    """The place of the variable that a margin bounds."""
    return max(j for j, each in enumerate(x) if margin.has(each))


def corner(bounds: Sequence[Bounds]) -> list[tuple[sp.Expr, sp.Expr]] | None:
    """If the region is an orthant: each variable's one bound, and the side of it that is inside."""
    sides = [Interval(*ends).standard() for ends in bounds]
    is_orthant = all(standard == POSITIVE and end.is_number for end, _, standard in sides)
    return [(end, side) for end, side, _ in sides] if is_orthant else None


def mapped(bounds: Sequence[Bounds], x: Sequence[sp.Symbol]) -> Region:
    """The region in floating point, with its maps to and from the whole space."""

    def bound(end: sp.Expr, j: int) -> Bound:
        if end.is_number:
            return float(end)
        return lambda point: at_points([end], x[:j], stack(point[:j]))[0]

    ends = tuple((bound(low, j), bound(high, j)) for j, (low, high) in enumerate(bounds))
    return Region(ends, tuple(range(len(x))))
