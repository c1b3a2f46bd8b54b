"""The exact evidence on data that strain it, and the invariances that it must have."""

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special

import symgbic
from tests import oracle

bernoulli, binomial, poisson, exponential, normal = map(
    symgbic.build, ("bernoulli", "binomial", "poisson", "exponential", "normal")
)
seeds = st.integers(0, 2**32 - 1)


def bayes_factor(module, *rows, **known):
    return module.evidence(module.summarize(*rows, **known)).log_bf_pooled


def grouped(seed):
    rng = np.random.default_rng(seed)
    p = rng.integers(2, 12)
    return rng, p, np.repeat(np.arange(p), rng.integers(2, 9, p))


@given(seeds)
def test_raw_and_aggregated_rows_agree(seed):
    rng, p, group = grouped(seed)
    y = rng.binomial(1, rng.beta(2, 2, p)[group])
    y[:2] = 0, 1
    totals = bayes_factor(binomial, np.bincount(group, y), trials=np.bincount(group))
    assert bayes_factor(bernoulli, y, group) == pytest.approx(totals, abs=1e-6)


@given(seeds, st.floats(-12, 12))
def test_the_unit_of_exposure_does_not_matter(seed, power):
    rng, p, group = grouped(seed)
    hours = rng.lognormal(size=len(group))
    y = rng.poisson(hours * rng.gamma(3, 1, p)[group]) + (np.arange(len(group)) == 0)
    rescaled = bayes_factor(poisson, y, group, exposure=hours * 10**power)
    assert bayes_factor(poisson, y, group, exposure=hours) == pytest.approx(rescaled, abs=1e-6)


@given(seeds)
def test_the_origin_of_normal_data_does_not_matter(seed):
    rng, p, group = grouped(seed)
    y = rng.normal(rng.normal(size=p)[group])
    moved = bayes_factor(normal, y + 1e6, group, sigma=1)
    assert bayes_factor(normal, y, group, sigma=1) == pytest.approx(moved, abs=1e-6)


@given(seeds, st.sampled_from([0, 1e6]))
def test_summaries_add_and_weights_repeat_rows(seed, offset):
    rng, p, group = grouped(seed)
    y, times = rng.normal(rng.normal(offset, 1, p)[group]), rng.integers(1, 4, len(group))
    cut = rng.integers(1, len(y))
    whole = normal.summarize(np.repeat(y, times), np.repeat(group, times), sigma=1)
    first, second = (
        normal.summarize(y[part], group[part], sigma=1, weights=times[part])
        for part in (slice(cut), slice(cut, None))
    )
    expected, found = normal.evidence(whole), normal.evidence(first + second)
    for field in ("exact", "gbic", "laplace", "bic", "pooled"):
        assert getattr(found, field) == pytest.approx(getattr(expected, field), abs=1e-6)


def test_weights_without_labels_repeat_groups():
    y, times = np.arange(5), np.array([109, 65, 22, 3, 1])
    weighted = poisson.evidence(poisson.summarize(y, weights=times))
    written = poisson.evidence(poisson.summarize(np.repeat(y, times)))
    for field in ("exact", "gbic", "bic", "pooled"):
        assert getattr(weighted, field) == pytest.approx(getattr(written, field), abs=1e-7)


@pytest.mark.parametrize("null", [False, True])
def test_a_million_groups(null):
    """The reference sums over the 21 distinct counts, on a grid around the peak."""
    rng = np.random.default_rng(1)
    y = rng.binomial(20, 0.375 if null else rng.beta(3, 5, 10**6), 10**6)
    counts, k = np.bincount(y, minlength=21), np.arange(21)

    def log_f(a, beta):
        a, beta = a[..., None], beta[..., None]
        terms = special.betaln(a + k, beta - a + 20 - k) - special.betaln(a, beta - a)
        return (terms + np.log(special.comb(20, k))) @ counts

    # On null data the peak is pressed against the edge β = 12.
    alpha, beta = ((4.44, 4.62), (11.997, 12)) if null else ((2.9, 3.1), (7.75, 8.25))
    nodes, weights = np.polynomial.legendre.leggauss(300)
    a, b = (low + (high - low) * (nodes + 1) / 2 for low, high in (alpha, beta))
    area = np.ptp(alpha) * np.ptp(beta) / 4 / (4 * 6)
    expected = special.logsumexp(log_f(a[:, None], b), b=np.outer(weights, weights) * area)
    prior = binomial.Uniform(alpha=(1, 5), beta=(6, 12))
    result = binomial.evidence(binomial.summarize(y, trials=20), prior)
    assert result.exact == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("trials", [1e6, 1e9, 1e12])
