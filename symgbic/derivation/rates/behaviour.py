"""How A and its derivatives behave at an end of the domain.

Each order is read from values far out toward the end, to check an expansion or to stand in for one.
It stands only if successive estimates close in on it, and it agrees with the next derivative's.
"""

import functools
import itertools
from collections.abc import Sequence

import mpmath
import sympy as sp
from mpmath import mpf

from symgbic.derivation.cancellation import survives_rounding
from symgbic.derivation.rates.orders import BOUNDED, Order, Undetermined, x
from symgbic.symbolic.constants import fraction, recognise
from symgbic.symbolic.evaluate import Real, numeric
from symgbic.symbolic.intervals import Interval
from symgbic.symbolic.zeros import bisected

#: Values are taken at x = 2^j. These are the least j and the greatest.
_NEAR, _FAR = -24.0, 64.0
#: These find the last j that has a value to within a half.
_HALVINGS = 8
#: A power of log x shows only when log x itself doubles.
_LOG_STEPS = (32, 64, 128, 256, 512)
_POINTS = 5
_MAX_BITS, _FIT_BITS = 4096, 640
_SIMPLE, _SETTLED = 12, 1e-9

#: Pairs of x and log |f|, going outward.
Samples = Sequence[tuple[Real, Real]]


class Approach:
    """A formula in θ on the way to one end, where x is |θ| or 1 / distance."""

    def __init__(self, formula: sp.Expr, theta: sp.Symbol, domain: Interval, side: int) -> None:
        self._f, self._domain, self._side = numeric(formula, theta), domain, side
        self._is_sound = survives_rounding(formula, theta)
        self.value = functools.cache(self._value)

    def _at(self, j: float, bits: int, is_checked: bool = False) -> Real:
        with mpmath.workprec(bits):
            end, sign, far = self._domain.ends()[self._side], 2 * self._side - 1, mpf(2) ** j
            theta = sign * far if mpmath.isinf(end) else end - sign / far
            if not self._domain.contains(theta):
                return None
            # A term can be lost whole at both precisions, which then agree on a wrong value.
            return mpmath.nan if is_checked and not self._is_sound(theta) else self._f(theta)

    def _value(self, j: float) -> Real:
        """The value at x = 2^j. It is NaN if cancellation hides it, and None outside the domain."""
        bits = 128 + 2 * int(abs(j))
        while bits <= _MAX_BITS:
            if (rough := self._at(j, bits)) is None:
                return None
            if rough and mpmath.isfinite(rough):
                fine = self._at(j, bits + 64, is_checked=True)
                if abs(fine - rough) < 1e-20 * abs(rough):
                    return fine
            bits *= 2
        return mpmath.nan

    @functools.cached_property
    def steps(self) -> list[float]:
        """The last few j at which there is a value."""
        good = bisected(self._is_lost, _FAR, _NEAR, _HALVINGS)[1] if self._is_lost(_FAR) else _FAR
        stride = 1 if good == _FAR else 0.5
        return [good - stride * n for n in reversed(range(_POINTS))]

    def _is_lost(self, j: float) -> bool:
        return (value := self.value(j)) is not None and bool(mpmath.isnan(value))

    def agrees_with(self, expansion: sp.Expr) -> bool:
        """Whether a formula in x is within 1% of the farthest value."""
        value = self.value(j := self.steps[-1])
        with mpmath.workprec(_FIT_BITS):
            return bool(value and abs(numeric(expansion, x)(mpf(2) ** j) / value - 1) < 0.01)

    def samples(self, steps: Sequence[float]) -> Samples | None:
        """None unless every value exists, with one sign."""
        values = [self.value(j) for j in steps]
        if not all(v is not None and values[0] * v > 0 for v in values):
            return None
        return [(mpf(2) ** j, mpmath.log(abs(v))) for j, v in zip(steps, values, strict=True)]


def orders_at(approaches: Sequence[Approach], is_finite: bool) -> list[Order]:
    """The orders of A, A′ and so on. Each is, by l'Hôpital, constant or the next one's integral."""
    found: list[Order] = []
    with mpmath.workprec(_FIT_BITS):
        for n, approach in reversed(list(enumerate(approaches))):
            if found:
                order = _confirm(approach, found[0].antiderivative(is_finite))
            else:
                order = _identify(approach)
            if order is None:
                name = "A" + "'" * n
                raise Undetermined(
                    f"the values of {name} do not settle to a product of a power, a logarithm "
                    "and an exponential"
                )
            found.insert(0, order)
    return found


def _confirm(approach: Approach, integral: Order) -> Order | None:
    if integral.grows() and not integral.exponent:
        return integral if _keeps_pace(approach, integral) else None
    if (order := _identify(approach)) is None:
        return None
    if order == BOUNDED and integral.vanishes():
        return BOUNDED
    return integral if order.is_near(integral) else None


