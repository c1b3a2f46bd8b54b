"""Terms from a table: parsed, read with their groups, and put into words."""

import csv

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

import symgbic
import symgbic.plots
from symgbic.study import designs
from symgbic.tables import terms as reading
from symgbic.tables.table import ReadOptions, Table
from tests.support import data_file, refusal, run, run_json

HEADER = Table(None, ("a", "b", "C", "dose: mg", "a b"), ReadOptions())
PLOTS = ["y,plot,a,x,t", "3,p,u,1,2", "5,p,u,1,3", "9,q,v,2,2", "7,q,v,3,1", "4,r,u,5,2"]
DAYS = np.tile([0, 2, 5, 9, 14, 30, 45], 10)
ABSENCES = {"days": np.r_[DAYS, DAYS + 3], "school": ["a"] * 70 + ["b"] * 70}


def log_bfs(terms):
    return {frozenset(name.split(":")): term["log_bf"] for name, term in terms.items()}


def plots():
    rng, plot = np.random.default_rng(0), np.arange(12).repeat(3)
    a, x = np.array(["u", "v"] * 6), rng.normal(size=12)
    y = rng.poisson(np.exp(2 + (a == "v") + rng.normal(0, 0.2, 12))[plot])
    return {"y": y, "plot": plot, "a": a[plot], "x": x[plot]}, a, x


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a*b + c", ["a", "b", "C", "a|b"]),
        ("a:b*c", ["C", "a|b", "a|b|C"]),
        ("b:a + a*b + A", ["a", "b", "b|a"]),
        (" `dose: mg` : a b ", ["dose: mg|a b"]),
    ],
)
def test_terms_expand_as_in_a_model_formula(text, expected):
    assert ["|".join(term) for term in reading.parse_terms(text, HEADER)] == expected


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--terms", "a +"], "cannot be read"),
        (["--terms", ""], "cannot be read"),
        (["--terms", "`a"], "cannot be read"),
        (["--terms", "log(x)"], "no column's name"),
        (["--terms", "z"], "no column 'z'"),
        (["--terms", "a + y"], "gives the observations"),
        (["--terms", "t", "--set", "exposure=t"], "gives exposure"),
        (["--terms", "x", "--group", "plot"], "x varies within the group 'q'"),
        (["--terms", "a", "--factors", "x"], "in no term"),
        (["--factors", "x"], "Add --terms"),
        (["--terms", "a", "--null", "mean=1"], "no terms"),
        (["--terms", "a", "--hyperprior", "shrinkage"], "half-cauchy"),
    ],
)
def test_a_slip_gets_one_message(options, words, tmp_path):
    data = data_file(tmp_path, *PLOTS)
    assert words in refusal("evidence", data, "--family", "poisson", "--y", "y", *options)


@pytest.mark.parametrize(("option", "value"), [("level", 2), ("margin", -1), ("versus", "z")])
def test_a_slip_in_the_posteriors_options_is_refused(option, value, tmp_path):
    options = "--family", "poisson", "--y", "y", "--terms", "a", f"--{option}={value}"
    assert str(value) in refusal("posterior", data_file(tmp_path, *PLOTS), *options)


@pytest.mark.parametrize("terms", ["id", "a*b"])
def test_too_many_coefficients_are_refused(terms, tmp_path):
    data = data_file(
        tmp_path, "y,id,a,b", *(f"{i % 7},k{i},a{i % 11},b{i % 13}" for i in range(150))
    )
    assert "100" in refusal("evidence", data, "--family", "poisson", "--y", "y", "--terms", terms)


def test_numbers_among_labels_point_to_factors(tmp_path):
    data = data_file(tmp_path, "y,dose", "1,none", "2,10", "5,20")
    options = "evidence", data, "--family", "poisson", "--y", "y", "--terms", "dose"
    assert "--factors" in refusal(*options)
    assert "dose (3 levels)" in run(*options, "--factors", "dose")[1]


def test_shuffled_rows_in_several_files_give_the_modules_answer(tmp_path):
    (table, a, x), module = plots(), symgbic.build("poisson")
    groups = module.summarize(table["y"], table["plot"])
    expected = module.evidence(groups, terms={"a": a, "x": x, "a:x": [a, x]}).terms
    rows = [",".join(map(str, row)) for row in zip(*table.values(), strict=True)]
    files = [tmp_path / f"{j}.csv" for j in range(3)]
    for file, part in zip(
        files, np.split(np.random.default_rng(1).permutation(rows), 3), strict=True
    ):
        file.write_text("\n".join(["y,plot,a,x", *part, "4,0,NA,1", ""]))
    options = "--family", "poisson", "--y", "y", "--group", "plot", "--drop-missing"
    found = run_json("evidence", *files, *options, "--terms", "x*a")
    assert log_bfs(found["terms"]) == pytest.approx(log_bfs(expected), abs=1e-6)
    assert found["dispersion"]["fits"]
    assert "evidence that the rate of y depends on a, on average." in found["verdict"]


