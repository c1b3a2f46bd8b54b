"""Distributions on a line, held as their masses at the Gauss–Legendre nodes of adjoining panels.

`edges` and `masses` have a row for each distribution.
"""

import numpy as np
from numpy.polynomial.legendre import leg2poly, leggauss, legint, legvander

from symgbic.engine.base import Array

PANEL_NODES = 8
_PLACES, _PLACE_WEIGHTS = leggauss(PANEL_NODES)
#: A panel's masses → the Legendre series of its density on [−1, 1]
_TO_SERIES = np.linalg.inv(legvander(_PLACES, PANEL_NODES - 1)) / _PLACE_WEIGHTS
#: A panel's masses → the power series of its distribution function
_TO_CUMULATIVE = np.column_stack([leg2poly(legint(each, lbnd=-1)) for each in _TO_SERIES.T])


def panel_nodes(edges: Array) -> tuple[Array, Array]:
    """The nodes, and their log weights."""
    half = np.diff(edges)[..., None] / 2
    nodes = edges[:, :-1, None] + half * (1 + _PLACES)
    return nodes.reshape(len(edges), -1), np.log(half * _PLACE_WEIGHTS).reshape(len(edges), -1)


def panel_errors(masses: Array) -> Array:
    """The last two terms of each panel's series. A peak that falls between nodes shows here too."""
    last = np.abs(_TO_SERIES[-2:] @ masses.reshape(-1, PANEL_NODES).T)
    return np.asarray((last[0] + last[1]).reshape(len(masses), -1))


def split_panels(edges: Array, errors: Array, count: int) -> Array:
    """With each row's `count` worst panels cut in three."""
    worst = np.argsort(-errors, 1)[:, :count]
    edges = np.broadcast_to(edges, (len(errors), edges.shape[1]))
    low, high = (np.take_along_axis(edges, worst + side, 1) for side in (0, 1))
    return np.sort(np.hstack([edges, (2 * low + high) / 3, (low + 2 * high) / 3]), 1)


def panel_quantiles(edges: Array, masses: Array, levels: Array) -> Array:
    """Of shape (rows, levels)."""
    panels, rows = masses.reshape(len(masses), -1, PANEL_NODES), np.arange(len(masses))[:, None]
    within = panels @ np.ones(PANEL_NODES)
    below = np.cumsum(within, 1) - within
    chosen = np.maximum((below[:, None] < levels[..., None]).sum(2) - 1, 0)
    series = np.tensordot(_TO_CUMULATIVE, panels[rows, chosen], (1, 2))
    series[0] -= levels - below[rows, chosen]

    def excess(x: Array) -> Array:
        return np.polynomial.polynomial.polyval(x, series, tensor=False)

    # Bisection leaves a bracket so short that one secant step ends the search.
    low, width = np.full(chosen.shape, -1.0), 2.0
    for _ in range(9):
        width /= 2
        low += width * (excess(low + width) < 0)
    start = excess(low)
    x = low + width * np.fmin(np.fmax(start / (start - excess(low + width)), 0), 1)
    edges = np.broadcast_to(edges, (len(masses), edges.shape[1]))
    left, right = edges[rows, chosen], edges[rows, chosen + 1]
    return np.asarray(left + (right - left) * (1 + x) / 2)
