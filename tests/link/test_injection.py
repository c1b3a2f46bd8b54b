"""Text in any of the three kinds of file stays text in the generated module."""

import ast
import symtable
import tokenize
import tomllib
from collections import Counter
from functools import cache

import pytest

from symgbic import Family, InputError
from symgbic.compiler import compile_family
from symgbic.loading import module_of

#: K is a known quantity or a covariate, and P a parameter.
KINDS = {
    "family": """
        density = "(P*K)^y * exp(-P*K) / y!"
        known = { "K" = { domain = "K > 0" } }""",
    "general": """
        density = "(P*K)^y * exp(-P*K) / y!"
        prior = "t*exp(-t*P)"
        hyperparameters = ["t"]
        hyperprior = "exp(-t)"
        known = { "K" = { domain = "K > 0" } }""",
    "likelihood": """
        loglik = "y*log(P*K) - P*K - loggamma(y + 1)"
        covariates = { "K" = { domain = "K > 0" } }""",
}
SHARED = '\nparameters = ["P"]\ndomain = "P > 0"\nsupport = "y >= 0"\ndiscrete = true\n'
PAYLOADS = [
    '"""; raise SystemExit; """',
    "'''); raise SystemExit # \\N{x} \\x {{ 7 * 7 }} {% raw %} {0} \\",
    '\\"' * 100 + "; raise SystemExit",
    "\n# -*- coding: utf-7 -*-\n+ACIAIgAi-; raise SystemExit",
    "a\rraise SystemExit\fb\x85c\u2028d\x1ce",
    "👨\u200d🎨 می\u200cشود ＂＂＂",
]
CONTROLS = ["a\0b", "a\u202eb", "a\u2066b", "a\x1b[2J", "a\x7f", "a\ud800"]


def family(kind, known="hours", parameter="rate", **changes):
    table = tomllib.loads(KINDS[kind] + SHARED)

    def renamed(value):
        if isinstance(value, dict):
            return {renamed(key): renamed(each) for key, each in value.items()}
        if isinstance(value, list):
            return [renamed(each) for each in value]
        if isinstance(value, str):
            return value.translate({ord("K"): known, ord("P"): parameter})
        return value

    return Family(**{"name": "plain", "description": "Plain"} | renamed(table) | changes)


@cache
def plain(kind):
    return compile_family(family(kind), search=False)


def code(text):
    """The tree without its strings. It is read from bytes, as a `coding` line acts only there."""
    assert tokenize.detect_encoding(iter(text.encode().splitlines(True)).__next__)[0] == "utf-8"
    tree = ast.parse(text.encode())
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value = ""
    return tree


@cache
def reach(text):
    """What each function calls, and the globals that it reads. Renaming must change neither."""
    scopes = symtable.symtable(text, "module", "exec").get_children()
    calls = (ast.unparse(n.func) for n in ast.walk(code(text)) if isinstance(n, ast.Call))
    reads = [
        (s.get_name(), sorted(x.get_name() for x in s.get_symbols() if x.is_global()))
        for s in scopes
    ]
    return Counter(calls), reads


@pytest.mark.parametrize("kind", KINDS)
def test_prose_and_comments_change_no_code(kind):
    description = " ".join(PAYLOADS)
    hostile = family(kind, name="coding utf-7 import os", description=description)
    comments = "".join(f"# {line}\n" for line in description.splitlines())
    text = compile_family(Family.from_toml(comments + hostile.to_toml()), search=False)
    assert ast.dump(code(text)) == ast.dump(code(plain(kind)))
    assert Family.from_toml(module_of(text).SPEC).description == " ".join(description.split())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("place", ["name", "known", "parameter"])
def test_a_name_cannot_hold_such_text(kind, place):
    for text in PAYLOADS + CONTROLS:
        with pytest.raises(InputError):
            family(kind, **{place: text})


@pytest.mark.parametrize("kind", KINDS)
def test_a_description_cannot_hold_controls(kind):
    for text in CONTROLS:
        with pytest.raises(InputError, match="control character"):
            family(kind, description=text)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("known", "parameter"), [("np", "ｉｍｐｏｒｔ"), ("𠀀", "special")])
def test_a_name_captures_nothing(kind, known, parameter):
    model = family(kind, known, parameter)
    text = compile_family(model, search=False)
    assert reach(text) == reach(plain(kind))
    assert Family.from_toml(module_of(text).SPEC) == model


@pytest.mark.parametrize("kind", KINDS)
def test_names_that_the_public_functions_need_are_refused(kind):
    needed = set()
    for scope in symtable.symtable(plain(kind), "module", "exec").get_children():
        if scope.get_name()[0] != "_" and "hours" in scope.get_identifiers():
            needed |= set(scope.get_identifiers()) - {"hours"}
    assert "MODEL" in needed
    for name in needed | {"ＭＯＤＥＬ", "ｒａｔｅ"}:
        with pytest.raises(InputError, match="Rename it"):
            compile_family(family(kind, name), search=False)


def test_a_file_cannot_name_categories():
    """They come with the data, so no module holds them."""
    with pytest.raises(InputError, match="true or false"):
        family("family", categories=PAYLOADS)
