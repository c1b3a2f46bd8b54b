"""Right answers on made-up twins of the reference data, from code that is not the package's."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, special, stats

from tests.oracle import (
    TRIANGLE,
    log_bf_mean,
    log_default_density,
    log_evidence,
    log_pooled,
    uniform,
)
from tests.oracle.criteria import criteria
from tests.oracle.half_cauchy import scale_of
from tests.oracle.test_oracle import PUMPS, hyperprior_from
from tests.support import SHARED, needs_real_data, run_json

#: The data set; its family, y, group and known quantity; the hyperprior; and θ under the null.
CASES = [
    ("rat_tumours", "binomial y - trials=K", TRIANGLE, 0),
    ("rat_tumours", "binomial y - trials=K", "shrinkage", None),
    ("surgical", "binomial y - trials=K", "shrinkage", None),
    ("cancer_mortality", "binomial y - trials=n", "shrinkage", None),
    ("efron_morris", "binomial Hits - trials=At-Bats", uniform((1, 20), (21, 150)), None),
    ("lahman_career", "binomial H - trials=AB", uniform((60, 95), (200, 400)), None),
    ("contraception", "bernoulli use district -", TRIANGLE, None),
    ("pumps", "poisson x - exposure=t", uniform((0.1, 5), (0.1, 8)), None),
    ("pumps", "poisson x - exposure=t", "shrinkage", None),
    ("pumps", "poisson x - exposure=t", PUMPS, None),
    ("heart_transplants", "poisson y - exposure=e", "shrinkage", None),
    ("horse_kicks", "poisson deaths corps -", uniform((1, 40), (1, 60)), 0),
    ("insect_sprays", "poisson count spray -", uniform((1, 10), (1, 8)), None),
    ("aircon_proschan", "exponential time aircraft -", uniform((100, 4000), (0, 40)), -0.01),
    ("eight_schools", "normal y - sigma=sigma", uniform((-0.2, 1), (0.005, 0.2)), 0),
    ("surgical", "binomial y - trials=K", "half-cauchy", -2),
    ("cancer_mortality", "binomial y - trials=n", "half-cauchy(0.02)", None),
    ("horse_kicks", "poisson deaths corps -", "half-cauchy", 0),
    ("pumps", "poisson x - exposure=t", "half-cauchy", None),
    ("aircon_proschan", "exponential time aircraft -", "half-cauchy", -0.01),
    ("eight_schools", "normal y - sigma=sigma", "half-cauchy", 0),
]
NULL_DENSITIES = {
    "binomial": lambda y, theta, trials: stats.binom.logpmf(y, trials, special.expit(theta)),
    "poisson": lambda y, theta: stats.poisson.logpmf(y, np.exp(theta)),
    "exponential": lambda y, theta: stats.expon.logpdf(y, scale=-1 / theta),
    "normal": lambda y, theta, sigma: stats.norm.logpdf(y, theta, sigma),
}


def problem(path, options):
    """What the oracle needs, from the command's options."""
    table, family = pd.read_csv(path), options["--family"]
    y, group = table[options["--y"]].to_numpy(), table.get(options.get("--group"))
    name, _, column = options.get("--set", "").partition("=")
    known = {name: table[column].to_numpy()} if name else {}
    return family, y == "Y" if family == "bernoulli" else y, group, known


def by_hand(data, prior):
    """Laplace is left out under the shrinkage prior, whose density the oracle keeps to itself."""

    def log_density(alpha, beta):
        if prior == "shrinkage":
            return -np.inf
        if isinstance(prior, str):
            return log_default_density(*data, scale_of(prior))(alpha, beta)
        low, high = prior.beta(alpha) if callable(prior.beta) else prior.beta
        inside = prior.alpha[0] < alpha < prior.alpha[1] and low < beta < high
        return prior.log_density(alpha, beta) if inside else -np.inf

    found = criteria(*data, log_density)
    return {name: x for name, x in found.items() if (name, prior) != ("laplace", "shrinkage")}


