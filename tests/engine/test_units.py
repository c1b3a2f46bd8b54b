"""No Bayes factor depends on y's unit or origin."""

import dataclasses
import math
import zlib

import mpmath
import numpy as np
import pytest

import symgbic
from symgbic import Family
from symgbic.engine.posterior.terms import gbic_less_bic, laplace_terms
from symgbic.lower.numpy_backend import compiled
from symgbic.lower.rewrites import IN_LOGS
from symgbic.lower.steps import Steps
from symgbic.spec import catalogue
from symgbic.symbolic.evaluate import numeric
from symgbic.symbolic.functions import log_of
from tests.support import FAMILIES, data_file, run

FILES = {p.stem: p for p in [*map(catalogue.locate, catalogue.names()), *FAMILIES.glob("*.toml")]}
CONTINUOUS = {name for name, path in FILES.items() if not Family.from_file(path).discrete}
GROUP = np.arange(48) // 8
#: Families whose h or support fixes the unit of y. Counts have none either.
ONE_UNIT = {
    "akash", "aradhana", "beta", "chi_squared", "continuous_bernoulli", "dirichlet",
    "generalized_inverse_gaussian", "hyperbolic_secant", "kumaraswamy", "langevin",
    "left_truncated_gamma", "lindley", "normal_inverse_gaussian", "power_function", "sujatha",
    "topp_leone", "truncated_normal_mean", "von_mises_fisher", "watson",
}  # fmt: skip
#: Each known quantity's value, and the power of y's unit that it has.
KNOWN = {
    "centre": (0.4, 1), "direction": (2, 1), "dispersion": (1.7, -0.5), "event": (1, 0),
    "growth": (0.3, -1), "minimum": (0.01, 1), "mu": (1.2, 1), "period": (4, 1),
    "rate": (1.7, -1), "scale": (1.7, 1), "shape": (1.7, 0), "sigma": (0.8, 1), "upper": (30, 1),
}  # fmt: skip
POWERS = {("lognormal", "sigma"): 0, ("inverse_gaussian_mean", "shape"): 1}


def log_bayes_factor(module, y, **known):
    result = module.evidence(module.summarize(y, GROUP, **known))
    return result.log_bf_pooled, result.exact_error


def assert_same(first, second):
    assert abs(first[0] - second[0]) <= first[1] + second[1] < 1e-5


@pytest.mark.parametrize("name", sorted(CONTINUOUS - ONE_UNIT - {"truncated_normal"}))
@pytest.mark.sliced(every=4)
def test_rescaling_y_leaves_the_bayes_factor(name):
    family = Family.from_file(FILES[name])
    random = np.random.default_rng(zlib.crc32(name.encode()))
    y = np.exp(random.normal(0.2 * GROUP, 0.5, (family.observation.columns, 48))).T.squeeze()
    powers = {q.name: POWERS.get((name, q.name), KNOWN[q.name][1]) for q in family.known}

    def in_unit(unit, unset=None):
        known = {q: KNOWN[q][0] * unit**power for q, power in powers.items() if q != unset}
        module = symgbic.build(FILES[name], **{q: known[q] for q in family.constants})
        return log_bayes_factor(module, y * unit, **known)

    # A quantity that is built in needs a module for each unit.
    count = 1 if any(powers[q] for q in family.constants) or family.k > 1 else 4
    expected, units = in_unit(1), 10 ** (random.uniform(2, 9, count) * [1, -1, 1, -1][:count])
    for unit in units:
        assert_same(in_unit(unit), expected)
    # A prior 1/x has no unit, and any prior serves a quantity that has none.
    for q in family.known:
        if q.prior is not None and (not powers[q.name] or q.prior == 1 / q.symbol):
            assert_same(in_unit(units[0], q.name), in_unit(1, q.name))


@pytest.mark.long
@pytest.mark.parametrize("spread", [0.5, 1.2], ids=["near the wall", "beyond the means"])
def test_nor_does_it_where_a_wall_limits_the_digits(spread):
    module = symgbic.build("truncated_normal")
    y = np.exp(np.random.default_rng(0).normal(0.2 * GROUP, spread))
    first, second = (log_bayes_factor(module, y * unit) for unit in (1, 3e4))
    assert abs(first[0] - second[0]) <= first[1] + second[1] < 0.01


def test_a_lognormal_has_the_evidence_of_its_logs():
    """In a unit where log y is 20,000 standard deviations from 0, and summed in two parts."""
    logs = np.random.default_rng(1).normal(20 + 4e-4 * GROUP, 1e-3)
    normal, lognormal = map(symgbic.build, ("normal_mean_variance", "lognormal_mean_variance"))
    y = np.exp(logs)
    parts = lognormal.summarize(y[:20], GROUP[:20]) + lognormal.summarize(y[20:], GROUP[20:])
    found, expected = lognormal.evidence(parts), normal.evidence(normal.summarize(logs, GROUP))
    assert found.exact == pytest.approx(expected.exact - logs.sum(), abs=1e-6)
    assert found.estimates["pooled"] == pytest.approx(expected.estimates["pooled"], rel=1e-9)


@pytest.fixture(scope="module")
def maxima():
    return np.random.default_rng(0).gumbel(0.4 * GROUP)


