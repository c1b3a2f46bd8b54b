"""The signed correction, and the verdict on GBIC."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

import symgbic
from benchmarks.workloads import TRUTHS
from tests.support import data_file, run, run_json

LABELS = ["A", "B", "C.1", "C.2", "D.1", "D.2", "E", "F", "G"]


def log_mass(name, hyper):
    """−log C, written out by hand."""
    *alpha, beta = hyper
    if name == "poisson":
        return special.gammaln(alpha[0]) - alpha[0] * np.log(beta)
    if name == "exponential":
        return special.gammaln(beta + 1) - (beta + 1) * np.log(alpha[0])
    return special.gammaln([*alpha, beta - sum(alpha)]).sum() - special.gammaln(beta)


def left_after_correction(model, name, mean, hyper, r):
    """log(I / Î) − c / r for one group."""
    k, theta = len(mean), np.atleast_1d(model.mle(mean if len(mean) > 1 else mean[0]))
    point, totals = (theta if k > 1 else theta[0]), r * np.append(mean, 1)
    variance = -np.atleast_2d(model.dA(point, 2))
    peak = (hyper + totals) @ np.append(theta, model.A(point))
    laplace = peak + k / 2 * np.log(2 * np.pi / r) - np.linalg.slogdet(variance)[1] / 2
    exact = (
        log_mass(name, hyper + totals)
        if name
        else -model.log_C((hyper + totals)[:-1], hyper[-1] + r)
    )
    return exact - laplace - model.signed_correction(model.MODEL, theta[:, None], hyper)[0] / r


@pytest.mark.parametrize(
    ("name", "mean", "hyper"),
    [
        ("bernoulli", [0.3], [2, 5]),
        ("poisson", [1.5], [4, 2]),
        ("exponential", [2.0], [4, 3]),
        ("multinomial", [0.2, 0.5], [1, 3, 7]),
        ("gamma", [0.2, 1.5], [0.5, 6, 3]),
    ],
)
def test_the_error_left_falls_as_the_square(name, mean, hyper):
    model, by_hand = symgbic.build(name), name if name != "gamma" else None
    left = [
        left_after_correction(model, by_hand, mean, np.array(hyper, float), r)
        for r in (1000, 2000, 4000)
    ]
    assert np.divide(left[:-1], left[1:]) == pytest.approx([4, 4], rel=0.02)


@given(st.floats(0.1, 30), st.floats(0.1, 9), st.floats(0.1, 9))
def test_the_poisson_correction_has_its_known_form(mean, alpha, beta):
    model, g = symgbic.build("poisson"), alpha - beta * mean
    found = model.signed_correction(model.MODEL, np.log([[mean]]), np.array([alpha, beta]))
    assert found[0] == pytest.approx((g * g - g + 1 / 6) / (2 * mean) - beta / 2, abs=1e-9)


def simulate(name, p, r, alpha=None, beta=None, null=False, seed=0):
    rng, model, box = np.random.default_rng(seed), symgbic.build(name), TRUTHS[name][2]
    alpha, beta = alpha or TRUTHS[name][0], beta or TRUTHS[name][1]
    group = np.repeat(np.arange(p), r)
    if name == "bernoulli":
        draw, means = lambda m: rng.binomial(1, m), rng.beta(alpha, beta - alpha, p)
    elif name == "poisson":
        draw, means = rng.poisson, rng.gamma(alpha, 1 / beta, p)
    else:
        draw, means = rng.exponential, alpha / rng.gamma(beta + 1, 1, p)
    y = draw((np.full(p, alpha / beta) if null else means)[group])
    return model, model.summarize(y, group), model.Uniform(alpha=box.alpha, beta=box.beta)


@pytest.mark.parametrize("name", TRUTHS)
@pytest.mark.parametrize("default", [True, False])
def test_the_papers_sizes_are_trusted(name, default):
    model, groups, box = simulate(name, 50, 200)
    found = model.check(groups, "shrinkage" if default else box)
    assert found.trusted
    assert found.first_stage_error == pytest.approx(found.actual_first_stage_error, abs=0.05)
    assert abs(found.gbic - found.exact) < 6
    assert found.corrected_laplace == found.laplace - found.first_stage_error
    assert list(found.assumptions) == LABELS
    # The orders say nothing at this size.
    assert found.assumptions["G"]["strained"]


@pytest.mark.parametrize(
    ("name", "settings", "reason"),
    [
        ("exponential", {"p": 1000, "r": 10}, "first stage"),
        ("exponential", {"p": 20_000, "r": 50}, "first stage"),
        ("bernoulli", {"p": 1000, "r": 5}, "boundary"),
        ("poisson", {"p": 1000, "r": 5, "alpha": 1, "beta": 5}, "boundary"),
        ("bernoulli", {"p": 50, "r": 200, "null": True}, "first stage"),
        ("poisson", {"p": 50, "r": 200, "alpha": 100, "beta": 1}, "outside"),
        ("bernoulli", {"p": 1000, "r": 200, "alpha": 20, "beta": 40}, "outside"),
        ("bernoulli", {"p": 1000, "r": np.arange(1000) // 2 + 2}, "boundary"),
    ],
)
def test_each_failing_regime_is_rejected(name, settings, reason):
    model, groups, box = simulate(name, **settings)
    found = model.check(groups, box)
    assert not found.trusted
    assert reason in " ".join(found.reasons)
    json.dumps(found.as_dict(), allow_nan=False)


def test_underdispersed_normal_means_are_rejected():
    model = symgbic.build("normal")
    means = np.random.default_rng(0).normal(0, 0.05**0.5, 1000)
    found = model.check(model.summarize(means, sigma=0.1**0.5), "zellner-siow", null=0)
    assert found.gbic - found.exact > 100
    assert not found.trusted


def test_the_distance_to_a_box_is_in_posterior_standard_deviations():
    model, groups, box = simulate("poisson", 50, 200)
    found = model.check(groups, box)
    a, b = found.alpha_hat, found.beta_hat
    information = [[special.polygamma(1, a), -1 / b], [-1 / b, a / b**2]]
    spread = np.sqrt(np.diag(np.linalg.inv(information)) / 50)
    gaps = np.abs(np.array(list(box.bounds.values())) - [[a], [b]])
    assert found.edge_distance == pytest.approx((gaps / spread[:, None]).min(), rel=1e-3)


def test_the_unit_of_exposure_changes_nothing():
    model, rng = symgbic.build("poisson"), np.random.default_rng(1)
    group, hours = np.repeat(np.arange(8), 30), rng.uniform(1, 3, 240)
    y = rng.poisson(hours * rng.gamma(4, 1, 8)[group])
    one, other = (model.check(model.summarize(y, group, exposure=hours * u)) for u in (1, 1e4))
    assert one.first_stage_error == pytest.approx(other.first_stage_error)
    assert one.orders == pytest.approx(other.orders)


def test_the_command_names_the_groups_that_strain(tmp_path):
    rows = [f"{name},{y}" for name, y in zip("aabbccdd", (0, 0, 3, 5, 9, 12, 1, 4), strict=True)]
    arguments = data_file(tmp_path, "ward,y", *rows), "--family=poisson", "--y=y", "--group=ward"
    fields = run_json("check", *arguments)
    assert fields["assumptions"]["A"]["groups"] == fields["boundary_labels"] == ["a"]
    assert not fields["trusted"]
    assert "1 group: a" in run("check", *arguments, "--details")[1]


@pytest.mark.parametrize("values", [(2, 2, 2), (0, 0, 1), (4,)])
def test_data_without_a_solution_get_a_reason(tmp_path, values):
    arguments = data_file(tmp_path, "y", *values), "--family=poisson", "--y=y"
    fields = run_json("check", *arguments)
    assert fields["first_stage_error"] is None
    assert "GBIC is undefined" in fields["reasons"][-1]
    assert "does not exist" in run("check", *arguments, "--details")[1]


def test_several_parameters_get_the_correction_and_no_theorem():
    model, rng = symgbic.build("multinomial"), np.random.default_rng(0)
    found = model.check(model.summarize(rng.multinomial(2000, rng.dirichlet([3, 4, 5], 30))))
    assert found.trusted
    assert found.first_stage_error == pytest.approx(found.actual_first_stage_error, abs=0.003)
    assert found.assumptions["B"]["strained"] is None
