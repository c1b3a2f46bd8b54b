"""Formulas as MathML, which a browser sets with no script. It is converted from their LaTeX."""

from xml.etree.ElementTree import Element, fromstring, tostring

import sympy as sp
from latex2mathml.converter import convert

from symgbic.document.formulas import pieces
from symgbic.document.parts import Math

_PRIMES = {"′", "″", "‴", "⁗"}
_UPRIGHT = {*"ΓΔΘΛΞΠΣΦΨΩ"}
#: After one of these, a minus is a sign and no subtraction.
_BEFORE_SIGN = {*"([{,=<>≤≥≠"}
#: A formula with more operations than this may not fit on a phone's line.
_LONG = 6
#: In ems.
_THIN_SPACE = 0.17


def as_mathml(formula: sp.Basic | Math) -> str:
    """One or more `math` elements. A browser breaks a line only between them."""
    return "<wbr>".join(map(_converted, pieces(formula, _LONG)))


def _converted(latex: str) -> str:
    root = fromstring(convert(latex, xmlns=""))[0]
    _fit_marks(root)
    _space_row(root)
    return f"<math>{tostring(root, 'unicode', method='html')}</math>"


def _fit_marks(root: Element) -> None:
    """Names, primes, bars and brackets, in the forms that Chromium sets well."""
    for node in list(root.iter()):
        if node.tag == "mo" and (len(node.text or "") > 1 or node.text == "∞"):
            node.tag = "mi"  # An operator would have a relation's space on both sides.
        elif node.text in _UPRIGHT:
            node.set("mathvariant", "normal")
        elif node.tag == "msup" and node[1].text in _PRIMES:
            node.tag, node[1].tag = "mrow", "mi"  # A prime's glyph is already raised.
        elif node.tag == "mover" and node[1].text == "―":
            node.tag, node.attrib = "mrow", {"class": "overline"}
            del node[1]
        elif node.tag == "mrow" and all(node.find(f".//{x}") is None for x in ("mfrac", "mtable")):
            for bracket in node.iterfind("mo"):
                bracket.set("stretchy", "false")


def _space_row(root: Element) -> None:
    """A thin space sets a name such as log apart from its neighbours, and a sign has none."""
    for row in root.iter("mrow"):
        for i, node in enumerate(row):
            if node.text == "−" and i > 0 and row[i - 1].text in _BEFORE_SIGN:
                node.set("form", "prefix")
            elif _is_word(node[0] if node.tag == "msub" else node):
                before = i > 0 and (row[i - 1].tag != "mo" or row[i - 1].text == ")")
                after = i + 1 < len(row) and "".join(row[i + 1].itertext())[:1].isalnum()
                margins = f"{_THIN_SPACE * before:g}em {_THIN_SPACE * after:g}em"
                node.set("style", f"margin-inline: {margins}")


def _is_word(node: Element) -> bool:
    return node.tag == "mi" and len(node.text or "") > 1
