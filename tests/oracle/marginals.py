"""Textbook marginals of grouped data, given the conjugate prior's (α, β).

In each model, `t` and `r` are the groups' totals and sizes, and the log marginal is `constant`
plus `log_kernel(alpha, beta)`. `log_centre` is the density of the mean m = α/β when θ has the
conjugate prior (s·mean, s), and `alpha_limits` says where the prior is proper. `means` is the range
of m, `link` gives η and its slope, and `unit` is the size that gives η a variance of 1.
"""

import numpy as np
from scipy.special import betaln, expit, gammaln, log1p, loggamma, xlogy

from tests.oracle.quadrature import LINE, POSITIVE


def log_rising(a, n):
    """log Γ(a + n) − log Γ(a) − n log a, for each a, summed over the n. It tends to 0 with 1/a."""
    n, times = np.unique(n, return_counts=True)
    total = np.empty(len(a))
    large = a > 50
    x = a[~large, None]
    total[~large] = (gammaln(x + n) - gammaln(x) - n * np.log(x)) @ times
    x = a[large, None]
    stirling = (x + n - 0.5) * np.log1p(n / x) - n + _remainder(x + n) - _remainder(x)
    total[large] = stirling @ times
    return total


def _remainder(x):
    z = (1 / x) ** 2
    return (1 / 12 - z * (1 / 360 - z * (1 / 1260 - z / 1680))) / x


def _log_gamma_density(x, shape, rate):
    return shape * np.log(rate * x) - rate * x - gammaln(shape) - np.log(x)


class Model:
    alpha_limits = means = POSITIVE

    def __init__(self, total, size, group):
        self.t, self.r = np.bincount(group, total), np.bincount(group, size)
        self.mean = self.t.sum() / self.r.sum()
        self.observations = len(group)
        #: The size of one observation.
        self.u = np.median(self.r / np.bincount(group))

    def link(self, m):
        return np.log(m), 1 / m


class BetaBinomial(Model):
    """probability ~ Beta(α, β − α)"""

    mean_at = staticmethod(expit)
    means = (0, 1)

    def __init__(self, y, group, trials=1):
        trials = trials * np.ones(len(y))
        super().__init__(y, trials, group)
        self.observations = trials.sum()
        self.constant = np.sum(gammaln(trials + 1) - gammaln(y + 1) - gammaln(trials - y + 1))

    def alpha_limits(self, beta):
        return 0, beta

    def link(self, m):
        return np.log(m / (1 - m)), self.unit(m)

    def unit(self, m):
        return 1 / (m * (1 - m))

    def log_kernel(self, alpha, beta):
        return sum(
            n.sum() * np.log(a / beta) + log_rising(a, n)
            for a, n in [(alpha, self.t), (beta - alpha, self.r - self.t)]
        ) - log_rising(beta, self.r)

    def log_centre(self, m, s):
        a, b = s * self.mean, s * (1 - self.mean)
        return (a - 1) * np.log(m) + (b - 1) * np.log1p(-m) - betaln(a, b)


class GammaPoisson(Model):
    """mean ~ Gamma(α, rate β)"""

    mean_at = staticmethod(np.exp)

    def __init__(self, y, group, exposure=1):
        super().__init__(y, exposure * np.ones(len(y)), group)
        self.constant = np.sum(xlogy(y, exposure) - gammaln(y + 1))

    def log_kernel(self, alpha, beta):
        return _log_gamma_mixture(alpha, beta, self.t, self.r)

    def log_centre(self, m, s):
        return _log_gamma_density(m, s * self.mean, s)

    def unit(self, m):
        return 1 / m


class GammaExponential(Model):
    """rate ~ Gamma(β + 1, rate α)"""

    constant = 0

    def __init__(self, y, group, event=1):
        super().__init__(y, event * np.ones(len(y)), group)

    @staticmethod
    def mean_at(theta):
        return -1 / theta

    def log_kernel(self, alpha, beta):
        return _log_gamma_mixture(beta + 1, alpha, self.r, self.t)

    def log_centre(self, m, s):
        return _log_gamma_density(1 / m, s + 1, s * self.mean) - 2 * np.log(m)

    def unit(self, m):
        return 1.0


def _log_gamma_mixture(shape, rate, events, time):
    """Σ log E[λ^events exp(−λ time)] for λ ~ Gamma(shape, rate)."""
    waiting = (shape[:, None] + events) * np.log1p(time / rate[:, None])
    return log_rising(shape, events) + events.sum() * np.log(shape / rate) - waiting.sum(axis=1)


class Unbounded(Model):
    """The mean ranges over the whole line."""

    alpha_limits = means = LINE

    def link(self, m):
        slope = np.sqrt(self.u / self.variance)
        return slope * m, slope

    def unit(self, m):
        return self.u


class NormalNormal(Unbounded):
    """mean ~ N(α/β, variance 1/β)"""

    variance = 1

    def __init__(self, y, group, sigma):
        precision = np.ones(len(y)) / np.square(sigma)
        super().__init__(y * precision, precision, group)
        residual = y - (self.t / self.r)[group]
        self.constant = np.sum(np.log(precision / (2 * np.pi)) - precision * residual**2) / 2

    @staticmethod
    def mean_at(theta):
        return theta

    def log_kernel(self, alpha, beta):
        inflation = self.r / beta[:, None]
        gap = self.t / self.r - (alpha / beta)[:, None]
        return -np.sum(np.log1p(inflation) + self.r * gap**2 / (1 + inflation), axis=1) / 2

    def log_centre(self, m, s):
        return (np.log(s / (2 * np.pi)) - s * (m - self.mean) ** 2) / 2


class SecantSkewT(Unbounded):
    """θ = arctan(mean), and ∫ exp(αθ) cos(θ)^β dθ = π Γ(β + 1) / (2^β |Γ(1 + (β + iα)/2)|²)."""

    mean_at = staticmethod(np.tan)

    def __init__(self, y, group):
        super().__init__(y, np.ones(len(y)), group)
        self.constant = -np.logaddexp(np.pi * y / 2, -np.pi * y / 2).sum()
        self.variance = 1 + self.mean**2

    def log_kernel(self, alpha, beta):
        z, d = (1 + (beta + 1j * alpha) / 2)[:, None], (self.r + 1j * self.t) / 2
        large = abs(z[:, 0]) > 50
        rising, x = np.empty(len(z), complex), z[~large]
        rising[~large] = (loggamma(x + d) - loggamma(x) - d * np.log(x)).sum(1)
        x = z[large]
        stirling = (x + d - 0.5) * log1p(d / x) - d + _remainder(x + d) - _remainder(x)
        rising[large] = stirling.sum(1)
        powers = self.r.sum() * np.log((beta + 1) / 2) - 2 * (d.sum() * np.log(z[:, 0])).real
        return log_rising(beta + 1, self.r) + powers - 2 * rising.real

    def log_centre(self, m, s):
        log_C = s * np.log(2) + 2 * loggamma(1 + s * (1 + 1j * self.mean) / 2).real - gammaln(s + 1)
        return s * self.mean * np.arctan(m) - (s / 2 + 1) * np.log1p(m**2) + log_C - np.log(np.pi)


MODELS = {
    "bernoulli": BetaBinomial,
    "binomial": BetaBinomial,
    "poisson": GammaPoisson,
    "exponential": GammaExponential,
    "normal": NormalNormal,
    "hyperbolic_secant": SecantSkewT,
}
