"""The default hyperprior with several parameters, against quadrature that shares no code."""

import numpy as np
import pytest
from scipy import special

import symgbic
from symgbic.engine.integrate.nodes import grid_points, trapezoid_axes
from symgbic.engine.integrate.surrogate import hermite_knots
from symgbic.spec import catalogue
from tests.cases import Case
from tests.oracle import any_family, two_parameters
from tests.sweep import draw

SEVERAL = (
    "beta", "categorical", "gamma", "inverse_gamma_shape_scale", "inverse_gaussian",
    "multinomial", "multivariate_normal", "von_mises",
)  # fmt: skip
#: These have three parameters, or are not steep.
FEWER_DIGITS = "conway_maxwell_poisson", "dirichlet", "truncated_normal", "von_mises_fisher"


@np.errstate(all="ignore")
def six_groups(name):
    case, rng = Case(catalogue.locate(name)), np.random.default_rng(1)
    samples = [case.book.sample(case.thetas[j % 3], 4 + j % 3, rng) for j in range(6)]
    return case, samples, case.module.evidence(case.summarize(samples))


@pytest.mark.sliced(name={"dirichlet"})
@pytest.mark.parametrize("name", SEVERAL + FEWER_DIGITS)
def test_exact_matches_brute_force(name):
    case, samples, result = six_groups(name)
    expected = any_family.log_evidence(case.book, samples, case.module.MODEL.dirichlet)
    assert result.exact_error < (1e-3 if name in FEWER_DIGITS else 1e-6)
    assert result.exact == pytest.approx(expected, abs=max(result.exact_error, 1e-6))


@pytest.mark.long
@pytest.mark.parametrize("name", ["normal_mean_variance", "lognormal_mean_variance"])
def test_a_normal_s_funnel_matches_integrals_by_hand(name):
    _, samples, result = six_groups(name)
    rows = [np.log(y[0]) if name.startswith("log") else y[0] for y in samples]
    expected = two_parameters.log_evidence(two_parameters.NormalMeanVariance(), rows, "half-cauchy")
    expected -= np.hstack(rows).sum() * name.startswith("log")
    assert result.exact == pytest.approx(expected, abs=1e-6)


@pytest.mark.sliced(name={"gamma"})
@pytest.mark.parametrize("name", ["beta", "gamma", "von_mises"])
def test_the_shortcuts_for_many_groups_change_nothing(name, monkeypatch):
    case = Case(catalogue.locate(name))
    with np.errstate(all="ignore"):
        groups = case.summarize(draw(case, 24, "mild", np.random.default_rng(2)))
    fast = case.module.evidence(groups)
    monkeypatch.setitem(case.module._MOST_DEGREES, 2, 0)
    monkeypatch.setattr(case.module, "_MANY_ROWS", np.inf)
    assert fast.exact == pytest.approx(case.module.evidence(groups).exact, abs=fast.exact_error)


@pytest.mark.parametrize(("shape", "degree"), [(4.0, 8), (30.0, 6), (1000.0, 4)])
def test_a_surrogate_s_error_covers_the_truth(shape, degree):
    """Two log-gamma variables, turned so that the density is no product."""
    turn = np.array([[0.8, 0.6], [-0.6, 0.8]]) / np.sqrt(shape)
    knots, axes = hermite_knots(2, degree), trapezoid_axes(np.full(2, 0.3), np.full((2, 2), 8.0))
    x = turn @ knots.points
    heights, error = knots.fit((shape * (x - np.exp(x))).sum(0)).on_grid(axes)
    expected = 2 * (special.gammaln(shape) - (shape - 0.5) * np.log(shape))
    found = special.logsumexp(heights + grid_points(axes)[1].ravel())
    assert abs(found - expected) < error < 1e-3


def test_one_polynomial_for_many_groups_agrees_with_the_slices(monkeypatch):
    rng, group = np.random.default_rng(0), np.repeat(np.arange(1500), 10)
    model = symgbic.build("normal_mean_variance")
    y = rng.normal(rng.normal(size=1500)[group], rng.lognormal(0, 0.4, 1500)[group])
    groups = model.summarize(y, group)
    fast, spread = model.evidence(groups), model.posterior(groups).spread
    assert fast.integral.pieces[0][1].integrand.__qualname__.startswith("by_surrogate")
    monkeypatch.setattr(model.OverSpread, "fits_whole", False)
    assert fast.exact == pytest.approx(model.evidence(groups).exact, abs=3e-7)
    assert spread == pytest.approx(model.posterior(groups).spread, rel=1e-3)


@pytest.mark.parametrize("family", ["exponential", "geometric"])
@pytest.mark.parametrize("p", [8, 30])
def test_one_grid_serves_a_scale_whose_groups_differ(family, p):
    """It follows the centre as that runs off, and agrees with the general rule."""
    module, rng, group = symgbic.build(family), np.random.default_rng(p), np.arange(p).repeat(30)
    y = np.ceil(rng.exponential(rng.lognormal(2, 0.5, p)[group]))
    result = module.evidence(module.summarize(y, group))
    data, prior = result.data, result.prior
    with np.errstate(all="ignore"):
        assert module._on_one_grid(data, prior) is not None
        marginal, estimate = module.ClosedMarginal(data), module.moment_estimate(data)
        general = module._over_charts(marginal, data, prior, estimate)
    assert result.exact == pytest.approx(general.value, abs=3e-7)
