"""One group's actual error, by quadrature, to set beside the bound. Nothing here is certified."""

from dataclasses import dataclass

import mpmath
import numpy as np

from symgbic.derivation.bound.cumulant import Cumulant
from symgbic.derivation.bound.request import certified, cumulant_of
from symgbic.derivation.rates.correction import kappa_terms
from symgbic.derivation.rates.orders import Undetermined
from symgbic.derivation.rates.records import Bound
from symgbic.derivation.records import Derivation
from symgbic.symbolic.evaluate import Function, numeric
from symgbic.symbolic.intervals import stretch

#: An example's β and least size, and where its range and its prior's mode lie in the domain.
_BETA, _SIZE, _PLACES = 4.0, 50.0, (-0.7, 0.05, 0.8)
#: The sizes that are shown, as multiples of the least.
_MULTIPLES = (1, 1.5, 2, 3, 5, 10, 20, 50)
#: Quadrature is divided at these numbers of standard deviations from the mode.
_DIVISIONS = (-60, -12, -4, 0, 4, 12, 60)


@dataclass(frozen=True)
class Errors:
    """log(I / Î) at each size, for the mean in a bound's range at which κ is largest."""

    K: float
    mean: float
    kappa: float
    sizes: list[float]
    actual: list[float]


def example(derivation: Derivation) -> Bound | None:
    """A bound for a reader who asked for none."""
    try:
        cumulant = cumulant_of(derivation)
    except Undetermined:
        return None
    unit, ends = derivation.units[0], cumulant.domain.ends()
    slopes = (cumulant.at(unit * float(stretch(*ends, u)[0]), 1) for u in _PLACES)
    low, middle, high = sorted(float(f"{-float(slope.mid):.3g}") for slope in slopes)
    bound = certified(derivation, Bound((low, high), _BETA * middle, _BETA, _SIZE))
    return None if bound.K is None else bound


@mpmath.workprec(80)  # type: ignore[untyped-decorator]
def errors_under(derivation: Derivation, bound: Bound) -> Errors:
    assert bound.K is not None
    cumulant, A = cumulant_of(derivation), numeric(derivation.family.A, *derivation.family.theta)
    low, high = map(cumulant.theta_at, bound.range)
    thetas = np.linspace(low, high, 12).tolist()
    theta = max(thetas, key=lambda each: abs(_kappa(cumulant, bound, each)))
    sizes = [bound.from_size * multiple for multiple in _MULTIPLES]
    actual = [_actual(cumulant, A, bound, theta, r) for r in sizes]
    mean = -float(cumulant.at(theta, 1).mid)
    return Errors(bound.K, mean, _kappa(cumulant, bound, theta), sizes, actual)


def _kappa(cumulant: Cumulant, bound: Bound, theta: float) -> float:
    slope, *higher = (cumulant.at(theta, n) for n in range(1, 5))
    g, (square, linear, shape) = bound.alpha + bound.beta * slope, kappa_terms(*higher)
    return float((g**2 * square + g * linear + shape - bound.beta / 2).mid)


def _actual(cumulant: Cumulant, A: Function, bound: Bound, theta: float, r: float) -> float:
    mean, V = (-mpmath.mpf(cumulant.at(theta, order).mid) for order in (1, 2))
    t, n = bound.alpha + r * mean, bound.beta + r
    mode = mpmath.mpf(cumulant.theta_at(float(t / n)))
    peak, unit = t * mode + n * A(mode), cumulant.deviation(float(mode)) / n**0.5
    low, high = ((end - mode) / unit for end in cumulant.domain.ends())
    points = sorted({min(max(u, low), high) for u in _DIVISIONS})

    def integrand(u: mpmath.mpf) -> mpmath.mpf:
        return mpmath.exp(t * (mode + unit * u) + n * A(mode + unit * u) - peak)

    total = unit * mpmath.quad(integrand, points, method="gauss-legendre", maxdegree=3)
    laplace = t * theta + n * A(theta) + mpmath.log(2 * mpmath.pi / (r * V)) / 2
    return float(peak + mpmath.log(total) - laplace)
