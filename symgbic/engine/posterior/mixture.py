"""A group's posterior of θ: a mixture, over draws of (α, β), of conjugate posteriors.

A group has one set of nodes in θ. The conjugate posterior of each draw is normalised on them,
so no normalising constant is needed and any family is served alike. One that is narrower than
the nodes' spacing puts its mass on the nearest, and so draws finer nodes toward itself.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from symgbic.engine.base import BLOCK, EPS, Array, ConvergenceError, cholesky, dot, stack
from symgbic.engine.family.conjugate import prior_frame
from symgbic.engine.family.likelihood import divergence
from symgbic.engine.family.model import Model
from symgbic.engine.integrate.dirichlet import log_dirichlet
from symgbic.engine.integrate.integral import Frame
from symgbic.engine.integrate.sobol import sobol_cube, stretched_normal
from symgbic.engine.marginals.labels import by_label
from symgbic.engine.posterior.draws import Draws
from symgbic.engine.response.panels import (
    panel_errors,
    panel_nodes,
    panel_quantiles,
    split_panels,
)

#: The first panels, in t for z = sinh t. The outermost hold a prior with almost no information.
_GROUP_EDGES = np.array([[-22, -3.3, -2.1, -1.2, 0, 1.2, 2.1, 3.3, 22]])
GROUP_NODES = panel_nodes(_GROUP_EDGES)[0].size
#: A panel's error estimate. Its share of the distribution function is right to a fifth of this.
_GROUP_TOLERANCE = 1e-3
#: Cut in three this often, a panel is as narrow as rounding allows.
_GROUP_ROUNDS = 36
#: At most this many panels are cut in a round.
_GROUP_CUTS = 4
#: The nodes are placed with this many draws before all are used.
_PILOT_DRAWS = 128
#: A term beyond this could overflow once it is multiplied by a hyperparameter.
_VAST = 1e250
_LOST = "A group's posterior could not be located: it is narrower than floating point can show."


@dataclass(frozen=True)
class GroupNodes:
    """Some groups' posteriors, with axes over the groups and their nodes last."""

    members: Array
    theta: Array
    masses: Array
    #: For one parameter: θ at the probabilities that were asked for.
    quantiles: Array | None = None


