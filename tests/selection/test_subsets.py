"""Selecting regressors, against statsmodels, invariances and enumeration."""

import itertools
import math

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

import symgbic
from symgbic import InputError, select
from tests.support import data_file, refusal, run, run_json


def table(model="linear", rows=80, columns=3, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    mean = (x[:, 0] - x[:, 1]) / 2
    y = {
        "linear": mean + rng.normal(size=rows),
        "logistic": 1 * (mean > rng.logistic(size=rows)),
        "poisson": rng.poisson(np.exp(mean)),
    }[model]
    return pd.DataFrame(x * 3 + 5, columns=list("abcdefghijklmnopqrstuvwx"[:columns])).assign(y=y)


def by_terms(result, field="value"):
    return {frozenset(model.terms): getattr(model, field) for model in result.models}


# With 80 rows the linear sample sizes come from fourth moments, and with 11 from the rows.
@pytest.mark.parametrize(
    ("model", "rows"), [("linear", 11), ("linear", 80), ("logistic", 80), ("poisson", 80)]
)
def test_every_subset_agrees_with_its_own_fit(model, rows):
    data = table(model, rows).assign(g=np.resize(list("uuvw"), rows))
    options, time = {"model": model, "top": 16}, np.linspace(1, 3, rows)
    if model == "poisson":
        data, options = data.assign(time=time), {"exposure": "time", "top": 16}
    found = [
        by_terms(select(data, "y", criterion=c, **options)) for c in ("ebic", "ebic-star", "bic")
    ]
    assert len(found[0]) == 16
    for terms in found[0]:
        chosen = data[sorted(terms)].assign(const=1.0)
        x = pd.get_dummies(chosen, drop_first=True, dtype=float)
        if model == "linear":
            fit = sm.OLS(data.y, x).fit()
        elif model == "logistic":
            fit = sm.Logit(data.y, x).fit(disp=0, tol=1e-12)
        else:
            fit = sm.Poisson(data.y, x, exposure=time).fit(disp=0, tol=1e-12)
        single = symgbic.ebic(fit)
        expected = [single.ebic, single.ebic_star, -fit.bic]
        assert [each[terms] for each in found] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("prior", ["uniform", "multiplicity"])
def test_probabilities_follow_from_the_values_and_the_prior(prior):
    result = select(table(columns=4), "y", keep="d", prior=prior, top=99)
    sizes = [math.comb(3, len(m.terms) - 1) if prior != "uniform" else 1 for m in result.models]
    weights = np.exp([m.value / 2 for m in result.models]) / sizes
    assert [m.probability for m in result.models] == pytest.approx(weights / weights.sum())
    for name, chance in result.inclusion.items():
        assert chance == pytest.approx(sum(m.probability for m in result.models if name in m.terms))
    assert (result.fitted, result.inclusion["d"]) == (8, 1)


def assert_invariant(data, y, seed, top):
    rng = np.random.default_rng(seed)
    names = rng.permutation([name for name in data if name != y]).tolist()
    moved = {name: (data[name] + 1e3) * rng.normal() * 10 ** rng.uniform(-9, 9) for name in names}
    before, after = select(data, y, top=top), select(moved | {y: data[y]}, y, top=top)
    assert by_terms(after) == pytest.approx(by_terms(before), abs=1e-6, rel=0)
    assert after.inclusion == pytest.approx(before.inclusion, abs=1e-6)


@pytest.mark.parametrize(("name", "y"), [("uscrime", "y"), ("pima", "type"), ("hald_cement", "y")])
def test_units_origins_and_order_change_nothing_on_real_data(data_sets, name, y):
    assert_invariant(pd.read_csv(data_sets / f"{name}.csv"), y, 0, 2**15)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.sampled_from(["linear", "logistic"]), st.integers(0, 1000))
def test_units_origins_and_order_change_nothing(model, seed):
    assert_invariant(table(model, seed=seed), "y", seed, 8)


def test_a_balanced_factor_ignores_its_names_and_the_order_of_rows():
    data = table(rows=60)[["y"]]
    expected = by_terms(select(data.assign(g=np.resize(list("uvw"), 60)), "y"))
    for seed, names in enumerate(itertools.permutations("uvw")):
        renamed = data.assign(g=np.resize(names, 60)).sample(frac=1, random_state=seed)
        assert by_terms(select(renamed, "y")) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("model", "columns"), [("linear", 14), ("logistic", 9)])
def test_sampling_matches_enumeration(model, columns):
    data = table(model, columns=columns)
    data["c"] = data.a + data.c / 100  # A near twin, which only a swap can replace.
    exact, sampled = (select(data, "y", search=search) for search in ("exhaustive", "gibbs"))
    assert sampled.inclusion == pytest.approx(exact.inclusion, abs=0.04)
    assert by_terms(sampled, "probability") == pytest.approx(
        by_terms(exact, "probability"), rel=0.1
    )
    assert "Gibbs sampler with seed 0" in str(sampled)
    reordered = select(data.iloc[:, ::-1], "y", search="gibbs")
    assert reordered.inclusion == pytest.approx(sampled.inclusion, abs=1e-6)


def test_sampling_from_rough_starts_matches_enumeration():
    data = table("logistic", rows=5000, columns=6)
    exact, sampled = (select(data, "y", search=search) for search in ("exhaustive", "gibbs"))
    assert sampled.inclusion == pytest.approx(exact.inclusion, abs=0.02)