@pytest.mark.parametrize(("name", "words", "prior", "null"), CASES, ids=[c[0] for c in CASES])
def test_evidence_and_its_approximations(twins, name, words, prior, null):
    path, flags = twins / f"{name}.csv", ("--family", "--y", "--group", "--set")
    options = {flag: word for flag, word in zip(flags, words.split(), strict=True) if word != "-"}
    options["--hyperprior"] = getattr(prior, "text", prior)
    family, y, _, known = data = problem(path, options)
    expected = by_hand(data, prior) | {"exact": log_evidence(*data, prior)}
    if isinstance(prior, str):
        expected["pooled"] = log_pooled(*data, prior)
    if null is not None:
        options["--null"] = null
        expected["null"] = NULL_DENSITIES[family](y, null, **known).sum()
        if prior == "half-cauchy":
            expected["log_bf_mean"] = log_bf_mean(*data, prior, null)
    result = run_json("evidence", path, *(f"{flag}={word}" for flag, word in options.items()))
    for field, value in expected.items():
        assert result[field] == pytest.approx(value, abs=1e-6), field
    assert result["exact_error"] < 1e-6


@needs_real_data
def test_the_formulas_by_hand_give_the_reference_values():
    cases = json.loads((SHARED / "reference.json").read_text())
    cases = [case for case in cases if "gbic" in case["expect"]]
    assert len(cases) >= 5
    for case in cases:
        options = dict(zip(case["args"][::2], case["args"][1::2], strict=False))
        data = problem(SHARED / case["data"], options)
        found = by_hand(data, hyperprior_from(options["--hyperprior"]))
        for field in found.keys() & case["expect"].keys():
            assert found[field] == pytest.approx(case["expect"][field], abs=1e-6), field


@pytest.mark.parametrize(
    ("name", "y", "group"),
    [
        ("toothgrowth", "len", "supp"),
        ("toothgrowth", "len", "dose"),
        ("dyestuff", "Yield", "Batch"),
        ("morley", "Speed", "Expt"),
        ("radon", "log.radon", "county"),
    ],
)
def test_jzs_is_the_anova_bayes_factor(twins, name, y, group):
    """Effects are N(0, gσ²) with g ~ InvGamma(½, ⅛), and the mean and log σ are flat."""
    table = pd.read_csv(twins / f"{name}.csv")
    x, centred = pd.get_dummies(table[group]).to_numpy(float), table[y] - table[y].mean()
    axes, lengths, _ = np.linalg.svd(x - x.mean(0), full_matrices=False)
    explained = (centred.to_numpy() @ axes) ** 2 / (centred**2).sum()
    log_g = np.linspace(-12, 50, 4000)
    spread = np.outer(np.exp(log_g), lengths[:-1] ** 2)
    logs = -np.log1p(spread).sum(1) / 2 + stats.invgamma.logpdf(np.exp(log_g), 0.5, scale=1 / 8)
    logs -= (len(table) - 1) / 2 * np.log1p(-(spread / (1 + spread)) @ explained[:-1])
    expected = np.log(integrate.trapezoid(np.exp(logs + log_g), log_g))
    data = twins / f"{name}.csv", "--y", y, "--group", group
    fields = run_json("evidence", *data, "--family", "normal", "--hyperprior", "jzs(0.5)")
    assert fields["log_bf_pooled"] == pytest.approx(expected, abs=1e-6)


def test_the_default_on_normal_groups_with_sigma_unknown(twins):
    """Given σ, the group means are normal about ȳ, with the covariance σ² ((1/n + τ²) I + 11ᵀ)."""
    table = pd.read_csv(twins / "dyestuff.csv")
    means = table.groupby("Batch").Yield.transform("mean")
    within, between = ((table.Yield - means) ** 2).sum(), means.var(ddof=0) * 30

    def log_given(tau):  # Six groups of five, and σ integrated out.
        spread = 1 + 5 * tau**2
        log_det = 5 * np.log(spread) + np.log(spread + 30)
        return -log_det / 2 - 15 * np.log(within + between / spread)

    def ratio(tau):
        return np.exp(log_given(tau) - log_given(0)) * stats.halfcauchy.pdf(tau, scale=0.5)

    expected = np.log(integrate.quad(ratio, 0, np.inf, epsrel=1e-10)[0])
    data = twins / "dyestuff.csv", "--y", "Yield", "--group", "Batch", "--family", "normal"
    assert run_json("evidence", *data)["log_bf_pooled"] == pytest.approx(expected, abs=1e-6)


