"""The one-grid rule against the general one, which the oracle's problems check."""

from unittest import mock

import numpy as np
import pytest
from scipy import special, stats

import symgbic


def random_problem(rng):
    """Regions that touch the edge of propriety, miss the data, or dwarf the posterior."""
    name = rng.choice(["binomial", "poisson", "exponential", "normal"])
    model, p = symgbic.build(name), int(10 ** rng.uniform(0.91, 3.3))
    alpha, gap = 10 ** rng.uniform(-0.7, 1.7, 2)
    r = rng.integers(1, 9, p) * int(10 ** rng.uniform(0, 1.5))
    spread = rng.choice([1, 1, 1e6])
    effects = rng.gamma(alpha * spread, 1 / (gap * spread), p) + 1e-9
    low = [float(x * rng.choice([0, 0.01, 0.3, 1.2])) for x in (alpha, gap)]
    high = [float(x * rng.choice([1.5, 4, 30])) for x in (alpha, gap)]
    region = f"{low[0]} < alpha < {high[0]}, {low[1]} < beta < {high[1]}"
    if name == "binomial":
        groups = model.summarize(rng.binomial(r, effects / (1 + effects)), trials=r)
        region = f"{low[0]} < alpha < {high[0]}, alpha + {low[1]} < beta < {sum(high) + 1}"
    elif name == "poisson":
        groups = model.summarize(rng.poisson(r * effects), exposure=r)
    elif name == "normal":
        groups = model.summarize(rng.normal(effects, r**-0.5), sigma=r**-0.5)
    else:
        groups = model.summarize(rng.exponential(np.repeat(effects, r)), np.repeat(np.arange(p), r))
        region = f"{low[0]} < alpha < {high[0]}, {low[1] - 1} < beta < {high[1]}"
    default = rng.random() < 0.4 and 0 < groups.t.sum() != groups.r.sum()
    return model, groups, "shrinkage" if default else f"uniform on {region}"


@pytest.mark.parametrize("seed", range(4))
def test_both_rules_agree_within_their_errors(seed):
    rng, served = np.random.default_rng(seed), 0
    for _ in range(40):
        model, groups, prior = random_problem(rng)
        short = model.evidence(groups, prior)
        with mock.patch.object(model, "_on_one_grid", return_value=None):
            general = model.evidence(groups, prior)
        served += short.exact != general.exact
        assert abs(short.exact - general.exact) <= short.exact_error + general.exact_error + 1e-9
    assert served > 15


@pytest.mark.parametrize(("seed", "index"), [(1, 93), (1, 458), (1, 606), (3, 721)])
def test_regions_that_mislead_a_rule(seed, index):
    """These have a shoulder in a corner, or a plateau that strands the search for the mode."""
    rng = np.random.default_rng(seed)
    model, groups, prior = [random_problem(rng) for _ in range(index + 1)][-1]
    short = model.evidence(groups, prior)
    with mock.patch.object(model, "_on_one_grid", return_value=None):
        assert model.evidence(groups, prior).exact == pytest.approx(short.exact, abs=3e-7)


def test_few_groups_far_from_the_region():
    model, y, sigma = symgbic.build("normal"), np.array([1.7238, 11.9585, -8.189]), 0.3977
    found = model.evidence(model.summarize(y, sigma=sigma), "uniform on 0<alpha<1, 1<beta<1000")
    nodes, weights = special.roots_sh_legendre(400)
    # Beyond β = 3 there is no mass.
    alpha, beta = nodes[:, None, None], 1 + 2 * nodes[:, None]
    terms = stats.norm.logpdf(y, alpha / beta, np.sqrt(sigma**2 + 1 / beta)).sum(2)
    expected = special.logsumexp(terms, b=np.outer(weights, weights) * 2 / 999)
    assert found.exact == pytest.approx(expected, abs=1e-6)
