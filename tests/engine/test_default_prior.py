"""What the default hyperprior promises, and the overall mean against a null."""

import numpy as np
import pytest
from scipy import optimize, special

import symgbic
from tests import oracle

COUNTS = np.array([3, 7, 2, 5, 9, 14, 6, 21, 11, 8, 4, 1.0])
GROUP = np.arange(12) // 3


@pytest.mark.parametrize("arms", [2, 8])
def test_identical_arms_look_more_alike_as_they_grow(arms):
    binomial = symgbic.build("binomial")
    groups = [binomial.summarize([n // 10] * arms, trials=n) for n in (10**3, 10**5, 10**7)]
    found = [binomial.evidence(each).log_bf_pooled for each in groups]
    assert np.diff(found).max() < -1.5
    data = "binomial", [100] * arms, None, {"trials": 1000}
    expected = oracle.log_evidence(*data) - oracle.log_pooled(*data)
    assert found[0] == pytest.approx(expected, abs=1e-6)


def test_the_pooled_evidence_does_not_depend_on_the_grouping():
    poisson = symgbic.build("poisson")
    found = [
        poisson.evidence(poisson.summarize(COUNTS, g)).pooled for g in (None, GROUP, GROUP > 0)
    ]
    assert found == pytest.approx([oracle.log_pooled("poisson", COUNTS, None, {})] * 3, abs=1e-9)


@pytest.mark.parametrize("groups", [1, 2])
@pytest.mark.parametrize(
    ("name", "known", "null"),
    [
        ("poisson", {}, 1.5),
        ("binomial", {"trials": 30}, -1),
        ("exponential", {}, -0.2),
        ("normal", {"sigma": 3}, 0),
    ],
)
def test_the_mean_of_few_groups_against_a_null(name, known, null, groups, monkeypatch):
    # One group of counts leaves a little of the Cauchy's tail beyond the oracle's reach.
    monkeypatch.setattr(oracle.quadrature, "TOLERANCE", 1e-7)
    module, group = symgbic.build(name), GROUP % groups
    found = module.evidence(module.summarize(COUNTS, group, **known), null=null).log_bf_mean
    expected = oracle.log_bf_mean(name, COUNTS, group, known, null=null)
    assert found == pytest.approx(expected, abs=1e-6)


def test_the_mean_against_a_null_with_sigma_unknown():
    """Each side is the known-σ evidence, summed over log σ."""
    normal, sides = symgbic.build("normal"), []
    for sigma in np.exp(np.arange(0, 3.6, 0.15)):
        model = oracle.evidence.summarized("normal", COUNTS, GROUP, {"sigma": sigma})
        sides.append(model.constant + oracle.half_cauchy.log_sides(model, 0.5, 4.0))
    near, at = special.logsumexp(sides, axis=0)
    found = normal.evidence(normal.summarize(COUNTS, GROUP), null={"mean": 4})
    assert found.log_bf_mean == pytest.approx(near - at, abs=1e-6)


def _truncated_theta(mean):
    return np.log(optimize.brentq(lambda x: x / -np.expm1(-x) - mean, 0.1, 50, xtol=1e-14))


@pytest.mark.parametrize(
    ("name", "known", "mean", "theta"),
    [
        ("normal", {"sigma": 3}, -2.5, -2.5),
        ("poisson", {"exposure": 4}, 1.5, np.log(1.5)),
        ("binomial", {"trials": 30}, 0.2, np.log(0.25)),
        ("exponential", {}, 8, -1 / 8),
        ("gamma_rate", {"shape": 2}, 8, -2 / 8),
        ("lognormal", {"sigma": 0.8}, 8, np.log(8) - 0.32),
        ("weibull", {"shape": 1.5}, 8, -((special.gamma(1 + 1 / 1.5) / 8) ** 1.5)),
        ("zero_truncated_poisson", {}, 3, _truncated_theta(3)),
    ],
)
def test_a_null_given_as_a_mean(name, known, mean, theta):
    module = symgbic.build(name)
    groups = module.summarize(COUNTS, GROUP, **known)
    found, expected = (module.evidence(groups, null=null) for null in ({"mean": mean}, theta))
    assert found.null == pytest.approx(expected.null, abs=1e-6)
    assert found.log_bf_mean == pytest.approx(expected.log_bf_mean, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "known", "mean", "words"),
    [
        ("poisson", {}, -1, "inside its range"),
        ("poisson", {}, 0, "inside its range"),
        ("binomial", {"trials": 30}, 1, "inside its range"),
        ("binomial", {"trials": 30}, 6, "inside its range"),
        ("zero_truncated_poisson", {}, 0.5, "inside its range"),
        ("poisson", {}, "many", "not a number"),
        ("gamma", {}, 8, "does not fix"),
    ],
)
def test_a_mean_that_names_no_null_is_refused(name, known, mean, words):
    module = symgbic.build(name)
    with pytest.raises(module.InputError, match=words):
        _ = module.evidence(module.summarize(COUNTS, GROUP, **known), null={"mean": mean}).null
