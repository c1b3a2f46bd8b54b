"""Each group's estimates: right on lopsided data, and on the scale of y."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

import symgbic
from tests.oracle.estimates import Data, GroupPosteriors, errors, lopsided_data
from tests.support import SHARED, data_file, needs_real_data, run, run_json
from tools.estimates import ALLOWED

LEVELS = {"lower": 0.05, "median": 0.5, "upper": 0.95}


def table_of(data):
    module = symgbic.build(data.family)
    groups = module.summarize(data.y, data.group, **data.known)
    return module.posterior(groups, "shrinkage").groups


def counts(y, exposure=1):
    return Data("poisson", np.array(y), np.arange(len(y)), {"exposure": np.array(exposure)})


def quantiles_of(table, tag="_y"):
    return np.array([table[end + tag] for end in LEVELS])


@pytest.mark.parametrize(
    ("count", "estimate", "upper"), [(20, 0.0102, 0.00513), (1000, 0.00418, 2.0e-6)]
)
def test_zeros_beside_one_large_count(count, estimate, upper):
    data = counts([0] * 39 + [count])
    table = table_of(data)
    assert table["estimate"][0] == pytest.approx(estimate, rel=0.01)
    assert table["upper"][0] == pytest.approx(upper, rel=0.03)
    assert np.less(errors(data, table), ALLOWED).all()


@pytest.mark.parametrize(
    "data",
    [
        counts([591778168, 20], [591755042, 72]),
        # The peak at small β has 0.07% of the mass, and nearly all of the first group's mean.
        Data("normal", np.array([1.547, 0]), np.arange(2), {"sigma": np.array([0.2425, 8.4e-5])}),
    ],
)
def test_a_small_group_that_disagrees_with_a_huge_one(data):
    assert np.less(errors(data, table_of(data)), ALLOWED).all()


@pytest.mark.parametrize("seed", range(9))
def test_lopsided_data_match_independent_quadrature(seed):
    data = lopsided_data(seed)
    assert np.less(errors(data, table_of(data)), ALLOWED).all()


def lifetimes(unit=1.0):
    rng, arm = np.random.default_rng(3), np.repeat([0, 1], 15)
    time = (9 + 20 * arm) * rng.weibull(1.4, 30)
    return unit * np.minimum(time, 25), arm, (time < 25) * 1


def weibull_below(times, shape, group, mean):
    """The probability that a group's mean lifetime is below each of these."""
    time, arm, event = times
    oracle = GroupPosteriors(Data("exponential", time**shape, arm, {"event": event}))
    return [oracle.below(group, (x / special.gamma(1 + 1 / shape)) ** shape) for x in mean]


def test_censored_lifetimes_are_in_the_unit_of_time():
    weibull, (time, arm, event) = symgbic.build("weibull"), (times := lifetimes())
    found = weibull.posterior(weibull.summarize(time, arm, event=event, shape=1.4), "shrinkage")
    below = weibull_below(times, 1.4, 1, quantiles_of(found.groups)[:, 1])
    assert below == pytest.approx([*LEVELS.values()], abs=1e-3)
    assert (found.scale_y["per"], found.scale_y["at"]) == ([], {"shape": 1.4})
    assert found.groups["raw"][0] == pytest.approx((time[:15] ** 1.4).sum() / event[:15].sum())


def test_an_unknown_shape_is_averaged_over_in_any_unit():
    weibull, (time, arm, event) = symgbic.build("weibull"), (times := lifetimes())
    groups, shapes = weibull.summarize(time, arm, event=event), np.geomspace(0.5, 3, 15)
    ends = quantiles_of(weibull.posterior(groups, "shrinkage").groups)
    exact = np.array([weibull.evidence(groups.at(x), "shrinkage").exact for x in shapes])
    shares = special.softmax(exact + np.log(shapes / (9 + shapes**2)))
    below = shares @ [weibull_below(times, x, 1, ends[:, 1]) for x in shapes]
    assert below == pytest.approx([*LEVELS.values()], abs=2e-3)
    seconds = weibull.posterior(weibull.summarize(6e5 * time, arm, event=event), "shrinkage")
    assert quantiles_of(seconds.groups) == pytest.approx(6e5 * ends, rel=2e-3)


@needs_real_data
@pytest.mark.parametrize(
    "options",
    [
        ["--family=weibull", "--set=event=cens"],
        ["--family=weibull", "--set=event=cens", "--set=shape=1.4"],
        ["--family=lognormal", "--hyperprior=shrinkage"],
    ],
)
def test_remission_times_are_in_weeks(options):
    job = "posterior", SHARED / "studies" / "gehan.csv", "--y=time", "--group=treat", *options
    (control,) = (row for row in run_json(*job)["groups"] if row["group"] == "control")
    assert control["raw_y"] == pytest.approx(8.7, abs=0.15)
    assert 7 < control["lower_y"] < 8.7 < control["median_y"] < control["upper_y"] < 15


