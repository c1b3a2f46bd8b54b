"""Joint draws of the groups on the scale of y, for their ranks and their contrasts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from symgbic.engine.base import Array
from symgbic.engine.posterior.draws import Draws
from symgbic.engine.posterior.mixture import Mixture
from symgbic.engine.posterior.shrunken import Stratum
from symgbic.engine.response.scale import Response

#: About how many conjugate posteriors are drawn from, with one parameter and with more. Each gives
#: several draws, which cost little more than one.
_POSTERIORS, _REPLICATES = (40_000, 4000), (4, 16)
#: With fewer draws of (α, β) for each group, the groups are so many that (α, β) is all but known.
_FEWEST_DRAWS = 100
_MOST_DRAWS = 8192
#: A prior this many times stronger than all the data is a point to them.
_POINT_PRIOR = 1e8


def draw_y(response: Response, hyper: Array, levels: Array) -> Array:
    """From the conjugate density at each column, at a row of probabilities for each.

    The result has axes over the columns of y, over those of `hyper` and over the probabilities.
    """
    model, size = response.model, response.groups.overall[-1]
    hyper = hyper * np.minimum(1, _POINT_PRIOR * size / np.abs(hyper[-1]))
    mixture = Mixture(model, hyper, Draws(np.zeros((len(hyper), 1)), np.ones(1)), strict=False)
    theta = np.empty((model.k, *levels.shape))
    for some in mixture.on_panels(levels, False) if model.k == 1 else mixture.on_points(8, 1):
        if some.quantiles is None:
            below = np.cumsum(some.masses, 1)[:, None, :-1]
            picked = (below < levels[some.members, :, None]).sum(2)
            theta[:, some.members] = np.take_along_axis(some.theta, picked[None], 2)
        else:
            theta[:, some.members] = some.quantiles
    flat = theta.reshape(model.k, -1)
    return response(flat, model.mean(flat)).reshape(-1, *levels.shape)


def even_levels(rows: int, count: int) -> Array:
    """Each row has one probability in each of `count` equal cells, in an order of its own."""
    cells = np.tile((np.arange(count) + 0.5) / count, (rows, 1))
    return np.random.default_rng(0).permuted(cells, axis=1)


def is_affordable(k: int, groups: int) -> bool:
    return groups * _FEWEST_DRAWS <= _POSTERIORS[k > 1]


def joint_draws(strata: Sequence[Stratum], totals: Sequence[Array]) -> Array:
    """Equally weighted, with axes over y's columns, the groups in `totals` and the draws."""
    k, p = len(totals[0]) - 1, totals[0].shape[1]
    count, replicates = min(_POSTERIORS[k > 1] // p, _MOST_DRAWS), _REPLICATES[k > 1]
    # In order of β, so that evenly spaced picks have its distribution.
    orders = [np.argsort(each.draws.hyper[-1]) for each in strata]
    weights = [
        each.share * each.draws.weights[own] for each, own in zip(strata, orders, strict=True)
    ]
    running = np.cumsum(np.concatenate(weights))
    picks = running.searchsorted((np.arange(count) + 0.5) / count * running[-1])
    levels, parts = even_levels(p, count * replicates).reshape(p, count, replicates), []
    for stratum, own, order in zip(strata, totals, orders, strict=True):
        if (here := (picks >= 0) & (picks < len(order))).any():
            hyper = stratum.draws.hyper[:, None, order[picks[here]]] + own[:, :, None]
            rows = levels[:, here].reshape(-1, replicates)
            values = draw_y(stratum.response, hyper.reshape(k + 1, -1), rows)
            parts.append(values.reshape(len(values), p, -1))
        picks = picks - len(order)
    return np.concatenate(parts, axis=2)


def independent_draws(quantiles: Array, levels: Array, probabilities: Array) -> Array:
    """For very many groups, from each one's quantiles, which are joined on the normal scale."""
    knots, z = special.ndtri(levels), special.ndtri(probabilities)
    place = np.interp(z, knots, np.arange(len(knots)))
    left = np.minimum(place.astype(int), len(knots) - 2)[None]
    table = np.moveaxis(quantiles, 0, -1)
    low, high = (np.take_along_axis(table, left + side, 2) for side in (0, 1))
    return low + (high - low) * (place - left)


def rank_quantiles(draws: Array, levels: Array) -> Array:
    """With a first axis over the levels. The smallest group has rank 1."""
    ranks = draws.argsort(1).argsort(1) + 1.0
    return np.quantile(ranks, levels, axis=2, method="inverted_cdf")


def rank_among(draws: Array, values: Array) -> Array:
    """For very many groups, a rank is the expected number of groups at or below a value."""
    found = [
        np.sort(each, None).searchsorted(own)
        for each, own in zip(draws, values.swapaxes(0, 1), strict=True)
    ]
    return np.clip(np.round(np.stack(found, 1) / draws.shape[2] + 0.5), 1, draws.shape[1])


def interval_of(ends: Array) -> dict[str, Any]:
    """From three quantiles, each a number or a row with one for each column of y."""
    values = ends.reshape(3, -1)
    rows = values[:, 0] if values.shape[1] == 1 else values
    return dict(zip(("lower", "median", "upper"), rows.tolist(), strict=True))


def contrasts_of(
    labels: Array, draws: Array, reference: Array, levels: Array, margin: float | None
) -> list[dict[str, Any]]:
    difference, signs_agree = draws - reference, ((draws >= 0) & (reference >= 0)).all((0, 2))
    # Two means that have both underflowed are equal.
    ratios = np.quantile(np.nan_to_num(draws / reference, nan=1.0), levels, axis=2)
    differences = np.quantile(difference, levels, axis=2)
    greater = (1 + np.sign(difference)).mean(2) / 2
    within = None if margin is None else (np.abs(difference) < margin).mean(2)
    return [
        {
            "group": label,
            "difference": interval_of(differences[..., j]),
            "ratio": interval_of(ratios[..., j]) if signs_agree[j] else None,
            "probability_greater": greater[:, j].squeeze().tolist(),
            "probability_within": None if within is None else within[:, j].squeeze().tolist(),
        }
        for j, label in enumerate(labels.tolist())
    ]
