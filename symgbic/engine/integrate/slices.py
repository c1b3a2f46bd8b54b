"""An integral over the first variable, of integrals over the rest with frames of their own.

That follows a funnel or a curved ridge, which no single tensor rule can.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from symgbic.engine.base import Array, Numbers
from symgbic.engine.integrate.integral import LOOSEST, Frame, Integral, Rule
from symgbic.engine.integrate.mode import find_mode
from symgbic.engine.integrate.nodes import Nodes

#: The search gives up on a slice whose mass is sure to be this many nats below the peak's.
_SLICE_DEPTH = 40.0
#: A ridge is taken to be straight for this many standard deviations from a known slice.
_STRAIGHT = 4.0
_SLICE_STEPS = 20


@dataclass(frozen=True)
class Sliced:
    across: Sequence[Rule]
    within: Sequence[Rule]

    def __call__(self, integral: Integral, members: Array) -> None:
        slices, whole = _Slices(integral, self.within), integral.frame
        first = Frame(whole.centre[:1], whole.root[:1, :1])
        outer = Integral(slices, first, integral.tolerance, True, integral.sources is not None)
        outer.settle(self.across, members)
        integral.value[members], integral.error[members], integral.noise[members] = (
            each[members] for each in (outer.value, outer.error, outer.noise)
        )
        if integral.sources is not None:
            integral.sources[members] = [partial(slices.nodes, outer, j) for j in members]


class _Slices:
    """The log marginal of the first variable, as a costly integrand that remembers its slices."""

    def __init__(self, whole: Integral, rules: Sequence[Rule]) -> None:
        self.whole, self.rules = whole, rules
        #: A slice's key is its member + i × its place, since complex numbers sort as pairs do.
        self.index: dict[complex, int] = {}
        self.batches: list[tuple[Array, Integral]] = []

    def __call__(
        self, u: list[Array], members: Array, tolerance: Numbers = np.inf
    ) -> tuple[Array, Array]:
        keys = members + 1j * u[0]
        listed = keys.ravel().tolist()
        if new := [key for key in dict.fromkeys(listed) if key not in self.index]:
            self._add(np.array(new))
        index = np.reshape([self.index[key] for key in listed], keys.shape)
        tolerance = np.broadcast_to(tolerance, keys.shape)
        value, error = np.empty((2, *keys.shape))
        for _, inner in self.batches:
            here = (index >= 0) & (index < len(inner.value))
            slices, wanted = index[here], tolerance[here]
            due = wanted < np.fmin(inner.error + inner.noise, inner.tolerance / 2)[slices]
            inner.tolerance[slices[due]] = np.minimum(wanted[due], LOOSEST)
            inner.error[slices[due]] += inner.noise[slices[due]]
            inner.noise[slices[due]] = 0
            inner.settle(self.rules, slices[due])
            value[here], error[here] = inner.value[slices], (inner.error + inner.noise)[slices]
            index = index - len(inner.value)
        return value, error

    def _add(self, keys: Array) -> None:
        whole, owner = self.whole, keys.real.astype(int)

        def on_slice(rest: list[Array], slices: Array, *tolerance: Array) -> tuple[Array, Array]:
            return whole.f([keys.imag[slices], *rest], owner[slices], *tolerance)

        floor = None
        if whole.costly:
            floor = (whole.value - np.log(whole.frame.root[0, 0]))[owner] - _SLICE_DEPTH
        frame = find_mode(on_slice, self._start(keys, owner), _SLICE_STEPS, floor)
        inner = Integral(on_slice, frame, np.inf, whole.costly, whole.sources is not None)
        self.index |= {key: len(self.index) + j for j, key in enumerate(keys.tolist())}
        self.batches.append((keys, inner))

    def _start(self, keys: Array, owner: Array) -> Frame:
        """The frame of the nearest slice that is done, moved along the peak's ridge."""
        whole = self.whole.frame
        known = [np.arange(whole.centre.shape[1]) + 1j * whole.centre[0]]
        frames = [Frame(whole.centre[1:], whole.root[1:, 1:])]
        for places, inner in self.batches:
            known.append(places[done := inner.error <= LOOSEST])
            frames.append(inner.frame[done])
        order = np.argsort(places := np.concatenate(known))
        right = np.searchsorted(places[order], keys)
        sides = order[np.clip([right - 1, right], 0, len(order) - 1)]
        gaps = np.where(places[sides].real == owner, np.abs(places[sides] - keys), np.inf)
        nearest = np.where(gaps[0] < gaps[1], *sides)
        root, start = whole.root[:, 0, owner], Frame.joined(frames)[nearest]
        z = np.clip((keys - places[nearest]).imag / root[0], -_STRAIGHT, _STRAIGHT)
        return Frame(start.centre + root[1:] * z, start.root)

    def nodes(self, outer: Integral, member: int) -> Nodes:
        """The nodes in all the variables, and their shares."""
        slices = [(inner, j) for keys, inner in self.batches for j in range(len(keys))]
        points, weights = [], []
        (places,), shares = outer.nodes(member)
        for place, share in zip(places.tolist(), shares, strict=True):
            inner, j = slices[self.index[complex(member, place)]]
            rest, within = inner.nodes(j)
            points.append(np.vstack([np.full(len(within), place), rest]))
            weights.append(share * within)
        return np.hstack(points), np.concatenate(weights)
