"""EBIC for likelihoods that the user writes, against statsmodels and against SciPy's densities."""

import subprocess
import sys
from dataclasses import replace
from functools import cache
from types import ModuleType

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats
from statsmodels.tools.numdiff import approx_hess

import symgbic
from symgbic.compiler import compile_family
from symgbic.engine.ebic.case_information import expected_along
from symgbic.engine.ebic.case_model import Cases
from symgbic.engine.ebic.criterion import ebic_of
from tests.support import ROOT, refusal, run, run_json

ETA = "(a + b*x + c*w)"
LINEAR = {"parameters": ["a", "b", "c"], "covariates": ["x", "w"], "common": ["a"]}
COUNTS = {"support": "y >= 0", "discrete": True}
SCALED = LINEAR | {"parameters": "a, b, c, sigma", "common": "a, sigma", "domain": "sigma > 0"}
SHAPED = {"parameters": "a, b, k", "covariates": "x", "common": "a", "domain": "k > 0"}
MODELS = {
    "logistic": LINEAR | COUNTS | {
        "loglik": f"y*{ETA} - log(1 + exp({ETA}))", "support": "0 <= y <= 1",
    },
    "poisson": LINEAR | COUNTS | {"density": f"exp({ETA})^y * exp(-exp({ETA})) / y!"},
    "normal": SCALED | {"density": f"exp(-(y - {ETA})^2/(2*sigma^2)) / (sigma*sqrt(2*pi))"},
    "weibull": SHAPED | {
        "density": "k/y * (y/exp(a + b*x))^k * exp(-(y/exp(a + b*x))^k)", "support": "y > 0",
        "null": {"k": 2},
    },
    "student": {
        "density": "gamma((k + 1)/2)/(gamma(k/2)*sqrt(k*pi)*s)"
        " * (1 + ((y - a - b*x)/s)^2/k)^(-(k + 1)/2)",
        "parameters": "a, b, k, s", "covariates": "x", "common": "a, s", "domain": "k > 0, s > 0",
    },
    "negative_binomial": SHAPED | COUNTS | {
        "loglik": "loggamma(y + k) - loggamma(k) - loggamma(y + 1) + k*log(k) + y*(a + b*x)"
        " - (y + k)*log(k + exp(a + b*x))",
    },
    "latent": {
        "density": "(exp(-(y - m)^2/2) + exp(-(y - m)^2/2000)/sqrt(1000)) / sqrt(8*pi)",
        "parameters": "m",
    },
    "labelled": {
        "loglik": "-(y - m)^2/(2*v) - log(2*pi*v)/2", "parameters": "m", "covariates": "v",
    },
    "binomial": COUNTS | {
        "density": "binomial(n, y) * p^y * (1 - p)^(n - y)", "parameters": "p", "covariates": "n",
        "support": "0 <= y <= n",
    },
    "beta": {
        "density": "y^(k - 1) * (1 - y)^(exp(b*x) - 1) / beta(k, exp(b*x))", "support": "0 < y < 1",
        "parameters": "k, b", "covariates": "x", "domain": "k > 0",
    },
    "product": {"loglik": "-(y - a*b)^2/2 - log(2*pi)/2", "parameters": "a, b"},
    "unnormalised": {"loglik": "-(y - m)^2/2", "parameters": "m"},
}  # fmt: skip


@cache
def built(name):
    module = sys.modules[f"likelihood_{name}"] = ModuleType(f"likelihood_{name}")
    exec(compile_family(symgbic.Likelihood(name=name, **MODELS[name])), vars(module))
    return module


def sample(name, n=80):
    random = np.random.default_rng(1)
    x, w = random.normal(size=(2, n))
    eta = 0.3 + 0.8 * x
    y = {
        "logistic": random.binomial(1, special.expit(eta)),
        "poisson": random.poisson(np.exp(eta)),
        "normal": eta + 2 * random.normal(size=n),
    }
    return y[name], x, w


def sizes(result):
    return [row["sample_size"] for row in result.table]


@pytest.mark.parametrize("name", ["logistic", "poisson", "normal"])
def test_generalised_linear_models_agree_with_statsmodels(name):
    y, x, w = sample(name)
    design = np.column_stack([np.ones(len(y)), x, w])
    peer = {"logistic": sm.Logit, "poisson": sm.Poisson, "normal": sm.OLS}[name](y, design)
    fit = peer.fit() if name == "normal" else peer.fit(disp=0, tol=1e-12)
    ours, theirs = built(name).ebic(y, x=x, w=w), symgbic.ebic(fit)
    assert built(name).MODEL.expected is not None
    assert ours.loglik == pytest.approx(fit.llf, abs=1e-9)
    assert [ours.estimates[key] for key in "abc"] == pytest.approx(fit.params, abs=1e-8)
    assert sizes(ours) == pytest.approx(sizes(theirs))
    # A flat prior on log σ is half as dense as one on log σ².
    shift = 2 * np.log(2) * (name == "normal")
    assert (ours.ebic + shift, ours.ebic_star + shift) == pytest.approx(
        (theirs.ebic, theirs.ebic_star)
    )


