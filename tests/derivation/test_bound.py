"""The certified bounds, against exact arithmetic, closed forms and quadrature."""

import base64
import operator
import re
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

import symgbic
from symgbic.derivation.bound.boxes import Box
from symgbic.derivation.bound.cumulant import Cumulant
from symgbic.derivation.bound.guarantees import constant, interval, sufficient_size
from symgbic.derivation.bound.taylor import iv, series
from symgbic.derivation.rates.orders import Undetermined
from symgbic.derivation.rates.spelling import in_few_functions
from symgbic.symbolic.evaluate import numeric
from symgbic.symbolic.intervals import LINE, POSITIVE, Interval
from symgbic.symbolic.special import Hyp1f1, NormalCdf, UpperGamma
from tests.support import ROOT, refusal, run, run_json
from tools import bounds

THETA = sp.Symbol("theta", real=True)
POISSON = Cumulant(-sp.exp(THETA), THETA, LINE)
EXPONENTIAL = Cumulant(sp.log(-THETA), THETA, Interval(-sp.oo, sp.S.Zero))
ASK = ("--range", "0.1 < mean < 0.9", "--alpha", 2, "--beta", 5, "--from-size", 200)
NUMBERS = st.floats(-1e100, 1e100).filter(lambda number: abs(number) > 1e-100)


@mpmath.workdps(60)
def poisson_error(t, r, alpha, beta):
    t, r = mpmath.mpf(t), mpmath.mpf(r)
    exact = mpmath.loggamma(t + alpha) - (t + alpha) * mpmath.log(r + beta)
    peak = (t + alpha) * mpmath.log(t / r) - (r + beta) * t / r
    return exact - peak - mpmath.log(2 * mpmath.pi / t) / 2


@mpmath.workdps(60)
def exponential_error(t, r, alpha, beta):
    t, r = mpmath.mpf(t), mpmath.mpf(r)
    exact = mpmath.loggamma(r + beta + 1) - (r + beta + 1) * mpmath.log(t + alpha)
    peak = (r + beta) * mpmath.log(r / t) - (t + alpha) * r / t
    return exact - peak - mpmath.log(2 * mpmath.pi * r / t**2) / 2


@given(NUMBERS, NUMBERS, st.sampled_from([operator.add, operator.mul, operator.truediv]))
def test_a_box_holds_the_exact_result(a, b, operation):
    box = operation(Box.of(a), Box.of(b))
    assert (
        Fraction(float(box.low)) < operation(Fraction(a), Fraction(b)) < Fraction(float(box.high))
    )


def test_division_by_a_box_round_zero_is_unknown():
    assert np.isnan((1 / Box.of(-1.0).hull(2.0)).magnitude)


@pytest.mark.parametrize(
    "A",
    [
        sp.log(sp.exp(sp.exp(THETA)) - 1) + THETA**sp.pi * sp.tan(THETA),
        sp.log(sp.beta(THETA, 3)) + THETA**THETA + sp.asinh(THETA),
        sp.erfc(THETA) * sp.atan(THETA) + sp.LambertW(-sp.exp(-THETA - 1)),
        sp.besseli(sp.S.Half / 2, sp.Abs(THETA)) + sp.besseli(1, THETA - sp.S.Half),
        sp.asin(THETA) + sp.acos(THETA / 2) + sp.atanh(THETA) + sp.acosh(1 + THETA),
        NormalCdf(THETA) + Hyp1f1(1, 3, -THETA) + UpperGamma(sp.S.Half, THETA),
        sp.besselk(2, THETA) + sp.zeta(THETA + 1),
    ],
)
@pytest.mark.sliced(every=2)
@mpmath.workdps(40)
def test_a_series_holds_the_coefficients_at_each_point_of_its_span(A):
    found = series(in_few_functions(A), THETA, 5, iv.mpf(0.5), iv.mpf([0.49, 0.51]))
    for point in (0.49, 0.502, 0.51):
        exact = mpmath.taylor(numeric(A, THETA), mpmath.mpf(point), 4, chop=False)
        assert all(value in span for value, span in zip(exact, found, strict=True))
    assert found[0].delta < 1


@pytest.mark.parametrize(
    ("cumulant", "exact", "group"),
    [
        (POISSON, poisson_error, (3, 2, 1.5, 0.5)),
        (POISSON, poisson_error, (40, 10, 900, 300)),
        (POISSON, poisson_error, (7e12, 1e12, 4, 2)),
        (POISSON, poisson_error, (60, 1e-9, 2, 1e-10)),
        (EXPONENTIAL, exponential_error, (9, 4, 1, -0.5)),
        (EXPONENTIAL, exponential_error, (3e-28, 200, 1e-30, 2)),
        (EXPONENTIAL, exponential_error, (3e32, 200, 1e30, 2)),
    ],
)
@pytest.mark.sliced(every=2)
def test_one_groups_interval_holds_its_error(cumulant, exact, group):
    t, r, alpha, beta = group
    low, high = interval(cumulant, np.array([[t], [r]], float), np.ones(1), alpha, beta)
    assert low <= -exact(*group) <= high
    assert high - low < 5 / (t if cumulant is POISSON else r) + abs(low) / 10


