"""Derivations, against textbook results and SciPy."""

import functools
import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

import symgbic
from symgbic.derivation.pipeline import derive
from symgbic.derivation.quadrature import log_integral, log_sum
from symgbic.derivation.records import Derivation
from symgbic.engine.base import InputError
from symgbic.spec import catalogue
from symgbic.spec.family import Family
from symgbic.symbolic.evaluate import numeric
from symgbic.symbolic.functions import StirlingRest, log_of
from symgbic.symbolic.intervals import Interval
from tests.support import FAMILIES, as_text, describe

OO = sp.oo
BINARY: dict[str, Any] = {"support": "0 <= y <= 1", "discrete": True}
COUNTS: dict[str, Any] = {"support": "y >= 0", "discrete": True}
POSITIVE: dict[str, Any] = {"support": "y > 0"}

#: Each family's domain, range of the mean, and whether its MLE and its C have closed forms.
EXPECTED = {
    "bernoulli": ((-OO, OO), (0, 1), True, True),
    "binomial": ((-OO, OO), (0, 1), True, True),
    "poisson": ((-OO, OO), (0, OO), True, True),
    "exponential": ((-OO, 0), (0, OO), True, True),
    "normal": ((-OO, OO), (-OO, OO), True, True),
    "borel": ((-OO, -1), (0, OO), False, False),
    "continuous_bernoulli": ((-OO, OO), (0, 1), False, False),
    "gamma_rate": ((-OO, 0), (0, OO), True, True),
    "geometric": ((-OO, 0), (0, OO), True, True),
    "gumbel": ((-OO, 0), (0, OO), True, True),
    "hyperbolic_secant": ((-sp.pi / 2, sp.pi / 2), (-OO, OO), True, False),
    "inverse_gamma": ((0, OO), (-OO, 0), True, True),
    "inverse_gaussian_mean": ((-OO, 0), (0, OO), True, False),
    "laplace": ((-OO, 0), (0, OO), True, True),
    "levy": ((0, OO), (-OO, 0), True, True),
    "lindley": ((-OO, 0), (0, OO), False, False),
    "log_series": ((-OO, 0), (1, OO), False, False),
    "lognormal": ((-OO, OO), (-OO, OO), True, True),
    "maxwell": ((-OO, 0), (0, OO), True, True),
    "negative_binomial": ((-OO, 0), (0, OO), True, True),
    "normal_variance": ((-OO, 0), (0, OO), True, True),
    "pareto": ((-OO, 0), (0, OO), True, True),
    "power_function": ((-1, OO), (-OO, 0), True, True),
    "rademacher": ((-OO, OO), (-1, 1), True, True),
    "rayleigh": ((-OO, 0), (0, OO), True, True),
    "weibull": ((-OO, 0), (0, OO), True, True),
    "zero_truncated_poisson": ((-OO, OO), (1, OO), False, False),
}


@functools.cache
def derived(name: str) -> Derivation:
    own = Path(__file__).parents[1] / "families" / f"{name}.toml"
    return derive(Family.from_file(own if own.exists() else catalogue.locate(name)))


def trial(h: str = "1", **spec: Any) -> Derivation:
    return derive(Family(name="trial", h=h, **spec))


def at(expr: sp.Expr, **values: Any) -> float:
    return float(expr.subs({sp.Symbol(n, real=True): sp.S(v) for n, v in values.items()}).evalf(30))


@pytest.mark.parametrize("name", EXPECTED)
def test_each_family_has_its_textbook_properties(name: str) -> None:
    d = derived(name)
    domain, means, has_mle, has_C = EXPECTED[name]
    assert d.domain == (domain,)
    assert d.mean_space == Interval(*map(sp.S, means)).margins(d.family.mean[0])
    assert (d.mle is not None, d.saturated is not None) == (has_mle, has_mle)
    assert (d.normaliser.log_C is not None) == has_C
    assert max(map(len, as_text(d).splitlines())) <= 100
    assert (json.loads(json.dumps(describe(d)))["prior"]["log_C"] is not None) == has_C
    assert "$" in d._repr_markdown_()