#: A family, its known quantities, the measure, and y's law given the mean of ψ.
LAWS = [
    ("lognormal", {"sigma": 0.7}, "mean", lambda m: stats.lognorm(0.7, scale=np.exp(m))),
    ("weibull", {"shape": 0.3}, "mean", lambda m: stats.weibull_min(0.3, scale=m ** (1 / 0.3))),
    ("gumbel", {"scale": 2}, "mean", lambda m: stats.gumbel_r(-2 * np.log(m), 2)),
    ("negative_binomial", {"r": 3}, "mean", lambda m: stats.nbinom(3, 1 / (1 + m))),
    ("pareto", {"minimum": 5}, "mean", lambda m: stats.pareto(1 / (m / 9), scale=5)),
    ("pareto", {"minimum": 5}, "median", lambda m: stats.pareto(1 / m, scale=5)),
]


@pytest.mark.parametrize(("name", "known", "measure", "law"), LAWS)
@pytest.mark.parametrize("count", [3, 80])
def test_the_scale_of_y_is_the_textbook_one(name, known, measure, law, count):
    module, rng = symgbic.build(name), np.random.default_rng(0)
    group = np.repeat(np.arange(count), 30)
    y = law(rng.uniform(0.8, 2, count)[group]).rvs(random_state=rng)
    found = module.posterior(module.summarize(y, group, **known))
    assert found.scale_y["measure"] == measure
    light = 9 if (name, measure) == ("pareto", "mean") else 1
    expected = np.sort(getattr(law(light * quantiles_of(found.groups, "")), measure)(), 0)
    assert quantiles_of(found.groups) == pytest.approx(expected, rel=1e-5, abs=1e-5)


def test_counts_with_no_mean_have_a_whole_median():
    module, group = symgbic.build("zeta"), np.arange(120) % 2
    y = np.random.default_rng(0).zipf(1.15 + 0.3 * group)
    found = module.posterior(module.summarize(y, group))
    assert found.scale_y["measure"] == "median"
    exponents = module.mle(quantiles_of(found.groups, ""))
    expected = (stats.zipf.pmf(np.arange(1, 9000), exponents[..., None]).cumsum(-1) < 0.5).sum(
        -1
    ) + 1
    assert quantiles_of(found.groups) == pytest.approx(np.sort(expected, 0), rel=0.01)


def test_known_quantities_that_vary_are_taken_at_their_mean_however_rows_are_split():
    module, rng = symgbic.build("pareto"), np.random.default_rng(0)
    group, minimum = np.arange(90) % 3, np.repeat([2.0, 5.0], [30, 60])
    y = minimum * (1 + rng.pareto(9, 90))
    parts = [
        module.summarize(y[i], group[i], minimum=minimum[i]) for i in np.split(np.arange(90), [20])
    ]
    found = module.posterior(parts[0] + parts[1])
    assert found.scale_y["at"] == {"minimum": pytest.approx(4)}
    assert found.groups["median_y"] == pytest.approx(4 / (1 - found.groups["median"]))
    older = module.posterior(replace(parts[0], typical=None))
    assert older.scale_y is None
    assert "Summarize the rows again" in older.notes["scale_y"]


def test_counts_are_given_for_one_unit_and_every_class():
    poisson, multinomial = symgbic.build("poisson"), symgbic.build("multinomial")
    rates = poisson.posterior(poisson.summarize([0, 30, 12], exposure=[20, 10, 40]))
    assert quantiles_of(rates.groups) == pytest.approx(quantiles_of(rates.groups, ""))
    assert rates.scale_y["per"] == ["exposure"]
    sharp = multinomial.Uniform(alpha1=(1, 1.001), alpha2=(2, 2.001), beta=(6, 6.001))
    table = multinomial.posterior(multinomial.summarize([[5, 0, 9], [20, 11, 3]]), sharp).groups
    below = stats.beta.cdf(quantiles_of(table, "_y3")[:, 0], 3 + 9, 3 + 5)
    assert below == pytest.approx([*LEVELS.values()], abs=4e-3)


