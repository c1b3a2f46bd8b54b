"""Global maxima of likelihoods that, like Cauchy's, can have a local one near every row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from symgbic.engine.base import EPS, Array, dot, inverse_root, log_det, ragged_range, solve, stack
from symgbic.engine.general.row_sums import RowSums
from symgbic.engine.integrate.integral import Frame
from symgbic.engine.integrate.mode import find_mode
from symgbic.engine.integrate.peaks import PeakSet
from symgbic.engine.numerics.region import Region

#: How many of a group's rows propose a start: at first, and once it has shown several peaks.
_PROPOSALS = (24, 1024)
KINK_NOISE = 1e-3


@dataclass(frozen=True)
class Maximum:
    """For each group. Where it is not `regular`, θ is merely the best point that was reached."""

    theta: Array
    value: Array
    log_det_information: Array
    #: θ is inside the domain, with a zero score and positive definite information.
    regular: Array


@dataclass(frozen=True, eq=False)
class Surface:
    """Each group's log-likelihood over the line's image of `region`: the sum over `parts`."""

    parts: list[RowSums]
    region: Region

    def __call__(self, u: list[Array], groups: Array) -> tuple[Array, Any]:
        return self.at(self.region.from_line(u)[0], groups), self.roughness

    @cached_property
    def roughness(self) -> float:
        """A kink is passed off as noise, so that the search takes differences across it."""
        return 0.0 if all(part.term.slopes for part in self.parts) else KINK_NOISE

    def at(self, theta: Any, groups: Array) -> Any:
        return sum(part.value(theta, groups) for part in self.parts)

    @cached_property
    def peaks(self) -> PeakSet:
        d, groups = len(self.region.order), np.arange(len(self.parts[0].counts))
        # Both sides of 0, which a symmetric likelihood would never leave.
        starts = np.tile([0.7, -0.6], (d, len(groups)))
        peaks = PeakSet.search(self, Frame.around(starts), np.repeat(groups, 2))
        rows = np.max([part.counts for part in self.parts], axis=0)
        groups = groups[rows > 1]
        for limit in _PROPOSALS:
            if not len(groups):
                break
            best = peaks.frame[peaks.first[groups]]
            proposed = [
                self._proposals(part, best, groups, axis, limit)
                for part in self.parts
                for axis in range(d)
            ]
            frames, owners = zip((peaks.frame, peaks.owner), *proposed, strict=True)
            peaks = PeakSet.search(self, Frame.joined(list(frames)), np.concatenate(owners))
            groups = np.flatnonzero((peaks.counts > 1) & ((rows > limit) | (d > 1)))
        return peaks

    def _proposals(
        self, part: RowSums, best: Frame, groups: Array, axis: int, limit: int
    ) -> tuple[Frame, Array]:
        """Along one axis through `best`: the single rows' modes at which the group's sum peaks."""
        counts = part.counts[groups]
        taken = np.minimum(counts, limit)
        place, rank = ragged_range(taken)
        spaced = rank * (counts - 1)[place] // np.maximum(taken - 1, 1)[place]
        alone = Surface([part.singly(part.starts[groups][place] + spaced)], self.region)

        def moved(x: Array, places: Array) -> list[Array]:
            return [x if j == axis else line[places] for j, line in enumerate(best.centre)]

        def along(u: list[Array], rows: Array) -> tuple[Array, Any]:
            return alone(moved(u[0], place[rows]), rows)

        width = np.abs(best.root[axis, axis] * np.sqrt(counts))[place]
        modes = Frame.around(best.centre[[axis]][:, place], width)
        for _ in range(2):
            modes = find_mode(along, modes, 12)
        x = modes.centre[0, np.lexsort((modes.centre[0], place))]
        # A valley between two modes shows at their midpoint.
        x, place = np.repeat(x, 2), np.repeat(place, 2)
        x[1:-1:2] = np.where(np.diff(place[::2]), x[1:-1:2], (x[:-2:2] + x[2::2]) / 2)
        heights = self(moved(x, place), groups[place])[0]
        edge, rises = np.diff(place) != 0, np.diff(heights) > 0
        top = np.append(True, edge | rises) & np.append(edge | ~rises, True)
        starts = Frame(stack(moved(x[top], place[top])), best.root[:, :, place[top]])
        return starts, groups[place[top]]

    @cached_property
    def maximum(self) -> Maximum:
        owner = self.peaks.owner
        frame = self._sharpened(self.peaks.frame, owner, 1e4)
        theta = stack(self.region.from_line(frame.centre)[0])
        volume, regular = np.full(len(owner), np.nan), np.zeros(len(owner), bool)
        if not self.roughness:
            solved, volume, regular = self._newton(theta, owner)
            theta = np.where(regular, solved, theta)
        if len(rest := np.flatnonzero(~regular)):
            further = self._sharpened(frame[rest], owner[rest], 1e9)
            ends = stack(self.region.from_line(self.region.resolved(further.centre))[0])
            higher = self.at(ends, owner[rest]) > self.at(theta[:, rest], owner[rest])
            theta[:, rest[higher]] = ends[:, higher]
        value = self.at(theta, owner)
        best = np.lexsort((-value - 1e-9 * regular, owner))[self.peaks.first]
        return Maximum(theta[:, best], value[best], volume[best], regular[best])

    def _sharpened(self, frame: Frame, owner: Array, power: float) -> Frame:
        """The search stops within a nat of the top, so a power of the likelihood gets nearer."""

        def raised(u: list[Array], members: Array) -> tuple[Array, Any]:
            return power * self(u, owner[members])[0], 0.0

        return find_mode(raised, Frame(frame.centre, frame.root / 100), 40)

    def _newton(self, theta: Array, owner: Array) -> tuple[Array, Array, Array]:
        """The zero of the score, the log determinant there, and whether it is a true maximum."""
        d = len(theta)
        for _ in range(5):
            slopes = np.sum([part.slopes(theta, owner) for part in self.parts], axis=0)
            score, information = slopes[:d], slopes[d:].reshape(d, d, -1)
            step = solve(information, score)
            theta = theta + step
        root = inverse_root(information)
        still = (dot(step, score) < 1e-12) | (np.abs(step) <= 8 * EPS * np.abs(theta)).all(0)
        # On a plateau the score rounds to zero, but the likelihood does not fall on both sides.
        around = theta[:, None] + np.concatenate([root, -root], axis=1)
        falls = self.at(around, owner) < self.at(theta, owner) - 1e-4
        falls |= ~self.region.contains(around)
        volume = log_det(information)
        regular = still & falls.all(0) & self.region.contains(theta) & np.isfinite(volume)
        return theta, volume, regular
