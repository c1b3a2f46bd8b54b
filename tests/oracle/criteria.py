"""GBIC, Laplace and BIC from equations (4) and (7) to (9) of the paper, written out by hand.

Each family gives its groups' terms in closed form, and its conjugate prior's normaliser 1 / C as a
product of gamma functions. The derivatives of log C are taken numerically, at high precision.
"""

from collections.abc import Callable
from dataclasses import dataclass

import mpmath
import numpy as np
from scipy import special, stats


@dataclass(frozen=True)
class Fitted:
    """A row for each group. `theta` is not finite for one on the boundary."""

    #: (t_i, r_i)
    totals: np.ndarray
    #: (θ̂_i, A(θ̂_i))
    theta: np.ndarray
    #: log det −A″(θ̂_i)
    log_variance: np.ndarray
    loglik: np.ndarray
    observations: np.ndarray
    #: (α, β) → −log C
    log_normaliser: Callable
    #: Needed only of a family whose groups can be on the boundary.
    log_h: np.ndarray | None = None


def _log_gamma(x):
    if not x > 0:
        raise ValueError("The prior is improper.")
    return mpmath.loggamma(x)


def _log_gamma_integral(shape, rate):
    if not rate > 0:
        raise ValueError("The prior is improper.")
    return _log_gamma(shape) - shape * mpmath.log(rate)


def _sums(group, *columns):
    return [np.bincount(group, column * np.ones(len(group))) for column in columns]


def multinomial(y, group):
    trials, counts = y.sum(1), np.transpose(_sums(group, *y.T))
    r, log_h = _sums(group, trials, special.gammaln(trials + 1) - special.gammaln(y + 1).sum(1))
    logs = np.log(shares := counts / r[:, None])
    return Fitted(
        np.column_stack([counts[:, :-1], r]),
        np.column_stack([logs[:, :-1] - logs[:, -1:], logs[:, -1]]),
        logs.sum(1),
        log_h + special.xlogy(counts, shares).sum(1),
        r,
        lambda *h: sum(map(_log_gamma, [*h[:-1], h[-1] - sum(h[:-1])])) - _log_gamma(h[-1]),
        log_h,
    )


def binomial(y, group, trials=1):
    return multinomial(np.column_stack([y, trials - y]), group)


def poisson(y, group, exposure=1):
    t, r, n, log_h = _sums(
        group, y, exposure, 1, special.xlogy(y, exposure) - special.gammaln(y + 1)
    )
    rate = t / r
    (loglik,) = _sums(group, stats.poisson.logpmf(y, rate[group] * exposure))
    theta = np.c_[np.log(rate), -rate]
    return Fitted(np.c_[t, r], theta, np.log(rate), loglik, n, _log_gamma_integral, log_h)


def exponential(y, group):
    t, r = _sums(group, y, 1)
    rate = r / t
    (loglik,) = _sums(group, stats.expon.logpdf(y, scale=1 / rate[group]))

    def log_normaliser(alpha, beta):
        return _log_gamma_integral(beta + 1, alpha)

    theta = np.c_[-rate, np.log(rate)]
    return Fitted(np.c_[t, r], theta, -2 * np.log(rate), loglik, r, log_normaliser)


def normal(y, group, sigma):
    t, r, n = _sums(group, y / sigma**2, 1 / sigma**2, 1)
    mean = t / r
    (loglik,) = _sums(group, stats.norm.logpdf(y, mean[group], sigma))

    def log_normaliser(alpha, beta):
        return _log_gamma_integral(0.5, beta / 2) + alpha**2 / (2 * beta)

    return Fitted(np.c_[t, r], np.c_[mean, -(mean**2) / 2], 0 * r, loglik, n, log_normaliser)


def normal_mean_variance(y, group):
    first, second, r = _sums(group, y, y * y, 1)
    mean, variance = first / r, second / r - (first / r) ** 2
    (loglik,) = _sums(group, stats.norm.logpdf(y, mean[group], np.sqrt(variance)[group]))

    def log_normaliser(alpha1, alpha2, beta):  # θ = (μτ, −τ/2), so dθ = τ/2 dμ dτ.
        over_mean = _log_gamma_integral(0.5, beta / 2) - mpmath.log(2)
        return over_mean + _log_gamma_integral((beta + 3) / 2, (alpha2 - alpha1**2 / beta) / 2)

    theta = np.c_[mean / variance, -0.5 / variance, -(mean**2 / variance + np.log(variance)) / 2]
    return Fitted(
        np.c_[first, second, r], theta, np.log(2 * variance**3), loglik, r, log_normaliser
    )


FAMILIES = {
    f.__name__: f
    for f in (multinomial, binomial, poisson, exponential, normal, normal_mean_variance)
} | {"bernoulli": binomial}


def criteria(family, y, group, known, log_hyperprior):
    """By the command's field names. `log_hyperprior(*alpha, beta)` is −∞ outside its region."""
    codes = np.arange(len(y)) if group is None else np.unique(group, return_inverse=True)[1]
    with np.errstate(all="ignore"):
        fit = FAMILIES[family](np.asarray(y, float), codes, **known)
    inside = np.isfinite(fit.theta).all(1)
    p, k, r = inside.sum(), fit.theta.shape[1] - 1, fit.totals[inside, -1]
    start = fit.totals.sum(0) / fit.totals[:, -1].sum()
    hyper, information = _solve(fit.log_normaliser, fit.theta[inside].mean(0), start)
    log_c = -float(fit.log_normaliser(*hyper))
    gbic = (
        fit.loglik[inside].sum()
        - (k * np.log(r) + fit.log_variance[inside]).sum() / 2
        + (fit.theta[inside] @ hyper + log_c).sum()
        + p * k / 2 * np.log(2 * np.pi)
        - (k + 1) / 2 * np.log(p)
    )
    for i in np.flatnonzero(~inside):  # Each has its exact term.
        gbic += fit.log_h[i] + log_c + float(fit.log_normaliser(*(hyper + fit.totals[i])))
    c1 = (k + 1) / 2 * np.log(2 * np.pi) - np.linalg.slogdet(information)[1] / 2
    c1 += log_hyperprior(*hyper)
    return {
        "gbic": gbic,
        "laplace": gbic + c1 if np.isfinite(c1) else None,
        "bic": fit.loglik.sum() - k / 2 * np.log(fit.observations).sum(),
        "alpha_hat": hyper[0] if k == 1 else hyper[:-1].tolist(),
        "beta_hat": hyper[-1],
    }


@mpmath.workdps(30)
def _solve(log_normaliser, average, hyper):
    """(7) and (8) say that the gradient of −log C is `average`. Also its Hessian there, M₁."""
    orders = np.eye(len(hyper), dtype=int)

    def derivative(order):
        return float(mpmath.diff(log_normaliser, hyper.tolist(), order.tolist()))

    def loss(point):
        try:
            return log_normaliser(*map(mpmath.mpf, point)) - mpmath.fdot(point, average)
        except ValueError:
            return mpmath.inf

    for _ in range(100):
        gap = average - [derivative(a) for a in orders]
        hessian = np.array([[derivative(a + b) for a in orders] for b in orders])
        step = np.linalg.solve(hessian, gap)
        if step @ gap < 1e-22:
            return hyper, hessian
        while loss(hyper + step) > loss(hyper):
            step /= 2
        hyper = hyper + step
    raise ArithmeticError("(7) and (8) were not solved.")
