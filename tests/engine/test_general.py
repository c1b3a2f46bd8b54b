"""General models, against plain grids that share no code with the engine."""

import json
import subprocess
import sys
import tomllib
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

import symgbic
from symgbic import InputError
from symgbic.compiler import compile_family
from symgbic.derivation.general import derive_general
from symgbic.loading import module_of

FILE = Path(__file__).parents[2] / "examples" / "cauchy.toml"
CAUCHY = tomllib.loads(FILE.read_text("utf-8"))
MODELS = {
    "cauchy": CAUCHY,
    "logit": {
        "density": "binomial(n, y)*exp(x*y)/(1 + exp(x))^n",
        "support": "0 <= y <= n",
        "discrete": True,
        "known": {"n": {"integer": True, "domain": "n > 0"}},
        "parameters": ["x"],
        "prior": "exp(-(x - m)^2/(2*tau^2))/sqrt(2*pi*tau^2)",
        "hyperparameters": ["m", "tau"],
        "hyperprior": "exp(-m^2/8)/sqrt(8*pi)*2*exp(-tau^2/2)/sqrt(2*pi)",
    },
    "weibull": CAUCHY
    | {
        "density": "k/s*(y/s)^(k - 1)*exp(-(y/s)^k)",
        "support": "y > 0",
        "parameters": ["k", "s"],
        "prior": "exp(-2*log(k)^2 - 2*(log(s) - t)^2)*2/(pi*k*s)",
    },
    "beta_binomial": {
        "density": "binomial(n, y)*q^y*(1 - q)^(n - y)",
        "support": "0 <= y <= n",
        "discrete": True,
        "known": {"n": 5},
        "parameters": ["q"],
        "prior": "(q*(1 - q))^(a - 1)/beta(a, a)",
        "hyperparameters": ["a"],
        "hyperprior": "1/1.9",
        "domain": "0.1 < a < 2",
    },
    "poisson": {
        "density": "exp(y*x - exp(x))/factorial(y)",
        "support": "y >= 0",
        "discrete": True,
        "parameters": ["x"],
        "prior": "b^a*exp(a*x - b*exp(x))/gamma(a)",
        "hyperparameters": ["a", "b"],
        "hyperprior": "1/400",
        "domain": "0 < a < 20, 0 < b < 20",
    },
}


@cache
def built(name):
    return symgbic.build(symgbic.Family(**MODELS[name] | {"name": name}))


def summary(module, groups, first=0):
    labels = np.repeat(np.arange(len(groups)) + first, list(map(len, groups)))
    return module.summarize(np.concatenate(groups), labels)


def log_sum(values, step, axis=-1):
    return special.logsumexp(values, axis) + np.log(step)


T = np.arange(-25, 25, 0.1)


def cauchy_terms(groups):
    """Σ log ∫ f π dμ at each of T."""
    mu = np.arange(-45, 45, 0.025)
    prior = np.exp(-((mu - T[:, None]) ** 2) / 2) / np.sqrt(2 * np.pi)
    total = 0
    for y in groups:
        log_f = stats.cauchy.logpdf(np.array(y)[:, None], mu).sum(0)
        total = total + np.log(prior @ np.exp(log_f - log_f.max()) * 0.025 + 1e-300) + log_f.max()
    return total


@np.errstate(over="ignore")
def weibull_terms(groups):
    line, total = np.arange(-4, 5, 0.03), 0
    for y in groups:
        log_f = stats.weibull_min.logpdf(y[:, None, None], np.exp(line)[:, None], 0, np.exp(line))
        of_scale = stats.norm.pdf(line, 0, 0.5) @ np.exp(log_f.sum(0)) * 0.03**2
        total = total + np.log(stats.norm.pdf(line, T[:, None], 0.5) @ of_scale + 1e-300)
    return total


def over_t(terms):
    return log_sum(terms + stats.norm.logpdf(T, 1), 0.1)


@pytest.mark.parametrize(("p", "r"), [(25, 100), (15, 200)])
def test_the_cauchy_model_at_the_sizes_of_table_6(p, r):
    rng = np.random.default_rng(p)
    y = rng.normal(1.4, 1, (p, 1)) + rng.standard_cauchy((p, r))
    result = built("cauchy").evidence(summary(built("cauchy"), y), null={"mu": 1})
    assert result.exact == pytest.approx(over_t(cauchy_terms(y)), abs=1e-6)
    assert result.null == pytest.approx(stats.cauchy.logpdf(y, 1).sum(), abs=1e-8)
    assert abs(result.laplace - result.exact) < 0.3
    t = np.mean([each["mu"] for each in result.estimates["groups"].values()])
    assert result.hyperparameters == {"t": pytest.approx(t)}
    assert result.laplace - result.gbic == pytest.approx(-((t - 1) ** 2) / 2)


