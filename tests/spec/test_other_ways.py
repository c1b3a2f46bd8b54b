"""Families with special functions, sums, branches or awkward parameters, and other ways in."""

import numpy as np
import pytest
import sympy as sp
import sympy.stats
from scipy import stats

import symgbic
from symgbic.derivation.pipeline import derive
from symgbic.derivation.rates.pipeline import find_rates
from symgbic.engine.base import InputError
from symgbic.lower.pipeline import lower
from symgbic.source import Source
from symgbic.symbolic.evaluate import numeric, value_of
from tests.textbook import COUNTS, POSITIVE

UNIT = {"support": "0 < y < 1"}
BIVARIATE = (
    "exp(-((y1-m1)^2/s1^2 - 2*rho*(y1-m1)*(y2-m2)/(s1*s2) + (y2-m2)^2/s2^2) / (2*(1-rho^2)))"
)
SHAPES = "m*(m*(1-m)/v - 1)", "(1-m)*(m*(1-m)/v - 1)"


def family(**keys):
    return symgbic.Family(name="f", **keys)


def natural_density(found, values, *y):
    """h exp(ψ·θ + size · A) at the θ of these parameters."""
    own = found.parameters
    point = {sp.Symbol(name, real=True): value for name, value in values.items()}
    point |= {x: value_of(g, point) for x, g in zip(found.theta, own.to_theta, strict=True)}
    exponent = sum(T * x for T, x in zip(found.psi, found.theta, strict=True))
    density = found.h * sp.exp(exponent + found.size * found.A)
    return float(value_of(density, point | dict(zip(found.y, y, strict=True))))


@pytest.mark.parametrize(
    ("keys", "values", "truth", "ys"),
    [
        (
            {"density": "w*(y == 0) + (1-w)*exp(-m)*m^y/y!"} | COUNTS,
            {"w": 0.3, "m": 2},
            lambda y: 0.3 * (y == 0) + 0.7 * stats.poisson.pmf(y, 2),
            (0, 1, 4),
        ),
        (
            {"density": "a*b/(a+b) * piecewise((exp(-a*y), y >= 0), (exp(b*y), y < 0))"},
            {"a": 2, "b": 0.5},
            stats.laplace_asymmetric(2).pdf,
            (-1, 3),
        ),
        (
            {
                "density": "piecewise((2*p*y, y < 1), (2*(1-p)*(2-y), y < 2))",
                "support": "0 < y < 2",
            },
            {"p": 0.5},
            stats.triang(0.5, scale=2).pdf,
            (0.3, 1.6),
        ),
        (
            {"density": "ifelse(r == 0, 1, r*exp(-r*y) / (1 - exp(-r)))"} | UNIT,
            {"r": 2},
            stats.truncexpon(2, scale=0.5).pdf,
            (0.3,),
        ),
        (
            {"density": "phi((y-m)/s) / (s*Phi(m/s))"} | POSITIVE,
            {"m": -1, "s": 2},
            stats.truncnorm(0.5, np.inf, -1, 2).pdf,
            (0.3, 5),
        ),
        (
            {"density": "(m/(1+m))^y * (1+y)^(y-1) / y! * exp(-m*(1+y)/(1+m))"} | COUNTS,
            {"m": 3},
            lambda y: stats.poisson.pmf(y, 0.75 * (1 + y)) / (1 + y),
            (0, 6),
        ),
        (
            {"density": "y^({0}-1) * (1-y)^({1}-1) / beta({0}, {1})".format(*SHAPES)} | UNIT,
            {"m": 0.25, "v": 0.0375},
            stats.beta(1, 3).pdf,
            (0.3, 0.9),
        ),
    ],
    ids=[
        "zero_inflated",
        "two_sided",
        "no_last_branch",
        "patched",
        "truncated",
        "lambert",
        "no_inverse",
    ],
)
def test_the_natural_form_is_scipys_density(keys, values, truth, ys):
    found = family(parameters=list(values), **keys)
    assert [natural_density(found, values, y) for y in ys] == pytest.approx([*map(truth, ys)])


