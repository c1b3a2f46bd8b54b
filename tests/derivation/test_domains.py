"""A family's domain is that of its density, however A is spelled and whatever y's unit."""

import math

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, special

import symgbic
from symgbic import Family, InputError
from symgbic.derivation.pipeline import derive

LINE = (-sp.oo, sp.oo)
UNIT, SIGNED = {"support": "0 < y < 1"}, {"support": "-1 < y < 1"}
EPANECHNIKOV = {"h": "3*(1 - y^2)/4", **SIGNED}
TRIANGULAR = {"log_partition": "log(2*(cosh(theta)-1)/theta^2)", "h": "1 - abs(y)", **SIGNED}
#: Its density exists for every θ, but this A is real only for θ < 0.
HALF_WRITTEN = {
    "log_partition": "log(sqrt(pi) * erf(sqrt(-theta)) / (2*sqrt(-theta)))",
    "h": "1",
    "psi": "y^2",
    **UNIT,
}
BOUNDED = {
    "triangular": TRIANGULAR,
    "epanechnikov": {
        "log_partition": "log(3*(theta*cosh(theta) - sinh(theta))/theta^3)",
        **EPANECHNIKOV,
    },
    "beta(2, 1)": {"A": "-log(2*(exp(theta)*(theta - 1) + 1)/theta^2)", "h": "2*y", **UNIT},
    "biweight": {
        "A": "-log(15*((theta^2 + 3)*sinh(theta) - 3*theta*cosh(theta))/theta^5)",
        "h": "15*(1 - y^2)^2/16",
        **SIGNED,
    },
    "two logs": {"A": "log(theta) - log(exp(theta) - 1)", "h": "1", **UNIT},
    "two logs of negatives": {"A": "log(-theta) - log(1 - exp(theta))", "h": "1", **UNIT},
    "a log of an even power": {
        "A": "2*log(theta) - log(2*(cosh(theta) - 1))",
        "h": "1 - abs(y)",
        **SIGNED,
    },
    "semicircle": {
        "A": "log(theta) - log(2*besseli(1, theta))",
        "h": "2*sqrt(1 - y^2)/pi",
        **SIGNED,
    },
    "a root": {"A": "-log(3*sqrt(pi/2) * besseli(3/2, theta)/theta^(3/2))", **EPANECHNIKOV},
    "a kink in h": {
        "log_partition": "2*log((exp(theta) - 1)/theta)",
        "h": "min(y, 2 - y)",
        "support": "0 < y < 2",
    },
}


def domain_of(**keys):
    return [tuple(ends) for ends in derive(Family(name="mine", **keys), search=False).domain]


@pytest.mark.parametrize("name", BOUNDED)
@pytest.mark.sliced(every=2)
def test_a_bounded_statistic_has_the_whole_line(name):
    assert domain_of(**BOUNDED[name]) == [LINE]


def test_a_family_in_a_large_unit_is_not_tried_where_its_formula_cancels():
    assert domain_of(
        log_partition="(1e4*theta)^2/2 + log((1 + erf(1e4*theta/sqrt(2))) / 2)",
        h="exp(-(y/1e4)^2/2) / (1e4*sqrt(2*pi))",
        support="y > 0",
    ) == [LINE]


def test_a_long_run_of_counts_is_summed_to_its_end():
    A = "-log((exp(401*theta) - 1)/(exp(theta) - 1))"
    assert domain_of(A=A, h="1", support="0 <= y <= 400", discrete=True) == [LINE]


def test_two_parameters_are_not_halved_either():
    A = "log(theta1) - log(exp(theta1) - 1) - log(2*(cosh(theta2) - 1)/theta2^2)"
    assert domain_of(A=A, h="1 - abs(y2)", support="0 < y1 < 1, -1 < y2 < 1") == [LINE, LINE]


