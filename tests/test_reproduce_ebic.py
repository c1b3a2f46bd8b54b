"""The reruns of the simulations of Bayarri et al. (2007)."""

import numpy as np
import pytest
import statsmodels.api as sm

import symgbic
from reproduce import ebic
from reproduce.ebic import group_means, regression


@pytest.mark.parametrize("cell", [c for c in group_means.PRINTED if c[0] in ("null", "spike")])
def test_table_1_agrees_within_monte_carlo_error(cell):
    reruns = group_means.differences(*cell)[:-1]
    for (mean, sd), rerun in zip(group_means.PRINTED[cell], reruns, strict=True):
        spread, squares = np.sqrt(1 / 500 + 1 / len(rerun)), np.square(rerun - rerun.mean())
        assert rerun.mean() == pytest.approx(mean, abs=3 * sd * spread)
        assert rerun.var() == pytest.approx(sd**2, abs=3 * squares.std() * spread)


def test_the_regressions_are_scored_as_single_fits_are():
    x, y = regression.simulate(3, 0.5, 20, 2)
    small, large = (sm.OLS(y[1], x[1, :, :k]).fit() for k in (2, 8))
    one, other = symgbic.ebic(small), symgbic.ebic(large)
    expected = small.bic - large.bic, other.ebic - one.ebic, other.ebic_star - one.ebic_star
    found = regression.criteria(x, y) - regression.criteria(x[..., :2], y)
    assert found[:, 1] == pytest.approx(expected)


def test_the_tables_are_printed_and_the_figures_drawn(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(regression, "REPLICATIONS", 2)
    monkeypatch.setattr(regression, "SUBSETS", regression.SUBSETS[::8])
    ebic.run(tmp_path)
    assert capsys.readouterr().out.count("###") == 2
    assert len(list(tmp_path.glob("*.png"))) == 4