def test_groups_with_several_modes():
    groups = [[-6, -6.2, 7, 7.1, 7.3], [0, 1], [-12, 12.5], [30], [-3, -3.1, 3, 3.1]]
    result = built("cauchy").evidence(summary(built("cauchy"), groups))
    assert result.exact == pytest.approx(over_t(cauchy_terms(groups)), abs=1e-6)
    assert result.pooled == pytest.approx(over_t(cauchy_terms([np.concatenate(groups)])), abs=1e-6)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from([2, 3, 7, 60]), st.sampled_from([2, 20, 300]))
def test_the_mle_is_the_global_maximum(seed, rows, spread):
    y = np.random.default_rng(seed).normal(0, spread, rows)
    found = built("cauchy").evidence(summary(built("cauchy"), [y])).bic + np.log(rows) / 2
    grid = (y[:, None] + np.linspace(-1, 1, 201)).ravel()
    best = stats.cauchy.logpdf(y[:, None], grid).sum(0).max()
    assert best - 1e-9 <= found < best + 1e-3


def test_two_hyperparameters_and_a_group_of_zeros():
    y, n = np.array([0, 3, 5, 2, 9, 3]), np.array([8, 12, 10, 15, 14, 12])
    result = built("logit").evidence(built("logit").summarize(y, n=n))
    m, z = np.arange(-9, 9, 0.1), np.arange(-8, 8, 0.05)
    # The integrand is even in τ, so the midpoint rule converges geometrically.
    tau = np.arange(0.05, 6, 0.1)[:, None]
    q = special.expit(m[:, None] + tau[:, None] * z)
    total = stats.norm.logpdf(m, 0, 2) + stats.halfnorm.logpdf(tau)
    for a, b in zip(y, n, strict=True):
        inner = (q**a * (1 - q) ** (b - a)) @ stats.norm.pdf(z)
        total = total + np.log(special.comb(b, a) * inner * 0.05)
    assert result.exact == pytest.approx(log_sum(total, 0.01, None), abs=1e-6)
    assert result.laplace is None and result.gbic is None
    assert "1 of 6 groups have no finite MLE" in result.notes["gbic"]
    saturated = stats.binom.logpmf(y, n, y / n).sum()
    assert result.bic == pytest.approx(saturated, abs=1e-6)


def test_a_prior_with_poles_at_its_bounds():
    y, (x, w) = np.array([0, 5, 5, 2, 0]), np.polynomial.legendre.leggauss(80)
    a = 1.05 + 0.95 * x
    expected = np.log(stats.betabinom.pmf(y[:, None], 5, a, a).prod(0) @ w / 2)
    module = built("beta_binomial")
    assert module.evidence(module.summarize(y)).exact == pytest.approx(expected, abs=1e-6)


def test_two_parameters_and_mixed_models():
    rng = np.random.default_rng(3)
    lives = [rng.weibull(1.5, r) * rng.lognormal(0.5, 0.5) for r in (4, 9, 15, 6)]
    places = [rng.standard_cauchy(r) + 1 for r in (3, 20)]
    weibull, cauchy = built("weibull"), built("cauchy")
    alone, terms = summary(weibull, lives), weibull_terms(lives)
    assert weibull.evidence(alone).exact == pytest.approx(over_t(terms), abs=1e-6)
    mixed = cauchy.evidence(alone + summary(cauchy, places, first=4))
    assert mixed.exact == pytest.approx(over_t(terms + cauchy_terms(places)), abs=1e-6)
    fits = list(mixed.estimates["groups"].values())
    centres = [np.log(fit["s"]) for fit in fits[:4]] + [fit["mu"] for fit in fits[4:]]
    assert mixed.alpha_hat == pytest.approx(np.average(centres, weights=[4] * 4 + [1] * 2))
    assert mixed.pooled is None and "different models" in mixed.notes["log_bf_pooled"]
    with pytest.raises(weibull.InputError, match="rows from two models"):
        alone + summary(cauchy, places)
    with pytest.raises(weibull.InputError, match="differ in their hyperparameters"):
        alone + summary(built("poisson"), [[1]], first=9)


