"""Functions that may have several peaks, and their integrals, one peak at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from symgbic.engine.base import Array, Components, Estimate, Numbers, ragged_range
from symgbic.engine.integrate.integral import LAPLACE_ERROR, LOOSEST, Frame, Integral, Rule
from symgbic.engine.integrate.mode import find_mode
from symgbic.engine.integrate.nodes import Cubature, Integrand

_MOST_PEAKS = 32
#: A peak this many nats below the highest is dropped.
_PEAK_DEPTH = 60.0
#: The degrees of freedom of the Student kernels that share a function out among its peaks.
_SHARE_TAILS = 6


def squared_distance(frame: Frame, u: Components) -> Any:
    """|z|², in a triangular frame."""
    z: list[Array] = []
    for j, row in enumerate(frame.root):
        z.append((u[j] - frame.centre[j] - sum(row[i] * z[i] for i in range(j))) / row[j])
    return sum(each * each for each in z)


@dataclass(frozen=True, eq=False)
class PeakSet:
    """The peaks of a batch of functions, function by function, the highest first."""

    frame: Frame
    #: The function that each peak belongs to. Every function has at least one.
    owner: Array

    @staticmethod
    def search(f: Integrand, starts: Frame, owner: Array, steps: int = 80) -> PeakSet:
        """Climb from each start, and keep the distinct peaks."""
        found = find_mode(lambda u, members: f(u, owner[members]), starts, steps).triangular()
        if len(owner) == 1:
            return PeakSet(found, owner)
        pending, kept = np.lexsort((-found.height, owner)), list[Array]()
        while len(pending) and len(kept) < _MOST_PEAKS:
            leads = np.diff(owner[pending], prepend=-1) != 0
            kept.append(pending[leads])
            ours, best = found[pending], found[kept[-1][np.cumsum(leads) - 1]]
            apart = np.maximum(
                squared_distance(best, ours.centre), squared_distance(ours, best.centre)
            )
            pending = pending[~leads & (apart > 4) & (ours.height > best.height - _PEAK_DEPTH)]
        chosen = np.concatenate(kept)
        chosen = chosen[np.argsort(owner[chosen], kind="stable")]
        return PeakSet(found[chosen], owner[chosen])

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.owner)

    @cached_property
    def first(self) -> Array:
        """Each function's highest peak."""
        return np.asarray(np.cumsum(self.counts) - self.counts)

    def of(self, owners: Array) -> tuple[Array, Array]:
        """The peaks of these functions, and each one's place in `owners`."""
        place, rank = ragged_range(self.counts[owners])
        return self.first[owners][place] + rank, place

    def log_share(self, u: Components, peaks: Array) -> Numbers:
        """The part of its function that each of these peaks answers for. The parts add to 1."""
        counts, first = self.counts[self.owner[peaks]], self.first[self.owner[peaks]]
        if counts.max() == 1:
            return 0.0

        def kernel(chosen: Array) -> Array:
            frame = self.frame[chosen]
            spread = np.log1p(squared_distance(frame, u) / _SHARE_TAILS)
            return np.asarray(-frame.log_volume - (_SHARE_TAILS + len(u)) / 2 * spread)

        own = kernel(peaks)
        ratios = (
            np.exp(kernel(first + np.minimum(j, counts - 1)) - own) * (j < counts)
            for j in range(counts.max())
        )
        return -np.log(sum(ratios))

    def shared_out(self, f: Integrand) -> Integrand:
        """f's parts, as a batch with a member for each peak."""

        def part(u: list[Array], peaks: Array, *tolerance: Array) -> tuple[Array, Any]:
            value, noise = f(u, self.owner[peaks], *tolerance)
            return value + self.log_share(u, peaks), noise

        return part if len(self.owner) > len(self.counts) else f

    def integral(
        self, f: Integrand, tolerance: Array, costly: bool = False, keep_nodes: bool = False
    ) -> Integral:
        """With a member for each peak. A minor peak needs fewer digits."""
        integral = Integral(self.shared_out(f), self.frame, 0.0, costly, keep_nodes)
        below = np.maximum.reduceat(integral.value, self.first)[self.owner] - integral.value
        slack = np.fmax(np.exp(below) / LAPLACE_ERROR, 1)
        integral.tolerance = np.fmin((tolerance / self.counts)[self.owner] * slack, LOOSEST)
        return integral


def add_parts(values: Array, errors: Array, owner: Array) -> tuple[Array, Array]:
    """The log of each owner's total, and its error. `owner` runs 0, 0, 1, 2, 2, ..."""
    if len(owner) == owner[-1] + 1:
        return values, errors
    total = np.logaddexp.reduceat(values, np.flatnonzero(np.diff(owner, prepend=-1)))
    return total, np.bincount(owner, np.fmax(np.exp(values - total[owner]) * errors, 0))


def integrate(
    f: Integrand,
    starts: Frame,
    rules: Sequence[Rule],
    tolerance: float,
    costly: bool = False,
    shortcut: Callable[[Frame], Cubature | None] | None = None,
) -> list[Cubature]:
    """The integral of exp(f), in a part for each peak that is reached from `starts`.

    A lone peak is first offered to the `shortcut`.
    """
    peaks = PeakSet.search(f, starts, np.zeros(starts.centre.shape[1], int))
    if shortcut and len(peaks.owner) == 1 and (found := shortcut(peaks.frame)):
        return [found]
    whole = peaks.integral(f, np.full(1, tolerance), costly, keep_nodes=True)

    def part(peak: int) -> Cubature:
        def log_density(u: list[Array], members: Array) -> Estimate:
            return whole.f(u, np.full(len(members), peak))

        whole.settle(rules, np.array([peak]))
        value, error, noise = whole.value[peak], whole.error[peak], whole.noise[peak]
        return Cubature(value, error, noise, partial(whole.nodes, peak), log_density)

    return [part(peak) for peak in range(len(peaks.owner))]


def starts_along(f: Integrand, path: Array, scale: float) -> Frame:
    """The columns of `path` at which f is higher than at their neighbours."""
    path = np.where(np.isfinite(path), path, 0.0)
    if path.shape[1] > 1:
        heights = np.fmax(f(list(path), np.zeros(path.shape[1], int))[0], -1e300)
        padded = np.concatenate([[-np.inf], heights, [-np.inf]])
        path = path[:, (heights > padded[:-2]) & (heights >= padded[2:])]
    return Frame.around(path, scale)
