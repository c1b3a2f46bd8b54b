"""Integrals over all the variables but the first, each with a frame of its own.

That follows a funnel or a curved ridge, which no single tensor rule can.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from symgbic.runtime.base import Array
from symgbic.runtime.quadrature.integral import Frame, Integral, Integrand
from symgbic.runtime.quadrature.mode import find_mode

#: (the slices' integral, the members to work on, every member's tolerance)
Rule = Callable[[Integral, Array, Array], None]


class Slices:
    """The log marginal of u_0, as an integrand. It remembers the slices that it has done."""

    def __init__(
        self, f: Integrand, frame: Frame, tolerance: float, rule: Rule, costly: bool
    ) -> None:
        self.f, self.frame, self.tolerance, self.rule = f, frame, tolerance, rule
        self.costly = costly
        self.done: dict[float, tuple[Integral, int]] = {}

    def __call__(self, u: list[Array], _: Array) -> tuple[Array, Any]:
        places = u[0].ravel()
        is_new = np.array([place not in self.done for place in places.tolist()])
        if is_new.any():
            self._add(places, is_new)
        found = [self.done[place] for place in places.tolist()]
        # The inner rule's error counts as noise here, weighted by each slice's share.
        pairs = np.array([[i.value[j], i.error[j] + i.noise[j]] for i, j in found])
        return pairs[:, :1], pairs[:, 1:]

    def nodes(self, outer: Integral) -> tuple[Array, Array]:
        """The nodes in all the variables, and their shares."""
        points, weights = [], []
        (places,), shares = outer.nodes()
        for place, share in zip(places.tolist(), shares, strict=True):
            inner, j = self.done[place]
            rest, within = inner.nodes(j)
            points.append(np.vstack([np.full(len(within), place), rest]))
            weights.append(share * within)
        return np.hstack(points), np.concatenate(weights)

    def _add(self, places: Array, is_new: Array) -> None:
        new = places[is_new]

        def on_slice(inner: list[Array], slices: Array) -> tuple[Array, Any]:
            return self.f([new[slices], *inner], slices)

        floor = self.frame.height[0] - 40 if self.costly else None
        inner = Integral(on_slice, find_mode(on_slice, self._start(new), 20, floor), True)
        # Laplace's value says how few digits a slice needs, and is enough for the least.
        gaussian = len(inner.frame.centre) * math.log(2 * math.pi) / 2
        inner.value[:] = np.fmax(inner.frame.height + inner.log_volume + gaussian, -np.inf)
        inner.error[:], inner.noise[:] = 1, 0
        self.done |= {place: (inner, j) for j, place in enumerate(new.tolist())}
        weights = self([places], places)[0][:, 0] + np.log(np.abs(np.gradient(places)))
        tolerances = self.tolerance / 20 * np.exp(np.logaddexp.reduce(weights) - weights[is_new])
        if len(slices := np.flatnonzero(tolerances < 1e3)):
            self.rule(inner, slices, np.fmin(tolerances, 0.01))

    def _start(self, new: Array) -> Frame:
        """The frame of the nearest slice that is done, moved along the peak's ridge."""
        root = self.frame.root[:, :, 0]
        known = [(self.frame.centre[0, 0], self.frame.centre[1:, 0], root[1:, 1:])]
        known += [
            (place, i.frame.centre[:, j], i.frame.root[:, :, j])
            for place, (i, j) in self.done.items()
            if i.error[j] < 0.1
        ]
        places, centres, roots = map(np.array, zip(*known, strict=True))
        nearest = np.abs(new - places[:, None]).argmin(0)
        offset = np.clip(new - places[nearest], -4 * root[0, 0], 4 * root[0, 0])
        centre = centres[nearest].T + root[1:, :1] / root[0, 0] * offset
        return Frame(centre, np.moveaxis(roots[nearest], 0, -1))
