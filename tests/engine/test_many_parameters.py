"""Where no tensor rule fits, the reported error must still cover the real one."""

import numpy as np
import pytest
from scipy import special, stats

import symgbic


def multinomial_evidence(counts, nodes, power):
    """Gauss–Legendre over the shrinkage factor, and Dirichlet importance sampling of the centre."""
    size, totals = np.median(counts.sum(1)), counts.sum(0)
    cube = stats.qmc.Sobol(len(totals), rng=0).random_base2(power) + 2.0**-32
    shares, weights = special.roots_sh_legendre(nodes)
    total = []
    for share in shares:
        prior, beta = share * size * totals / totals.sum(), size * share / (1 - share)
        # The expected number of tables in a Chinese restaurant is what a count says of the centre.
        seats = beta * totals / totals.sum()
        tables = (seats * (special.digamma(seats + counts) - special.digamma(seats))).sum(0)
        proposal = prior + 0.8 * tables
        draws = special.gammaincinv(proposal, cube)
        centre = draws / draws.sum(1, keepdims=True)
        terms = stats.dirichlet.logpdf(centre.T, prior) - stats.dirichlet.logpdf(centre.T, proposal)
        for row in counts:
            terms += stats.dirichlet_multinomial.logpmf(row, beta * centre, row.sum())
        total.append(special.logsumexp(terms) - np.log(len(cube)))
    return special.logsumexp(total, b=weights)


@pytest.mark.parametrize("d", [4, 6, 8])
@pytest.mark.sliced(every=3)
def test_the_error_covers_an_independent_estimate(d):
    counts = np.random.default_rng(d).multinomial(8, np.full(d, 1 / d), 4)
    counts[0] += 1
    model = symgbic.build("multinomial", d=d)
    result = model.evidence(model.summarize(counts), "shrinkage")
    assert result.exact_error < 0.05
    # The reference is itself good to about 0.001.
    expected = multinomial_evidence(counts, nodes=20, power=11)
    assert result.exact == pytest.approx(expected, abs=result.exact_error + 0.001)


def test_the_order_of_the_classes_does_not_matter():
    rng = np.random.default_rng(0)
    counts = rng.multinomial(30, rng.dirichlet(np.full(7, 8.0), 40))
    model = symgbic.build("multinomial", d=7)
    first, second = (model.evidence(model.summarize(y)) for y in (counts, counts[:, ::-1]))
    assert abs(first.exact - second.exact) < first.exact_error + second.exact_error < 0.01


def test_log_C_of_a_dirichlet_matches_a_plain_grid():
    model = symgbic.build("dirichlet", d=3)
    alpha, beta = -8 * model.dA([2.0, 5.0, 1.0]), 8.0
    axis = np.linspace(-6, 5, 150)
    theta = np.exp(np.meshgrid(axis, axis, axis, indexing="ij"))
    A = special.gammaln(theta.sum(0)) - special.gammaln(theta).sum(0)
    terms = np.tensordot(alpha, theta, 1) + beta * A + np.log(theta).sum(0)
    expected = -special.logsumexp(terms) - 3 * np.log(axis[1] - axis[0])
    assert model.log_C(alpha, beta) == pytest.approx(expected, abs=1e-8)


def test_an_improper_prior_is_called_improper():
    model = symgbic.build("gamma")
    with pytest.raises(model.InputError, match="not proper"):
        model.log_C([1.0, 1.0], 1.0)


def test_many_groups_match_the_sum_over_each_of_them(monkeypatch):
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(3200), 12)
    y = rng.wald(rng.lognormal(0, 0.3, 3200)[group], rng.lognormal(1.5, 0.3, 3200)[group])
    model = symgbic.build("inverse_gaussian")
    groups = model.summarize(y, group)
    fast = model.evidence(groups, "shrinkage")
    monkeypatch.setattr(model.NumericMarginal, "_condense", lambda *_: None)
    assert fast.exact == pytest.approx(model.evidence(groups, "shrinkage").exact, abs=1e-6)
    assert fast.exact_error < 1e-6


@pytest.mark.sliced(every=2)
@pytest.mark.parametrize("family", ["inverse_gaussian", "gamma"])
def test_stand_ins_under_one_polynomial_agree_with_slices(family, monkeypatch):
    module, rng, group = symgbic.build(family), np.random.default_rng(0), np.arange(3100).repeat(12)
    groups = module.summarize(rng.wald(rng.lognormal(0, 0.25, 3100)[group], 5.0), group)
    assert module._better_condensed(groups)
    condensed = module.evidence(groups).exact
    monkeypatch.setattr(module, "_better_condensed", lambda _: False)
    assert condensed == pytest.approx(module.evidence(groups).exact, abs=1e-6)


def test_many_groups_that_are_alike_are_not_condensed():
    """The general rule would take minutes on so wide a peak."""
    module, group = symgbic.build("gamma"), np.arange(4000).repeat(12)
    y = np.random.default_rng(0).gamma(3, size=len(group))
    assert not module._better_condensed(module.summarize(y, group))
