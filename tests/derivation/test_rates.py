"""The error rates, against ranges and rates that were worked out by hand."""

import functools

import mpmath
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import symgbic
from symgbic import compiler
from symgbic.derivation.rates import behaviour
from symgbic.derivation.rates.behaviour import Approach, orders_at
from symgbic.derivation.rates.caps import caps_at, tightest
from symgbic.derivation.rates.orders import Order, Undetermined, x
from symgbic.derivation.rates.sizes import L, delta, delta_prime, epsilon, p, r
from symgbic.source import Source
from symgbic.symbolic.intervals import Interval
from tests.support import FAMILIES, as_text, describe, run_json

R = sp.Rational
THETA = sp.Symbol("theta", real=True)
LOG_CAP, POLE = delta * sp.log(L), L * r ** (epsilon / 3 - R(1, 6))
ROOT_POLE = L ** R(6, 5) * r ** (2 * epsilon / 5 - R(1, 5))
SQUARE = L ** (1 - delta_prime / 2)
INTERIOR, TRADE = L**3 / sp.sqrt(r), r**-epsilon

LOGISTIC = ("C.2", -LOG_CAP), ("C.2", LOG_CAP), INTERIOR
COUNTS = ("C.2", -LOG_CAP), ("E", (2 - delta_prime) * sp.log(L)), L ** (2 - delta_prime) * INTERIOR
SCALE = ("C.2", -(L ** (delta / 2))), ("D.2", -POLE), TRADE
WAITING = ("C.2", -LOG_CAP), ("D.2", -POLE), TRADE
BOUNDED = ("C.2", -(L ** (delta / 2))), ("C.2", L ** (delta / 2)), INTERIOR
#: For each end, the binding assumption and the edge of S; then h.
BY_HAND = {
    "bernoulli": LOGISTIC,
    "normal": (("E", -SQUARE), ("E", SQUARE), L * SQUARE / sp.sqrt(r)),
    "poisson": COUNTS,
    "exponential": SCALE,
    "gamma_rate": SCALE,
    "normal_variance": SCALE,
    "pareto": SCALE,
    "geometric": WAITING,
    "negative_binomial": WAITING,
    "inverse_gaussian_mean": (("C.2", -(L ** (2 * delta / 3))), ("D.2", -ROOT_POLE), TRADE),
    "hyperbolic_secant": (("D.2", POLE - sp.pi / 2), ("D.2", sp.pi / 2 - POLE), TRADE),
}
NO_CLOSED_NORMALISER = {
    "continuous_bernoulli": BOUNDED,
    "von_mises_concentration": BOUNDED,
    "zero_truncated_poisson": COUNTS,
    "gamma_shape": (("D.2", POLE), ("C.2", L**delta), TRADE),
    "log_series": (("C.2", -LOG_CAP), ("D.2", -POLE / L ** R(1, 3)), TRADE),
    FAMILIES / "truncated_normal_mean.toml": (
        ("C.2", -(L ** (delta / 2))),
        ("E", SQUARE),
        INTERIOR,
    ),
}


@functools.cache
def derived(name):
    return compiler.derive_with_rates(Source.of(name), True)


def found(rates):
    return *((end.binding, end.edge) for end in (rates.lower, rates.upper)), rates.h


def assert_same(actual, expected):
    for (binding, edge), (expected_binding, expected_edge) in zip(
        actual[:2], expected[:2], strict=True
    ):
        assert binding == expected_binding
        assert sp.expand(edge - expected_edge) == 0
    assert sp.powsimp(actual[2] / expected[2]) == 1


def reparametrised(name, scale, offset):
    """The same distributions, with scale θ + offset where θ stood."""
    family = derived(name).family
    (theta,), (psi,) = family.theta, family.psi
    defaults = {known.symbol: sp.nsimplify(known.default or 1) for known in family.known}
    stated = {
        "A": (family.A * family.size).subs(theta, scale * theta + offset),
        "h": family.h * sp.exp(offset * psi),
        "psi": scale * psi,
    }
    moved = symgbic.Family(
        name="moved",
        discrete=family.discrete,
        support=[each.subs(defaults) for each in family.support] or None,
        domain=[each.subs(theta, scale * theta + offset) for each in family.domain] or None,
        **{key: formula.subs(defaults) for key, formula in stated.items()},
    )
    return compiler.derive_with_rates(Source.of(moved), True).rates


@pytest.mark.parametrize("name", BY_HAND)
def test_range_and_rate(name):
    rates = derived(name).rates
    assert_same(found(rates), BY_HAND[name])
    assert set(rates.J.args) == {1 / p, p * rates.h}


