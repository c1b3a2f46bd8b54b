"""What follows from one group's enclosed error: a constant, an interval, and a size.

Each raises `Undetermined` where it cannot be certified.
"""

import decimal

import numpy as np

from symgbic.derivation.bound.boxes import Box
from symgbic.derivation.bound.cumulant import Cumulant, box_of
from symgbic.derivation.bound.error import scaled_error
from symgbic.derivation.bound.table import Table
from symgbic.derivation.bound.taylor import Span, iv, value
from symgbic.derivation.rates.orders import Undetermined
from symgbic.engine.base import Array

#: A range is cut into at least this many parts, and the sizes into this many.
_MEANS, _SIZES = 128, 8
#: Results have four digits, so that they are still bounds when they are printed.
_UP, _DOWN = decimal.Context(4, decimal.ROUND_CEILING), decimal.Context(4, decimal.ROUND_FLOOR)
#: The share of a plan's risk that goes to sampling. The prior's tails cost more, and get the rest.
_SAMPLING_RISK = 0.1


@np.errstate(all="ignore")
def constant(
    cumulant: Cumulant, low: float, high: float, alpha: float, beta: float, size: float
) -> float:
    """K with |log(I / Î)| ≤ K / r, for every mean from `low` to `high` and every r ≥ `size`."""
    table = _table(cumulant, np.array([low, high]), np.array([size]), alpha, beta)
    knots = np.clip([*np.linspace(low, high, _MEANS), *table.mean.cells.low[1:-1]], low, high)
    means = Box.between(np.unique([*knots, np.nextafter(high, np.inf)]))
    inverses = Box.between(np.linspace(0, (1 / (Box.of(size) + beta)).high, _SIZES + 1))
    rows, columns = np.indices((len(means.low), _SIZES)).reshape(2, -1)
    inverse = inverses[columns]
    errors = (1 - beta * inverse) * scaled_error(table, means[rows], inverse, alpha, beta)
    if not np.isfinite(worst := errors.magnitude.max()):
        raise Undetermined("groups of this size are too small for the expansion, at these means")
    return float(_UP.create_decimal(worst))


@np.errstate(all="ignore")
def interval(
    cumulant: Cumulant, totals: Array, copies: Array, alpha: float, beta: float
) -> list[float]:
    """The ends of an interval round Σ log(Î / I), for so many copies of each group's (t, r)."""
    t, r = totals
    table, inverse = _table(cumulant, t / r, r, alpha, beta), 1 / (Box.of(r) + beta)
    errors = inverse * scaled_error(table, Box.of(t) / r, inverse, alpha, beta)
    if count := int(copies @ ~np.isfinite(errors.magnitude)):
        raise Undetermined(f"the expansion needs larger groups, in {count:,} of them")
    total = -(errors * copies).sum()
    ends = (_DOWN, total.low), (_UP, total.high)
    return [float(rounding.create_decimal(float(end))) for rounding, end in ends]


def sufficient_size(
    cumulant: Cumulant,
    alpha: float,
    beta: float,
    groups: int,
    tolerance: float,
    risk: float,
    most: float = np.inf,
) -> float:
    """An r at which |Σ log(Î / I)| ≤ `tolerance`, but for a chance `risk` under the prior.

    It is not sought where a first guess is above `most`.
    """
    if not beta > 0:
        raise Undetermined("the prior's tails are bounded only for beta > 0")
    mode = cumulant.theta_at(alpha / beta)
    # Minus the logs of the chances for one group: of θ on either side, and of its mean on each.
    drop = iv.ln(groups / (risk * (1 - iv.mpf(_SAMPLING_RISK))))
    rarity = iv.ln(2 * groups / (risk * iv.mpf(_SAMPLING_RISK)))

    def fall(slope: Span, weight: float, start: float, theta: float) -> Span:
        """Of slope · θ + weight · A(θ)."""
        return slope * (iv.mpf(start) - theta) + weight * (cumulant.at(start) - cumulant.at(theta))

    def prior_edge(side: int) -> float:
        """The share of a log-concave prior that is beyond falls as its height or the gap does."""
        end = value(cumulant.domain[side])

        def is_far(theta: float) -> bool | None:
            down = fall(alpha, beta, mode, theta)
            return down >= drop or (down >= 0 and (end - mode) / (end - theta) >= iv.exp(drop))

        return cumulant.first(is_far, mode, side)

    def first_guess(edge: float) -> float:
        """K is about half the squared score, and a group's mean must stay near that of its θ."""
        slope, curvature, third = (cumulant.at(edge, order) for order in (1, 2, 3))
        score, skew = (alpha + beta * slope) ** 2 / -curvature, third**2 / -(curvature**3)
        return float(max((score * groups / (2 * tolerance)).b, (8 * rarity * (score + skew)).b))

    def outermost_mean(edge: float, side: int) -> Span:
        def is_rare(theta: float) -> bool | None:
            """By Chernoff's inequality, a group from `edge` seldom has a mean beyond this θ's."""
            return size * fall(-cumulant.at(theta, 1), 1, theta, edge) >= rarity

        return -cumulant.at(cumulant.first(is_rare, edge, side), 1)

    edges = [prior_edge(0), prior_edge(1)]
    if not (size := max(map(first_guess, edges))) < most:
        raise Undetermined("the prior's tails would need groups beyond any practical size")
    means = box_of([outermost_mean(edge, side) for side, edge in enumerate(edges)])
    K = constant(cumulant, means.low[0], means.high[1], alpha, beta, size)
    return max(size, float((groups * Box.of(K) / tolerance).high))


def _table(cumulant: Cumulant, means: Array, sizes: Array, alpha: float, beta: float) -> Table:
    """It covers these means, and those to which the prior pulls them."""
    if not (least := sizes.min() + beta) > 0:
        raise Undetermined("the expansion needs r + beta > 0")
    covered = np.append(means, (alpha + sizes * means) / (sizes + beta))
    return Table(cumulant, float(covered.min()), float(covered.max()), float(least))
