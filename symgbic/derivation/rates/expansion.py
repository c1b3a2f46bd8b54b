"""Exact asymptotic expansions in x, each with the order of what it leaves out.

The number of terms is fixed, so the work is bounded, as that of SymPy's `limit` is not. The
functions that have rules here lie in a Hardy field, so an expansion may be differentiated.
"""

import contextlib
import functools
import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import sympy as sp

from symgbic.derivation.rates.orders import BOUNDED, LINEAR, Order, Undetermined, x
from symgbic.derivation.rates.special import Rest, near_limit
from symgbic.derivation.rates.spelling import log_magnitude, name_of, taken_out
from symgbic.symbolic.algebra import MAX_DEGREE, with_prime_logs
from symgbic.symbolic.functions import derivative

#: Enough to outlast the terms that cancel, and those that three derivatives remove.
_TERMS = 6
_LOG, _LOGLOG = Order(log=sp.S.One), Order(loglog=sp.S.One)
#: Stands for what falls faster than every order, such as exp(−exp x).
_NEGLIGIBLE = Order(exponent=((sp.Integer(100), sp.S.NegativeOne),))
_Z = sp.Dummy("z")

#: An order and its coefficient.
type Term = tuple[Order, sp.Expr]


@dataclass(frozen=True)
class Expansion:
    """A sum of terms, the greatest first, and O(rest). There is no rest if the sum is exact."""

    terms: tuple[Term, ...] = ()
    rest: Order | None = None

    @staticmethod
    def of(terms: Iterable[Term], rests: Iterable[Order | None] = ()) -> Expansion:
        sums: dict[Order, sp.Expr] = defaultdict(int)
        for order, coefficient in terms:
            sums[order] += coefficient
        rest = max((order for order in rests if order is not None), key=_growth, default=None)
        kept = [
            (order, coefficient)
            for order in sorted(sums, key=_growth, reverse=True)
            if rest is None or _growth(order) > _growth(rest)
            if (coefficient := with_prime_logs(sp.expand(sums[order]))) != 0
        ]
        return Expansion(tuple(kept[:_TERMS]), kept[_TERMS][0] if kept[_TERMS:] else rest)

    @property
    def lead(self) -> Term:
        """The first term, once it is clear that it does lead."""
        is_tied = self.terms[1:] and _growth(self.terms[0][0]) == _growth(self.terms[1][0])
        if not self.terms or is_tied or not self.terms[0][1].is_nonzero:
            raise Undetermined("its expansion cancels as far as it goes")
        return self.terms[0]

    @property
    def size(self) -> Order | None:
        """The order of the whole. None for zero."""
        return self.terms[0][0] if self.terms else self.rest

    def formula(self) -> sp.Expr:
        return sp.Add(*(coefficient * order.formula() for order, coefficient in self.terms))

    def __add__(self, other: Expansion) -> Expansion:
        return Expansion.of(self.terms + other.terms, (self.rest, other.rest))

    def __mul__(self, other: Expansion) -> Expansion:
        pairs = (self.rest, other.size), (other.rest, self.size)
        return Expansion.of(
            ((a.times(b), c * d) for a, c in self.terms for b, d in other.terms),
            (a.times(b) for a, b in pairs if a is not None and b is not None),
        )

    def slope(self, pace: sp.Expr) -> Expansion:
        """The derivative in θ, where dx/dθ is `pace`."""
        found = expand(pace * self.formula().diff(x))
        if self.rest is None:
            return found
        # The derivative of what is bounded falls faster than 1 / x.
        rest = 1 / x if self.rest == BOUNDED else self.rest.formula().diff(x)
        return found + expand(Rest(pace * rest))


@functools.lru_cache(maxsize=4096)
def _growth(order: Order) -> tuple[object, ...]:
    """A key that sorts slower growth first, with every term of the exponent counted."""
    exponent = [(float(q * sp.sign(b)), float(b)) for q, b in order.exponent]
    return [*exponent, (0.0, 0.0)], float(order.power), float(order.log), float(order.loglog)


def _term(coefficient: sp.Expr, order: Order = BOUNDED) -> Expansion:
    return Expansion.of([(order, coefficient)])