def test_49_is_4_on_an_exponential_family():
    rng = np.random.default_rng(0)
    y = rng.poisson(rng.gamma(4, 1, (12, 1)), (12, 20))
    poisson = symgbic.build("poisson")
    expected = poisson.evidence(summary(poisson, y), poisson.Uniform(alpha=(0, 20), beta=(0, 20)))
    result = built("poisson").evidence(summary(built("poisson"), y))
    assert result.laplace == pytest.approx(expected.laplace, abs=1e-8)
    assert result.bic == pytest.approx(expected.bic, abs=1e-8)
    assert result.alpha_hat == pytest.approx([expected.alpha_hat, expected.beta_hat])
    assert result.exact == pytest.approx(expected.exact, abs=1e-6)
    assert result.pooled == pytest.approx(expected.pooled, abs=1e-6)


@pytest.mark.parametrize("totals", [(0, 0, 3, 17), (0, 0, 0, 0, 0, 0, 1), (0, 0, 0)])
@pytest.mark.sliced(every=3)
def test_groups_of_zeros_under_a_shape_that_nears_zero(totals):
    y, poisson = np.outer(totals, [1, 0, 0, 0, 0]), symgbic.build("poisson")
    expected = poisson.evidence(summary(poisson, y), poisson.Uniform(alpha=(0, 20), beta=(0, 20)))
    result = built("poisson").evidence(summary(built("poisson"), y))
    assert result.exact == pytest.approx(expected.exact, abs=1e-6)


def test_summaries_add_and_weights_count_rows():
    module = built("cauchy")
    whole = module.summarize([1, 1, 2, 5, 6], list("aaabb"))
    parts = module.summarize([5, 1, 9], list("bac"), weights=[1, 2, 0])
    parts += module.summarize([2, 6], list("ab"))
    assert module.evidence(parts).exact == pytest.approx(module.evidence(whole).exact, abs=1e-9)
    assert parts.fingerprint.ravel().tolist() == [5, 15, 67]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"density": "1/(1 + (y - mu)^2)"}, "density has a total of 3.14159"),
        ({"prior": "exp(-(mu - t)^2/2)"}, "prior has a total of 2.5066"),
        ({"hyperprior": "1"}, "hyperprior has"),
        ({"hyperprior": None}, "Add hyperprior"),
        ({"density": "1/(pi*(1 + (y - mu - t)^2))"}, "density cannot hold t"),
        ({"domain": "mu < t"}, "cannot move with a hyperparameter"),
        ({"hyperparameters": ["mu"]}, "already has a meaning"),
    ],
)
def test_a_faulty_model_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        derive_general(symgbic.Family(**CAUCHY | change))


def test_the_command_line_and_the_standalone_module(tmp_path):
    def run(*words):
        return subprocess.run([sys.executable, *words], capture_output=True, text=True, check=False)

    groups = [[0.1, 0.4, 2], [3, 3.5]]
    (data := tmp_path / "d.csv").write_text("y,g\n0.1,a\n3,b\n0.4,a\n2,a\n3.5,b\n")
    study = [data, "--family", FILE, "--y", "y", "--group", "g"]
    fields = json.loads(run("-m", "symgbic", "evidence", *study, "--format", "json").stdout)
    assert fields["exact"] == pytest.approx(over_t(cauchy_terms(groups)), abs=1e-6)
    assert "is a general model" in run("-m", "symgbic", "check", *study).stderr
    use = "print(gbic(summarize([0.1, 0.4, 2, 3, 3.5], [0, 0, 0, 1, 1])))"
    (script := tmp_path / "alone.py").write_text(symgbic.generate(FILE) + use)
    assert float(run("-I", script).stdout) == pytest.approx(fields["gbic"])


def test_a_mixture_as_the_prior():
    """Given t, each y is a mixture of two normals, so one integral over t gives the evidence."""
    mixture = symgbic.Family(
        name="mixture",
        density="exp(-(y - mu)^2/2)/sqrt(2*pi)",
        parameters=["mu"],
        prior="(exp(-mu^2/2)/sqrt(2*pi) + exp(-(mu - t)^2/8)/sqrt(8*pi))/2",
        hyperparameters=["t"],
        hyperprior="exp(-t^2/2)/sqrt(2*pi)",
    )
    module, y = module_of(compile_family(mixture)), np.array([-0.4, 1.1, 6.0])
    normal = stats.norm.pdf

    def joint(t):
        return normal(t) * np.prod((normal(y, 0, 2**0.5) + normal(y, t, 5**0.5)) / 2)

    expected = np.log(integrate.quad(joint, -12, 12, epsabs=0)[0])
    assert module.evidence(module.summarize(y)).exact == pytest.approx(expected, abs=1e-6)