class Mixture:
    def __init__(self, model: Model, totals: Array, draws: Draws, strict: bool = True) -> None:
        """Unless `strict`, a posterior that is poorly resolved is used as it is."""
        self.model, self.totals, self.draws, self.strict = model, totals, draws, strict
        self.pilot = draws.first(_PILOT_DRAWS) if len(draws.weights) > 2 * _PILOT_DRAWS else draws
        self.typical = draws.hyper[:, [np.argsort(draws.hyper[-1])[len(draws.weights) // 2]]]
        if not (model.dirichlet and model.k > 2):
            self.frame = prior_frame(model, self.typical + totals)

    def _blocks(self, nodes: int) -> Iterator[Array]:
        count, block = self.totals.shape[1], max(2 * BLOCK // nodes, 1)
        return (np.arange(first, min(first + block, count)) for first in range(0, count, block))

    def on_panels(self, levels: Array, with_mean: bool) -> Iterator[GroupNodes]:
        """For one parameter. `with_mean` makes the panels follow the tail of the mean too."""
        first = _GROUP_EDGES
        for block in self._blocks(GROUP_NODES):
            work = [(block, first, self.pilot, _GROUP_ROUNDS)]
            while work:
                part, edges, draws, rounds = work.pop()
                t, log_weight = panel_nodes(edges)
                theta, log_jacobian = self._at(part, t)
                log_weight = log_weight + np.log(np.cosh(t)) + log_jacobian
                masses = self._masses(part, theta, log_weight, draws, with_mean)
                errors = panel_errors(masses)
                if with_mean:
                    size = np.where(masses > 0, masses * np.abs(self.model.mean(theta)[0]), 0)
                    errors = np.fmax(errors, panel_errors(size) / size.sum(1, keepdims=True))
                # The few draws of the pilot leave bumps that are not worth following.
                failing = (errors > _GROUP_TOLERANCE * (1 if draws is self.draws else 5)).sum(1)
                worst = np.inf if rounds else 20 * _GROUP_TOLERANCE
                if self.strict and not (masses.any(1).all() and (errors < worst).all()):
                    raise ConvergenceError(_LOST)
                rough = (failing > 0) & (rounds > 0)
                edges = np.broadcast_to(edges, (len(part), edges.shape[1]))
                if rough.any():
                    finer = split_panels(
                        edges[rough], errors[rough], min(int(failing.max()), _GROUP_CUTS)
                    )
                    work.append((part[rough], finer, draws, rounds - 1))
                    part, edges, theta, masses = (
                        part[~rough], edges[~rough], theta[:, ~rough], masses[~rough]
                    )  # fmt: skip
                if len(part) and draws is not self.draws:
                    work.append((part, edges, self.draws, rounds))
                elif len(part):
                    if block[0] == 0 and 2 * len(part) > len(block):
                        # Groups share their draws, so the panels that most need suit later blocks.
                        first = edges[:1]
                    own = levels if levels.ndim == 1 else levels[part]
                    ends = self._at(part, panel_quantiles(edges, masses, own))[0]
                    yield GroupNodes(part, theta, masses, ends)

    def _at(self, part: Array, t: Array) -> tuple[Array, Array]:
        line = self.frame.centre[0, part, None] + self.frame.root[0, 0, part, None] * np.sinh(t)
        theta, log_jacobian = self.model.domain.from_line([line])
        return theta[0][None], log_jacobian

    def on_points(self, power: int, seed: int) -> Iterator[GroupNodes]:
        """For several parameters: 2^power Sobol points, in a frame that is fitted to each group."""
        if self.model.dirichlet and self.model.k > 2:
            yield from self._on_shares(power, seed)
            return
        z, log_weight = stretched_normal(sobol_cube(self.model.k, power, seed).T)

        def at(part: Array, draws: Draws) -> GroupNodes:
            centre, root = self.frame.centre[:, part], self.frame.root[:, :, part]
            line = centre[:, :, None] + np.einsum("ijn,jg->ing", root, z)
            points, log_jacobian = self.model.domain.from_line(line)
            theta = stack(points)
            return GroupNodes(
                part, theta, self._masses(part, theta, log_jacobian + log_weight, draws)
            )

        for part in self._blocks(len(log_weight)):
            pending = part
            for _ in range(_GROUP_ROUNDS):
                nodes = at(pending, self.pilot)
                if not len(pending := pending[~_refit(self.frame, pending, z, nodes.masses)]):
                    break
            if self.pilot is not self.draws or len(nodes.members) < len(part):
                nodes = at(part, self.draws)
            # A frame may swing between a peak and a long tail, and serve well all the same.
            if self.strict and not (nodes.masses.any(1).all() and nodes.masses.max() < 0.5):
                raise ConvergenceError(_LOST)
            yield nodes

    def _on_shares(self, power: int, seed: int) -> Iterator[GroupNodes]:
        """No frame would fit many shares. Each point is drawn exactly, given one draw of (α, β)."""
        cube = sobol_cube(2 * len(self.totals), power, seed).T[:, None]
        # Shuffled, so that these points are independent of those that gave the draws.
        turns = (rng := np.random.default_rng(seed)).permutation(2**power) % len(self.draws.weights)
        weights = self.draws.weights[turns] / self.draws.weights[turns].sum()
        prior = by_label(self.draws.hyper)[:, None, turns]
        for part in self._blocks(cube.size // 2):
            logs = log_dirichlet(prior + by_label(self.totals[:, part, None]), cube, rng)
            yield GroupNodes(part, logs[:-1] - logs[-1], np.tile(weights, (len(part), 1)))

    def _masses(
        self, part: Array, theta: Array, log_weight: Array, draws: Draws, far: bool = False
    ) -> Array:
        """Each node's posterior probability. Those in the `far` tails may be asked for too."""
        model, totals = self.model, self.totals[:, part, None]
        # Measured from the middle, the terms keep their digits with huge counts.
        middle = stack(model.domain.from_line(self.frame.centre[:, part, None])[0])
        size = totals[-1] + self.typical[-1]
        step = theta - middle
        rise = -dot(model.mean(middle), step) - bend(model, size, middle, theta)
        statistics = stack([*step, rise, dot(totals, [*step, rise]) + log_weight])
        lost = ~((np.abs(statistics).sum(0) < _VAST) & model.domain.contains(theta))
        statistics[:, lost] = np.append(np.zeros(model.k + 1), -_VAST)[:, None]
        # Single precision is several times as fast, but does not reach as far into the tails.
        kind, floor = (np.float64, -200) if far else (np.float32, -70)
        hyper, ones = stack([*draws.hyper, 1.0]).T, np.ones(rise.shape[1], kind)
        masses, count = np.zeros(rise.shape), max(2 * BLOCK // len(ones), 1)
        block, weights = max(count // len(hyper), 1), draws.weights.astype(kind)
        for first in range(0, len(part), block):
            rows = slice(first, first + block)
            for some in (slice(j, j + count) for j in range(0, len(hyper), count)):
                # The longer of the draws and the nodes lies last in memory, for long inner loops.
                if len(hyper) < len(ones):
                    terms = (hyper[some] @ statistics[:, rows].swapaxes(0, 1)).mT
                else:
                    terms = statistics[:, rows].transpose(1, 2, 0) @ hyper[some].T
                terms -= terms.max(1, keepdims=True)
                # The floor keeps exp clear of its slow path for underflow.
                terms = np.maximum(terms, floor, dtype=kind)
                np.exp(terms, out=terms)
                masses[rows] += np.matvec(terms, weights[some] / (ones @ terms))
        masses[lost] = 0
        masses[masses < math.exp(floor + 15)] = 0
        # A mean far from 0 needs masses that add up to 1 in every digit.
        return masses / np.maximum(masses.sum(1, keepdims=True), 1e-300)


def bend(model: Model, size: Array, start: Array, end: Array) -> Array:
    """The divergence, with care only where rounding would show once it is multiplied by `size`."""
    at_start = model.A(start)
    if EPS * np.abs(size * at_start).max() < 1e-6:
        return np.asarray(at_start - model.A(end) - dot(model.mean(start), end - start))
    return divergence(model, start, end)


def _refit(frame: Frame, part: Array, z: Array, masses: Array) -> Array:
    """Move the frames onto the posteriors just found, and say which were there already."""
    mean = z @ masses.T
    second = (z * z[:, None]) @ masses.T - mean * mean[:, None]
    root = cholesky(second + 1e-3 * np.eye(len(z))[:, :, None])
    spread = np.einsum("jjn->jn", root)
    frame.centre[:, part] += (frame.root[:, :, part] * mean).sum(1)
    frame.root[:, :, part] = np.einsum("ijn,jkn->ikn", frame.root[:, :, part], root)
    return np.asarray(((np.abs(mean) < 0.7) & (spread > 0.6) & (spread < 1.5)).all(0))
