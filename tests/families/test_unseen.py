"""Families outside the catalogue, from their files alone, against SciPy's distributions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

import symgbic


class Textbook(NamedTuple):
    """A family in terms of x > 0, the distance of θ from the end of its domain."""

    rows: Callable
    psi: Callable
    #: The log density of x given (α, β).
    log_prior: Callable
    #: The mean of ψ for each unit of size.
    mean: Callable
    known: dict
    size: float = 1


def gamma_kind(rows, psi, power, known=None, size=1, sign=1):
    """A = power · log x, so that x has a gamma prior."""
    return Textbook(
        rows,
        psi,
        lambda x, a, b: stats.gamma.logpdf(x, power * b + 1, scale=1 / (sign * a)),
        lambda x: sign * power / x,
        known or {},
        size,
    )


def beta_kind(rows, known=None, size=1):
    """A = log(1 − exp(−x)), so that exp(−x) has a beta prior."""
    return Textbook(
        rows,
        lambda y: y,
        lambda x, a, b: stats.beta.logpdf(-np.expm1(-x), b + 1, a) - x,
        lambda x: 1 / np.expm1(x),
        known or {},
        size,
    )


TEXTBOOK = {
    "maxwell": gamma_kind(lambda x: stats.maxwell(scale=(2 * x) ** -0.5), np.square, 1.5),
    "geometric": beta_kind(lambda x: stats.geom(-np.expm1(-x), loc=-1)),
    "negative_binomial": beta_kind(lambda x: stats.nbinom(2.5, -np.expm1(-x)), {"r": 2.5}, 2.5),
    "gamma_rate": gamma_kind(
        lambda x: stats.gamma(0.7, scale=1 / x), lambda y: y, 1, {"shape": 0.7}, 0.7
    ),
    "weibull": gamma_kind(
        lambda x: stats.weibull_min(1.5, scale=x ** (-1 / 1.5)), lambda y: y**1.5, 1, {"shape": 1.5}
    ),
    "pareto": gamma_kind(
        lambda x: stats.pareto(x, scale=3), lambda y: np.log(y / 3), 1, {"minimum": 3}
    ),
    "levy": gamma_kind(lambda x: stats.levy(scale=x), lambda y: -0.5 / y, 0.5, sign=-1),
    "inverse_gamma": gamma_kind(
        lambda x: stats.invgamma(2.5, scale=x), lambda y: -1 / y, 1, {"shape": 2.5}, 2.5, sign=-1
    ),
}


def sample(book):
    rng = np.random.default_rng(7)
    group = np.repeat(np.arange(8), [1, 3, 4, 6, 6, 9, 12, 20])
    return book.rows(rng.gamma(4, 0.15, 8)[group]).rvs(random_state=rng), group


def log_marginal(book, y, group, alpha, beta):
    """Likelihood × prior / posterior, which is the same at every x."""
    x, total = 0.5, 0
    for t, n in zip(np.bincount(group, book.psi(y)), np.bincount(group), strict=True):
        total += book.log_prior(x, alpha, beta) - book.log_prior(x, alpha + t, beta + n * book.size)
    return total + getattr(book.rows(x), "logpmf" if y.dtype.kind == "i" else "logpdf")(y).sum()


def legendre(low, high, order):
    nodes, weights = np.polynomial.legendre.leggauss(order)
    return low + (high - low) * (nodes + 1) / 2, weights * (high - low) / 2


def under_shrinkage(book, y, group):
    """Integrated over the shrinkage factor B and the log of the centre."""
    size = np.median(np.bincount(group)) * book.size
    overall = book.psi(y).mean() / book.size
    (B, weights), (log_x, step) = legendre(0, 1, 80), np.linspace(-14, 3.2, 500, retstep=True)
    s, x = size * B[:, None], np.exp(log_x)
    beta = s / (1 - B[:, None])
    values = log_marginal(book, y, group, beta * book.mean(x), beta)
    return logsumexp(values + book.log_prior(x, s * overall, s) + log_x, b=weights[:, None] * step)


@pytest.mark.parametrize("name", TEXTBOOK)
@pytest.mark.sliced(every=2)
def test_exact_evidence(name):
    book, module = TEXTBOOK[name], symgbic.build(name)
    y, group = sample(book)
    groups = module.summarize(y, group, **book.known)
    assert module.evidence(groups, "shrinkage").exact == pytest.approx(
        under_shrinkage(book, y, group), abs=1e-6
    )

    low, high = sorted(np.sign(book.mean(1)) * np.array([1, 9]))
    (alpha, across), (beta, down) = legendre(low, high, 60), legendre(1, 6, 60)
    values = log_marginal(book, y, group, alpha, beta[:, None])
    expected = logsumexp(values, b=np.outer(down, across) / 40)
    box = module.Uniform(alpha=(low, high), beta=(1, 6))
    assert module.evidence(groups, box).exact == pytest.approx(expected, abs=1e-6)
