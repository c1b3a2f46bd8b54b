"""Sums and special functions as row kernels compute them: in logs, against mpmath."""

import itertools

import mpmath
import numpy as np
import pytest
import sympy as sp

from symgbic.lower.numpy_backend import compiled
from symgbic.lower.rewrites import IN_LOGS
from symgbic.lower.steps import Steps
from symgbic.spec.expression import expression, reads_back
from symgbic.symbolic.evaluate import numeric
from symgbic.symbolic.functions import derivative, log_of

A, X = sp.symbols("a x", real=True)
SCOPE = {"a": A, "x": X}
ORDERS = (0.3, 2, 7.5, 400)
SIZES = (1e-9, 0.4, 3, 90, 2500)
SHARES = (1e-9, 0.02, 0.6, 0.999)


def kernel(formula: sp.Expr):
    return np.errstate(all="ignore")(compiled(Steps([A, X], IN_LOGS).program("f", formula, "")))


def both(sizes):
    return (*sizes, *(-x for x in sizes))


@pytest.mark.parametrize(
    ("formula", "truth", "orders", "arguments"),
    [
        ("Phi(a*x)", lambda a, x: mpmath.ncdf(a * x), [1], both(SIZES)),
        ("hyp1f1(a, a + 1.5, x)", lambda a, x: mpmath.hyp1f1(a, a + 1.5, x), ORDERS, both(SIZES)),
        ("hyp1f1(1, a, x)", lambda a, x: mpmath.hyp1f1(1, a, x), ORDERS, (3e5, 1e12, 1e200)),
        ("hyp1f1(-a, 2, -x)", lambda a, x: mpmath.hyp1f1(-a, 2, -x), (0, 3, 900), (*SIZES, 1e12)),
        ("hyp2f1(a, a, 1, x)", lambda a, x: mpmath.hyp2f1(a, a, 1, x), ORDERS, SHARES),
        ("hyp2f1(a, 2, 3, -x)", lambda a, x: mpmath.hyp2f1(a, 2, 3, -x), ORDERS, SIZES),
        ("hyp2f1(-a, -40, 2, x)", lambda a, x: mpmath.hyp2f1(-a, -40, 2, x), (0, 9, 700), SIZES),
        ("polylog(a, x)", mpmath.polylog, (-2.5, 1, 2, 3.5), (*SHARES, 1 - 1e-9)),
        ("-polylog(a, -x)", lambda a, x: -mpmath.polylog(a, -x), (1, 2, 3.5), (0.4, 1, 900, 1e40)),
        ("lowergamma(a, x)", lambda a, x: mpmath.gammainc(a, 0, x), ORDERS, SIZES),
        ("uppergamma(a, x)", mpmath.gammainc, (-30, -1.5, 0, *ORDERS), SIZES),
        ("betainc(a, 9, x)", lambda a, x: mpmath.betainc(a, 9, 0, x, True), ORDERS, SHARES),
        ("sum(x^j/j!, j, 0, oo)", lambda a, x: mpmath.exp(x), [1], (0, -2, *SIZES, 1e9)),
        ("sum(binomial(a, j)*x^j, j, 0, a)", lambda a, x: (1 + x) ** a, (0, 7, 1e3, 1e6), SIZES),
        ("sum((j + x)^-a, j, 0, oo)", mpmath.zeta, (1.1, 2, 30), SIZES),
        ("sum(exp(-a*abs(j - x)), j, -oo, oo)", lambda a, x: mpmath.coth(a / 2), (1, 3), (0, -900)),
        ("sum(sum(i, i, 1, j), j, 1, x)", lambda a, x: mpmath.binomial(x + 2, 3), [1], (1, 40)),
        ("prod(a + j, j, 0, x - 1)", mpmath.rf, ORDERS, (0, 1, 6, 5000)),
        ("ifelse(x < a, exp(-x), asin(1/x))", lambda a, x: mpmath.asin(1 / x), [1], (1, 3)),
    ],
)
def test_the_log_is_accurate_where_the_value_may_overflow(formula, truth, orders, arguments):
    expr = expression(formula, SCOPE, "h")
    assert reads_back(expr)
    points = np.array(list(itertools.product(orders, arguments)), float)
    with mpmath.workprec(100):
        expected = [float(mpmath.log(truth(*map(mpmath.mpf, point))).real) for point in points]
    assert kernel(log_of(expr))(*points.T) == pytest.approx(expected, rel=1e-10, abs=1e-11)


@pytest.mark.parametrize(
    "formula",
    ["Phi(x)", "hyp1f1(a, 3, x)", "hyp2f1(a, 2, 3, x)", "polylog(a, x)", "gammainc(a, x)",
     "gammaincc(a, x)", "betainc(a, 3, x)", "sum(x^j / j^a, j, 1, oo)"],
)  # fmt: skip
def test_a_derivative_is_the_slope_of_the_values(formula):
    expr = expression(formula, SCOPE, "A")
    f, slope = numeric(expr, A, X), derivative(expr, X)
    expected = float(mpmath.diff(lambda x: f(2.5, x), 0.8))
    assert float(numeric(slope, A, X)(2.5, 0.8)) == pytest.approx(expected, rel=1e-12)
    assert kernel(slope)(np.array(2.5), np.array(0.8)) == pytest.approx(expected, rel=1e-12)


def test_a_sum_that_diverges_or_cancels_gives_no_number():
    power = kernel(expression("sum(x^j / j^a, j, 1, oo)", SCOPE, "h"))
    assert (power(np.array([1.0, 5.0]), np.array([1.0, 1.01])) == np.inf).all()
    assert np.isnan(kernel(expression("sum(x^j/j!, j, 0, oo)", SCOPE, "h"))(1.0, np.array(-40.0)))
