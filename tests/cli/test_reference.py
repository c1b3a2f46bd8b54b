"""Right answers on real data, through the command line."""

import json

import pytest

from tests.support import SHARED, needs_real_data, run_json


def cases(name):
    found = json.loads((SHARED / name).read_text()) if SHARED.is_dir() else []
    return pytest.mark.parametrize("case", found, ids=[case["data"] for case in found])


@needs_real_data
@cases("reference.json")
def test_reference_case(case):
    prior = () if "--hyperprior" in case["args"] else ("--hyperprior", "shrinkage")
    result = run_json("evidence", SHARED / case["data"], *case["args"], *prior)
    for field, expected in case["expect"].items():
        assert result[field] == pytest.approx(expected, abs=1e-6), field
    assert result["exact_error"] < 1e-6


@needs_real_data
@cases("reference-default.json")
def test_reference_case_under_the_default(case):
    result = run_json("evidence", SHARED / case["data"], *case["args"])
    result["terms"] = {name: term["log_bf"] for name, term in result.get("terms", {}).items()}
    for field, expected in case["expect"].items():
        assert result[field] == pytest.approx(expected, abs=case["within"]), field


@needs_real_data
def test_a_vaccine_within_its_studies():
    options = "--family", "binomial", "--y", "cases", "--set", "trials=n", "--factors", "study"
    result = run_json(
        "evidence", SHARED / "studies/bcg_arms.csv", *options, "--terms", "study + arm"
    )
    assert result["terms"]["arm"]["log_bf"] == pytest.approx(3.76, abs=0.05)


@needs_real_data
def test_days_absent_are_judged_with_rows_that_differ():
    options = "--family", "poisson", "--y", "Days", "--group", "Sex"
    result = run_json("evidence", SHARED / "studies/quine.csv", *options)
    assert result["terms"]["Sex"]["log_bf"] == pytest.approx(-2.314, abs=0.02)
    assert "is the same across" in result["verdict"]
