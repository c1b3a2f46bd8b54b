"""A weighted sample from the posterior of (α, β), by importance sampling on Sobol points.

The quadrature's nodes are too coarse for quantiles, but they show what to sample from.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from symgbic.runtime.base import Array, cholesky, stack
from symgbic.runtime.evidence.exact import Exact, Piece
from symgbic.runtime.quadrature.sobol import sobol_cube, stretched_normal


@dataclass(frozen=True)
class Draws:
    #: Columns (α, β). The first 2ᵐ of them are a balanced sample too.
    hyper: Array
    weights: Array

    def first(self, count: int) -> "Draws":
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
        found.append(x0 + (x1 - x0) * np.clip((level - p0) / (p1 - p0), 0, 1))
    return np.array(found)


def draw_hyperparameters(exact: Exact, power: int) -> Draws:
    """2^power draws. The first Sobol coordinate picks a piece, and then a place along it."""
    shares = exact.shares
    d = len(exact.pieces[0].integral.nodes()[0])
    cube = sobol_cube(d, power, seed=0).T
    edges = np.append(0, np.cumsum(shares))
    chosen = np.minimum(np.searchsorted(edges, cube[0]) - 1, len(shares) - 1)
    hyper, log_weights = None, np.empty(2**power)
    for j in np.unique(chosen).tolist():
        piece, within = exact.pieces[j], cube[:, chosen == j]
        within[0] = (within[0] - edges[j]) / shares[j]
        u, log_proposal = _proposals(piece, within)
        values = piece.log_density(list(u), np.arange(u.shape[1]))[0] - log_proposal
        values = np.fmax(values, -np.inf)
        log_weights[chosen == j] = values - special.logsumexp(values) + np.log(shares[j])
        points = stack(piece.chart.from_line(u, False)[0])
        hyper = np.empty((len(points), 2**power)) if hyper is None else hyper
        hyper[:, chosen == j] = points
    assert hyper is not None
    return Draws(hyper, special.softmax(log_weights))


def _proposals(piece: Piece, cube: Array) -> tuple[Array, Array]:
    """The first variable from its smoothed marginal; the rest from their moments near it."""
    nodes, shares = piece.integral.nodes()
    places, index = np.unique(nodes[0], return_inverse=True)
    mean = nodes @ shares
    covariance = np.atleast_2d(np.cov(nodes, aweights=shares, ddof=0))
    slope, width = covariance[1:, :1] / covariance[0, 0], np.sqrt(covariance[0, 0]) / 4
    mass = np.bincount(index, shares)
    held = places[mass > 1e-9]
    lower, upper = np.clip([held[0] - 4 * width, held[-1] + 4 * width], *piece.strip)
    grid = np.linspace(lower, upper, 257)
    middles = (grid[1:] + grid[:-1]) / 2
    kernel = np.cosh((middles[:, None] - places) / width) ** -2.0 + 1e-300
    density = kernel @ mass
    cumulative = np.append(0, np.cumsum(density)) / density.sum()
    first = np.interp(cube[0], cumulative, grid)
    cell = np.clip(np.searchsorted(grid, first) - 1, 0, len(middles) - 1)
    if len(nodes) == 1:
        return first[None], np.log(density[cell])

    def local(values: Array) -> Array:
        sums = np.array([np.bincount(index, row * shares) for row in values])
        return sums @ kernel.T / density

    rest = nodes[1:] - mean[1:, None] - slope * (nodes[0] - mean[0])
    centre = local(rest)
    squares = np.array([local(rest * row) for row in rest])
    # A little too wide is safe, and a little too narrow is not.
    root = 1.15 * cholesky(squares * (1 + 1e-9) - centre * centre[:, None])[:, :, cell]
    z, log_weight = stretched_normal(cube[1:])
    ridge = mean[1:, None] + slope * (first - mean[0]) + centre[:, cell]
    log_volume = np.log(np.einsum("jjn->jn", root)).sum(0)
    points = np.vstack([first, ridge + (root * z).sum(1)])
    return points, np.log(density[cell]) - log_volume - log_weight
