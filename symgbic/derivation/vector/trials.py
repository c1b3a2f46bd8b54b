"""A family at trial values of its known quantities, and the total probability there."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import sympy as sp

from symgbic.derivation.quadrature import log_integral, log_sum, log_total
from symgbic.derivation.rows import MAX_TRIES, Row, Values, _at, _options, trial_rows
from symgbic.derivation.vector import region
from symgbic.derivation.vector.arrays import Floats, at_points
from symgbic.derivation.vector.totals import Total, lattice_total, space_total
from symgbic.engine.base import InputError
from symgbic.spec.expression import as_text, exact
from symgbic.spec.family import Family
from symgbic.symbolic.evaluate import numeric
from symgbic.symbolic.intervals import margin

#: This near a bound, float64 keeps too few digits of the distance to it.
_BLURRED = 1e-11


@dataclass(frozen=True)
class Trial:
    """A family's formulas in y alone."""

    values: Values
    y: tuple[sp.Symbol, ...]
    log_h: sp.Expr
    psi: tuple[sp.Expr, ...]
    size: sp.Expr
    support: tuple[sp.Rel, ...]
    discrete: bool

    def describe(self) -> list[str]:
        """Each known quantity's value, as an equation."""
        return [f"{symbol} = {float(value):g}" for symbol, value in self.values.items()]

    def total(self, theta: Floats, A: float) -> Total:
        """The total probability at θ, where A has the given value."""
        tilt = sp.Add(*(sp.Float(t, 17) * psi for t, psi in zip(theta, self.psi, strict=True)))
        exponent = self.log_h + tilt + self.size * sp.Float(A, 17)
        if len(self.y) == 1:
            return self._over_line(exponent)
        if (start := self.inside()) is None:
            return Total(-np.inf, 0.0, "direct summation")
        with np.errstate(all="ignore"):
            if self.discrete:
                return lattice_total(lambda y: self._log_f(exponent, y), start)
            return self._over_space(exponent, start)

    def inside(self) -> Floats | None:
        """A point at which the density is positive, if one is found."""
        points = region.scattered(len(self.y))
        points = np.hstack([points, np.sort(np.abs(points), axis=0)])
        points = np.rint(points) if self.discrete else points
        valid = np.isfinite(self._log_f(self.log_h + sp.Add(*self.psi), points))
        return points[:, valid.argmax()] if valid.any() else None

    def _log_f(self, exponent: sp.Expr, y: Floats) -> Floats:
        value, *gaps = at_points([exponent, *map(margin, self.support)], self.y, y)
        valid = np.isfinite(value)
        for relation, gap in zip(self.support, gaps, strict=True):
            valid &= gap >= 0 if "=" in relation.rel_op else gap > 0
        return np.where(valid, value, -np.inf)

    def _over_line(self, exponent: sp.Expr) -> Total:
        # A row divides its support at the kinks of absolute values.
        (y,), (log_h, psi) = self.y, map(_with_abs, (self.log_h, sp.Add(*self.psi)))
        row = Row(self.values, y, log_h, psi, self.size, self.support, self.discrete)
        log_f = numeric(exponent, y)
        if self.discrete:
            return Total(log_total(log_sum(log_f, *run) for run in row.runs()), 0.0, "summation")
        parts = (log_integral(log_f, interval) for interval in row.intervals())
        return Total(log_total(parts), 0.0, "quadrature")

    def _over_space(self, exponent: sp.Expr, start: Floats) -> Total:
        gaps = [margin(relation) for relation in self.support]
        bounds, _ = region.nested_bounds(gaps, self.y, start)

        def log_f(u: Floats) -> Floats:
            y, log_jacobian = region.from_line(bounds, self.y, u)
            return np.fmax(self._log_f(exponent, y) + log_jacobian, -np.inf)

        def blurred(u: Floats) -> Floats:
            y = region.from_line(bounds, self.y, u)[0]
            sums = at_points([gap for gap in gaps if gap.is_Add], self.y, y)
            return np.asarray((sums < _BLURRED).any(axis=0), float)

        return space_total(log_f, region.to_line(bounds, self.y, start), blurred)


def _with_abs(expr: sp.Expr) -> sp.Expr:
    return expr.rewrite((sp.Min, sp.Max), sp.Abs)


def trials(family: Family, log_h: sp.Expr) -> list[Trial]:
    """A trial at the defaults, then trials that each move one known quantity from there."""
    if len(family.y) == 1:
        return [_trial(family, log_h, row.values) for row in trial_rows(family, log_h)]
    options = {known.symbol: _options(family, known) for known in family.known if not known.fixed}
    combinations = itertools.islice(itertools.product(*options.values()), MAX_TRIES)
    attempts = (dict(zip(options, values, strict=True)) for values in combinations)
    if (base := next(_admissible(family, log_h, attempts), None)) is None:
        support = ", ".join(map(as_text, family.support)) or "real"
        raise InputError(
            f"No y was found in the support ({support}) at which h is positive and psi is real. "
            "Check those, and give each known quantity a default inside its domain."
        )
    found = [base]
    for symbol, values in options.items():
        moved = (base.values | {symbol: v} for v in values if v != base.values[symbol])
        found += itertools.islice(_admissible(family, log_h, moved), 1)
    return found


def _admissible(family: Family, log_h: sp.Expr, attempts: Iterator[Values]) -> Iterator[Trial]:
    fixed = {known.symbol: exact(known.default or 0) for known in family.known if known.fixed}
    domains = [relation for known in family.known for relation in known.domain]
    for values in attempts:
        if all(relation.xreplace(fixed | values) for relation in domains):
            trial = _trial(family, log_h, values)
            if trial.size.is_positive and trial.inside() is not None:
                yield trial


def _trial(family: Family, log_h: sp.Expr, values: Values) -> Trial:
    log_h, size, *psi = (each.xreplace(values) for each in (log_h, family.size, *family.psi))
    support = _at(family.support, values)
    return Trial(values, family.y, log_h, tuple(psi), size, support, family.discrete)
