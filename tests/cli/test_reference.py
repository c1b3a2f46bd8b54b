"""Right answers on real data, through the command line."""

import json

import pytest

from tests.support import SHARED, run_json

CASES = json.loads((SHARED / "reference.json").read_text()) if SHARED.is_dir() else []


@pytest.mark.skipif(not CASES, reason="the reference data are not beside the checkout")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["data"])
def test_reference_case(case):
    result = run_json("evidence", SHARED / case["data"], *case["args"])
    for field, expected in case["expect"].items():
        assert result[field] == pytest.approx(expected, abs=1e-6), field
    assert result["exact_error"] < 1e-6
