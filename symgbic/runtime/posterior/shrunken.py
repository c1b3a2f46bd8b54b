"""Each group's posterior, averaged over the hyperparameters.

A group has one set of nodes in θ. The conjugate posterior of each draw is normalised on them,
so no normalising constant is needed and any family is served alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from symgbic.runtime.base import BLOCK, EPS, Array, ConvergenceError, cholesky, dot, log_det, stack
from symgbic.runtime.family.conjugate import prior_frame
from symgbic.runtime.family.likelihood import divergence
from symgbic.runtime.family.model import Model
from symgbic.runtime.family.newton import invert_mean
from symgbic.runtime.posterior.draws import Draws, weighted_quantiles
from symgbic.runtime.quadrature.integral import Frame
from symgbic.runtime.quadrature.sobol import sobol_cube, stretched_normal

#: About how many (group, draw, node) terms there may be.
_TERMS = 100_000_000


@dataclass(frozen=True)
class Stratum:
    """The draws that have one value of the shared unknowns, and the groups' (t, r) there."""

    share: float
    totals: Array
    draws: Draws
    #: The mean that is reported is this times −A′(θ).
    unit: float = 1.0


@dataclass(frozen=True)
class Shrunken:
    """Each array has a last axis over the groups."""

    mean: Array
    #: The mean's quantiles, with a first axis over the levels.
    quantiles: Array
    theta: Array
    #: The posterior mean of t·θ + r A(θ), less its value at the posterior mean of θ.
    drop: Array


