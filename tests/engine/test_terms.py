"""Factors and covariates, against dense quadrature, statsmodels and their own invariances."""

import json
import math

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special

import symgbic
from tests.oracle import terms as oracle
from tools import terms_accuracy, terms_false_alarms

Y, SIZE = np.array([3, 9, 4, 12, 1, 7, 15, 6]), np.array([20, 25, 18, 30, 22, 19, 28, 24])
X = np.array([0.3, 1.2, -0.4, 2.0, -1.1, 0.1, 1.4, 0.8])
A, B = np.array(list("abcabcab")), np.array(list("uuuuvvvv"))
#: No event at one level of B; and all or none by the sign of X − ½.
NONE_AT_V, SPLIT = Y * (B == "u"), SIZE * (X > 0.5)


def counts(family, y=Y, size=SIZE, **more):
    module = symgbic.build(family)
    return module, module.summarize(
        y, **{"exposure" if family == "poisson" else "trials": size}, **more
    )


def evidence(family, terms, *data, **more):
    module, groups = counts(family, *data, **more)
    return module.evidence(groups, terms=terms)


def factors(result):
    return {name: each["log_bf"] for name, each in result.terms.items()}


def ends(interval):
    return [interval[name] for name in ("lower", "median", "upper")]


def as_json(result):
    return json.loads(json.dumps(result.as_dict(), allow_nan=False))


@pytest.mark.parametrize(
    ("family", "y", "column", "limit"),
    [
        ("poisson", Y, X, 0.01),
        ("binomial", Y, B, 0.01),
        ("poisson", NONE_AT_V, B, 0.05),
        ("binomial", NONE_AT_V, B, 0.05),
        ("binomial", SPLIT, X, 0.05),
    ],
)
def test_counts_agree_with_dense_quadrature(family, y, column, limit):
    result = evidence(family, {"x": column}, y)
    truth = oracle.count_evidence(family, y, SIZE, column, step=0.25 if y is not Y else 0.18)
    assert abs(result.exact - truth) < result.exact_error < limit
    pooled = oracle.count_evidence(family, y, SIZE, column, free=False, step=0.1)
    assert result.pooled == pytest.approx(pooled, abs=limit)


@pytest.mark.parametrize("rows", [12, pytest.param(100, marks=pytest.mark.long)])
def test_completely_separated_bernoulli_rows_agree_with_dense_quadrature(rows):
    x, module = np.random.default_rng(rows).normal(size=rows), symgbic.build("bernoulli")
    result = module.evidence(module.summarize(y := (x > 0.3).astype(int)), terms={"x": x})
    truth = oracle.count_evidence("binomial", y, np.ones(rows), x, free=False, step=0.1)
    assert result.pooled == pytest.approx(truth, abs=0.03)


def test_three_coefficients_agree_with_dense_quadrature():
    truth = oracle.count_evidence("poisson", Y, SIZE, A, free=False, step=0.25)
    assert evidence("poisson", {"a": A}).pooled == pytest.approx(truth, abs=0.01)


@pytest.mark.parametrize(
    "columns",
    [(A, X), (X, 2 * X + 1), (np.array(list("abcdefab")), B)],
    ids=["plain", "collinear", "nested"],
)
def test_normal_data_agree_with_their_closed_form(columns):
    module, sigma, y = symgbic.build("normal"), 2 / np.sqrt(SIZE), Y / 4 + X
    groups, terms = module.summarize(y, sigma=sigma), dict(zip("pq", columns, strict=True))
    (value, error), truth = (
        module.evidence(groups, terms=terms).separate,
        oracle.normal_evidence(y, sigma, columns),
    )
    assert max(abs(value - truth), error) < 0.01
    with terms_accuracy.finer(module):
        longer = module.evidence(groups, terms=terms).full.posterior(100_000)
    assert longer.value == pytest.approx(truth, abs=0.002)


