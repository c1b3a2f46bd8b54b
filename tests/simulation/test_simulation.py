"""The general samplers, against SciPy's distributions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import symgbic
from symgbic.planning.scenario import sampler_of
from symgbic.simulation.prior import draw_prior
from symgbic.simulation.rows import CannotSimulate

N = 20_000


def distance(sample, distribution):
    """Kolmogorov's, at the sample's values. Chance takes it past 2 / √N once in 1,500 times."""
    values, counts = np.unique(sample, return_counts=True)
    return np.abs(counts.cumsum() / len(sample) - distribution.cdf(values)).max() * np.sqrt(N)


@pytest.mark.parametrize(
    ("family", "known", "theta", "distribution"),
    [
        ("poisson", {}, np.log(1e-3), stats.poisson(1e-3)),
        ("poisson", {"exposure": 2}, np.log(3), stats.poisson(6)),
        ("poisson", {}, np.log(1e7), stats.poisson(1e7)),
        ("binomial", {"trials": 7}, 1, stats.binom(7, special.expit(1))),
        ("binomial", {"trials": 5000}, 8, stats.binom(5000, special.expit(8))),
        ("geometric", {}, np.log(0.999), stats.nbinom(1, 0.001)),
        ("normal", {"sigma": 0.01}, -300, stats.norm(-300, 0.01)),
        ("exponential", {}, -1e-9, stats.expon(scale=1e9)),
        ("pareto", {"minimum": 3}, -0.5, stats.pareto(0.5, scale=3)),
    ],
)
def test_rows_and_totals_follow_the_family(family, known, theta, distribution):
    module, rng = symgbic.build(family), np.random.default_rng(0)
    sampler = sampler_of(module, known)
    assert distance(sampler.rows(np.array([[theta]], float), N, rng).ravel(), distribution) < 2
    for r in (5, 1000):
        t, size = sampler.totals(np.full((1, 500), float(theta)), r, rng)
        spread = np.sqrt(-module.dA(theta, 2) / size.sum())
        assert abs(t.sum() / size.sum() + module.dA(theta)) < 4 * spread


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.floats(0.1, 1000), st.floats(0.1, 1000))
def test_bernoulli_prior_is_a_beta(a, b):
    model, rng = symgbic.build("bernoulli").MODEL, np.random.default_rng(0)
    (theta,) = draw_prior(model, np.array([a, a + b]), N, rng)
    assert distance(np.exp(theta), stats.betaprime(a, b)) < 2.2


def test_counts_in_classes_and_their_dirichlet_prior():
    module, rng = symgbic.build("multinomial", d=3), np.random.default_rng(0)
    theta = draw_prior(module.MODEL, np.array([0.5, 2, 6]), N, rng)
    shares = special.softmax(np.vstack([theta, np.zeros(N)]), 0)
    assert distance(shares[0], stats.beta(0.5, 5.5)) < 2
    y = sampler_of(module, {"trials": 4}).rows(theta, 1, rng)[:, :, 0]
    assert (y.sum(0) == 4).all()
    assert distance(y[1], stats.betabinom(4, 2, 4)) < 2
    with pytest.raises(CannotSimulate, match="outcomes"):
        sampler_of(module, {"trials": 400}).rows(theta, 1, rng)
