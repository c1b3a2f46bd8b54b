"""Right answers on real data, through the command line."""

import json

import pytest

from tests.support import SHARED, needs_real_data, run_json


def cases(name):
    found = json.loads((SHARED / name).read_text()) if SHARED.is_dir() else []
    kept = [case for case in found if "--terms" not in case["args"]]
    return pytest.mark.parametrize("case", kept, ids=[case["data"] for case in kept])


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
    for field, expected in case["expect"].items():
        assert result[field] == pytest.approx(expected, abs=case["within"]), field