def test_categories_and_labels_that_start_with_a_digit_are_factors():
    dose = pa.array([1, 2, 3] * 2).dictionary_encode()
    table = {"y": [1, 4, 2, 9, 3, 7], "dose": dose, "age": ["18-24", "25-34"] * 3}
    result = symgbic.evidence(table, "poisson", y="y", terms="dose + age")
    assert "Factors: dose (3 levels), age (2 levels)." in str(result)


def test_rows_as_groups_may_come_in_any_order():
    table = plots()[0]
    forward, backward = (
        symgbic.evidence({k: x[::step] for k, x in table.items()}, "poisson", y="y", terms=terms)
        for step, terms in ((1, "a*x"), (-1, "x:a + x + a"))
    )
    assert log_bfs(forward.terms) == pytest.approx(log_bfs(backward.terms), abs=1e-6)


def test_counted_and_weighted_rows_are_repeated_rows(monkeypatch):
    rng = np.random.default_rng(0)
    table = {"y": rng.poisson(3, 40), "a": rng.choice(["u", "v"], 40), "w": rng.integers(0, 3, 40)}
    repeated = {name: column.repeat(table["w"]) for name, column in table.items()}
    apart = symgbic.evidence(repeated, "poisson", y="y", terms="a")
    weighted = symgbic.evidence(table, "poisson", y="y", terms="a", weights="w")
    monkeypatch.setattr(reading, "_MOST_APART", 0)
    counted = symgbic.evidence(repeated, "poisson", y="y", terms="a")
    assert len(counted.result.groups) < 20
    for other in weighted, counted:
        assert other.exact == pytest.approx(apart.exact, abs=0.01)
        assert log_bfs(other.terms) == pytest.approx(log_bfs(apart.terms), abs=0.01)


def test_rows_with_sigma_unknown_give_nearly_students_interval():
    y = np.random.default_rng(0).normal(np.repeat([0, 3], 30))
    result = symgbic.evidence(
        {"y": y, "a": [1] * 30 + [2] * 30}, "normal", y="y", terms="a", factors=["a"]
    )
    (effect,) = result.posterior().effects
    expected = stats.ttest_ind(y[30:], y[:30]).confidence_interval(0.9)
    assert (effect["lower"], effect["upper"]) == pytest.approx(expected, abs=0.08)
    assert "saturated" in str(result)


def test_the_page_and_the_plot_keep_names_as_text(tmp_path):
    table = {"y": [30, 90], "n": [1000, 1000], "<b>: $x$": ["old", "new"]}
    result = symgbic.evidence(table, "binomial", y="y", trials="n", terms="`<b>: $x$`")
    result.report(tmp_path / "page.html", versus="old")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "&lt;b&gt;" in page and "<b>∶" not in page
    assert "We held τ at 0" in page and "data:image/svg" in page and "95%" not in page
    estimates = result.posterior(versus="old")
    (effect,) = estimates.effects
    assert effect["median"] == pytest.approx((90 / 910) / (30 / 970), rel=0.1)
    axes = symgbic.plots.effects(estimates)
    assert (axes.get_xlabel(), axes.lines[1].get_xdata()[0]) == ("odds ratio", effect["median"])


def test_rows_that_vary_too_much_become_the_groups(tmp_path):
    result = symgbic.evidence(ABSENCES, "poisson", y="days", group="school")
    assert result.log_bf_pooled > 5 and result.dispersion.rows_differ
    for group in None, "school":
        asked = symgbic.evidence(ABSENCES, "poisson", y="days", group=group, terms="school")
        assert log_bfs(result.as_dict()["terms"]) == pytest.approx(log_bfs(asked.terms))
    assert "the same across schools" in result.verdict
    assert "lets rows differ, with school as a factor" in " ".join(str(result).split())
    result.report(tmp_path / "page.html")
    assert result.verdict in (tmp_path / "page.html").read_text("utf-8")


def test_their_intervals_are_as_wide_as_the_rows_say(tmp_path):
    rows = (f"{y},{school}" for y, school in zip(*ABSENCES.values(), strict=True))
    data, table = data_file(tmp_path, "days,school", *rows), tmp_path / "out.csv"
    options = "--family", "poisson", "--y", "days", "--group", "school", "--csv", table
    first, _ = run_json("posterior", data, *options)["groups"]
    assert (first["group"], first["observations"]) == ("a", 70)
    assert first["upper_y"] - first["lower_y"] == pytest.approx(
        2 * 1.645 * stats.sem(DAYS), rel=0.15
    )
    assert [row["group"] for row in csv.DictReader(table.read_text("utf-8-sig").splitlines())] == [
        "a",
        "b",
    ]


def test_too_many_distinct_rows_leave_no_verdict(monkeypatch):
    monkeypatch.setattr(designs, "_MOST_WORK", 10)
    result = symgbic.evidence(ABSENCES, "poisson", y="days", group="school")
    assert result.verdict.startswith("poisson does not fit")
    assert "times as much" in str(result.posterior())


def test_a_misfit_leaves_the_terms_but_no_verdict_on_the_groups():
    table = ABSENCES | {"room": np.arange(140) // 14}
    result = symgbic.evidence(table, "poisson", y="days", group="room", terms="school")
    assert "cannot say whether the rooms still differ" in str(result)
