"""One suite over every family: the catalogue's, and those in tests/families that it lacks."""

from functools import partial

import numpy as np
import pytest

import symgbic
from symgbic.spec import catalogue
from tests.cases import FILES, Case

SLOW_TO_DERIVE = {
    "generalized_inverse_gaussian",
    "left_truncated_gamma",
    "normal_inverse_gaussian",
    "aradhana",
    "conway_maxwell_poisson",
    "fisher_noncentral_hypergeometric",
    "hyper_poisson",
    "sujatha",
    "truncated_normal",
    "truncated_normal_mean",
    "von_mises_fisher",
    "watson",
}
NOT_STEEP = "conway_maxwell_poisson", "truncated_normal"

pytestmark = [
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
    pytest.mark.sliced(case=[x for x in FILES if x.stem not in SLOW_TO_DERIVE]),
]


@pytest.fixture(
    scope="module",
    params=FILES,
    ids=lambda path: path.stem,
)
def case(request):
    with np.errstate(all="ignore"):
        return Case(request.param)


def test_the_catalogue_describes_each_family():
    assert len(catalogue.names()) >= 40
    assert all(entry["description"] for entry in catalogue.entries())


def test_the_density_normalises_and_has_the_moments_that_A_gives(case):
    for theta in case.thetas:
        total, mean, covariance = case.book.moments(theta)
        assert total == pytest.approx(1, abs=1e-7)
        at = case.public(theta)
        assert case.module.A(at) == pytest.approx(case.book.A(theta), rel=1e-12, abs=1e-12)
        assert -np.ravel(case.module.dA(at, 1)) == pytest.approx(mean, rel=1e-6, abs=1e-7)
        curvature = -np.ravel(case.module.dA(at, 2))
        assert curvature == pytest.approx(covariance.ravel(), rel=1e-6, abs=1e-7)


def test_the_mle_inverts_the_mean(case):
    for u in np.random.default_rng(1).uniform(-2.5, 2.5, (20, case.k)):
        theta = case.public(case.book.theta(u)[0])
        assert case.module.mle(-case.module.dA(theta, 1)) == pytest.approx(theta, rel=1e-8)


def test_log_C_matches_quadrature(case):
    for theta, observations in zip(case.thetas, (6, 15, 70), strict=True):
        hyper = case.hyper(theta, observations)
        found = case.module.log_C(case.public(hyper[:-1]), hyper[-1])
        assert found == pytest.approx(-case.book.log_mass(hyper[:, None])[0], abs=1e-7)


def test_the_exact_evidence_matches_quadrature(case):
    samples, theta = case.samples(), case.thetas[0]
    hyper, (_, mean, covariance) = case.hyper(theta, 8), case.book.moments(theta)
    # The box must stay where the prior is proper, and is smaller where its rule is coarser.
    spread = np.sqrt(np.diag(covariance))
    half = np.append(spread, min(1, *spread / np.abs(mean))) * (0.8 if case.k == 1 else 0.2)
    box = list(zip(hyper - half, hyper + half, strict=True))
    hyperprior = case.module.Uniform(
        **dict(zip(case.module.MODEL.hyperparameters, box, strict=True))
    )
    result = case.module.evidence(case.summarize(samples), hyperprior, null=case.public(theta))
    expected = case.book.log_evidence(samples, box, order={1: 14, 2: 5, 3: 3}[case.k])
    assert result.exact == pytest.approx(expected, abs=1e-6 + result.exact_error * (case.k > 2))
    assert result.null == pytest.approx(case.book.log_density(np.hstack(samples), theta).sum())


def test_the_default_hyperprior_matches_quadrature(case):
    if case.k > 1:
        pytest.skip("a product rule over the centre as well is too slow")
    assert_default_evidence(case, case.samples())


def unit_of(case, samples, theta=None):
    """The size that gives the link a variance of 1, at θ or else at the overall mean."""
    module, book = case.module, case.book
    if case.k == 1 and module.MODEL.mean_range is not None:
        if theta is None:
            theta = module.mle(book.psi(np.hstack(samples)).mean() / book.size)
        (low, high), mean = module.MODEL.mean_range, -module.dA(theta, 1)
        return -module.dA(theta, 2) * (1 / (mean - low) + 1 / (high - mean)) ** 2
    # Counts with a total are so many observations.
    counted = book.family.discrete and book.family.observation.total is not None
    return np.full(np.shape(theta), 1 if counted else book.size)


def assert_default_evidence(case, samples):
    module = case.module
    unit = partial(unit_of, case, samples)
    expected = case.book.log_default_evidence(samples, module.A, lambda at: -module.dA(at, 1), unit)
    assert module.evidence(case.summarize(samples)).exact == pytest.approx(expected, abs=1e-6)


def test_every_field_has_a_value_or_a_reason_by_default(case):
    samples = case.samples()
    result = case.module.evidence(case.summarize(samples))
    fields = result.as_dict()
    for name in result.FIELDS:
        assert name in result.notes if fields[name] is None else np.isfinite(fields[name]).all()

    y, book = np.hstack(samples), case.book
    totals = np.append(book.psi(y).sum(1), book.size * y.shape[1])[:, None]
    prior = totals / totals[-1] * unit_of(case, samples)
    # So weak a prior reaches tails where the file's A cancels.
    A = case.module.MODEL.A if case.k == 1 else None
    with np.errstate(all="ignore"):
        weak = book.log_mass(prior, A, 200 if case.k == 2 else None)
        pooled = book.log_h(y).sum() + book.log_mass(prior + totals, A) - weak
    if case.module.MODEL.name in NOT_STEEP and result.exact_error >= 1e-6:
        assert abs(result.pooled - pooled[0]) < result.exact_error < 0.05
        pytest.xfail("a wall of the domain costs it digits")
    assert result.pooled == pytest.approx(pooled[0], abs=1e-6)
    assert result.exact_error < (1e-6 if case.k < 3 else 1e-2)


@pytest.mark.parametrize("name", ["log_series", "zero_truncated_poisson", "zeta"])
@pytest.mark.parametrize("last", [(2, 1, 1), (2, 3, 2)])
@pytest.mark.sliced(every=4)
def test_counts_that_are_nearly_all_the_least(name, last):
    """The hyperprior then reaches centres where α and β differ only by rounding."""
    case = Case(catalogue.locate(name))
    assert_default_evidence(case, np.split(np.array([[1.0] * 22 + [*last]]), [5, 13], axis=1))


def test_a_beta_function_that_underflows():
    assert symgbic.build("bernoulli").log_C(494, 494 + 590) == pytest.approx(748.99299787, abs=1e-8)


@pytest.mark.parametrize(
    ("name", "y", "phrase"),
    [
        ("poisson", 1.6, "1.6 at row 2.*y >= 0"),
        ("poisson", -1, "-1 at row 2.*y >= 0"),
        ("poisson", np.nan, "missing at row 2.*Fill it in"),
        ("bernoulli", 2, "2 at row 2.*y <= 1"),
    ],
)
def test_a_value_outside_the_support_is_named(name, y, phrase):
    with pytest.raises(ValueError, match=f"y is {phrase}"):
        symgbic.build(name).summarize([1, y])
