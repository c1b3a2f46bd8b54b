"""GBIC, Laplace and BIC against the paper's equations by hand, where θ has several components."""

import numpy as np
import pytest

import symgbic
from tests.oracle.criteria import criteria


def assert_by_hand(family, y, group, **fixed):
    """Under a uniform hyperprior on a box around (α̂, β̂), whose sides are a tenth of each."""

    def log_density(*hyper):
        return -np.log(np.abs(hyper) / 10).sum()

    expected = criteria(family, y, group, {}, log_density)
    model, hyper = symgbic.build(family, **fixed), [*expected["alpha_hat"], expected["beta_hat"]]
    names = [*(f"alpha{j}" for j in range(1, len(hyper))), "beta"]
    box = {name: (x - abs(x) / 20, x + abs(x) / 20) for name, x in zip(names, hyper, strict=True)}
    result = model.evidence(model.summarize(y, group), model.Uniform(**box))
    for field, value in expected.items():
        assert getattr(result, field) == pytest.approx(value, abs=1e-6), field


@pytest.mark.parametrize("classes", [3, 4])
@pytest.mark.parametrize("boundary", [False, True])
def test_multinomial(classes, boundary):
    """Rows, trials and groups all differ in number, so no penalty can count the wrong ones."""
    rng, group = np.random.default_rng(classes), np.repeat(range(7), [1, 2, 3, 1, 4, 2, 5])
    shares = rng.dirichlet(np.arange(4, 4 + classes), 7)
    y = 1 + rng.multinomial(rng.integers(5, 60, len(group)), shares[group])
    if boundary:
        y[group == 1, 0] = y[group == 3, -1] = 0
    assert_by_hand("multinomial", y, group, **({"d": classes} if classes != 3 else {}))


@pytest.mark.parametrize("unit", [1, 0.02])
def test_normal_with_unknown_mean_and_variance(unit):
    rng, group = np.random.default_rng(0), np.repeat(range(6), [4, 9, 30, 12, 7, 55])
    y = unit * rng.normal(rng.normal(3, 1, 6)[group], rng.uniform(0.5, 2, 6)[group])
    assert_by_hand("normal_mean_variance", y, group)
