"""The evidence as a competent user would compute it, with θ integrated out by hand."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import gammaln

from benchmarks.workloads import Array, Workload

# The log likelihood of (α, β) with all its constants, and a moment estimate of (α, β).
Collapsed = tuple[Callable[[Array], float], tuple[float, float]]


def numpy_laplace(workload: Workload) -> float:
    """log m₂ by L-BFGS-B and a Laplace approximation with a finite-difference Hessian."""
    log_likelihood, start = collapse(workload)
    box = np.array([workload.box.alpha, workload.box.beta])
    fit = minimize(
        lambda x: -log_likelihood(x), np.clip(start, *box.T), method="L-BFGS-B", bounds=box
    )
    log_det = np.linalg.slogdet(_hessian(log_likelihood, fit.x, -fit.fun))[1]
    log_area = np.log(np.ptp(box, axis=1)).sum()
    return float(-fit.fun - log_area + np.log(2 * np.pi) - log_det / 2)


def collapse(workload: Workload) -> Collapsed:
    t, r = np.bincount(workload.group, workload.y), np.bincount(workload.group)
    if workload.family == "bernoulli":
        return _beta_binomial(t, r)
    if workload.family == "poisson":
        return _gamma_poisson(t, r, -gammaln(workload.y + 1).sum())
    return _gamma_exponential(t, r)


def _beta_binomial(t: Array, r: Array) -> Collapsed:
    failures = r - t

    def log_likelihood(x: Array) -> float:
        a, b = x[0], x[1] - x[0]
        # Three gammaln calls are faster than one betaln.
        posterior = gammaln(a + t) + gammaln(b + failures) - gammaln(a + b + r)
        return float(posterior.sum() - len(t) * (gammaln(a) + gammaln(b) - gammaln(a + b)))

    mean, variance, noise = _moments(t, r)
    beta = 1 / _positive((variance / (mean * (1 - mean)) - noise) / (1 - noise)) - 1
    return log_likelihood, (mean * beta, beta)


def _gamma_poisson(t: Array, r: Array, constant: float) -> Collapsed:
    mean, variance, noise = _moments(t, r)
    beta = 1 / _positive(variance / mean - noise)
    return lambda x: constant + _log_gamma_mixture(x[0], x[1], t, r), (mean * beta, beta)


def _gamma_exponential(t: Array, r: Array) -> Collapsed:
    mean, variance, noise = _moments(t, r)
    beta = 1 + 1 / _positive((variance / mean**2 - noise) / (1 + noise))
    return lambda x: _log_gamma_mixture(x[1] + 1, x[0], r, t), (mean * beta, beta)


def _log_gamma_mixture(shape: float, rate: float, events: Array, time: Array) -> float:
    updated = shape + events
    posterior = gammaln(updated) - updated * np.log(rate + time)
    return float(posterior.sum() - len(events) * (gammaln(shape) - shape * np.log(rate)))


def _moments(t: Array, r: Array) -> tuple[float, float, float]:
    """The mean and variance of the group means, and the mean of 1/r, which scales their noise."""
    means = t / r
    return means.mean(), means.var(), (1 / r).mean()


def _positive(spread: float) -> float:
    """On null data the groups may vary less than their noise alone would make them."""
    return max(spread, 1e-6)


def _hessian(f: Callable[[Array], float], x: Array, at_x: float) -> Array:
    """Central differences, from six more values of f."""
    h = 1e-3 * np.maximum(np.abs(x), 0.1)
    first, second, both = (f(x + step) + f(x - step) - 2 * at_x for step in (*np.diag(h), h))
    mixed = (both - first - second) / 2
    return np.array([[first, mixed], [mixed, second]]) / np.outer(h, h)