def shrink(model: Model, strata: Sequence[Stratum], levels: Array) -> Shrunken:
    """The first stratum should be the likeliest: the nodes are laid out in its θ."""
    rule = _Rule(model, strata, levels)
    draws, count, k = rule.strata[0].draws, strata[0].totals.shape[1], model.k
    typical = draws.hyper[:, [np.argsort(draws.hyper[-1])[len(draws.weights) // 2]]]
    frame = prior_frame(model, typical + strata[0].totals)
    found = Shrunken(*(np.empty((*shape, count)) for shape in ((k,), (len(levels), k), (k,), ())))
    pending, block = np.arange(count), max(4 * BLOCK // len(rule.log_weight), 1)
    for _ in range(15):
        parts = (pending[first : first + block] for first in range(0, len(pending), block))
        settled = np.concatenate([rule.apply(frame, part, found) for part in parts])
        if not len(pending := pending[~settled]):
            return found
    raise ConvergenceError("A group's posterior could not be located. Check for absurd values.")


class _Rule:
    """A stretched grid for one parameter, and Sobol points for more. Many groups get fewer."""

    def __init__(self, model: Model, strata: Sequence[Stratum], levels: Array) -> None:
        self.model, self.levels = model, levels
        work = _TERMS / strata[0].totals.shape[1] / len(strata)
        if model.k == 1:
            self.t = np.linspace(-8, 8, 201) if work > 20_000 else np.linspace(-5, 5, 61)
            self.z, self.log_weight = np.sinh(self.t)[None], np.log(np.cosh(self.t))
        else:
            power = int(np.clip(np.log2(work / 256), 7, 12))
            self.z, self.log_weight = stretched_normal(sobol_cube(model.k, power, seed=1).T)
        power = int(np.log2(np.clip(work / len(self.log_weight), 4, 8192 / len(strata))))
        self.strata = [replace(each, draws=each.draws.first(2**power)) for each in strata]

    def apply(self, frame: Frame, part: Array, found: Shrunken) -> Array:
        """Fill in these groups, and say which of their frames were good enough."""
        model, stratum = self.model, self.strata[0]
        centre, root = frame.centre[:, part], frame.root[:, :, part]
        u = centre[:, :, None] + np.einsum("ijn,jg->ing", root, self.z)
        nodes, log_jacobian = model.domain.from_line(u)
        theta, log_weight = stack(nodes), log_jacobian + self.log_weight
        weights = np.sum([self._share(each, part, theta, log_weight) for each in self.strata], 0)

        def average(values: Array) -> Array:
            return (np.where(weights > 0, values, 0) * weights).sum(-1)

        means = stratum.unit * model.mean(theta)
        found.mean[:, part] = average(means)
        found.theta[:, part] = middle = average(theta)
        r = stratum.totals[-1, part]
        found.drop[part] = -r * average(_bend(model, r[:, None], middle[:, :, None], theta))
        if model.k > 1:
            each = [weighted_quantiles(mean, weights, self.levels) for mean in means]
            found.quantiles[:, :, part] = np.stack(each, 1)
        else:
            # Where the map to the line runs backwards, the levels swap places.
            levels = self.levels if theta[0, 0, -1] >= theta[0, 0, 0] else 1 - self.levels
            t = self.t[-1] * (2 * _inverse_cdf(weights, levels) - 1)
            ends = model.domain.from_line([centre[0] + root[0, 0] * np.sinh(t)])[0]
            found.quantiles[:, 0, part] = stratum.unit * model.mean(ends)[0]
        return _refit(frame, part, self.z, self.log_weight, weights)

    def _share(self, stratum: Stratum, part: Array, theta: Array, log_weight: Array) -> Array:
        """This stratum's part of each node's posterior probability."""
        model, draws, shape = self.model, stratum.draws, theta.shape
        if (ratio := self.strata[0].unit / stratum.unit) != 1:
            flat = theta.reshape(model.k, -1)
            moved = invert_mean(model, ratio * model.mean(flat))
            stretch = log_det(model.variance(flat)) - log_det(model.variance(moved))
            theta, log_weight = moved.reshape(shape), log_weight + stretch.reshape(shape[1:])
        # Measured from a node in the middle, the terms keep their digits with huge counts.
        middle = theta[:, :, [np.square(self.z).sum(0).argmin()]]
        size = stratum.totals[-1, part, None] + np.median(draws.hyper[-1])
        rise = -dot(model.mean(middle), theta - middle) - _bend(model, size, middle, theta)
        statistics = stack([*(theta - middle), rise])
        held = np.isfinite(statistics.sum(0) + log_weight) & model.domain.contains(theta)
        statistics[:, ~held] = 0
        own = np.where(held, dot(stratum.totals[:, part, None], statistics) + log_weight, -np.inf)
        weights, block = np.empty(own.shape), max(2 * BLOCK // shape[2] // len(draws.weights), 1)
        for first in range(0, len(part), block):
            rows = slice(first, first + block)
            terms = draws.hyper.T @ statistics[:, rows].swapaxes(0, 1)
            terms += own[rows, None]
            terms -= terms.max(2, keepdims=True)
            # The floor keeps exp clear of its slow path for underflow.
            np.exp(np.maximum(terms, -200, out=terms), out=terms)
            weights[rows] = ((draws.weights / terms.sum(2))[:, None] @ terms)[:, 0]
        return stratum.share * np.where(held & (weights > 1e-80), weights, 0)


def _bend(model: Model, size: Array, start: Array, end: Array) -> Array:
    """The divergence, with care only where rounding would show once it is multiplied by `size`."""
    at_start = model.A(start)
    if EPS * np.abs(size * at_start).max() < 1e-5:
        return at_start - model.A(end) - dot(model.mean(start), end - start)
    return divergence(model, start, end)


def _inverse_cdf(weights: Array, levels: Array) -> Array:
    """Quantiles on (0, 1) of smooth densities, each known at equally spaced points."""
    # The trapezoid rule with Euler and Maclaurin's first correction, then Hermite's cubic.
    below = np.cumsum(weights, 1) - weights / 2 - np.gradient(weights, axis=1) / 12
    rows, last = np.arange(len(weights)), weights.shape[1] - 1
    left = np.clip((below < levels[:, None, None]).sum(2) - 1, 0, last - 1)
    rise, gap = below[rows, left + 1] - below[rows, left], levels[:, None] - below[rows, left]
    start, end = weights[rows, left] - rise, weights[rows, left + 1] - rise
    x = np.clip(gap / rise, 0, 1)
    for _ in range(4):
        x = np.clip((gap - x * (1 - x) * ((1 - x) * start - x * end)) / rise, 0, 1)
    return (left + x) / last


def _refit(frame: Frame, part: Array, z: Array, log_weight: Array, weights: Array) -> Array:
    """Move the frames onto the posteriors just found, and say which were there already."""
    if len(z) == 1:
        # The square of the density has the peak's scale, and not that of a long tail.
        weights = weights**2 * np.exp(-log_weight)
        weights /= weights.sum(1, keepdims=True)
    mean = z @ weights.T
    second = (z * z[:, None]) @ weights.T - mean * mean[:, None]
    root = cholesky((2 if len(z) == 1 else 1) * second + 1e-3 * np.eye(len(z))[:, :, None])
    spread = np.einsum("jjn->jn", root)
    frame.centre[:, part] += (frame.root[:, :, part] * mean).sum(1)
    frame.root[:, :, part] = np.einsum("ijn,jkn->ikn", frame.root[:, :, part], root)
    return ((np.abs(mean) < 0.7) & (spread > 0.6) & (spread < 1.5)).all(0)
