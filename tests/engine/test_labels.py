"""Tables with many labels, against a series that shares nothing with the convolution."""

from dataclasses import replace

import mpmath
import numpy as np
import pytest
from scipy import special, stats

import symgbic
from symgbic.derivation.pipeline import derive
from symgbic.derivation.vector.shares import derive_multinomial, is_multinomial
from symgbic.engine.base import InputError
from symgbic.engine.numerics import shares
from symgbic.source import Source
from tests.oracle.tables import TAU, log_evidence, log_joint

#: One more than any other family may have.
MANY = 34


def drawn(labels, sizes, beta, evenness=1.0):
    rng = np.random.default_rng(labels)
    centre = rng.dirichlet(np.full(labels, evenness))
    table = rng.multinomial(sizes, rng.dirichlet(beta * centre + 1e-3, len(sizes)))
    table[0] += table.sum(0) == 0
    return table


TABLES = {
    "differ": lambda d: drawn(d, [40] * 6, 20),
    "identical rows": lambda d: np.tile(drawn(d, [90], 1e6), (3, 1)),
    "sparse": lambda d: drawn(d, [4] * 20, 5, 0.3),
    "far apart": lambda d: drawn(d, [50] * 5, 0.3),
    "no label shared": lambda d: 3 * np.eye(d, dtype=int),
    "rare labels": lambda d: np.array([[0] + [1] * (d - 1), [300] + [0] * (d - 1)]),
    "unequal sizes": lambda d: np.vstack([drawn(d, [150] * 2, 1e6), drawn(d, [3] * 6, 1)]),
}


def summary(table):
    module = symgbic.build("multinomial", d=table.shape[1])
    return module, module.summarize(table)


@pytest.mark.parametrize("labels", [4, MANY])
@pytest.mark.parametrize("kind", TABLES)
def test_the_stated_error_covers_the_truth(kind, labels):
    module, groups = summary(table := TABLES[kind](labels))
    found = module.evidence(groups)
    assert abs(found.exact - log_evidence(table)) < found.exact_error < 1e-4


def test_large_counts_against_importance_sampling():
    module, groups = summary(table := drawn(4, [10**6] * 30, 300))
    found, rng = module.evidence(groups), np.random.default_rng(0)
    logs = np.log(rng.dirichlet(300 * 30 * (centre := table.sum(0) / table.sum()), 200))
    logs += np.log(300) + rng.normal(0, 0.2, (200, 1))
    for _ in range(3):
        proposal = stats.qmc.MultivariateNormalQMC(logs.mean(0), 1.5 * np.cov(logs.T), rng=rng)
        density = stats.multivariate_normal(logs.mean(0), 1.5 * np.cov(logs.T)).logpdf
        a = np.exp(points := proposal.random(2**13))
        tau = np.sqrt(centre.prod() ** (-1 / 3) / a.sum(1))
        terms = sum(stats.dirichlet_multinomial.logpmf(row, a, row.sum()) for row in table)
        terms += np.log(a / a.sum(1, keepdims=True)) @ centre - special.gammaln(centre).sum()
        terms += stats.halfcauchy.logpdf(tau, scale=0.5) + np.log(tau / 2) - density(points)
        logs = rng.choice(points, 4000, p=special.softmax(terms))
    assert found.exact == pytest.approx(special.logsumexp(terms) - np.log(2**13), abs=2e-3)


def test_the_posterior_of_many_labels():
    module, groups = summary(table := drawn(MANY, [80] * 4, 30))
    found, joint = module.posterior(groups), log_joint(table, TAU)
    below = np.cumsum(masses := special.softmax(joint)) - masses / 2
    expected = np.exp(np.interp([0.05, 0.5, 0.95], below, np.log(TAU)))
    assert [*found.spread.values()] == pytest.approx(expected, rel=0.01)

    # Given the hyperparameters, a group's mean share is (β p + t) / (β + r).
    label, beta = table.sum(0).argmax(), np.prod(table.sum(0) / table.sum()) ** (-1 / 33) / TAU**2
    share = np.exp(log_joint(table, TAU, label) - joint)
    means = (beta * share + table[:, [label]]) / (beta + table.sum(1, keepdims=True)) @ masses
    assert found.groups[f"estimate{label + 1}"] == pytest.approx(means, rel=0.005)


