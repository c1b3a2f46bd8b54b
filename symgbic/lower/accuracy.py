"""A kernel's worst error against mpmath, on other points than those that chose its form."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import mpmath
import numpy as np
import sympy as sp

from symgbic.derivation.records import Bounds, Derivation
from symgbic.derivation.vector.region import mapped
from symgbic.engine.base import Array, InputError, stack
from symgbic.engine.numerics.region import Region
from symgbic.lower import probes
from symgbic.lower.reference import Reference
from symgbic.symbolic.evaluate import BITS, numeric

#: Densest beyond 0.01, where formulas change their behaviour. None is one of the tuner's probes,
#: which are short decimals.
_DISTANCES = [
    *np.geomspace(1.01 * probes.NEAREST, 0.0101, 30, endpoint=False).tolist(),
    *np.geomspace(0.0101, 0.9999 * probes.FARTHEST, 120).tolist(),
]
#: Of a larger tensor, this many entries are measured, evenly spread.
_MAX_ENTRIES = 40
#: An entry that changes sign within this relative distance is beside a zero.
_BESIDE = 0.1
#: An error smaller than this is not worth the search for a zero beside it.
_SLIGHT = 1e-13
#: So many points are drawn for each that is wanted, since most may be out of range.
_DRAWS = 20
#: How many ordinary θ are drawn.
_THETAS = 4
#: The β and the r at which a gradient is measured. Round numbers might hide rounding error.
_STRONG_PRIORS, _GROUP_SIZE = (1.7e3, 2.9e9, 0.97e15), 23.0
#: A smaller slope is zero but for the rounding of the true values.
_NO_SLOPE = 1e-42


@dataclass(frozen=True)
class Accuracy:
    #: The largest relative error. It is infinite if the kernel gave NaN.
    error: float
    at: float
    #: How many points were measured.
    points: int


def worst_error(
    formula: sp.Expr,
    symbol: sp.Symbol,
    domain: Bounds,
    function: Callable[[Array], Array],
    order: int = 0,
    floor: float = 0.0,
) -> Accuracy:
    """How far `function` is from the derivative of `formula` of this order.

    The points run from 1e-12 off each end of the domain out to ±700. An error is relative to the
    larger of the true value and `floor` (1 for A itself), and beside a zero to the values nearby.
    """
    reference, points = _prepared(formula, symbol, tuple(domain))
    values = probes.true_values(partial(reference, order=order), points)
    known = int(np.count_nonzero(~np.isnan(values)))
    if not known:
        raise InputError(f"{formula} has no real value on its domain within ±700.")
    errors = probes.errors(function, points, values, probes.error_scale(points, values, floor))
    return Accuracy(float(errors.max()), float(points[errors.argmax()]), known)


@lru_cache(maxsize=1)
def _prepared(formula: sp.Expr, symbol: sp.Symbol, domain: Bounds) -> tuple[Reference, Array]:
    """What the derivatives of one formula share."""
    x = sp.Symbol("x", real=True)
    formula = formula.xreplace({symbol: x})
    reference = Reference(formula, x)
    points = probes.spread(probes.rays(formula, x, domain, reference), domain, _DISTANCES)
    promised = probes.is_promised(points, domain)
    return reference, points[promised] if promised.any() else points


def scattered(region: Region, count: int) -> Array:
    """Points of shape (k, count), in which each component is ordinary, tiny, huge or anything."""
    random = np.random.default_rng(0)
    shape = len(region.order), _DRAWS * count
    low, high = np.log(1.01 * probes.NEAREST), np.log(0.99 * probes.FARTHEST)
    ranges = np.array([(-3, 3), (-3, 3), (low, low + 1), (high - 1, high), (low, high)])
    u = random.uniform(*np.moveaxis(ranges[random.integers(len(ranges), size=shape)], -1, 0))
    signs = random.choice([-1, 1], shape)
    for axis, j in enumerate(region.order):
        if region.unbounded_axes[axis]:
            u[axis] = signs[axis] * np.exp(u[axis])
        elif all(callable(end) or np.isfinite(end) for end in region.bounds[j]):
            u[axis] *= signs[axis]
    points = stack(region.from_line(u)[0])
    promised = region.contains(points) & (np.abs(points) <= probes.FARTHEST).all(0)
    return points[:, promised][:, :count]


@np.errstate(all="ignore")
def worst_entry(
    truth: Reference, kernel: Callable[..., Array], order: int, region: Region, points: Array
) -> tuple[float, Array]:
    """The largest relative error, and its point. For A itself it is relative to max(1, |A|)."""
    indices = list(itertools.combinations_with_replacement(range(len(points)), order))
    found = stack([*(kernel(*points) if order else [kernel(*points)]), *points])
    candidates = []
    for j in range(0, len(indices), -(-len(indices) // _MAX_ENTRIES)):
        values = np.array([float(truth.entry(point, indices[j])) for point in points.T])
        scale = np.maximum(np.abs(values), np.finfo(float).tiny if order else 1.0)
        errors = probes.errors(found.__getitem__, np.array(j), values, scale)
        candidates += [(error, i, j, values[i]) for i, error in enumerate(errors)]
    worst = 0.0, points[:, 0]
    for error, i, j, value in sorted(candidates, reverse=True):
        if error <= worst[0]:
            break
        if order and _SLIGHT < error < np.inf:
            nearby = [
                float(truth.entry(point, indices[j])) for point in _beside(region, points[:, i])
            ]
            if any(np.sign(other) == -np.sign(value) for other in nearby):
                error *= min(1, abs(value) / np.nanmax(np.abs(nearby)))
        if error > worst[0]:
            worst = float(error), points[:, i]
    return worst


def ordinary_points(derivation: Derivation) -> tuple[Array, Array]:
    """A few θ that are near no boundary, and the mean at each. Each is a row."""
    family = derivation.family
    line = np.random.default_rng(1).uniform(-2, 2, (family.k, _THETAS))
    thetas = stack(mapped(derivation.domain, family.theta).from_line(line)[0]).T
    A = Reference(family.A, *family.theta)
    return thetas, -np.array([[A.entry(x, (j,)) for j in range(family.k)] for x in thetas], float)


@np.errstate(all="ignore")
def gradient_error(
    kernel: Callable[..., Array], log_C: sp.Expr, hyper: Sequence[sp.Symbol], means: Array
) -> float:
    """The largest relative error in the log marginal's gradient, under strong priors.

    A group has the prior's own mean, where the slopes cancel most, or another.
    """
    slopes = [numeric(log_C.diff(h), *hyper) for h in hyper]
    own, other = (np.append(mean, 1) for mean in means[:2])
    errors = []
    for beta, totals in itertools.product(_STRONG_PRIORS, (_GROUP_SIZE * own, _GROUP_SIZE * other)):
        with mpmath.workprec(BITS):
            before = [*map(mpmath.mpf, (beta * own).tolist())]
            after = [h + t for h, t in zip(before, totals.tolist(), strict=True)]
            true = np.array([slope(*before) - slope(*after) for slope in slopes], float)
        found = stack(kernel(*totals, *(beta * own)))
        errors.append(np.abs(found - true) / np.maximum(np.abs(true), _NO_SLOPE))
    return float(np.max(errors))


def _beside(region: Region, point: Array) -> Array:
    u = stack(region.to_line(point))
    step = np.diag(_BESIDE * np.where(region.unbounded_axes, np.maximum(np.abs(u), 1), 1))
    return stack(region.from_line(u[:, None] + np.hstack([step, -step]))[0]).T
