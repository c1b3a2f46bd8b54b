"""A and its derivatives in floating point, against mpmath."""

from functools import cache

import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import exp, log, oo, pi

from symgbic.engine.numerics import primitives
from symgbic.lower import numpy_backend
from symgbic.lower.accuracy import worst_error
from symgbic.lower.reference import Reference
from symgbic.lower.tuned import derivative_kernels, tuned_kernel
from symgbic.symbolic.precise import bessel_k, zeta_derivative

t = sp.Symbol("t", real=True)
REAL, NEGATIVE = (-oo, oo), (-oo, sp.S.Zero)

EASY = {
    "bernoulli": (log(1 + exp(t)), REAL),
    "poisson": (exp(t), REAL),
    "exponential": (-log(-t), NEGATIVE),
    "normal": (t**2 / 2, REAL),
}
HARD = {
    "continuous_bernoulli": (log((exp(t) - 1) / t), REAL),
    "poisson_from_two": (log(exp(exp(t)) - 1 - exp(t)), REAL),
    "borel": (-sp.LambertW(-exp(t)), (-oo, sp.S(-1))),
    "hyperbolic_secant": (-log(sp.cos(t)), (-pi / 2, pi / 2)),
    "truncated_normal": (t**2 / 2 + log(sp.erfc(-t / sp.sqrt(2))), REAL),
    "truncated_binomial": (log((1 + exp(t)) ** 10 - 1), REAL),
    "bessel": (log(sp.besseli(0, t)), (sp.S.Zero, oo)),
    "catalan": (log(1 - sp.sqrt(1 - 4 * exp(t))), (-oo, -log(4))),
}
FAMILIES = EASY | HARD


@cache
def kernels(name):
    A, domain = FAMILIES[name]
    return derivative_kernels(A, t, domain)


@cache
def compiled(name, order):
    return np.errstate(all="ignore")(numpy_backend.compiled(kernels(name)[order]))


def at(name, order, theta):
    return float(compiled(name, order)(np.asarray(theta, float)))


def close(expected, rel=1e-12):
    return pytest.approx(float(expected), rel=rel, abs=0)


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.sliced(every=2)
def test_the_promised_accuracy(name):
    A, domain = FAMILIES[name]
    for order in range(5):
        accuracy = worst_error(A, t, domain, compiled(name, order), order, floor=order == 0)
        assert accuracy.points > 140
        assert accuracy.error < 1e-12, (order, accuracy)


@pytest.mark.parametrize("name", FAMILIES)
def test_no_nan_however_far_and_the_shape_is_kept(name):
    lower, upper = map(float, FAMILIES[name][1])
    theta = np.outer([-1, 1], np.geomspace(1e-300, 1e300, 4001))
    theta = theta[(lower < theta) & (theta < upper)].reshape(-1, 1)
    for order in range(5):
        values = compiled(name, order)(theta)
        assert values.shape == theta.shape
        assert not np.isnan(values).any()
    assert (compiled(name, 2)(theta) >= 0).all()


@pytest.mark.parametrize("name", EASY)
def test_an_easy_family_has_one_line_for_each_kernel(name):
    assert all(numpy_backend.source(each).count("\n") == 2 for each in kernels(name)[:4])


def test_the_logistic_tails():
    assert (at("bernoulli", 0, 800), at("bernoulli", 1, 800)) == (800, 1)
    assert at("bernoulli", 2, 40) == close(4.248354255291589e-18, 1e-15)


@pytest.mark.parametrize("theta", [0, 1e-8, -1e-8, 5e-324])
def test_a_removable_singularity(theta):
    assert at("continuous_bernoulli", 1, theta) == close(1 / 2 + theta / 12, 1e-14)
    assert at("continuous_bernoulli", 2, theta) == close(1 / 12, 1e-14)


def test_a_removable_singularity_away_from_zero():
    mean = numpy_backend.compiled(
        tuned_kernel("f", 1 / (1 - exp(-t - 1)) - 1 / (t + 1), t, REAL, "")
    )
    offsets = np.array([-(2.0**-30), 0, 2.0**-30])
    with np.errstate(all="ignore"):
        assert mean(offsets - 1) == pytest.approx(1 / 2 + offsets / 12, rel=1e-14)


