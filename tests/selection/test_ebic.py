"""The criterion against quadrature, and the examples of Bayarri et al. (2007)."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, optimize, special, stats

import symgbic


def one_mean(estimate, d, n):
    """The estimate is the datum, so EBIC is exactly twice its log marginal density."""
    loglik = stats.norm.logpdf(0, scale=d**0.5)
    return symgbic.ebic(loglik=loglik, estimate=[estimate], information=[[1 / d]], sample_sizes=n)


@settings(max_examples=15)
@given(st.floats(-30, 30), st.floats(0.01, 10), st.floats(1.1, 1e4))
def test_the_closed_form_is_the_integral_under_the_robust_prior(z, d, n):
    nodes, weights = special.roots_legendre(600)
    xi = (z + 10 * nodes) * d**0.5
    density = stats.norm.pdf(10 * nodes) * symgbic.robust_prior(xi, n * d, d)
    expected = np.log(10 * weights @ density)
    assert one_mean(z * d**0.5, d, n).log_marginal == pytest.approx(expected, abs=1e-9)


def test_the_robust_prior_is_a_density_close_to_the_cauchy():
    assert integrate.quad(symgbic.robust_prior, 0, np.inf, args=(50, 1))[0] == pytest.approx(0.5)
    xi = np.append(0, np.geomspace(0.01, 1e8, 50))
    ratio = symgbic.robust_prior(xi, 1e4, 1) / stats.cauchy.pdf(xi, scale=100)
    assert 0.84 < ratio.min() < ratio.max() < 1.26


@settings(max_examples=15)
@given(st.floats(0, 40), st.floats(1, 300))
def test_ebic_star_is_the_best_scale_above_unit_information(z, n):
    best = optimize.minimize_scalar(
        lambda x: -one_mean(z, 1, n * np.exp(x)).ebic, bounds=(0, 12), options={"xatol": 1e-9}
    )
    found = one_mean(z, 1, n)
    assert found.ebic_star == pytest.approx(-best.fun, abs=1e-6)
    assert -0.09 < found.ebic_star_approximate - found.ebic_star < 0.09


def sizes(cases, **more):
    total = cases.sum(0)
    found = symgbic.ebic(
        loglik=0, estimate=np.ones(len(total)), information=total, case_information=cases, **more
    )
    return [row["sample_size"] for row in found.table]


def test_group_means_have_r_each_and_the_variance_has_all():
    p, r = 5, 7
    cases = np.column_stack([np.repeat(np.eye(p), r, 0), np.full(p * r, 0.5)])
    assert sizes(cases) == pytest.approx([r] * p + [p * r])
    vectors = cases.reshape(p, r, -1).sum(0)
    assert sizes(vectors) == pytest.approx([r] * (p + 1))


def test_random_effects_have_the_number_of_groups():
    # The parameters are the mean, log τ² and log σ², with τ = σ = 1.
    p, r, total = 12, 4, 1 + 1 / 4
    slopes = np.array([0, 1, 1 / r]) / total
    one = np.outer(slopes, slopes) / 2 + np.diag([1 / total, 0, (r - 1) / 2])
    assert sizes(np.tile(one, (p, 1, 1))) == pytest.approx([p] * 3)


def test_an_orthogonal_anova_has_n():
    design = np.array(np.meshgrid(*[[-1, 1]] * 4)).reshape(4, -1).T
    assert sizes(design[:, :, None] * design[:, None]) == pytest.approx([16] * 4)


def test_half_of_a_cox_mixture_is_worthless():
    assert sizes(np.tile([[1], [1e-3]], (500, 1))) == pytest.approx([501], abs=0.01)


def test_a_covariate_has_a_third_of_n_wherever_its_origin_is():
    x = np.random.default_rng(0).normal(size=20_000)
    rows = np.column_stack([np.ones_like(x), x + 10])
    found = sizes(rows[:, :, None] * rows[:, None], common=[0])
    assert found == pytest.approx([len(x) / stats.kurtosis(x, fisher=False)])
    assert found == pytest.approx([len(x) / 3], rel=0.05)


def stone(means, r):
    model = symgbic.build("normal")
    group = np.repeat(np.arange(len(means)), r)
    return model.evidence(model.summarize(means[group], group, sigma=1), null=0)


def test_stones_example():
    r, means = 3, np.random.default_rng(0).normal(0, 1.5, 20)
    square = r * means**2
    plain = (square - 2 * np.log(square / -np.expm1(-square / (r + 1))) + np.log((r + 1) / 2)).sum()
    star = (square - np.log(np.where(square <= r + 1, 3 * square + 2 * r + 2, 5 * square))).sum()
    found = symgbic.ebic(
        loglik=square.sum() / 2, estimate=means, information=r * np.eye(20), sample_sizes=r
    )
    assert (found.ebic, found.ebic_star_approximate) == pytest.approx((plain, star))
    grouped = stone(means, r)
    assert 2 * grouped.ebic_log_bf == pytest.approx(plain)
    assert grouped.ebic_star - 2 * grouped.null == pytest.approx(found.ebic_star)


@pytest.mark.parametrize("r", [2, 10])
def test_the_thresholds_of_theorem_1(r):
    rng, threshold = np.random.default_rng(r), np.log(2 * (1 + r))
    for V, sign in (0, -1), (0.98 * (threshold - 1) / r, -1), (1.02 * (threshold + 1) / r, 1):
        for effects in np.ones(20_000), rng.normal(size=20_000):
            result = stone(V**0.5 * effects + rng.normal(size=20_000) / r**0.5, r)
            assert sign * result.ebic_log_bf > 100
            assert sign * (result.ebic_star - 2 * result.null) > 200


def test_two_groups_are_one_contrast_beside_a_common_intercept():
    y, group = np.array([3, 5, 4, 9, 12, 8, 10, 7]), np.array([0, 0, 0, 1, 1, 1, 1, 1])
    model, means = symgbic.build("poisson"), np.array([4, 9.2])
    rows = np.column_stack([np.ones(8), group])
    cases = means[group, None, None] * rows[:, :, None] * rows[:, None]
    expected = symgbic.ebic(
        loglik=stats.poisson.logpmf(y, means[group]).sum(),
        estimate={"base": np.log(4), "step": np.log(9.2 / 4)},
        information=cases.sum(0),
        case_information=cases,
        common="base",
    )
    found = model.evidence(model.summarize(y, group))
    assert (found.ebic, found.ebic_star) == pytest.approx((expected.ebic, expected.ebic_star))


def test_groups_with_two_parameters_match_the_whole_matrix():
    model, counts = symgbic.build("multinomial"), np.array([[5, 2, 9], [20, 11, 3], [4, 4, 6]])
    shares, n = counts / counts.sum(1, keepdims=True), counts.sum(1)
    information = np.zeros((6, 6))
    for i, share in enumerate(shares[:, :2]):
        information[2 * i : 2 * i + 2, 2 * i : 2 * i + 2] = n[i] * (
            np.diag(share) - np.outer(share, share)
        )
    expected = symgbic.ebic(
        loglik=stats.multinomial.logpmf(counts, n, shares).sum(),
        estimate=np.log(shares[:, :2] / shares[:, 2:]).ravel(),
        information=information,
        sample_sizes=np.repeat(n, 2),
    )
    assert model.evidence(model.summarize(counts), null=[0, 0]).ebic == pytest.approx(expected.ebic)
    forward, backward = (model.evidence(model.summarize(y)).ebic for y in (counts, counts[::-1]))
    assert forward == pytest.approx(backward)


def test_a_boundary_group_leaves_no_ebic():
    model = symgbic.build("poisson")
    result = model.evidence(model.summarize([0, 3, 8]))
    assert result.ebic is None
    assert "boundary" in result.notes["ebic"]


def test_only_the_eigenvectors_depend_on_units():
    rng = np.random.default_rng(0)
    x, beta, unit = (
        rng.normal(size=(60, 4)) + 1,
        np.array([3, 0, 1, 0.1]),
        np.array([1, 1e3, 1, 1e-3]),
    )
    for whitening, moves in ("symmetric", False), ("eigenvectors", True):
        one, other = (
            symgbic.ebic(
                loglik=0,
                estimate=beta / u,
                information=(x * u).T @ (x * u),
                sample_sizes=60,
                whitening=whitening,
            ).ebic
            for u in (1, unit)
        )
        assert (abs(one - other) > 1e-9) == moves


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"information": [[1, 1], [1, 1]]}, "singular"),
        ({"information": [[-1, 0], [0, -1]]}, "minus the Hessian"),
        ({"information": [[1, 0.5], [0, 1]]}, "not symmetric"),
        ({"information": np.eye(3)}, "shape"),
        ({"sample_sizes": [5, 0.5]}, "1 or more"),
        ({"sample_sizes": [5, 5, 5]}, "each of the 2"),
        ({"sample_sizes": None}, "either"),
        ({"loglik": np.nan}, "converged"),
        ({"common": [2]}, "positions"),
        ({"common": ["theta3"]}, "named"),
        ({"whitening": "eigen"}, "eigenvectors"),
    ],
)
def test_bad_input_is_named(change, words):
    good = {"loglik": 0, "estimate": [1, 2], "information": np.eye(2), "sample_sizes": 5}
    with pytest.raises(symgbic.InputError, match=words):
        symgbic.ebic(**good | change)


def test_a_model_with_only_common_parameters_is_laplaces_approximation():
    found = symgbic.ebic(loglik=-3, estimate=[1], information=[[4]], common=[0])
    assert found.log_marginal == pytest.approx(-3 + np.log(2 * np.pi / 4) / 2)
