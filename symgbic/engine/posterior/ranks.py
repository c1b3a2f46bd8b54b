"""Each group's rank by its mean of y. The smallest has rank 1."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from symgbic.engine.base import Array
from symgbic.engine.posterior.joint import affordable_draws, joint_draws, stratified_levels
from symgbic.engine.posterior.shrunken import WIDEST_TAIL, Stratum

#: The most draws of (α, β). With less than the fewest, the groups are too many to draw jointly.
_MOST_RANK_DRAWS, _FEWEST_RANK_DRAWS = 1024, 100
#: The draws of each group for each of those, with one parameter and with more.
_RANK_REPLICATES = 4, 8
#: Among very many groups, about how many points stand for them all.
_RANK_POINTS = 100_000


def rank_quantiles(
    strata: Sequence[Stratum], index: Array, quantiles: Array, levels: Array
) -> Array:
    """With axes over the levels, y's columns and the groups, whose `index` is among the distinct
    ones. `quantiles` are those of y in `Shrunken`.
    """
    count = min(affordable_draws(strata, len(index)), _MOST_RANK_DRAWS)
    if count < _FEWEST_RANK_DRAWS:
        sizes, each = np.bincount(index), quantiles.swapaxes(0, 1)
        return np.stack([_expected_ranks(x, sizes, levels) for x in each], 1)[..., index]
    # In an order of their own, so that the order of the rows does not matter.
    order, rng = np.lexsort(strata[0].totals[:, index]), np.random.default_rng(0)
    size = count * _RANK_REPLICATES[strata[0].response.model.k > 1]
    cells = rng.permuted(np.tile((np.arange(size) + 0.5) / size, (len(index), 1)), axis=1)
    draws = joint_draws(strata, index[order], cells.reshape(len(index), count, -1))
    draws = draws.reshape(len(draws), *cells.shape)
    # Whole medians and means that underflow can tie.
    ranks = np.lexsort([np.broadcast_to(cells, draws.shape), draws], 1).argsort(1) + 1.0
    return np.quantile(ranks, levels, axis=2, method="inverted_cdf")[..., order.argsort()]


def _expected_ranks(quantiles: Array, sizes: Array, levels: Array) -> Array:
    """Among very many groups, a rank is the expected number of groups at or below a value.

    Each group's distribution joins its quantiles on the normal scale.
    """
    order = np.argsort(quantiles[len(quantiles) // 2])
    quantiles, sizes = quantiles[:, order], sizes[order]
    # The cube root of a gamma variable is close to normal, and keeps the order.
    table = np.cbrt(quantiles) if quantiles.min() >= 0 else quantiles
    knots = special.ndtri([WIDEST_TAIL - 1e-9, *levels, 1 - WIDEST_TAIL + 1e-9])
    each = max(_RANK_POINTS // len(sizes), 2)
    z = special.ndtri(stratified_levels(len(sizes), each, 2**0.5))
    place = np.interp(z, knots, np.arange(len(knots)))
    left = np.minimum(place.astype(int), len(knots) - 2)
    low, high = (np.take_along_axis(table.T, left + side, 1) for side in (0, 1))
    points = (low + (high - low) * (place - left)).ravel()
    rising = np.argsort(points)
    below = np.append(0, np.cumsum(sizes[rising // each])) / each
    ranks = np.empty((len(levels), len(sizes)))
    ranks[:, order] = below[points[rising].searchsorted(table[1:-1])]
    return np.asarray(np.clip(np.floor(ranks) + 1, 1, sizes.sum()))
