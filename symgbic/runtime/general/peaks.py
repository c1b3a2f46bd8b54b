"""Functions that may have several peaks, and their integrals, one peak at a time."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from symgbic.runtime.base import Array, Components
from symgbic.runtime.general.row_sums import ragged_range
from symgbic.runtime.quadrature.cubature import integrate, integrate_each
from symgbic.runtime.quadrature.integral import Frame, Integral, Integrand
from symgbic.runtime.quadrature.mode import find_mode
from symgbic.runtime.quadrature.trapezoid import trapezoid

_MOST_PEAKS = 32
#: A peak this many nats below the highest is dropped.
_PEAK_DEPTH = 60.0
#: The degrees of freedom of the Student kernels that share a function out among its peaks.
_SHARE_TAILS = 6


def frames_at(frame: Frame, chosen: Array) -> Frame:
    height = None if frame.height is None else frame.height[chosen]
    return Frame(frame.centre[:, chosen], frame.root[:, :, chosen], height)


def joined_frames(frames: list[Frame]) -> Frame:
    centres, roots = [f.centre for f in frames], [f.root for f in frames]
    return Frame(np.concatenate(centres, axis=-1), np.concatenate(roots, axis=-1))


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
    def search(f: Integrand, starts: Frame, owner: Array, steps: int = 80) -> "PeakSet":
        """Climb from each start, and keep the distinct peaks."""
        found = find_mode(lambda u, members: f(u, owner[members]), starts, steps).triangular()
        pending, kept = np.lexsort((-found.height, owner)), list[Array]()
        while len(pending) and len(kept) < _MOST_PEAKS:
            leads = np.diff(owner[pending], prepend=-1) != 0
            kept.append(pending[leads])
            ours, best = frames_at(found, pending), frames_at(found, kept[-1][np.cumsum(leads) - 1])
            apart = np.maximum(
                squared_distance(best, ours.centre), squared_distance(ours, best.centre)
            )
            pending = pending[~leads & (apart > 4) & (ours.height > best.height - _PEAK_DEPTH)]
        chosen = np.concatenate(kept)
        chosen = chosen[np.argsort(owner[chosen], kind="stable")]
        return PeakSet(frames_at(found, chosen), owner[chosen])

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.owner)

    @cached_property
    def first(self) -> Array:
        """Each function's highest peak."""
        return np.cumsum(self.counts) - self.counts

    def of(self, owners: Array) -> tuple[Array, Array]:
        """The peaks of these functions, and each one's place in `owners`."""
        place, rank = ragged_range(self.counts[owners])
        return self.first[owners][place] + rank, place

    def log_share(self, u: Components, peaks: Array) -> Any:
        """The part of its function that each of these peaks answers for. The parts add to 1."""
        counts, first = self.counts[self.owner[peaks]], self.first[self.owner[peaks]]
        if counts.max() == 1:
            return 0.0

        def kernel(chosen: Array) -> Array:
            frame = frames_at(self.frame, chosen)
            spread = np.log1p(squared_distance(frame, u) / _SHARE_TAILS)
            return -frame.log_volume - (_SHARE_TAILS + len(u)) / 2 * spread

        own = kernel(peaks)
        ratios = (
            np.exp(kernel(first + np.minimum(j, counts - 1)) - own) * (j < counts)
            for j in range(counts.max())
        )
        return -np.log(sum(ratios))

    def each(self, f: Integrand) -> Integrand:
        """f itself, as a batch with a member for each peak."""
        return lambda u, peaks: f(u, self.owner[peaks])

    def shared_out(self, f: Integrand) -> Integrand:
        """f's parts, as a batch with a member for each peak."""

        def part(u: list[Array], peaks: Array) -> tuple[Array, Any]:
            value, noise = f(u, self.owner[peaks])
            return value + self.log_share(u, peaks), noise

        return part

    def gaussian_masses(self) -> Array:
        """Laplace's value for each peak."""
        constant = len(self.frame.centre) * math.log(2 * math.pi) / 2
        return np.fmax(self.frame.height + self.frame.log_volume + constant, -np.inf)


