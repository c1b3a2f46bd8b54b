"""Contrasts, ranks and the population under the default hyperprior, against plain simulation."""

import numpy as np
import pytest
from scipy import special, stats

import symgbic
from tests.support import finish, start_python
from tools.coverage import coverage, coverage_of_mean

LEVELS = [0.05, 0.5, 0.95]
DRAWS = 200_000


def below(draws, interval):
    return [np.mean(draws < interval[end]) for end in ("lower", "median", "upper")]


def from_grid(log_density, rng, *axes, count=DRAWS):
    weights = special.softmax(log_density).ravel()
    chosen = rng.choice(len(weights), count, p=weights)
    return [np.broadcast_to(axis, log_density.shape).ravel()[chosen] for axis in axes]


def log_half_cauchy(tau):
    """The density of log τ."""
    return np.log(tau / (1 + (tau / 0.5) ** 2))


def poisson_draws(t, r, span=9.0, count=DRAWS):
    """The overall rate, τ, each group's rate and a new group's."""
    rng, mean = np.random.default_rng(1), t.sum() / r.sum()
    m = mean * np.exp(span * np.sinh(np.linspace(-3, 3, 301))[:, None] / np.sinh(3))
    tau = np.geomspace(1e-4, 300, 700)
    log = log_half_cauchy(tau) + np.log(m) - m / mean + np.log(np.gradient(np.log(m), axis=0))
    for (y, size), n in zip(*np.unique(np.c_[t, r], axis=0, return_counts=True), strict=True):
        log = log + n * stats.nbinom.logpmf(y, tau**-2, 1 / (1 + size * m * tau**2))
    m, tau = from_grid(log, rng, m, tau, count=count)
    rates = rng.gamma(tau**-2 + np.r_[t, 0][:, None]) / (tau**-2 / m + np.r_[r, 0][:, None])
    return m, tau, rates[:-1], rates[-1]


def check_contrast(found, own, reference, margin, within=0.005):
    assert below(own - reference, found["difference"]) == pytest.approx(LEVELS, abs=within)
    assert found["probability_greater"] == pytest.approx(np.mean(own > reference), abs=within)
    close = np.mean(np.abs(own - reference) < margin)
    assert found["probability_within"] == pytest.approx(close, abs=within)


@pytest.mark.parametrize(
    ("t", "r"),
    [([10, 22], [100, 110]), ([0, 12], [20, 20]), ([3, 0, 9, 14, 5], [30, 9, 40, 50, 60])],
)
def test_poisson_groups(t, r):
    module, (t, r) = symgbic.build("poisson"), np.array([t, r])
    found = module.posterior(module.summarize(t, exposure=r), versus=1, margin=0.05)
    m, tau, rates, new = poisson_draws(t, r)
    for each in found.contrasts:
        check_contrast(each, own := rates[each["group"]], rates[1], 0.05)
        with np.errstate(all="ignore"):
            assert below(own / rates[1], each["ratio"]) == pytest.approx(LEVELS, abs=0.005)
    assert below(new, found.new_group) == pytest.approx(LEVELS, abs=0.005)
    # The grid's steps limit these.
    assert below(m, found.overall) == pytest.approx(LEVELS, abs=0.02)
    assert below(tau, found.spread) == pytest.approx(LEVELS, abs=0.01)
    low, high = special.gammaincinv(tau[:30_000] ** -2, special.ndtr([[-1], [1]]))
    with np.errstate(all="ignore"):
        assert below(np.sqrt(high / low), found.typical) == pytest.approx(LEVELS, abs=0.012)
    ranks = stats.rankdata(rates, axis=0)
    for name, level in zip(("rank_lower", "rank", "rank_upper"), LEVELS, strict=True):
        rank = found.groups[name][:, None]
        assert ((ranks < rank).mean(1) < level + 0.01).all()
        assert ((ranks <= rank).mean(1) > level - 0.01).all()


def test_two_arms_with_sigma_unknown():
    module, rng, n = symgbic.build("normal"), np.random.default_rng(2), 6
    y = rng.normal([[50], [53]], 2, (2, n))
    found = module.posterior(module.summarize(y.ravel(), np.repeat([0, 1], n)), margin=1.0)
    means, sigma = y.mean(1), np.geomspace(0.4, 15, 500)[:, None]
    tau = np.geomspace(1e-4, 1e3, 900)
    log = log_half_cauchy(tau) - (2 * n - 2) * np.log(sigma) - n * y.var(1).sum() / 2 / sigma**2
    log += stats.norm.logpdf(np.diff(means), 0, sigma * np.sqrt(2 * (tau**2 + 1 / n)))
    sigma, tau = from_grid(log, rng, sigma, tau)
    centre = rng.normal(means.mean(), sigma * np.sqrt((tau**2 + 1 / n) / 2))
    kept = n / (n + tau**-2)
    arms = rng.normal(centre + kept * (means[:, None] - centre), sigma * np.sqrt(kept / n))
    check_contrast(found.contrasts[0], arms[1], arms[0], 1.0)
    assert below(centre, found.overall) == pytest.approx(LEVELS, abs=0.005)
    assert below(rng.normal(centre, sigma * tau), found.new_group) == pytest.approx(
        LEVELS, abs=0.005
    )
    assert found.typical["kind"] == "difference"
    assert below(sigma * tau, found.typical) == pytest.approx(LEVELS, abs=0.007)


