"""The test of a family's variance: right, quiet on the family's own data, and in the headline."""

import numpy as np
import pytest
from scipy import stats

import symgbic
from symgbic.study.dispersion import Scatter
from symgbic.tables.arrow import to_cells
from symgbic.tables.records import Labels


def dispersion(family, y, group, pieces=1, **columns):
    scatter, places = Scatter(symgbic.build(family)), []
    for rows in np.array_split(np.arange(len(y)), pieces):
        levels, codes = np.unique(group[rows], return_inverse=True)
        labels = Labels(codes, to_cells([*map(str, levels)]))
        scatter.add(y[rows], labels, {"weights": None} | {k: x[rows] for k, x in columns.items()})
        places.append(np.unique(group).searchsorted(levels))
    scatter.merge(places)
    return scatter.dispersion()


def poisson(rate, unevenness=0):
    def draw(rng, effect):
        exposure = rng.lognormal(0, unevenness, len(effect))
        return "poisson", rng.poisson(rate * effect * exposure), {"exposure": exposure}

    return draw


def binomial(most):
    def draw(rng, effect):
        trials = rng.integers(1, most + 1, len(effect))
        return "binomial", rng.binomial(trials, effect / (3 + effect)), {"trials": trials}

    return draw


def normal(rng, effect):
    sigma = rng.lognormal(0, 1, len(effect))
    return "normal", rng.normal(1e9 + effect, sigma), {"sigma": sigma}


DRAWS = {
    "counts": poisson(5),
    "sparse counts": poisson(0.02),
    "uneven exposure": poisson(0.2, 2),
    "one trial": binomial(1),
    "few trials": binomial(3),
    "lifetimes": lambda rng, effect: ("exponential", rng.exponential(effect), {}),
    "a large mean": normal,
}
SHAPES = (2, 5), (3, 100), (500, 2), (200, 1)


def false_alarms(name, repeats):
    rng, alarms = np.random.default_rng(1), 0
    for groups, rows in SHAPES * repeats:
        group = np.repeat(np.arange(groups), rows)
        family, y, known = DRAWS[name](rng, rng.lognormal(0, 0.5, groups)[group])
        found = dispersion(family, y, group, **known)
        alarms += found is not None and not found.fits
    return alarms


@pytest.mark.parametrize("name", DRAWS)
def test_the_familys_own_data_raise_no_alarm(name):
    assert false_alarms(name, 25) == 0


def test_the_ratio_is_pearsons_in_any_number_of_chunks():
    rng = np.random.default_rng(0)
    group, y = rng.integers(0, 4, 200), rng.negative_binomial(2, 0.2, 200)
    pearson = sum(stats.chisquare(y[group == j]).statistic for j in range(4))
    for pieces in 1, 7:
        found = dispersion("poisson", y, group, pieces)
        assert (found.ratio, found.fits) == (pytest.approx(pearson / 196), False)


def test_a_weight_is_a_repeated_row():
    rng = np.random.default_rng(0)
    group, y, weights = rng.integers(0, 4, (3, 60))
    repeated = dispersion("poisson", y.repeat(weights), group.repeat(weights))
    assert dispersion("poisson", y, group, weights=weights).ratio == pytest.approx(repeated.ratio)


def test_censored_rows_and_an_unknown_sigma_are_not_tested():
    y, group = np.random.default_rng(0).exponential(1, 200), np.arange(200) % 2
    assert dispersion("exponential", np.minimum(y, 0.5), group, event=y < 0.5) is None
    assert dispersion("normal", y, group) is None


@pytest.mark.parametrize(("gap", "stands"), [(3, False), (40, True)])
def test_a_misfit_takes_the_headline_only_if_it_matters(gap, stands, tmp_path):
    days = np.tile([0, 2, 5, 9, 14, 30, 45], 10)
    table = {"days": np.r_[days, days + gap], "school": ["a"] * 70 + ["b"] * 70}
    # This hyperprior has no model in which rows differ.
    result = symgbic.evidence(table, "poisson", y="days", group="school", hyperprior="shrinkage")
    assert result.log_bf_pooled > 5
    assert result.as_dict()["dispersion"]["changes_verdict"] is not stands
    assert result.verdict.startswith("Very strong" if stands else "poisson does not fit")
    assert "times as much" in str(result)
    result.report(tmp_path / "page.html")
    assert result.verdict in (tmp_path / "page.html").read_text("utf-8")
