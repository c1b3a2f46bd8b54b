"""A timing against a rival means something only if the rival gets the right answer."""

import numpy as np
import pytest

from benchmarks.laplace import exact
from benchmarks.rivals import numpy_dblquad, numpy_laplace
from benchmarks.workloads import TRUTHS, workload
from tests.oracle import log_evidence, uniform


@pytest.mark.parametrize("family", TRUTHS)
@pytest.mark.parametrize("equal_sizes", [True, False])
def test_laplace_is_near_the_exact_value(family, equal_sizes):
    data = workload(family, 300, equal_sizes, shuffled=True)
    truth = log_evidence(family, data.y, data.group, {}, uniform(data.box.alpha, data.box.beta))
    assert numpy_laplace(data) == pytest.approx(truth, abs=0.02)


@pytest.mark.parametrize("family", TRUTHS)
def test_null_groups_share_the_true_mean(family):
    data = workload(family, 50, equal_sizes=True, null=True)
    alpha, beta, _ = TRUTHS[family]
    assert np.bincount(data.group, data.y) / 200 == pytest.approx(alpha / beta, rel=0.3)
    assert np.isfinite(numpy_laplace(data))


@pytest.mark.parametrize("family", TRUTHS)
def test_dblquad_has_the_default_hyperprior(family):
    data = workload(family, 100, equal_sizes=False)
    assert numpy_dblquad(data) == pytest.approx(exact(data, default=True)().exact, abs=1e-4)