def test_a_normal_in_any_parameters_has_its_constant_checked_or_found():
    values = {"m1": 1, "m2": -2, "s1": 0.5, "s2": 3, "rho": -0.6}
    expected = stats.multivariate_normal([1, -2], [[0.25, -0.9], [-0.9, 9]]).pdf([0.7, 1])
    for constant in ("1", "(2*pi*s1*s2*sqrt(1-rho^2))"):
        found = family(density=f"{BIVARIATE} / {constant}", parameters=list(values))
        assert natural_density(found, values, 0.7, 1) == pytest.approx(expected)
    with pytest.raises(InputError, match=r"integrates to 2, not 1"):
        family(density=f"{BIVARIATE} / (pi*s1*s2*sqrt(1-rho^2))", parameters=list(values))


@pytest.mark.long
def test_parameters_with_no_inverse_are_estimated():
    density = f"{BIVARIATE} / (2*pi*s1*s2*sqrt(1-rho^2))"
    module = symgbic.build(family(density=density, parameters=["m1", "m2", "s1", "s2", "rho"]))
    y = stats.multivariate_normal([35, -1], [[23, 0.18], [0.18, 0.002]]).rvs(30, random_state=0)
    (found,) = module.estimates_of(module.summarize(y, np.zeros(30, int)))
    assert [*found.values()] == pytest.approx([*y.mean(0), *y.std(0), np.corrcoef(y.T)[0, 1]])


def test_a_module_sums_h():
    """A Hermite count is a Poisson count plus twice another."""
    h = "sum(1 / (2^j * j! * (y - 2*j)!), j, 0, floor(y/2))"
    module = symgbic.build(family(log_partition="exp(theta) + exp(2*theta)/2", h=h, **COUNTS))
    for rate, y in ((2, np.array([0, 1, 7, 7])), (300, np.array([89_000, 90_301]))):
        pairs = np.arange(50_000)[:, None]
        mass = stats.poisson.pmf(pairs, rate**2 / 2) * stats.poisson.pmf(y - 2 * pairs, rate)
        assert module.logpdf(y, np.log(rate)) == pytest.approx(np.log(mass.sum(0)), abs=1e-8)


def test_the_means_end_where_the_support_does():
    """Far out, the normal density underflows before Φ does."""
    A = "-theta^2/2 - log(Phi(2 - theta) - Phi(-1 - theta))"
    derivation = derive(family(A=A, h="phi(y)", support="-1 < y < 2"), search=False)
    (mean,) = derivation.family.mean
    assert derivation.mean_space == (mean + 1, 2 - mean)


def test_a_power_of_zero_is_one_at_the_end_of_the_support():
    """Efron's double Poisson holds (μ / y)ʸ. At a dispersion of 1 it is the Poisson."""
    found = family(density="exp(-m - y) * y^y/y! * (e*m/y)^y", parameters=["m"], **COUNTS)
    ours = [natural_density(found, {"m": 2}, y) for y in (0, 3)]
    assert ours == pytest.approx(stats.poisson.pmf([0, 3], 2))


def test_a_quantity_may_have_the_name_of_a_function():
    found = family(A="-theta^2/2", h="phi(y/phi) / phi", psi="y/phi", known={"phi": 2})
    assert numeric(found.h, *found.y, found.known[0].symbol)(1, 2) == pytest.approx(
        stats.norm(0, 2).pdf(1)
    )


@pytest.mark.parametrize(
    ("density", "message"),
    [
        ("m * exp(-m*y) * (cosh(m*y)^2 - sinh(m*y)^2)", "may be an exponential family"),
        ("m * exp(-m*y + m^2*(sinh(y) + cosh(y) - exp(y)))", "a combination of the others"),
        ("(y < m) / m", "is no exponential family"),
    ],
)
def test_only_what_is_shown_to_be_no_exponential_family_is_called_none(density, message):
    with pytest.raises(InputError, match=message):
        family(density=density, parameters=["m"], **UNIT)


