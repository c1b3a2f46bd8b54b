"""A slice of tools/shapes.py."""

import numpy as np

from tools.shapes import gamma_gap, right_choices


def test_the_prior_for_shapes_does_not_decide_between_families():
    assert np.median(np.abs([gamma_gap(seed, "pooled") for seed in range(12)])) < 1
    ours, theirs = np.mean([right_choices(seed, "pooled") for seed in range(20)], axis=0)
    assert theirs - ours <= 0.1 + 1e-9
