"""Derivation for several parameters and for vector observations."""

import functools
import sys
import types

import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

from symgbic.derivation.pipeline import derive
from symgbic.emit.module import emit
from symgbic.engine.base import InputError
from symgbic.link.module import link
from symgbic.lower.pipeline import lower
from symgbic.paths import PACKAGE
from symgbic.spec.family import Family
from tests.support import as_text, describe

oo = sp.oo
t1, t2, t3 = sp.symbols("theta1:4", real=True)
LENGTH = "sqrt(theta1**2 + theta2**2 + theta3**2)"
DET = "(4*theta3*theta4 - theta5**2)"
COUNTS = {"psi": ["y1", "y2"], "support": "y1 >= 0, y2 >= 0", "discrete": True}

STATED = {
    "normal": {
        "A": "theta1**2/(4*theta2) + log(-2*theta2)/2",
        "h": "1/sqrt(2*pi)",
        "psi": ["y", "y**2"],
    },
    "gamma": {
        "A": "(theta1 + 1)*log(-theta2) - loggamma(theta1 + 1)",
        "h": "1",
        "psi": ["log(y)", "y"],
        "support": "y > 0",
    },
    "inverse_gaussian": {
        "A": "2*sqrt(theta1*theta2) + log(-2*theta2)/2",
        "h": "1/sqrt(2*pi*y**3)",
        "psi": ["y", "1/y"],
        "support": "y > 0",
    },
    "truncated_normal": {
        "A": "theta1**2/(4*theta2) + log(-theta2)/2 - log(1 + erf(theta1/(2*sqrt(-theta2))))",
        "h": "2/sqrt(pi)",
        "psi": ["y", "y**2"],
        "support": "y > 0",
    },
    "weighted_lindley": {
        "A": "-log(gamma(theta1 + 1)*(theta1 + 1 - theta2)/(-theta2)**(theta1 + 2))",
        "h": "1 + y",
        "psi": ["log(y)", "y"],
        "support": "y > 0",
    },
    "poisson_pair": {"A": "-exp(theta1) - exp(theta2)", "h": "1/(y1!*y2!)", **COUNTS},
    "negative_multinomial": {
        "A": "3*log(1 - exp(theta1) - exp(theta2))",
        "h": "gamma(3 + y1 + y2)/(2*y1!*y2!)",
        **COUNTS,
    },
    "correlated_normal": {
        "A": "-(theta1**2 + theta1*theta2 + theta2**2)/2",
        "h": "exp(-2*(y1**2 - y1*y2 + y2**2)/3)/(pi*sqrt(3))",
    },
    "covariance": {
        "A": "log(4*theta1*theta2 - theta3**2)/2",
        "h": "1/(2*pi)",
        "psi": ["y1**2", "y2**2", "y1*y2"],
    },
    "ordered_times": {
        "A": "log(-theta2) + log(-theta1 - theta2)",
        "h": "1",
        "support": "y1 > 0, y2 > y1",
    },
    "unit_square": {
        "A": "-log((exp(theta1) - 1)/theta1) - log((exp(theta2) - 1)/theta2)",
        "h": "1",
        "support": "0 < y1 < 1, 0 < y2 < 1",
    },
    "sphere": {
        "A": f"-log(sinh({LENGTH})/{LENGTH})",
        "h": "sin(y1)/(4*pi)",
        "psi": ["sin(y1)*cos(y2)", "sin(y1)*sin(y2)", "cos(y1)"],
        "support": "0 < y1 < pi, 0 <= y2 < 2*pi",
    },
    "generalised_inverse_gaussian": {
        "A": "-log(2*besselk(p, 2*sqrt(theta1*theta2))) - p/2*log(theta2/theta1)",
        "h": "y**(p - 1)",
        "psi": ["y", "1/y"],
        "support": "y > 0",
        "known": {"p": 0.25},
    },
    "two_piece": {
        "A": "-log(-1/theta1 - 1/theta2)",
        "h": "1",
        "psi": ["(abs(y) + y)/2", "(abs(y) - y)/2"],
    },
    "wishart": {
        "A": "n/2*log(theta1*theta2 - theta3**2/4)",
        "h": "(y1*y2 - y3**2)**((n - 3)/2)/(sqrt(pi)*gamma(n/2)*gamma((n - 1)/2))",
        "support": "y1 > 0, y2 > 0, y3**2 < y1*y2",
        "known": {"n": 5},
    },
    "bivariate_normal": {
        "A": f"(theta4*theta1**2 + theta3*theta2**2 - theta5*theta1*theta2)/{DET} + log{DET}/2",
        "h": "1/(2*pi)",
        "psi": ["y1", "y2", "y1**2", "y2**2", "y1*y2"],
    },
    "beta_prime": {
        "A": "-log(beta(theta1, -theta1 - theta2))",
        "h": "1/y",
        "psi": ["log(y)", "log(1 + y)"],
        "support": "y > 0",
    },
    "mckay": {
        "A": "(theta1 + theta2)*log(-theta3) - loggamma(theta1) - loggamma(theta2)",
        "h": "1/(y1*(y2 - y1))",
        "psi": ["log(y1)", "log(y2 - y1)", "y2"],
        "support": "y1 > 0, y2 > y1",
    },
    "zero_inflated_poisson": {
        "A": "-log(exp(theta2) + exp(exp(theta1)) - 1)",
        "h": "1/y!",
        "psi": ["y", "max(1 - y, 0)"],
        "support": "y >= 0",
        "discrete": True,
    },
    "two_waits": {"A": "2*log(-theta)", "h": "1", "psi": "y1 + y2", "support": "y1 > 0, y2 > 0"},
}