@pytest.mark.parametrize(
    ("distribution", "values", "truth", "support"),
    [
        ("Gamma(k, s)", {"k": 3, "s": 2}, stats.gamma(3, scale=2).pdf, "(y > 0,)"),
        ("Bernoulli(p)", {"p": 0.3}, stats.bernoulli(0.3).pmf, "(y >= 0, y <= 1)"),
        ("Binomial(5, p)", {"p": 0.3}, stats.binom(5, 0.3).pmf, "(y >= 0, y <= 5)"),
        (
            sympy.stats.Exponential("X", sp.Symbol("r")),
            {"r": 2},
            stats.expon(0, 0.5).pdf,
            "(y >= 0,)",
        ),
    ],
)
def test_a_distribution_gives_its_density(distribution, values, truth, support):
    found = family(distribution=distribution)
    assert natural_density(found, values, 1) == pytest.approx(truth(1))
    assert str(found.support) == support
    assert symgbic.Family.from_toml(found.to_toml()) == found


@pytest.mark.parametrize(
    ("distribution", "message"),
    [
        ("exec(1)", "no distribution"),
        ("Normal(m, 1).evalf()", "holds code"),
        ("Normal(m)", "Check its arguments"),
        (sp.Symbol("x"), "must be a random variable"),
    ],
)
def test_a_faulty_distribution_is_refused(distribution, message):
    with pytest.raises(InputError, match=message):
        family(distribution=distribution)


@pytest.mark.parametrize(
    ("variance", "name"),
    [("mean", "poisson"), ("mu*(1 - mu)", "bernoulli"), ("1 + mean^2", "hyperbolic_secant")],
)
def test_a_variance_function_gives_the_catalogues_rates(variance, name):
    ours, theirs = derive(family(variance=variance)), derive(Source.of(name).family())
    assert ours.domain == theirs.domain
    assert find_rates(ours).h == find_rates(theirs).h is not None


@pytest.mark.long
def test_a_variance_function_needs_no_formula_for_the_mean():
    derivation = derive(family(variance="mean^2 * (1 - mean)^2"))
    A = numeric(derivation.family.A, *derivation.family.theta)
    below, at, above = (float(A(2 + step)) for step in (-1e-3, 0, 1e-3))
    mean = (below - above) / 2e-3
    assert (2 * at - below - above) / 1e-6 == pytest.approx((mean * (1 - mean)) ** 2, rel=1e-5)
    with pytest.raises(InputError, match="add h"):
        lower(derivation)


def test_a_variance_function_is_checked_against_h():
    assert derive(family(variance="mean", h="1/y!", **COUNTS)).mle is not None
    with pytest.raises(InputError, match="h gives the variance"):
        derive(family(variance="mean^2", h="1/y!", **COUNTS))


@pytest.mark.parametrize("name", ["dnorm", "erfi", "floor", "phi"])
def test_a_quantity_may_have_the_name_of_a_function_that_format_1_lacked(name):
    family = symgbic.Family(name="x", A="-theta^2/2", h="1", size=name, known={name: 1})
    assert family.size == family.known[0].symbol


@pytest.mark.parametrize(
    "keys",
    [{"h": "1/y!", "support": "y >= 0, y != 1"}, {"h": "(y ≠ 1)/y!", "support": "y >= 0"}],
)
def test_a_count_can_be_left_out(keys):
    module = symgbic.build(family(A="-log(exp(exp(theta)) - exp(theta))", discrete=True, **keys))
    expected = stats.poisson.pmf([0, 1, 2], 2) * [1, 0, 1] / (1 - stats.poisson.pmf(1, 2))
    assert np.exp(module.logpdf([0, 1, 2], np.log(2))) == pytest.approx(expected, rel=1e-12)


def test_not_equal_is_the_other_branch_and_no_domain():
    usual, keys = "-log((exp(theta) - 1)/theta)", {"h": "1"} | UNIT
    assert family(A=f"ifelse(theta != 0, {usual}, 0)", **keys).A == family(A=usual, **keys).A
    with pytest.raises(InputError, match=r"theta != 0, but must be one connected region\. Use <"):
        family(A=usual, domain="theta != 0", **keys)
