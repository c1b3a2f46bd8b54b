"""A weighted sample from the posterior of (α, β), by importance sampling on Sobol points.

The quadrature's nodes are too coarse for quantiles, but they show what to sample from.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from symgbic.engine.base import Array, cholesky, stack
from symgbic.engine.evidence.exact import Exact
from symgbic.engine.integrate.nodes import Cubature, Drawn
from symgbic.engine.integrate.sobol import sobol_cube, stretched_normal
from symgbic.engine.parts import VECTOR

#: The effective share of the draws below which they are worse than the quadrature's nodes.
_LEAST_EFFICIENCY = 0.1
#: A band with less mass may be too thinly covered by nodes to show its shape.
_NEGLIGIBLE_BAND = 1e-9
_NEGLIGIBLE_NODE = 1e-18


@dataclass(frozen=True)
class Draws:
    #: Columns (α, β). The first 2ᵐ of them are a balanced sample too.
    hyper: Array
    weights: Array

    def first(self, count: int) -> Draws:
        weights = self.weights[:count]
        return Draws(self.hyper[:, :count][:, weights > 0], weights[weights > 0] / weights.sum())


def weighted_quantiles(values: Array, weights: Array, levels: Array) -> Array:
    """Along the last axis, with a first axis over the levels. The weights add up to 1."""
    order = np.argsort(values)
    values, weights = (np.take_along_axis(each, order, -1) for each in (values, weights))
    below = np.cumsum(weights, -1) - weights / 2
    found = []
    for level in levels:
        right = np.clip((below < level).sum(-1, keepdims=True), 1, below.shape[-1] - 1)
        pair = np.concatenate([right - 1, right], -1)
        (x0, x1), (p0, p1) = (np.take_along_axis(each, pair, -1).T for each in (values, below))
        between = x0 + (x1 - x0) * np.fmin(np.fmax((level - p0) / (p1 - p0), 0), 1)
        found.append(np.where(np.isinf(x0), x0, between))
    return np.array(found)


def quadrature_nodes(exact: Exact) -> Draws:
    """The rule's own nodes. They give the mean of a smooth function even if rare values rule it."""
    hyper, weights = [], []
    for (chart, part), share in zip(exact.pieces, exact.shares, strict=True):
        nodes, shares = part.nodes()
        held = share * shares > _NEGLIGIBLE_NODE
        hyper.append(stack(chart.from_line(nodes[:, held])[0]))
        weights.append(share * shares[held])
    return Draws(np.hstack(hyper), np.concatenate(weights))


def draw_hyperparameters(exact: Exact, power: int, seed: int = 0) -> Draws:
    """2^power draws. The first Sobol coordinate picks a piece, and then a place along it."""
    if VECTOR and isinstance(exact.pieces[0][1], Drawn):
        return quadrature_nodes(exact).first(2**power)
    shares = exact.shares
    d = len(exact.pieces[0][1].nodes()[0])
    cube = (sobol_cube(d, power, seed) if VECTOR and d > 2 else _sobol_square(power, seed)[:, :d]).T
    edges = np.append(0, np.cumsum(shares))
    chosen = np.minimum(np.searchsorted(edges, cube[0]) - 1, len(shares) - 1)
    hyper, weights = None, np.empty(2**power)
    for j in np.unique(chosen).tolist():
        (chart, part), within = exact.pieces[j], cube[:, chosen == j]
        within[0] = (within[0] - edges[j]) / shares[j]
        u, own = _sampled(part, within)
        points = stack(chart.from_line(u)[0])
        hyper = np.empty((len(points), 2**power)) if hyper is None else hyper
        hyper[:, chosen == j], weights[chosen == j] = points, shares[j] * own
    assert hyper is not None
    return Draws(hyper, weights / weights.sum())


