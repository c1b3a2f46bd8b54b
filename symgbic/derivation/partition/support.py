"""The support of one y, in the parts over which h exp(ψ·θ) is summed or integrated."""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import mpmath
import sympy as sp

from symgbic.derivation.quadrature import MAX_GAP
from symgbic.derivation.records import Part
from symgbic.derivation.trials import Trial
from symgbic.symbolic.evaluate import BITS, Function, numeric
from symgbic.symbolic.functions import log_of
from symgbic.symbolic.intervals import LINE, Interval

#: Past this many whole numbers, a sum is its integral to within rounding.
_SUMMED = 2**40
#: Far along a ray, terms cancel by up to the 370 bits of the distance.
FAR_BITS = 4 * BITS
#: From this log distance on, a formula that is a straight line in it is replaced by that line.
_STRAIGHT_FROM = 64
#: The terms of a Taylor series, which then serves to about a hundredth of its radius.
_TERMS = 9
_U, _DISTANCE = sp.Symbol("u", real=True), sp.Dummy(positive=True)


@dataclass(frozen=True)
class Ray:
    """y = origin + direction · exp(u), for u from `low` to `high`."""

    origin: sp.Expr
    direction: int
    low: float
    high: float

    @property
    def sides(self) -> list[int]:
        """The ways in which u runs on without end."""
        return [side for side, end in ((-1, self.low), (1, self.high)) if math.isinf(end)]

    def formulas(self, trial: Trial) -> list[sp.Expr]:
        """log h with the Jacobian, and ψ, in u. A distance from the origin keeps all its digits."""

        def in_u(formula: sp.Expr) -> sp.Expr:
            moved = formula.xreplace({trial.y[0]: self.origin + self.direction * _DISTANCE})
            moved = moved.replace(_vanishes_at_origin, _without_cancelling)
            moved = moved.replace(sp.log, log_of).replace(sp.log, _log_by_branch)
            return moved.xreplace({_DISTANCE: sp.exp(_U)})

        return [in_u(trial.log_h) + _U, *map(in_u, trial.psi)]

    def functions(self, trial: Trial) -> list[Function]:
        return [numeric(formula, _U) for formula in self.formulas(trial)]


def _log_by_branch(formula: sp.Expr) -> sp.Expr:
    """A log inside each branch can be kept from overflowing, as that of exp(y) − 1 must be."""
    if not formula.is_Piecewise:
        return sp.log(formula)
    return sp.Piecewise(*((log_of(value), test) for value, test in formula.args))


def _vanishes_at_origin(part: sp.Expr) -> bool:
    return bool(part.is_Add and part.free_symbols == {_DISTANCE} and part.subs(_DISTANCE, 0) == 0)


@lru_cache
def _without_cancelling(gap: sp.Expr) -> sp.Expr:
    """A power of the distance times the rest, which is a Taylor series where it would cancel."""
    d = _DISTANCE
    if gap.has(sp.Piecewise, sp.Sum):
        return gap
    if gap.is_polynomial(d):
        return sp.factor_terms(sp.expand(gap))
    series = mpmath.taylor(f := numeric(gap, d), 0, _TERMS)
    if not all(map(mpmath.isfinite, series)):
        return gap
    # A coefficient that should be 0 may come out as rounding, which fewer bits do not reproduce.
    with mpmath.workprec(mpmath.mp.prec * 2 // 3):
        coarse = mpmath.taylor(f, 0, _TERMS)
    series = [c * (abs(c - other) < abs(c) / 2) for c, other in zip(series, coarse, strict=True)]
    if len(orders := [n for n, c in enumerate(series) if c]) < 2:
        return gap
    first, last = orders[0], orders[-1]
    reach = (sys.float_info.epsilon * abs(series[first] / series[last])) ** (1 / (last - first))
    near = sp.Add(*(sp.Float(c, 17) * d**n for n, c in enumerate(series[first:])))
    return d**first * sp.Piecewise((near, d < float(reach)), (gap / d**first, True))


def intervals_of(trial: Trial) -> list[Interval]:
    """Those on which h is smooth and positive."""
    log_h = numeric(trial.log_h, *trial.y)
    return [piece for piece in trial.intervals() if log_h(piece.samples()[0]) > -mpmath.inf]


def runs_of(trial: Trial) -> list[tuple[float, float]]:
    """The runs of whole numbers, less the ends on which h is 0, as a binomial coefficient is."""
    log_h, found = numeric(trial.log_h, *trial.y), []
    for first, last in trial.runs():
        middle = min(max(0, first), last)
        steps = sorted({int(1.1**j) for j in range(200)})
        near = (middle + side * step for step in (0, *steps) for side in (1, -1))
        seed = next((n for n in near if first <= n <= last and log_h(n) > -mpmath.inf), None)
        if seed is not None:
            found.append((_last_positive(log_h, seed, first), _last_positive(log_h, seed, last)))
    return found


def _last_positive(log_h: Function, seed: float, end: float) -> float:
    """By doubling and then halving the step toward `end`. The support may have short gaps."""
    side, step, grows = (1 if end > seed else -1), 1, True
    while step:
        ahead = (seed + side * (step + j) for j in range(MAX_GAP))
        live = next((n for n in ahead if side * (end - n) >= 0 and log_h(n) != -mpmath.inf), None)
        grows &= live is not None
        seed, step = seed if live is None else live, 2 * step if grows else step // 2
        if step > math.isqrt(_SUMMED):
            return end
    return float(seed)


def rays_of(trial: Trial) -> Iterator[Ray]:
    """They cover a continuous support, and the far tails of a discrete one."""
    if trial.discrete:
        for end in (end for run in runs_of(trial) for end in run if math.isinf(end)):
            yield Ray(sp.S.Zero, 1 if end > 0 else -1, math.log(_SUMMED + 0.5), math.inf)
        return
    for piece in intervals_of(trial):
        half = math.log(float(piece.high - piece.low) / 2)
        ends = (sp.S.Zero, sp.S.Zero) if piece == LINE else piece
        for end, direction in zip(ends, (1, -1), strict=True):
            if not end.is_infinite:
                yield Ray(end, direction, -math.inf, half)


def parts_of(trial: Trial) -> Iterator[Part]:
    for first, last in runs_of(trial) if trial.discrete else ():
        low, high = (
            math.copysign(_SUMMED, end) if math.isinf(end) else end for end in (first, last)
        )
        yield Part(trial.y[0], trial.log_h, trial.psi, low, high, whole=True)
    for ray in rays_of(trial):
        log_h, *psi = (_straightened(formula, ray) for formula in ray.formulas(trial))
        yield Part(_U, log_h, tuple(psi), ray.low, ray.high, whole=False)


@mpmath.workprec(FAR_BITS)  # type: ignore[untyped-decorator]
def _straightened(formula: sp.Expr, ray: Ray) -> sp.Expr:
    """A power law can have its mass where exp(u) is beyond floating point, and its log is not."""
    f, lines = numeric(formula, _U), []
    for side in () if formula.is_polynomial(_U) else ray.sides:
        start = side * _STRAIGHT_FROM
        near, middle, far = (f(n * start) for n in (1, 2, 3))
        if abs(far - 2 * middle + near) < 1e-18 < abs(slope := (far - middle) / start):
            line = sp.Float(slope, 17) * _U + sp.Float(middle - 2 * start * slope, 17)
            lines.append((line, side * _U > _STRAIGHT_FROM))
    return sp.Piecewise(*lines, (formula, True))
