"""One call gives the command's answer, in the words of the table's columns."""

import math

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import symgbic
from symgbic.report.wording import groups_of
from symgbic.selection.words import best_model
from tests.support import ROOT, data_file, refusal, run, run_json

SURGERY = ROOT / "examples" / "surgery.csv"
OPTIONS = SURGERY, "--family", "binomial", "--y", "deaths", "--group", "hospital"
OPTIONS += "--set", "trials=operations"
TABLES = {
    "path": lambda: SURGERY,
    "pandas": lambda: pd.read_csv(SURGERY, dtype={"hospital": "category"}).assign(odd=object()),
    "polars": lambda: pl.read_csv(SURGERY, schema_overrides={"hospital": pl.Categorical}),
    "arrow": lambda: pa.Table.from_pandas(pd.read_csv(SURGERY)),
    "dict": lambda: pd.read_csv(SURGERY).to_dict("list"),
}


def surgery(table=SURGERY, **more):
    known = {"y": "deaths", "group": "hospital", "trials": "operations"}
    return symgbic.evidence(table, family="binomial", **known | more)


def words(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize("kind", TABLES)
def test_any_table_gives_the_commands_answer(kind):
    result = surgery(TABLES[kind](), scale=0.3, null={"mean": 0.05})
    options = *OPTIONS, "--scale", "0.3", "--null", "mean=0.05"
    assert f"{result}\n" == run("evidence", *options)[1]
    assert result.as_dict() == run_json("evidence", *options)


def test_the_result_has_fields_a_posterior_and_a_place_in_compare():
    result = surgery()
    assert result.verdict == "Strong evidence that the rate of deaths differs between hospitals."
    assert result.verdict in result._repr_html_()
    posterior = result.posterior(level=0.95, versus="D", margin=0.01)
    more = "--level", "0.95", "--versus", "D", "--margin", "0.01"
    assert f"{posterior}\n" == run("posterior", *OPTIONS, *more)[1]
    assert f"odds ratio of {posterior.typical['median']:.2f}" in words(result)
    other = surgery(scale=0.01)
    ranking = symgbic.compare({"wide": result, "narrow": other})
    assert ranking.models[1].log_bf == pytest.approx(other.exact - result.exact)


def test_greek_is_for_the_details():
    assert not {*"θαβ"} & {*str(surgery()), *run("check", *OPTIONS)[1].partition("\n\n")[2]}
    assert "β̂" in str(surgery(details=True))
    assert "(A)" in run("check", *OPTIONS, "--details")[1]


def test_identical_arms_are_the_same():
    table = {"arm": ["a", "b"], "sales": [10**6] * 2}
    result = symgbic.evidence(table, "binomial", y="sales", group="arm", trials=10**7)
    assert result.verdict == "Strong evidence that the rate of sales is the same across arms."
    assert "could still" in words(result)


def test_the_verdict_on_a_null_is_on_the_overall_mean():
    table = {"effect": [-9, 8, -5, 6, 0.5, -1]}
    result = symgbic.evidence(table, "normal", y="effect", sigma=0.2, null={"mean": 0})
    assert result.log_bf_null > 100
    assert "Positive evidence for the null" in words(result)
    assert f"is {math.exp(-result.log_bf_mean):.3g} in favour of the null's" in words(result)
    assert "is 0.1 in the units of effect" in words(result)
    old = symgbic.evidence(table, "normal", y="effect", sigma=0.2, null=0, hyperprior="shrinkage")
    assert "against every group having the null's value" in words(old)


@pytest.mark.parametrize("command", ["evidence", "posterior", "check", "compare"])
def test_a_scale_needs_a_hyperprior_that_has_one(command):
    assert "has no scale" in refusal(command, *OPTIONS, "--scale", "1", "--hyperprior", "shrinkage")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": "death"}, "no column 'death'"),
        ({"y": [1, 2]}, "name of a column"),
        ({"trials": [1, 2]}, "a number or a column's name"),
        ({"trials": 3}, "row 2 of the table"),
        ({"scale": -1}, "between 1e-6 and 1e6"),
    ],
)
def test_bad_input_is_the_packages_error(changes, message):
    with pytest.raises(symgbic.InputError, match=message):
        surgery(TABLES["pandas"](), **changes)


def test_a_missing_value_is_refused_or_counted():
    table = TABLES["dict"]()
    table["deaths"][2] = None
    with pytest.raises(symgbic.InputError, match="row 3"):
        surgery(table)
    assert "Dropped 1 of 12 rows" in str(surgery(table, drop_missing=True))


def test_a_category_that_never_occurs_is_left_out(tmp_path):
    path = data_file(tmp_path, "a,b,c,label,g", "3,0,9,x,p", "8,0,2,y,q", "5,0,5,x,q")
    for family, full, rest in [
        ("multinomial", {"y": ["a", "b", "c"]}, {"y": ["a", "c"]}),
        ("categorical", {"y": "label", "categories": ["x", "b", "y"]}, {"y": "label"}),
    ]:
        result = symgbic.evidence(path, family, group="g", **full)
        assert result.exact == symgbic.evidence(path, family, group="g", **rest).exact
        assert "'b' never occurs" in str(result)


def test_names_take_a_plural_only_where_it_is_safe():
    names = ["clinic"], ["county"], ["batch"], ["corps"], ["Lrn"], ["a", "b"], []
    assert "; ".join(map(groups_of, names)) == (
        "clinics; counties; batches; corps; levels of Lrn; combinations of a and b; rows"
    )


def test_a_familys_own_scale_has_the_keyword(tmp_path):
    family = tmp_path / "scaled.toml"
    family.write_text(
        'name = "scaled"\ndensity = "rate/scale * exp(-rate*y/scale)"\nparameters = ["rate"]\n'
        'support = "y > 0"\nknown = { scale = { default = 1, domain = "scale > 0" } }'
    )
    result = symgbic.evidence({"y": [1, 5], "g": ["a", "a"]}, family, y="y", group="g", scale=6)
    assert result.hyperprior.startswith("half-cauchy(0.5)")
    assert result.estimates["pooled"]["rate"] == pytest.approx(2)


def test_an_improbable_best_model_is_no_verdict():
    assert best_model("x.", 0.9) == ["x."]
    assert best_model("x.", 0.03)[0] == "The data do not single out one model."