def test_effects_and_tau_agree_with_dense_quadrature():
    y = Y * np.array([1, 3, 1, 1, 2, 1, 1, 0])
    module, groups = counts("poisson", y)
    result = module.posterior(groups, terms={"b": B})
    masses, tau, eta = oracle.count_posterior("poisson", y, SIZE, B, step=0.1)
    masses = np.exp(masses - special.logsumexp(masses))

    def probabilities(values, weights, interval):
        values, index = np.unique(values.round(9), return_inverse=True)
        z = special.ndtri(np.bincount(index, weights).cumsum()[:-1].clip(1e-9, 1 - 1e-9))
        return special.ndtr(np.interp(np.log(ends(interval)), (values[1:] + values[:-1]) / 2, z))

    for values, weights, interval in [
        (eta[:, -1] - eta[:, 0], masses.sum(0), result.effects[0]),
        (eta[:, 0], masses.sum(0), result.predicted[0]),
        (np.log(tau), masses.sum(1), result.spread),
    ]:
        assert probabilities(values, weights, interval) == pytest.approx(
            [0.05, 0.5, 0.95], abs=0.012
        )


@pytest.mark.parametrize("family", ["poisson", "bernoulli", "normal"])
def test_large_samples_agree_with_statsmodels(family):
    rng, module, p = np.random.default_rng(0), symgbic.build(family), 2500
    a, x = rng.integers(2, size=p), rng.normal(50, 10, p)
    eta = 0.5 * a + 0.03 * (x - 50) - 0.02 * a * (x - 50)
    matrix = np.column_stack([np.ones(p), a, x - x.mean(), a * (x - x.mean())])
    if family == "poisson":
        y = rng.poisson(5 * np.exp(eta) * rng.gamma(5, 1 / 5, p))
        fit, scale = sm.NegativeBinomial(y, matrix).fit(method="newton", disp=0), np.log
    elif family == "bernoulli":
        y = rng.binomial(1, special.expit(eta))
        fit, scale = sm.Logit(y, matrix).fit(disp=0), special.logit
    else:
        fit, scale = sm.OLS(y := rng.normal(eta), matrix).fit(), np.array
    terms = {"a": a.astype(str), "x": x, "a:x": [a.astype(str), x]}
    result = module.posterior(module.summarize(y, np.arange(p)), terms=terms)
    assert (result.saturated is None) == (family == "poisson")
    # The slope is that of the average level.
    rows = np.array([[0, 1, 0, 0], [0, 0, 1, 0.5], [0, 0, 0, 1], [1, 0, 0, 0], [1, 1, 0, 0]])
    found = [(np.array if family == "normal" else np.log)(ends(x)) for x in result.effects]
    found += [scale(ends(x)) for x in result.predicted]
    errors = np.sqrt(np.diag(rows @ fit.cov_params()[:4, :4] @ rows.T))[:, None]
    z = (found - (rows @ fit.params[:4])[:, None]) / errors
    assert z == pytest.approx(np.tile([-1.645, 0, 1.645], (5, 1)), abs=0.15)
    if family == "poisson":
        z = (np.square(ends(result.spread)) - fit.params[4]) / fit.bse[4]
        assert z == pytest.approx([-1.645, 0, 1.645], abs=0.25)


@pytest.mark.parametrize("y", [Y, NONE_AT_V], ids=["plain", "separated"])
def test_no_order_unit_or_origin_matters(y):
    first = evidence("binomial", {"b": B, "x": X, "b:x": [B, X]}, y)
    assert evidence("binomial", {"b": B, "x": X, "b:x": [B, X]}, y).exact == first.exact
    order = np.random.default_rng(0).permutation(len(y))
    b, x = np.where(B == "u", "z", "y")[order], (1e6 - 1e3 * X)[order]
    other = evidence("binomial", {"x:b": [x, b], "x": x, "b": b}, y[order], SIZE[order])
    assert other.exact == pytest.approx(first.exact, abs=1e-6)
    assert other.terms["x"]["log_bf"] == pytest.approx(first.terms["x"]["log_bf"], abs=1e-6)


def test_levels_with_equal_data_may_come_in_any_order():
    y, size, a = np.array([2, 7, 7, 2, 5, 3, 1, 4]), np.full(8, 20), np.array(list("aabbccdd"))
    first = evidence("binomial", {"a": a, "x": X}, y, size)
    other = evidence("binomial", {"a": np.array(list("ddccbbaa")), "x": X}, y, size)
    assert other.exact == pytest.approx(first.exact, abs=1e-6)


