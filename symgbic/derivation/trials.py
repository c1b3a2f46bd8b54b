"""A family at trial values of its known quantities, and the total probability there."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import mpmath
import numpy as np
import sympy as sp

from symgbic.derivation.quadrature import log_integral, log_sum, log_total
from symgbic.derivation.vector import region
from symgbic.derivation.vector.arrays import at_points
from symgbic.derivation.vector.totals import Total, lattice_total, space_total
from symgbic.engine.base import Array, InputError, stack
from symgbic.spec.expression import as_text, exact
from symgbic.spec.family import Family
from symgbic.spec.known import Known
from symgbic.symbolic.evaluate import Point, Real, numeric, value_of
from symgbic.symbolic.intervals import Interval, holds, margin, pieces
from symgbic.symbolic.zeros import singular_points

Values = dict[sp.Symbol, sp.Expr]

#: The search for values that meet every domain at once stops after this many.
MAX_TRIES = 300
#: This near a bound, float64 keeps too few digits of the distance to it.
_BLURRED = 1e-11


@dataclass(frozen=True)
class Trial:
    """A family's formulas in y alone.

    Totals over one y are found by mpmath, and those over several in float64.
    """

    values: Values
    y: tuple[sp.Symbol, ...]
    log_h: sp.Expr
    psi: tuple[sp.Expr, ...]
    size: sp.Expr
    support: tuple[sp.Rel, ...]
    discrete: bool

    @property
    def is_scalar(self) -> bool:
        return len(self.y) == 1

    def total(self, theta: Point = (), A: Real = 0) -> Total:
        """The sum or integral of h exp(ψ·θ + size · A) over the support."""
        statistics = (*self.psi, self.size)
        weights = {sp.Dummy(): value for value in (*theta, A)}
        exponent = sum((w * T for w, T in zip(weights, statistics, strict=True)), self.log_h)
        if not self.is_scalar:
            rounded = {w: sp.Float(float(value), 17) for w, value in weights.items()}
            return self._over_vector(exponent.xreplace(rounded))
        log_f = functools.partial(numeric(exponent, *weights, *self.y), *weights.values())
        if self.discrete:
            return Total(log_total(log_sum(log_f, *run) for run in self.runs()), 0.0, "summation")
        parts = (log_integral(log_f, interval) for interval in self.intervals())
        return Total(log_total(parts), 0.0, "quadrature")

    def has_support(self) -> bool:
        if self.is_scalar:
            return bool(self.runs() if self.discrete else self.intervals())
        return self._inside() is not None

    def intervals(self) -> list[Interval]:
        """The support of one y, divided wherever the density may have a kink or a pole."""
        (y,) = self.y
        return pieces(self.support, y, singular_points(sp.Tuple(self.log_h, *self.psi), y))

    def runs(self) -> list[tuple[float, float]]:
        """The first and the last of each run of integers in the support of one y."""
        (y,) = self.y
        found: list[tuple[float, float]] = []
        for piece in pieces(self.support, y, ()):
            low, high = piece.ends()
            first, last = float(mpmath.ceil(low)), float(mpmath.floor(high))
            first += math.isfinite(first) and not holds(self.support, {y: first})
            last -= math.isfinite(last) and not holds(self.support, {y: last})
            if found and first <= found[-1][1] + 1:
                first = found.pop()[0]
            if first <= last:
                found.append((first, last))
        return found

    def undefined_at(self) -> Real | None:
        """A value of one y at which h is negative or h or ψ has no value, if one is seen."""
        if self.discrete:
            nearest = [(min(max(0, a), b), a, b) for a, b in self.runs()]
            points = [n + j for n, a, b in nearest for j in range(-3, 4) if a <= n + j <= b]
        else:
            points = [point for piece in self.intervals() for point in piece.samples()]
        formulas = [numeric(expr, *self.y) for expr in (self.log_h, *self.psi)]
        return next((y for y in points if any(mpmath.isnan(f(y)) for f in formulas)), None)

    def candidates(self) -> Array:
        """Values of a vector y, one in each column, of which some are likely in the support."""
        points = region.scattered(len(self.y))
        points = np.hstack([points, np.sort(np.abs(points), axis=0)])
        return np.rint(points) if self.discrete else points

    def _inside(self) -> Array | None:
        """A point at which the density is positive, if one is found."""
        points = self.candidates()
        valid = np.isfinite(self._log_f(self.log_h + sp.Add(*self.psi), points))
        return points[:, valid.argmax()] if valid.any() else None

    def _log_f(self, exponent: sp.Expr, y: Array) -> Array:
        value, *gaps = at_points([exponent, *map(margin, self.support)], self.y, y)
        valid = np.isfinite(value)
        for relation, gap in zip(self.support, gaps, strict=True):
            valid &= gap >= 0 if "=" in relation.rel_op else gap > 0
        return np.where(valid, value, -np.inf)

    @np.errstate(all="ignore")
    def _over_vector(self, exponent: sp.Expr) -> Total:
        if (start := self._inside()) is None:
            return Total(-np.inf, 0.0, "direct summation")
        if self.discrete:
            return lattice_total(lambda y: self._log_f(exponent, y), start)
        gaps = [margin(relation) for relation in self.support]
        support = region.mapped(region.nested_bounds(gaps, self.y, start)[0], self.y)

        def log_f(u: Array) -> Array:
            y, log_jacobian = support.from_line(u)
            return np.fmax(self._log_f(exponent, stack(y)) + log_jacobian, -np.inf)

        def blurred(u: Array) -> Array:
            y = stack(support.from_line(u)[0])
            sums = at_points([gap for gap in gaps if gap.is_Add], self.y, y)
            return np.asarray((sums < _BLURRED).any(axis=0), float)

        return space_total(log_f, stack(support.to_line(start)), blurred)


def described(values: Values, *before: str) -> str:
    """Each value as an equation, in a list that starts with `before`."""
    return ", ".join([*before, *(f"{x} = {float(value):g}" for x, value in values.items())])


def substituted(relations: Iterable[sp.Rel], values: Values) -> tuple[sp.Rel, ...]:
    return tuple(r.func(*(x.xreplace(values) for x in r.args), evaluate=False) for r in relations)


def trials(family: Family, log_h: sp.Expr) -> list[Trial]:
    """A trial at the defaults, then trials that each move one known quantity from there."""
    options = {known.symbol: _options(family, known) for known in family.known if not known.fixed}
    combinations = itertools.islice(itertools.product(*options.values()), MAX_TRIES)
    attempts = (dict(zip(options, values, strict=True)) for values in combinations)
    if (base := next(_admissible(family, log_h, attempts), None)) is None:
        support = ", ".join(map(as_text, family.support)) or "real"
        raise InputError(
            f"No y was found in the support ({support}) at which h and size are positive and psi "
            "is real. Check those, and give each known quantity a default inside its domain."
        )
    found = [base]
    for known in family.known:
        others = [v for v in options.get(known.symbol, []) if v != base.values[known.symbol]]
        moved = _admissible(family, log_h, (base.values | {known.symbol: v} for v in others))
        if base.is_scalar and not known.domain:
            # With no stated domain, a value is admissible only where it leaves h defined.
            moved = (trial for trial in moved if trial.undefined_at() is None)
        found += itertools.islice(moved, 2 if base.is_scalar else 1)
    return found


def _admissible(family: Family, log_h: sp.Expr, attempts: Iterator[Values]) -> Iterator[Trial]:
    domains = [relation for known in family.known for relation in known.domain]
    for values in attempts:
        if holds(substituted(domains, family.fixed | values), {}):
            base, size, *psi = (f.xreplace(values) for f in (log_h, family.size, *family.psi))
            support = substituted(family.support, values)
            trial = Trial(values, family.y, base, tuple(psi), size, support, family.discrete)
            if 0 < value_of(size) < mpmath.inf and trial.has_support():
                yield trial


def _options(family: Family, known: Known) -> list[sp.Expr]:
    """Values to try, the default first. The others avoid 0, 1 and 2, at which errors cancel."""
    # A count, such as a number of trials, is often not declared to be whole.
    bounds_counts = family.discrete and any(r.has(known.symbol) for r in family.support)
    whole = known.integer or bounds_counts
    values: list[float] = [3, 7, 4, -3] if whole else [2.5, 0.7, 0.3, 7, -2.5]
    own = [relation for relation in known.domain if relation.free_symbols == {known.symbol}]
    for piece in pieces(own, known.symbol, ()) if own else ():
        inside = [float(mpmath.nstr(point, 12)) for point in piece.samples()]
        values += [round(value) for value in inside] if whole else inside
    defaults = [] if known.default is None else [known.default]
    return list(dict.fromkeys(map(exact, defaults + values)))