@functools.lru_cache(maxsize=1024)
def expand(expr: sp.Expr) -> Expansion:
    """As x → ∞. A log is that of a magnitude."""
    match expr:
        case Rest(args=(size,)):
            return Expansion(rest=expand(size).size)
        case _ if not expr.has(x):
            return _term(expr)
        case sp.Symbol():
            return _term(sp.S.One, LINEAR)
        case sp.Add(args=parts):
            return sum(map(expand, parts), Expansion())
        case sp.Mul(args=parts):
            return math.prod(map(expand, parts), start=_term(sp.S.One))
        case sp.exp(args=(inner,)):
            return _exp(expand(inner))
        case sp.Pow(args=(base, power)) if not power.has(x):
            return _power(expand(base), power)
        case sp.log(args=(inner,)):
            return _log(inner)
        case sp.Abs(args=(inner,)):
            return expand(inner) * _term(sp.sign(expand(inner).lead[1]))
    limit = _limit(expr)
    if (rewritten := near_limit(expr, limit)) is not None:
        return expand(rewritten)
    return _taylor(expr.func(*expr.args[:-1], _Z), limit, expand(expr.args[-1]) + _term(-limit))


def _limit(call: sp.Expr) -> sp.Expr:
    """Of a function's last argument."""
    if not isinstance(call, sp.Function) or any(part.has(x) for part in call.args[:-1]):
        raise Undetermined(f"there is no expansion for the {name_of(call)} in A")
    order, coefficient = expand(call.args[-1]).lead
    return sp.S.Zero if order.vanishes() else coefficient * (sp.oo if order.grows() else 1)


def _taylor(f: sp.Expr, point: sp.Expr, step: Expansion) -> Expansion:
    """f(point + step), for a step that vanishes."""
    found, power, slope = Expansion(), _term(sp.S.One), f
    for n in range(_TERMS + 1):
        value = slope.subs(_Z, point) if point.is_finite else sp.nan
        if not value.is_real:
            raise Undetermined(f"there is no expansion for {name_of(f)} at {point}")
        if n == _TERMS:
            break
        found += power * _term(value / math.factorial(n))
        slope, power = derivative(slope, _Z), power * step
    return found + Expansion(rest=power.size)


def _relative(whole: Expansion) -> Expansion:
    """ε in whole = lead · (1 + ε)."""
    order, coefficient = whole.lead
    return Expansion(whole.terms[1:], whole.rest) * _term(1 / coefficient, BOUNDED.over(order))


def _power(base: Expansion, power: sp.Expr) -> Expansion:
    if power.is_Integer and 0 < power <= MAX_DEGREE:
        return math.prod([base] * int(power), start=_term(sp.S.One))
    order, coefficient = base.lead
    lead = _term(coefficient**power, order.raised(power))
    return lead * _taylor(_Z**power, sp.S.One, _relative(base))


def _exp(inner: Expansion) -> Expansion:
    large = {order: c for order, c in inner.terms if not order.vanishes()}
    small = Expansion(inner.terms[len(large) :], inner.rest)
    if large and inner.lead[0].exponent and inner.lead[1] < 0:
        return Expansion(rest=_NEGLIGIBLE)
    constant, power, log = (large.pop(order, sp.S.Zero) for order in (BOUNDED, _LOG, _LOGLOG))
    is_loose = inner.rest is not None and not inner.rest.vanishes()
    if is_loose or any(order != Order(order.power) for order in large):
        raise Undetermined("it grows on a scale beyond exp(x^q)")
    order = Order(power, log, exponent=tuple((order.power, c) for order, c in large.items()))
    return _term(sp.exp(constant), order) * _taylor(sp.exp(_Z), sp.S.Zero, small)


def _log(inner: sp.Expr) -> Expansion:
    """It is taken apart where it can be, since a part may be too large to expand."""
    if inner.is_Mul or inner.as_base_exp()[1] != 1:
        return expand(log_magnitude(inner))
    is_special = isinstance(inner, sp.Function) and not isinstance(inner, sp.log)
    if is_special and (rewritten := near_limit(inner, _limit(inner))) is not None:
        return _log(rewritten)
    try:
        return _log_of(expand(inner))
    except Undetermined:
        for top in inner.args if inner.is_Add else ():
            with contextlib.suppress(Undetermined):
                scale, rest = map(expand, taken_out(inner, top))
                return scale + _log_of(rest)
        raise


def _log_of(inner: Expansion) -> Expansion:
    order, coefficient = inner.lead
    if order.loglog:
        raise Undetermined("it grows on a scale below log log x")
    terms = [(Order(q), b) for q, b in order.exponent]
    terms += [(_LOG, order.power), (_LOGLOG, order.log), (BOUNDED, sp.log(abs(coefficient)))]
    return Expansion.of(terms) + _taylor(sp.log(_Z), sp.S.One, _relative(inner))
