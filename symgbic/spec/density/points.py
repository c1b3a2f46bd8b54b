"""Points at which a density exists. They settle the signs and branches that algebra cannot."""

import itertools
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import mpmath
import sympy as sp

from symgbic.engine.base import InputError
from symgbic.spec.expression import exact
from symgbic.spec.known import Known
from symgbic.symbolic.evaluate import numeric, value_of
from symgbic.symbolic.functions import positive_parts
from symgbic.symbolic.intervals import holds

Point = dict[sp.Symbol, float]

# Positive values come first, so that a scale that enters only as its square is taken as positive.
_PARAMETERS = (0.37, 2.3, 0.021, 7.9, -0.41, -2.9, 31.0, 0.83, 4.4)
_KNOWN = (7, 3, 2.5, 0.7, 0.3, 40, -3)
_COUNTS = (1, 2, 3, 0, 5, -1, -2)
_MEASUREMENTS = (0.23, 0.71, 1.3, 2.7, 0.013, -0.47, -1.9)
_TRIES = 120


@dataclass(frozen=True)
class Density:
    """What the author stated."""

    formula: sp.Expr
    parameters: tuple[sp.Symbol, ...]
    y: tuple[sp.Symbol, ...]
    known: tuple[Known, ...]
    support: tuple[sp.Rel, ...]
    discrete: bool
    domain: tuple[sp.Rel, ...]

    @property
    def implied(self) -> tuple[sp.Rel, ...]:
        """What the logs, roots and gamma functions ask of the parameters."""
        parts = sp.ordered(positive_parts(self.formula))
        own = [x for x in parts if x.has(*self.parameters) and not x.has(*self.y)]
        return tuple(x > 0 for x in own if not x.is_positive)


def steady_sign(expr: sp.Expr, points: Iterable[Point]) -> int:
    """1 or −1 if `expr` has that sign at every point, and otherwise 0."""
    values = [value_of(expr, point) for point in points]
    return all(x > 0 for x in values) - all(x < 0 for x in values)


def find_points(density: Density) -> tuple[list[Point], list[Point]]:
    """Values of the parameters, each with the same known quantities, and values of y."""
    options = [_options(known) for known in density.known]
    domains = [relation for known in density.known for relation in known.domain]
    for values in itertools.islice(itertools.product(*options), 4 * _TRIES):
        given = {known.symbol: x for known, x in zip(density.known, values, strict=True)}
        if holds(domains, given) and (near := _observations(density, given)):
            break
    else:
        raise InputError(
            "No y was found in the support. Check it, and give each known quantity a default."
        )
    conditions = (*density.domain, *density.implied)
    f = numeric(density.formula, *given, *density.parameters, *density.y)
    rays = [
        [dict(near[0]) | {y: sign * far} for far in (1e3, 1e6)]
        for y, sign in itertools.product(density.y, (1, -1))
    ]
    rays = [ray for ray in rays if all(holds(density.support, given | y) for y in ray)]

    def exists(point: Point) -> bool:
        values = [f(*point.values(), *y.values()) for y in near]
        if not all(x >= 0 for x in values) or not 0 < max(values) < mpmath.inf:
            return False
        tails = ([f(*point.values(), *y.values()) for y in ray] for ray in rays)
        return not any(1e3 * further > far for far, further in tails)

    trials = (given | point for point in _parameter_values(density, given))
    valid = (point for point in trials if holds(conditions, point) and exists(point))
    if not (points := list(itertools.islice(valid, 24))):
        raise InputError(
            f"No values of {', '.join(map(str, density.parameters))} were found at which the "
            "density is positive and has a finite total. Check the density, and give its support "
            'and domain, as in support = "y > 0".'
        )
    return points, near


def needs_more_statistics(
    density: Density, points: Sequence[Point], observed: Sequence[Point]
) -> bool:
    """Whether the density's values prove that it has more statistics than parameters.

    In a full exponential family, a table of log f by parameters and y has no higher rank than
    that, once its first row and its first column are subtracted. Nor do its zeros move.
    """
    table = [[value_of(density.formula, point | y) for point in points] for y in observed]
    if any(0 in row and max(row) > 0 for row in table):
        return True
    rows = [[*map(mpmath.log, row)] for row in table if all(0 < f < mpmath.inf for f in row)]
    count = len(density.parameters)
    if min(len(rows), len(points)) <= count + 1:
        return False
    first = rows[0]
    centred = [[a - row[0] - b + first[0] for a, b in zip(row, first, strict=True)] for row in rows]
    sizes = mpmath.svd_r(mpmath.matrix(centred), compute_uv=False)
    return bool(sizes[count] > mpmath.sqrt(mpmath.eps) * sizes[0])


def _options(known: Known) -> list[float]:
    stated = [] if known.default is None else [known.default]
    others = [*_KNOWN, *_near_bounds(known.symbol, known.domain, {}, known.integer)]
    return stated + [x for x in others if not known.fixed and (x == int(x) or not known.integer)]


def _near_bounds(
    x: sp.Symbol, relations: Sequence[sp.Rel], given: Point, whole: bool = False
) -> list[float]:
    """Values beside and between the constant bounds of x."""
    sides = [r.rhs for r in relations if r.lhs == x and r.rhs.free_symbols <= set(given)]
    ends = sorted(float(value_of(side, given)) for side in sides)
    values = [end + step for end in ends if end for step in (1.1, 2.3, -1.1, -2.3)]
    values += [a + share * (b - a) for a, b in itertools.pairwise(ends) for share in (0.37, 0.83)]
    return [round(value) if whole else value for value in values if mpmath.isfinite(value)]


def _observations(density: Density, given: Point) -> list[Point]:
    usual = _COUNTS if density.discrete else _MEASUREMENTS
    options = [
        [*usual, *_near_bounds(y, density.support, given, density.discrete)] for y in density.y
    ]
    trials = _combinations(density.y, options, 0 if density.discrete else 0.03)
    return list(itertools.islice((y for y in trials if holds(density.support, given | y)), 6))


def _parameter_values(density: Density, given: Point) -> Iterator[Point]:
    options = [[*_PARAMETERS, *_near_bounds(p, density.domain, given)] for p in density.parameters]
    return _combinations(density.parameters, options, 0.03)


def _combinations(
    symbols: Sequence[sp.Symbol], options: Sequence[Sequence[float]], spread: float
) -> Iterator[Point]:
    """Like values for all the symbols, and then seeded mixtures."""
    alike = [[x * (1 - spread) ** j for x in each] for j, each in enumerate(options)]
    chance = random.Random(0)
    mixed = (tuple(map(chance.choice, alike)) for _ in range(_TRIES))
    for values in dict.fromkeys([*zip(*alike, strict=False), *mixed]):
        yield dict(zip(symbols, values, strict=True))


def exact_values(point: Point, symbols: Iterable[sp.Symbol]) -> tuple[sp.Expr, ...]:
    return tuple(exact(point[symbol]) for symbol in symbols)
