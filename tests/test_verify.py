"""`symgbic verify`."""

import dataclasses

import numpy as np
import pytest

import symgbic
from tests.support import run, run_json


def test_every_function_is_measured():
    result = run_json("verify", "poisson")
    assert result == symgbic.verify("poisson")
    assert [row["kernel"] for row in result["kernels"]] == [
        "A",
        "A'",
        "A''",
        "A'''",
        "mle",
        "log_C",
    ]
    assert all(row["status"] == "ok" and row["points"] > 10 for row in result["kernels"])


@pytest.mark.parametrize(
    ("factor", "status"), [(1 + 1e-9, "above target"), (1.001, "wrong"), (np.nan, "wrong")]
)
def test_a_fault_in_the_module_is_found_and_placed(monkeypatch, factor, status):
    module = symgbic.build("poisson")
    kernels = [*module.MODEL.derivatives]
    kernels[3] = lambda theta: -np.exp(theta) * np.where((theta > 30) & (theta < 40), factor, 1)
    monkeypatch.setattr(module, "MODEL", dataclasses.replace(module.MODEL, derivatives=kernels))
    (row,) = (row for row in symgbic.verify("poisson")["kernels"] if row["status"] != "ok")
    assert (row["kernel"], row["status"]) == ("A'''", status)
    assert 30 < row["at"][0] < 40
    code, printed = run("verify", "poisson")
    assert status in printed
    assert (code == 0) == (status != "wrong")
