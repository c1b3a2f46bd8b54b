"""Hostile and damaged text, and the parsers that must answer it with a result or an InputError."""

import contextlib
import json
import re
import tomllib

import numpy as np
from hypothesis import strategies as st

from symgbic import Family, InputError
from symgbic.engine.priors.choice import parse_hyperprior
from symgbic.source import Source
from symgbic.spec import catalogue
from symgbic.spec.expression import FUNCTIONS
from symgbic.study.settings import constant, resolved
from tests.support import FAMILIES, ROOT

FILES = [
    path.read_text("utf-8")
    for folder in (catalogue.FOLDER, FAMILIES, *[ROOT / "examples"] * 12)
    for path in sorted(folder.glob("*.toml"))
]
NUMBERS = [
    "0", "1", "2", "-1", "0.5", "33", "999", "1e-320", "1e299", "1e999", "9" * 400, "oo", "pi", "e",
]  # fmt: skip
PIECES = [
    *NUMBERS, *FUNCTIONS, *"+-*/^!()[]<>,&=.'\"\\#{} \n\0\f\u202eθ²", "<=", " and ", " on ", "y",
    "y1", "y[j]", "y[0]", "d", "theta", "theta2", "mu", "lambda", "sum", "each", "_keyword_", "()",
]  # fmt: skip
VALUES = [
    "true", "0", "-1", "2", "2.5", "nan", "inf", "9" * 400, '""', '"y"', '"real"', '"()"', "[]",
    "[[]]", "[1]", '["y", 1]', "[{}]", "{}", "{ y = 1 }", "{ a = [] }", "{ a = { domain = 1 } }",
    "{ a = " + "9" * 400 + " }", '{ a = { prior = "0" } }', "1979-05-27", '"0 < 1"', '"y < y"',
]  # fmt: skip
KEYS = sorted({key for text in FILES for key in tomllib.loads(text)} | {"start", "null", "self"})


def formulas(*names):
    """Well formed, but with no regard for sense."""
    return st.recursive(
        st.sampled_from(names) | st.sampled_from(NUMBERS),
        lambda part: st.one_of(
            st.builds("({} {} {})".format, part, st.sampled_from("+-*/^"), part),
            st.builds("{}({})".format, st.sampled_from([*FUNCTIONS, "-"]), part),
            st.builds("{}({}, {})".format, st.sampled_from(_BINARY), part, part),
        ),
        max_leaves=6,
    )


_BINARY = [name for name, (_, count) in FUNCTIONS.items() if count == 2]
scraps = st.lists(st.sampled_from(PIECES), max_size=8).map("".join) | st.text(max_size=12)


def regions(*names):
    side = st.sampled_from(names) | formulas(*names)
    one = st.builds("{} {} {}".format, side, st.sampled_from(["<", ">", "<="]), side)
    return st.lists(one, min_size=1, max_size=3).map(", ".join)


hyperpriors = st.builds(
    "{} on {}{}".format,
    st.just("uniform") | formulas("alpha", "beta") | scraps,
    st.sampled_from(["", "0 < alpha < 5, 1 < beta < 8, ", "alpha > 0, beta > 0, "]),
    regions("alpha", "beta") | st.just("beta > 0") | scraps,
)
constants = formulas("pi") | scraps


@st.composite
def damaged_files(draw):
    """A real file with one or two things changed."""
    lines = draw(st.sampled_from(FILES)).splitlines()
    names = ("y", "theta", *re.findall(r"\b(?:mu|sigma|t|a|b|k|rate|shape)\b", " ".join(lines)))
    for _ in range(draw(st.integers(1, 2))):
        j = draw(st.integers(0, len(lines) - 1))
        tokens = re.findall(r"\w+|.", lines[j]) or [""]
        key, place = tokens[0], draw(st.integers(0, len(tokens) - 1))
        value = st.sampled_from(VALUES) | (formulas(*names) | regions(*names)).map(json.dumps)
        match draw(st.integers(0, 4)):
            case 0:
                lines[j] = ""
            case 1:
                lines.insert(0, f"{draw(st.sampled_from(KEYS))} = {draw(value)}")
            case 2:
                lines[j] = f"{key} = {draw(value)}"
            case _:
                words = [i for i, token in enumerate(tokens) if i and token.isalnum()]
                if words and draw(st.booleans()):
                    tokens[draw(st.sampled_from(words))] = draw(formulas(*names))
                else:
                    tokens[place] = draw(st.sampled_from(PIECES))
                lines[j] = "".join(tokens)
    return "\n".join(lines)


def read_file(text):
    """As the commands do: first without SymPy, then in full. What is accepted must read back."""
    source = Source(text, "fuzz")
    with contextlib.suppress(InputError):
        source.counts_columns()
    try:
        family = source.family()
    except InputError:
        return
    Family.from_toml(family.to_toml())


def read_hyperprior(text):
    with contextlib.suppress(InputError), np.errstate(all="ignore"):
        _ = parse_hyperprior(text, ("alpha", "beta")).log_mass


def read_constant(text):
    """The values of --null and --set."""
    assert isinstance(constant(text), float | None)
    assert isinstance(resolved({"x": text})["x"], float | str)
