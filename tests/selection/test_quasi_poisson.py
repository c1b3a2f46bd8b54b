"""Subsets of Poisson regressors, where the counts may vary too much."""

import numpy as np
import pytest
import statsmodels.api as sm

import symgbic


def test_variable_counts_get_the_quasi_likelihoods_bic():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(150, 3)), rng.negative_binomial(1, 0.05, 150)
    data = {"y": y, **dict(zip("abc", x.T, strict=True))}
    found = symgbic.select(data, "y", model="poisson", criterion="bic")
    full = sm.GLM(y, sm.add_constant(x), sm.families.Poisson()).fit()
    phi = full.pearson_chi2 / full.df_resid
    assert found.dispersion == pytest.approx(phi)
    (whole,) = (model for model in found.models if len(model.terms) == 3)
    assert whole.value == pytest.approx(2 * full.llf / phi - 4 * np.log(150))
    ranking = symgbic.select(data, "y", model="poisson")
    assert ranking.best.terms == []
    assert "quasi-likelihood" in str(ranking)


@pytest.mark.parametrize(("rows", "level"), [(20, 2), (200, -2), (200, 4)])
def test_poisson_counts_are_left_alone(rows, level):
    rng = np.random.default_rng(0)
    for x in rng.normal(size=(30, rows)):
        data = {"y": rng.poisson(np.exp(level + x)), "x": x}
        assert symgbic.select(data, "y", model="poisson").dispersion is None