def _sobol_square(power: int, seed: int) -> Array:
    """Scrambled Sobol points in two dimensions. SciPy's take longer to import than all the rest of
    a small posterior takes to compute.
    """
    rng, bits = np.random.default_rng(seed), 2 ** np.arange(29, -1, -1)[:, None]
    # A random digital shift, and for each axis the columns of a random triangular matrix of bits.
    points, columns = rng.integers(2**30, size=(1, 2)), bits + rng.integers(bits, size=(30, 2))
    for _ in range(power):
        points = np.vstack([points, points ^ columns[0]])
        columns = columns[1:] ^ (columns[:-1] * [0, 1])
    return (points + 0.5) / 2**30


def _sampled(part: Cubature, cube: Array) -> tuple[Array, Array]:
    """Points and weights. Where the proposal misses the posterior, the nodes themselves serve."""
    nodes, shares = part.nodes()
    u, log_proposal = _proposals(nodes, shares, cube)
    values = part.integrand(list(u), np.arange(u.shape[1]))[0] - log_proposal
    weights = special.softmax(np.fmax(values, -np.inf))
    if weights @ weights <= max(1 / (_LEAST_EFFICIENCY * len(weights)), shares @ shares):
        return u, weights
    picked = np.minimum(np.searchsorted(np.cumsum(shares), cube[0]), len(shares) - 1)
    return nodes[:, picked], np.full(len(picked), 1 / len(picked))


def _proposals(nodes: Array, shares: Array, cube: Array) -> tuple[Array, Array]:
    """The first variable from its smoothed marginal; the rest from their moments there.

    The moments are local, because the spread can change by orders of magnitude along a funnel.
    """
    bands = _bands(nodes[0], shares, len(nodes))
    mass = np.bincount(bands, shares)
    held = mass > _NEGLIGIBLE_BAND

    def local(values: Array) -> Array:
        return np.array([np.bincount(bands, row * shares) / mass for row in values])

    places = local(nodes[:1])[0, held]
    covariance = np.atleast_2d(np.cov(nodes, aweights=shares, ddof=0))
    widths = 0.7 * np.gradient(places) if len(places) > 1 else np.sqrt(covariance[0, :1])
    knots = np.concatenate([places[:1] - 8 * widths[0], places, places[-1:] + 8 * widths[-1]])
    steps = np.linspace(0, len(knots) - 1, 8 * len(knots))
    grid = np.unique(np.interp(steps, np.arange(len(knots)), knots))
    middles = (grid[1:] + grid[:-1]) / 2
    density = np.cosh((middles[:, None] - places) / widths) ** -2.0 @ (mass[held] / widths)
    cumulative = np.append(0, np.cumsum(density * np.diff(grid)))
    first = np.interp(cube[0], cumulative / cumulative[-1], grid)
    log_density = np.log(density[np.clip(np.searchsorted(grid, first) - 1, 0, len(middles) - 1)])
    if len(nodes) == 1:
        return first[None], log_density

    slope = covariance[1:, :1] / covariance[0, 0]
    rest = nodes[1:] - slope * nodes[0]
    centres = local(rest)
    rest -= centres[:, bands]
    # A little too wide is safe, and a little too narrow is not.
    roots = 1.15 * cholesky(np.array([local(rest * row) for row in rest]))[:, :, held]
    usable = (np.einsum("jjn->jn", roots) > 0).all(0)
    if not usable.any():
        return nodes[:, np.zeros(len(first), int)], np.full(len(first), np.inf)

    def at_first(rows: Array) -> Array:
        return np.array([np.interp(first, places[usable], row[usable]) for row in rows])

    root = np.array([*map(at_first, roots)])
    z, log_weight = stretched_normal(cube[1:])
    points = np.vstack([first, slope * first + at_first(centres[:, held]) + (root * z).sum(1)])
    return points, log_density - np.log(np.einsum("jjn->jn", root)).sum(0) - log_weight


def _bands(first: Array, shares: Array, d: int) -> Array:
    """Each node's slice of a grid. Scattered nodes are cut into bands of equal mass."""
    places, index = np.unique(first, return_inverse=True)
    if d == 1 or 2 * len(places) <= len(first):
        return index
    mass = np.bincount(index, shares)
    count = np.clip(1 / (shares @ shares) // (10 * d), 1, 16)
    return np.unique(np.floor(count * (np.cumsum(mass) - mass / 2)), return_inverse=True)[1][index]
