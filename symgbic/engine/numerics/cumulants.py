"""An A that has no formula: it and its derivatives are minus the cumulants of ψ, for each size."""

import itertools
import math
from collections.abc import Sequence
from functools import cache, cached_property, partial

import numpy as np

from symgbic.engine.base import EPS, Array, Components, Formula, dot, stack
from symgbic.engine.numerics.panels import LOST_NATS, Panels, SupportPart, find_atoms, uncut_total
from symgbic.engine.numerics.region import Region
from symgbic.engine.numerics.tiles import Tiles

#: So many points of a table, or panels of a rule, stay in the processor's cache.
_AT_ONCE = 8192
#: Where the formulas overflow with the log total above this, the total itself is beyond floats.
_OVERFLOWING = 1e280
#: Where the mean of ψ is past this, rounding alone puts a nat of error on each row.
_ASTRONOMICAL = 1e16
#: One node in this many is enough to show where the terms are large.
_SPARSE = 3
#: So many θ, at every node of the first panels, stay in the processor's cache.
_UNCUT_AT_ONCE = 128
#: An error in A, times the share of the mass that it touches, that no integral would show.
_SPARED = 1e-8
#: Relative errors from rounding at which a peak is sharp, and at which its shape is lost.
_SHARP_PEAK, _SHAPELESS = 1e-10, 1e-2
#: The log totals to which a sharp peak is flattened. Rounding spares them, and five fix a quartic.
_FLATTENED = 200.0 * 2.0 ** np.arange(5)


