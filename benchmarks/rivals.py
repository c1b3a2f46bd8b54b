"""The evidence as a competent user would compute it, with θ integrated out by hand."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy.integrate import IntegrationWarning, dblquad
from scipy.optimize import minimize
from scipy.special import betaincinv, betaln, expit, gammaincinv, gammaln, logit

from benchmarks.workloads import Array, Workload

# The log likelihood of (α, β) with all its constants, and a moment estimate of (α, β).
Collapsed = tuple[Callable[[Array], float], tuple[float, float]]
#: Of the default hyperprior's half-Cauchy.
_SCALE = 0.5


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


def default_laplace(workload: Workload) -> float:
    """The same under the default hyperprior."""
    log_posterior, start = _default_posterior(workload)
    fit = minimize(lambda x: -log_posterior(x), start, method="L-BFGS-B")
    log_det = np.linalg.slogdet(_hessian(log_posterior, fit.x, -fit.fun))[1]
    return float(-fit.fun + np.log(2 * np.pi) - log_det / 2)


def _default_posterior(workload: Workload) -> Collapsed:
    """Over log β and the centre's link, with a place to start."""
    log_likelihood, (_, beta) = collapse(workload)
    prior = _HalfCauchy(workload)

    def log_posterior(x: Array) -> float:
        beta = np.exp(x[0])
        alpha = beta * prior.mean_at(x[1])
        return log_likelihood(np.array([alpha, beta])) + prior.log_density(beta, x[1])

    return log_posterior, (np.log(np.clip(beta, 0.1, 1e3 * prior.size)), prior.centre)


def numpy_dblquad(workload: Workload) -> float:
    """log m₂ under the default hyperprior, by adaptive quadrature on a box around the mode."""
    log_posterior, start = _default_posterior(workload)
    fit = minimize(lambda x: -log_posterior(x), start, method="Nelder-Mead")
    root = np.linalg.cholesky(np.linalg.inv(-_hessian(log_posterior, fit.x, -fit.fun)))

    def integrand(second: float, first: float) -> float:
        return np.exp(log_posterior(fit.x + root @ (first, second)) + fit.fun)

    with warnings.catch_warnings():
        # On null data it meets the rounding in log Γ of a huge β. The table shows the error.
        warnings.simplefilter("ignore", IntegrationWarning)
        value = dblquad(integrand, -7, 7, -7, 7, epsabs=1e-6, epsrel=1e-6)[0]
    return float(np.log(value * root[0, 0] * root[1, 1]) - fit.fun)


def nested_sampling(workload: Workload, default: bool) -> float:
    """log m₂ by dynesty with its default settings."""
    import dynesty

    log_likelihood = collapse(workload)[0]
    low, high = np.transpose([workload.box.alpha, workload.box.beta])
    transform = _HalfCauchy(workload).from_cube if default else lambda u: low + u * (high - low)
    sampler = dynesty.NestedSampler(log_likelihood, transform, 2, rstate=np.random.default_rng(0))
    sampler.run_nested(print_progress=False)
    return float(sampler.results.logz[-1])


class _HalfCauchy:
    """The default hyperprior, over log β and the log odds or log of the centre's mean."""

    def __init__(self, workload: Workload) -> None:
        self.family, self.mean = workload.family, float(workload.y.mean())
        #: The β of the centre's prior.
        self.size = self.unit(self.mean)
        self.centre = logit(self.mean) if self.family == "bernoulli" else np.log(self.mean)

    def mean_at(self, x: float) -> float:
        return expit(x) if self.family == "bernoulli" else np.exp(x)

    def unit(self, mean: float) -> float:
        """β τ²."""
        if self.family == "bernoulli":
            return 1 / (mean * (1 - mean))
        return 1 / mean if self.family == "poisson" else 1.0

    def log_density(self, beta: float, x: float) -> float:
        s, a = self.size, self.size * self.mean
        if self.family == "bernoulli":
            centre = a * x - s * np.logaddexp(0, x) - betaln(a, s - a)
        elif self.family == "poisson":
            centre = a * (x + np.log(s)) - s * np.exp(x) - gammaln(a)
        else:
            centre = (s + 1) * (np.log(a) - x) - a * np.exp(-x) - gammaln(s + 1)
        ratio = np.sqrt(self.unit(self.mean_at(x)) / beta) / _SCALE
        return centre - np.log(np.pi * (ratio + 1 / ratio))

    def from_cube(self, u: Array) -> Array:
        s, tau = self.size, _SCALE * np.tan(np.pi * u[0] / 2)
        if self.family == "bernoulli":
            mean = betaincinv(s * self.mean, s * (1 - self.mean), u[1])
        elif self.family == "poisson":
            mean = gammaincinv(s * self.mean, u[1]) / s
        else:
            mean = s * self.mean / gammaincinv(s + 1, u[1])
        most = 1 - 1e-15 if self.family == "bernoulli" else np.inf
        mean = min(max(mean, 1e-100), most)
        return np.array([mean, 1]) * self.unit(mean) / tau**2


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
