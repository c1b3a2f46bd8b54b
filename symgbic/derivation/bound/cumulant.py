"""A and its derivatives, enclosed at a point or over a piece of the domain."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np
import sympy as sp

from symgbic.derivation.bound.boxes import Box
from symgbic.derivation.bound.taylor import Quotient, Span, hull, iv, series, value
from symgbic.derivation.rates.orders import Undetermined
from symgbic.derivation.rates.spelling import in_few_functions, log_magnitude
from symgbic.engine.base import Array
from symgbic.symbolic.functions import derivative
from symgbic.symbolic.intervals import Interval
from symgbic.symbolic.zeros import bisected, singular_points

#: The order of the remainder in a Taylor polynomial of A.
_ORDER = 16
#: The remainder may be this share of A⁗ and of the terms that stand beside it in the error.
_REMAINDER = 0.01
#: The greatest factor by which the variance may change over a piece.
_VARIANCE_RATIO = 3
#: Halving or doubling a distance this often crosses floating point's range.
_OCTAVES = 1000
#: And this many halvings exhaust its digits.
_HALVINGS = 60


class Cumulant:
    """The A of a family with one parameter."""

    def __init__(self, A: sp.Expr, theta: sp.Symbol, domain: Interval) -> None:
        self._theta, self.domain = theta, domain
        self._A = in_few_functions(A)
        #: Any point of the domain.
        self.start = float(domain.samples()[0])
        # This refuses a function that has no intervals, before anything else is asked of it.
        _enclosed(self._A, theta, 0, iv.mpf(self.start))
        #: Where A is 0 / 0 as written, each with a formula that is not.
        self._removable = [
            (value(point), _without_zeros(self._A, theta, point))
            for point in singular_points(A, theta)
            if domain.low < point < domain.high
        ]

    def at(self, theta: float, order: int = 0) -> Span:
        """A derivative of A at a point. It is the whole line where nothing is known."""
        point = iv.mpf(theta)
        others = (_enclosed(A, self._theta, order, c, hull(c, point)) for c, A in self._removable)
        return min([_enclosed(self._A, self._theta, order, point), *others], key=lambda x: x.delta)

    def deviation(self, theta: float) -> float:
        """About 1 / √V."""
        return float((abs(self.at(theta, 2)) ** -0.5).b)

    def first(self, holds: Callable[[float], bool | None], start: float, side: int) -> float:
        """About the first θ at which a test holds, on the way to the low (0) or high (1) end."""
        near, scale = start, min(1, self.deviation(start))
        for halvings in range(1, _OCTAVES):
            far = float(self.domain.toward(side, start, scale, halvings))
            if far != near and holds(far):
                return float(bisected(holds, far, near, _HALVINGS)[0])
            near = far
        raise Undetermined("the means come too near an end of their range")

    def theta_at(self, mean: float) -> float:
        """About the θ with this mean."""
        if -self.at(self.start, 1) < mean:
            return self.first(lambda theta: -self.at(theta, 1) >= mean, self.start, 1)
        return self.first(lambda theta: -self.at(theta, 1) <= mean, self.start, 0)

    def cells(self, knots: Array) -> Box | None:
        """A′ to A⁗ between rising knots, or None if no one polynomial serves well for them all."""
        low, high = float(knots[0]), float(knots[-1])
        if not value(self.domain.low).b < low < high < value(self.domain.high).a:
            return None
        for centre, A in [(iv.mpf((low + high) / 2), self._A), *self._removable]:
            with contextlib.suppress(ArithmeticError):
                if (found := self._expanded(A, centre, knots)) is not None:
                    return found
        return None

    def _expanded(self, A: sp.Expr, centre: Span, knots: Array) -> Box | None:
        span = hull(centre, iv.mpf([knots[0], knots[-1]]))
        reach = abs(span - centre).b
        remainder = series(A, self._theta, _ORDER + 1, centre, span)[_ORDER:] or [iv.zero]
        terms = series(A, self._theta, _ORDER + 1, centre, None)[:_ORDER]
        terms += [iv.zero] * (_ORDER - len(terms)) + remainder
        V, third, fourth = (abs(terms[n] * math.factorial(n)).a for n in (2, 3, 4))
        doubt = remainder[0].delta * math.perm(_ORDER, 4) * reach ** (_ORDER - 4)
        if not doubt < _REMAINDER * (fourth + third**2 / V + V * min(V, (reach**-2).a)):
            return None
        # In units of the reach, so that no coefficient overflows.
        step = (Box.between(knots) - box_of([centre])) / box_of([reach])
        found = Box.of(0.0)
        for power in reversed(range(_ORDER)):
            rows = [
                terms[n + power] * math.perm(n + power, n) * reach**power
                if n + power <= _ORDER
                else iv.zero
                for n in range(1, 5)
            ]
            found = found * step + box_of(rows)[:, None]
        variance = -found[1]
        return found if variance.high.max() < _VARIANCE_RATIO * variance.low.min() else None


def box_of(spans: list[Span]) -> Box:
    return Box.around(*np.array([[float(span.a), float(span.b)] for span in spans]).T)


def _enclosed(A: sp.Expr, theta: sp.Symbol, order: int, centre: Span, span: Span = None) -> Span:
    with contextlib.suppress(ArithmeticError):
        found = series(A, theta, order + 1, centre, span)
        return found[order] * math.factorial(order) if found[order:] else iv.zero
    return iv.mpf([iv.ninf, iv.inf])


def _without_zeros(A: sp.Expr, theta: sp.Symbol, point: sp.Expr) -> sp.Expr:
    """A with θ − point taken out of each part that vanishes there, so that it cancels."""
    gap = sp.Dummy()

    def slopes(part: sp.Expr) -> Iterator[sp.Expr]:
        for _ in range(_ORDER):
            yield part.subs(theta, point)
            part = derivative(part, theta)

    def rewritten(part: sp.Expr) -> sp.Expr:
        if not part.has(theta):
            return part
        if not (part.is_Mul or part.is_Pow) and (
            order := len([*itertools.takewhile(lambda slope: slope == 0, slopes(part))])
        ):
            return gap**order * Quotient(part, order)
        if part.is_Add or part.is_Mul or part.is_Pow or isinstance(part, sp.log):
            return part.func(*map(rewritten, part.args))
        return part

    return rewritten(A).replace(sp.log, log_magnitude).xreplace({gap: theta - point})