class ComputedA:
    """A = −log(the total of h exp(ψ·θ) over the parts of the support) / size."""

    def __init__(self, parts: Sequence[SupportPart], size: float, domain: Region) -> None:
        self.parts, self.size, self.domain = parts, size, domain
        self._table = cache(self._new_table)

    def derivative(self, order: int, *theta: Array) -> Array:
        """With several parameters, the distinct entries lie along a first axis."""
        values = self._looked_up(order, theta)[0] / -self.size
        return np.asarray(values if order and len(theta) > 1 else values[0])

    @np.errstate(all="ignore")
    def where_it_counts(self, theta: Components, log_mass: Formula | None = None) -> Array:
        """A, but only as closely as each θ's mass calls for. Those with none are the dearest.

        `log_mass` gives that from A, beside a peak's. Without it, only absurd θ get a mere bound.
        """
        if not self.costly:
            return self.derivative(0, *theta)
        points, panels = stack(theta), self._panels
        flat, shape = points.reshape(len(points), -1), points.shape[1:]
        A = (LOST_NATS - _largest_term(panels, slice(None), flat)) / self.size
        needed = ~(A / (1 + np.abs(flat).sum(0)) < -_ASTRONOMICAL)
        if log_mass is not None:
            needed &= log_mass(A.reshape(shape)).ravel() > -LOST_NATS
            far = needed & self.domain.contains(flat) & _is_long(panels, flat)
            error = np.full(len(A), np.inf)
            for some in np.array_split(np.flatnonzero(far), far.sum() // _UNCUT_AT_ONCE + 1):
                total, error[some] = uncut_total(panels, flat[:, some])
                A[some] = -total / self.size
            needed &= ~(error * np.exp(np.minimum(log_mass(A.reshape(shape)), 0).ravel()) < _SPARED)
        A[needed] = self.derivative(0, *flat[:, needed])
        return A.reshape(shape)

    @property
    def costly(self) -> bool:
        """Whether A is more than a short sum."""
        return not self._panels.exact.all()

    def error(self, *theta: Array) -> Array:
        """That of A itself."""
        return np.asarray(self._looked_up(0, theta)[1, 0] / self.size)

    @np.errstate(all="ignore")
    def _looked_up(self, order: int, theta: Components) -> Array:
        points, count = stack(theta), math.comb(len(theta) + order - 1, order)
        flat, table = points.reshape(len(points), -1), self._table(order, count)
        found = np.empty((2, count, flat.shape[1]))
        for first in range(0, flat.shape[1], _AT_ONCE):
            found[..., first : first + _AT_ONCE] = table(flat[:, first : first + _AT_ONCE])
        return found.reshape(2, count, *points.shape[1:])

    @cached_property
    def _panels(self) -> Panels:
        return Panels.covering(self.parts)

    def _new_table(self, order: int, count: int) -> Formula:
        tiles, exact = Tiles(partial(self.cumulants, order), count, self.domain), self._panels.exact
        # A table with two axes costs more than a short sum, and most where that sum has few terms.
        if not order and (exact.all() or (exact.any() and len(self.domain.order) > 1)):
            return partial(self._short_sum, tiles)
        return tiles

    def _short_sum(self, otherwise: Formula, theta: Array) -> Array:
        """The log total and its error from the first terms, wherever the rest cannot count."""
        panels = self._panels
        log_h, *rest = panels.values[:, (panels.weights > 0) & panels.exact]
        terms = np.transpose(rest[1:]) @ theta + log_h[:, None]
        terms -= (top := terms.max(0))
        shares = np.exp(np.maximum(terms, -2 * LOST_NATS, out=terms), out=terms)
        size, *psi = np.abs(rest) @ shares / (total := shares.sum(0))
        found = np.array([top + np.log(total), EPS * (1 + size + dot(psi, np.abs(theta)))])
        found = np.where(self.domain.contains(theta), found, np.nan)[:, None]
        if (longer := _is_long(panels, theta)).any():
            found[..., longer] = otherwise(theta[:, longer])
        return found

    @np.errstate(all="ignore")
    def cumulants(self, order: int, theta: Array) -> tuple[Array, Array]:
        """Those of one order at each column, with no table, and their errors."""
        values, errors, log_total, noise = self._heated(order, theta, np.ones(theta.shape[1]))
        sharp = (noise > _SHARP_PEAK) & (noise < np.inf) & (np.abs(log_total) > 2 * _FLATTENED[-1])
        if order and sharp.any():
            found, error = self._cooled(order, theta[:, sharp], np.abs(log_total[sharp]))
            # Flattening misleads where the peak is at an end, or narrower than a whole number.
            better = (error < errors[:, sharp]) & (abs(found - values[:, sharp]) < errors[:, sharp])
            better |= noise[sharp] > _SHAPELESS
            values[:, sharp] = np.where(better, found, values[:, sharp])
            errors[:, sharp] = np.where(better, error, errors[:, sharp])
        lost = ~(noise < np.inf)
        beyond = np.copysign(np.inf, values[:, lost] if order % 2 else 1)
        values[:, lost] = np.where(log_total[lost] > _OVERFLOWING, beyond, np.nan)
        return values, errors

    def _cooled(self, order: int, theta: Array, log_total: Array) -> tuple[Array, Array]:
        """By Laplace's expansion the heated cumulants are a series in the heat, taken here at 1."""
        heat = log_total / _FLATTENED[:, None]
        found = self._heated(order, np.tile(theta, len(heat)), heat.ravel())
        values, errors = (each.reshape(len(each), *heat.shape).swapaxes(0, 1) for each in found[:2])
        for gap in range(1, len(heat)):  # Neville's scheme.
            share = ((heat[:-gap] - 1) / (heat[:-gap] - heat[gap:]))[:, None]
            step = (share - 1) * (values[1:] - values[:-1])
            values, errors = values[1:] + step, share * errors[1:] + abs(share - 1) * errors[:-1]
        return values[0], errors[0] + abs(step[0])

    def _heated(self, order: int, theta: Array, heat: Array) -> list[Array]:
        """heat × the cumulants of ψ / heat under the density to the power 1 / heat.

        Then come their errors, the log total and the relative error of the density's shape.
        """
        step = 2 * _AT_ONCE // len(self._panels.low)
        blocks = range(step, len(heat), step)
        pairs = zip(np.split(theta, blocks, 1), np.split(heat, blocks), strict=True)
        found = (self._block(order, *pair) for pair in pairs)
        return [np.concatenate(each, -1) for each in zip(*found, strict=True)]

    def _block(self, order: int, theta: Array, heat: Array) -> tuple[Array, ...]:
        atoms = find_atoms(self._panels, theta, heat, order + order % 2)
        total, noise = atoms.log_total, atoms.error
        if not order:
            return total[None], noise[None] + EPS * np.abs(total), total, noise
        psi = atoms.psi / heat[atoms.owner]
        mean = np.array([*map(atoms.mean, psi)])
        centred = psi - mean[:, None, atoms.owner]

        @cache
        def moment(*index: int) -> Array:
            return atoms.mean(centred[list(index)].prod(0))

        values, errors = [], []
        for index in itertools.combinations_with_replacement(range(len(theta)), order):
            value = moment(*index) if order > 1 else mean[index]
            if order == 4:
                a, b, c, d = index
                value = value - sum(
                    moment(a, i) * moment(j, m) for i, j, m in [(b, c, d), (c, b, d), (d, b, c)]
                )
            values.append(value)
            errors.append(
                noise * atoms.mean(np.abs(centred[list(index)].prod(0))) + EPS * abs(value)
            )
        return heat * np.array(values), heat * np.array(errors), total, noise


def _is_long(panels: Panels, theta: Array) -> Array:
    """Whether terms count beyond those that are added one by one."""
    first, rest = (_largest_term(panels, each, theta) for each in (panels.exact, ~panels.exact))
    return rest > first - LOST_NATS


def _largest_term(panels: Panels, chosen: Array | slice, theta: Array) -> Array:
    """For each θ, the largest log of h exp(ψ·θ) at a few nodes of these panels."""
    log_h, _, *psi = panels.values[:, ::_SPARSE][..., chosen].reshape(len(theta) + 2, -1)
    blocks = np.array_split(theta, 4 * theta.shape[1] // _AT_ONCE + 1, 1)
    terms = (np.transpose(psi) @ block + log_h[:, None] for block in blocks)
    return np.concatenate([np.fmax.reduce(each, initial=-np.inf) for each in terms])
