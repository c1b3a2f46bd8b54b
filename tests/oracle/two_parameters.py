"""log m₂ under `half-cauchy` and `shrinkage`, for two parameters, from integrals by hand."""

import numpy as np
from scipy import special

from tests.oracle.half_cauchy import tau_rule


def fitted_grid(log_f, centre, nodes):
    """The log integral of exp(log_f), on a sinh grid that is moved onto the moments it finds."""
    d = len(centre)
    centre, root = np.array(centre, float), np.eye(d) / 2
    for count in (*[17] * 6, nodes):
        t, step = np.linspace(-3.3, 3.3, count, retstep=True)
        t = np.reshape(np.meshgrid(*[t] * d), (d, -1))
        u = centre[:, None] + root @ (1.5 * np.sinh(t))
        terms = np.fmax(log_f(*u), -np.inf) + np.log(1.5 * np.cosh(t) * step).sum(0)
        if not terms.max() > -np.inf:
            return -np.inf
        total = special.logsumexp(terms) + np.log(np.linalg.det(root))
        weights = special.softmax(terms)
        centre, spread = u @ weights, np.cov(u, aweights=weights, bias=True)
        root = np.linalg.cholesky(spread + root @ root.T / 200)
    return total


class NormalMeanVariance:
    """The centre is (log τ, μ √τ), for the precision τ."""

    def statistics(self, y):
        return y, y * y, -np.log(2 * np.pi) / 2 + 0 * y

    def log_mass(self, first, second, beta):
        shape, rate = (beta + 3) / 2, (second - first**2 / beta) / 2
        return np.log(np.pi / 2 / beta) / 2 + special.gammaln(shape) - shape * np.log(rate)

    def centre(self, u, v):
        """θ, A(θ), the mean of ψ, and the log Jacobian of θ."""
        precision = np.exp(u)
        mu = v / np.sqrt(precision)
        theta = mu * precision, -precision / 2
        return theta, (u - v * v) / 2, (mu, mu * mu + 1 / precision), 1.5 * u - np.log(2)


class Gamma:
    """The centre is the logs of the shape and the mean. The rate integrates in closed form."""

    def statistics(self, y):
        return np.log(y), y, -np.log(y)

    def log_mass(self, first, second, beta):
        # The integrand is close to a gamma density in the shape, which places the nodes.
        gap, power = np.log(second / beta) - first / beta, beta / 2 + 1.5
        t, step = np.linspace(-3.6, 2.4, 61, retstep=True)
        x, slope = 2 * np.sinh(t) / np.sqrt(power), 2 * np.cosh(t) * step / np.sqrt(power)
        a = np.multiply.outer(power / (beta * gap), np.exp(x))
        first, second = np.asarray(first)[..., None], np.asarray(second)[..., None]
        terms = special.gammaln(beta * a + 1) - (beta * a + 1) * np.log(second)
        terms += first * a - beta * special.gammaln(a) + np.log(a * slope)
        return np.where(a.max(-1) < 1e10, special.logsumexp(terms, -1), np.nan)

    def centre(self, u, v):
        shape, rate = np.exp(u), np.exp(u - v)
        mean = special.digamma(shape) - np.log(rate), shape / rate
        return (shape, -rate), shape * np.log(rate) - special.gammaln(shape), mean, 2 * u - v


@np.errstate(all="ignore")
def log_evidence(family, samples, hyperprior, nodes=45):
    sums = np.array([[*np.sum(family.statistics(y), 1), len(y)] for y in samples])
    totals, size = sums[:, [0, 1, 3]], np.median(sums[:, 3])
    overall = totals.sum(0) / totals[:, 2].sum()

    def given(beta, strength):
        prior = strength * overall

        def log_f(u, v):
            theta, A, mean, log_jacobian = family.centre(u, v)
            hyper = beta * mean[0], beta * mean[1], beta
            value = prior[0] * theta[0] + prior[1] * theta[1] + prior[2] * A + log_jacobian
            value -= family.log_mass(*prior) + len(totals) * family.log_mass(*hyper)
            value += sum(family.log_mass(*map(np.add, hyper, each, strict=True)) for each in totals)
            return np.where(value < np.inf, value, -np.inf)

        return fitted_grid(log_f, [0, 0], nodes)

    if hyperprior == "half-cauchy":
        taus, weights = tau_rule(1 / 16)
        terms = [given(2 / tau**2, 1) for tau in taus]
        return sums[:, 2].sum() + special.logsumexp(terms, b=weights)
    # In a root of the shrinkage factor, the integrand is smoother at zero.
    x, weights = np.polynomial.legendre.leggauss(28)
    root = (x + 1) / 2
    terms = [given(size * B / (1 - B), size * B) for B in root**3]
    return sums[:, 2].sum() + special.logsumexp(terms, b=1.5 * weights * root**2)