@pytest.mark.parametrize("origin", [200, 740, -740, 2000])
def test_a_gumbel_has_no_origin(maxima, origin):
    gumbel = symgbic.build("gumbel")
    whole = gumbel.summarize(maxima + origin, GROUP, scale=1)
    first, second = (
        gumbel.summarize(maxima[part] + origin, GROUP[part], scale=1)
        for part in (slice(20), slice(20, None))
    )
    expected = gumbel.evidence(gumbel.summarize(maxima, GROUP, scale=1))
    for found in map(gumbel.evidence, (whole, first + second)):
        for field in "exact", "pooled", "laplace", "gbic", "bic", "ebic_log_bf", "beta_hat":
            assert getattr(found, field) == pytest.approx(getattr(expected, field), abs=1e-9)
    each = gumbel.evidence_each([maxima + origin], GROUP, scale=1)
    assert each.log_bf_pooled[0] == pytest.approx(expected.log_bf_pooled, abs=1e-7)


@pytest.mark.parametrize("shape", [120, None])
@pytest.mark.parametrize(("name", "sign"), [("weibull", 1), ("frechet", -1)])
def test_a_large_shape_needs_no_unit_near_y(maxima, name, sign, shape):
    module, y = symgbic.build(name), np.exp(-sign * maxima / 120)
    for unit in 5000, 1e-4:
        found = log_bayes_factor(module, unit * y, shape=shape)
        assert_same(found, log_bayes_factor(module, y, shape=shape))


def test_a_unit_for_psi_changes_nothing_that_floating_point_could_hold(maxima, monkeypatch):
    weibull, y = symgbic.build("weibull"), 5000 * np.exp(-maxima / 17)

    def results():
        groups = weibull.summarize(y, GROUP, shape=17)
        region = weibull.Density(
            lambda alpha, beta: -alpha / 1e63 - beta, alpha=(0, np.inf), beta=(0, np.inf)
        )
        default, given = weibull.evidence(groups), weibull.evidence(groups, region, null=-3e-63)
        return groups.log_unit, [
            *(*groups.t, default.alpha_hat, default.ebic, default.estimates["pooled"]["theta"]),
            *laplace_terms(default).values(),
            *gbic_less_bic(default).values(),
            *(given.exact, given.laplace, given.null, given.ebic),
        ]

    log_unit, scaled = results()
    monkeypatch.setattr(weibull, "MODEL", dataclasses.replace(weibull.MODEL, scaling=None))
    no_unit, plain = results()
    assert log_unit > no_unit == 0
    assert scaled == pytest.approx(plain, rel=1e-9, abs=0)


def test_a_shifted_gumbel_has_shifted_estimates(maxima):
    gumbel = symgbic.build("gumbel")
    near, far = (
        gumbel.posterior(gumbel.summarize(maxima + origin, GROUP, scale=1)).groups["median_y"]
        for origin in (0, 2000)
    )
    assert far - 2000 == pytest.approx(near, abs=1e-3)


def test_a_density_keeps_its_own_parameter_when_theta_overflows(maxima):
    family = Family(name="maxima", density="exp(mu - y - exp(mu - y))", parameters=["mu"])
    module = symgbic.build(family)
    result = module.evidence(module.summarize(maxima + 2000, GROUP), null={"mu": 2001})
    mle = 2000 - math.log(np.exp(-maxima).mean())
    assert result.estimates["pooled"]["mu"] == pytest.approx(mle, abs=1e-10)
    assert result.null == pytest.approx((1 - maxima - np.exp(1 - maxima)).sum(), abs=1e-9)


@pytest.mark.parametrize("style", ["text", "json"])
@pytest.mark.parametrize("command", ["evidence", "posterior", "check"])
def test_commands_serve_a_statistic_beyond_floating_point(maxima, tmp_path, command, style):
    path = data_file(
        tmp_path, "g,y", *(f"{g},{y + 2000}" for g, y in zip(GROUP, maxima, strict=True))
    )
    options = ["--family", "gumbel", "--y", "y", "--group", "g", "--set", "scale=1", "--format"]
    assert run(command, path, *options, style)[0] == 0


def test_a_skellam_far_in_its_tail():
    family = Family(
        name="skellam",
        A="-2*m*(cosh(theta) - 1)",
        h="exp(-2*m) * besseli(abs(y), 2*m)",
        discrete=True,
        known={"m": 1},
    )
    assert symgbic.build(family).summarize([170]).log_h == pytest.approx(-708.567214392, abs=1e-9)


@pytest.mark.parametrize(
    ("h", "y"),
    [
        ("besseli(y, 50)", 3000),
        ("besseli(90, y)", 0.005),
        ("besseli(30, y)", 1e-30),
        ("besseli(y, 2) + besseli(y + 1, 2)", 200),
        ("besselk(y + 1/2, 2) / y!", 400),
        ("besselk(30, y)", 1e-30),
        ("y / (2*sinh(pi*y/2))", -900),
        ("y / (2*sinh(pi*y/2))", 1e-9),
        ("1 / (cosh(y) + 1/2)", 900),
        ("(3^y - 2^y) / y!", 2000),
        ("exp(y) - 1 - y", 800),
    ],
)
def test_log_h_is_found_in_logs(h, y):
    family = Family(name="mine", A="-theta^2", h=h)
    kernel = compiled(Steps(family.y, IN_LOGS).program("log_h", log_of(family.h), ""))
    with np.errstate(all="ignore"), mpmath.workprec(200):
        expected = float(mpmath.log(numeric(family.h, *family.y)(y)))
        assert kernel(np.float64(y)) == pytest.approx(expected, rel=1e-12)
