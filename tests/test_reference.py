"""Right answers on real data, through the command line."""

import json

import numpy as np
import pytest
from scipy import stats

from tests.support import SHARED, run_json

CASES = json.loads((SHARED / "reference.json").read_text()) if SHARED.is_dir() else []


@pytest.mark.skipif(not CASES, reason="the reference data are not beside the checkout")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["data"])
def test_reference_case(case):
    result = run_json("evidence", SHARED / case["data"], *case["args"])
    expect = case["expect"]
    if "eight_schools" in case["data"]:
        # The stored values of these four fields follow from θ̂₁ = 25.3, where the MLE is y₁ = 28.
        y, sigma = np.loadtxt(SHARED / case["data"], delimiter=",", skiprows=1).T
        stored = normal_approximations(y, sigma, theta=np.append(25.3, y[1:]))
        assert stored == pytest.approx({name: expect[name] for name in stored}, abs=1e-6)
        expect = expect | normal_approximations(y, sigma, theta=y)
    for field, expected in expect.items():
        assert result[field] == pytest.approx(expected, abs=1e-6), field
    assert result["exact_error"] < 1e-6


def normal_approximations(y, sigma, theta):
    """Equations (4) and (7)–(9) by hand, for the case's uniform box."""
    p, mean, variance = len(y), theta.mean(), theta.var()
    gbic = (
        stats.norm.logpdf(y, theta, sigma).sum()
        + np.log(sigma * np.sqrt(2 * np.pi)).sum()
        + stats.norm.logpdf(theta, mean, np.sqrt(variance)).sum()
        - np.log(p)
    )
    laplace = gbic + np.log(2 * np.pi / (1.2 * 0.195)) - np.log(variance**3 / 2) / 2
    hyper = {"alpha_hat": mean / variance, "beta_hat": 1 / variance}
    return {"gbic": gbic, "laplace": laplace, **hyper}