@pytest.mark.parametrize("name", [name for name, row in EXPECTED.items() if row[3]])
def test_the_prior_integrates_to_one_and_the_mle_inverts_the_mean(name: str) -> None:
    d = derived(name)
    low, high = map(float, d.domain[0])
    theta = min(max(0.2, low + 0.8), high - 0.8)
    mean = at(d.mean[0], theta=theta)
    assert d.mle is not None
    assert at(d.mle[0], mean=mean) == pytest.approx(theta, rel=1e-12)

    beta = 4.5
    log_C = at(d.normaliser.log_C, alpha=beta * mean, beta=beta)
    A = sp.lambdify(d.family.theta, d.family.A, "math")
    total, _ = integrate.quad(
        lambda x: math.exp(log_C + beta * (mean * x + A(x))), max(low, -60), min(high, 60)
    )
    assert total == pytest.approx(1, rel=1e-7)


def test_the_region_of_propriety_is_the_whole_of_it() -> None:
    d = derived("exponential")
    assert set(d.normaliser.proper) == {d.family.alpha[0], d.family.beta + 1}


SLOPES = st.sampled_from([sp.Rational(n, 2) for n in (-6, -2, -1, 1, 3, 4)])
OFFSETS = st.sampled_from([sp.S.Zero, sp.S.One, sp.Rational(-1, 3), sp.log(2)])
#: A, h, the support, and log ∫ exp(a θ + b A(θ)) dθ.
TEXTBOOK = [
    ("log(1 - 1/(1 + exp(-{0})))", "1", BINARY, lambda a, b: special.betaln(a, b - a)),
    ("-exp({0})", "1/y!", COUNTS, lambda a, b: special.gammaln(a) - a * math.log(b)),
    ("log(1 - exp({0}))", "1", COUNTS, lambda a, b: special.betaln(a, b + 1)),
    ("log(-{0})", "1", POSITIVE, lambda a, b: special.gammaln(b + 1) - (b + 1) * math.log(a)),
]


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.sampled_from(TEXTBOOK), SLOPES, OFFSETS, st.sampled_from([0, 2]))
def test_closed_forms_survive_reparametrisation(case: Any, s: Any, c: Any, tilt: int) -> None:
    A, h, support, log_mass = case
    d = trial(
        A=A.format(f"({s}*theta + {c})") + f" + {tilt}*theta",
        h=f"{h}*exp({c}*y)",
        psi=f"{s}*y - {tilt}",
        **support,
    )
    a, b = 1.3, 3.1
    expected = -log_mass(a, b) + a * float(c) + math.log(abs(s))
    assert at(d.normaliser.log_C, alpha=a * s - b * tilt, beta=b) == pytest.approx(expected)
    assert d.mle is not None


