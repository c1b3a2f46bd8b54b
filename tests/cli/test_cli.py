"""The commands, as a user meets them."""

import math

import numpy as np
import pytest
from scipy import stats

from symgbic.document.figures import factor
from symgbic.report.evidence import verdict
from tests.oracle import log_evidence, log_pooled
from tests.support import FAMILIES, data_file, finish, refusal, run, run_json, start_python

GROUP = list("aaaaabbbbbbcccc")
OUTCOME = [1, 0, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, 0, 1, 0]
COUNTS = [9, 12, 8, 11, 10, 0, 1, 2, 0, 1, 1, 4, 6, 3, 5]
DIFFER = "the rate of y differs between levels of g"


def study(folder, family, y, group=GROUP):
    data = data_file(folder, "g,y", *(f"{g},{v}" for g, v in zip(group, y, strict=True)))
    return "evidence", data, "--family", family, "--y", "y", "--group", "g"


def report(*arguments):
    code, printed = run(*arguments)
    assert code == 0
    assert max(map(len, printed.splitlines())) <= 100
    return " ".join(printed.split())


def test_families():
    names = [entry["name"] for entry in run_json("families")]
    assert {"bernoulli", "binomial", "exponential", "normal", "poisson"} <= set(names)
    assert [line.split()[0] for line in run("families")[1].splitlines()] == names


def test_derive():
    assert run_json("derive", "poisson")["mean_map"]["mle"] == "log(mean)"
    assert "Conjugate prior" in report("derive", "maxwell")


@pytest.mark.parametrize(
    ("no", "yes", "options"),
    [
        ("0", "1", []),
        ("N", "Y", []),
        ("false", "true", []),
        ("FALSE", "TRUE", []),
        ("no", "Yes", []),
        ("died", "lived", ["--success", "lived"]),
    ],
)
def test_two_level_outcomes(tmp_path, no, yes, options):
    command = study(tmp_path, "bernoulli", [yes if y else no for y in OUTCOME])
    result = run_json(*command, "--null=1", *options)
    assert result["exact"] == pytest.approx(log_evidence("bernoulli", OUTCOME, GROUP, {}), abs=1e-6)
    # Unlike the default evidence, this tells which level was the success.
    assert result["null"] == pytest.approx(sum(OUTCOME) - len(OUTCOME) * math.log1p(math.e))


def test_unclear_outcomes_ask_which_is_the_success(tmp_path):
    command = study(tmp_path, "bernoulli", ["lived" if y else "died" for y in OUTCOME])
    assert "--success" in refusal(*command)


def test_raw_aggregated_and_weighted_rows_agree(tmp_path):
    raw = run_json(*study(tmp_path, "bernoulli", OUTCOME))
    data = data_file(tmp_path, "y,n", "4,5", "1,6", "2,4")
    totals = run_json("evidence", data, "--family", "binomial", "--y", "y", "--set", "trials=n")
    data_file(tmp_path, "g,y,w", "a,1,4", "a,0,1", "b,1,1", "b,0,5", "c,1,2", "c,0,2")
    options = "--family", "bernoulli", "--y", "y", "--group", "g", "--weights", "w"
    assert run_json("evidence", data, *options)["exact"] == pytest.approx(raw["exact"], abs=1e-8)
    assert totals["log_bf_pooled"] == pytest.approx(raw["log_bf_pooled"], abs=1e-8)


@pytest.mark.parametrize(
    ("family", "y", "before", "after"),
    [
        ("poisson", COUNTS, "exposure=1", "exposure=3600"),
        ("normal", np.add(COUNTS, 1e6), "sigma=2", "sigma=2"),
    ],
)
def test_bayes_factor_has_no_unit_or_origin(tmp_path, family, y, before, after):
    first = run_json(*study(tmp_path, family, COUNTS), "--set", before)
    second = run_json(*study(tmp_path, family, y), "--set", after)
    assert second["log_bf_pooled"] == pytest.approx(first["log_bf_pooled"], abs=1e-7)


def test_known_quantity_inside_A(tmp_path):
    y = np.add(COUNTS, 0.5)
    command = study(tmp_path, FAMILIES / "inverse_gamma_fixed_shape.toml", y)
    result = run_json(*command, "--set", "shape=3", "--null=2")
    assert result["null"] == pytest.approx(stats.invgamma.logpdf(y, 3, scale=2).sum())
    assert "one number for all rows" in refusal(*command, "--set", "shape=y")


def test_report_holds_what_a_reader_needs(tmp_path):
    command = *study(tmp_path, "poisson", COUNTS), "--null=1"
    fields, text = run_json(*command), report(*command)
    log_bf = log_evidence("poisson", COUNTS, GROUP, {}) - log_pooled("poisson", COUNTS, GROUP, {})
    assert "poisson: 3 groups, 15 observations" in text
    assert fields["verdict"] == f"Very strong evidence that {DIFFER}."
    assert fields["verdict"] in text
    assert f"{factor(log_bf)} in favour of a difference, against no difference" in text
    assert f"{fields['pooled']:.6f} {log_bf:.4f}" in text
    for name in "laplace", "gbic", "bic":
        assert f"{fields[name]:.6f} {fields[name] - fields['exact']:+.4f}" in text
    assert "Hyperprior: half-cauchy(0.5)" in text
    assert "θ = 1, where the mean −A′(θ) is 2.71828" in text


def test_wrong_null_is_not_called_a_difference_between_groups(tmp_path):
    text = report(*study(tmp_path, "poisson", [50] * len(GROUP)), "--null=0", "--details")
    assert "Very strong evidence against the null" in text
    assert "in favour of another overall rate of y, against the null's value" in text
    assert f"evidence that {DIFFER}" not in text
    assert "Laplace and GBIC are undefined because" in text


@pytest.mark.parametrize(
    ("group", "reason"), [("a" * 15, "only one group"), (range(15), "one outcome in each group")]
)
def test_no_verdict_where_no_difference_could_show(tmp_path, group, reason):
    command = study(tmp_path, "bernoulli", OUTCOME, group)
    assert reason in run_json(*command)["verdict"]
    assert reason in report(*command)
    assert "in favour of" not in report(*command)


@pytest.mark.parametrize(
    ("log_bf", "words", "size"),
    [
        (0.5, "do not settle", "1.65"),
        (-math.log(7), "Positive evidence that the groups are alike", "7"),
        (math.log(30), "Strong evidence that the groups differ", "30"),
        (math.log(12345), "Very strong", "12,345"),
        (math.log(9.99e8), "Very strong", "1.0e9"),
        (5000.5 * math.log(10), "Very strong", "3.2e5000"),
    ],
)
def test_wording_of_a_bayes_factor(log_bf, words, size):
    assert words in verdict({"groups": 2, "log_bf_pooled": log_bf})
    assert factor(log_bf) == size


def test_shipped_family_needs_no_sympy_and_survives_an_ascii_terminal(tmp_path):
    script = "import sys; sys.modules['sympy'] = None; from symgbic.cli.main import main; main()"
    command = *study(tmp_path, "poisson", COUNTS), "--details"
    assert DIFFER in finish(start_python("-c", script, *command, PYTHONIOENCODING="ascii"))
