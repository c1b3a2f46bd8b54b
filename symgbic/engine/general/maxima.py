"""Global maxima of likelihoods that, like Cauchy's, can have a local one near every row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symgbic.engine.base import Array, Components, log_det, ragged_range, stack
from symgbic.engine.general.row_sums import RowSums
from symgbic.engine.integrate.integral import Frame
from symgbic.engine.integrate.mode import find_mode
from symgbic.engine.integrate.peaks import PeakSet
from symgbic.engine.numerics.region import Region
from symgbic.engine.solve.ascent import Derivatives, Ending, ascend

#: How many of a group's rows propose a start: at first, and once it has shown several peaks.
_PROPOSALS = (24, 1024)
#: In nats. Under this much noise the search takes differences wide enough to span a kink.
KINK_NOISE = 1e-3
#: The search stops within a nat of the top, so on a power of the likelihood it gets nearer: near
#: enough for Newton's method with the first, and with the second where that method fails.
_POWERS = 1e4, 1e9
#: From so near, Newton's method needs fewer steps than this.
_NEWTON_STEPS = 8
#: A row's mode is only a proposal, so its search is short. It is made twice, to renew the frame.
_PROPOSAL_STEPS = 12
#: Both sides of 0 on the line, which a symmetric likelihood would never leave.
OFF_CENTRE = (0.7, -0.6)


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

    def __call__(self, u: list[Array], groups: Array) -> tuple[Array, float]:
        return self.at(self.region.from_line(u)[0], groups), self.roughness

    @cached_property
    def roughness(self) -> float:
        """A kink is passed off as noise, so that the search takes differences across it."""
        return 0.0 if all(part.term.slopes for part in self.parts) else KINK_NOISE

    def at(self, theta: Components, groups: Array) -> Array:
        return np.sum([part.value(theta, groups) for part in self.parts], axis=0)

    @cached_property
    def peaks(self) -> PeakSet:
        d, groups = len(self.region.order), np.arange(len(self.parts[0].counts))
        starts = np.tile(OFF_CENTRE, (d, len(groups)))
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

        def along(u: list[Array], rows: Array) -> tuple[Array, float]:
            return alone(moved(u[0], place[rows]), rows)

        width = np.abs(best.root[axis, axis] * np.sqrt(counts))[place]
        modes = Frame.around(best.centre[[axis]][:, place], width)
        for _ in range(2):
            modes = find_mode(along, modes, _PROPOSAL_STEPS)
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
        frame = self._sharpened(self.peaks.frame, owner, _POWERS[0])
        theta = stack(self.region.from_line(frame.centre)[0])
        volume, regular = np.full(len(owner), np.nan), np.zeros(len(owner), bool)
        if not self.roughness:
            solved, volume, regular = self._newton(theta, owner)
            theta = np.where(regular, solved, theta)
        if len(rest := np.flatnonzero(~regular)):
            further = self._sharpened(frame[rest], owner[rest], _POWERS[1])
            ends = stack(self.region.from_line(self.region.resolved(further.centre))[0])
            higher = self.at(ends, owner[rest]) > self.at(theta[:, rest], owner[rest])
            theta[:, rest[higher]] = ends[:, higher]
        value = self.at(theta, owner)
        best = np.lexsort((-value - 1e-9 * regular, owner))[self.peaks.first]
        return Maximum(theta[:, best], value[best], volume[best], regular[best])

    def _sharpened(self, frame: Frame, owner: Array, power: float) -> Frame:
        def raised(u: list[Array], members: Array) -> tuple[Array, float]:
            return power * self(u, owner[members])[0], 0.0

        return find_mode(raised, Frame(frame.centre, frame.root / 100), 40)

    def _newton(self, theta: Array, owner: Array) -> tuple[Array, Array, Array]:
        """The zero of the score, the log determinant there, and whether it is a true maximum."""
        d = len(theta)

        def objective(points: Array, members: Array) -> tuple[Array, Array, Derivatives]:
            at, groups = points.T, owner[members]

            def derivatives() -> tuple[Array, Array]:
                slopes = np.sum([part.slopes(at, groups) for part in self.parts], axis=0).T
                return slopes[:, :d], slopes[:, d:].reshape(-1, d, d)

            value = np.where(self.region.contains(at), self.at(at, groups), -np.inf)
            # The start is this near the top already, so a smaller fall is only rounding.
            return value, 1 / _POWERS[0] + 1e-13 * np.abs(value), derivatives

        found = ascend(objective, theta.T, trials=_NEWTON_STEPS)
        volume = log_det(found.information.transpose(1, 2, 0))
        return found.point.T, volume, found.ending == Ending.MAXIMUM
