"""logpdf, log_marginal and its gradient, against textbook formulas in mpmath."""

import functools
import itertools
import pickle
import types

import mpmath
import numpy as np
import pytest
from mpmath import log, loggamma, mpf
from scipy import optimize, stats

import symgbic
from symgbic.compiler import compile_head
from symgbic.derivation.pipeline import derive
from symgbic.languages.file import translate
from symgbic.link.definitions import read_engine
from symgbic.link.module import link
from symgbic.lower.marginal import Marginal
from symgbic.lower.pipeline import lower
from symgbic.lower.program import apply, number
from symgbic.source import Source
from tests.support import finish, start_python

build = functools.cache(symgbic.build)


def log_beta(*shapes):
    return sum(map(loggamma, shapes)) - loggamma(sum(shapes))


def normal_gamma(first, second, beta):
    shape, spread = (beta + 3) / 2, second - first**2 / beta
    return loggamma(shape) - shape * log(spread / 2) - log(beta) / 2


#: −log C up to a constant, the prior means α / β, and the groups' (t, r).
COUNTS = [
    (0, 1),
    (1, 1),
    (3, 10),
    (5, 10),
    (40, 200),
    (3, 10**9),
    (10**9 - 3, 10**9),
    (300_000, 10**6),
]
TIMES = [(0.3, 1), (3, 10), (5, 10), (2.5e4, 7), (3.1e5, 10**6)]
CLOSED = {
    "binomial": (lambda a, b: log_beta(a, b - a), [0.3, 0.5, 1e-3, 0.999], COUNTS),
    "poisson": (lambda a, b: loggamma(a) - a * log(b), [0.3, 0.5, 1e-3, 50], COUNTS),
    "geometric": (lambda a, b: log_beta(a, b + 1), [0.3, 0.5, 50], COUNTS),
    "exponential": (lambda a, b: loggamma(b + 1) - (b + 1) * log(a), [0.3, 0.5, 1e4], TIMES),
    "normal": (lambda a, b: a**2 / b / 2 - log(b) / 2, [0.3, 0.5, -20], TIMES),
    "multinomial": (
        lambda a, c, b: log_beta(a, c, b - a - c),
        [(0.3, 0.5), (0.01, 0.2)],
        [(1, 0, 1), (3, 5, 10), (40, 7, 200)],
    ),
    "normal_mean_variance": (
        normal_gamma, [(0.3, 1.1), (-5, 26)], [(0.7, 0.49, 1), (3, 12, 10), (-990, 5200, 200)]
    ),
}  # fmt: skip
STRENGTHS = [1e-12, 1e-3, 0.7, 12.3, 950, 1e4, 1e7, 1e11, 1e15]


def split(vector):
    return vector[0] if len(vector) == 2 else np.array(vector[:-1]), vector[-1]


def worst_errors(module, minus_log_C, means, groups, strengths=STRENGTHS):
    """Of the value, relative to at least 1, and of each slope (at a tiny β, to the largest)."""
    worst = [(0.0,), (0.0,)]
    for mean, totals, beta in itertools.product(means, groups, strengths):
        hyper = [*(np.atleast_1d(mean) * beta).tolist(), beta]

        def marginal(*at, totals=totals):
            return minus_log_C(*(h + t for h, t in zip(at, totals, strict=True))) - minus_log_C(*at)

        with mpmath.workdps(140):
            at, step = [*map(mpf, hyper)], mpf(10) ** -70
            value = marginal(*at)
            slopes = [
                (marginal(*at[:j], h + step, *at[j + 1 :]) - value) / step for j, h in enumerate(at)
            ]
        arguments = *split(totals), *split(hyper)
        error = abs(module.log_marginal(*arguments) - value) / max(1, abs(value))
        worst[0] = max(worst[0], (np.nan_to_num(float(error), nan=np.inf), arguments), key=first)
        for found, slope in zip(
            np.hstack(module.log_marginal_gradient(*arguments)), slopes, strict=True
        ):
            # A slope that is exactly 0 has no relative error.
            scale = abs(slope) if abs(slope) > 1e-42 else 1 / beta
            error = abs(found - slope) / (scale if beta > 1e-3 else max(map(abs, slopes)))
            worst[1] = max(
                worst[1], (np.nan_to_num(float(error), nan=np.inf), arguments), key=first
            )
    return worst