def add_parts(values: Array, errors: Array, owner: Array) -> tuple[Array, Array]:
    """The log of each owner's total, and its error. `owner` runs 0, 0, 1, 2, 2, ..."""
    if len(owner) == owner[-1] + 1:
        return values, errors
    total = np.logaddexp.reduceat(values, np.flatnonzero(np.diff(owner, prepend=-1)))
    return total, np.bincount(owner, np.fmax(np.exp(values - total[owner]) * errors, 0))


def _by_slices(integral: Integral, members: Array, tolerance: Array) -> None:
    """Follow a funnel, such as a location and a scale make with few rows, in many members."""
    frame = integral.frame

    def marginal(u: list[Array], block: Array) -> tuple[Array, Any]:
        places, owner = u[0].ravel(), np.broadcast_to(block, u[0].shape).ravel()

        def on_slice(rest: list[Array], slices: Array) -> tuple[Array, Any]:
            return integral.f([places[slices], *rest], owner[slices])

        own = frames_at(frame, owner)
        z = np.clip((places - own.centre[0]) / own.root[0, 0], -4, 4)
        start = Frame(own.centre[1:] + own.root[1:, 0] * z, own.root[1:, 1:])
        inner = Integral(on_slice, find_mode(on_slice, start, 10))
        inner.value[:], inner.error[:] = inner.frame.height + inner.log_volume + len(frame.root), 1
        share = np.exp(inner.value - integral.value[owner]) * own.root[0, 0]
        wanted = tolerance[owner] / 20 / share
        if len(slices := np.flatnonzero(wanted < 10)):
            integrate_each(inner, slices, np.fmin(wanted, 0.01), 3000)
        return inner.value.reshape(u[0].shape), inner.error.reshape(u[0].shape)

    outer = Integral(marginal, Frame(frame.centre[:1], frame.root[:1, :1]))
    trapezoid(outer, members, tolerance, 0.5, 7.0, 200)
    error = outer.error + outer.noise
    better = members[error[members] < integral.error[members]]
    integral.value[better], integral.error[better] = outer.value[better], error[better]


def integrate_peak_set(f: Integrand, peaks: PeakSet, tolerance: Array) -> tuple[Array, Array]:
    """Each function's log integral and its error. From a tolerance of ½ up, Laplace's value."""
    integral = Integral(peaks.shared_out(f), peaks.frame)
    integral.value[:] = masses = peaks.gaussian_masses()
    integral.error[:] = 0.5
    total = add_parts(masses, integral.error, peaks.owner)[0]
    wanted = np.fmin(
        (tolerance / peaks.counts)[peaks.owner] / np.exp(masses - total[peaks.owner]), 0.01
    )
    members = np.flatnonzero((tolerance[peaks.owner] < 0.5) & (masses > -np.inf))
    if len(members) and len(peaks.frame.centre) == 1:
        trapezoid(integral, members, wanted, 0.4, 7.0, 1000)
        # The rule follows most of its members, which can leave the tails of a few too short.
        if len(members := members[integral.failing(members, wanted)]):
            trapezoid(integral, members, wanted, 0.04, 16.0, 20_000)
    elif len(members):
        integrate_each(integral, members, wanted, 2500 if len(peaks.frame.centre) == 2 else 40_000)
        if len(members := members[integral.failing(members, wanted)]):
            _by_slices(integral, members, wanted)
    return add_parts(integral.value, integral.error, peaks.owner)


def integrate_apart(
    f: Integrand,
    peaks: PeakSet,
    tolerance: float,
    step: float,
    reach: float,
    budget: int = 0,
    before: Callable[[Array], None] = lambda _: None,
) -> tuple[float, float]:
    """One function's log integral and its error. `before` is told the centre of each peak."""
    shared, masses = peaks.shared_out(f), peaks.gaussian_masses()

    def around(peak: Array) -> tuple[float, float]:
        frame = frames_at(peaks.frame, peak)
        before(frame.centre[:, 0])
        wanted = min(tolerance * math.exp(masses.max() - masses[peak[0]]), 0.01)
        part = integrate(lambda u, _: shared(u, peak), frame, wanted, step, reach, budget)
        return part.value, part.error + part.noise

    parts = [around(peak) for peak in np.argwhere(masses > masses.max() - 30)]
    values, errors = np.array(parts or [(-np.inf, np.inf)]).T
    (value,), (error,) = add_parts(values, errors, np.zeros(len(values), int))
    return float(value), float(error)
