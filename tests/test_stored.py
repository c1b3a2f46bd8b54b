"""Summaries that an earlier release pickled."""

import pickle

import numpy as np
import pytest

import symgbic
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