@pytest.mark.parametrize("name", BY_HAND)
def test_reflection_swaps_the_ends(name):
    (low, low_edge), (high, high_edge), h = BY_HAND[name]
    assert_same(found(reparametrised(name, -1, 0)), ((high, -high_edge), (low, -low_edge), h))


@pytest.mark.parametrize("name", BY_HAND)
def test_affine_change_keeps_the_rate(name):
    expected = []
    for (binding, edge), end in zip(BY_HAND[name], derived(name).domain[0], strict=False):
        # A constant factor shows only in an exponent.
        if end.is_finite:
            expected.append((binding, edge - end + (end - 1) / 2))
        else:
            expected.append((binding, edge / 2 if edge.has(sp.log) else edge))
    assert_same(found(reparametrised(name, 2, 1)), (*expected, BY_HAND[name][2]))


@pytest.mark.parametrize("name", NO_CLOSED_NORMALISER, ids=lambda name: str(name)[-24:])
@pytest.mark.sliced(every=2)
def test_no_closed_normaliser(name):
    assert derived(name).normaliser.log_C is None
    assert_same(found(derived(name).rates), NO_CLOSED_NORMALISER[name])


@pytest.mark.long
def test_a_formula_that_cancels_far_out_survives_a_move_of_origin():
    name = FAMILIES / "truncated_normal_mean.toml"
    assert_same(found(reparametrised(name, 2, 1)), NO_CLOSED_NORMALISER[name])


def orders(A, low, high, side):
    domain = Interval(sp.sympify(low), sp.sympify(high))
    approaches = [Approach(A.diff(THETA, n), THETA, domain, side) for n in range(4)]
    return [order.formula() for order in orders_at(approaches, domain[side].is_finite)]


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.fractions(-3, 3, max_denominator=6), st.integers(-6, 6), st.integers(-1000, 1000))
def test_orders_of_an_exponential_at_any_scale(power, decade, offset):
    power, rate = R(power), R(10) ** decade
    A = (THETA + offset) ** power * sp.exp(-rate * THETA)
    assert orders(A, abs(offset), sp.oo, 1) == [x**power * sp.exp(-rate * x)] * 4


def test_orders_with_logarithms_and_gaussian_decay():
    assert orders(10**6 + sp.log(THETA), 0, 1, 0) == [sp.log(x), x, x**2, x**3]
    assert orders(sp.log(-sp.log(THETA)), 0, 1, 0)[:2] == [sp.log(sp.log(x)), x / sp.log(x)]
    bell = sp.exp(-2 * x**2 - 2 * x)
    A = THETA**2 + sp.exp(-((2 * THETA + 1) ** 2) / 2)
    assert orders(A, 0, sp.oo, 1) == [x**2, x, 1, x**3 * bell]


@pytest.mark.parametrize(
    "A", [THETA**2 + sp.sin(THETA), THETA**3 * (9 + sp.sin(sp.log(THETA))), THETA**sp.pi]
)
def test_what_does_not_settle_is_not_guessed(A):
    with pytest.raises(Undetermined, match="do not settle"):
        orders(A, 1, sp.oo, 1)


def test_an_undetermined_end_is_reported_with_its_reason(monkeypatch):
    # With so few bits, the cancellation in this family's A cannot be outlasted.
    monkeypatch.setattr(behaviour, "_MAX_BITS", 128)
    derivation = compiler.derive_with_rates(Source.of("continuous_bernoulli"), True)
    rates = describe(derivation)["rates"]
    assert rates["J"] is rates["lower"]["binding"] is None
    assert "Undetermined: at the lower end, the values of" in as_text(derivation)


def test_a_cap_that_depends_on_the_exponents_names_its_rival():
    # For A = θ^(3/2), (C.2) allows L^(2δ), and (E) allows L^(2(2 − δ′)/3).
    caps = caps_at([Order(R(3, 2) - n) for n in range(4)], is_finite=False)
    assert [cap.assumption for cap in tightest(caps)] == ["E", "C.2"]


def test_the_papers_two_corrections_go_by_the_kind_of_end():
    def notes(name):
        return " ".join(describe(derived(name))["rates"]["notes"])

    for name in "poisson", "zero_truncated_poisson":
        assert "the range is 0 < gamma < 1 - delta" in notes(name)
    for name in "exponential", "geometric":
        assert "the rate is p/r**(3*gamma)" in notes(name)
        assert "L*r**(gamma/3 - 1/18)" in notes(name)
    for name in "bernoulli", "normal", "inverse_gaussian_mean":
        assert "Correction" not in notes(name)

    gamma, end = sp.Symbol("gamma", positive=True), derived("exponential").rates.upper
    assert sp.powsimp(end.E4.subs(epsilon, 3 * gamma)) == r ** (-R(1, 3) - gamma)
    assert end.edge.subs(epsilon, R(1, 3) + gamma) == -L * r ** (gamma / 3 - R(1, 18))