def test_the_default_on_three_categories(twins):
    """By a trapezoid rule in log τ and the centre's two log odds."""
    table = pd.read_csv(twins / "housing.csv")
    counts = table.pivot_table("Freq", "Type", "Sat", aggfunc="sum").to_numpy()
    shares = counts.sum(0) / counts.sum()
    ticks = np.arange(-5, 5.1, 0.2)
    axis, log_step = 0.1 * np.sinh(ticks), np.log(0.02 * np.cosh(ticks))
    offsets = np.array([*np.meshgrid(axis, axis), np.zeros((len(axis),) * 2)]).reshape(3, -1).T
    centre = special.softmax(np.log(shares) + offsets, axis=1)
    weight = np.log(centre) @ shares - special.gammaln(shares).sum()
    weight += np.add.outer(log_step, log_step).ravel()

    def log_given(tau):
        alpha = centre[:, None] / np.sqrt(shares.prod()) / tau**2
        rising = special.gammaln(alpha + counts) - special.gammaln(alpha)
        whole = special.gammaln(alpha.sum(2) + counts.sum(1)) - special.gammaln(alpha.sum(2))
        return special.logsumexp((rising.sum(2) - whole).sum(1) + weight)

    # The integrand is even in τ, so the midpoints of this map need no nodes near 0.
    steps = np.arange(0.1, 9, 0.2)
    taus = 0.02 * np.sinh(steps)
    masses = stats.halfcauchy.pdf(taus, scale=0.5) * 0.004 * np.cosh(steps)
    exact = special.logsumexp([*map(log_given, taus)], b=masses)
    pooled = special.logsumexp(np.log(centre) @ counts.sum(0) + weight)
    options = "--family", "categorical", "--y", "Sat", "--group", "Type", "--weights", "Freq"
    found = run_json("evidence", twins / "housing.csv", *options)
    assert [found["exact"], found["pooled"]] == pytest.approx([exact, pooled], abs=2e-6)


def posterior(path, family, y, known, *more):
    return run_json("posterior", path, "--family", family, "--y", y, "--set", known, *more)


def test_the_hyperparameters_posterior_means(twins):
    path, prior = twins / "rat_tumours.csv", "beta^(-5/2) on 0 < alpha < beta < 1000"
    y, trials = pd.read_csv(path).to_numpy().T
    x, w = special.roots_sh_legendre(80)
    beta = np.tile(1000**x, 80)  # There is no mass below 1, nor at a mean above 0.4.
    alpha = beta * np.repeat(0.4 * x, 80)
    logs = stats.betabinom.logpmf(y[:, None], trials[:, None], alpha, beta - alpha).sum(0)
    weights = special.softmax(logs + np.log(beta**-0.5 * np.outer(w, w).ravel()))
    found = posterior(path, "binomial", "y", "trials=K", "--hyperprior", prior)["means"]
    expected = [weights @ alpha, weights @ beta]
    assert [found["alpha"], found["beta"]] == pytest.approx(expected, rel=1e-4)


MARGINALS = {
    "pumps poisson x exposure=t": lambda y, e, a, b: stats.nbinom.logpmf(y, a, b / (b + e)),
    "lahman_career binomial H trials=AB": lambda y, n, a, b: stats.betabinom.logpmf(y, n, a, b - a),
}


@pytest.mark.parametrize("words", MARGINALS)
def test_the_hyperparameters_maximum_likelihood(twins, words):
    name, *options = words.split()
    y, size = pd.read_csv(twins / f"{name}.csv").to_numpy().T
    best = optimize.minimize(
        lambda logs: -MARGINALS[words](y, size, *np.exp(logs)).sum(),
        np.log([y.sum() / size.sum(), 1]) + 2,
        method="Nelder-Mead",
        options={"xatol": 1e-6},
    )
    found = posterior(twins / f"{name}.csv", *options)["maximum"]
    assert [found["alpha"], found["beta"]] == pytest.approx(np.exp(best.x), rel=1e-4)