def test_many_columns_are_sampled_and_a_joint_effect_is_found():
    data = table(rows=2000, columns=24)
    data["x"] = data.w + data.x / 100
    data["y"] += 30 * (data.x - data.w)
    result = select(data, "y", prior="multiplicity")
    assert (result.search, result.best.terms) == ("gibbs", ["a", "b", "w", "x"])


def test_separation_agrees_with_linear_programming():
    for seed in range(40):
        data = table("logistic", rows=14, columns=4, seed=seed)
        data[["c", "d"]] = 1.0 * (data[["c", "d"]] > 5)
        outward = data.assign(y=1).to_numpy() * (2 * data[["y"]].to_numpy() - 1)
        if linprog(-outward.sum(0), -outward, np.zeros(14), bounds=(-1, 1)).fun < -1e-6:
            with pytest.raises(InputError, match="separation"):
                select(data, "y")
        else:
            assert select(data, "y").fitted == 16


def test_an_arrow_table_is_read_like_a_data_frame():
    assert select(pa.table(table()), "y") == select(table(), "y")


def test_a_strong_effect_is_not_separation():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    assert select({"y": 30 * x > rng.logistic(size=2000), "x": x}, "y").best.terms == ["x"]


def test_huge_counts_converge():
    data = table()
    data["y"] = np.random.default_rng(0).poisson(1e9 * np.exp(data.a / 2))
    assert select(data, "y", model="poisson").best.terms == ["a"]


@pytest.mark.parametrize(
    ("model", "change", "message"),
    [
        ("linear", lambda d: d.assign(s=d.a + d.c), "'a', 'c', 's' are collinear"),
        ("linear", lambda d: d.assign(y=d.a - d.c), "fitted exactly by 'a', 'c',"),
        ("linear", lambda d: d.assign(y=d.a + 1e8), "fitted exactly by 'a',"),
        ("linear", lambda d: d.head(4), "4 rows are too few.*'a', 'b', 'c'"),
        ("linear", lambda d: d.assign(k=7), "'k' is constant"),
        ("linear", lambda d: d.assign(y=1), "does not vary"),
        ("linear", lambda d: d.assign(id=range(80)), "'id' numbers the rows.*--ignore"),
        ("linear", lambda d: d.assign(id=[f"s{i}" for i in d.index]), "'id'.*labels the rows"),
        ("linear", lambda d: d.assign(a=[1, 2, "?", *d.a[3:]]), r"'a' has '\?' in row 3"),
        ("linear", lambda d: d.assign(a=[1, None, *d.a[2:]]), "'a' has nan in row 2"),
        ("linear", lambda d: d.assign(g=["u", None] * 40), "'g' has .* in row 2.*missing"),
        ("linear", lambda d: {"y": d.y, "a": d.a[1:]}, "79 rows"),
        ("linear", lambda d: d[["y"]], "No regressor"),
        ("logistic", lambda d: d.assign(y=d.a > d.c), "separation by 'a', 'c':"),
        ("logistic", lambda d: d.assign(r=d.y * (d.index < 9)), "separation by 'r':"),
        ("logistic", lambda d: d.assign(y=d.a), "needs two"),
        ("poisson", lambda d: d.assign(r=(d.y == 0) & (d.index < 9)), "separation by 'r':"),
        ("poisson", lambda d: d.assign(y=d.y + 0.5), "in row 1.*needs counts"),
    ],
)
def test_bad_data_are_refused(model, change, message):
    with pytest.raises(InputError, match=message):
        select(change(table(model)), "y", model=model)


def test_a_fit_that_does_not_converge_is_refused(monkeypatch):
    monkeypatch.setattr("symgbic.selection.subsets.glm._MAX_STEPS", 2)
    with pytest.raises(symgbic.ConvergenceError, match="did not converge"):
        select(table("logistic"), "y")


def test_the_command_agrees_with_the_function(tmp_path):
    data = table("logistic").assign(g=np.resize(list("uvw"), 80), dose=np.resize([1, 2, 2, 5], 80))
    data["y"] = np.where(data.y, "Yes", "No")
    paths = [tmp_path / "first.csv", tmp_path / "second.csv"]
    data[:2].to_csv(paths[0])
    data[2:].to_csv(paths[1])
    options = "--y", "Y", "--ignore", "C", "--keep", "b", "--factors", "dose"
    expected = select(data, "y", ignore="c", keep="b", factors="dose")
    found = run_json("select", *paths, *options)
    assert found["inclusion"] == pytest.approx(expected.inclusion)
    assert found["references"] == expected.references
    assert run("select", *paths, *options) == (0, f"{expected}\n")
    assert str(expected).startswith("Logistic regression of y.")


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ("3,oops", (), "'a' has 'oops' in row 3"),
        ("3,", (), "'a' is empty in row 3"),
        ("-3,1", ("--model", "poisson"), "'y' has -3.0 in row 3 of"),
        ("3,0", ("--exposure", "a"), "No regressor"),
        ("3,1", ("--x", "y"), "is the response"),
        ("3,1", ("--keep", "z"), "no column 'z'"),
        ("3,1", ("--top", "0"), "top is 0"),
    ],
)
def test_the_command_names_the_fault(tmp_path, row, options, message):
    path = data_file(tmp_path, "y,a", "1,4", "2,7", row, "5,2", "4,4")
    assert message in refusal("select", path, "--y", "y", *options)
