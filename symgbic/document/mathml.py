"""Formulas as MathML, which a browser sets with no script."""

import html
import re
from typing import Any
from xml.etree.ElementTree import Element, fromstring, tostring

import sympy as sp
from latex2mathml.converter import convert
from sympy.printing.mathml import MathMLPresentationPrinter

from symgbic.document.parts import Math

_TIMES = "\N{INVISIBLE TIMES}"
_RENAMED = {"-": "−", "ⅇ": "e", "loggamma": "log\N{THIN SPACE}Γ"}
_BESSEL = {"besseli": "I", "besselk": "K", "besselj": "J", "bessely": "Y"}
_PRIMES = {"′", "″", "‴", "⁗"}
_BREAKS = {"+", "−", "<", ">", "≤", "≥", "="}
#: A formula with more operations than this may not fit on a phone's line.
_LONG = 6


def as_mathml(formula: sp.Basic | Math) -> str:
    """One or more `math` elements. A browser breaks a line only between them."""
    if isinstance(formula, Math):
        root = fromstring(convert(formula.latex, xmlns=""))[0]
    else:
        root = _element(_Printer()._print(formula))
    _fit_marks(root)
    _space_words(root)
    is_long = isinstance(formula, sp.Add | sp.Rel) and sp.count_ops(formula) > _LONG
    pieces = _pieces(root) if is_long else [root]
    return "<wbr>".join(f"<math>{tostring(x, 'unicode', method='html')}</math>" for x in pieces)


def _element(node: Any) -> Element:
    """From SymPy's tree. Its own output is not XML: it escapes nothing, and has HTML's entities."""
    element = Element(node.tagName, dict(node.attributes.items()))
    for child in node.childNodes:
        if child.nodeType == child.TEXT_NODE:
            element.text = html.unescape(child.data)
        else:
            element.append(_element(child))
    return element


def _fit_marks(root: Element) -> None:
    """Signs, primes, powers, bars and brackets, in the forms that Chromium sets well."""
    for node in list(root.iter()):
        if text := node.text:
            node.text = text.replace("-", "−") if node.tag == "mn" else _RENAMED.get(text, text)
        elif node.tag == "msup" and node[1].text in _PRIMES:
            node.tag, node[1].tag = "mrow", "mi"  # A prime's glyph is already raised.
        elif node.tag == "msup" and node[0].tag == "msub":
            node.tag, node[:1] = "msubsup", list(node[0])
        elif node.tag == "mover" and node[1].text == "―":
            node.tag, node.attrib = "mrow", {"class": "overline"}
            del node[1]
        elif node.tag == "mrow" and node.find(".//mfrac") is None:
            for bracket in node.iterfind("mo"):
                bracket.set("stretchy", "false")


def _space_words(root: Element) -> None:
    """A thin space sets a name such as log apart from its neighbours."""
    for row in root.iter("mrow"):
        for i, node in enumerate(row):
            beside = [*row[max(i - 1, 0) : i], *row[i + 1 : i + 2]]
            if node.text == _TIMES and any(map(_holds_word, beside)):
                node.set("rspace", "0.17em")
            elif node.tag == "mi" and _holds_word(node):
                before = i > 0 and (row[i - 1].tag != "mo" or row[i - 1].text == ")")
                after = i + 1 < len(row) and "".join(row[i + 1].itertext())[:1].isalnum()
                node.set("style", f"margin-inline: {0.17 * before:g}em {0.17 * after:g}em")


def _holds_word(node: Element) -> bool:
    return any(len(name.text or "") > 1 for name in node.iter("mi"))


def _pieces(row: Element) -> list[Element]:
    pieces = [Element("mrow")]
    for node in row:
        if node.tag == "mo" and node.text in _BREAKS and len(pieces[-1]):
            node.set("form", "infix")
            pieces.append(Element("mrow"))
        pieces[-1].append(node)
    return pieces


class _Printer(MathMLPresentationPrinter):  # type: ignore[misc]
    def _node(self, tag: str, *children: Any) -> Any:
        node = self.dom.createElement(tag)
        for child in children:
            node.appendChild(self.dom.createTextNode(child) if isinstance(child, str) else child)
        return node

    def _call(self, head: Any, *arguments: sp.Basic) -> Any:
        return self._node("mrow", head, self._paren_comma_separated(*arguments))

    def _print_Symbol(self, symbol: sp.Symbol, style: str = "plain") -> Any:
        """Only a number is a subscript: SymPy would also split a name at each underscore."""
        stem = symbol.name.rstrip("'")
        if "_" in stem and not re.fullmatch(r"[A-Za-z]+_[0-9]+", stem):
            return self._node("mi", symbol.name)
        name = super()._print_Symbol(sp.Symbol(stem))
        primes = "′" * (len(symbol.name) - len(stem))
        return self._node("msup", name, self._node("mo", primes)) if primes else name

    _print_Dummy = _print_Symbol

    def _print_Mul(self, expr: sp.Mul) -> Any:
        """SymPy drops the brackets of a negated sum."""
        if expr.could_extract_minus_sign() and (-expr).is_Add:
            return self._node("mrow", self._node("mo", "-"), self._paren_comma_separated(-expr))
        return super()._print_Mul(expr)

    def _print_Add(self, expr: sp.Add, order: Any = None) -> Any:
        """Likewise."""
        row = self._node("mrow")
        for i, term in enumerate(self._as_ordered_terms(expr, order=order)):
            negative = term.could_extract_minus_sign()
            size = -term if negative else term
            if negative or i:
                row.appendChild(self._node("mo", "-" if negative else "+"))
            row.appendChild(self._paren_comma_separated(size) if size.is_Add else self._print(size))
        return row

    def _print_Function(self, expr: sp.Expr) -> Any:
        if letter := _BESSEL.get(expr.func.__name__):
            order, argument = expr.args
            head = self._node("msub", self._node("mi", letter), self._print(order))
            return self._call(head, argument)
        if expr.func.__name__ == "ZetaDerivative":
            order, argument = expr.args
            zeta = self._node("mi", "ζ")
            raised = self._node("msup", zeta, self._paren_comma_separated(order)) if order else zeta
            return self._call(raised, argument)
        return super()._print_Function(expr)

    def _print_beta(self, expr: sp.Expr) -> Any:
        """With a capital, because β is a hyperparameter."""
        return self._call(self._node("mi", "B"), *expr.args)

    def _print_loggamma(self, expr: sp.Expr) -> Any:
        return self._call(self._node("mi", "loggamma"), *expr.args)

    def _print_polygamma(self, expr: sp.Expr) -> Any:
        """By name, because ψ is the statistic."""
        order, argument = expr.args
        if name := {0: "digamma", 1: "trigamma"}.get(order):
            return self._call(self._node("mi", name), argument)
        head = self._node("msub", self._node("mi", "polygamma"), self._print(order))
        return self._call(head, argument)
