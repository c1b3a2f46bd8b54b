"""Summaries and values from an earlier release."""

import json
import pickle

import numpy as np
import pytest

import symgbic
from symgbic.spec import catalogue
from tests.cases import Case
from tests.support import ROOT

#: The rows that commit ed3c07b summarised.
Y, GROUP = np.array([3, 1, 4, 1, 5, 9, 2, 6, 5, 13, 8, 9]), np.repeat(list("abc"), 4)


@pytest.mark.parametrize("name", ["poisson", "normal", "lognormal_mean_variance"])
def test_format_1_summary_serves_every_verb(name):
    stored = pickle.loads((ROOT / "tests" / "stored" / "format_1.pickle").read_bytes())[name]
    module = symgbic.build(name)
    fresh = module.summarize(Y, GROUP)
    assert stored.labels.tolist() == list("abc")
    for ours, theirs in (
        (stored, fresh),
        (stored + fresh, fresh + fresh),
        (fresh + stored, fresh + fresh),
    ):
        expected = module.evidence(theirs).log_bf_pooled
        assert module.evidence(ours).log_bf_pooled == pytest.approx(expected, abs=1e-6)
    if name == "poisson":
        medians = [module.posterior(each).groups["median"] for each in (stored, fresh)]
        assert medians[0] == pytest.approx(medians[1])


@pytest.mark.sliced(name={*catalogue.names()} - {"log_series"})
@pytest.mark.parametrize("name", catalogue.names())
def test_shrinkage_keeps_its_values(name):
    """They were recorded at commit 52d2878."""
    stored = json.loads((ROOT / "tests" / "stored" / "shrinkage.json").read_text("utf-8"))
    if name not in stored or (case := Case(catalogue.locate(name))).k > 1:
        pytest.skip("the catalogue's own tests hold these against quadrature")
    result, expected = (
        case.module.evidence(case.summarize(case.samples()), "shrinkage"),
        stored[name],
    )
    within = expected.pop("exact_error") + result.exact_error + 1e-8
    assert {field: getattr(result, field) for field in expected} == pytest.approx(
        expected, abs=within
    )
