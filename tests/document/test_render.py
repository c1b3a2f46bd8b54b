"""Documents as text, Markdown and LaTeX."""

import shutil
import subprocess

import pytest
import sympy as sp

import symgbic
from symgbic.document import latex, markdown, text
from symgbic.document.formulas import as_latex, pieces
from symgbic.document.parts import Document, Entry, Math, Phrase, Section, Table

HOSTILE = r"\input{x} 100% $a_b$ & #1 ^~ [c](d) <b> *e* -- é θ 中"
x = sp.Symbol("x")
LONG = sp.Add(*(sp.log(x + n) / n for n in range(1, 30)))
TABLE = Table(
    ("end", Math("A'", "A'")), (("[lower]", abs(x)), ("upper", "many words " * 20)), align=None
)
SECTION = Section(
    "s",
    "Results",
    (Entry("long", "long", x * LONG), Entry("wide", x, sp.sqrt(LONG)), Entry("no", "no", None)),
    (Phrase("So ", (x > 0, sp.Symbol("λ_rate") < 1), "."), HOSTILE),
    (TABLE,),
)
DOCUMENT = Document("a_name", HOSTILE, (SECTION,))


def test_text_keeps_to_its_width():
    lines = text.render(DOCUMENT).splitlines()
    assert max(map(len, lines)) <= text.WIDTH
    assert "  So x > 0, λ_rate < 1." in lines


def test_data_has_plain_text_and_missing_values():
    data = SECTION.as_data()
    assert data["no"] is None
    assert data["notes"] == ["So x > 0, λ_rate < 1.", HOSTILE]


def test_markdown_escapes_words_and_guards_cells():
    page = markdown.render(DOCUMENT)
    assert r"\[c\](d) \<b\> \*e\*" in page
    assert "$a" not in page
    assert next(line for line in page.splitlines() if "lower" in line).count("|") == 3


def test_names_are_not_read_as_notation():
    assert as_latex(sp.Symbol("xdot")) == r"\mathrm{xdot}"
    assert as_latex(sp.Symbol("a__b_")) == r"\mathrm{a\_\_b\_}"
    assert as_latex(sp.Symbol("theta2")) == r"\theta_{2}"


def test_a_long_sum_breaks_at_each_term_and_keeps_its_signs():
    parts = pieces(-x * LONG)
    assert parts[0] == "- x"
    assert len(parts) == 1 + len(LONG.args)
    assert all(part.startswith("{}- ") for part in pieces(-LONG)[1:])


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex, pdftotext"
)
def test_latex_compiles_within_the_margins_and_words_stay_words(tmp_path):
    sections = (SECTION, *symgbic.derive("poisson").document().sections)
    (tmp_path / "a.tex").write_text(latex.render(Document("a_b", HOSTILE, sections)), "utf-8")
    for command in ("pdflatex -halt-on-error -interaction=batchmode a.tex", "pdftotext a.pdf"):
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    assert b"Overfull" not in (tmp_path / "a.log").read_bytes()
    page = (tmp_path / "a.txt").read_text("utf-8")
    assert r"\input{x} 100% $a_b$ & #1 ^~ [c](d) <b> *e* --" in page
    assert "[U+4E2D]" in page