def log_beta(*shapes):
    return sum(map(mpmath.loggamma, shapes)) - mpmath.loggamma(sum(shapes))


@pytest.mark.parametrize(
    ("name", "theta", "alpha", "log_integral"),
    [
        ("poisson", ["0.4"], [2], lambda a, b: mpmath.loggamma(a) - a * mpmath.log(b)),
        ("bernoulli", ["-0.7"], [2], lambda a, b: log_beta(a, b - a)),
        ("multinomial", ["0.3", "-0.5"], [1, 2], lambda a, c, b: log_beta(a, c, b - a - c)),
    ],
)
def test_error_left_by_the_correction_falls_as_r_squared(name, theta, alpha, log_integral):
    derivation = derived(name)
    family, own, beta = derivation.family, derivation.rates.correction, 5
    at = dict(zip(family.theta, map(R, theta), strict=True))
    at |= dict(zip(family.alpha, alpha, strict=True)) | {family.beta: beta}
    kappa = own.kappa.subs(dict(zip(own.symbols, own.score, strict=True)))
    variance = sp.Matrix(derivation.mean).jacobian(family.theta).det()
    with mpmath.workdps(40):
        A, kappa, variance, *mean = (
            mpmath.mpf(formula.subs(at).evalf(40))
            for formula in (family.A, kappa, variance, *derivation.mean)
        )

        def left(size):
            sums = [a + size * m for a, m in zip(alpha, mean, strict=True)]
            peak = mpmath.fdot(sums, map(mpmath.mpf, theta)) + (beta + size) * A
            laplace = peak + mpmath.log((2 * mpmath.pi / size) ** family.k / variance) / 2
            return log_integral(*sums, beta + size) - laplace - kappa / size

        assert float(left(10**4) / left(10**5)) == pytest.approx(100, rel=0.01)


@pytest.mark.parametrize(
    ("name", "side", "mass"),
    [
        ("bernoulli", "lower", lambda t: mpmath.betainc(2, 3, 0, 1 / (1 + mpmath.exp(-t)), True)),
        ("bernoulli", "upper", lambda t: mpmath.betainc(3, 2, 0, 1 / (1 + mpmath.exp(t)), True)),
        ("exponential", "lower", lambda t: mpmath.gammainc(6, -2 * t, regularized=True)),
        ("exponential", "upper", lambda t: mpmath.gammainc(6, 0, -2 * t, regularized=True)),
    ],
)
def test_share_outside_is_the_priors_tail(name, side, mass):
    family, end = derived(name).family, getattr(derived(name).rates, side)
    log_r = sp.Float(10) ** (100 if name == "bernoulli" else 8)
    at = {L: log_r, r: sp.exp(log_r), delta: 0.9, epsilon: 0.1, family.alpha[0]: 2, family.beta: 5}
    edge, share = (mpmath.mpf(formula.subs(at).evalf()) for formula in (end.edge, end.share))
    assert float(mpmath.log(mass(edge)) / mpmath.log(share)) == pytest.approx(1, rel=0.01)


def test_json_names_the_binding_assumptions():
    data = run_json("derive", "exponential")
    assert [data["rates"][side]["binding"] for side in ("lower", "upper")] == ["C.2", "D.2"]
    assert list(data["assumptions"])[:-1] == ["A", "B", "C.1", "C.2", "D.1", "D.2", "E", "F", "G"]


def test_a_vector_has_a_correction_and_no_rate():
    derivation = symgbic.derive("gamma")
    assert derivation.rates.lower is derivation.rates.J is None
    assert "only for k = 1" in describe(derivation)["rates"]["undetermined"]
    assert "A_abcd" in as_text(derivation)


def test_rates_cross_from_the_child_process():
    derivation = symgbic.derive(FAMILIES / "rademacher.toml")
    assert derivation.rates.upper.binding == "C.2"
    assert derivation.rates.upper.edge.doit() == LOG_CAP / 2
    assert "Admissible range" in derivation._repr_markdown_()


def test_generating_does_not_pay_for_rates(monkeypatch):
    monkeypatch.delattr(compiler, "find_rates")
    assert "def evidence" in compiler.compile_source(Source.of("normal"), True)
