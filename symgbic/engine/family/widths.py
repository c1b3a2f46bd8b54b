"""A numeric normaliser, interpolated wherever one integral asks for it many times.

The prior's log width is smooth in (θ*, log β), so a tile of Chebyshev points stands for all the
quadratures inside it. A tile is built once those would have cost as much as it does.
"""

from collections import defaultdict

import numpy as np

from symgbic.engine.base import Array, Numbers, log_det, stack
from symgbic.engine.family.conjugate import Normalised, normalise, prior_mode
from symgbic.engine.family.model import Model
from symgbic.engine.numerics.chebyshev import (
    box_grid,
    chebyshev_coefficients,
    chebyshev_sum,
    spectra,
)

#: How often a tile may be halved.
_LEVELS = 4
#: By the number of parameters: a tile's order along each axis, and its side.
_TILE_SHAPES = {1: (20, 4.0), 2: (12, 2.0), 3: (6, 2.0)}


class WidthTable:
    def __init__(self, model: Model, tolerance: float) -> None:
        self.model, self.tolerance = model, tolerance
        order, side = _TILE_SHAPES[model.k]
        self.orders, self.sides = np.full(model.k + 1, order), np.full((model.k + 1, 1), side)
        self.asked = defaultdict[tuple[bool, int, int], float](float)
        #: Coefficients and their error; None for a tile that has to be split.
        self.tiles: dict[tuple[bool, int, int], tuple[Array, float] | None] = {}

    def normalise(
        self, hyper: Array, tolerance: Array, careful: bool, guess: Array | None = None
    ) -> Normalised:
        model = self.model
        centre, has_mode = prior_mode(model, hyper, guess)
        points = stack([*model.domain.to_line(centre), np.log(hyper[-1])]) / self.sides
        width, error = np.full((2, len(has_mode)), np.nan)
        pending = np.flatnonzero(has_mode & (np.abs(points) < 500).all(0))
        for level in range(_LEVELS):
            scaled = points[:, pending] * 2**level + 0.5
            corners = np.floor(scaled)
            codes = (2.0 ** (13 * np.arange(len(points))) @ corners).astype(np.int64)
            order = np.argsort(codes, kind="stable")
            to_split = [order[:0]]
            for inside in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
                if not len(inside):
                    continue
                key, corner = (careful, level, int(codes[inside[0]])), corners[:, inside[0]]
                # A rough integral costs a small part of what each of a tile's does.
                digits = np.log(tolerance[pending[inside]]) / np.log(self.tolerance)
                self.asked[key] += float((digits**model.k).sum())
                if key not in self.tiles and self.asked[key] < self.orders.prod():
                    continue
                if key not in self.tiles:
                    self.tiles[key] = self._tile((corner - 0.5) / 2**level, 0.5**level, careful)
                if (tile := self.tiles[key]) is None:
                    to_split.append(inside)
                    continue
                unit = 2 * (scaled[:, inside] - corner[:, None]) - 1
                width[pending[inside]] = chebyshev_sum(tile[0], unit)
                error[pending[inside]] = tile[1]
            if not len(pending := pending[np.concatenate(to_split)]):
                break
        width += self._laplace(centre, hyper[-1])
        if (left := np.isnan(width)).any():
            direct = normalise(model, hyper[:, left], tolerance[left], careful, centre[:, left])
            centre[:, left] = direct.centre
            width[left], error[left] = direct.log_width, direct.error
        return Normalised(centre, width, error)

    def _laplace(self, centre: Array, beta: Array) -> Numbers:
        """Most of the width, up to a constant. With one parameter it saves less than it costs."""
        return -log_det(beta * self.model.variance(centre)) / 2 if self.model.k > 1 else 0.0

    def _tile(self, low: Array, size: float, careful: bool) -> tuple[Array, float] | None:
        grid = box_grid(low, low + size, self.orders) * self.sides
        beta, centre = np.exp(grid[-1]), self.model.domain.from_line(grid[:-1])[0]
        hyper = stack([*(beta * self.model.mean(centre)), beta])
        prior = normalise(self.model, hyper, self.tolerance, careful, stack(centre))
        rest = prior.log_width - self._laplace(prior.centre, beta)
        coefficients = chebyshev_coefficients(rest.reshape(1, *self.orders))
        # By symmetry, every other coefficient may be zero.
        tail = max(spectrum[-2:].max() for spectrum in spectra(coefficients))
        noise = float(prior.error.max())
        # A few rough values in a corner should not set the error of all the rest.
        if not max(tail, noise / 10) <= max(self.tolerance, float(np.median(prior.error))):
            return None
        return coefficients[0], tail + float(prior.error.mean())
