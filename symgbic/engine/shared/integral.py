"""The integral over the unknowns that all groups share."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from symgbic.engine.base import Array, ConvergenceError, Estimate, InputError, stack, unconverged
from symgbic.engine.family.model import KnownQuantity
from symgbic.engine.integrate.integral import Frame, Integral
from symgbic.engine.integrate.mode import find_mode
from symgbic.engine.integrate.nodes import MILD_GRID, ONE_MEMBER, Integrand, believed_below
from symgbic.engine.integrate.rules import line_rules
from symgbic.engine.integrate.trapezoid import Trapezoid
from symgbic.engine.numerics.region import INWARD_SHARE, Region
from symgbic.engine.posterior.joint import interval_of
from symgbic.engine.shared.groups import how_to_set, unknown_names

QUANTILE_LEVELS = (0.025, 0.05, 0.25, 0.5, 0.75, 0.95, 0.975)
#: A point whose bound is this many nats below the peak adds nothing.
_NEGLIGIBLE_DEPTH = 60.0
#: Half of an evidence's allowed error is left to the integrals that it is made of.
_UNKNOWNS_TOLERANCE = 3e-7
#: The search starts with this width on the line, and takes at most so many steps.
_FIRST_SPREAD, _UNKNOWNS_STEPS = 0.3, 25
#: The most nodes: for one unknown at which the evidence is cheap or costly, and for more.
_CHEAP_NODES, _COSTLY_NODES, _TENSOR_NODES = 2500, 600, 12_000
#: Bisections that place a quantile to rounding, and the nodes that carry it back to the line.
_BISECTIONS, _NEAREST_NODES = 40, 6
#: The unknowns' values → (a log likelihood, its error)
Conditional = Callable[[tuple[float, ...]], tuple[float, float]]


@dataclass(frozen=True)
class SharedIntegral:
    value: float
    error: float
    region: Region
    #: The nodes on the line, as columns, and their shares of the integral.
    nodes: Array
    shares: Array
    unknowns: tuple[KnownQuantity, ...]

    def described(self, levels: Array | None = None) -> dict[str, dict[str, Any]]:
        """Each unknown's prior and its posterior quantiles, with an interval at any `levels`."""
        found = {}
        for axis, quantity in enumerate(self.unknowns):
            assert quantity.prior is not None
            values = self.quantiles(axis, np.array(QUANTILE_LEVELS)).tolist()
            about: dict[str, Any] = {"prior": quantity.prior.text, "proper": quantity.prior.proper}
            about["quantiles"] = dict(zip(map(str, QUANTILE_LEVELS), values, strict=True))
            found[quantity.name] = about | (
                {} if levels is None else interval_of(self.quantiles(axis, levels))
            )
        return found

    def quantiles(self, axis: int, levels: Array) -> Array:
        """Of one unknown. The rule's nodes determine its density between them, as a sinc series."""
        line, codes = np.unique(self.nodes[axis], return_inverse=True)
        shares, index = np.bincount(codes, self.shares), np.arange(len(line))
        low, high = np.zeros(len(levels)), np.full(len(levels), len(line) - 1.0)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            below = 0.5 + special.sici(np.pi * (middle[:, None] - index))[0] @ shares / np.pi
            low, high = np.where(below < levels, (middle, high), (low, middle))
        u = []
        for place in low:
            near = np.argsort(np.abs(index - place))[:_NEAREST_NODES]
            u.append(np.polyfit(near - place, line[near], len(near) - 1)[-1])
        return np.asarray(Region((self.region.bounds[axis],), (0,)).from_line([np.array(u)])[0][0])


