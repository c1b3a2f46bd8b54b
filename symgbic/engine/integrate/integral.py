"""Many log integrals over ℝᵈ at once, and what the rules that compute them share."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from symgbic.engine.base import BLOCK, Array, Numbers, stack
from symgbic.engine.integrate.nodes import LEAST_NOISE, Integrand, Nodes, log_total

#: It works on the given members, and records what it finds in the integral.
Rule = Callable[["Integral", Array], None]

#: The relative error allowed for in Laplace's value, which a plateau or a cliff can put far out.
LAPLACE_ERROR = 30.0
#: A rule whose error is larger has not seen the peak, and its estimate of the error means little.
LOOSEST = 0.01
#: Refined values shift the shares, which decide what else to refine.
_REFINEMENTS = 3


@dataclass
class Frame:
    """u = centre + root · z for each member, with shapes (d, n) and (d, d, n)."""

    centre: Array
    root: Array
    #: log f near the centre, once a search has been there.
    height: Any = None

    @staticmethod
    def around(centre: Array, scale: Numbers = 1.0) -> Frame:
        return Frame(centre, np.eye(len(centre))[:, :, None] * np.broadcast_to(scale, centre.shape))

    @staticmethod
    def joined(frames: Sequence[Frame]) -> Frame:
        centres, roots = [f.centre for f in frames], [f.root for f in frames]
        return Frame(np.concatenate(centres, axis=-1), np.concatenate(roots, axis=-1))

    def __getitem__(self, chosen: Array) -> Frame:
        height = None if self.height is None else self.height[chosen]
        return Frame(self.centre[:, chosen], self.root[:, :, chosen], height)

    def triangular(self) -> Frame:
        """The same covariance with a lower triangular root, by Gram–Schmidt on the rows."""
        if len(self.root) == 1:
            return Frame(self.centre.copy(), np.abs(self.root), self.height)
        lower, rows = np.zeros_like(self.root), self.root.copy()
        for j in range(len(rows)):
            lower[j, j] = np.sqrt((rows[j] * rows[j]).sum(0))
            for i in range(j + 1, len(rows)):
                lower[i, j] = (rows[i] * rows[j]).sum(0) / lower[j, j]
                rows[i] -= rows[j] * (lower[i, j] / lower[j, j])
        return Frame(self.centre.copy(), lower, self.height)

    @property
    def log_volume(self) -> Array:
        """The log determinant of a triangular root."""
        return np.asarray(np.log(np.einsum("jjn->jn", self.root)).sum(0))

    @property
    def laplace(self) -> Array:
        """Laplace's value for the log integral, given a triangular root."""
        gaussian = len(self.centre) * math.log(2 * math.pi) / 2
        return np.asarray(np.fmax(self.height + self.log_volume + gaussian, -np.inf))


class Integral:
    """Each member's log integral, with the rule's error and the `noise` carried in by f.

    Until a rule has done better, a member that has been searched has Laplace's value.
    """

    def __init__(
        self,
        f: Integrand,
        frame: Frame,
        tolerance: Numbers,
        costly: bool = False,
        keep_nodes: bool = False,
    ) -> None:
        self.f, self.frame, self.costly = f, frame.triangular(), costly
        self.tolerance = np.full(frame.centre.shape[1], tolerance)
        self.value, self.error, self.noise = np.zeros((3, len(self.tolerance)))
        if frame.height is None:
            self.value[:], self.error[:] = np.nan, np.inf
        else:
            self.value[:] = self.frame.laplace
            self.error[self.value > -np.inf] = LAPLACE_ERROR
        #: For each member, what gives the nodes of its present value.
        self.sources = np.full(len(self.tolerance), None) if keep_nodes else None

    def settle(self, rules: Sequence[Rule], members: Array | None = None) -> Integral:
        """Try each rule on the members that still miss their tolerance, and keep the best."""
        members = np.arange(len(self.value)) if members is None else members
        state = [self.value, self.error, self.noise]
        state += [] if self.sources is None else [self.sources]
        for rule in rules:
            if not len(members := members[self.failing(members)]):
                break
            before = [part[members] for part in state]
            rule(self, members)
            better = self.error[members] + self.noise[members] <= before[1] + before[2]
            worse = ~(better & (self.value[members] > -np.inf)) & (before[0] > -np.inf)
            if worse.any():
                for part, old in zip(state, before, strict=True):
                    part[members[worse]] = old[worse]
        return self

    def failing(self, members: Array) -> Array:
        """Which of these members a better rule could help."""
        noise = np.fmax(self.noise[members], LEAST_NOISE * np.abs(self.value[members]))
        return np.asarray(self.error[members] > np.fmax(self.tolerance[members], noise))

    def apply(
        self, members: Array, z: list[Array], log_weight: Array
    ) -> Iterator[tuple[slice, Array]]:
        """Sum over the nodes z, and yield each block of members with its nodes' shares."""
        block, log_volume = max(BLOCK // log_weight.size, 1), self.frame.log_volume
        for first in range(0, len(members), block):
            part = members[first : first + block]
            centre, root = self.frame.centre[:, part], self.frame.root[:, :, part]
            # On a tensor grid u_j varies along the first j axes only, and costs less.
            u = [sum((root[j, i] * z[i] for i in range(j + 1)), centre[j]) for j in range(len(z))]
            values, noise = self._refined(u, part, log_weight) if self.costly else self.f(u, part)
            total, shares = log_total(values + log_weight)
            self.value[part] = total + log_volume[part]
            # A node with no weight may have an infinite error.
            self.noise[part] = np.fmax(shares * noise, 0).reshape(-1, len(part)).sum(0)
            if self.sources is not None:
                self.sources[part] = [partial(_nodes_at, u, shares, j) for j in range(len(part))]
            yield slice(first, first + block), shares

    def _refined(self, u: list[Array], part: Array, log_weight: Array) -> tuple[Array, Array]:
        """A costly f, to no more digits at each node than its share of the integral calls for."""
        values, noise = stack([*self.f(u, part), log_weight])[:2]
        allowed, asked = self.tolerance[part] / 2, np.full(values.shape, np.inf)
        for _ in range(_REFINEMENTS):
            shares = log_total(values + log_weight)[1]
            lost = np.fmax(shares * noise, 0).reshape(-1, len(part))
            rivals = (lost > allowed / len(lost)).sum(0)
            wanted = allowed / (2 * rivals * shares)
            due = (noise > wanted) & (wanted < asked / 2) & (lost.sum(0) > allowed)
            if not due.any():
                break
            *nodes, members = (np.broadcast_to(x, due.shape)[due] for x in (*u, part))
            asked[due] = wanted[due]
            values[due], noise[due] = self.f(nodes, members, wanted[due])
        return values, noise

    def nodes(self, member: int = 0) -> Nodes:
        assert self.sources is not None
        source = self.sources[member]
        return source() if source else (self.frame.centre[:, [member]], np.ones(1))


def _nodes_at(u: list[Array], shares: Array, place: int) -> Nodes:
    shares = shares[..., place]
    points = stack([*(each[..., place] for each in u), shares])[:-1]
    return points[:, shares > 0], shares[shares > 0]


def tensor_grid(axes: Sequence[tuple[Array, ...]]) -> tuple[list[Array], Array]:
    """Nodes and log weights, from each axis's own, with a last axis for the members."""
    shapes = [(-1,) + (1,) * (len(axes) - j) for j in range(len(axes))]
    z, parts = (
        [axis[j].reshape(shape) for axis, shape in zip(axes, shapes, strict=True)] for j in (0, 1)
    )
    return z, sum(parts[1:], parts[0])
