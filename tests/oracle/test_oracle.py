"""The oracle is checked against outside answers and closed forms before it judges the package."""

import json
from dataclasses import replace
from pathlib import Path

import mpmath
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from tests.oracle import (
    TRIANGLE,
    Hyperprior,
    checksum,
    log_bf_mean,
    log_evidence,
    log_pooled,
    random_problem,
    stored_answers,
    uniform,
)
from tests.oracle.answers import SEEDS, answer
from tests.oracle.hyperpriors import unbounded
from tests.oracle.marginals import log_rising
from tests.oracle.quadrature import log_integral

SHARED = Path(__file__).parents[3] / "shared"
REFERENCE = SHARED / "reference.json"
CASES = json.loads(REFERENCE.read_text()) if REFERENCE.exists() else []
DEFAULTS = json.loads((SHARED / "reference-default.json").read_text()) if CASES else []
PUMPS = Hyperprior(
    "exp(-alpha - beta) * beta**(-9/10) / gamma(1/10) on alpha > 0, beta > 0",
    lambda alpha, beta: -alpha + stats.gamma.logpdf(beta, 0.1),
    alpha=(0, np.inf),
    beta=(0, np.inf),
)


def hyperprior_from(text):
    if text.startswith("uniform"):
        words = text.replace(",", "").split()
        return uniform(*[(float(words[i]), float(words[i + 4])) for i in (2, 7)])
    return {prior.text: prior for prior in (TRIANGLE, PUMPS)}.get(text, text)


@pytest.mark.skipif(not CASES, reason="the reference data are not beside this checkout")
@pytest.mark.parametrize("case", CASES, ids=[Path(case["data"]).stem for case in CASES])
def test_reference_answers(case):
    args = dict(zip(case["args"][::2], case["args"][1::2], strict=False))
    table = pd.read_csv(SHARED / case["data"])
    y = table[args["--y"]]
    name, _, column = args.get("--set", "").partition("=")
    problem = (
        args["--family"],
        y == "Y" if args["--family"] == "bernoulli" else y,
        table[args["--group"]] if "--group" in args else None,
        {name: table[column].to_numpy()} if name else {},
        hyperprior_from(args.get("--hyperprior", "shrinkage")),
    )
    assert log_evidence(*problem) == pytest.approx(case["expect"]["exact"], abs=2e-8)
    if "pooled" in case["expect"]:
        assert log_pooled(*problem) == pytest.approx(case["expect"]["pooled"], abs=2e-8)


@pytest.mark.skipif(not CASES, reason="the reference data are not beside this checkout")
def test_reference_answers_under_the_default():
    checked = 0
    for case in DEFAULTS:
        args = dict(zip(case["args"][::2], case["args"][1::2], strict=False))
        if "--terms" in args or "--weights" in args or "exact" not in case["expect"]:
            continue
        table = pd.read_csv(SHARED / case["data"])
        name, _, column = args.get("--set", "").partition("=")
        data = args["--family"], table[args["--y"]], table.get(args.get("--group"))
        known = {name: table[column].to_numpy()} if name else {}
        prior = f"half-cauchy({args.get('--scale', 0.5)})"
        for field, value in case["expect"].items():
            solve = {"exact": log_evidence, "pooled": log_pooled, "log_bf_mean": log_bf_mean}[field]
            assert solve(*data, known, prior, 0) == pytest.approx(value, abs=2e-7), case
            checked += 1
    assert checked >= 19


@settings(max_examples=60, deadline=None, derandomize=True)
@given(exponent=st.floats(-12, 30), n=st.integers(0, 2000))
def test_rising_factorial_holds_at_any_size(exponent, n):
    a = 10.0**exponent
    with mpmath.workdps(80):
        right = float(mpmath.log(mpmath.rf(a, n)) - n * mpmath.log(a))
    assert log_rising(np.array([a]), [n])[0] == pytest.approx(right, rel=1e-13, abs=2e-12)


def test_zellner_siow_is_a_cauchy_prior_on_one_normal_mean():
    def joint(mean):
        return stats.norm.pdf(7, mean, 2) * stats.cauchy.pdf(mean, 1, 2)

    right = np.log(integrate.quad(joint, -40, 40, epsabs=0, epsrel=1e-12)[0])
    value = log_evidence("normal", [7], None, {"sigma": 2}, "zellner-siow", null=1)
    assert value == pytest.approx(right, abs=1e-9)


def test_shrinkage_on_normal_data_agrees_with_the_multivariate_normal():
    y, sigma = np.array([1.0, 4.0, -2.0]), np.array([1.0, 2.0, 0.5])
    mean = np.full(3, np.average(y, weights=sigma**-2))

    def given_shrinkage(b):  # The median size is 1.
        return stats.multivariate_normal.pdf(y, mean, np.diag(sigma**2 + (1 - b) / b) + 1 / b)

    right = np.log(integrate.quad(given_shrinkage, 0, 1, epsabs=0, epsrel=1e-12)[0])
    assert log_evidence("normal", y, None, {"sigma": sigma}, "shrinkage") == pytest.approx(
        right, abs=1e-9
    )


def test_shrinkage_on_exponential_data_agrees_with_the_lomax():
    y = np.array([0.5, 4.0])

    def joint(point):  # Each size is 1.
        b, rate = point.T
        beta = b / (1 - b)
        log_likelihood = stats.lomax.logpdf(y[:, None], beta + 1, scale=beta / rate).sum(axis=0)
        return np.exp(log_likelihood) * stats.gamma.pdf(rate, b + 1, scale=1 / (b * y.mean()))

    right = np.log(integrate.cubature(joint, [0, 0], [1, np.inf], rtol=1e-10).estimate)
    assert log_evidence("exponential", y, None, {}, "shrinkage") == pytest.approx(right, abs=1e-9)


@pytest.mark.parametrize("family", ["binomial", "poisson", "normal"])
@pytest.mark.parametrize("tail", [0, 1])
def test_unbounded_densities_are_normalised_and_match_their_text(family, tail):
    prior = unbounded(family, 2.5, 7.0)[tail]
    limits = prior.alpha if callable(prior.alpha) else lambda beta: prior.alpha
    mass = log_integral(lambda beta, alpha: prior.log_density(alpha, beta), prior.beta, limits)
    assert mass == pytest.approx(0, abs=1e-9)
    names = {"alpha": 1.5, "beta": 4.0, "exp": np.exp, "sqrt": np.sqrt, "pi": np.pi}
    spelled = eval(prior.text.split(" on ")[0], names)
    assert np.log(spelled) == pytest.approx(prior.log_density(1.5, 4.0))


def test_the_order_of_integration_does_not_matter():
    *data, _ = random_problem(2)
    box = uniform((0, 50), (0, 1e4))
    swapped = replace(box, beta=lambda alpha: box.beta)
    assert log_evidence(*data, swapped) == pytest.approx(log_evidence(*data, box), abs=1e-9)


def test_an_integral_that_does_not_converge_raises():
    with pytest.raises(ArithmeticError, match="No two orders agree"):
        log_integral(lambda x: -np.abs(x - 0.3), (0, 1))


def test_stored_answers_belong_to_these_problems():
    stored = [row["checksum"] for row in stored_answers()]
    assert stored == [checksum(random_problem(seed)) for seed in SEEDS], "python -m tests.oracle"


@pytest.mark.parametrize("seed", range(0, 1000, 63))
def test_stored_answers_are_reproduced(seed):
    assert answer(seed) == pytest.approx(stored_answers()[seed], abs=1e-9)
