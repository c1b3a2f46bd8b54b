"""EBIC of statsmodels fits, against hand computation, equivalent fits and invariances."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, optimize, special, stats
from statsmodels.tools.numdiff import approx_hess3

from symgbic import InputError, compare, ebic
from tests.support import finish, start_python

pytestmark = pytest.mark.filterwarnings("ignore:::statsmodels", "ignore::UserWarning")
families, links = sm.families, sm.families.links

N = 60
rng = np.random.default_rng(6)
X = np.column_stack([np.ones(N), rng.normal(size=(N, 2)) @ [[1, 0.5], [0, 1]] + 1])
ETA = X @ [0.2, 0.4, -0.3]
W = rng.integers(1, 5, N)
OFFSET = rng.normal(0, 0.2, N)
NORMAL = ETA + rng.normal(size=N)
BINARY = rng.binomial(1, special.expit(ETA))
SUCCESSES = rng.binomial(W, special.expit(ETA))
COUNTS = rng.poisson(W * np.exp(ETA))
POSITIVE = rng.gamma(8, np.exp(ETA) / 8)
CLAIMS = rng.gamma(rng.poisson(np.exp(ETA)), 1.0)
FRAME = pd.DataFrame({"y": NORMAL, "a": X[:, 1], "b": X[:, 2], "g": np.arange(N) % 7})


def glm(y, family, x=X, **options):
    return sm.GLM(y, x, family, **options).fit()


def by_hand(loglik, start, weights):
    """The definition, from a density. The intercept and a fourth parameter are common."""
    theta = optimize.minimize(lambda t: -loglik(t), start, jac="3-point", tol=1e-9).x
    information = -approx_hess3(theta, loglik, 2e-4)
    common = [0, 3][: len(theta) - 2]
    covariance = np.linalg.inv(information)
    root = np.diag(np.diag(covariance)[1:3] ** 0.5)
    root = root @ linalg.sqrtm(np.linalg.inv(root) @ covariance[1:3, 1:3] @ np.linalg.inv(root))
    z = np.linalg.solve(root, theta[1:3])
    directions = covariance[:3, 1:3] @ np.linalg.inv(root.T)
    cases = weights(X @ theta[:3])[:, None] * (X @ directions) ** 2
    n = cases.sum(0) ** 2 / (cases**2).sum(0)
    v = z**2 / (1 + n)
    integral = np.linalg.slogdet(information[np.ix_(common, common)] / (2 * np.pi))[1]
    factors = (1 - np.exp(-v)) / (np.sqrt(2) * v)
    return 2 * loglik(theta) - integral - np.log1p(n).sum() + 2 * np.log(factors).sum()


def tweedie(y, mean, dispersion):
    """Power 1.5: a Poisson number of exponential claims."""
    rate, claims = 2 * np.sqrt(mean) / dispersion, np.arange(1, 60)[:, None]
    terms = stats.poisson.pmf(claims, rate) * stats.gamma.pdf(y, claims, scale=mean / rate)
    return np.where(y > 0, np.log(terms.sum(0) + (y == 0)), -rate)


# The fit, each row's log density in η and the dispersion, and its expected information in η.
DEFINITIONS = {
    "WLS": (
        lambda: sm.WLS(NORMAL, X, W).fit(),
        lambda eta, phi: stats.norm.logpdf(NORMAL, eta, np.sqrt(phi / W)),
        lambda eta: W,
    ),
    "normal, log": (
        lambda: glm(POSITIVE, families.Gaussian(links.Log())),
        lambda eta, phi: stats.norm.logpdf(POSITIVE, np.exp(eta), np.sqrt(phi)),
        lambda eta: np.exp(2 * eta),
    ),
    "known variance": (
        lambda: sm.GLM(NORMAL, X).fit(scale=2.0),
        lambda eta: stats.norm.logpdf(NORMAL, eta, np.sqrt(2)),
        np.ones_like,
    ),
    "logit": (
        lambda: sm.Logit(BINARY, X, offset=OFFSET).fit(disp=0),
        lambda eta: stats.bernoulli.logpmf(BINARY, special.expit(eta + OFFSET)),
        lambda eta: stats.logistic.pdf(eta + OFFSET),
    ),
    "probit": (
        lambda: sm.Probit(BINARY, X).fit(disp=0),
        lambda eta: stats.norm.logcdf((2 * BINARY - 1) * eta),
        lambda eta: stats.norm.pdf(eta) ** 2 / special.ndtr(eta) / special.ndtr(-eta),
    ),
    "cloglog": (
        lambda: glm(BINARY, families.Binomial(links.CLogLog())),
        lambda eta: stats.bernoulli.logpmf(BINARY, -np.expm1(-np.exp(eta))),
        lambda eta: np.exp(2 * eta) / np.expm1(np.exp(eta)),
    ),
    "poisson": (
        lambda: sm.Poisson(COUNTS, X, exposure=W, offset=OFFSET).fit(disp=0),
        lambda eta: stats.poisson.logpmf(COUNTS, W * np.exp(eta + OFFSET)),
        lambda eta: W * np.exp(eta + OFFSET),
    ),
    "poisson, root": (
        lambda: glm(COUNTS, families.Poisson(links.Sqrt())),
        lambda eta: stats.poisson.logpmf(COUNTS, eta**2),
        np.ones_like,
    ),
    "negative binomial": (
        lambda: glm(COUNTS, families.NegativeBinomial(alpha=0.5)),
        lambda eta: stats.nbinom.logpmf(COUNTS, 2, 2 / (2 + np.exp(eta))),
        lambda eta: 1 / (0.5 + np.exp(-eta)),
    ),
    "gamma, log": (
        lambda: glm(POSITIVE, families.Gamma(links.Log()), var_weights=W),
        lambda eta, phi: stats.gamma.logpdf(POSITIVE, W / phi, scale=np.exp(eta) * phi / W),
        lambda eta: W,
    ),
    "inverse Gaussian, log": (
        lambda: glm(POSITIVE, families.InverseGaussian(links.Log())),
        lambda eta, phi: stats.invgauss.logpdf(POSITIVE, np.exp(eta) * phi, scale=1 / phi),
        lambda eta: np.exp(-eta),
    ),
    "Tweedie": (
        lambda: glm(CLAIMS, families.Tweedie(var_power=1.5)),
        lambda eta, phi: tweedie(CLAIMS, np.exp(eta), phi),
        lambda eta: np.exp(eta / 2),
    ),
}


@pytest.mark.parametrize("name", DEFINITIONS)
def test_a_fit_meets_the_definition(name):
    make, density, weights = DEFINITIONS[name]
    fit = make()
    start = [*fit.params, np.log(fit.scale)][: 2 + density.__code__.co_argcount]
    expected = by_hand(lambda t: density(X @ t[:3], *np.exp(t[3:])).sum(), start, weights)
    assert ebic(fit).ebic == pytest.approx(expected, abs=1e-5)


def repeated(column):
    return np.repeat(column, W, axis=0)


gamma, pairs = families.Gamma(links.Log()), np.column_stack([SUCCESSES, W - SUCCESSES])
EQUIVALENT = {
    "formula": lambda: (smf.ols("y ~ b + a", FRAME).fit(), sm.OLS(NORMAL, X).fit()),
    "WLS": lambda: (sm.WLS(NORMAL, X, 7 * W).fit(), glm(NORMAL, None, var_weights=W)),
    "no weight": lambda: (
        sm.WLS(NORMAL, X, W > 1).fit(),
        sm.OLS(NORMAL[W > 1], X[W > 1]).fit(),
    ),
    "logit": lambda: (sm.Logit(BINARY, X).fit(method="bfgs"), glm(BINARY, families.Binomial())),
    "proportions": lambda: (
        glm(SUCCESSES / W, families.Binomial(), var_weights=W),
        glm(pairs, families.Binomial()),
    ),
    "rates": lambda: (
        glm(COUNTS / W, families.Poisson(), var_weights=W),
        glm(COUNTS, families.Poisson(), exposure=W),
    ),
    "frequencies": lambda: (
        glm(POSITIVE, gamma, freq_weights=W),
        glm(repeated(POSITIVE), gamma, repeated(X)),
    ),
    "sandwich": lambda: (sm.OLS(NORMAL, X).fit(cov_type="HC3"), sm.OLS(NORMAL, X).fit()),
    "GLM options": lambda: (
        sm.GLM(POSITIVE, X, gamma).fit(cov_type="HC0", scale="dev", method="newton"),
        glm(POSITIVE, gamma),
    ),
}


@pytest.mark.parametrize("name", EQUIVALENT)
def test_equivalent_fits_agree(name):
    one, other = map(ebic, EQUIVALENT[name]())
    assert one.ebic == pytest.approx(other.ebic, abs=1e-7)
    assert one.ebic_star == pytest.approx(other.ebic_star, abs=1e-7)


def test_aggregating_trials_adds_only_the_binomial_coefficients():
    each = np.concatenate([np.arange(n) < k for k, n in zip(SUCCESSES, W, strict=True)])
    gap = ebic(glm(pairs, families.Binomial())).ebic
    gap -= ebic(sm.Logit(each * 1, repeated(X)).fit(disp=0)).ebic
    assert gap == pytest.approx(2 * np.log(special.comb(W, SUCCESSES)).sum(), abs=1e-8)


@pytest.mark.parametrize("name", ["uscrime", "pima"])
@settings(max_examples=10, derandomize=True, deadline=None)
@given(seed=st.integers(0, 999))
def test_units_origins_and_order_do_not_matter(data_sets, name, seed):
    data, draw = pd.read_csv(data_sets / f"{name}.csv"), np.random.default_rng(seed)
    x, y = data.iloc[:, :-1].to_numpy(float), data.iloc[:, -1]

    def score(x):
        x = sm.add_constant(x)
        fit = sm.Logit(y == "Yes", x).fit(disp=0) if name == "pima" else sm.OLS(y, x).fit()
        return ebic(fit).ebic, ebic(fit).ebic_star

    p = x.shape[1]
    moved = (x + draw.normal(0, 100, p) * x.std(0)) * 10 ** draw.uniform(-2, 2, p)
    assert score(draw.permutation(moved * draw.choice([-1, 1], p), axis=1)) == pytest.approx(
        score(x), abs=1e-6
    )


def test_common_parameters():
    fit = smf.ols("y ~ a + b", FRAME).fit()
    assert ebic(fit).common == ["Intercept", "log dispersion"]
    assert ebic(fit, test_intercept=True).common == ["log dispersion"]
    result = ebic(fit, common=["a"])
    residual = smf.ols("b ~ a", FRAME).fit().resid
    (row,) = json.loads(json.dumps(result.as_dict()))["table"]
    assert row["sample_size"] == pytest.approx((residual**2).sum() ** 2 / (residual**4).sum())
    assert row["estimate"] == pytest.approx(fit.params["b"])


def test_clusters_are_cases():
    frame = FRAME.assign(y=FRAME.y.where(FRAME.index != 3))
    fit, used = smf.ols("y ~ a", frame).fit(), frame.dropna()
    squares = ((used.a - used.a.mean()) ** 2).groupby(used.g).sum()
    for clusters in ("g", frame.g[::-1], list(used.g.astype(str))):
        size = ebic(fit, clusters=clusters).table[0]["sample_size"]
        assert size == pytest.approx(squares.sum() ** 2 / (squares**2).sum())
    assert ebic(smf.ols("y ~ 1", frame).fit(), clusters="g").table == []


def clustered_fit(kind, spread, seed):
    """30 clusters of 8 rows, with a covariate that is constant in each and has no effect."""
    rng, cluster = np.random.default_rng(seed), np.arange(30).repeat(8)
    x, effect = rng.normal(size=(2, 30))[:, cluster]
    matrix, eta = sm.add_constant(x), spread * effect
    if kind == "unequal variances":
        return sm.OLS(eta + rng.standard_t(4, 240) * np.exp(x / 2), matrix).fit(), cluster
    if kind == "overdispersed":
        y = rng.poisson(np.exp(eta) * rng.gamma(2, 2, 240))
        return sm.GLM(y, matrix, sm.families.Poisson()).fit(), cluster
    y = rng.binomial(8, 1 / (1 + np.exp(-eta[::8])))
    return sm.GLM(np.column_stack([y, 8 - y]), matrix[::8], sm.families.Binomial()).fit(), range(30)


@pytest.mark.parametrize("kind", ["unequal variances", "overdispersed", "trials"])
def test_only_dependent_clusters_are_refused(kind):
    def refused(spread, seed):
        fit, cluster = clustered_fit(kind, spread, seed)
        try:
            ebic(fit, clusters=np.array(cluster))
        except ValueError as error:
            return "--terms" in str(error)
        return False

    assert sum(refused(0, seed) for seed in range(40)) <= 1
    assert sum(refused(2, seed) for seed in range(10)) >= 8


def test_fits_are_ranked():
    fits = [smf.ols(formula, FRAME).fit() for formula in ("y ~ 1", "y ~ a", "y ~ a + b")]
    for criterion in ("ebic", "ebic_star"):
        ranking = compare(fits, prior=[1, 2, 3], criterion=criterion)
        halves = [getattr(ebic(fit), criterion) / 2 for fit in fits]
        expected = special.softmax(halves + np.log([1, 2, 3]))
        assert [ranking[f.model.formula].probability for f in fits] == pytest.approx(expected)
        assert ranking.best == fits[expected.argmax()].model.formula
    assert "larger is better" in str(ranking)
    mixed = compare({"array": ebic(glm(NORMAL, None)), "formula": fits[2]})
    assert mixed["array"].probability == pytest.approx(0.5)


def ols(formula="y ~ a", frame=FRAME):
    return smf.ols(formula, frame).fit()


def logit(y, x=X, **options):
    return sm.Logit(y * 1, x).fit(disp=0, **options)


def holed(row):
    """A binary fit that drops one row. Neighbours with equal y leave the same response."""
    x = X.copy()
    x[np.flatnonzero(np.diff(BINARY) == 0)[0] + row, 1] = np.nan
    return glm(BINARY, families.Binomial(), x, missing="drop")


def beside(column):
    return np.column_stack([X, column])


RARE = np.arange(N) < 20
REFUSALS = [
    ("singular.*x1, x3", lambda: ebic(sm.OLS(NORMAL, beside(2 * X[:, 1])).fit())),
    ("singular", lambda: ebic(sm.OLS(NORMAL[:2], X[:2]).fit())),
    ("exactly", lambda: ebic(sm.OLS(ETA, X).fit())),
    ("separation", lambda: ebic(logit(X[:, 1] > 1, method="bfgs"))),
    ("separation", lambda: ebic(glm(X[:, 1] > 1, families.Binomial()))),
    ("separation in x3:", lambda: ebic(logit(BINARY, beside(RARE * BINARY)))),
    ("separation in x3:", lambda: ebic(glm(BINARY, families.Binomial(), beside(RARE * BINARY)))),
    ("separation in x3:", lambda: ebic(glm(COUNTS * ~RARE, families.Poisson(), beside(RARE)))),
    ("Every response is 0", lambda: ebic(glm(0 * BINARY, families.Binomial()))),
    ("not converged", lambda: ebic(logit(BINARY, maxiter=1))),
    ("not converged", lambda: ebic(logit(BINARY, method="bfgs", gtol=10))),
    ("not converged", lambda: ebic(sm.GLM(COUNTS, X, families.Poisson()).fit(maxiter=1))),
    ("regularised", lambda: ebic(sm.OLS(NORMAL, X).fit_regularized(alpha=0.1))),
    ("regularised", lambda: ebic(sm.OLS(NORMAL, X).fit_regularized(alpha=0.2, refit=True))),
    ("regularised", lambda: ebic(sm.Logit(BINARY, X).fit_regularized(alpha=1, disp=0))),
    ("constrained", lambda: ebic(sm.GLM(NORMAL, X).fit_constrained("x1 = 0"))),
    ("not of GEE", lambda: ebic(sm.GEE(NORMAL, X, W).fit())),
    ("not of RLM", lambda: ebic(sm.RLM(NORMAL, X).fit())),
    ("given a OLS", lambda: ebic(sm.OLS(NORMAL, X))),
    ("symgbic.compare", lambda: ebic([ols(), ols()])),
    ("quasi", lambda: ebic(sm.GLM(COUNTS, X, families.Poisson()).fit(scale="X2"))),
    ("whole counts", lambda: ebic(glm(SUCCESSES / W, families.Binomial()))),
    ("Tweedie", lambda: ebic(glm(CLAIMS, families.Tweedie(var_power=1.5, eql=True)))),
    ("sample size", lambda: ebic(glm(NORMAL, None, freq_weights=np.full(N, 0.02)))),
    ("No parameter is named", lambda: ebic(ols(), common="z")),
    ("one label", lambda: ebic(ols(), clusters=[1, 2])),
    ("takes only", lambda: ebic(ols(), sample_sizes=3)),
    ("different rows", lambda: compare(ols(), ols(frame=FRAME[1:]))),
    ("different rows", lambda: compare(holed(0), holed(1))),
    ("responses", lambda: compare(ols(), ols("I(2 * y) ~ a"))),
    ("common parameters differ", lambda: compare(ols(), ols("y ~ 0 + a"))),
    (
        "common parameters differ",
        lambda: compare(ebic(ols(), common="a"), ebic(ols(frame=FRAME.eval("a=2*a")), common="a")),
    ),
    ("one link", lambda: compare(logit(BINARY), sm.Probit(BINARY, X).fit(disp=0))),
    ("mass", lambda: compare(logit(BINARY), sm.OLS(BINARY, X).fit())),
    (
        "one family",
        lambda: compare(glm(POSITIVE, gamma), glm(POSITIVE, families.Gaussian(links.Log()))),
    ),
    ("two models", lambda: compare(ols())),
    ("no criterion", lambda: compare(ols(), ols(), criterion="aic")),
]


@pytest.mark.parametrize(("words", "attempt"), REFUSALS)
def test_refusals(words, attempt):
    with pytest.raises(InputError, match=words):
        attempt()


def test_a_row_predicted_almost_surely_is_not_separation():
    x = np.vstack([X, [1, 500, 0]])
    far, near = logit(np.append(BINARY, 1), x), logit(BINARY)
    assert ebic(far).ebic == pytest.approx(ebic(near).ebic, abs=1e-6)


def test_statsmodels_is_not_imported():
    code = "import sys, symgbic; symgbic.ebic, symgbic.compare; print('statsmodels' in sys.modules)"
    assert finish(start_python("-c", code)).strip() == "False"