def test_a_bessel_function_past_overflow():
    assert at("bessel", 0, 800) == close(795.738911950745, 1e-15)
    assert at("bessel", 2, 1e10) == close(0.5e-20 * (1 + 0.5e-10))


def test_the_last_values_before_underflow():
    """The truncated normal's third derivative is (θ² − 1) φ(θ) here, and erfcx has overflowed."""
    assert at("truncated_normal", 3, 37.75) == close((37.75**2 - 1) * mpmath.npdf(37.75))


def test_a_constant_derivative_has_the_shape_of_its_argument():
    assert compiled("normal", 2)(np.zeros(5)).tolist() == [1.0] * 5


@pytest.mark.parametrize(
    ("name", "theta", "limits"),
    [
        ("continuous_bernoulli", 1e300, (1e300, 1, 0, 0, 0)),
        ("poisson_from_two", -1e300, (-2e300, 2, 0, 0, 0)),
        ("poisson_from_two", 1e300, (np.inf,) * 5),
        ("truncated_normal", 1e300, (np.inf, 1e300, 1, 0, 0)),
        ("truncated_normal", -1e100, (-230.48430065204930, 1e-100, 1e-200, 2e-300, 0)),
        ("truncated_binomial", 1e300, (1e301, 10, 0, 0, 0)),
    ],
)
def test_the_limits_far_out(name, theta, limits):
    assert [at(name, order, theta) for order in range(5)] == [close(limit) for limit in limits]


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(st.floats(-40, -1.001))
@pytest.mark.parametrize("name", ["poisson_from_two", "borel", "truncated_binomial"])
def test_against_numerical_differentiation(name, theta):
    """This shares nothing with the reference that chose the forms."""
    with mpmath.workdps(80):
        expected = list(mpmath.diffs(sp.lambdify(t, FAMILIES[name][0], "mpmath"), theta, 2))
    assert [at(name, order, theta) for order in (1, 2)] == [close(e.real) for e in expected[1:]]


def test_a_lambert_form_keeps_its_digits_at_the_branch_point():
    """The zero-truncated Poisson's MLE, under a name that a kernel also uses."""
    mean = sp.Symbol("value", positive=True)
    formula, domain = log(mean + sp.LambertW(-mean * exp(-mean))), (sp.S.One, oo)
    mle = np.errstate(all="ignore")(
        numpy_backend.compiled(tuned_kernel("f", formula, mean, domain, ""))
    )
    assert worst_error(formula, mean, domain, mle).error < 1e-12
    assert mle(np.array(1.0)) == -np.inf
    excess = 2.0**-30
    assert float(mle(np.array(1 + excess))) == close(np.log(2 * excess) - excess / 3, 1e-14)


def test_the_measure_finds_a_naive_form_wrong():
    A, domain = FAMILIES["continuous_bernoulli"]
    naive = worst_error(A, t, domain, lambda x: 1 / -np.expm1(-x) - 1 / x, order=1)
    assert naive.error > 1e-6
    assert abs(naive.at) < 1e-9
    assert worst_error(A, t, domain, np.sqrt).error == np.inf


def test_the_reference_outlasts_a_thousand_bits_of_cancellation():
    reference = Reference(log(1 + exp(t)), t)
    assert float(reference(700.0, 2)) == close(np.exp(-700.0), 1e-15)
    assert mpmath.isnan(Reference(log(t), t)(-1.0))


@pytest.mark.parametrize("order", [0, 1, -3, sp.Rational(7, 3), sp.Rational(-1, 2)])
def test_the_quick_bessel_k_is_mpmath_s(order):
    order = sp.S(order)
    with mpmath.workdps(30):
        for x in map(mpmath.mpf, (1e-20, 0.7, 31.5, 400)):
            expected = mpmath.besselk(mpmath.mpf(order.p) / order.q, x)
            assert abs(bessel_k(order, x) / expected - 1) < 1e-27


@pytest.mark.parametrize("order", range(5))
def test_the_derivatives_of_zeta(order):
    for s in (1 + 2.0**-30, 2.5, 19.5, 90.25):
        with mpmath.workprec(300):
            expected = mpmath.zeta(s, derivative=order)
        with mpmath.workprec(112):
            assert abs(zeta_derivative(order, mpmath.mpf(s)) / expected - 1) < 1e-30
        assert primitives.zeta_derivative(order, np.array(s)) == close(expected, 1e-13)
