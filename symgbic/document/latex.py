"""A whole document for pdflatex."""

import re
import unicodedata

from symgbic.document.formulas import pieces
from symgbic.document.parts import Document, Section, Table, Value, inlines, plain

_PREAMBLE = r"""\documentclass[10pt]{article}
\usepackage[T1]{fontenc}
\usepackage[a4paper, margin=25mm]{geometry}
\usepackage{amsmath, amssymb, array, booktabs, graphicx, mathpazo}
\setlength{\parindent}{0pt}
\setlength{\parskip}{5pt}
\setlength{\emergencystretch}{3em}
% A part of a formula, scaled down if it is wider than the line.
\newsavebox{\piecebox}
\newcommand{\piece}[1]{\sbox{\piecebox}{$#1$}\leavevmode
  \ifdim\wd\piecebox>\linewidth\resizebox{\linewidth}{!}{\usebox{\piecebox}}%
  \else\usebox{\piecebox}\fi}
% A character, or its code point if no font has it.
\newcommand{\glyph}[2]{\ifcsname u8:\detokenize{#1}\endcsname#1\else[U+#2]\fi}
% Labelled results, indented by the widest label.
\newlength{\widest}
\newcommand{\widen}[1]{\sbox{\piecebox}{#1}%
  \ifdim\wd\piecebox>\widest\setlength{\widest}{\wd\piecebox}\fi
  \ifdim\widest>0.4\linewidth\setlength{\widest}{0.4\linewidth}\fi}
\newenvironment{results}[1]{\setlength{\widest}{0pt}#1%
  \begin{list}{}{\setlength{\labelwidth}{\widest}\setlength{\labelsep}{1.5em}%
    \setlength{\leftmargin}{\dimexpr\widest+2.5em}\setlength{\itemsep}{2pt}%
    \renewcommand{\makelabel}[1]{##1\hfil}}%
  \raggedright\setlength{\lineskip}{5pt}\setlength{\lineskiplimit}{2pt}}{\end{list}}
"""
_SPECIAL = {
    **{character: "\\" + character for character in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "`": r"\textasciigrave{}",
    '"': r"\textquotedbl{}",
    # Braces keep these from being read as an option, or joined to the next character.
    **{character: f"{{{character}}}" for character in "[]<>*"},
    **{
        character: rf"\ensuremath{{\{name}}}"
        for character, name in zip(
            "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ≤≥≠≈∞∈",
            re.findall(
                r"\w+",
                "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi "
                "rho sigma tau upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma "
                "Phi Psi Omega leq geq neq approx infty in",
            ),
            strict=True,
        )
    },
    "\N{MINUS SIGN}": r"\ensuremath{-}",
}
#: A table's column with a cell of more characters than this is set as a paragraph.
_WIDE = 40


def render(document: Document) -> str:
    title = rf"{{\LARGE\bfseries {_escape(document.title)}\par}}\medskip"
    blocks = [rf"\begin{{center}}{title} {_escape(document.subtitle)}\end{{center}}"]
    blocks += (_escape(" ".join(finding)) for finding in document.verdict)
    blocks += [block for section in document.sections for block in _section(section)]
    return "\n\n".join([_PREAMBLE + r"\begin{document}", *blocks, r"\end{document}"])


def _section(section: Section) -> list[str]:
    blocks = [rf"\section{{{_escape(section.title)}}}"] if section.title else []
    blocks += map(_escape, section.lead)
    if shown := [(_set(label), _set(value, display=True)) for label, value in section.shown]:
        widths = "".join(f"%\n  \\widen{{{label}}}" for label, _ in shown)
        items = [rf"\item[{{{label}}}] {value}" for label, value in shown]
        blocks.append("\n".join([rf"\begin{{results}}{{{widths}}}", *items, r"\end{results}"]))
    for table in section.tables:
        blocks += filter(None, [_escape(table.caption), _table(table), _escape(table.footer)])
    return [*blocks, *map(_set, section.notes)]


def _table(table: Table) -> str:
    rows = [table.header, *table.rows]
    wide = [max(len(plain(x)) for x in column) > _WIDE for column in zip(*rows, strict=True)]
    share = max(0.2, 0.9 - 0.15 * wide.count(False)) / max(1, sum(wide))
    paragraph = rf">{{\raggedright\arraybackslash}}p{{{share:.2f}\linewidth}}"
    columns = "".join(paragraph if each else "l" for each in wide)
    header, *body = (" & ".join(map(_set, row)) + r" \\ \addlinespace[3pt]" for row in rows)
    return "\n".join(
        [
            rf"\begin{{center}}\piece{{\begin{{tabular}}{{{columns}}}",
            *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}}\end{center}",
        ]
    )


def _set(value: Value, display: bool = False) -> str:
    style = r"\displaystyle " * display
    return "".join(
        _escape(x)
        if isinstance(x, str)
        else "\\allowbreak\n".join(rf"\piece{{{style}{_with_glyphs(y)}}}" for y in pieces(x))
        for x in inlines(value)
    )


def _with_glyphs(formula: str) -> str:
    return "".join(x if x.isascii() else rf"\text{{{_character(x)}}}" for x in formula)


def _escape(text: str) -> str:
    words = re.sub(r"\s+", " ", unicodedata.normalize("NFC", text))
    return re.sub(r"([-,'])(?=\1)", r"\1{}", "".join(map(_character, words)))


def _character(character: str) -> str:
    if character in _SPECIAL:
        return _SPECIAL[character]
    code = f"{ord(character):04X}"
    if not character.isprintable():
        return f"{{[U+{code}]}}"
    return character if character.isascii() else rf"\glyph{{{character}}}{{{code}}}"