def integrate_unknowns(
    unknowns: tuple[KnownQuantity, ...],
    exact: Conditional,
    rough: Conditional,
    start: Array | None,
    cheap: bool,
    tolerance: float = _UNKNOWNS_TOLERANCE,
    bounded: bool = True,
) -> SharedIntegral:
    """∫ exp(exact) against the priors. `rough` says where to look for the peak.

    If `exact` is `cheap`, there can be nodes enough for a plateau that ends in a cliff. If it is
    `bounded` by `rough`, it is skipped where that is negligible.
    """
    priors = [quantity.prior for quantity in unknowns if quantity.prior is not None]
    d = len(priors)
    region = Region(tuple(prior.bounds for prior in priors), tuple(range(d)))
    failures: dict[tuple[float, ...], Exception] = {}

    gaps: list[Array] = []
    floor = -math.inf

    def posterior(likelihood: Conditional) -> Integrand:
        known: dict[tuple[float, ...], tuple[float, float]] = {}

        def at(point: tuple[float, ...], hopeless: bool) -> tuple[float, float]:
            if hopeless:
                return -math.inf, 0.0
            if point not in known:
                try:
                    known[point] = likelihood(point)
                except (InputError, ConvergenceError) as error:
                    # Far in a tail a formula may overflow. What that costs is judged below.
                    known[point], failures[point] = (-math.inf, 0.0), error
            return known[point]

        def log_posterior(u: list[Array], *_: Array) -> Estimate:
            x, weight = region.from_line(u)
            weight = weight + sum(prior.log_density(v) for prior, v in zip(priors, x, strict=True))
            points = stack(x)
            hopeless = np.zeros(points.shape[1:], bool)
            if likelihood is exact and bounded and not cheap:
                # Where even the greatest likelihood is negligible, the exact one is the costliest.
                bound = guide(u, ONE_MEMBER)[0]
                hopeless = np.isfinite(bound) & (bound < floor)
            columns = map(tuple, points.reshape(d, -1).T.tolist())
            pairs = np.array(list(map(at, columns, hopeless.flat, strict=True)))
            value, error = pairs.T.reshape(2, *points.shape[1:])
            trusted = (value + weight < np.inf) & (error < believed_below(value))
            if likelihood is exact:
                gaps.extend(stack(u)[:, ~trusted & ~hopeless].T)
            return np.where(trusted, value + weight, -np.inf), error

        return log_posterior

    guide, f = posterior(rough), posterior(exact)
    line = (
        _best_of_scan(guide, region)
        if start is None
        else stack(region.to_line(start, INWARD_SHARE))
    )
    frame = find_mode(guide, Frame.around(line[:, None], _FIRST_SPREAD), _UNKNOWNS_STEPS)
    floor = min(each(list(frame.centre), ONE_MEMBER)[0][0] for each in (f, guide))
    floor -= _NEGLIGIBLE_DEPTH
    # A value far from the peak is the costliest of all.
    frame = find_mode(f, frame, _UNKNOWNS_STEPS, longest=3)
    # A grid along the axes gives each unknown's own posterior by summing.
    spread = np.sqrt(np.square(frame.root).sum(1))
    integral = Integral(
        f, Frame.around(frame.centre, spread), tolerance, costly=True, keep_nodes=True
    )
    on_line = line_rules(*MILD_GRID, _CHEAP_NODES if cheap else _COSTLY_NODES)
    integral.settle(on_line if d == 1 else [Trapezoid(*MILD_GRID, _TENSOR_NODES)])
    value, (nodes, shares) = float(integral.value[0]), integral.nodes()
    error = integral.error[0] + _beside_gaps(nodes, shares, gaps)
    if (
        math.isfinite(value)
        and error <= max(3 * tolerance, 1e-13 * abs(value), integral.noise[0]) < 0.05
    ):
        return SharedIntegral(
            value, float(error + integral.noise[0]), region, nodes, shares, unknowns
        )
    if not math.isfinite(value) and failures:
        raise next(iter(failures.values()))
    names, cure = unknown_names(unknowns), how_to_set(unknowns)
    if all(prior.proper for prior in priors):
        raise unconverged(names, error, cure)
    raise InputError(
        f"The data do not identify {names}: under its improper prior, its posterior does not die "
        f"away. {cure}"
    )


def _best_of_scan(f: Integrand, region: Region) -> Array:
    ticks = np.sinh(np.linspace(-4, 4, 33 if len(region.order) == 1 else 17))
    axes = [np.sinh(ticks) if free else ticks for free in region.unbounded_axes]
    grid = np.reshape(np.meshgrid(*axes), (len(axes), -1))
    return grid[:, np.argmax(f(list(grid), ONE_MEMBER)[0])]


def _beside_gaps(nodes: Array, shares: Array, gaps: list[Array]) -> float:
    """The share of the nodes nearest to points that have no value: a measure of the mass unseen."""
    if not len(shares):
        return math.inf
    nearest = {int(np.square(nodes - gap[:, None]).sum(0).argmin()) for gap in gaps}
    return float(shares[list(nearest)].sum())