def _keeps_pace(approach: Approach, order: Order) -> bool:
    """Increments are compared, because a constant term can outweigh log x at any x."""
    steps, model = approach.steps[-3:], numeric(order.formula(), x)
    if approach.samples(steps) is None:
        return False
    first, last = (
        (approach.value(j) - approach.value(i)) / (model(mpf(2) ** j) - model(mpf(2) ** i))
        for i, j in itertools.pairwise(steps)
    )
    return bool(abs(last - first) < 0.01 * abs(first))


def _identify(approach: Approach) -> Order | None:
    if (samples := approach.samples(approach.steps)) is None:
        return None
    (powers,) = _fits(samples, [sp.log(x)])
    if approach.steps[-1] < _FAR:
        power = _limit(powers, _SIMPLE, 0.05)
        if power is None:
            # This near, a move of θ's origin still shows, as a term in 1 / x.
            power = _limit(_fits(samples, [sp.log(x), 1 / x])[0], _SIMPLE, 0.05)
    else:
        power = _limit(powers, 1000, 1e-7)
    if power is not None:
        return Order(power)
    if abs(powers[-1]) > 1.1 * abs(powers[-2]):
        return _exponential(samples)
    return _logarithmic(approach.samples(_LOG_STEPS))


def _logarithmic(samples: Samples | None) -> Order | None:
    if samples is None:
        return None
    powers, logs = _fits(samples, [sp.log(x), sp.log(sp.log(x))])
    power, log = _limit(powers, 100, 1e-3), _limit(logs, 2, 0.1)
    return None if power is None or log is None else Order(power, log)


def _exponential(samples: Samples) -> Order | None:
    # Second differences in log x remove the constant and the power, and leave multiples of x^q.
    logs = [log for _, log in samples]
    bends = [abs(a - 2 * b + c) for a, b, c in zip(logs, logs[1:], logs[2:], strict=False)]
    if not all(bends):
        return None
    ratio = samples[1][0] / samples[0][0]
    q = _limit([mpmath.log(b / a, ratio) for a, b in itertools.pairwise(bends)], 4, 0.05)
    if q is None or q <= 0:
        return None
    # Moving the origin of θ turns x² into x² + 2x + 1.
    for degrees in ([q], [q, q - 1])[: 1 + bool(q > 1)]:
        powers, *rates = _fits(samples, [sp.log(x), *(x**degree for degree in degrees)])
        if (power := _limit(powers, _SIMPLE, 0.02)) is not None:
            return Order(power, exponent=tuple(zip(degrees, map(constant, rates), strict=True)))
    return None


def _fits(samples: Samples, terms: Sequence[sp.Expr]) -> list[list[Real]]:
    """For each term, its coefficient in log |f| as solved from each run of neighbouring samples."""
    basis, size = [numeric(term, x) for term in terms], len(terms) + 1
    solutions = []
    for start in range(len(samples) - size + 1):
        run = samples[start : start + size]
        design = mpmath.matrix([[*(term(at) for term in basis), 1] for at, _ in run])
        solutions.append(mpmath.lu_solve(design, [log for _, log in run]))
    return [[solution[n] for solution in solutions] for n in range(len(terms))]


def _limit(estimates: Sequence[Real], denominator: int, tolerance: float) -> sp.Rational | None:
    """The simplest fraction on which the estimates close in, if there is one."""
    if not max(estimates) - min(estimates) < 0.5:
        return None
    for d in range(1, denominator + 1):
        n = int(mpmath.nint(d * estimates[-1]))
        errors = [estimate - mpf(n) / d for estimate in estimates]
        if abs(errors[-1]) < tolerance and _vanish(errors):
            return sp.Rational(n, d)
    return None


def _vanish(errors: Sequence[Real]) -> bool:
    """Whether errors are lost in rounding, or shrink by a steady factor."""
    if abs(errors[-1]) < _SETTLED:
        return all(abs(error) < 1e-3 for error in errors)
    ratios = [b / a if a else mpmath.inf for a, b in itertools.pairwise(errors)]
    is_steady = all(abs(a - b) < 0.05 or b < 0.3 for a, b in itertools.pairwise(ratios))
    return is_steady and all(0 < ratio < 0.85 for ratio in ratios)


@mpmath.workprec(_FIT_BITS)  # type: ignore[untyped-decorator]
def constant(estimates: Sequence[Real]) -> sp.Expr:
    """The limit of some estimates: exact if a simple number is within their error."""
    value = estimates[-1]
    error = max(4 * abs(value - estimates[-2]), 1e-14 * abs(value))
    guesses = [fraction(value, denominator) for denominator in (1, _SIMPLE, 1000)]
    if value:
        guesses += [1 / fraction(1 / value, 1000), sp.pi * fraction(value / mpmath.pi, _SIMPLE)]
    if abs(value) < 10:
        guesses.append(int(mpmath.sign(value)) * sp.log(fraction(mpmath.exp(abs(value)), 4)))
    return recognise(value, error, guesses, digits=6)