def test_intervals_and_contrasts_under_a_sharp_prior():
    module, groups = summary(table := np.array([[5, 0, 9, 1], [20, 11, 3, 0]]))
    alpha = {f"alpha{j + 1}": (x, x + 1e-4) for j, x in enumerate([1, 0.3, 2])}
    found = module.posterior(groups, module.Uniform(**alpha, beta=(4, 4.0001)), versus=0)
    shapes = table + np.array([1, 0.3, 2, 0.7])
    each = stats.beta(shapes, shapes.sum(1, keepdims=True) - shapes)
    for name, level in ("lower", 0.05), ("median", 0.5), ("upper", 0.95):
        ends = np.transpose([found.groups[f"{name}_y{j + 1}"] for j in range(4)])
        assert each.cdf(ends) == pytest.approx(np.full((2, 4), level), abs=0.008)
    first, second = each.rvs((100_000, 2, 4), 0).swapaxes(0, 1)
    greater = found.contrasts[0]["probability_greater"]
    assert greater == pytest.approx((second > first).mean(0), abs=0.015)


def test_the_maximum_has_no_slope():
    module, groups = summary(table := drawn(MANY, [80] * 10, 30))
    *alpha, beta = module.posterior(groups).maximum.values()
    a = np.append(alpha, beta - sum(alpha))
    slopes = (special.digamma(a + table) - special.digamma(a)).sum(0)
    slopes -= (special.digamma(beta + table.sum(1)) - special.digamma(beta)).sum()
    assert a * slopes == pytest.approx(0, abs=1e-4)


def test_many_labels_need_the_default_hyperprior():
    module, groups = summary(TABLES["differ"](MANY))
    with pytest.raises(module.ConvergenceError, match="needs the half-cauchy"):
        module.evidence(groups, "shrinkage")


def test_the_theorem_gives_what_the_search_finds():
    searched = derive(family := Source.of("categorical").fixing({"d": 3}).family())
    given = derive_multinomial(family, searched.log_h)
    method = searched.normaliser.method
    normaliser = replace(given.normaliser, method=method)
    assert replace(given, normaliser=normaliser, checks=searched.checks) == searched


def test_the_shape_is_told_from_the_formulas():
    keys = {
        "name": "own", "dimension": 6, "total": "m", "size": "m", "discrete": True,
        "log_partition": "log(1 + sum(exp(theta[j]), j, 1, d - 1))",
        "h": "m! / prod(factorial(y[j]), j, 1, d)",
        "known": {"m": {"domain": "m >= 0", "integer": True}},
    }  # fmt: skip
    assert is_multinomial(symgbic.Family(**keys))
    for change in {"h": "1"}, {"size": "2*m"}, {"support": "each(y[j] > 0, j, 1, d)"}:
        assert not is_multinomial(symgbic.Family(**keys | change))
    with pytest.raises(InputError, match="limit is 32"):
        symgbic.Family(**keys | {"dimension": MANY, "log_partition": "sum(theta[j]^2, j, 1, 33)"})


@pytest.mark.parametrize("beta", [1e-6, 3.0, 1e9])
def test_the_array_kernels(beta):
    t, alpha = np.array([3.0, 0, 50, 7, 64]), beta * np.array([0.03, 1e-7, 0.8, 0.1, 1])

    def minus_log_C(*hyper):
        *shapes, total = hyper
        return sum(map(mpmath.loggamma, [*shapes, total - sum(shapes)])) - mpmath.loggamma(total)

    def slope(point, *axes):
        return mpmath.diff(minus_log_C, point, np.bincount(axes, minlength=5).tolist())

    with mpmath.workdps(40):
        after = [mpmath.mpf(a) + x for a, x in zip(alpha, t, strict=True)]
        gradient = [float(slope(after, j) - slope([*alpha], j)) for j in range(5)]
        moments = [slope([*alpha], j) for j in range(5)]
        moments += [slope([*alpha], i, j) for i in range(5) for j in range(5)]
    assert shares.dirichlet_gradient(*t, *alpha) == pytest.approx(gradient, rel=1e-12, abs=0)
    assert shares.dirichlet_moments(*alpha) == pytest.approx(np.array(moments, float), rel=1e-9)