@pytest.mark.parametrize(
    ("spec", "domain", "low_mean"),
    [
        ({"A": "log(1 - exp(theta)/2)", "h": "2^-y", **COUNTS}, (-OO, sp.log(2)), 0),
        ({"A": "log(1/3 - theta)", "h": "exp(-y/3)", **POSITIVE}, (-OO, sp.Rational(1, 3)), 0),
        ({"A": "log(theta^2)", "h": "y", **POSITIVE}, (-OO, 0), 0),
        ({"A": "log(abs(theta))", "psi": "-y", **POSITIVE}, (0, OO), None),
        ({"A": "log(sin(theta))", "h": "1/(1 + exp(pi*y))"}, (0, sp.pi), None),
        ({"A": "-loggamma(theta)", "h": "exp(-y)/y", "psi": "log(y)", **POSITIVE}, (0, OO), None),
        ({"A": "-exp(1000*theta)", "h": "1/y!", "psi": "1000*y", **COUNTS}, (-OO, OO), 0),
        (
            {"A": "log(-theta) - theta*log(3)", "h": "1/y", "psi": "log(y)", "support": "y > 3"},
            (-OO, 0),
            sp.log(3),
        ),
        (
            {
                "A": "-theta^2/2 - log(erfc(-theta/sqrt(2))/2)",
                "h": "exp(-y^2/2)/sqrt(2*pi)",
                **POSITIVE,
            },
            (-OO, OO),
            0,
        ),
    ],
)
def test_ends_are_exact_and_on_the_right_branch(spec: Any, domain: Any, low_mean: Any) -> None:
    d = trial(**spec)
    assert d.domain == (domain,)
    assert low_mean is None or d.mean_space == (d.family.mean[0] - low_mean,)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"A": "exp(theta)", "h": "1/y!", **COUNTS}, r'sign.*log_partition = "exp\(theta\)"'),
        ({"log_partition": "log(-theta)", **POSITIVE}, r'sign.*A = "log\(-theta\)"'),
        ({"A": "-exp(theta)", "h": "1/y!", "support": "y >= 0"}, "discrete = true"),
        ({"A": "-theta^2/2", "h": "exp(-y^2/2)"}, r"constant factor: divide it by 2\.50662"),
        ({"A": "log(theta)", **POSITIVE}, 'psi = "-y"'),
        ({"A": "log(-theta)"}, "infinity.*whole real line"),
        ({"A": "log(-2*theta)", "h": "y", "psi": "y^2"}, "h is negative"),
        ({"A": "log(-theta)", "domain": "theta < 1", **POSITIVE}, "too wide"),
        ({"A": "theta", **POSITIVE}, "second derivative"),
        ({"A": "-exp(theta)", "h": "1/y!", "size": "t", "known": {"t": 1}, **COUNTS}, "how t"),
        ({"A": "k*log(-theta)", "known": {"k": {}}, **POSITIVE}, "--set k=NUMBER"),
    ],
)
def test_a_wrong_family_is_told_its_cure(spec: Any, message: str) -> None:
    with pytest.raises(InputError, match=message):
        trial(**spec)


def test_the_saturated_density_matches_scipy_and_has_no_large_terms() -> None:
    poisson, binomial, normal = (derived(n).saturated for n in ("poisson", "binomial", "normal"))
    y = derived("poisson").family.y[0]
    assert poisson == -sp.log(y) / 2 - StirlingRest(y)
    assert at(poisson, y=7) == pytest.approx(stats.poisson.logpmf(7, 7))
    assert at(binomial, y=3, trials=11) == pytest.approx(stats.binom.logpmf(3, 11, 3 / 11))
    assert at(normal, sigma=2) == pytest.approx(stats.norm.logpdf(0, scale=2))
    assert at(StirlingRest(y), y=10**30) == pytest.approx(math.log(2 * math.pi) / 2, rel=1e-14)


def test_a_shift_moves_the_normal_as_its_density_does() -> None:
    shift = derived("normal").shift
    assert shift is not None
    y, sigma, c = 0.4, 1.5, 3.0
    matrix = np.array(shift.matrix.subs(shift.origin[0], c), dtype=float)
    tilt = np.array([each.subs(shift.origin[0], c) for each in shift.tilt], dtype=float)
    s = np.array([y, 1]) / sigma**2
    assert matrix @ s == pytest.approx(np.array([y + c, 1]) / sigma**2)
    assert tilt @ s == pytest.approx(np.diff(stats.norm.logpdf([y, y + c], scale=sigma))[0])
    assert derived("hyperbolic_secant").shift is derived("lognormal").shift is None


def test_log_of_never_takes_the_log_of_what_may_be_negative() -> None:
    a, b = sp.symbols("a b", real=True)
    assert log_of(a * b) == sp.log(a * b)
    assert log_of(a**2) == sp.log(a**2)
    assert log_of(a * b, [a]) == sp.log(a) + sp.log(b)
    assert log_of(b**a * sp.exp(b) / sp.factorial(a)) == a * sp.log(b) + b - sp.loggamma(a + 1)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.floats(-1.2, 6), st.floats(-9, 9))