@functools.cache
def derived(name, **values):
    if name in STATED:
        return derive(Family(name=name, **STATED[name]))
    return derive(Family.from_file(PACKAGE / "families" / f"{name}.toml").fix(**values))


def function(exprs, symbols):
    return sp.lambdify(symbols, exprs, "mpmath")


def log_mass(derivation, *hyper):
    """log (1 / C), from the closed form or from the reduced integral."""
    family, normaliser = derivation.family, derivation.normaliser
    symbols = [*family.alpha, family.beta]
    if normaliser.log_C is not None:
        return -float(function(normaliser.log_C, symbols)(*hyper))
    reduction = normaliser.reduction
    g = function(reduction.log_integrand, [*reduction.variables, *symbols])
    low = float(reduction.bounds[0][0])
    total = mpmath.quad(lambda x: mpmath.exp(g(x, *hyper)), [low + x for x in (0, 1, 4, 16, 300)])
    return float(mpmath.log(total))


@pytest.mark.parametrize(
    ("name", "domain"),
    [
        ("normal", [(-oo, oo), (-oo, 0)]),
        ("gamma", [(-1, oo), (-oo, 0)]),
        ("inverse_gaussian", [(-oo, 0), (-oo, 0)]),
        ("truncated_normal", [(-oo, oo), (-oo, 0)]),
        ("weighted_lindley", [(-1, oo), (-oo, 0)]),
        ("negative_multinomial", [(-oo, 0), (-oo, sp.log(1 - sp.exp(t1)))]),
        ("ordered_times", [(-oo, oo), (-oo, sp.Min(0, -t1))]),
        ("covariance", [(-oo, 0), (-oo, 0), (-2 * sp.sqrt(t1 * t2), 2 * sp.sqrt(t1 * t2))]),
        ("unit_square", [(-oo, oo)] * 2),
        ("sphere", [(-oo, oo)] * 3),
        ("dirichlet", [(0, oo)] * 3),
        ("two_waits", [(-oo, 0)]),
    ],
)
def test_domain_is_derived(name, domain):
    assert list(derived(name).domain) == domain


def test_a_stated_domain_narrows_the_natural_one():
    found = derive(Family(name="narrow", domain="theta1 > 0", **STATED["normal"]))
    assert found.domain == ((0, oo), (-oo, 0))
    assert found.normaliser.log_C is None
    assert not all(m > 0 for m in function(found.mean_space, found.family.mean)(-1, 2))


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.floats(0.1, 50), min_size=3, max_size=8, unique_by=round))
def test_closed_mles_are_the_textbook_estimates(sample):
    y = np.array(sample)
    normal, wald = derived("normal"), derived("inverse_gaussian")
    found = function(normal.mle, normal.family.mean)(y.mean(), (y**2).mean())
    assert found == pytest.approx((y.mean() / y.var(), -0.5 / y.var()), rel=1e-6)
    shape = 1 / (1 / y - 1 / y.mean()).mean()
    found = function(wald.mle, wald.family.mean)(y.mean(), (1 / y).mean())
    assert found == pytest.approx((-shape / (2 * y.mean() ** 2), -shape / 2), rel=1e-6)


