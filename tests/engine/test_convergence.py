"""Valid data get an answer, and a refusal names its true cause."""

import re

import numpy as np
import pytest
from scipy import integrate, special

import symgbic
from symgbic.engine.integrate.integral import Frame
from symgbic.engine.integrate.mode import find_mode
from symgbic.engine.integrate.nodes import combined
from symgbic.engine.integrate.peaks import integrate as integrate_peaks
from symgbic.engine.integrate.rules import outer_rules
from symgbic.engine.numerics.gamma import trigamma
from tests import sweep
from tests.oracle import two_parameters
from tests.support import SHARED, data_file, needs_real_data, run, run_json

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def evidence_of(name, samples, hyperprior="half-cauchy", **known):
    module = symgbic.build(name)
    labels = np.repeat(np.arange(len(samples)), list(map(len, samples)))
    return module.evidence(module.summarize(np.concatenate(samples), labels, **known), hyperprior)


def log_integral(f, d):
    parts = integrate_peaks(f, Frame.around(np.zeros((d, 1))), outer_rules(d, 1), 1e-8)
    return combined(parts)[0]


@pytest.mark.parametrize("shape", [1e-4, 0.01, 1, 1e6])
@pytest.mark.parametrize("place", [-300, 0, 40])
def test_a_long_slope_that_ends_in_a_cliff(shape, place):
    def f(u, _):
        return shape * (u[0] - place) - np.exp(u[0] - place), 0.0

    assert log_integral(f, 1) == pytest.approx(special.gammaln(shape), abs=1e-7, rel=1e-14)


@pytest.mark.parametrize("d", [2, 3])
def test_a_curved_funnel(d):
    """Each variable is normal about 30 exp(the one before), with that as its variance."""

    def f(u, _):
        value = -(u[0] ** 2) / 2
        for before, x in zip([u[0], u[1] / 30 / np.exp(u[0])], u[1:], strict=False):
            value = value - (x - 30 * np.exp(before)) ** 2 / np.exp(before) / 2 - before / 2
        return value, 0.0

    assert log_integral(f, d) == pytest.approx(d * np.log(2 * np.pi) / 2, abs=1e-7)


@pytest.mark.parametrize("width", [1e-12, 1e-6, 1e9])
def test_the_search_finds_a_peak_of_any_width(width):
    def f(u, _):
        return -((u[0] - 1.3) ** 2 + u[1] ** 2) / width**2 / 2, 0.0

    frame = find_mode(f, Frame.around(np.full((2, 1), 0.1))).triangular()
    assert frame.laplace[0] == pytest.approx(np.log(2 * np.pi * width**2), abs=1)


def with_moments(mean, sd, count):
    x = np.linspace(-1, 1, count)
    return mean + sd * x / x.std(ddof=1)


def test_groups_far_apart():
    low = np.array([-1.2, -0.5, 0, 0.6, 1.1])
    result = evidence_of("normal_mean_variance", [low, low + 20], "shrinkage")
    assert result.exact == pytest.approx(-30.56733, abs=1e-5)
    # The petal lengths of Anderson's three species of iris have these means and s.d.
    moments = (1.462, 0.173664), (4.26, 0.469911), (5.552, 0.551895)
    result = evidence_of(
        "normal_mean_variance", [with_moments(*pair, 50) for pair in moments], "shrinkage"
    )
    assert result.exact == pytest.approx(-87.6663, abs=2e-4)


@pytest.mark.parametrize(("p", "apart"), [(1, 0), (2, 0), (2, 12), (5, 3)])
@pytest.mark.parametrize("prior", ["half-cauchy", "shrinkage"])
def test_two_parameters_in_closed_form(p, apart, prior):
    rng = np.random.default_rng(p + apart)
    samples = [rng.normal(apart * j, 1 + j, 6 + 3 * j) for j in range(p)]
    expected = two_parameters.log_evidence(two_parameters.NormalMeanVariance(), samples, prior)
    assert evidence_of("normal_mean_variance", samples, prior).exact == pytest.approx(
        expected, abs=1e-6
    )
    logs = np.concatenate(samples) / 4
    scaled = evidence_of("lognormal_mean_variance", [np.exp(y / 4) for y in samples], prior).exact
    assert scaled + logs.sum() - len(logs) * np.log(4) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("prior", ["half-cauchy", "shrinkage"])