def test_groups_with_no_exposure_change_nothing():
    terms = {"a": np.append(A, "unseen"), "x": np.append(X, 1e9)}
    padded = evidence("poisson", terms, np.append(Y, 0), np.append(SIZE, 0))
    assert padded.exact == pytest.approx(evidence("poisson", {"a": A, "x": X}).exact, abs=1e-8)


def test_weights_on_unlabelled_rows_are_repeats():
    weights = np.array([1, 3, 2, 1, 5, 4, 1, 2])
    y, size, x = (each.repeat(weights) for each in (Y, SIZE, X))
    weighted = evidence("poisson", {"x": X}, weights=weights)
    assert weighted.exact == pytest.approx(evidence("poisson", {"x": x}, y, size).exact, abs=0.01)


@pytest.mark.parametrize("family", ["poisson", "binomial"])
def test_huge_counts_leave_only_the_groups_spread(family):
    large, huge = (evidence(family, {"x": X}, Y * n, SIZE * n) for n in (10**5, 10**11))
    assert factors(huge) == pytest.approx(factors(large), abs=0.015)
    assert math.isfinite(huge.pooled)


def lifetimes():
    rng, group = np.random.default_rng(1), np.arange(8).repeat(6)
    y = rng.weibull(1.5, len(group)) * np.exp(0.7 * X[group])
    return np.minimum(y, 2), group, (y < 2) & (group != 3)


def test_censored_lifetimes_are_exponential_in_a_power():
    (y, group, event), weibull, plain = lifetimes(), *map(symgbic.build, ("weibull", "exponential"))
    first = weibull.evidence(weibull.summarize(y, group, event=event, shape=1.5), terms={"x": X})
    other = plain.evidence(plain.summarize(y**1.5, group, event=event), terms={"x": X})
    assert first.exact == pytest.approx(other.exact + np.log(1.5 * y[event] ** 0.5).sum(), abs=1e-5)
    assert factors(first)["x"] > 0


@pytest.mark.parametrize("repeated", [True, False])
@pytest.mark.parametrize(
    ("family", "unknown"), [("normal", "sigma"), ("weibull", "shape"), ("negative_binomial", "r")]
)
def test_a_shared_unknown_is_integrated_out(family, unknown, repeated):
    module, (y, group, _) = symgbic.build(family), lifetimes()
    y = np.floor(3 * y**2) if unknown == "r" else y
    rows, terms = ((y, group), {"x": X}) if repeated else ((y, np.arange(len(y))), {"x": X[group]})
    result = module.posterior(module.summarize(*rows), terms=terms)
    assert bool(as_json(result)["saturated"]) != repeated
    assert result.effects[0]["probability_greater"] > 0.95
    values, heights = (
        np.exp(np.arange(-3, 7, 0.5) if unknown == "r" else np.arange(-1.6, 1.3, 0.15)),
        [],
    )
    for value in values:
        given = module.evidence(module.summarize(*rows, **{unknown: value}), terms=terms)
        heights.append(given.separate[0] if repeated else given.together)
    priors = {"sigma": 1 / values, "shape": 6 / np.pi / (9 + values**2), "r": (1 + values) ** -2}
    truth = special.logsumexp(heights, b=np.log(values[1] / values[0]) * values * priors[unknown])
    assert result.evidence.full.sample.value == pytest.approx(truth, abs=0.015)


def test_a_family_with_no_closed_form():
    module, rng = symgbic.build("borel"), np.random.default_rng(2)
    group = np.arange(6).repeat(15)
    groups = module.summarize(rng.geometric(np.where(group < 3, 0.8, 0.3)), group)
    result = module.posterior(groups, terms={"b": B[1:7]})
    assert result.effects[0]["lower"] > 1
    plain = module.evidence(groups).exact
    assert result.evidence.exact - factors(result.evidence)["b"] == pytest.approx(plain, abs=0.01)


