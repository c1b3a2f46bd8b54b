"""Each mistake gets one message with its cause and its cure, and leaves nothing behind."""

import pytest

from tests.support import data_file, family_file, refusal, start_python

ROWS = ("g,y,n", "a,1,3", "a,2,3", "b,5,6", "b,3,3")


def assert_says(message, *phrases):
    assert message.startswith("Error: ")
    assert "\n" not in message
    for phrase in phrases:
        assert phrase in message


@pytest.mark.parametrize(
    ("changes", "cause", "cure"),
    [
        ({"A": "exp(theta)"}, "sign", 'log_partition = "exp(theta)"'),
        ({"h": "2/y!"}, "does not normalise", "divide it by 2"),
        ({"h": "1"}, "does not normalise", "Check h"),
        ({"discrete": None}, "does not normalise", "discrete = true"),
        ({"A": "-exp(thta)"}, "unknown symbol 'thta'", "'theta'"),
        ({"suport": "y > 0"}, "no key 'suport'", "'support'"),
        ({"A": "open('ran', 'w')"}, "open", "A "),
        ({"A": "__import__('os').mkdir('ran')"}, "code, not a formula", "Use only"),
        ({"A": "9**9**9"}, "too large", "Rewrite"),
        ({"A": "-exp(theta"}, "not a formula", "brackets"),
        ({"h": None}, "h is missing", 'h = "1"'),
        ({"name": 'a"""\nimport os'}, "needs a name", "letters"),
        ({"description": "a\nimport os\0"}, "description", "plain text"),
        ({"known": {"MODEL": 1}}, "'MODEL'", "Rename"),
        ({"known": {"mean": 1}}, "'mean' already has a meaning", "Rename"),
    ],
)
@pytest.mark.sliced(every=2)
def test_bad_family(tmp_path, monkeypatch, changes, cause, cure):
    monkeypatch.chdir(tmp_path)
    family = family_file(tmp_path, **changes)
    assert_says(refusal("generate", family, "-o", "counts.py"), cause, cure)
    assert list(tmp_path.iterdir()) == [family]


@pytest.mark.parametrize(
    ("row", "phrases"),
    [
        ("b,-4", ("y is -4", "row 2", "line 3", "outside the support", "Correct")),
        ("b,1.5", ("y is 1.5", "row 2", "whole numbers", "Correct")),
        ("b,", ("'y' is empty", "row 2", "Fill in")),
        (",2", ("'g' is empty", "row 2", "Fill in")),
        ("b,NA", ("'NA'", "row 2", "--drop-missing")),
        ("b,inf", ("'inf'", "row 2", "Correct")),
        ("b,0", ("boundary", "no MLE", "Give an explicit")),
    ],
)
def test_bad_row(tmp_path, row, phrases):
    data = data_file(tmp_path, "g,y", "a,0", row)
    message = refusal("evidence", data, "--family", "poisson", "--y", "y", "--group", "g")
    assert_says(message, *phrases)


@pytest.mark.parametrize("style", ["text", "json"])
@pytest.mark.parametrize(
    ("options", "cause", "cure"),
    [
        (["--y", "count"], "no column 'count'", "g, n, y"),
        (["--group", "site"], "no column 'site'", "g, n, y"),
        (["--weights", "w"], "no column 'w'", "g, n, y"),
        (["--set", "exposure=hours"], "no column 'hours'", "g, n, y"),
        (["--set", "expo=1"], "no known quantity 'expo'", "'exposure'"),
        (["--set", "exposure"], "--set exposure", "NAME=NUMBER"),
        (["--family", "poison"], "no family 'poison'", "'poisson'"),
        (["--family", "binomial"], "'trials' has no default", "--set trials="),
        (["--family", "normal", "--set", "sigma=-1"], "sigma is -1", "sigma > 0"),
        (["--family", "binomial", "--set", "trials=2"], "y is 5 at row 3", "y <= trials"),
        (["--family", "exponential", "--null=1"], "outside the domain", "natural scale"),
        (["--null=800"], "800", "natural scale"),
        (["--null=half"], "not a number", "--null=0"),
        (["--hyperprior", "zellner-siow"], "centred on the null", "--null="),
        (["--hyperprior", "flat"], "Unknown hyperprior", "shrinkage"),
        (["--hyperprior", "uniform on alpha > 0, beta > 0"], "improper", "Bound the region"),
        (["--hyperprior", "1/(alpha*beta) on alpha > 0, beta > 0"], "improper", "decays"),
        (["--hyperprior", "uniform on -1 < alpha < 1, 1 < beta < 2"], "not proper", "alpha > 0"),
        (["--hyperprior", "uniform on 2 < alpha < 1, 1 < beta < 2"], "empty", "bounds"),
        (["--hyperprior", "9**9**9 on 1 < alpha < 2, 1 < beta < 2"], "too large", "smaller"),
        (["--hyperprior", "alpha - 2 on 1 < alpha < 5, 1 < beta < 2"], "negative", "Correct"),
    ],
)
def test_bad_option(tmp_path, options, cause, cure, style):
    usual = ["--family", "poisson", "--y", "y", "--format", style]
    usual += [] if "--group" in options else ["--group", "g"]
    assert_says(refusal("evidence", data_file(tmp_path, *ROWS), *usual, *options), cause, cure)


@pytest.mark.parametrize("name", ["absent/counts.py", "a" * 300 + ".py"], ids=["folder", "long"])
def test_unwritable_destination(tmp_path, name):
    assert_says(refusal("generate", "poisson", "-o", tmp_path / name), name)
    assert list(tmp_path.iterdir()) == []


def test_a_real_process_fails_without_a_traceback(tmp_path):
    data = data_file(tmp_path, *ROWS)
    process = start_python("-m", "symgbic", "evidence", data, "--family", "bernoulli", "--y", "y")
    out, errors = process.communicate(timeout=120)
    assert (process.returncode, out) == (1, "")
    assert_says(errors.removesuffix("\n"), "y is 2 at row 2")
