"""Each rewrite applies to its example, and keeps its value."""

import inspect

import pytest
import sympy as sp
from sympy import cosh, erf, erfc, exp, log, sinh, sqrt
from sympy.codegen.cfunctions import expm1

from symgbic.lower import functions as fn
from symgbic.lower import rewrites as rw
from symgbic.symbolic.functions import Summation
from symgbic.symbolic.special import Hyp1f1, LowerGamma

x, j = sp.Symbol("x", real=True), sp.Symbol("j", integer=True)
POSITIVE, NEGATIVE = (sp.Rational(3, 7), sp.Rational(9, 4)), (sp.Rational(-2, 3), sp.S(-5))
ANYWHERE = (*NEGATIVE, *POSITIVE)

CASES = [
    (rw.zeta_derivatives, x * sp.zeta(x + 2), POSITIVE),
    (rw.normal_tail, erfc(x) + exp(3 - 3 * erf(x)) + exp(1 + erf(x)), ANYWHERE),
    (rw.gamma_products, sp.factorial(x) + sp.binomial(x + 5, x) + sp.beta(x, x + 1), POSITIVE),
    (rw.scaled_bessel, sp.besseli(0, x) + sp.besseli(1, x), ANYWHERE),
    (rw.scaled_bessel, sp.besselk(1, x) / sp.besselk(0, x), POSITIVE),
    (rw.size_and_sign, Hyp1f1(-3, 2, x) / LowerGamma(2, x**2), ANYWHERE),
    (rw.size_and_sign, Summation(x**j / sp.gamma(j + x), (j, 0, 9)), POSITIVE),
    (rw.log_of_product, log(3 * sp.gamma(x) * fn.Ndtr(x) ** 2 * sqrt(x) / cosh(x)), POSITIVE),
    (rw.log_of_growth, log(x * fn.ScaledBesselI(3, x) / fn.ScaledBesselK(x, 2) ** 2), ANYWHERE),
    (rw.log_of_growth, log(x / sinh(x)) + log((3**x - 2**x) / x), ANYWHERE),
    (rw.log_of_growth, log(expm1(x) - x) + rw.log1p(x**2 * cosh(x)), ANYWHERE),
    (rw.log_sum_exp, log(2 + 3 * exp(x)) + log(1 + exp(x) + exp(-2 * x)), ANYWHERE),
    (rw.logistic, exp(2 * x) / (1 + exp(x)) ** 3, ANYWHERE),
    (rw.softmax, exp(x) / (1 + exp(x) + 2 * exp(3 * x)) ** 2, ANYWHERE),
    (rw.mills_ratio, exp(-(x**2)) / fn.Ndtr(x) ** 2, ANYWHERE),
    (rw.hyperbolic_ratio, x * sinh(x) ** 3 / cosh(x) ** 3, ANYWHERE),
    (rw.exp_minus_one, 3 * exp(2 * x) - 3 + x, ANYWHERE),
    (rw.log_of_expm1, log(-2 * expm1(-x)) + 2 * log(expm1(x)), POSITIVE),
    (rw.exp_over_expm1, exp(2 * x) / expm1(x) ** 3, ANYWHERE),
    (rw.log_one_plus, log(1 + x + x**2), ANYWHERE),
    (rw.zero_times_log, 2 * x * log(x) + x * rw.log1p(x), POSITIVE),
    (rw.logistic_difference, 3 * fn.Expit(2 * x) - 3 * fn.Expit(-2 * x), ANYWHERE),
    (rw.logistic_product, x * fn.Expit(2 * x) * fn.Expit(-2 * x), ANYWHERE),
    (rw.exponentials, sinh(x) + 2 * cosh(2 * x) + 3 ** (x + 1), ANYWHERE),
    (rw.factor_polynomial, 1 - x**2, ANYWHERE),
    (rw.split_exp, exp(x + sp.pi), ANYWHERE),
    (rw.lower_tails(x, 1), erf(x) + 2 * erf(1 - x) + fn.Ndtr(x), ANYWHERE),
    (rw.lower_tails(x, -1), erf(x) + 2 * erf(1 - x) + fn.Ndtr(-x), ANYWHERE),
    (rw.split_logs(x, sp.S(-1)), log((exp(x) - 1) / x**3), NEGATIVE),
    (rw.dominant_exponential(x, 1), log(1 + x**2 * exp(x) + exp(3 * x)), ANYWHERE),
    (rw.dominant_exponential(x, -1), log(exp(-x) + exp(3 * x)), ANYWHERE),
]


def name_of(rule):
    return rule.__qualname__.split(".")[0]


def value(expr, point):
    """By SymPy's own functions alone."""
    while expr.has(fn.Primitive):
        expr = expr.replace(lambda e: isinstance(e, fn.Primitive), lambda e: e.meaning())
    return complex(expr.subs(x, point).evalf(30))


@pytest.mark.parametrize(("rule", "before", "points"), CASES, ids=[name_of(c[0]) for c in CASES])
def test_a_rewrite_keeps_the_value(rule, before, points):
    after = rw.rewrite(before, [rule])
    assert after != before
    for point in points:
        assert value(after, point) == pytest.approx(value(before, point), rel=1e-15, abs=0)


def test_every_rewrite_has_a_case():
    functions = inspect.getmembers(rw, inspect.isfunction)
    rules = {n for n, f in functions if f.__module__ == rw.__name__ and not n.startswith("_")}
    assert rules - {"rewrite"} == {name_of(rule) for rule, _, _ in CASES}


@pytest.mark.parametrize("kind", [fn.Softplus, fn.Expit, fn.Log1mexp, fn.InverseExpm1, fn.Ndtr])
def test_a_primitive_has_the_slope_of_its_meaning(kind):
    for point in NEGATIVE:
        expected = value(kind(2 * x).meaning().diff(x), point)
        assert value(kind(2 * x).diff(x), point) == pytest.approx(expected, rel=1e-15, abs=0)