LAWS = {
    "weibull": lambda u, x: stats.weibull_min(np.exp(u[2]), scale=np.exp(u[0] + u[1] * x)),
    "student": lambda u, x: stats.t(np.exp(u[2]), u[0] + u[1] * x, np.exp(u[3])),
    "negative_binomial": lambda u, x: stats.nbinom(
        np.exp(u[2]), special.expit(u[2] - u[0] - u[1] * x)
    ),
}


@pytest.mark.parametrize(
    ("name", "truth", "common", "centre"),
    [
        ("weibull", [1, 0.5, 0.4], [0], [0, 0, np.log(2)]),
        ("student", [1, 0.5, 0.7, 0.2], [0, 3], 0),
        ("negative_binomial", [1, 0.5, 0.3], [0], 0),
        ("negative_binomial", [5, 0.5, 0.3], [0], 0),
    ],
)
def test_other_models_agree_with_differences_of_scipys_densities(name, truth, common, centre):
    random, discrete = np.random.default_rng(2), name == "negative_binomial"
    x = random.uniform(-1.5, 1.5, size=60)
    y = LAWS[name](truth, x).rvs(random_state=random)

    def log_f(u, at):
        return getattr(LAWS[name](u, x), "logpmf" if discrete else "logpdf")(at)

    def cost(u):
        return -log_f(u, y).sum()

    u = optimize.minimize(cost, truth, jac="3-point", tol=1e-8).x
    if discrete:
        nodes = np.arange(8000)[:, None]
        weights = np.exp(log_f(u, nodes))
    else:
        t = np.arange(-22, 22, 0.4)[:, None]
        nodes, weights = LAWS[name](u, x).ppf(special.expit(t)), 0.4 * stats.logistic.pdf(t)
    score = (
        np.array([log_f(u + h, nodes) - log_f(u - h, nodes) for h in 1e-5 * np.eye(len(u))]) / 2e-5
    )
    each = np.einsum("jkn,lkn->njl", score * weights, score)
    theirs = ebic_of(-cost(u), u - centre, approx_hess(u, cost), None, common, each)
    ours = built(name).ebic(y, x=x)
    assert ours.estimates["k"] == ours.table[1]["estimate"] == pytest.approx(np.exp(u[2]), rel=1e-5)
    assert sizes(ours) == pytest.approx(sizes(theirs), rel=1e-4)
    assert ours.ebic == pytest.approx(theirs.ebic, abs=1e-4)


def test_the_cox_mixture_has_n_cases_if_its_labels_are_latent_and_half_if_not():
    variances = np.tile([1.0, 1000.0], 50)
    y = np.random.default_rng(3).normal(40, np.sqrt(variances))
    latent = built("latent").ebic(y)
    assert sizes(latent) == pytest.approx([100])
    assert latent.estimates["m"] == pytest.approx(40, abs=0.5)
    assert sizes(built("labelled").ebic(y, v=variances)) == pytest.approx([50.1], rel=1e-5)
    assert sizes(built("latent").ebic(y, clusters=np.arange(100) % 20)) == pytest.approx([20])


def test_clusters_whose_rows_move_together_are_refused():
    rng, cluster = np.random.default_rng(0), np.arange(100) % 20
    y = rng.normal(rng.normal(40, 2, 20)[cluster])
    with pytest.raises(ValueError, match=r"not independent.*--terms"):
        built("labelled").ebic(y, v=np.ones(100), clusters=cluster)


def test_a_total_counts_the_mass_that_rounds_onto_a_bound():
    x = np.append(np.linspace(-1, 1, 60), -3)
    y = np.random.default_rng(5).beta(2, np.exp(x)).clip(max=1 - 1e-9)
    cases = Cases(built("beta").MODEL, y, [x])
    with np.errstate(all="ignore"):
        numeric = expected_along(
            replace(cases, model=replace(cases.model, expected=None)),
            np.array([np.log(2), 1]),
            np.eye(2),
        )
    b = np.exp(x)
    exact = (b * x) ** 2 * (special.polygamma(1, b) - special.polygamma(1, 2 + b))
    assert numeric[:, 1] == pytest.approx(exact, rel=1e-3)


def test_a_probability_moves_by_its_logit():
    n, y = np.array([3, 10, 2000, 7]), np.array([0, 4, 700, 7])
    result = built("binomial").ebic(y, n=n)
    assert result.estimates["p"] == pytest.approx(y.sum() / n.sum())
    assert result.null == {"p": 0.5}
    assert sizes(result) == pytest.approx([n.sum() ** 2 / (n @ n)])


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.sampled_from(["logistic", "poisson", "normal"]), st.integers(-9, 9), st.floats(-2e3, 2e3))
def test_the_units_and_origin_of_a_covariate_do_not_matter(name, power, shift):
    y, x, w = sample(name)
    moved = built(name).ebic(y, x=(x + shift) * 10.0**power, w=w / 10.0**power)
    assert moved.ebic == pytest.approx(built(name).ebic(y, x=x, w=w).ebic, abs=1e-6)


