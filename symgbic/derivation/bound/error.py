"""One group's error log(I / Î), enclosed. The steps are those of the proof in docs/bound.md."""

import functools

import numpy as np
import sympy as sp

from symgbic.derivation.bound.boxes import Box
from symgbic.derivation.bound.cumulant import box_of
from symgbic.derivation.bound.table import REACH, Column, Runs, Table
from symgbic.derivation.bound.taylor import iv, value
from symgbic.engine.base import Array

#: Distances from the mode, in the integrand's standard deviations.
_RINGS = Box.between(np.append(np.arange(0, 6, 0.25), [6, 7, 8, REACH]))
#: The weight of a tail is tabulated at this many points to a standard deviation.
_STEPS = 16
#: Cells or groups that are taken at once, to save memory.
_BLOCK = 4096


def scaled_error(table: Table, mean: Box, inverse: Box, alpha: float, beta: float) -> Box:
    """n log(I / Î), for groups with these means and these values of 1 / n, where n = r + β."""
    g = alpha - beta * mean
    move = g * inverse
    precision = 1 / table.variance
    columns = Column(precision / 2), Column(table.third * precision * precision / 2)
    shifts = []
    for part in _blocks(len(g.low)):
        height = table.mean.average(columns[0], mean[part], move[part], 2)
        width = table.mean.average(columns[1], mean[part], move[part], 1)
        shifts.append(g[part] * (g[part] * height + width))
    sharpening = beta / (2 * _logarithmic_mean(1 - beta * inverse))
    shape = _shape(table, table.mean.runs(mean + move), (1 / Box.of(inverse.high)).low)
    return Box.joined(shifts) - sharpening + shape


def _blocks(count: int) -> list[slice]:
    return [slice(first, first + _BLOCK) for first in range(0, count, _BLOCK)]


def _logarithmic_mean(w: Box) -> Box:
    """(w − 1) / log w, which is between √w and (1 + w) / 2. Each root narrows that gap."""
    factor = Box.of(1.0)
    for _ in range(8):
        w = w.sqrt()
        factor *= (1 + w) * 0.5
    return factor * w.sqrt().hull((1 + w) * 0.5)


def _shape(table: Table, modes: Runs, sizes: Array) -> Box:
    """n log Q, for a mode in each run of cells and any n from each size up."""
    found = Box(np.full_like(sizes, np.nan), np.full_like(sizes, np.nan))
    count, least = len(table.variance.low), sizes.min()
    # Sizes within a factor of two share the work.
    octaves = np.floor(np.log2(sizes / least))
    for octave in np.unique(octaves):
        alike = octaves == octave
        first, last, size = modes[0][alike], modes[1][alike], sizes[alike].min()
        opened = np.bincount(first, minlength=count + 1) - np.bincount(
            last + 1, minlength=count + 1
        )
        needed = np.flatnonzero(opened.cumsum())
        excess = Box.joined([_excess(table, needed[part], size) for part in _blocks(len(needed))])
        # log(1 + y) is between y / (1 + y) and y.
        logs = Column(excess * size / (1 + excess).hull(1))
        own = logs.over((needed.searchsorted(first), needed.searchsorted(last)))
        found.low[alike], found.high[alike] = own.low, own.high
    return found


def _excess(table: Table, cells: Array, size: float) -> Box:
    """(Q − 1) n / size for every n ≥ size, with the mode in each cell. Each side is apart."""
    mode, V = table.theta.cells[cells, None], table.variance[cells, None]
    unit = np.array([-1.0, 1.0]) / (V * size).sqrt()
    a = table.third[cells, None] / V * unit / 6
    quartic = 1 / (V * V * size * 24)
    seen, total, weight = Box.of(0.0), Box.of(0.0), Box.of(1.5)
    best = Box.of(np.nan)
    for ring in range(len(_RINGS.low)):
        x, edge = _RINGS[ring], _RINGS.high[ring]
        b = quartic * table.theta.average(table.fourth, mode, unit * x, 4)
        v = 2 * (a + b * x)
        s = (1 - x * v).sqrt()
        rho = (b + a * v + v * v / (2 * (1 + s) * (1 + s))) / (s * s * s)
        wider = seen.hull(rho) if ring else rho
        total, seen = total + _growth(seen, wider) * weight, wider
        z = s * edge
        weight = _weight_beyond(z.low)
        # The tail may start at any ring, and each choice gives a bound.
        tail = seen.hull(_tail(edge, z, a))
        best = best.meet(total + _growth(seen, tail) * weight)
    return best.sum()


def _growth(inner: Box, outer: Box) -> Box:
    """How far each end has moved."""
    return Box.around(outer.low - inner.low, outer.high - inner.high)


def _tail(x: float, z: Box, a: Box) -> Box:
    """ρ beyond the point (x, z), by concavity."""
    rise = (x / (z * z) - a).hull(0)
    rise = Box.of(rise.high)
    fall = 4 / (27 * Box.of(x) * x) + a.hull(0) / z
    return Box(-fall.high, (rise * rise / 4).high)


def _weight_beyond(z: Array) -> Box:
    """From 0 to at least the integral of Z⁴ φ(Z) above z."""
    weights = _tail_weights()
    index = np.clip(np.nan_to_num(z * _STEPS), 0, len(weights) - 1).astype(int)
    return Box(np.zeros_like(z), weights[index])


@functools.cache
def _tail_weights() -> Array:
    z = sp.Symbol("z")
    weight = (z**3 + 3 * z) * sp.exp(-(z**2) / 2) / sp.sqrt(2 * sp.pi)
    weight += 3 * sp.erfc(z / sp.sqrt(2)) / 2
    return box_of([value(weight, iv.mpf(n / _STEPS)) for n in range(REACH * _STEPS + 1)]).high
