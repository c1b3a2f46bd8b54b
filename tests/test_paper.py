"""Chakrabarti and Ghosh's Table 2, and the normal row of their Table 5."""

import numpy as np
import pytest

import symgbic

FIELDS = ("exact", "laplace", "gbic")
#: (p, r): BIC, log m₁, then `FIELDS` as printed.
PRINTED = {
    (10, 1000): (-14226.334, -28477.869, -14238.110, -14238.088, -14237.735),
    (25, 200): (-7280.659, -11616.155, -7302.068, -7302.061, -7301.840),
    (25, 500): (-17720.352, -52524.523, -17756.563, -17756.557, -17755.954),
    (50, 200): (-14247.653, -17095.678, -14261.908, -14261.909, -14261.676),
    (50, 2): (-125.445, -192.571, -165.322, -165.717, -165.506),
}
#: `FIELDS` to one more digit, from the closed forms and a one-dimensional quadrature.
RECOMPUTED = {
    (10, 1000): (-14238.1099, -14238.0879, -14237.7345),
    (25, 200): (-7302.0680, -7302.0600, -7301.8398),
    (25, 500): (-17756.5625, -17756.5565, -17755.9538),
    (50, 200): (-14261.9079, -14261.9087, -14261.6752),
    (50, 2): (-165.3218, -165.7174, -165.5058),
}


def data_with(p, r, bic, null):
    """Rows with this BIC and log m₁, which fix both sums of squares. The printed c_p is coarse."""
    between = 2 * (bic - null) + p * np.log(r)
    within = -2 * null - p * r * np.log(2 * np.pi) - between
    rng = np.random.default_rng(p + r)
    means, noise = rng.normal(size=(p, 1)), rng.normal(size=(p, r))
    noise -= noise.mean(axis=1, keepdims=True)
    y = means * np.sqrt(between / r / np.sum(means**2)) + noise * np.sqrt(within / np.sum(noise**2))
    return y.ravel(), np.repeat(np.arange(p), r)


@pytest.mark.parametrize(("p", "r"), PRINTED)
def test_normal_row(p, r):
    bic, null, *printed = PRINTED[p, r]
    normal = symgbic.build("normal")
    groups = normal.summarize(*data_with(p, r, bic, null), sigma=1)
    result = normal.evidence(groups, "zellner-siow", null=0)
    found = [getattr(result, field) for field in FIELDS]
    assert [result.bic, result.null] == pytest.approx([bic, null], abs=1e-8)
    assert found == pytest.approx(printed, abs=0.005)
    assert found == pytest.approx(RECOMPUTED[p, r], abs=1e-4)