@pytest.mark.parametrize(
    ("y", "terms"),
    [
        (NONE_AT_V, {"b": B}),
        (SPLIT, {"x": X}),
        (Y, {"x": 1e-9 * X}),
        (Y, {"a": np.array(list("aabbccaa")), "b": B, "a:b": [np.array(list("aabbccaa")), B]}),
    ],
    ids=["separated factor", "separated covariate", "tiny unit", "empty cells"],
)
def test_hard_designs_give_plain_json(y, terms):
    module, groups = counts("binomial", y)
    result = module.posterior(groups, terms=terms, margin=0.1)
    found = as_json(result)
    assert all(0 <= x["lower"] <= x["median"] <= x["upper"] <= 1 for x in found["predicted"])
    assert all(0 <= x["lower_y"] <= x["upper_y"] <= 1 for x in found["groups"])
    assert all(x["error"] < 0.05 for x in as_json(result.evidence)["terms"].values())


def test_a_hundred_coefficients_agree_with_the_closed_form():
    module, rng, a = symgbic.build("normal"), np.random.default_rng(3), np.arange(130) % 101
    y, sigma = rng.normal(rng.normal(size=101)[a]), np.ones(130)
    value, error = module.evidence(
        module.summarize(y, sigma=sigma), terms={"a": a.astype(str)}
    ).separate
    assert abs(value - oracle.normal_evidence(y, sigma, [a])) < error < 0.01


@pytest.mark.long
def test_a_hundred_thousand_groups():
    rng = np.random.default_rng(4)
    x = rng.normal(size=100_000)
    module, groups = counts("poisson", rng.poisson(np.exp(0.2 * x) * rng.gamma(4, 1, len(x))), 1)
    result = module.posterior(groups, terms={"x": x}, level=0.999)
    assert result.evidence.exact_error < 0.01
    assert 1.2 < result.effects[0]["lower"] < math.exp(0.2) < result.effects[0]["upper"] < 1.24
    assert 0.48 < result.spread["lower"] < 0.5 < result.spread["upper"] < 0.52


@pytest.mark.parametrize(
    ("message", "options"),
    [
        ("8 groups but x has shape", {"terms": {"x": X[1:]}}),
        ("8 groups but x has shape", {"terms": {"x": None}}),
        ("holds lists", {"terms": {"x": [[1], [2, 3]]}}),
        ("row 3", {"terms": {"x": np.where(X == -0.4, np.nan, X)}}),
        ("a is missing at row 8", {"terms": {"a": [*A[1:], None]}}),
        ("same in every group", {"terms": {"a": ["one"] * 8}}),
        ("same in every group", {"terms": {"x": np.full(8, 0.1)}}),
        ("by name", {"terms": {}}),
        ("by name", {"terms": "x"}),
        ("each of its parts", {"terms": {"a:x": X}}),
        ("each of its parts", {"terms": {"a:x": 3}}),
        ("same interaction", {"terms": {"a:x": [A, X], "x:a": [X, A]}}),
        ("named a", {"terms": {"a": B, "a:x": [A, X]}}),
        ("at most 100", {"terms": {"a:b:c": [np.array(list("abcdefgh"))] * 3}}),
        ("half-cauchy", {"hyperprior": "shrinkage"}),
        ("A null", {"null": 0}),
        ("The level is", {"level": 95}),
        ("The level is", {"level": "high"}),
        ("The margin is", {"margin": -1}),
        ("The margin is", {"margin": math.nan}),
        ("No factor has the level", {"versus": "d"}),
    ],
)
def test_bad_input(message, options):
    module, groups = counts("poisson")
    with pytest.raises(ValueError, match=message):
        module.posterior(groups, **{"terms": {"a": A}} | options)


def test_terms_need_one_parameter():
    module = symgbic.build("gamma")
    with pytest.raises(ValueError, match="Terms shift one parameter"):
        module.evidence(module.summarize(Y, B), terms={"x": X[:2]})


@pytest.mark.parametrize("seed", range(4, 12))
def test_a_slice_of_the_random_designs(seed):
    found = terms_accuracy.trial(seed)
    assert found.error < min(found.stated, terms_accuracy.LIMITS[found.separated])


@pytest.mark.parametrize("family", terms_false_alarms.FAMILIES)
def test_a_large_cluster_seldom_makes_an_effect(family):
    assert terms_false_alarms.false_alarms(family, 8, 1.0, 100, studies=10) <= 2