@pytest.mark.sliced(every=2)
def test_two_parameters_and_no_closed_form(prior):
    rng = np.random.default_rng(1)
    samples = [rng.gamma(2, 1, 9), rng.gamma(6, 2, 14)]
    expected = two_parameters.log_evidence(two_parameters.Gamma(), samples, prior)
    assert evidence_of("gamma", samples, prior).exact == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_one_group_of_lifetimes(seed):
    y = np.random.default_rng(seed).lognormal(4.4, 0.6, 20)
    result = evidence_of("lognormal_mean_variance", [y])
    assert result.exact_error < 1e-6
    in_other_units = evidence_of("lognormal_mean_variance", [y / 80]).log_bf_pooled
    assert result.log_bf_pooled == pytest.approx(in_other_units, abs=1e-6)


def test_tight_angles_are_nearly_normal():
    rng = np.random.default_rng(0)
    samples = [rng.vonmises(centre, 500, 15) for centre in (0, 0.02, 0.05, 0.1)]
    result = evidence_of("von_mises", [y + 1 for y in samples], period=2 * np.pi)
    normal = evidence_of("normal_mean_variance", samples)
    assert result.exact_error < 1e-6
    assert result.log_bf_pooled == pytest.approx(normal.log_bf_pooled, abs=0.02)


def test_a_step_far_outside_the_domain_does_not_stall():
    assert np.isnan(trigamma(np.array(-1e15 - 0.5)))


@needs_real_data
def test_rainfall_is_compared_under_two_families():
    data = SHARED / "studies" / "precip.csv"
    families = "--family", "gamma", "--family", "weibull"
    ranking = run_json("compare", data, "--y", "inches", *families)
    assert ranking["models"][0]["name"].startswith("weibull")


def test_a_large_shape_in_one_group():
    y = np.random.default_rng(2).gamma(400, 0.1, 70)
    assert evidence_of("gamma", [y]).log_bf_pooled == pytest.approx(
        evidence_of("gamma", [y / 40]).log_bf_pooled, abs=1e-6
    )


@pytest.mark.parametrize("origin", [2002, 20002])
def test_a_random_slope_on_years(origin):
    rng = np.random.default_rng(0)
    x, group = np.tile(np.arange(-2.0, 3), 4), np.arange(20) // 5
    y = rng.normal(1, 1, 4)[group] + rng.normal(0, 0.5, 4)[group] * x + rng.normal(size=20)
    member = group[:, None] == np.arange(4)

    def log_weight(u):
        """All but τ are Gaussian, and integrate by least squares."""
        design = np.c_[member * np.exp(u), member * (x + origin)[:, None] * np.exp(u), np.ones(20)]
        r = np.linalg.qr(np.r_[np.c_[design, y - 1], np.eye(9, 10)], mode="r").diagonal()
        return u - np.exp(u) - r[9] ** 2 / 2 - np.log(abs(r[:9])).sum() - 10 * np.log(2 * np.pi)

    expected = special.logsumexp([log_weight(u) for u in np.arange(-40, 4, 0.05)], b=0.05)
    line = symgbic.build(
        symgbic.Family(
            name="line",
            density="exp(-(y - a - b*x)^2/2)/sqrt(2*pi)",
            known={"x": {}},
            parameters=["a", "b"],
            prior="exp(-((a - t)^2 + b^2)/(2*tau^2))/(2*pi*tau^2)",
            hyperparameters=["t", "tau"],
            hyperprior="exp(-(t - 1)^2/2 - tau)/sqrt(2*pi)",
        )
    )
    result = line.evidence(line.summarize(y, group, x=x + origin))
    assert abs(result.exact - expected) < result.exact_error < 1e-6


