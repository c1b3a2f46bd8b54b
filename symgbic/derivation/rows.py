"""Trial values for the known quantities, and the support that each set of values gives."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import mpmath
import sympy as sp

from symgbic.derivation.quadrature import log_integral, log_sum, log_total
from symgbic.engine.base import InputError
from symgbic.spec.expression import as_text, exact
from symgbic.spec.family import Family
from symgbic.spec.known import Known
from symgbic.symbolic.evaluate import Real, numeric, value_of
from symgbic.symbolic.intervals import Interval, holds, pieces
from symgbic.symbolic.zeros import singular_points

Values = dict[sp.Symbol, sp.Expr]

#: The search for values that meet every domain at once stops after this many.
MAX_TRIES = 300


@dataclass(frozen=True)
class Row:
    """A family's formulas in y alone, at given values of the known quantities."""

    values: Values
    y: sp.Symbol
    log_h: sp.Expr
    psi: sp.Expr
    size: sp.Expr
    support: tuple[sp.Rel, ...]
    discrete: bool

    def intervals(self) -> list[Interval]:
        """The support, divided wherever the density may have a kink or a pole."""
        cuts = singular_points(self.log_h, self.y) + singular_points(self.psi, self.y)
        return pieces(self.support, self.y, cuts)

    def runs(self) -> list[tuple[float, float]]:
        """The first and the last of each run of integers in the support."""
        found: list[tuple[float, float]] = []
        for piece in pieces(self.support, self.y, ()):
            low, high = piece.ends()
            first, last = float(mpmath.ceil(low)), float(mpmath.floor(high))
            first += math.isfinite(first) and not holds(self.support, self.y, first)
            last -= math.isfinite(last) and not holds(self.support, self.y, last)
            if found and first <= found[-1][1] + 1:
                first = found.pop()[0]
            if first <= last:
                found.append((first, last))
        return found

    def log_mass(self, theta: Real, offset: Real = 0) -> float:
        """The log of the sum or integral of h exp(ψ θ + offset) over the support."""
        t, c = sp.Dummy(), sp.Dummy()
        exponent = numeric(self.log_h + self.psi * t + c, self.y, t, c)

        def log_f(y: float) -> float:
            return exponent(y, theta, offset)

        if self.discrete:
            return log_total(log_sum(log_f, *run) for run in self.runs())
        return log_total(log_integral(log_f, interval) for interval in self.intervals())

    def undefined_at(self) -> Real | None:
        """A point of the support at which h is negative or h or ψ has no value, if one is seen."""
        if self.discrete:
            nearest = [(min(max(0, a), b), a, b) for a, b in self.runs()]
            points = [n + j for n, a, b in nearest for j in range(-3, 4) if a <= n + j <= b]
        else:
            points = [point for piece in self.intervals() for point in piece.samples()]
        formulas = [numeric(expr, self.y) for expr in (self.log_h, self.psi)]
        return next((y for y in points if any(mpmath.isnan(f(y)) for f in formulas)), None)

    def describe(self) -> list[str]:
        """Each known quantity's value, as an equation."""
        return [f"{symbol} = {float(value):g}" for symbol, value in self.values.items()]


def trial_rows(family: Family, log_h: sp.Expr) -> list[Row]:
    """A row at the defaults, then rows that each move one known quantity from there."""
    options = {known.symbol: _options(family, known) for known in family.known if not known.fixed}
    combinations = itertools.islice(itertools.product(*options.values()), MAX_TRIES)
    attempts = (dict(zip(options, values, strict=True)) for values in combinations)
    rows = list(itertools.islice(_admissible(family, log_h, attempts), 1))
    if not rows:
        support = ", ".join(map(as_text, family.support)) or "real"
        raise InputError(
            f"No values were found with size > 0 and y in the support ({support}). Check the "
            "support, and give each known quantity a default inside its domain."
        )
    base = rows[0].values
    for known in family.known:
        others = [v for v in options.get(known.symbol, []) if v != base[known.symbol]]
        moved = _admissible(family, log_h, (base | {known.symbol: v} for v in others))
        # With no stated domain, a value is admissible only where it leaves h defined.
        valid = (row for row in moved if known.domain or row.undefined_at() is None)
        rows += itertools.islice(valid, 2)
    return rows


def _admissible(family: Family, log_h: sp.Expr, attempts: Iterator[Values]) -> Iterator[Row]:
    fixed = {known.symbol: exact(known.default or 0) for known in family.known if known.fixed}
    domains = [relation for known in family.known for relation in known.domain]
    for values in attempts:
        if not holds(_at(domains, fixed | values), family.y[0], 0):
            continue
        log_h_at, psi, size = (e.xreplace(values) for e in (log_h, family.psi[0], family.size))
        support = _at(family.support, values)
        row = Row(values, family.y[0], log_h_at, psi, size, support, family.discrete)
        if 0 < value_of(size) < mpmath.inf and (row.runs() if family.discrete else row.intervals()):
            yield row


def _at(relations: Iterable[sp.Rel], values: Values) -> tuple[sp.Rel, ...]:
    return tuple(
        type(r)(r.lhs.xreplace(values), r.rhs.xreplace(values), evaluate=False) for r in relations
    )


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
