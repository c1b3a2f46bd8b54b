"""A and its derivatives from h and ψ by mpmath's rules, to about ten digits."""

from dataclasses import replace
from functools import cache, partial

import mpmath
import sympy as sp

from symgbic.derivation.trials import Trial
from symgbic.engine.base import Array
from symgbic.symbolic.evaluate import BITS, Point


def A_at(trial: Trial, theta: Point) -> float:
    return -trial.total(theta).log / float(trial.size)


class Moments:
    """Means of formulas in y, under the density at one θ."""

    def __init__(self, trial: Trial, theta: Point) -> None:
        self.trial, self.theta, self.A = trial, theta, A_at(trial, theta)
        # With the density normalised, its logs are small where it matters and keep their digits.
        self.log_rest = trial.total(theta, self.A).log

    def of(self, f: sp.Expr) -> float:
        """From the two positive parts of sinh(asinh f)."""
        trial = self.trial
        parts = (replace(trial, log_h=trial.log_h + side * sp.asinh(f)) for side in (1, -1))
        above, below = (mpmath.exp(x.total(self.theta, self.A).log - self.log_rest) for x in parts)
        return float(above - below) / 2


class MomentReference:
    """Up to the third, A's derivatives are minus the mean and the central moments of ψ."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self._at, self._moment = cache(partial(Moments, trial)), cache(self._integrate)

    @mpmath.workprec(BITS)  # type: ignore[untyped-decorator]
    def entry(self, point: Array, index: tuple[int, ...] = ()) -> float:
        """The derivative by the components of θ in these positions."""
        theta = tuple(point.tolist())
        return -self._moment(theta, index) / float(self.trial.size) if index else self._at(theta).A

    def _integrate(self, theta: tuple[float, ...], index: tuple[int, ...]) -> float:
        psi = self.trial.psi
        if len(index) == 1:
            return self._at(theta).of(psi[index[0]])
        centred = (psi[j] - sp.Rational(self._moment(theta, (j,))) for j in index)
        return self._at(theta).of(sp.Mul(*centred))
