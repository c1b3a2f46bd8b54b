"""The evidence of a model with terms, by dense quadrature. It shares nothing with the engine."""

import itertools

import numpy as np
from scipy import linalg, special, stats

SCALE = 0.5


def coded(column, sizes):
    """A factor's or a covariate's columns."""
    column, shares = np.asarray(column), sizes / sizes.sum()
    if column.dtype.kind == "f":
        centred = column - shares @ column
        return centred[:, None] / np.sqrt(shares @ centred**2)
    levels, codes = np.unique(column, return_inverse=True)
    count = len(levels)
    matrix = linalg.null_space(np.ones((1, count)))[codes] * np.sqrt(count / (count - 1))
    return matrix - shares @ matrix


def tau_nodes(step):
    """Values of τ, and the log of their half-Cauchy weights."""
    tau = np.exp(np.arange(-9, 8, step))
    return tau, stats.halfcauchy(scale=SCALE).logpdf(tau) + np.log(tau * step)


def normal_evidence(y, sigma, columns):
    """One row a group. Given τ and each term's g, y is normal about a centre that is flat in η."""
    kernels = [(z := coded(column, sigma**-2)) @ z.T for column in columns]
    unit, step, ones = 1 / np.median(sigma**-2), 0.5, np.ones(len(y))
    g = np.exp(np.arange(-5, 16, step))
    log_prior = stats.invgamma(0.5, scale=0.5).logpdf(g) + np.log(g * step)
    cells = np.array(list(itertools.product(range(len(g)), repeat=len(kernels))))
    effects, totals = np.tensordot(g[cells], kernels, 1), []
    for tau, log_weight in zip(*tau_nodes(0.25), strict=True):
        covariance = np.diag(sigma**2 + unit * tau**2) + unit * (tau**2 + SCALE**2) * effects
        both = np.column_stack([y, ones])
        (yy, y1), (_, flat) = (both.T @ np.linalg.solve(covariance, both)).transpose(1, 2, 0)
        values = np.linalg.slogdet(covariance)[1] + np.log(flat) + yy - y1**2 / flat
        values += (len(y) - 1) * np.log(2 * np.pi) + np.log(unit)
        totals.append(special.logsumexp(log_prior[cells].sum(1) - values / 2) + log_weight)
    return special.logsumexp(totals)


def count_posterior(family, y, size, column, free=True, step=0.15):
    """For one term of one or two columns: log masses with axes over τ and over the other nodes,
    τ, and each group's η at those nodes.

    The overall mean takes the intercept's place, so that the nodes follow the ridges that
    separation makes.
    """
    z, shares, overall = coded(column, size), size / size.sum(), y.sum() / size.sum()
    width, poisson = z.shape[1], family == "poisson"
    reach = 13 if width == 1 else 7
    axes = [np.arange(-4.5, 4.5, step), *[np.arange(-reach, reach, step)] * width]
    t = np.array([x.ravel() for x in np.meshgrid(*axes)]).T
    shift, b = 0.4 * np.sinh(t[:, :1]), 0.4 * np.sinh(t[:, 1:])
    log_volume = np.log(0.4 * step * np.cosh(t)).sum(1)
    eta = b @ z.T
    if poisson:
        eta += shift + np.log(overall) - special.logsumexp(eta, 1, shares, keepdims=True)
        mean = np.exp(np.maximum(eta, -200))
        centre = stats.expon(scale=overall).logpdf(mean @ shares) + np.log(mean @ shares)
    else:
        target = special.expit(special.logit(overall) + shift / 4)
        low, high = np.full((2, len(eta), 1), [[[-1e6]], [[1e6]]])
        for _ in range(40):
            middle = (low + high) / 2
            over = special.expit(eta + middle) @ shares[:, None] > target
            low, high = np.where(over, low, middle), np.where(over, middle, high)
        eta += middle
        mean = special.expit(np.clip(eta, -30, 30))
        centre = stats.beta(1 / (1 - overall), 1 / overall).logpdf(target[:, 0])
        centre += np.log(target * (1 - target) / 4)[:, 0]

    def log_likelihood(tau):
        if not tau:
            each = stats.poisson(mean * size) if poisson else stats.binom(size, mean)
            return each.logpmf(y)
        if poisson:
            shape, odds = tau**-2, mean * size * tau**2
            ways = -np.log(y + shape) - special.betaln(y + 1, shape)
            return ways + y * np.log(odds) - (y + shape) * np.log1p(odds)
        return (
            stats.betabinom.logpmf(y, size, tau**-2 / (1 - mean), tau**-2 / mean)
            if tau > 0.02
            else log_likelihood(0)
        )

    taus, log_weights = tau_nodes(0.35) if free else ([0.0], [0.0])
    masses = []
    for tau, log_weight in zip(taus, log_weights, strict=True):
        prior = stats.multivariate_t(np.zeros(width), tau**2 + SCALE**2, df=1).logpdf(b)
        masses.append(log_likelihood(tau).sum(1) + centre + prior + log_volume + log_weight)
    return np.array(masses), np.array(taus), eta


def count_evidence(*data, **options):
    return special.logsumexp(count_posterior(*data, **options)[0])
