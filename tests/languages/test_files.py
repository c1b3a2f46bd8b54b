"""What `generate --language` writes, and what it refuses."""

import dataclasses
import itertools
import re

import numpy as np
import pytest
from scipy import stats

import symgbic
from symgbic import Family, InputError
from symgbic.languages.file import translate
from symgbic.languages.running import running
from symgbic.lower.program import Operation
from tests.languages.support import OTHERS, file_of, installed, lowered
from tests.link.test_injection import PAYLOADS
from tests.support import ROOT, family_file, refusal, run

SUFFIXES = {"r": ".R", "jax": ".py", "stan": ".stan"}


@pytest.mark.parametrize("language", OTHERS)
def test_only_an_unedited_file_of_ours_is_overwritten(tmp_path, language):
    path = tmp_path / f"counts{SUFFIXES[language]}"
    command = "generate", "poisson", "--language", language, "-o", path
    assert [run(*command), run(*command)] == [(0, "")] * 2
    text = path.read_text("utf-8")
    assert text == file_of("poisson", language).text
    for other, cause in (text.replace("exp(", "log("), "edited"), ("x = 1\n", "did not write"):
        path.write_text(other, "utf-8")
        assert cause in refusal(*command)
        assert path.read_text("utf-8") == other


@pytest.mark.parametrize(
    ("arguments", "cure"),
    [
        (["poisson", "--language", "stan", "-o", "counts.py"], "Use counts.stan"),
        (["poisson", "--language", "jax", "-o", "jax.py"], "Use jax_family.py"),
        (["poisson", "--language", "r", "--only", "evidence"], "Leave out --only"),
        ([ROOT / "examples/cauchy.toml", "--language", "r"], "needs an exponential family"),
        ([ROOT / "examples/trend.toml", "--language", "jax"], "Use ebic"),
        (["family.toml", "--language", "stan", "-o", "counts.stan"], "no formula for A"),
    ],
)
def test_refusals(tmp_path, monkeypatch, arguments, cure):
    monkeypatch.chdir(tmp_path)
    computed = family_file(tmp_path, A=None, h="1/y!^2", psi="y")
    assert cure in refusal("generate", *arguments)
    assert [*tmp_path.iterdir()] == [computed]


def test_an_unknown_language_is_refused():
    with pytest.raises(InputError, match=r"no language 'stann'.*stan"):
        symgbic.generate("poisson", language="stann")


def test_what_has_no_closed_form_is_named(capsys):
    code, text = run("generate", "chi_squared", "--language", "r")
    assert code == 0
    assert re.findall(r"^(\w+) <- ", text, re.M) == ["A", "dA", "d2A", "d3A", "d4A", "logpdf"]
    for said in text, capsys.readouterr().err:
        assert "the MLE has no closed form: mle." in said
        assert "has no closed form: log_C, log_marginal." in said


@pytest.mark.parametrize("language", OTHERS)
@pytest.mark.parametrize(("name", "count"), [("novel", 1), ("exp", 2), ("log_rising", 3)])
def test_an_unknown_operation_is_missing_and_so_is_what_calls_it(language, name, count):
    derivation, kernels = lowered("poisson")
    A, *others = kernels.derivatives
    novel = dataclasses.replace(A, outputs=Operation(name, (A.outputs,) * count))
    density = dataclasses.replace(
        kernels.fields["log_density"], outputs=Operation("call", (A.outputs,), novel)
    )
    changed = dataclasses.replace(
        kernels, derivatives=(novel, *others), fields=kernels.fields | {"log_density": density}
    )
    file = translate(derivation, changed, language)
    assert [*file.missing] == ["A", "logpdf"]
    assert f"cannot write {name} in" in file.text
    assert {"dA", "log_marginal"} <= file.functions.keys()


@pytest.mark.parametrize("language", OTHERS)
def test_a_description_stays_a_comment(language):
    def code(description):
        family = Family.from_toml(derivation.family.to_toml())
        vars(family).update(description=description)
        text = translate(dataclasses.replace(derivation, family=family), kernels, language).text
        opening, _, rest = text.partition("\n\n")
        assert all(re.match(r"(#|//)( |$)", line) for line in opening.splitlines())
        assert "coding" not in "".join(opening.splitlines()[:2])
        return rest

    derivation, kernels = lowered("poisson")
    payloads = [*PAYLOADS, "*/ } model { /*\n#include secret.stan", "x" * 300 + "\nq()"]
    assert {code(each) for each in payloads} == {code("Plain")}


@pytest.mark.parametrize("language", installed(quick=["r"]))
def test_reserved_names_are_renamed(tmp_path, language):
    names = [
        *("lambda", "function", "real", "in", "NULL", "x0", "case1", "jnp", "A", "lgamma"),
        *("counts", "é", "e", "ξ", "real_", "量", "family_2_a_b_A", "t", "class", "M_PI", "a__"),
    ]
    scale = "*".join(names[:3]) + " + " + " + ".join(names[3:])
    known = {f'"{name}"': {"default": 1.5, "domain": f"{name} > 0"} for name in names}
    path = family_file(tmp_path, name="2 a.b", h=f"({scale})^y/y!", size=scale, known=known)
    file, values = file_of(path, language), np.linspace(0.1, 0.5, len(names))
    assert "is named" in file.text
    with running([file]) as runner:
        found = runner(file, "logpdf", np.array([[3, 0.2, *values]]))
    mean = np.exp(0.2) * (values[:3].prod() + values[3:].sum())
    assert found.item() == pytest.approx(stats.poisson.logpmf(3, mean), rel=1e-13)


@pytest.mark.parametrize("language", installed(quick=["r"]))
def test_what_is_impossible_has_a_log_of_minus_infinity_and_no_slope(language):
    file = file_of("binomial", language)
    priors = np.array([[1, 3, *hyper] for hyper in [(-1, 5), (0, 5), (6, 5)]], float)
    rows = np.array([[-1, 0.3, 4], [5, 0.3, 4]])
    with running([file]) as runner:
        for name, points in ("log_marginal", priors), ("logpdf", rows):
            assert (runner(file, name, points) == -np.inf).all()
            assert language == "r" or (runner(file, name, points, slopes=True) == 0).all()


@pytest.mark.parametrize("language", installed(quick=()))
def test_the_gradient_is_the_derived_one_where_it_cancels_and_where_cases_meet(language):
    file, module = file_of("binomial", language), symgbic.build("binomial")
    groups = [(0, 4), (4, 4), (2, 4), (3, 10), (16, 32), (3, 1e9)]
    priors = [(2, 4), (16, 32), (3e3, 1e4), (3e7, 1e8), (3e11, 1e12)]
    points = np.array([[*t, *h] for t, h in itertools.product(groups, priors)], float)
    with running([file]) as runner:
        if language == "r":
            found = runner(file, "log_marginal_gradient", points)
        else:
            found = runner(file, "log_marginal", points, slopes=True)[:, 2:]
    expected = np.transpose(module.log_marginal_gradient(*points.T))
    assert found == pytest.approx(expected, rel=1e-10, abs=0)
