"""Sums and integrals over a vector, in float64, of a positive function given by its log."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import optimize, special
lazy from scipy.stats import qmc

from symgbic.derivation.quadrature import NEGLIGIBLE
from symgbic.engine.base import Array

#: The log of the function at each column, and −∞ off its support.
LogFunction = Callable[[Array], Array]

#: Nodes along each axis of a product rule, by dimension. Higher dimensions are sampled.
_NODES = {1: 1025, 2: 257, 3: 81}
_SAMPLES, _FREEDOM = 2**14, 5
#: A sum that has looked at this many coordinates is sampled instead.
_MAX_WORK = 1.2e7


class Total(NamedTuple):
    """The log of a total, a bound on the error of that log, and the method in words."""

    log: float
    error: float
    method: str


def lattice_total(log_f: LogFunction, start: Array) -> Total:
    """The sum over the whole numbers, spreading from `start` until the terms are negligible."""
    steps = np.vstack([np.eye(len(start)), -np.eye(len(start))])
    front = start[None] + 0.0
    seen, terms, work = {front[0].tobytes()}, [log_f(front.T)], 0
    top = terms[0][0]
    while len(front):
        work += len(front) * steps.size + 5000
        if work > _MAX_WORK:
            return _sampled(lambda u: log_f(np.rint(u)), start, np.eye(len(start)), floor=0.1)
        near = (front[:, None] + steps).reshape(-1, len(start))
        fresh = {key: j for j, row in enumerate(near) if (key := row.tobytes()) not in seen}
        seen.update(fresh)
        near = near[list(fresh.values())]
        terms.append(log_f(near.T))
        top = terms[-1].max(initial=top)
        front = near[terms[-1] > top - NEGLIGIBLE]
    return Total(float(special.logsumexp(np.concatenate(terms))), 0.0, "direct summation")


def space_total(log_f: LogFunction, start: Array, blurred: Callable[[Array], Array]) -> Total:
    """The integral over all space. Mass at points that rounding has `blurred` counts as error."""
    count = len(start)
    offsets = 1e-5 * np.hstack([np.zeros((count, 1)), np.eye(count), -np.eye(count)])

    def objective(u: Array) -> tuple[float, Array]:
        values = -np.maximum(log_f(u[:, None] + offsets), -1e300)
        return values[0], (values[1 : count + 1] - values[count + 1 :]) / 2e-5

    peak = optimize.minimize(objective, start, jac=True, options={"gtol": 1e-8, "maxiter": 200})
    centre, root = peak.x, np.diag(_widths(log_f, peak.x))
    if count not in _NODES:
        return _sampled(log_f, centre, root)
    centre, root = _adapted(log_f, centre, root, 0.0)
    t, step = np.linspace(-4.5, 4.5, _NODES[count], retstep=True)
    grid = np.array(np.meshgrid(*[t] * count)).reshape(count, -1)
    u = centre[:, None] + root @ np.sinh(grid)
    terms = log_f(u) + np.log(step * np.cosh(grid)).sum(axis=0) + np.log(root.diagonal()).sum()
    fine = special.logsumexp(terms)
    coarse = special.logsumexp(terms.reshape([len(t)] * count)[(slice(None, None, 2),) * count])
    doubtful = (np.abs(grid).max(axis=0) > 4) | (blurred(u) > 0)
    error = abs(coarse + count * np.log(2) - fine) + np.exp(terms[doubtful] - fine).sum()
    return Total(float(fine), 3 * float(error), "a product trapezoid rule")


def _widths(log_f: LogFunction, peak: Array) -> Array:
    """How far along each axis the function stays within a nat of the peak."""
    ladder = 2.0 ** np.arange(-30, 30, 0.5)
    axes = np.eye(len(peak))[:, :, None] * ladder
    top = log_f(peak[:, None])
    near = sum(log_f(peak[:, None, None] + side * axes) for side in (-1, 1)) / 2 > top - 1
    return np.asarray(ladder[np.maximum(near.sum(axis=1) - 1, 0)])


def _draws(log_f: LogFunction, centre: Array, root: Array, seed: int) -> tuple[Array, Array]:
    """Scrambled Sobol points from a Student t, and the logs of their importance weights."""
    count = len(centre)
    cube = qmc.Sobol(count + 1, seed=seed).random(_SAMPLES).T + 2.0**-32
    z = special.ndtri(cube[1:]) * np.sqrt(_FREEDOM / special.chdtri(_FREEDOM, cube[0]))
    power = (_FREEDOM + count) / 2
    log_q = special.gammaln(power) - special.gammaln(_FREEDOM / 2) - np.log(root.diagonal()).sum()
    log_q -= count / 2 * np.log(_FREEDOM * np.pi) + power * np.log1p((z**2).sum(0) / _FREEDOM)
    u = centre[:, None] + root @ z
    return u, log_f(u) - log_q


def _adapted(log_f: LogFunction, centre: Array, root: Array, floor: float) -> tuple[Array, Array]:
    """The mean and the covariance's Cholesky factor, by rounds of importance sampling."""
    for seed in range(8):
        u, log_weights = _draws(log_f, centre, root, seed)
        if not np.isfinite(log_weights.max()):
            break
        weights = special.softmax(log_weights)
        effective = 1 / (weights**2).sum()
        trust = effective / (effective + len(centre))
        centre = u @ weights
        spread = (u - centre[:, None]) * np.sqrt(weights)
        covariance = trust * spread @ spread.T + (1 - trust) * root @ root.T
        try:
            root = np.linalg.cholesky(covariance + floor * np.eye(len(centre)))
        except np.linalg.LinAlgError:
            break
        if effective > _SAMPLES / 20:
            break
    return centre, root


def _sampled(log_f: LogFunction, centre: Array, root: Array, floor: float = 0.0) -> Total:
    _, log_weights = _draws(log_f, *_adapted(log_f, centre, root, floor), seed=100)
    # Five standard errors of independent draws, which Sobol points improve on.
    error = 5 * np.sqrt((special.softmax(log_weights) ** 2).sum() - 1 / _SAMPLES)
    log = special.logsumexp(log_weights) - np.log(_SAMPLES)
    return Total(float(log), float(error), "Sobol importance sampling")
