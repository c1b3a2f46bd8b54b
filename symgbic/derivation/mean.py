"""The mean map −A′(θ) at the ends of the domain."""

import itertools
from collections.abc import Iterable

import mpmath
import sympy as sp

from symgbic.derivation.branches import Branch
from symgbic.derivation.cancellation import survives_rounding
from symgbic.derivation.trials import Trial
from symgbic.symbolic.constants import fractions, recognise
from symgbic.symbolic.evaluate import BITS, Function, Real, is_stable, numeric
from symgbic.symbolic.intervals import Interval

#: Short steps toward an end for formulas that soon cancel, then long ones for slow power laws.
_HALVINGS = (1, 2, 3, 4, 5, 6, 8, 16, 32, 64, 128)
_SETTLED = 1e-25


def mean_range(mean: sp.Expr, theta: sp.Symbol, branch: Branch, trial: Trial) -> Interval:
    """The limits of the mean at the ends of the domain. SymPy's own `limit` is not reliable."""
    at_domain = [mean.subs(theta, end) for end in branch.interval if not end.is_infinite]
    # Where the density piles up at an end of the support, the mean tends to ψ there.
    ends = [sp.Integer(n) for run in trial.runs() for n in run if trial.discrete and abs(n) < 2**53]
    ends += [end for piece in trial.intervals() for end in piece if not end.is_infinite]
    at_support = [trial.psi[0].subs(trial.y[0], end) / trial.size for end in ends]
    plain, is_sound = numeric(mean, theta), survives_rounding(mean, theta)

    def f(point: Real) -> Real:
        return plain(point) if is_sound(point) else mpmath.nan

    start, guesses = plain(branch.centre), at_support + at_domain
    return Interval(*(_limit(f, start, branch, side, guesses) for side in (0, 1)))


def _limit(
    mean: Function, start: Real, branch: Branch, side: int, guesses: Iterable[sp.Expr]
) -> sp.Expr:
    values = [start]
    for halvings in _HALVINGS:
        if (value := _next_value(mean, branch, side, halvings, values[-1])) is None:
            break
        values.append(value)
        steps = [abs(b - a) for a, b in itertools.pairwise(values)]
        if steps[-1] < _SETTLED * steps[0] or steps[-1] > steps[0] / _SETTLED:
            break
    steps = [abs(b - a) for a, b in itertools.pairwise(values)]
    if len(steps) < 2 or steps[-1] >= steps[-2]:
        return (2 * side - 1) * sp.oo
    # Were the steps to go on shrinking at the last rate, this much would be left.
    error = 2 * steps[-1] ** 2 / (steps[-2] - steps[-1])
    return recognise(
        values[-1], max(error, _SETTLED * steps[0]), [*guesses, *fractions(values[-1])]
    )


def _next_value(mean: Function, branch: Branch, side: int, halvings: int, last: Real) -> Real:
    """The mean one step nearer an end, or None if cancellation hides it at every precision."""
    for bits in (2 * BITS, 8 * BITS):
        with mpmath.workprec(bits):
            theta = branch.interval.toward(side, branch.centre, branch.scale, halvings)
            value = mean(theta)
            # The mean increases with θ, so a step back is rounding error too.
            if is_stable(mean, theta) and (2 * side - 1) * (value - last) >= 0:
                return value
    return None
