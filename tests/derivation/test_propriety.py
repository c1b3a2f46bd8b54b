"""Priors with no closed form that are proper beyond Diaconis and Ylvisaker's region."""

import mpmath
import numpy as np
import pytest
from mpmath import cos, exp, inf, lambertw, log, pi, sqrt
from scipy.special import logsumexp

import symgbic
from symgbic import Family

#: A domain that is narrower than the natural one leaves every prior proper.
NARROW = Family(
    name="narrow", A="-exp(theta)", h="1/y!", support="y >= 0", discrete=True, domain="-1<theta<2"
)
#: The family, A, points that divide its domain, proper (α, β) and improper ones.
CASES = [
    ("inverse_gaussian_mean", lambda x: sqrt(-2 * x), [-inf, -9, 0], [(1, -3), (2, 0)], [(0, 1)]),
    ("hyperbolic_secant", lambda x: log(cos(x)), [-pi / 2, pi / 2], [(1, -0.3), (2, 0)], [(0, -1)]),
    ("lindley", lambda x: log(x * x / (1 - x)), [-inf, -1, 0], [(1, -0.3)], [(1, -0.5), (0, 3)]),
    ("borel", lambda x: lambertw(-exp(x)).real, [-inf, -3, -1], [(1, -4)], [(-0.1, 1)]),
    (
        "log_series",
        lambda x: -log(-mpmath.log1p(-exp(x))),
        [-200, -20, -1, -1e-30],
        [(-1, -2), (1, 0)],
        [(1, 1)],
    ),
    (NARROW, lambda x: -exp(x), [-1, 2], [(-3, -1), (0, 0), (40, 2)], []),
]


@pytest.mark.parametrize(
    ("family", "A", "points", "proper", "improper"),
    CASES,
    ids=[getattr(case[0], "name", case[0]) for case in CASES],
)
def test_log_C_exists_just_where_the_integral_does(family, A, points, proper, improper):
    module = symgbic.build(family)
    for alpha, beta in proper:
        with mpmath.workdps(40):
            mass = mpmath.quad(lambda x, a=alpha, b=beta: exp(a * x + b * A(x)), points)
        assert module.log_C(alpha, beta) == pytest.approx(-float(log(mass).real), abs=1e-8)
    for hyper in improper:
        with pytest.raises(module.InputError, match="not proper"):
            module.log_C(*hyper)


def test_a_box_may_cross_beta_zero():
    """With z = √(−2θ), the prior's mass is ∫ z exp(−α z² / 2 + β z) dz."""
    y, group = np.array([0.4, 1.1, 2.0, 0.7, 2.5, 3.1, 1.6]), np.array([0, 0, 0, 1, 1, 2, 2])
    nodes, weights = np.polynomial.legendre.leggauss(30)
    alpha, beta = 2 + nodes[:, None, None], 2 * nodes[:, None]
    z = np.exp(np.linspace(-18, 4, 600))

    def log_mass(t, r):
        return logsumexp(2 * np.log(z) - (alpha + t) * z**2 / 2 + (beta + r) * z, axis=-1)

    totals = zip(np.bincount(group, y), np.bincount(group), strict=True)
    values = sum(log_mass(t, r) - log_mass(0, 0) for t, r in totals)
    log_h = -(np.log(2 * np.pi * y**3) + 1 / y).sum() / 2
    module = symgbic.build("inverse_gaussian_mean")
    box = module.Uniform(alpha=(1, 3), beta=(-2, 2))
    expected = log_h + logsumexp(values, b=np.outer(weights, weights) / 4)
    found = module.evidence(module.summarize(y, group, shape=1), box).exact
    assert found == pytest.approx(expected, abs=1e-6)