@pytest.mark.parametrize(
    ("name", "inside", "outside"),
    [
        ("normal", [(-2, 4.1), (0, 1)], [(2, 4), (0, -1)]),
        ("inverse_gaussian", [(2, 0.6)], [(2, 0.5), (-2, -3)]),
        ("categorical", [(0.2, 0.7)], [(0.5, 0.5), (0, 0.3), (-0.1, -0.1)]),
        ("covariance", [(1, 2, -1.4)], [(1, 2, 1.5), (-1, -2, 0)]),
    ],
)
def test_mean_space(name, inside, outside):
    margins = function(derived(name).mean_space, derived(name).family.mean)
    assert all(min(margins(*mean)) > 0 for mean in inside)
    assert all(min(margins(*mean)) <= 0 for mean in outside)


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.integers(0, 10**6))
def test_a_bivariate_normal_has_the_sample_mean_and_covariance(seed):
    y = np.random.default_rng(seed).normal([[3], [-1]], 2, (2, 6))
    derivation, precision = derived("bivariate_normal"), np.linalg.inv(np.cov(y, bias=True))
    found = function(derivation.mle, derivation.family.mean)(
        *np.mean([*y, *y**2, y[0] * y[1]], axis=1)
    )
    expected = [*precision @ y.mean(axis=1), *-precision.diagonal() / 2, -precision[0, 1]]
    assert found == pytest.approx(expected)


def test_a_two_piece_exponential_has_the_estimates_of_hinkley_and_revankar():
    derivation = derived("two_piece")
    assert function(derivation.mle, derivation.family.mean)(4, 9) == pytest.approx((-0.1, -1 / 15))
    assert derivation.mean_space == derivation.family.mean


@pytest.mark.parametrize(
    ("name", "y", "other"),
    [
        ("gamma", [0.4], [3.0]),
        ("beta", [0.2], [0.7]),
        ("beta_prime", [0.2], [7.0]),
        ("dirichlet", [0.2, 0.3], [0.6, 0.1]),
        ("mckay", [1.0, 2.0], [0.3, 4.0]),
        ("sphere", [1.0, 2.0], [0.3, 4.0]),
    ],
)
def test_one_observation_is_on_the_hull_and_two_are_inside(name, y, other):
    family = derived(name).family
    psi, hull = function(family.psi, family.y), function(derived(name).hull, family.mean)
    a, b = np.array(psi(*y)), np.array(psi(*other))
    assert abs(hull(*a)) < 1e-14
    assert hull(*(a + b) / 2) > 0.01
    assert hull(*(a + (a - b) / 10)) < 0


@pytest.mark.parametrize("name", ["truncated_normal", "unit_square", "zero_inflated_poisson"])
def test_no_hull_is_claimed_from_part_of_its_edge(name):
    assert derived(name).hull is None


@pytest.mark.parametrize(
    ("name", "hyper", "box"),
    [
        ("normal", (1.0, 5.0, 4.0), (-25, 30, -25, 0)),
        ("gamma", (-1.0, 7.0, 5.0), (-1, 25, -25, 0)),
        ("inverse_gaussian", (9.0, 7.0, 4.0), (-12, 0, -12, 0)),
        ("von_mises", (1.0, -2.0, 6.0), (-12, 12, -12, 12)),
        ("von_mises", (0.0, 0.0, 6.0), (-9, 9, -9, 9)),
        ("poisson_pair", (3.0, 4.0, 2.0), (-9, 4, -9, 4)),
        ("correlated_normal", (1.0, -2.0, 3.0), (-6, 6, -7, 6)),
        ("negative_multinomial", (3.0, 4.0, 2.0), (-12, 0, -12, lambda x: np.log1p(-np.exp(x)))),
    ],
)
def test_normaliser_matches_a_double_integral(name, hyper, box):
    derivation = derived(name)
    A = sp.lambdify(derivation.family.theta, derivation.family.A, "scipy")
    claimed = log_mass(derivation, *hyper)

    def prior(b, a):
        return np.exp(hyper[0] * a + hyper[1] * b + hyper[2] * A(a, b) - claimed)

    assert integrate.dblquad(prior, *box, epsabs=1e-7)[0] == pytest.approx(1, abs=2e-6)


