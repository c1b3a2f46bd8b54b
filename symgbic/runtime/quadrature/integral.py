"""What the rules share. Each integrates many peaked functions over ℝᵈ at once, on the log scale."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from symgbic.runtime.base import BLOCK, Array, stack

#: (u, members) → (log f, its absolute error). The last axis of each u_j runs over `members`,
#: the indices of the batch's integrals that are being worked on.
Integrand = Callable[[list[Array], Array], tuple[Array, Any]]


@dataclass
class Frame:
    """u = centre + root · z for each member, with shapes (d, n) and (d, d, n)."""

    centre: Array
    root: Array
    #: log f near the centre, once a search has been there.
    height: Any = None

    @staticmethod
    def around(centre: Array, scale: Any = 1.0) -> "Frame":
        return Frame(centre, np.eye(len(centre))[:, :, None] * np.broadcast_to(scale, centre.shape))

    def triangular(self) -> "Frame":
        """The same covariance with a lower triangular root, by Gram–Schmidt on the rows."""
        if len(self.root) == 1:
            return Frame(self.centre, np.abs(self.root), self.height)
        lower, rows = np.zeros_like(self.root), self.root.copy()
        for j in range(len(rows)):
            lower[j, j] = np.sqrt((rows[j] * rows[j]).sum(0))
            for i in range(j + 1, len(rows)):
                lower[i, j] = (rows[i] * rows[j]).sum(0) / lower[j, j]
                rows[i] -= rows[j] * (lower[i, j] / lower[j, j])
        return Frame(self.centre, lower, self.height)

    @property
    def log_volume(self) -> Array:
        """The log determinant of a triangular root."""
        return np.log(np.einsum("jjn->jn", self.root)).sum(0)


class Integral:
    """Each member's log integral, with the rule's error and the error carried in by f.

    A rule works on some of the members, and overwrites what an earlier one found for them.
    """

    def __init__(self, f: Integrand, frame: Frame, keep_nodes: bool = False) -> None:
        self.f, self.frame = f, frame.triangular()
        self.log_volume = self.frame.log_volume
        self.value, self.error, self.noise = np.full((3, len(self.log_volume)), np.nan)
        self.batches: list[tuple[Array, list[Array], Array]] | None = [] if keep_nodes else None

    def apply(
        self, members: Array, z: list[Array], log_weight: Array
    ) -> Iterator[tuple[slice, Array]]:
        """Sum over the nodes z, and yield each block of members with its nodes' shares."""
        block = max(BLOCK // log_weight.size, 1)
        for first in range(0, len(members), block):
            part = members[first : first + block]
            centre, root = self.frame.centre[:, part], self.frame.root[:, :, part]
            # On a tensor grid u_j varies along the first j axes only, and costs less.
            u = [sum((root[j, i] * z[i] for i in range(j + 1)), centre[j]) for j in range(len(z))]
            values, noise = self.f(u, part)
            values = values + log_weight
            flat = np.fmax(values, -np.inf, out=values).reshape(-1, len(part))
            peak = np.maximum(flat.max(0), -1e300)
            flat -= peak
            total = np.exp(flat, out=flat).sum(0)
            flat /= total
            self.value[part] = np.log(total) + peak + self.log_volume[part]
            weights = flat.reshape(values.shape)
            if np.ndim(noise) == weights.ndim:
                # A node with no weight may have an infinite error.
                noise = np.fmax(weights * noise, 0).reshape(flat.shape).sum(0)
            self.noise[part] = noise
            if self.batches is not None:
                self.batches.append((part, u, weights))
            yield slice(first, first + block), weights

    def failing(self, members: Array, tolerance: Array) -> Array:
        """Which of these members a better rule could help."""
        return self.error[members] > np.maximum(tolerance[members], self.noise[members])

    def nodes(self, member: int = 0) -> tuple[Array, Array]:
        """One member's last nodes, as columns, and their shares of its integral."""
        for part, u, weights in reversed(self.batches or []):
            for place in np.flatnonzero(part == member):
                shares = weights[..., place]
                points = stack([*(each[..., place] for each in u), shares])[:-1]
                return points[:, shares > 0], shares[shares > 0]
        return self.frame.centre[:, [member]], np.ones(1)


def tensor_grid(axes: list[tuple[Array, ...]]) -> tuple[list[Array], Array]:
    """Nodes and log weights, from each axis's own, with a last axis for the members."""
    shapes = [(-1,) + (1,) * (len(axes) - j) for j in range(len(axes))]
    z, parts = (
        [axis[j].reshape(shape) for axis, shape in zip(axes, shapes, strict=True)] for j in (0, 1)
    )
    return z, sum(parts[1:], parts[0])
