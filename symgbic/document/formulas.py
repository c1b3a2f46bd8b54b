"""Formulas in the LaTeX that pdflatex and a notebook both read, and that MathML is made from."""

import re
from collections.abc import Sequence

import sympy as sp
from sympy.printing.latex import LatexPrinter, greek_letters_set

from symgbic.document.parts import Math

#: A formula with more operations than this is unlikely to fit on a line.
_LONG = 16


def as_latex(formula: sp.Basic | Math) -> str:
    if isinstance(formula, Math):
        return formula.latex
    # Without a space, a name would run into the next factor.
    words = any(r"\mathrm" in _Printer().doprint(x) for x in formula.free_symbols)
    return str(_Printer({"mul_symbol": r"\, " if words else None}).doprint(formula))


def pieces(formula: sp.Basic | Math, longest: int = _LONG) -> list[str]:
    """The formula in parts with balanced braces, between which a line may break.

    A part is split if it has more than `longest` operations.
    """
    if isinstance(formula, sp.Rel) and sp.count_ops(formula) > longest:
        sign = as_latex(formula.func(*sp.symbols("a b"), evaluate=False))[1:-1]
        return [*pieces(formula.lhs, longest), f"{{}}{sign}{{}}", *pieces(formula.rhs, longest)]
    if isinstance(formula, sp.Add) and sp.count_ops(formula) > longest:
        found: list[str] = []
        for term in formula.as_ordered_terms():
            negative = term.could_extract_minus_sign()
            size = -term if negative else term
            first, *rest = (_bracketed if size.is_Add else pieces)(size, longest)
            found += [
                "{}" * bool(found) + ("- " if negative else "+ " * bool(found)) + first,
                *rest,
            ]
        return found
    if isinstance(formula, sp.Mul):
        sums = [x for x in formula.args if x.is_Add and sp.count_ops(x) > longest]
        if sums:
            scale = sp.Mul(*(factor for factor in formula.args if factor not in sums))
            lead = {1: [], -1: ["-"]}.get(scale, [as_latex(scale)])
            lead = _bracketed(scale, longest) if scale.is_Add else lead
            return lead + [piece for factor in sums for piece in _bracketed(factor, longest)]
    return [as_latex(formula)]


def _bracketed(total: sp.Expr, longest: int) -> list[str]:
    parts = pieces(total, longest)
    parts[0] = rf"\Bigl({parts[0]}"
    parts[-1] += r"\Bigr)"
    return parts


class _Printer(LatexPrinter):  # type: ignore[misc]
    def _print_Symbol(self, symbol: sp.Symbol, style: str = "plain") -> str:
        """Only a letter with a number is notation: SymPy would read `xdot` as an accented x."""
        if symbol.name == "theta_hat":
            return r"\hat\theta"
        stem = symbol.name.rstrip("'")
        index = symbol.name.removeprefix(stem)
        if numbered := re.fullmatch(r"([A-Za-z]+)_?([0-9]+)", stem):
            stem, index = numbered[1], f"_{{{numbered[2]}}}"
        if stem in greek_letters_set:
            return str(sp.latex(sp.Symbol(stem))) + index
        escaped = stem.replace("_", r"\_")
        return (stem if len(stem) == 1 else rf"\mathrm{{{escaped}}}") + index

    _print_Dummy = _print_Symbol

    def _print_Pow(self, expr: sp.Pow) -> str:
        """A stacked fraction is too small to read in an exponent."""
        is_special = expr.exp == sp.S.Half or (expr.exp.is_Rational and expr.exp < 0)
        if is_special or not expr.base.is_Symbol or expr.exp.as_numer_denom()[1] == 1:
            return str(super()._print_Pow(expr))
        flat = _Printer({"fold_short_frac": True}).doprint(expr.exp)
        return f"{self._print(expr.base)}^{{{flat}}}"

    def _call(self, head: str, arguments: Sequence[sp.Basic], exp: str | None) -> str:
        listed = ", ".join(map(self._print, arguments))
        return rf"{head}\left({listed}\right)" + ("" if exp is None else f"^{{{exp}}}")

    def _print_beta(self, expr: sp.Expr, exp: str | None = None) -> str:
        """SymPy leaves the arguments as Python's text."""
        return self._call("B", expr.args, exp)

    def _print_loggamma(self, expr: sp.Expr, exp: str | None = None) -> str:
        text = self._call(r"\log\Gamma", expr.args, None)
        return text if exp is None else rf"\left({text}\right)^{{{exp}}}"

    def _print_polygamma(self, expr: sp.Expr, exp: str | None = None) -> str:
        """By name, because ψ is the statistic."""
        order = self._print(expr.args[0])
        name = {"0": "digamma", "1": "trigamma"}.get(order)
        head = rf"\operatorname{{{name}}}" if name else rf"\operatorname{{polygamma}}_{{{order}}}"
        return self._call(head, expr.args[1:], exp)

    def _print_ZetaDerivative(self, expr: sp.Expr, exp: str | None = None) -> str:
        order = f"^{{({self._print(expr.args[0])})}}" if expr.args[0] else ""
        return self._call(rf"\zeta{order}", expr.args[1:], exp)
