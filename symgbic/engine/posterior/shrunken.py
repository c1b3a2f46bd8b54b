"""Each group's estimates, averaged over the hyperparameters and any shared unknowns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from symgbic.engine.base import BLOCK, Array, stack
from symgbic.engine.family.model import Model
from symgbic.engine.posterior.draws import Draws, weighted_quantiles
from symgbic.engine.posterior.mixture import GROUP_NODES, Mixture, bend
from symgbic.engine.response.scale import Response

#: About how many (group, draw, node) terms there may be in one pass.
_TERMS = 70_000_000
#: Refining its panels multiplies a group's nodes by about this.
_REFINED = 3
#: About how many points the quantiles of all the groups may be read from.
_POINTS = 4_000_000
#: How many points are sorted at once.
_SORTED = 1 << 20
#: The tail of the widest interval. If y has no mean there, its median is reported.
WIDEST_TAIL = 0.0005


class NoMean(Exception):
    """y may have no mean in some group."""


@dataclass(frozen=True)
class Stratum:
    """The draws that have one value of the shared unknowns, and the groups' (t, r) there."""

    share: float
    totals: Array
    draws: Draws
    nodes: Draws
    response: Response
    #: The mean of ψ that is reported is this times −A′(θ).
    unit: float = 1.0

    def means(self, mean: Array) -> Array:
        """Columns of −A′(θ) as they are reported, for y as the user gave it."""
        return self.response.groups.from_origin(stack([*(self.unit * mean), 1.0]))[:-1]

    def values(self, theta: Array) -> Array:
        """The mean of each statistic, and then of each column of y."""
        flat = theta.reshape(len(theta), -1)
        mean = self.response.model.mean(flat)
        both = np.vstack([self.means(mean), self.response(flat, mean)])
        return both.reshape(-1, *theta.shape[1:])


@dataclass(frozen=True)
class Shrunken:
    """Each array has a last axis over the groups."""

    mean: Array
    #: Those of `Stratum.values`, with a first axis over the levels and, around them, two far tails.
    quantiles: Array
    #: These two are for a single stratum.
    theta: Array
    #: The posterior mean of t·θ + r A(θ), less its value at the posterior mean of θ.
    drop: Array


