"""Each language's files, run in that language, against mpmath."""

import dataclasses

import pytest

from symgbic.languages.measuring import measure
from symgbic.languages.running import run_tool, running, stan_tool
from symgbic.source import Source
from symgbic.spec import catalogue
from tests.languages.support import file_of, installed, needs
from tests.support import FAMILIES, run, run_json


def every_file(language):
    """With five shares or more, some kernels call the engine's functions of arrays."""
    families = [*catalogue.names(), *sorted(FAMILIES.glob("*.toml"))]
    files = [file_of(x, language) for x in families if not Source.of(x).family().computed]
    return [file_of("categorical", language, d=6), *files]


def faults(result):
    return [row for row in result["kernels"] if row["status"] != "ok"]


@pytest.mark.long
@pytest.mark.parametrize("language", installed())
def test_every_family(language):
    # One Stan model cannot hold two families of one name.
    shares, *files = every_file(language)
    for some in [shares], files:
        with running(some) as runner:
            for file in some:
                assert faults(measure(file, runner)) == [], file.derivation.family.name
                if file.derivation.normaliser.log_C is not None:
                    assert file.missing == {}


@needs("stan")
@pytest.mark.long
def test_each_stan_file_can_be_included_without_a_warning(tmp_path):
    (tmp_path / "model.stan").write_text("#include family.stan\nmodel {}\n")
    for file in every_file("stan"):
        (tmp_path / "family.stan").write_text(file.text, "utf-8")
        assert run_tool(tmp_path, stan_tool("stanc"), "--include-paths=.", "model.stan") == ""


@pytest.mark.parametrize("language", installed(quick=["r"]))
def test_verify_measures_every_function(language):
    result = run_json("verify", "binomial", "--language", language)
    gradients = ["grad A", "grad logpdf", "grad log_C", "grad log_marginal"]
    assert {row["kernel"] for row in result["kernels"]} == {
        *("A", "dA", "d2A", "d3A", "d4A", "logpdf", "mle", "log_C", "log_marginal"),
        *(["log_marginal_gradient"] if language == "r" else gradients),
    }
    assert faults(result) == []


@needs("r")
def test_verify_finds_a_marginal_that_cancels():
    file = file_of("poisson", "r")
    plain = file.text + ".log_rising <- function(a, x) lgamma(a + x) - lgamma(a)\n"
    file = dataclasses.replace(
        file, text=plain, functions={"log_marginal": file.functions["log_marginal"]}
    )
    with running([file]) as runner:
        (row,) = faults(result := measure(file, runner))
    assert (row["status"], row["at"][-1], result["ok"]) == ("wrong", 1e12, False)


@pytest.mark.parametrize(("language", "cure"), [("r", "Install R"), ("stan", "set CMDSTAN")])
def test_verify_names_the_tool_that_is_absent(monkeypatch, tmp_path, language, cure):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert cure in run("verify", "poisson", "--language", language)[0]