def test_the_sphere_reduces_to_one_integral_even_at_no_direction():
    for alpha in (0.0, 2.0):
        shell = lambda r, a=alpha: r**2 * mpmath.sinc(1j * a * r).real * (r / mpmath.sinh(r)) ** 5  # noqa: E731
        expected = mpmath.log(4 * mpmath.pi * mpmath.quad(shell, [0, 2, 40]))
        assert log_mass(derived("sphere"), 0, alpha, 0, 5) == pytest.approx(float(expected))


def test_an_unknown_covariance_has_the_wishart_normaliser():
    # The precision is Wishart with β + 3 degrees of freedom, and dθ is a quarter of its measure.
    scatter, beta = np.array([[3.0, 1.0], [1.0, 2.0]]), 4.0
    log_density = stats.wishart(beta + 3, np.linalg.inv(scatter)).logpdf(np.eye(2))
    expected = -np.trace(scatter) / 2 - log_density - np.log(4)
    assert log_mass(derived("covariance"), 3, 2, 1, beta) == pytest.approx(expected)


def test_ten_categories_have_the_dirichlet_normaliser():
    derivation, counts = derived("categorical", d=10), np.arange(1.0, 11) / 3
    expected = special.gammaln(counts).sum() - special.gammaln(counts.sum())
    assert log_mass(derivation, *counts[:-1], counts.sum()) == pytest.approx(expected)
    assert len(derivation.normaliser.proper) == 10


@pytest.mark.parametrize("name", ["normal", "correlated_normal", "multivariate_normal"])
def test_shift_moves_the_statistics_and_the_base_measure(name):
    derivation = derived(name)
    family, shift = derivation.family, derivation.shift
    step = {y: y + c for y, c in zip(family.y, shift.origin, strict=True)}
    s = sp.Matrix([*family.psi, family.size])
    assert (s.xreplace(step) - shift.matrix * s).expand().is_zero_matrix
    change = derivation.log_h.xreplace(step) - derivation.log_h
    assert sp.expand(change - s.dot(shift.tilt)) == 0


@pytest.mark.parametrize("name", ["gamma", "covariance", "poisson_pair"])
def test_other_families_have_no_shift(name):
    assert derived(name).shift is None


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("normal", {"A": "-theta1**2/(4*theta2) - log(-2*theta2)/2"}, "wrong sign"),
        ("normal", {"h": "1"}, "divide it by 2.5066282"),
        ("normal", {"psi": ["y**2", "y"]}, "reverse psi"),
        ("normal", {"A": "-(theta1 + 2*theta2)**2/2", "psi": ["y", "2*y"]}, "singular"),
        ("normal", {"A": "theta1**2 - theta2**2"}, "not definite"),
        ("normal", {"A": "log(-1 - theta1**2 - theta2**2)"}, "not a real number"),
        ("normal", {"domain": "theta2**5 + theta2 < theta1"}, "cannot be solved for theta2"),
        ("poisson_pair", {"h": "2/(y1!*y2!)"}, "divide it by 2"),
        ("poisson_pair", {"discrete": False}, "set discrete = true"),
        ("ordered_times", {"support": "y1 > 0, y2 > 0"}, "does not normalise"),
        ("ordered_times", {"support": "y1 > y2, y2 > y1"}, "No y was found"),
        ("two_waits", {"h": "s", "known": {"s": 1}}, "check how s enters"),
    ],
)
def test_a_slip_is_named(name, change, message):
    with pytest.raises(InputError, match=message):
        derive(Family(name=name, **STATED[name] | change))


