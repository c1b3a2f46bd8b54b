"""Joint draws of the groups on the scale of y: first (α, β), and then each group given those."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from symgbic.engine.base import BLOCK, Array
from symgbic.engine.integrate.dirichlet import log_dirichlet
from symgbic.engine.marginals.labels import by_label
from symgbic.engine.posterior.draws import Draws
from symgbic.engine.posterior.mixture import Mixture
from symgbic.engine.posterior.shrunken import Stratum
from symgbic.engine.response.scale import Response

#: About how many conjugate posteriors are drawn from, with one parameter and with more. Each gives
#: several draws, which cost little more than one.
_POSTERIORS = 40_000, 8000
#: With several parameters, each posterior is held on 2^this Sobol points, and so many sets of
#: points take turns, so that their errors average out.
POINTS_POWER, POINT_SETS = 8, 8
#: A prior this many times stronger than all the data is a point to them.
_POINT_PRIOR = 1e8


def affordable_draws(strata: Sequence[Stratum], groups: int) -> int:
    """How many draws of (α, β) each of so many groups can have."""
    return _POSTERIORS[strata[0].response.model.k > 1] // groups


def picked(strata: Sequence[Stratum], count: int) -> Iterator[tuple[Stratum, Array, Array]]:
    """`count` equally weighted draws of (α, β). For each stratum: their places, and themselves."""
    orders = [_in_bands(each.draws.hyper) for each in strata]
    weights = [x.share * x.draws.weights[own] for x, own in zip(strata, orders, strict=True)]
    running = np.cumsum(np.concatenate(weights))
    picks = running.searchsorted((np.arange(count) + 0.5) / count * running[-1])
    for stratum, order in zip(strata, orders, strict=True):
        if (here := (picks >= 0) & (picks < len(order))).any():
            yield stratum, here, stratum.draws.hyper[:, order[picks[here]]]
        picks = picks - len(order)


def _in_bands(hyper: Array) -> Array:
    """An order by bands of β, and by the centre within each, so that even picks balance both."""
    bands = hyper[-1].argsort().argsort() // int(np.sqrt(hyper.shape[1]))
    return np.lexsort([hyper[0] / hyper[-1], bands])


def conjugates(response: Response, hyper: Array) -> Mixture:
    """The conjugate density at each column, as a mixture of one."""
    hyper = hyper * np.minimum(1, _POINT_PRIOR * response.groups.overall[-1] / np.abs(hyper[-1]))
    nothing = Draws(np.zeros((len(hyper), 1)), np.ones(1))
    return Mixture(response.model, hyper, nothing, strict=False)


def y_at(response: Response, theta: Array) -> Array:
    """With a first axis over y's columns in place of θ's components."""
    flat = theta.reshape(len(theta), -1)
    return response(flat, response.model.mean(flat)).reshape(-1, *theta.shape[1:])


def draw_y(response: Response, hyper: Array, levels: Array) -> Array:
    """From the conjugate density at each column, at a row of probabilities for each.

    The result has axes over the columns of y, over those of `hyper` and over the probabilities.
    """
    theta = np.empty((response.model.k, *levels.shape))
    if response.model.k == 1:
        for some in conjugates(response, hyper).on_panels(levels, False):
            theta[:, some.members] = some.quantiles
        return y_at(response, theta)
    if response.model.dirichlet and response.model.k > 2:
        return y_at(response, _draw_log_odds(by_label(hyper), levels))
    for seed in range(min(POINT_SETS, len(levels))):
        part = np.arange(seed, len(levels), POINT_SETS)
        for some in conjugates(response, hyper[:, part]).on_points(POINTS_POWER, seed):
            below, members = np.cumsum(some.masses, 1)[:, None, :-1], part[some.members]
            nodes = (below < levels[members, :, None]).sum(2)
            theta[:, members] = np.take_along_axis(some.theta, nodes[None], 2)
    return y_at(response, theta)


def _draw_log_odds(shapes: Array, levels: Array) -> Array:
    """Shares are drawn directly. The levels seed them, so that other levels give other draws."""
    rng, parts = np.random.default_rng((levels[0] * 2**32).astype(int)), []
    for some in np.array_split(shapes, shapes.size * levels.shape[1] // BLOCK + 1, axis=1):
        own = np.repeat(some[:, :, None], levels.shape[1], 2)
        logs = log_dirichlet(own, rng.random((2 * len(own), *own.shape[1:])), rng)
        parts.append(logs[:-1] - logs[-1])
    return np.concatenate(parts, 1)


def joint_draws(strata: Sequence[Stratum], members: Array | None, levels: Array) -> Array:
    """Of some of the distinct groups or, with None, of a new one.

    `levels` has axes over the groups, the draws of (α, β) and the replicates. The result has one
    over y's columns before those.
    """
    parts = []
    for stratum, here, hyper in picked(strata, levels.shape[1]):
        totals = 0.0 if members is None else stratum.totals[:, members, None]
        own = levels[:, here]
        columns = (hyper[:, None] + totals).reshape(len(hyper), -1)
        values = draw_y(stratum.response, columns, own.reshape(-1, own.shape[2]))
        parts.append(values.reshape(-1, *own.shape))
    return np.concatenate(parts, axis=2)


def stratified_levels(rows: int, replicates: int, step: float) -> Array:
    """Each row has a probability in each of `replicates` equal cells. An irrational `step` moves
    them from row to row, so that neighbouring rows fill the cells evenly.
    """
    return np.asarray(
        (np.arange(replicates) + (0.5 + step * np.arange(rows)[:, None]) % 1) / replicates
    )


def interval_of(ends: Array) -> dict[str, Any]:
    """From three quantiles, each a number or a row with one for each column of y."""
    values = ends.reshape(3, -1)
    rows = values[:, 0] if values.shape[1] == 1 else values
    return dict(zip(("lower", "median", "upper"), rows.tolist(), strict=True))
