"""Kernels for several parameters, against mpmath."""

import functools

import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

from symgbic.engine.numerics import polygamma
from symgbic.engine.numerics.region import Region
from symgbic.lower import numpy_backend
from symgbic.lower.accuracy import scattered, worst_entry
from symgbic.lower.reference import Reference
from symgbic.lower.steps import straight
from symgbic.lower.vector import vector_kernels

THETA = sp.symbols("theta1:32", real=True)
a, b, c, d, e = THETA[:5]
DETERMINANT = 4 * c * d - e**2
LINE, NEGATIVE, SHAPE = (-sp.oo, sp.oo), (-sp.oo, sp.S.Zero), (-sp.S.One, sp.oo)
NORMAL = a**2 / (4 * b) + sp.log(-2 * b) / 2
RADIUS = sp.sqrt(a**2 + b**2 + c**2)


def categorical(k):
    return -sp.log(1 + sum(map(sp.exp, THETA[:k]))), [LINE] * k


CASES = {
    "normal": (NORMAL, [LINE, NEGATIVE]),
    "gamma": ((a + 1) * sp.log(-b) - sp.loggamma(a + 1), [SHAPE, NEGATIVE]),
    "beta": (-sp.log(sp.beta(a + 1, b + 1)), [SHAPE] * 2),
    "dirichlet": (
        sp.loggamma(a + b + c + 3) - sum(sp.loggamma(t + 1) for t in (a, b, c)),
        [SHAPE] * 3,
    ),
    "inverse_gaussian": (2 * sp.sqrt(a * b) + sp.log(-2 * b) / 2, [NEGATIVE] * 2),
    "von_mises": (-sp.log(2 * sp.pi * sp.besseli(0, sp.sqrt(a**2 + b**2))), [LINE] * 2),
    "fisher": (-sp.log(sp.sinh(RADIUS) / RADIUS), [LINE] * 3),
    "categorical": categorical(3),
    "many_categories": categorical(31),
    "paired_bernoulli": (-sp.log(1 + sp.exp(a) + sp.exp(b) + sp.exp(a + b + c)), [LINE] * 3),
    "normal_mean": (-(2 * a**2 + a * b + b**2) / 2, [LINE] * 2),
    "truncated_normal": (NORMAL - sp.log(sp.erfc(-a / (2 * sp.sqrt(-b)))), [LINE, NEGATIVE]),
    "bivariate_normal": (
        (d * a**2 + c * b**2 - e * a * b) / DETERMINANT + sp.log(DETERMINANT) / 2,
        [LINE, LINE, NEGATIVE, NEGATIVE, (-2 * sp.sqrt(c * d), 2 * sp.sqrt(c * d))],
    ),
    "beta_prime": (-sp.log(sp.beta(a + 1, -a - b - 1)), [SHAPE, (-sp.oo, -a - 1)]),
    "asymmetric_laplace": (sp.log(-a) + sp.log(b) - sp.log(b - a), [NEGATIVE, (sp.S.Zero, sp.oo)]),
    "zero_inflated": (-sp.log(sp.exp(b) + sp.exp(sp.exp(a)) - 1), [LINE, (sp.S.Zero, sp.oo)]),
    "separable": (-sp.log((sp.exp(a) - 1) / a) - sp.exp(b), [LINE] * 2),
}


def bound(end, k):
    return sp.lambdify([THETA[:k]], end) if end.free_symbols else float(end)


@functools.cache
def compiled(name):
    A, domain = CASES[name]
    kernels = vector_kernels(A, THETA[: len(domain)], domain)
    bounds = tuple(tuple(bound(end, len(domain)) for end in ends) for ends in domain)
    region = Region(bounds, tuple(range(len(domain))))
    return [*map(numpy_backend.compiled, kernels)], region


@pytest.mark.parametrize("name", CASES)
@pytest.mark.sliced(every=2)
def test_accuracy(name):
    kernels, region = compiled(name)
    k = len(region.order)
    truth, points = Reference(CASES[name][0], *THETA[:k]), scattered(region, 40 if k < 5 else 8)
    for order, kernel in enumerate(kernels[:4]):
        error, at = worst_entry(truth, kernel, order, region, points)
        assert error < 1e-12, (order, at)


@pytest.mark.parametrize("name", CASES)
def test_no_nan_far_out_or_at_the_origin(name):
    kernels, region = compiled(name)
    u = np.random.default_rng(1).choice([-30.0, 0, 1, 30, 100], (len(region.order), 200))
    u[region.unbounded_axes] = np.sinh(u[region.unbounded_axes])
    with np.errstate(all="ignore"):
        points = np.array(region.from_line(u)[0])
        for kernel in kernels[:3]:
            assert not any(
                np.isnan(entry).any() for entry in kernel(*points[:, region.contains(points)])
            )


def test_the_measure_sees_cancellation():
    A, _ = CASES["beta"]
    A = A.replace(
        sp.beta, lambda x, y: sp.exp(sp.loggamma(x) + sp.loggamma(y) - sp.loggamma(x + y))
    )
    naive = numpy_backend.compiled(straight("naive", (a, b), [A.diff(a), A.diff(b)], ""))
    region = compiled("beta")[1]
    assert worst_entry(Reference(A, a, b), naive, 1, region, scattered(region, 20))[0] > 1e-6


@given(st.integers(1, 4), st.floats(-25, 25))
def test_polygamma_on_long_arrays(n, log_x):
    x = np.exp(log_x)
    found = polygamma.polygamma(n, np.full(500, x))[0]
    assert found == pytest.approx(float(mpmath.psi(n, x)), rel=1e-14, abs=0)
