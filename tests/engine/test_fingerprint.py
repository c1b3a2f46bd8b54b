"""A summary's fingerprint depends on the values of y alone."""

import numpy as np
import pytest

import symgbic


@pytest.mark.parametrize("name", ["poisson", "exponential", "normal"])
def test_the_fingerprint_is_the_same_for_any_family_grouping_order_or_split(name):
    rng = np.random.default_rng(0)
    y, group, weights = rng.integers([[1], [0], [0]], [[9], [5], [4]], (3, 40_000))
    model, known = symgbic.build(name), {"sigma": 2} if name == "normal" else {}
    rows = rng.permutation(np.repeat(y, weights))
    halves = [
        model.summarize(y[part], group[part], weights=weights[part], **known)
        for part in (slice(100), slice(100, None))
    ]
    for groups in (sum(halves), model.summarize(rows, **known)):
        assert groups.fingerprint.tolist() == [[len(rows)], [rows.sum()], [rows @ rows]]
