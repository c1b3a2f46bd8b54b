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
        "domain",
        "evidence",
    ]
    assert all(row["status"] == "ok" for row in result["kernels"])
    assert all(row["points"] > 10 for row in result["kernels"][:-2])


def verdicts(monkeypatch, name, **changes):
    """Each row of `verify`, for a module with these faults put in."""
    module = symgbic.build(name)
    monkeypatch.setattr(module, "MODEL", dataclasses.replace(module.MODEL, **changes))
    return {row["kernel"]: row for row in symgbic.verify(name)["kernels"]}


def test_a_halved_domain_is_found(monkeypatch):
    halved = dataclasses.replace(symgbic.build("poisson").MODEL.domain, bounds=((-np.inf, 0.0),))
    row = verdicts(monkeypatch, "poisson", domain=halved)["domain"]
    assert row["status"] == "wrong"
    assert row["at"][0] > 0
    assert run("verify", "poisson")[0] != 0


def test_a_domain_that_is_too_wide_is_found(monkeypatch):
    wide = dataclasses.replace(symgbic.build("exponential").MODEL.domain, bounds=((-np.inf, 1.0),))
    assert verdicts(monkeypatch, "exponential", domain=wide)["domain"]["status"] == "wrong"


def test_a_wrong_evidence_is_found_when_every_formula_is_right(monkeypatch):
    first, *rest = symgbic.build("poisson").MODEL.terms

    def of_prior(*hyper):
        a, *coefficients = first.of_prior(*hyper)
        return a, *(c * (1 + 1e-6) for c in coefficients)

    terms = (dataclasses.replace(first, of_prior=of_prior), *rest)
    rows = verdicts(monkeypatch, "poisson", terms=terms)
    assert [name for name, row in rows.items() if row["status"] != "ok"] == ["evidence"]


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
