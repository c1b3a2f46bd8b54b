"""The mathematics as a page."""

import re
from xml.etree import ElementTree

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy.parsing.sympy_parser import implicit_multiplication, standard_transformations

from symgbic.document import html
from symgbic.document.mathml import as_mathml
from symgbic.document.parts import Document, Entry, Math, Section
from symgbic.symbolic.functions import ZetaDerivative
from tests.support import ROOT, run

x, y = sp.symbols("x y")
LAYOUTS = {"mfrac": "(({})/({}))", "mroot": "root({}, {})", "msqrt": "sqrt({})"}


def parsed(markup):
    return ElementTree.fromstring(f"<mrow>{markup.replace('<wbr>', '')}</mrow>")


def read(node):
    """What a reader sees: a row groups nothing unless it shows brackets."""
    if node.text:
        return {"−": "-", "·": "*", "e": "E"}.get(node.text, node.text)
    parts = [*filter(None, map(read, node))]
    if node.tag == "msup":
        return f"{parts[0]}**({parts[1]})" if node[0].tag != "mfrac" else "ambiguous"
    return LAYOUTS[node.tag].format(*parts) if node.tag in LAYOUTS else " ".join(parts)


def combined(inner):
    pairs = st.tuples(inner, inner)
    return st.one_of(
        pairs.map(lambda p: p[0] + p[1]),
        pairs.map(lambda p: p[0] * p[1]),
        pairs.map(lambda p: p[0] - 3 * p[1] / (1 + y)),
        inner.map(lambda a: sp.Mul(-1, a + y, evaluate=False) if (a + y).is_Add else a),
        inner.map(lambda a: sp.log(2 + a**2)),
        inner.map(lambda a: sp.sqrt(1 + a**2) + sp.exp(-a / 9)),
    )


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.recursive(st.sampled_from([x, y, sp.Rational(-2, 3), sp.S(5)]), combined, max_leaves=5))
def test_a_formula_reads_as_what_it_is(formula):
    rules, point = (*standard_transformations, implicit_multiplication), {x: 0.3, y: 1.7}
    seen = sp.parse_expr(read(parsed(as_mathml(formula))), transformations=rules)
    assert float(seen.subs(point)) == pytest.approx(float(formula.subs(point)))


def test_a_negated_sum_keeps_its_brackets():
    negated = sp.Mul(-1, x + y, evaluate=False)
    assert read(parsed(as_mathml(negated))) == "- ( x + y )"
    assert read(parsed(as_mathml(sp.Add(x**2, negated, evaluate=False)))) == "x**(2) - ( x + y )"


def test_special_functions_are_in_notation():
    alpha = sp.Symbol("alpha")
    assert read(parsed(as_mathml(sp.beta(alpha, y)))) == "B ( α , y )"
    assert read(parsed(as_mathml(ZetaDerivative(2, x)))) == "ζ**(( 2 )) ( x )"
    assert "<mtable>" in as_mathml(sp.Piecewise((x, x < 0), (1, True)))


def test_users_text_stays_text():
    entries = (Entry("a", "<i>", sp.Symbol("<u>") < 1), Entry("b", Math("b", r"\hat\beta"), x))
    page = html.render(Document("<script>", "&lt;", (Section("s", "<b>", entries),)))
    assert not re.search("<(script|i|u|b)>", page)
    assert "&amp;lt;" in page
    assert page.isascii()


@pytest.mark.parametrize("family", ["poisson", "cauchy.toml", "trend.toml"])
def test_each_kind_of_model_has_a_page(family):
    source = ROOT / "examples" / family if "." in family else family
    code, page = run("derive", source, "--format", "html")
    formulas = re.findall("<math>.*?</math>", page)
    assert code == 0
    assert len(formulas) > 10
    assert not [text for each in formulas for text in parsed(each).itertext() if "\\" in text]