def first(pair):
    return pair[0]


@pytest.mark.parametrize("name", CLOSED)
def test_closed_marginals_and_gradients(name):
    for error, *where in worst_errors(build(name), *CLOSED[name]):
        assert error < 1e-10, where


def normal_wishart(y1, y2, y11, y22, y12, beta):
    """The prior is flat in θ, whose Jacobian from (mean, precision) is the precision's det."""
    scatter = (y11 - y1**2 / beta) * (y22 - y2**2 / beta) - (y12 - y1 * y2 / beta) ** 2
    shape = beta / 2 + 2
    return loggamma(shape) + loggamma(shape - 0.5) - shape * log(scatter / 4) - log(beta)


DETERMINANT = "(4*theta3*theta4 - theta5^2)"
#: As `CLOSED`, after the family's keys. The first group has the first prior's own mean.
STATED = {
    "bivariate_normal": (
        {
            "A": f"(theta4*theta1^2 + theta3*theta2^2 - theta5*theta1*theta2) / {DETERMINANT}"
            f" + log{DETERMINANT} / 2",
            "h": "1 / (2*pi)",
            "psi": ["y1", "y2", "y1^2", "y2^2", "y1*y2"],
        },
        normal_wishart,
        [(0.3, -0.5, 1.1, 2.3, 0.7), (50, 7, 2501, 51, 349.5)],
        [(3, -5, 11, 23, 7, 10), (0.5, 3, 0.25, 9, 1.5, 1), (9e5, -2e5, 4e6, 1e6, 3e5, 10**6)],
    ),
    "binomial_from_13": (
        {
            "A": "-7*log(1 + exp(theta)) - 13*theta",
            "h": "binomial(7, y - 13)",
            "support": "13 <= y <= 20",
            "discrete": True,
        },
        lambda a, b: log_beta(a - 13 * b, 20 * b - a),
        [15.5, 19.25],
        [(155, 10), (13, 1), (1.7e7, 10**6)],
    ),
    "irrational_shape": (
        {"A": "sqrt(2)*log(-theta)", "h": "y^(sqrt(2) - 1) / gamma(sqrt(2))", "support": "y > 0"},
        lambda a, b: loggamma(mpmath.sqrt(2) * b + 1) - (mpmath.sqrt(2) * b + 1) * log(a),
        [0.3, 1e4],
        TIMES,
    ),
}


def kernels_module(family):
    """Built afresh, so that no cached head hides a change to the compiler."""
    names = {"__name__": __name__}
    exec(link(compile_head(family), ["kernels"]), names)
    return types.SimpleNamespace(**names)


@pytest.mark.parametrize("name", STATED)
def test_determinants_and_unequal_weights_do_not_cancel(name):
    keys, *truth = STATED[name]
    for error, *where in worst_errors(kernels_module(symgbic.Family(name=name, **keys)), *truth):
        assert error < 1e-10, where


def test_a_gradient_that_cancels_is_replaced_by_quadrature(monkeypatch):
    name = "normal_mean_variance"

    def plain_difference(self, slope):
        return slope.xreplace(self.update) - slope

    monkeypatch.setattr(Marginal, "_change_in", plain_difference)
    derivation = derive(family := Source.of(name).family())
    assert "log_marginal_gradient" in translate(derivation, lower(derivation), "r").missing
    _, slope = worst_errors(kernels_module(family), *CLOSED[name], STRENGTHS[2:])
    assert slope[0] < 1e-6, slope


def test_an_operation_is_hashed_afresh_in_another_process(tmp_path):
    step = apply("exp", number(2))
    (path := tmp_path / "steps").write_bytes(pickle.dumps({step}))
    script = (
        "import pickle, sys; from symgbic.lower.program import apply, number; "
        "print(apply('exp', number(2)) in pickle.load(open(sys.argv[1], 'rb')))"
    )
    assert finish(start_python("-c", script, path, PYTHONHASHSEED="1")) == "True\n"