def test_rare_events_in_huge_trials_approach_the_poisson(trials):
    y = np.random.default_rng(2).poisson(3, 30)
    ours = binomial.evidence(binomial.summarize(y, trials=trials))
    limit = poisson.evidence(poisson.summarize(y))
    assert ours.exact_error < 1e-6
    for field in ("exact", "pooled", "gbic"):
        gap = getattr(ours, field) - getattr(limit, field)
        assert abs(gap) < 1e-6 + 100 / trials, field


def test_huge_counts_approach_the_normal():
    z = np.random.default_rng(3).normal(0, 1.3, 30).round(3)
    # The default's τ is on the scale of the link, so only this hyperprior has the limit.
    ours = poisson.evidence(poisson.summarize(np.round(1e14 + 1e7 * z)), "shrinkage")
    limit = normal.evidence(normal.summarize(z, sigma=1), "shrinkage")
    for field in ("exact", "pooled", "gbic"):
        expected = getattr(limit, field) - 30 * np.log(1e7)
        assert getattr(ours, field) == pytest.approx(expected, abs=1e-5), field


@pytest.mark.parametrize("c", [5e12, 5e18])
def test_a_prior_that_is_nearly_a_point(c):
    with mpmath.workdps(60):
        ratio = mpmath.beta(mpmath.mpf(c) + 500, mpmath.mpf(c) + 500) / mpmath.beta(c, c)
        expected = float(mpmath.log(mpmath.binomial(1000, 500) * ratio))
    groups = binomial.summarize([500], trials=1000)
    assert groups.constant + binomial.log_marginal_at(
        groups, np.array([c, 2 * c])
    ) == pytest.approx(expected, abs=1e-10)


def test_groups_of_two_sizes_with_two_peaks():
    rng = np.random.default_rng(4)
    hours = np.repeat([1e5, 1.0], [12, 150])
    y = rng.poisson(hours * np.append(np.ones(12), rng.gamma(0.3, 1 / 0.3, 150)))
    expected = oracle.log_evidence("poisson", y, None, {"exposure": hours})
    assert poisson.evidence(poisson.summarize(y, exposure=hours)).exact == pytest.approx(
        expected, abs=1e-6
    )


@pytest.mark.parametrize(
    ("text", "density"),
    [
        ("exp(-abs(alpha - 2))", lambda a: np.exp(-abs(a - 2))),
        ("max(0, 1 - abs(alpha - 2))", lambda a: max(0, 1 - abs(a - 2))),
    ],
)
def test_a_density_with_kinks(text, density):
    y = np.array([1, 4, 2, 7, 0])

    def weighted(b, a):
        terms = special.gammaln(a + y) - special.gammaln(a) - special.gammaln(y + 1)
        return density(a) * np.exp((terms + a * np.log(b) - (a + y) * np.log1p(b)).sum())

    total = sum(integrate.dblquad(weighted, a, a + 1, 0.5, 1.5, epsabs=0)[0] for a in range(4))
    mass = integrate.quad(density, 0, 4, points=[1, 2, 3])[0]
    prior = f"{text} on 0 < alpha < 4, 0.5 < beta < 1.5"
    assert poisson.evidence(poisson.summarize(y), prior).exact == pytest.approx(
        np.log(total / mass), abs=1e-6
    )


def test_small_integer_types_do_not_overflow():
    groups = poisson.summarize(np.array([255, 255], np.uint8), [0, 0])
    assert groups.t == [510]
    assert groups.log_h == pytest.approx(-2 * 1161.7121011184007, rel=1e-15)
    variance = symgbic.Family(
        name="variance", A="log(-2*theta)/2", h="1/sqrt(2*pi)", psi="y**2", support="real"
    )
    assert symgbic.build(variance).summarize(np.array([2**32], np.int64)).t == [2.0**64]
