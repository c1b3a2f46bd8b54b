"""Reading families: what is accepted means what it says, and the rest is refused by name."""

import math
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import pytest
import sympy as sp
from hypothesis import example, given, reject, settings
from hypothesis import strategies as st

from symgbic.engine.base import InputError
from symgbic.spec import catalogue
from symgbic.spec.family import Family

FILES = [*catalogue.FOLDER.glob("*.toml"), *(Path(__file__).parents[1] / "families").glob("*.toml")]


def family(**changes: Any) -> Family:
    spec: dict[str, Any] = {"name": "trial", "A": "log(-theta)", "h": 1, "support": "y > 0"}
    return Family(**spec | changes)


@pytest.mark.parametrize("path", sorted(FILES), ids=lambda path: path.stem)
def test_a_file_is_short_and_survives_a_round_trip(path: Path) -> None:
    read = Family.from_file(path)
    again = Family.from_toml(read.to_toml(), "text")
    assert (again, again.to_toml(), hash(again)) == (read, read.to_toml(), hash(read))
    assert read.name == path.stem
    assert len(path.read_text().splitlines()) <= 15


FORMULAS = st.recursive(
    st.sampled_from(["y", "y", "2", "0.3", "pi"]),
    lambda part: (
        st.builds("({} {} {})".format, part, st.sampled_from("+-*/"), part)
        | st.builds("{}({})".format, st.sampled_from(["-", "exp", "sqrt", "log1p", "atan"]), part)
        | st.builds("({})**{}".format, part, st.sampled_from(["2", "-1", "1.5"]))
    ),
    max_leaves=8,
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(FORMULAS)
@example("sqrt(0.3**1.5)")
def test_a_formula_means_what_python_takes_it_to_mean(text: str) -> None:
    try:
        expected = eval(text, vars(math) | {"y": 0.7})
        read = family(h=text)
    except ArithmeticError, TypeError, ValueError:
        reject()
    assert complex(read.h.subs(read.y[0], 0.7)) == pytest.approx(expected, rel=1e-7, abs=1e-9)
    assert Family.from_toml(read.to_toml(), "text") == read


def test_sympy_expressions_and_text_give_the_same_family() -> None:
    theta, y = sp.Symbol("theta"), sp.Symbol("y", positive=True)
    x = sp.Symbol("y")
    built = Family(
        name="maxwell",
        description="Speeds in three dimensions; theta is -1 / (2 scale^2)",
        log_partition=-1.5 * sp.log(-theta),
        h=4 * y**2 / sp.sqrt(sp.pi),
        psi=y**2,
        support=(x > 0) & (x < sp.oo),
    )
    assert built == Family.from_file(catalogue.locate("maxwell"))


@pytest.mark.parametrize(
    "formula",
    [
        "9**9**9",
        "gamma(10**8)",
        "log(sin(exp(exp(99))))",
        "(y - y + 9)**9**9",
        "(2*y)**(10**9)",
        "exp(10**9*log(2*y))",
        "1e999",
    ],
)
def test_huge_constants_are_refused_at_once(formula: str) -> None:
    start = time.process_time()
    with pytest.raises(InputError, match="too large"):
        family(h=formula)
    assert time.process_time() - start < 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"h": "__import__('os')"}, "code"),
        ({"h": "1/0"}, "not a real number"),
        ({"h": "log(y, 2)"}, "1 argument"),
        ({"h": sp.airyai(sp.Symbol("y"))}, "unknown function 'airyai'"),
        ({"h": "theta"}, "unknown symbol 'theta'"),
        ({"h": None}, "h is missing"),
        ({"A": "log(-thta)"}, "Did you mean 'theta'"),
        ({"A": "3"}, "must depend on theta"),
        ({"log_partition": "theta"}, "exactly one"),
        ({"suport": "y > 0"}, "Did you mean 'support'"),
        ({"support": "1 < 0"}, "never hold"),
        ({"discrete": "yes"}, "true or false"),
        ({"size": 0}, "positive"),
        ({"known": {"n": {"defualt": 1}}}, "Did you mean 'default'"),
        ({"known": {"n": {"default": -1, "domain": "n > 0"}}}, "n > 0"),
        ({"known": {"n": {"default": 1.5, "integer": True}}}, "whole number"),
        *(({"known": {n: 1}}, "Rename") for n in ("and", "theta", "_a", "group", "θ", "exp")),
    ],
)
def test_bad_input_is_refused_with_its_cause(changes: dict[str, Any], message: str) -> None:
    with pytest.raises(InputError, match=message):
        family(**changes)


@pytest.mark.parametrize("name", ["E", "I", "N", "S", "e", "np", "x0"])
def test_a_known_quantity_is_never_taken_for_a_constant(name: str) -> None:
    read = family(h=f"{name}*exp(1)", known={name: 2})
    assert read.h == read.known[0].symbol * sp.E
    assert Family.from_toml(read.to_toml(), "text") == read


def test_fixing_builds_a_constant_in_and_keeps_it_listed() -> None:
    free = family(A="k*log(-theta)", h="y^(k - 1)/gamma(k)", known={"k": {"domain": "k > 0"}})
    fixed = free.fix(k=3)
    assert (free.constants, fixed.constants) == (("k",), ())
    assert fixed.h == fixed.y[0] ** 2 / 2
    assert (fixed.known[0].fixed, fixed.known[0].default) == (True, 3)
    assert Family.from_toml(fixed.to_toml(), "text") == fixed
    for source, value, message in ((free, -1, "k > 0"), (fixed, 4, "already fixed")):
        with pytest.raises(InputError, match=message):
            source.fix(k=value)


def test_files_may_have_a_byte_order_mark_and_errors_name_them(tmp_path: Path) -> None:
    path = tmp_path / "mine.toml"
    path.write_text(family().to_toml(), encoding="utf-8-sig")
    assert Family.from_file(catalogue.locate(str(path))) == family()
    path.write_text("A = log(-theta)")
    with pytest.raises(InputError, match=r"mine\.toml is not valid TOML"):
        Family.from_file(path)


@pytest.mark.parametrize("name", ["Negative Binomial", "negative-binomial", "NegativeBinomial"])
def test_a_catalogue_name_ignores_case_and_separators(name: str) -> None:
    assert catalogue.locate(name) == catalogue.locate("negative_binomial")
    with pytest.raises(InputError, match="Did you mean 'negative_binomial'"):
        catalogue.locate(name[:-1])


def test_the_catalogue_suggests_names_and_needs_no_sympy() -> None:
    with pytest.raises(InputError, match="Did you mean 'poisson'"):
        catalogue.locate("poison")
    assert [entry["name"] for entry in catalogue.entries()] == catalogue.names()
    script = "import sys, symgbic.spec.catalogue as c; c.entries(); exit('sympy' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