def test_marginals_and_gradients_by_quadrature():
    """The normaliser of the inverse Gaussian's mean is a Gaussian tail."""

    def minus_log_C(a, b):
        z = b / mpmath.sqrt(2 * a)
        return log(1 + mpmath.sqrt(mpmath.pi) * z * mpmath.exp(z * z) * mpmath.erfc(-z)) - log(a)

    value, slope = worst_errors(build("inverse_gaussian_mean"), minus_log_C, [0.4], TIMES[:2])
    assert value[0] < 1e-10, value
    assert slope[0] < 1e-6, slope


@pytest.mark.parametrize("name", ["binomial", "inverse_gaussian_mean"])
def test_an_improper_prior_is_impossible_and_the_rest_broadcast(name):
    module, t, alpha = build(name), np.array([[1], [255]], np.uint8), [-1.0, 0.0, 2.0]
    values = module.log_marginal(t, 300, alpha, 5)
    assert (values[:, :2] == -np.inf).all()
    assert values[1, 2] == pytest.approx(module.log_marginal(255.0, 300.0, 2.0, 5.0), rel=1e-12)
    for slopes in module.log_marginal_gradient(t, 300, alpha, 5):
        assert slopes.shape == (2, 3) and (slopes[:, :2] == 0).all() and slopes[:, 2].all()
    assert isinstance(module.log_marginal(1, 3, -1, 5), float)
    assert module.log_marginal([], [], 2, 5).shape == (0,)


def test_an_optimiser_survives_leaving_the_region():
    module, t, tried = build("binomial"), np.array([1, 9, 4, 0, 7, 2]), []

    def loss(hyper):
        tried.append(-module.log_marginal(t, 10, *hyper).sum())
        return tried[-1]

    found = optimize.minimize(loss, [5.0, 5.1], method="Nelder-Mead", tol=1e-9)
    assert np.inf in tried
    assert np.sum(module.log_marginal_gradient(t, 10, *found.x), 1) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "y", "theta", "known", "peer"),
    [
        ("poisson", [-1, 0, 1.6, 255], 0.5, {"exposure": 3}, stats.poisson(3 * np.exp(0.5))),
        ("binomial", [-1, 0, 4, 9, 10], np.log(3), {"trials": 9}, stats.binom(9, 0.75)),
        ("exponential", [-1, 0.2, 800], -2, {}, stats.expon(scale=0.5)),
        ("normal", [1e9, 1e9 + 3], 1e9 + 1, {"sigma": 2}, stats.norm(1e9 + 1, 2)),
        ("normal_mean_variance", [1e6, 1e6 + 3], [2.5e5, -0.125], {}, stats.norm(1e6, 2)),
        ("inverse_gaussian_mean", [-1, 0.3, 7], -0.125, {"shape": 1}, stats.invgauss(2)),
        (
            "multinomial",
            [[1, 2, 3], [6, 0, 0], [1, 1, 1]],
            np.log([2, 5]),
            {"trials": 6},
            stats.multinomial(6, [2 / 8, 5 / 8, 1 / 8]),
        ),
    ],
)
def test_logpdf(name, y, theta, known, peer):
    expected = peer.logpmf(y) if hasattr(peer, "logpmf") else peer.logpdf(y)
    assert build(name).logpdf(y, theta, **known) == pytest.approx(expected, rel=1e-12)


def test_logpdf_at_the_edges():
    poisson = build("poisson")
    assert poisson.logpdf(np.uint8(255), 0) == pytest.approx(-1162.7121011184007, rel=1e-14)
    assert poisson.logpdf([0, 1, np.inf], 0, exposure=0).tolist() == [0, -np.inf, -np.inf]
    assert np.isnan(poisson.logpdf(np.nan, 0))
    with pytest.raises(ValueError, match=r"\(0.0, -1.0\), but needs .*exposure >= 0"):
        poisson.logpdf(1, 0, exposure=[1, -1])


@pytest.mark.parametrize("name", ["poisson", "normal", "multinomial", "inverse_gaussian_mean"])
def test_no_kernel_hides_a_name_of_the_engine(name):
    engine = {name for each in read_engine()[0] for name in each.names}
    kernels = lower(derive(Source.of(name).family()))
    assert not engine & {program.name for program in kernels.all()}
