"""Derivation for several parameters and for vector observations."""

import functools
import json

import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

from symgbic.derive.pipeline import derive
from symgbic.paths import PACKAGE
from symgbic.report.derivation import as_markdown, as_text, describe
from symgbic.runtime.base import InputError
from symgbic.spec.family import Family

oo = sp.oo
t1, t2, t3 = sp.symbols("theta1:4", real=True)
LENGTH = "sqrt(theta1**2 + theta2**2 + theta3**2)"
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
        ("normal", {"A": "log(-1 - theta1**2 - theta2**2)"}, "No theta was found"),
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
    assert "finite MLE" in json.dumps(dirichlet["prior"])
    assert "(7) average theta2_hat" in as_text(derived("normal"))
    assert r"\theta_{2}" in as_markdown(derived("gamma"))