def test_quadrature_finds_mass_of_any_shape_and_scale(log_shape: float, log_rate: float) -> None:
    x, shape, rate = sp.Symbol("x"), 10**log_shape, 10**log_rate
    kernel = numeric((sp.Rational(shape) - 1) * sp.log(x) - sp.Rational(rate) * x, x)
    expected = special.gammaln(shape) - shape * math.log(rate)
    found = log_integral(kernel, Interval(sp.S.Zero, OO))
    assert found == pytest.approx(expected, abs=1e-8, rel=1e-13)


@pytest.mark.parametrize("power", [1.1, 2, 9])
def test_sums_with_heavy_tails(power: float) -> None:
    n = sp.Symbol("n")
    found = log_sum(numeric(-power * sp.log(n), n), 1, math.inf)
    assert found == pytest.approx(math.log(special.zeta(power)), abs=1e-9)


@pytest.mark.parametrize("y", [1, 40, 10**9 + 7, 10**14])
def test_the_geometric_saturated_density_keeps_its_digits(y: int) -> None:
    expected = at(sp.Integer(y) * sp.log(sp.Rational(y, y + 1)) - sp.log(y + 1))
    found = symgbic.build("geometric").MODEL.saturated(np.array([float(y)]))
    assert found == pytest.approx(expected, rel=1e-14)


def test_an_end_that_has_no_closed_form() -> None:
    d = trial(A="log(-theta)", domain="theta + exp(theta) < 0", **POSITIVE)
    assert float(d.domain[0][1]) == pytest.approx(-special.lambertw(1).real, rel=1e-15)
    assert d.normaliser.proper == (d.family.alpha[0],)


@pytest.mark.parametrize("name", ["poisson_from_two", "truncated_normal_mean"])
def test_a_tail_that_cancels_does_not_end_the_domain(name: str) -> None:
    assert symgbic.build(FAMILIES / f"{name}.toml").MODEL.domain.bounds == ((-math.inf, math.inf),)


@pytest.mark.parametrize("first", [2, 3])
def test_a_mean_that_cancels_to_nothing_keeps_its_limit(first: int) -> None:
    head = " - ".join(f"exp({j}*theta)/{math.factorial(j)}" for j in range(first))
    A = f"-log(exp(exp(theta)) - {head})"
    d = derive(Family(name="tail", A=A, h="1/y!", support=f"y >= {first}", discrete=True), False)
    assert d.mean_space == (d.family.mean[0] - first,)


def test_the_least_mean_has_no_mle() -> None:
    with pytest.raises(ValueError, match="no finite MLE"):
        symgbic.build(FAMILIES / "poisson_from_two.toml").mle(2.0)


@pytest.mark.parametrize(("slope", "offset"), [(50, -300), (-50, 300), (1, 400), (100, -405)])
@pytest.mark.parametrize("counts", [False, True])
def test_a_family_that_bends_far_from_zero(slope: int, offset: int, counts: bool) -> None:
    eta, h = f"{slope}*theta + {offset}", f"exp({offset}*y)"
    keys = {"A": f"-log(1 + exp({eta}))", "h": h, **BINARY}
    if counts:
        keys = {"A": f"-exp({eta})", "h": f"{h}/y!", **COUNTS}
    d = derive(Family(name="moved", psi=f"{slope}*y", **keys), search=False)
    assert d.domain == ((-OO, OO),)
    ends = {sp.solve(margin)[0] for margin in d.mean_space}
    assert ends == ({0} if counts else {0, slope})


@pytest.mark.parametrize(("a", "b"), [("1", "sqrt(2)"), ("sqrt(3)", "sqrt(2)"), ("1", "pi")])
def test_a_kernel_is_matched_when_its_constants_are_irrational(a: str, b: str) -> None:
    found = trial(f"{a}**(1 - y) * {b}**y", A=f"-log({a} + {b}*exp(theta))", **BINARY)
    log_a, log_b = (float(sp.log(sp.S(each))) for each in (a, b))
    expected = 2 * log_b + 3.5 * log_a - special.betaln(2, 3.5)
    assert found.normaliser.log_C is not None
    assert at(found.normaliser.log_C, alpha=2, beta=5.5) == pytest.approx(expected, rel=1e-12)
