"""Quantities that all groups share, integrated out; and the jzs hyperprior."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

import symgbic
from symgbic.engine.base import InputError
from tests.support import SHARED, data_file, family_file, needs_real_data, refusal, run, run_json

GROUP = np.repeat([0, 1, 2], [4, 6, 5])
Y = np.array([3, 7, 2, 5, 9, 14, 6, 21, 11, 8, 4, 1, 6, 12, 3.0])
#: So dispersed that the Poisson limit has no weight.
WIDE = np.array([1, 30, 2, 9, 45, 3, 110, 18, 1, 70, 4, 1, 25, 60, 2.0])
NORMAL = {
    "name": "normal", "A": "-theta^2/2", "h": "exp(-y^2/(2*sigma^2)) / (sigma*sqrt(2*pi))",
    "psi": "y/sigma^2", "size": "1/sigma^2", "support": "real",
}  # fmt: skip


@pytest.fixture(scope="module")
def normal():
    return symgbic.build("normal")


def rows_file(folder, y=Y, group=GROUP):
    path = data_file(folder, "y,g", *(f"{a},{b}" for a, b in zip(y, group, strict=True)))
    return path, "--y", "y", "--group", "g"


@needs_real_data
@pytest.mark.parametrize(
    ("name", "y", "group", "published"),
    [
        ("toothgrowth", "len", "supp", np.log(1.198757)),
        ("toothgrowth", "len", "dose", np.log(4.983636e12)),
        ("dyestuff", "Yield", "Batch", 2.397132),
        ("morley", "Speed", "Expt", 2.471086),
        ("radon", "log.radon", "county", 28.910331),
    ],
)
def test_jzs_reproduces_bayesfactor(name, y, group, published):
    data = SHARED / "data" / f"{name}.csv", "--y", y, "--group", group
    fields = run_json("evidence", *data, "--family", "normal", "--hyperprior", "jzs(0.5)")
    assert fields["log_bf_pooled"] == pytest.approx(published, abs=1e-5)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    st.integers(-100, 100),
    st.integers(-(10**9), 10**9),
    st.sampled_from(["half-cauchy", "shrinkage", "jzs(1)"]),
)
def test_units_and_origin_do_not_matter(normal, power, shift, hyperprior):
    plain = normal.evidence(normal.summarize(Y, GROUP), hyperprior, null=6)
    scale = 2.0**power
    moved = normal.summarize((Y + shift) * scale, GROUP)
    moved = normal.evidence(moved, hyperprior, null=(6 + shift) * scale)
    assert moved.log_bf_pooled == pytest.approx(plain.log_bf_pooled, abs=1e-8)
    assert moved.log_bf_null == pytest.approx(plain.log_bf_null, abs=1e-8)
    for level, value in plain.shared["sigma"]["quantiles"].items():
        assert moved.shared["sigma"]["quantiles"][level] / scale == pytest.approx(value, rel=1e-4)


@pytest.mark.parametrize("hyperprior", ["half-cauchy", "shrinkage", "jzs(0.7)"])
@pytest.mark.parametrize(
    ("name", "y"), [("normal", Y), ("lognormal", Y), ("multivariate_normal", np.c_[Y, Y[::-1]])]
)
def test_closed_form_matches_the_engine_integrated_over_sigma(name, y, hyperprior):
    module = symgbic.build(name)
    null = np.full(y.ndim, 2.0)
    result = module.evidence(module.summarize(y, GROUP), hyperprior, null)
    step = 0.12
    line = np.log(result.shared["sigma"]["quantiles"]["0.5"]) + step * np.arange(-10, 20)
    each = [module.evidence(module.summarize(y, GROUP, sigma=s), hyperprior) for s in np.exp(line)]
    values = np.array([given.unnormalised for given in each])
    pooled = values - [given.log_bf_pooled for given in each]
    separate = special.logsumexp(values)
    assert result.unnormalised == pytest.approx(separate + np.log(step), abs=1e-6)
    assert result.log_bf_pooled == pytest.approx(separate - special.logsumexp(pooled), abs=1e-6)
    mean = sum(share * np.log(at["sigma"]) for share, at, _ in result.conditionals)
    assert mean == pytest.approx(special.softmax(values) @ line, abs=1e-6)


def test_one_group_gives_the_textbook_answers(normal):
    result = normal.evidence(normal.summarize(Y, 0 * GROUP), "jzs")
    squares = Y.var() * len(Y)
    for level, value in result.shared["sigma"]["quantiles"].items():
        assert stats.chi2(len(Y) - 1).sf(squares / value**2) == pytest.approx(
            float(level), abs=1e-5
        )
    assert result.log_bf_pooled == pytest.approx(0, abs=1e-7)


def test_zellner_siow_gives_the_one_sample_t_test_of_rouder(normal):
    n, t = len(Y), stats.ttest_1samp(Y, 5).statistic

    def ratio(g):
        fit = (1 + t**2 / ((1 + n * g) * (n - 1))) / (1 + t**2 / (n - 1))
        return (1 + n * g) ** -0.5 * fit ** (-n / 2) * stats.invgamma.pdf(g, 0.5, scale=0.5)

    result = normal.evidence(normal.summarize(Y, 0 * GROUP), "zellner-siow", null=5)
    expected = np.log(integrate.quad(ratio, 0, np.inf, epsrel=1e-10)[0])
    assert result.log_bf_null == pytest.approx(expected, abs=1e-6)


def test_a_proper_prior_is_normalised_and_gives_every_evidence():
    known = {"sigma": {"domain": "1 < sigma < 30", "prior": "exp(-sigma/4)"}}
    module = symgbic.build(symgbic.Family(**NORMAL, known=known))
    result = module.evidence(module.summarize(Y, GROUP), null=6)
    prior = stats.truncexpon(29 / 4, 1, 4)
    null = integrate.quad(lambda s: stats.norm.pdf(Y, 6, s).prod() * prior.pdf(s), 1, 30, epsabs=0)
    assert result.null == pytest.approx(np.log(null[0]), abs=1e-6)
    assert result.improper == ()
    assert result.exact - result.pooled == pytest.approx(result.log_bf_pooled)
    assert result.gbic is None
    assert "sigma" in result.notes["gbic"]


def _rate_family(psi, size, log_h):
    """θ is minus a rate, whose conjugate prior is a gamma."""

    def log_prior(a, b, line):
        return (b + 1) * (np.log(a) + line) - special.gammaln(b + 1) - a * np.exp(line)

    def log_mass(a, b):
        return special.gammaln(b + 1) - (b + 1) * np.log(a)

    return psi, size, log_h, log_mass, log_prior, -1


def _log_beta_prior(a, b, line):
    return -a * np.logaddexp(0, -line) - (b + 1) * np.logaddexp(0, line) - special.betaln(a, b + 1)


#: ψ, size, log h, log(1 / C), the conjugate prior of ± the log mean, and that sign
BY_HAND = {
    "gamma_rate": _rate_family(
        lambda s: WIDE, lambda s: s, lambda s: (s - 1) * np.log(WIDE) - special.gammaln(s)
    ),
    "weibull": _rate_family(lambda s: WIDE**s, lambda s: 1, lambda s: np.log(s * WIDE ** (s - 1))),
    "negative_binomial": (
        lambda s: WIDE,
        lambda s: s,
        lambda s: -np.log(WIDE) - special.betaln(WIDE, s),
        lambda a, b: special.betaln(a, b + 1),
        _log_beta_prior,
        1,
    ),
}


@pytest.mark.parametrize(
    ("name", "shapes", "null", "log_density"),
    [
        ("gamma_rate", (-3.6, 1.6, 0.2), -0.4, lambda s: stats.gamma.logpdf(WIDE, s, scale=2.5)),
        (
            "weibull",
            (-3.2, 1, 0.1),
            -0.04,
            lambda s: stats.weibull_min.logpdf(WIDE, s, scale=25 ** (1 / s)),
        ),
        (
            "negative_binomial",
            (-3.6, 2.6, 0.2),
            np.log(0.7),
            lambda s: stats.nbinom.logpmf(WIDE, s, 0.3),
        ),
    ],
)
@pytest.mark.parametrize("hyperprior", ["half-cauchy", "shrinkage"])
def test_shapes_match_nested_quadrature(name, shapes, null, log_density, hyperprior):
    psi, size, log_h, log_mass, log_prior, sign = BY_HAND[name]
    counts = name == "negative_binomial"

    def unit(mean):
        return 1 + counts / mean

    def prior(s):
        return 1 / (1 + s) ** 2 if counts else stats.halfcauchy.pdf(s, scale=3)

    odds = np.exp(np.arange(-19, 18, 0.5))[:, None]
    # The centre's posterior narrows as the shape grows, and has long tails when β is small.
    ticks = np.arange(-5.1, 5.1, 0.075)
    offset = np.log1p(1 / odds) + 0.25 * np.sinh(ticks)
    log_step = np.log(0.25 * 0.075 * np.cosh(ticks))
    found = []
    for s in np.exp(np.arange(*shapes)):
        t, r = np.bincount(GROUP, psi(s)), np.bincount(GROUP) * size(s)
        typical, mean = np.median(r), t.sum() / r.sum()
        centre = mean * np.exp(offset)
        if hyperprior == "shrinkage":
            beta, strength = typical * odds, typical * odds / (1 + odds)
            masses = 0.5 * odds / (1 + odds) ** 2
        else:  # The odds are (0.5 / τ)².
            strength = typical = unit(mean)
            beta, masses = 4 * odds * unit(centre), 0.5 * np.sqrt(odds) / (1 + odds) / np.pi
            masses[-1] /= 1 - np.exp(-0.25)  # Beyond the last node, the groups are as one.
        alpha = beta * centre
        weight = log_prior(strength * mean, strength, sign * np.log(centre)) + log_step
        weight += np.log(masses)
        # There is no mass there, only rounding error.
        weight[(alpha > 1e11) & (offset > 3) | (beta > 1e11)] = -np.inf
        each = sum(log_mass(alpha + a, beta + b) for a, b in zip(t, r, strict=True))
        separate = special.logsumexp(each - 3 * log_mass(alpha, beta) + weight)
        pooled = log_mass(typical * mean + t.sum(), typical + r.sum())
        pooled -= log_mass(typical * mean, typical)
        values = [separate + log_h(s).sum(), pooled + log_h(s).sum()]
        found.append(np.array(values) + np.log(shapes[2] * s * prior(s)))
    module = symgbic.build(name)
    result = module.evidence(module.summarize(WIDE, GROUP), hyperprior, null)
    fine = np.exp(np.arange(-4.5, 3.5, 0.02))
    at_null = [log_density(s).sum() + np.log(0.02 * s * prior(s)) for s in fine]
    expected = [*special.logsumexp(found, axis=0), special.logsumexp(at_null)]
    assert [result.exact, result.pooled, result.null] == pytest.approx(expected, abs=1e-6)
    assert result.exact_error < 1e-6


@pytest.mark.parametrize(
    ("name", "unknown", "kind"),
    [
        ("normal", "sigma", "GaussianMoments"),
        ("gamma_rate", "shape", "SeparatedSums"),
        ("weibull", "shape", "DistinctRows"),
    ],
)
@settings(max_examples=12, deadline=None, derandomize=True)
@given(seed=st.integers(0, 10**6))
def test_summaries_add_and_complete_to_the_ordinary_one(name, unknown, kind, seed):
    module, random = symgbic.build(name), np.random.default_rng(seed)
    y, group = random.integers(1, 9, 30) / 2, random.choice([2, 3, 5, 9, 11], 30)
    weights = random.integers(0, 3, 30) * (group != 5)
    weights[[0, -1]] = 1
    extra = {"event": random.integers(0, 2, 30)} if name == "weibull" else {}
    parts = [
        module.summarize(y[s], group[s], weights=weights[s], **{k: v[s] for k, v in extra.items()})
        for s in (slice(11), slice(11, None))
    ]
    assert type(sum(parts).statistics).__name__ == kind
    found = sum(parts).at(1.7)
    expected = module.summarize(y, group, weights=weights, **extra, **{unknown: 1.7})
    assert found.labels.tolist() == expected.labels.tolist()
    for field in ("t", "r", "n", "fingerprint"):
        assert getattr(found, field) == pytest.approx(getattr(expected, field))
    theta = np.array([-0.3])
    at = [each.log_likelihood(each.theta_to_origin(theta)[:, None]) for each in (found, expected)]
    assert at[0] == pytest.approx(at[1], rel=1e-12)


def test_groups_far_apart_keep_the_digits_of_sigma(normal):
    far = Y + 1e12 * GROUP
    halves = normal.summarize(far[::2], GROUP[::2]) + normal.summarize(far[1::2], GROUP[1::2])
    within = sum(Y[j == GROUP].var() * (j == GROUP).sum() for j in range(3))
    assert halves.statistics.within == pytest.approx(within, rel=1e-13)
    median = normal.evidence(halves).shared["sigma"]["quantiles"]["0.5"]
    assert 0.8 < median / np.sqrt(within / 12) < 1.2


def test_one_replicate_among_many_groups_still_bounds_sigma(normal):
    y = np.append([0, 1e-4], np.random.default_rng(1).normal(size=3000))
    result = normal.evidence(normal.summarize(y, np.append(0, np.arange(3001))))
    quantiles = result.shared["sigma"]["quantiles"]
    assert 0 < quantiles["0.025"] < quantiles["0.975"] < 1.05 * y.std()


@pytest.mark.long
def test_two_unknowns_match_the_one_integrated_over_the_other():
    entry = {"domain": "scale > 0", "prior": "exp(-50 * log(scale/5)^2) / scale"}
    shape = {"domain": "shape > 0", "prior": "exp(-50 * log(shape/2)^2) / shape"}
    family = symgbic.Family(
        name="burr", A="log(-theta)", h="shape / (y * (1 + (scale/y)^shape))", support="y > 0",
        psi="log(1 + (y/scale)^shape)", known={"shape": shape, "scale": entry},
    )  # fmt: skip
    module = symgbic.build(family)
    nodes, weights = np.polynomial.hermite_e.hermegauss(7)
    scales, weights = 5 * np.exp(nodes / 10), weights / weights.sum()
    each = [module.evidence(module.summarize(Y, GROUP, scale=x)).exact for x in scales]
    result = module.evidence(module.summarize(Y, GROUP))
    assert result.exact == pytest.approx(special.logsumexp(each, b=weights), abs=1e-6)
    assert list(result.shared) == ["shape", "scale"]


@pytest.mark.parametrize(
    ("options", "defined"),
    [
        ((), {"log_bf_pooled", "log_bf_null"}),
        (("--hyperprior", "jzs"), {"log_bf_pooled"}),
        (("--hyperprior", "jzs", "--set", "sigma=4"), {"log_bf_pooled"}),
    ],
)
def test_an_improper_prior_leaves_only_some_bayes_factors(tmp_path, options, defined):
    command = "evidence", *rows_file(tmp_path), "--family", "normal", "--null=6", *options
    fields = run_json(*command)
    for name in ("exact", "pooled", "null", "gbic", "bic", "log_bf_pooled", "log_bf_null"):
        assert (fields[name] is None) == (name in fields["notes"]) == (name not in defined)
    assert 0 < fields["exact_error"] < 1e-6
    code, text = run(*command)
    assert code == 0
    assert "None" not in text
    assert f"{fields['log_bf_pooled']:.4f}" in text
    assert ("posterior median" in text) == ("shared" in fields) == ("--set" not in options)


@pytest.mark.parametrize(
    ("family", "y", "group", "words"),
    [
        ("normal", Y, range(15), "one row in each group"),
        ("negative_binomial", Y, range(15), "one row in each group"),
        ("normal", GROUP + 0.1, GROUP, "no group varies"),
        ("gamma_rate", GROUP + 0.1, GROUP, "no group varies"),
    ],
)
def test_data_that_cannot_identify_the_unknown_are_refused(tmp_path, family, y, group, words):
    message = refusal("evidence", *rows_file(tmp_path, y, group), "--family", family)
    assert words in message
    assert "--set" in message


def test_a_posterior_that_does_not_decay_is_refused():
    known = {"sigma": {"domain": "sigma > 0", "prior": "sigma^20"}}
    module = symgbic.build(symgbic.Family(**NORMAL, known=known))
    with pytest.raises(module.InputError, match=r"do not identify sigma.*--set"):
        module.evidence(module.summarize(Y, GROUP))


def test_other_refusals(tmp_path, normal):
    data = *rows_file(tmp_path), "--family"
    assert "--set sigma" in refusal("check", *data, "normal")
    assert "Gaussian" in refusal("evidence", *data, "poisson", "--hyperprior", "jzs")
    for text in "jzs(0)", "jzs(-1)", "jzs(wide)":
        assert "scale of jzs" in refusal("evidence", *data, "normal", "--hyperprior", text)
    with pytest.raises(normal.InputError, match="both or neither"):
        normal.summarize(Y, GROUP, sigma=1) + normal.summarize(Y, GROUP)


@pytest.mark.parametrize(
    ("entry", "changes", "words"),
    [
        ({"integer": True}, {}, "whole number"),
        ({"default": 2}, {}, "has a default"),
        ({}, {"support": "0 <= y <= m"}, "part of the support"),
        ({}, {"A": "-m*exp(theta)", "size": None}, "part of A"),
        ({"prior": "y"}, {}, "unknown symbol 'y'"),
        ({"prior": "1 - m"}, {}, "negative or undefined"),
    ],
)
def test_a_prior_that_cannot_apply_is_refused(tmp_path, entry, changes, words):
    known = {"m": {"domain": "m > 0", "prior": "exp(-m)"} | entry}
    path = family_file(tmp_path, **{"h": "m^y/y!", "size": "m", "known": known} | changes)
    with pytest.raises(InputError, match=words):
        symgbic.generate(path)