def test_a_mean_and_a_variance_give_students_t():
    module, y = symgbic.build("normal_mean_variance"), 50 + np.array([-1.0, 0.5, 2, 4, 1, 3])
    sharp = module.Uniform(alpha1=(50, 50.0001), alpha2=(2502, 2502.0001), beta=(1, 1.0000001))
    found = module.posterior(module.summarize(y, np.zeros(6)), sharp)
    mean, squares = (50 + y.sum()) / 7, 2502 + y @ y
    # On the scale of θ, the Jacobian adds three degrees of freedom.
    law = stats.t(10, mean, np.sqrt((squares - 7 * mean**2) / 70))
    below = law.cdf(quantiles_of(found.groups)[:, 0])
    assert below == pytest.approx([*LEVELS.values()], abs=5e-3)


def test_an_interval_of_angles_runs_across_north():
    module, rng = symgbic.build("von_mises"), np.random.default_rng(0)
    group = np.arange(24) % 2
    y = np.degrees(rng.vonmises(0, 5, 24))
    turned = (module.summarize((y + turn) % 360, group, period=360) for turn in (0, 180))
    north, south = (module.posterior(each, "zellner-siow", [0, 0]) for each in turned)
    assert north.scale_y["measure"] == "direction"
    ends = quantiles_of(north.groups)
    assert (np.diff(ends, axis=0) > 0).all()
    assert ((ends[0] < 0) | (ends[2] > 360)).any()
    assert (quantiles_of(south.groups) - ends) % 360 == pytest.approx(180, abs=0.5)


def test_the_text_and_the_csv_show_medians(tmp_path):
    data = data_file(tmp_path, "g,y", "a,1.5", "a,4", "a,2", "b,9", "b,14", "b,30")
    job = "posterior", data, "--y=y", "--group=g"
    text = run(*job, "--family=weibull", "--set=shape=2", "--csv", tmp_path / "out.csv")[1]
    with (tmp_path / "out.csv").open(newline="") as file:
        row = next(csv.DictReader(file))
    cells = (f"{float(row[end + '_y']):.5g}" for end in ("raw", "median", "lower", "upper"))
    assert f"a 3 {' '.join(cells)}" in " ".join(text.split())
    assert "The mean of y is at shape = 2." in text


def test_a_family_of_spreads_shows_its_statistic(tmp_path):
    data = data_file(tmp_path, "g,y", "a,1.5", "a,4", "a,2", "b,-9", "b,14", "b,30")
    job = "posterior", data, "--y=y", "--group=g", "--family=laplace", "--set=centre=2.5"
    assert {row["upper_y"] for row in run_json(*job)["groups"]} == {2.5}
    text = run(*job)[1]
    assert "The mean of statistic in each group" in text
    assert "The mean of y in each group" not in text


@pytest.mark.parametrize(
    ("name", "known", "factor", "shift"),
    [
        ("gumbel", {"scale": 2}, 1, 3000),
        ("weibull", {"shape": 90}, 1e5, 0),
        ("exponential", {}, 1e-80, 0),
        ("lognormal", {"sigma": 0.1}, 1e200, 0),
    ],
)
def test_estimates_move_with_the_unit_and_the_origin_of_y(name, known, factor, shift):
    module, group = symgbic.build(name), np.arange(18) % 3
    y = 10 + 0.1 * np.random.default_rng(0).normal(group)
    here, there = (
        quantiles_of(module.posterior(module.summarize(x, group, **known)).groups)
        for x in (y, factor * y + shift)
    )
    assert (there - shift) / factor == pytest.approx(here, abs=2e-3 * np.ptp(here))


@pytest.mark.parametrize("name", ["chi_squared", "hyperbolic_secant"])
def test_two_groups_have_a_proper_posterior_where_the_mean_has_no_bounds(name):
    """With 40 rows each they are hardly shrunk, and the overall mean lies near them."""
    rng, group = np.random.default_rng(0), np.repeat([0, 1], 40)
    y = rng.chisquare(0.7 + 0.6 * group) if name == "chi_squared" else rng.normal(group)
    model = symgbic.build(name)
    found = model.posterior(model.summarize(y, group))
    table = found.groups
    assert (table["lower"] < table["raw"]).all()
    assert (table["raw"] < table["upper"]).all()
    assert table["lower_y"].min() < found.overall["median"] < table["upper_y"].max()
    assert found.spread["upper"] < 100


def test_terms_have_a_proper_posterior_there_too():
    rng, group = np.random.default_rng(0), np.repeat(np.arange(6), 8)
    model = symgbic.build("chi_squared")
    groups = model.summarize(rng.chisquare(np.array([0.7, 1, 0.8, 1.5, 1.2, 2])[group]), group)
    first, second = (model.evidence(groups, terms={"a": list(x)}) for x in ("aaabbb", "bbbaaa"))
    assert first.terms["a"]["error"] < 0.05
    assert first.terms["a"]["log_bf"] == pytest.approx(second.terms["a"]["log_bf"], abs=0.05)