@pytest.mark.parametrize(("origin", "unit"), [(1e6, 1), (0, 1e8), (0, 1e-8)])
def test_the_search_finds_data_that_are_far_from_the_start(origin, unit):
    random = np.random.default_rng(4)
    x, y = random.normal(size=100), random.standard_t(2, 100)
    plain, moved = (built("student").ebic(each, x=x) for each in (y, origin + unit * y))
    assert moved.loglik + 100 * np.log(unit) == pytest.approx(plain.loglik, abs=1e-6)
    assert sizes(moved) == pytest.approx(sizes(plain), rel=1e-5)


def test_fits_that_have_no_ebic_are_refused():
    y, x, w = sample("logistic")
    for name, response, covariates, words in [
        ("logistic", x > 0, {"x": x, "w": w}, "separation"),
        ("logistic", y * (w < 1), {"x": x, "w": w >= 1}, "separation.* c = "),
        ("logistic", y, {"x": x, "w": 3 * x}, "singular.*b, c"),
        ("logistic", y + 1, {"x": x, "w": w}, "outside the support"),
        ("logistic", y, {"x": x}, "'w' has no default"),
        ("binomial", 0 * y, {"n": 3}, "boundary"),
        ("student", np.linspace(0, 1, 80), {"x": x}, "boundary.* k = "),
        ("normal", 1 + x, {"x": x, "w": w}, "did not converge|boundary"),
        ("product", x + 1, {}, "singular.*a, b"),
        ("unnormalised", x, {}, "total of 2.50663"),
    ]:
        with pytest.raises((ValueError, ArithmeticError), match=words):
            built(name).ebic(response, **covariates)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"common": "z"}, "no parameter"),
        ({"density": "y"}, "exactly one"),
        ({"loglik": "-abs(y - m)"}, "smooth"),
        ({"support": "y > m"}, "holds a parameter"),
        ({"domain": "m >= 0", "null": {"m": 0}}, "no image on the line"),
        ({"covariates": "clusters"}, "already has a meaning"),
    ],
)
def test_bad_models_are_refused(changes, words):
    with pytest.raises(symgbic.InputError, match=words):
        compile_family(symgbic.Likelihood(name="bad", **MODELS["unnormalised"] | changes))


def test_compare_ranks_likelihoods_only_on_one_footing():
    y, x, w = sample("normal")
    normal, student = built("normal").ebic(y, x=x, w=w), built("student").ebic(y**3, x=x)
    smaller = built("normal").ebic(y, x=w**2, w=w)
    assert symgbic.compare({"wrong": smaller, "right": normal}).best == "right"
    with pytest.raises(symgbic.InputError, match=r"normal and student .*common parameters"):
        symgbic.compare(normal, student)
    with pytest.raises(symgbic.InputError, match="different rows"):
        symgbic.compare(normal, built("normal").ebic(y + 1, x=x, w=w))


def test_a_model_reads_back_from_its_file():
    model = symgbic.Likelihood(name="weibull", **MODELS["weibull"])
    again = symgbic.Family.from_toml(model.to_toml())
    assert (again, again.null, again.common) == (model, {"k": 2}, ("a",))


def test_the_command_ranks_models_and_the_module_stands_alone(tmp_path):
    data, trend = ROOT / "examples" / "horse_kicks.csv", ROOT / "examples" / "trend.toml"
    text = 'name = "flat"\ndensity = "exp(a*y - exp(a))/y!"\nparameters = "a"\nsupport = "y >= 0"\n'
    (flat := tmp_path / "flat.toml").write_text(text + 'discrete = true\ncommon = "a"')
    command = ("ebic", data, "--y", "deaths", "--model", trend)
    best, other = run_json(*command, "--model", flat)["models"]
    deaths = np.loadtxt(data, delimiter=",", skiprows=1, usecols=2)
    exact = 2 * stats.poisson.logpmf(deaths, 0.7).sum() + np.log(2 * np.pi / 196)
    assert (best["model"], best["ebic"]) == ("flat", pytest.approx(exact))
    assert best["probability"] == pytest.approx(special.expit((exact - other["ebic"]) / 2))
    assert run_json(*command, "--cluster", "corps")["table"][0]["sample_size"] == pytest.approx(14)
    assert "No model has a covariate" in refusal(*command, "--set", "yaer=year")
    assert "Use ebic" in refusal("evidence", data, "--y", "deaths", "--family", trend)
    flat.write_text(text + "discrete = true\ncommon = []")
    assert "differ in their common parameters" in refusal(*command, "--model", flat)
    assert run("generate", trend, "-o", tmp_path / "trend.py")[0] == 0
    script = (
        "import sys; sys.modules.update(symgbic=None, sympy=None); import trend;"
        "print(trend.ebic([1, 2, 2, 4], year=[0, 0, 1, 1]).estimates['b'])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert float(printed) == pytest.approx(np.log(2))
