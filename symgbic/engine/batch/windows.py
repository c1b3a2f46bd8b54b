"""log m₂ of many data sets under a flat hyperprior, by Gauss–Legendre on windows they share."""

from collections import defaultdict

import numpy as np

from symgbic.engine.base import Array
from symgbic.engine.batch.marginal import FEWEST_SETS, SetMarginals, most_sets
from symgbic.engine.family.model import Model
from symgbic.engine.integrate.legendre import (
    INNER_POWER,
    OUTER_POWER,
    PEAK_DEPTH,
    LegendreSigns,
    Span,
    unit_legendre,
)
from symgbic.engine.priors.base import Chart

#: The estimate of the error is rough, so a grid must pass it well within what is then claimed.
_PASSING, _CLAIMED = 7e-8, 3e-7
#: The orders of each round. The first covers the whole region, and the others a set's peak.
_ROUNDS = ((48, 56), (64, 96), (96, 144))


def window_evidences(model: Model, totals: Array, chart: Chart) -> Array:
    """Each set's log integral less Σ log h, and its error; NaN for a set that no grid settled."""
    found = np.full((2, totals.shape[1]), np.nan)
    # A large set's rounding error would fall on the small ones beside it.
    sizes = np.floor(np.log1p(np.abs(totals).max((0, 2))) / 3)
    for size in np.unique(sizes):
        alike, step = np.flatnonzero(sizes == size), most_sets(totals.shape[2])
        for first in range(0, len(alike), step):
            sets = alike[first : first + step]
            found[:, sets] = _in_rounds(SetMarginals(model, totals[:, sets]), chart)
    return found


def _in_rounds(marginals: SetMarginals, chart: Chart) -> Array:
    found = np.full((2, marginals.features.shape[1]), np.nan)
    waiting = {(Span(), Span()): list(range(found.shape[1]))}
    for orders in _ROUNDS:
        (x, dx, rows), (y, dy, columns) = map(unit_legendre, orders)
        windows, waiting = waiting, defaultdict(list)
        for window, members in windows.items():
            if len(members) < FEWEST_SETS:
                continue
            (u, du), (v, dv) = window[0].at(x), window[1].at(y)
            hyper, log_weight, _ = chart.from_line([u[:, None], v])
            basis = marginals.basis(hyper, log_weight + np.log(np.outer(dx * du, dy * dv)))
            for block, shares, values, noise in marginals.summed(basis, sets := np.array(members)):
                lines = columns.T @ shares
                outer = _errors(lines[:, 0].T @ rows, window[0], OUTER_POWER)
                errors = outer + _errors(np.abs(lines).sum(0).T, window[1], INNER_POWER)
                settled = errors < _PASSING
                found[:, sets[block][settled]] = values[settled], noise[settled] + _CLAIMED
                if not settled.all():
                    masses = lines[:, 0, ~settled], shares.sum(0)[:, ~settled]
                    ends = map(_windows_around, masses, (x, y), window, strict=True)
                    for index, *moved in zip(sets[block][~settled].tolist(), *ends, strict=True):
                        waiting[tuple(moved)].append(index)
    return found


def _errors(probes: Array, span: Span, trusted_power: float) -> Array:
    signs = (LegendreSigns(row, span, trusted_power) for row in probes.tolist())
    return np.array([each.spacing + sum(each.tails) for each in signs])


def _windows_around(mass: Array, x: Array, span: Span) -> list[Span]:
    """The range of each set's nodes that count, rounded outwards so that sets agree on it."""
    held = mass > np.exp(-PEAK_DEPTH)
    x = (span.lower + (span.upper - span.lower) * np.array([-0.15, *x, 1.15])).clip(0, 1)
    lower, upper = x[held.argmax(0)], x[-1 - held[::-1].argmax(0)]
    unit = 2 ** np.ceil(np.log2(upper - lower)) / 2
    lower, upper = np.floor(lower / unit) * unit, np.ceil(upper / unit) * unit
    return list(map(Span, lower.tolist(), upper.tolist(), strict=True))
