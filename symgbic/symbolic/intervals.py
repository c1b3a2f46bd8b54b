"""Open intervals with exact ends, and the points at which to probe them."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import mpmath
import sympy as sp

from symgbic.symbolic.evaluate import Real, value_of
from symgbic.symbolic.zeros import in_order, singular_points, zeros


class Interval(NamedTuple):
    """The numbers between two ends, either of which may be infinite."""

    low: sp.Expr
    high: sp.Expr

    def ends(self) -> tuple[Real, Real]:
        """The ends at the precision in force."""
        return value_of(self.low), value_of(self.high)

    def contains(self, x: Real) -> bool:
        """Whether x is strictly inside."""
        low, high = self.ends()
        return bool(low < x < high)

    def samples(self) -> list[Real]:
        """A few points that are spread inside, none of them special. The first is central."""
        return [stretch(*self.ends(), u)[0] for u in (0.3, -0.9, 1.7, -2.3, 3.1)]

    def toward(self, side: int, start: Real, scale: Real, halvings: int) -> Real:
        """A point on the way from `start` to the low (0) or the high (1) end."""
        end = self.ends()[side]
        if mpmath.isinf(end):
            # A round step could land on a removable singularity, such as θ = 0.
            return start + mpmath.sign(end) * mpmath.ldexp(0.29 * scale, halvings)
        return end + mpmath.ldexp(start - end, -halvings)

    def margins(self, x: sp.Expr, unit: sp.Expr = sp.S.One) -> tuple[sp.Expr, ...]:
        """Expressions that are all positive just where x / unit is inside, if unit > 0."""
        sides = ((self.low, 1), (self.high, -1))
        return tuple(sign * (x - end * unit) for end, sign in sides if not end.is_infinite)

    def standard(self) -> tuple[sp.Expr, sp.Expr, Interval]:
        """(origin, unit, range) such that origin + unit · z covers this as z covers the range."""
        low, high = self
        if not low.is_infinite:
            return (low, sp.S.One, POSITIVE) if high.is_infinite else (low, high - low, UNIT)
        return (sp.S.Zero, sp.S.One, LINE) if high.is_infinite else (high, -sp.S.One, POSITIVE)

    def odds(self, x: sp.Expr, p: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """The map of x onto (0, ∞), and its inverse at p. One end must be finite."""
        origin, unit, standard = self.standard()
        if standard == UNIT:
            return (x - self.low) / (self.high - x), origin + unit / (1 + 1 / p)
        return (x - origin) / unit, origin + unit * p


UNIT = Interval(sp.S.Zero, sp.S.One)
POSITIVE = Interval(sp.S.Zero, sp.oo)
LINE = Interval(-sp.oo, sp.oo)


def stretch(low: Real, high: Real, u: Real) -> tuple[Real, Real]:
    """x(u) and dx/du, for a map from the line that nears each end exponentially."""
    growth = mpmath.exp(u)
    if mpmath.isinf(low) and mpmath.isinf(high):
        return (growth - 1 / growth) / 2, (growth + 1 / growth) / 2
    if mpmath.isinf(high):
        return low + growth, growth
    if mpmath.isinf(low):
        return high - growth, growth
    return (low + high * growth) / (1 + growth), (high - low) * growth / (1 + growth) ** 2


def margin(relation: sp.Rel) -> sp.Expr:
    """The greater side of an inequality less the smaller."""
    return relation.gts - relation.lts


def holds(relations: Iterable[sp.Rel], point: Mapping[sp.Symbol, Real]) -> bool:
    """Whether inequalities all hold at a point."""
    gaps = ((value_of(margin(relation), point), relation.rel_op) for relation in relations)
    return all(gap > 0 or (gap == 0 and "=" in sign) for gap, sign in gaps)


def pieces(relations: Sequence[sp.Rel], x: sp.Symbol, cuts: Iterable[sp.Expr]) -> list[Interval]:
    """The intervals on which inequalities in x alone all hold, divided at `cuts`."""
    margins = [margin(relation) for relation in relations]
    edges = [point for gap in margins for point in zeros(gap, x) + singular_points(gap, x)]
    points = [-sp.oo, *in_order([*edges, *cuts]), sp.oo]
    between = itertools.starmap(Interval, itertools.pairwise(points))
    return [piece for piece in between if holds(relations, {x: piece.samples()[0]})]