@pytest.mark.parametrize("name", ["poisson", "binomial", "normal", "normal_mean_variance"])
def test_a_slice_of_the_sweep(name):
    assert [(words, fault) for _, words, fault in sweep.sweep(name, 1, False) if fault] == []


NOT_STEEP = symgbic.Family(
    name="not_steep",
    density="(a/2)^(-9/4)/(2*besselk(9/2, sqrt(2*a))) * y^(-11/2) * exp(-a*y/2 - 1/y)",
    parameters=["a"],
    support="y > 0",
)


@pytest.mark.parametrize(
    ("family", "y", "cause"),
    [
        ("poisson", [0, 0, 0], "one end of the support"),
        ("bernoulli", [1, 1, 1], "one end of the support"),
        ("borel", [1, 1], "one end of the support"),
        ("normal_mean_variance", [2.0, 2.0], "hardly varies"),
    ],
)
def test_a_mean_with_no_mle_is_refused_with_its_cause_and_a_cure_that_works(family, y, cause):
    module = symgbic.build(family)
    groups = module.summarize(y)
    with pytest.raises(module.InputError, match=cause) as refused:
        module.evidence(groups)
    advice = re.search("'(uniform on .*)'", str(refused.value))[1]
    assert np.isfinite(module.evidence(groups, advice).log_bf_pooled)


def test_a_mean_beyond_a_family_that_is_not_steep_is_centred_on_one_within_it():
    """The means end at 2/7. The centre is that of θ's expectation after one average row."""
    module, y = symgbic.build(NOT_STEEP), np.array([0.3, 0.5, 0.2, 0.6])
    groups = module.summarize(y)
    (mean,) = groups.overall[:-1] / len(y)
    (low, high), A = np.ravel(module.MODEL.domain.box), module.A

    def integral(t, r, power=0):
        return integrate.quad(lambda x: x**power * np.exp(t * x + r * A(x)), low, high)[0]

    centre = integral(mean, 1, 1) / integral(mean, 1)
    result = module.evidence(groups)
    *alpha, beta = result.prior.pooled_prior
    assert alpha[0] / beta == pytest.approx(-module.dA(centre), rel=1e-6)
    assert np.isfinite(result.log_bf_pooled)
    assert result.exact_error < 1e-6


def test_a_category_that_never_occurs_is_named(tmp_path):
    data = data_file(tmp_path, "a,b,z,c", "10,12,0,8", "17,8,0,5", "15,10,0,5")
    options = data, "--family", "multinomial", "--set", "trials=30", "--y"
    assert "'z' never occurs, so it is left out" in run("evidence", *options, "a,b,z,c")[1]
    found, expected = (run_json("evidence", *options, y)["exact"] for y in ("a,b,z,c", "a,b,c"))
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_a_shape_whose_likelihood_levels_off(seed):
    """As the shape grows, the generalised normal tends to a uniform, which fits few rows well."""
    y = np.random.default_rng(seed).normal(size=(2, 10))

    def log_pooled(shape):
        size, top = 20 / shape, np.abs(y).max()
        log_t = np.log(np.sum((np.abs(y) / top) ** shape)) + shape * np.log(top)
        prior = 2 * (log_t - np.log(size))
        posterior = (size + 2) * (log_t + np.log1p(1 / size)) - special.gammaln(size + 2)
        return prior - posterior - 20 * (np.log(2) + special.gammaln(1 + 1 / shape))

    def weight(share):
        return np.exp(log_pooled(3 * np.tan(share * np.pi / 2)) + 30)

    expected = np.log(integrate.quad(weight, 0.01, 1, epsabs=0, epsrel=1e-10)[0]) - 30
    result = evidence_of("generalized_normal", list(y), centre=0)
    assert result.pooled == pytest.approx(expected, abs=1e-6)
    assert result.exact_error < 1e-6
