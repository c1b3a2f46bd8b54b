"""A trapezoid rule over a stratum's two hyperparameters, whose nodes can be used again."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from symgbic.runtime.base import Array, ConvergenceError

LogDensity = Callable[[Array], Array]

#: Nodes this far below the peak, in nats, are dropped.
_NEGLIGIBLE = 26.0
#: The hyperprior has no mass to speak of beyond this value of either logit.
_REACH = 80.0
_HALVINGS = 6
#: The error that is still accepted when the step can be halved no further.
_WORST = 1e-4


@dataclass(frozen=True)
class Rule:
    """A log integral, with normalised weights at this step and at twice the step."""

    value: float
    error: float
    nodes: Array
    weights: Array
    coarse_weights: Array


def peaks(f: LogDensity, mean: float) -> list[Array]:
    """Local maxima that matter, the highest first. Rival ones lie apart in β."""
    logits = np.arange(-8.0, 13.0)
    scan = np.array([np.full_like(logits, special.logit(mean)), logits])
    heights = np.pad(f(scan), 1, constant_values=-np.inf)
    tops = np.flatnonzero((heights[1:-1] >= heights[:-2]) & (heights[1:-1] > heights[2:]))
    found = []
    for start in scan.T[tops]:
        simplex = start + np.array([[0, 0], [0.2, 0], [0, 0.5]])
        found.append(
            optimize.minimize(
                lambda x: -f(x[:, None])[0],
                start,
                method="Nelder-Mead",
                bounds=[(-_REACH, _REACH)] * 2,
                # The peak only centres the rule, whose own error is checked.
                options={"initial_simplex": simplex, "xatol": 0.05, "fatol": 0.01},
            )
        )
    found.sort(key=lambda peak: peak.fun)
    return [peak.x for peak in found if peak.fun < found[0].fun + _NEGLIGIBLE]


def integrate(f: LogDensity, mean: float, tolerance: float) -> Rule:
    """log ∫ exp f, on a grid that is even near the peak and widens away from it."""
    centre, *others = peaks(f, mean)
    scale = 2 * _widths(f, centre)[:, None]

    def place(s: Array) -> Array:
        return np.asarray(centre[:, None] + scale * np.sinh(s / 2))

    def on_grid(s: Array) -> Array:
        nodes = place(s)
        inside, values = (np.abs(nodes) < _REACH).all(0), np.full(s.shape[1], -np.inf)
        if inside.any():
            values[inside] = f(nodes[:, inside])
        return np.asarray(values + np.log(scale / 2 * np.cosh(s / 2)).sum(0))

    seen = 2 * np.arcsinh((np.array([centre, *others]) - centre) / scale.T)
    low, high = np.floor(seen.min(0)) - 5, np.ceil(seen.max(0)) + 5
    while True:
        grid = _grid(low, high, 1.0)
        values = on_grid(grid.reshape(2, -1)).reshape(grid.shape[1:])
        live = values > values.max() - _NEGLIGIBLE
        below, above = (np.array([live[end].any(), live[:, end].any()]) for end in (0, -1))
        if not (below.any() or above.any()):
            break
        low, high = low - 2 * below, high + 2 * above

    value = float(special.logsumexp(values))
    for halvings in range(1, _HALVINGS + 1):
        coarse, step = values, 0.5**halvings
        grid = _grid(low, high, step)
        values = np.full(grid.shape[1:], -np.inf)
        values[::2, ::2] = coarse
        wanted = _beside(coarse > coarse.max() - _NEGLIGIBLE)
        values[wanted] = on_grid(grid[:, wanted])
        previous, value = value, float(special.logsumexp(values) + 2 * np.log(step))
        if (error := abs(value - previous)) < tolerance:
            break
    if not error < max(tolerance, _WORST):
        raise ConvergenceError("The integral over a stratum's hyperparameters did not converge.")
    kept, coarse_weights = values > values.max() - _NEGLIGIBLE, np.zeros(values.shape)
    coarse_weights[::2, ::2] = special.softmax(coarse)
    weights = special.softmax(values[kept])
    return Rule(value, error, place(grid[:, kept]), weights, coarse_weights[kept])


def _widths(f: LogDensity, centre: Array) -> Array:
    """How far f goes along each axis before it falls by about half a nat."""
    steps, top = 2.0 ** np.arange(1, -18, -1), f(centre[:, None])[0]
    widths = []
    for axis in np.eye(2):
        ahead, behind = (f(centre[:, None] + side * np.outer(axis, steps)) for side in (1, -1))
        fall = top - (ahead + behind) / 2
        j = int(np.argmax(fall < 1))
        widths.append(steps[j] / np.sqrt(2 * max(fall[j], 0.25)))
    return np.array(widths)


def _grid(low: Array, high: Array, step: float) -> Array:
    axes = (np.arange(a, b + step / 2, step) for a, b in zip(low, high, strict=True))
    return np.array(np.meshgrid(*axes, indexing="ij"))


def _beside(live: Array) -> Array:
    """The new nodes of the halved grid that share a cell with a live old one."""
    rows, columns = (2 * length - 1 for length in live.shape)
    near = np.zeros((rows + 2, columns + 2), bool)
    for i, j in np.ndindex(3, 3):
        near[i : i + rows : 2, j : j + columns : 2] |= live
    near[1::2, 1::2] = False
    return near[1:-1, 1:-1]