def test_sampling_checks_many_dimensions_and_says_so():
    assert "importance sampling" in derived("multivariate_normal", d=5).checks[0]
    with pytest.raises(InputError, match=r"divide it by about 1\.5"):
        derive(
            Family(
                name="waits",
                dimension=5,
                A="sum(log(-theta[j]), j, 1, d)",
                h="1.5",
                support="each(y[j] > 0, j, 1, d)",
            )
        )


def test_the_report_says_what_is_symbolic_and_where_the_prior_is_proper():
    normal, gamma, dirichlet = (describe(derived(n)) for n in ("normal", "gamma", "dirichlet"))
    assert normal["prior"]["method"].startswith("symbolic")
    assert normal["prior"]["proper"] == "beta > 0, alpha2*beta > alpha1**2"
    assert sp.sympify(normal["derivatives"]["d2A_1_1"]) == 1 / (2 * sp.Symbol("theta2"))
    assert gamma["prior"]["method"].startswith("part symbolic")
    assert gamma["mean_map"]["method"].startswith("numeric")
    assert gamma["prior"]["proper"] == "beta > 0, alpha2/beta > exp(alpha1/beta)"
    assert dirichlet["prior"]["method"].startswith("numeric")
    assert "finite MLE" in describe(derived("truncated_normal"))["prior"]["proper_also"]
    assert "(7) average theta2_hat" in as_text(derived("normal"))
    assert r"\theta_{2}" in derived("gamma")._repr_markdown_()


def inflated(y):
    return (stats.poisson(np.e).pmf(y) + (y == 0) * np.expm1(2) / np.exp(np.e)) / (
        1 + np.expm1(2) / np.exp(np.e)
    )


#: θ, an observation, and its density in the textbook's own parameters.
LITERATURE = {
    "generalised_inverse_gaussian": ((-1, -1), [0.7], stats.geninvgauss(0.25, 2).pdf(0.7)),
    "truncated_normal": ((1, -0.5), [0.7], stats.truncnorm(-1, np.inf, 1).pdf(0.7)),
    "two_piece": ((-2, -0.5), [-0.7], stats.laplace_asymmetric(2).pdf(-0.7)),
    "beta_prime": ((2, -5), [0.7], stats.betaprime(2, 3).pdf(0.7)),
    "zero_inflated_poisson": ((1, 2), [0], inflated(0)),
    "poisson_pair": ((0, 1), [2, 3], stats.poisson([1, np.e]).pmf([2, 3]).prod()),
    "negative_multinomial": (
        np.log([0.2, 0.3]),
        [1, 4],
        stats.nbinom(3, 0.5).pmf(5) * stats.binom(5, 0.4).pmf(1),
    ),
    "mckay": ((2, 3, -1), [1, 3], stats.gamma([2, 3]).pdf([1, 2]).prod()),
    "wishart": (
        (-1, -1, 1),
        [3, 2, 1],
        stats.wishart(5, np.linalg.inv([[2, -1], [-1, 2]])).pdf([[3, 1], [1, 2]]),
    ),
    "bivariate_normal": (
        (1, 1, -1, -1, 1),
        [0.5, 2],
        stats.multivariate_normal([1, 1], np.linalg.inv([[2, -1], [-1, 2]])).pdf([0.5, 2]),
    ),
    "sphere": ((0, 0, 2), [np.pi / 2, 0], stats.vonmises_fisher([0, 0, 1], 2).pdf([1, 0, 0])),
}


@pytest.mark.parametrize("name", LITERATURE)
@pytest.mark.sliced(every=4)
def test_a_family_outside_the_catalogue_gives_a_working_module(name, monkeypatch):
    derivation, (theta, y, density) = derived(name), LITERATURE[name]
    family, module = derivation.family, types.ModuleType(f"generated_{name}")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec(link(emit(derivation, lower(derivation))), vars(module))
    row = dict(zip(family.y, y, strict=True)) | {q.symbol: q.default for q in family.known}
    log_h, *psi = (float(each.subs(row)) for each in (derivation.log_h, *family.psi))
    assert np.exp(log_h + np.dot(psi, theta) + module.A(theta)) == pytest.approx(density, rel=1e-10)
    assert module.mle(-module.dA(theta)) == pytest.approx(theta, abs=1e-10)