def shrink(model: Model, strata: Sequence[Stratum], levels: Array) -> Shrunken:
    """The levels are symmetric about a half. Many groups get fewer draws and points each."""
    count, k, response = strata[0].totals.shape[1], model.k, strata[0].response
    each = count * len(strata)
    levels = np.concatenate([[WIDEST_TAIL], levels, [1 - WIDEST_TAIL]])
    direct = len(strata) == 1 and (
        response.ordered or (model.k == 1 and response.constant is not None)
    )
    if model.k == 1:
        nodes = _REFINED * GROUP_NODES
        points = len(levels) if direct else np.clip(_POINTS // each, 64, 512)
    else:
        nodes = points = 2 ** int(np.clip(np.log2(_TERMS / each / 256), 7, 12))
    # Cells of probability that grow finer toward the tails.
    cells = (1 - np.cos(np.linspace(0, np.pi, points + 1))) / 2
    probabilities = levels if direct else (cells[1:] + cells[:-1]) / 2
    draws = 2 ** int(np.log2(np.clip(_TERMS / each / nodes, 8, 8192)))
    shapes = (k,), (len(levels), k + model.columns), (k,), ()
    found = Shrunken(*(np.zeros((*shape, count)) for shape in shapes))
    regular, block = _is_regular(model), max(_SORTED // (points * len(strata)), 1)
    for part in np.split(np.arange(count), range(block, count, block)):
        values, masses = [], []
        for seed, stratum in enumerate(strata, 1):
            mixture = Mixture(model, stratum.totals[:, part], stratum.draws.first(draws))
            theta, mean = np.empty((k, len(part), points)), np.empty((k, len(part)))
            mass = np.tile(np.diff(cells), (len(part), 1))
            for some in (
                mixture.on_panels(probabilities, not regular)
                if model.k == 1
                else mixture.on_points(int(np.log2(points)), seed)
            ):
                members, groups = some.members, part[some.members]
                if some.quantiles is None:
                    theta[:, members], mass[members] = some.theta, some.masses
                else:
                    theta[:, members] = some.quantiles
                if not regular:
                    mean[:, members] = _average(model.mean(some.theta), some.masses)
                if len(strata) == 1:
                    found.theta[:, groups] = middle = _average(some.theta, some.masses)
                    r = stratum.totals[-1, groups]
                    bends = bend(model, r[:, None], middle[:, :, None], some.theta)
                    found.drop[groups] = -r * _average(bends, some.masses)
            if regular:
                affordable = len(stratum.nodes.weights) < draws * nodes / 4
                mean = _regular_mean(mixture.totals, stratum.nodes if affordable else mixture.draws)
            found.mean[:, part] += stratum.share * stratum.means(mean)
            # A point with next to no mass may lie where nothing can be computed.
            heaviest = np.take_along_axis(theta, mass.argmax(1)[None, :, None], 2)
            values.append(stratum.values(np.where(mass > 1e-9, theta, heaviest)))
            masses.append(stratum.share * mass)
        if direct:
            quantiles = np.moveaxis(np.sort(values[0]), -1, 0)
        else:
            quantiles = mixed_quantiles(
                np.concatenate(values, -1), np.hstack(masses), levels, response
            )
        if np.isinf(quantiles[:, k:]).any() and not response.median:
            raise NoMean
        found.quantiles[:, :, part] = quantiles
    return found


def _average(values: Array, masses: Array) -> Array:
    return np.asarray(np.einsum("...ng,ng->...n", np.where(masses > 0, values, 0), masses))


def _is_regular(model: Model) -> bool:
    """Whether A falls to −∞ at each finite bound of θ, so that every posterior vanishes there."""
    reach = 1000 * np.hstack([np.eye(model.k), -np.eye(model.k)])
    bounded = ~np.tile(model.domain.unbounded_axes, 2)
    theta = stack(model.domain.from_line(np.where(reach == 0, 0.5, reach)[:, bounded])[0])
    return bool(np.isneginf(model.A(theta[:, np.isfinite(theta).all(0)])).all())


def _regular_mean(totals: Array, draws: Draws) -> Array:
    """Given (α, β) it is (α + t) / (β + r), however long the tail (Diaconis and Ylvisaker)."""
    mean, block = np.empty(totals[:-1].shape), max(BLOCK // len(draws.weights), 1)
    for first in range(0, totals.shape[1], block):
        *sums, size = totals[:, first : first + block, None] + draws.hyper[:, None]
        mean[:, first : first + block] = (sums / np.maximum(size, 0)) @ draws.weights
    return mean


def mixed_quantiles(values: Array, masses: Array, levels: Array, response: Response) -> Array:
    """Of each row, the last being y's columns. An angle's circle is cut opposite its mean."""
    found = []
    for j, row in enumerate(values, response.model.columns - len(values)):
        if response.model.angles and j in response.cycles:
            start, period = response.cycles[j]
            resultant = (masses * np.exp(2j * np.pi * row / period)).sum(1, keepdims=True)
            cut = period * (np.angle(resultant) / (2 * np.pi) - 0.5)
            ends = weighted_quantiles(cut + (row - cut) % period, masses, levels)
            found.append(ends - period * ((ends[len(levels) // 2] - start) // period))
        else:
            ends = weighted_quantiles(row, masses, levels)
            lost = (masses * np.isnan(row)).sum(1) > WIDEST_TAIL
            whole = j >= 0 and response.median and response.model.discrete
            found.append(np.where(lost, np.nan, ends.round() if whole else ends))
    return np.stack(found, 1)