def test_a_range_may_end_where_A_is_zero_over_zero():
    # For A = log(θ / sinh θ), at θ = 0: V = 1/3, A‴ = 0 and A⁗ = 2/15, so κ = 3/20 − β/2.
    langevin = Cumulant(sp.log(THETA / sp.sinh(THETA)), THETA, LINE)
    assert 0.35 <= constant(langevin, 0, 0.01, 0, 1, 200) < 0.37


def test_the_oracle_agrees_with_a_closed_form():
    found = bounds.oracle_of(bounds.derived("poisson")).error(np.log(0.7), 30, 4, 2)
    assert found == pytest.approx(float(poisson_error(21, 30, 4, 2)), abs=1e-12)


@pytest.mark.sliced(name=["exponential"])
@pytest.mark.parametrize("name", bounds.CENTRAL)
def test_the_bound_holds_and_is_within_twice_the_worst_error(name):
    K, worst = bounds.tightness(name)
    assert worst <= K < 2 * worst


@pytest.mark.sliced(name=["geometric"])
@pytest.mark.parametrize("name", ["geometric", "borel", "gamma_shape"])
def test_no_error_passes_its_bound(name):
    assert +bounds.trials(name, seed=0, groups=20) == {"trials": 20, "intervals": 1}


def test_studies_of_the_guaranteed_size_meet_the_aim():
    r, rng = np.ceil(sufficient_size(POISSON, 4, 2, 10, 0.5, 0.1)), np.random.default_rng(0)
    totals = rng.poisson(r * rng.gamma(4, 1 / 2, (50, 10))).tolist()
    assert max(abs(sum(poisson_error(t, r, 4, 2) for t in study)) for study in totals) < 0.5
    with pytest.raises(Undetermined, match="beta > 0"):
        sufficient_size(EXPONENTIAL, 1, -0.5, 10, 0.5, 0.1)


def test_what_cannot_be_certified_has_a_reason_and_no_number():
    with pytest.raises(Undetermined, match="no interval arithmetic for the expint"):
        Cumulant(-sp.log(sp.expint(2, THETA)), THETA, POSITIVE)
    with pytest.raises(Undetermined, match="too small"):
        constant(POISSON, 0.001, 1, 0.001, 1, 1)
    # The prior pulls the mode out of the range of the mean.
    with pytest.raises(Undetermined, match="too near an end"):
        constant(EXPONENTIAL, 1, 2, -30, 1, 10)


def test_the_command_gives_the_methods_bound():
    rates = run_json("derive", "bernoulli", *ASK)["rates"]
    bound = symgbic.derive("bernoulli").bound((0.1, 0.9), alpha=2, beta=5, from_size=200)
    assert rates["proved"] is True
    assert rates["bound"]["K"] == bound.K == pytest.approx(22.5, rel=0.05)


def test_the_page_plots_the_error_the_correction_and_the_bound():
    page = run("derive", "bernoulli", *ASK, "--format", "html")[1]
    (image,) = re.findall(r'base64,([^"]*)', page)
    for label in ("actual error", "signed correction", "bound"):
        assert label in base64.b64decode(image).decode()
    exact = bounds.oracle_of(bounds.derived("bernoulli")).error(np.log(9), 200, 2, 5)
    assert f"<td>{exact:+.3g}</td>" in page


@pytest.mark.parametrize(
    ("family", "changes", "message"),
    [
        ("bernoulli", ("--range", "0 < mean < 0.5"), "no MLE"),
        ("bernoulli", ("--range", "mean > 0.2"), "two ends"),
        ("bernoulli", ("--range", "0.9 < mean < 0.1"), "two ends"),
        ("bernoulli", ("--range", "0 < theta < 1"), "theta"),
        ("bernoulli", ("--alpha", 7), "not proper"),
        ("bernoulli", ("--beta", "nan"), "finite"),
        ("bernoulli", ("--from-size", 0), "positive"),
        ("normal_mean_variance", (), "one parameter"),
        (ROOT / "examples" / "cauchy.toml", (), "exponential family"),
    ],
)
@pytest.mark.sliced(every=4)
def test_a_bad_request_is_refused(family, changes, message):
    assert message in refusal("derive", family, *ASK, *changes)


def test_a_bound_needs_all_four_options():
    assert "all four" in refusal("derive", "bernoulli", *ASK[:4])


def test_check_guarantees_an_interval_round_the_actual_error():
    data = ROOT / "examples" / "horse_kicks.csv", "--y", "deaths", "--group", "corps"
    fields = run_json("check", *data, "--family", "poisson")
    low, high = fields["guaranteed_interval"]
    assert low < fields["actual_first_stage_error"] < high < low + 0.2