def test_the_evidence_of_a_formula_that_cancels():
    module = symgbic.build(Family(name="triangular", **TRIANGULAR))
    y = [-0.3, -0.1, -0.2, -0.5, -0.9, -0.8, -0.95, -0.4, 0.1, 0.7, -0.1, 0.5, 0.2, 0.3, 0.6, -0.1]
    result = module.evidence(module.summarize(y, np.arange(16) // 4), hyperprior="shrinkage")
    assert result.exact == pytest.approx(-8.506350, abs=1e-6)
    assert module.log_C(0, 2) == pytest.approx(-1.504274, abs=1e-6)


def test_a_stated_domain_is_used():
    assert domain_of(**TRIANGULAR, domain="real") == [LINE]
    assert domain_of(**TRIANGULAR, domain="-5 < theta < 3") == [(-5, 3)]
    assert domain_of(**TRIANGULAR, domain="theta > 0") == [(0, sp.oo)]
    assert domain_of(**HALF_WRITTEN, domain="theta < 0") == [(-sp.oo, 0)]


@pytest.mark.parametrize("domain", ["real", "-oo < theta < oo", "theta < 1"])
def test_a_stated_domain_that_is_too_wide_is_refused(domain):
    family = Family(name="mine", A="log(-theta)", h="1", support="y > 0", domain=domain)
    assert Family.from_toml(family.to_toml()) == family
    with pytest.raises(InputError, match="too wide: the density exists only for -oo < theta < 0"):
        derive(family)


def test_half_a_domain_is_never_taken_in_silence():
    with pytest.raises(InputError, match=r"exists at theta = .* serves only for -oo < theta < 0"):
        domain_of(**HALF_WRITTEN)


COUNTS = {
    "takacs": (
        {
            "density": "1/(1 + 2*y) * binomial(1 + 2*y, y) * q^y * (1 - q)^(1 + y)",
            "parameters": ["q"],
            "support": "y >= 0",
            "domain": "0 < q < 1/2",
        },
        lambda y, q: special.comb(1 + 2 * y, y) / (1 + 2 * y) * q**y * (1 - q) ** (1 + y),
    ),
    "consul": (
        {
            "density": "(1/y) * binomial(m*y, y - 1) * q^(y - 1) * (1 - q)^(m*y - y + 1)",
            "parameters": ["q"],
            "support": "y >= 1",
            "domain": "0 < q < 1/m",
            "known": {"m": 2},
        },
        lambda y, q: special.comb(2 * y, y - 1) / y * q ** (y - 1) * (1 - q) ** (y + 1),
    ),
}


@pytest.mark.parametrize("name", COUNTS)
@pytest.mark.sliced(every=2)
def test_a_lagrangian_count_has_its_own_likelihood(name):
    keys, density = COUNTS[name]
    module = symgbic.build(Family(name=name, discrete=True, **keys))
    y = np.array([1, 2, 1, 4, 7, 3, 1, 9])
    result = module.evidence(module.summarize(y, np.arange(8) // 4), null={"q": 0.3})
    assert result.null == pytest.approx(np.log(density(y, 0.3)).sum(), abs=1e-10)
    assert math.isfinite(result.exact)


def test_a_squared_cosine_is_a_wave_of_twice_the_angle():
    family = Family(
        name="bingham_circle",
        density="exp(kappa*cos(y - mu)^2) / (2*pi * exp(kappa/2) * besseli(0, kappa/2))",
        parameters=["mu", "kappa"],
        period="2*pi",
    )
    (y,) = family.y
    assert family.psi == (sp.cos(2 * y), sp.sin(2 * y))
    assert [tuple(ends) for ends in derive(family, search=False).domain] == [LINE, LINE]
    mass = integrate.quad(
        lambda x: math.exp(3 * math.cos(2 * x) + 4 * math.sin(2 * x)), 0, math.tau
    )
    A = family.A.subs(dict(zip(family.theta, (3, 4), strict=True)))
    assert float(family.h * sp.exp(A)) * mass[0] == pytest.approx(1)


def hours(length, origin=0):
    """The Bayes factor of seeded times of day, in a module with no closed form, and its error."""
    end = f"({origin} + {length})"
    A = f"-log((exp({end}*theta) - exp({origin}*theta))/theta)"
    module = symgbic.build(Family(name="hours", A=A, h="1", support=f"{origin} < y < {end}"))
    random = np.random.default_rng(24)
    rate = random.normal(0, 2, (12, 1))
    shares = np.log1p(random.uniform(size=(12, 25)) * np.expm1(rate)) / rate
    groups = module.summarize(origin + length * shares.ravel(), np.arange(300) // 25)
    result = module.evidence(groups, hyperprior="shrinkage")
    return result.log_bf_pooled, result.exact_error


@pytest.mark.parametrize(("length", "origin"), [(7, 0), (1e6, 3e7)])
@pytest.mark.sliced(every=2)
def test_no_closed_form_has_no_unit_or_origin(length, origin):
    (expected, error), (found, other_error) = hours(1), hours(length, origin)
    assert abs(found - expected) <= error + other_error < 1e-6


def test_each_of_two_parameters_has_its_own_unit():
    A = "log(-theta2) - log((exp(365*theta1) - 1)/theta1)"
    module = symgbic.build(Family(name="days", A=A, h="1", support="0 < y1 < 365, y2 > 0"))
    group = np.arange(40) // 10
    y = 365 * np.random.default_rng(0).beta(1 + group, 2, (2, 40)).T
    result = module.evidence(module.summarize(y, group), hyperprior="shrinkage")
    # As the family and the data give with 1 for 365.
    assert result.log_bf_pooled == pytest.approx(-0.4585953, abs=3e-7)