def test_one_group_with_sigma_unknown_has_students_t():
    module, y = symgbic.build("normal"), np.array([4.1, 5.0, 4.6, 6.2, 5.8])
    table = module.posterior(module.summarize(y, np.zeros(5))).groups
    ends = np.ravel([table[name] for name in ("lower_y", "median_y", "upper_y")])
    assert stats.t.cdf(ends, 4, y.mean(), stats.sem(y)) == pytest.approx(LEVELS, abs=0.002)


def test_classes_are_compared_one_by_one():
    module, counts = symgbic.build("multinomial"), np.array([[5, 0, 9], [20, 11, 23]])
    sharp = module.Uniform(alpha1=(1, 1.001), alpha2=(2, 2.001), beta=(6, 6.001))
    (found,) = module.posterior(module.summarize(counts), sharp, margin=0.1).contrasts
    rng = np.random.default_rng(0)
    first, second = (rng.dirichlet(np.add(row, [1, 2, 3]), DRAWS) for row in counts)
    assert found["probability_greater"] == pytest.approx((second > first).mean(0), abs=0.006)
    close = (np.abs(second - first) < 0.1).mean(0)
    assert found["probability_within"] == pytest.approx(close, abs=0.006)


def test_the_order_of_the_groups_does_not_matter():
    module, t, labels = symgbic.build("binomial"), np.array([3, 0, 9, 14, 5]), np.array([*"abcde"])
    one, other = (
        module.posterior(module.summarize(t[i], labels[i], trials=20), versus="e")
        for i in ([0, 1, 2, 3, 4], [3, 4, 1, 0, 2])
    )
    chances = ({x["group"]: x["probability_greater"] for x in y.contrasts} for y in (one, other))
    assert next(chances) == pytest.approx(next(chances), abs=1e-4)
    ranks = [
        dict(zip(x.groups["group"], x.groups["rank_upper"], strict=True)) for x in (one, other)
    ]
    assert ranks[0] == ranks[1]
    assert one.typical["kind"] == "odds ratio"


def test_many_groups():
    module, rng = symgbic.build("poisson"), np.random.default_rng(0)
    r = rng.integers(1, 4, 600)
    t = rng.poisson(r * rng.gamma(2, 1, 600))
    found = module.posterior(module.summarize(t, exposure=r), versus=0, margin=1)
    rates = poisson_draws(t, r, 0.3, 10_000)[2]
    for each in found.contrasts[:20]:
        check_contrast(each, rates[each["group"]], rates[0], 1, 0.02)
    expected = np.quantile(rates.argsort(0).argsort(0) + 1, LEVELS, axis=1)
    ranks = np.array([found.groups[name] for name in ("rank_lower", "rank", "rank_upper")])
    assert ranks == pytest.approx(expected, abs=0.025 * 600)


def test_one_group_has_no_others():
    module = symgbic.build("poisson")
    found = module.posterior(module.summarize([4]), versus=0)
    assert (found.contrasts, found.groups["rank_upper"].tolist()) == ([], [1])


def test_angles_have_no_order():
    module, y = (
        symgbic.build("von_mises"),
        np.random.default_rng(0).vonmises(3, 5, 24) % (2 * np.pi),
    )
    found = module.posterior(module.summarize(y, np.arange(24) % 2, period=2 * np.pi), versus=0)
    assert (found.contrasts, found.typical) == (None, None)
    assert "rank" not in found.groups
    assert found.overall["lower"] < stats.circmean(y) < found.overall["upper"]


@pytest.mark.parametrize(("ratio", "capped"), [(1.5, False), (30.0, True)])
def test_groups_can_spread_more_widely_than_the_prior(ratio, capped):
    module, group = symgbic.build("exponential"), np.arange(120) % 4
    y = np.random.default_rng(0).exponential(ratio**group)
    assert module.posterior(module.summarize(y, group)).typical["capped"] is capped


def test_a_small_posterior_does_not_wait_for_scipy_stats():
    code = (
        "import sys, symgbic; m = symgbic.build('poisson'); "
        "m.posterior(m.summarize([3, 9]), null=1).as_dict(); print('scipy.stats' in sys.modules)"
    )
    assert finish(start_python("-c", code)).strip() == "False"


@pytest.mark.parametrize("family", ["binomial", "poisson", "normal"])
def test_a_slice_of_the_coverage_study(family):
    for share, error in coverage(family, 6).values():
        assert share == pytest.approx(0.9, abs=max(3 * error, 0.1))


def test_three_studies_cover_the_overall_mean():
    share, error = coverage_of_mean(80)
    assert share + 2 * error > 0.89
