"""Derivatives in forms that are short enough to read."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from symgbic.document.parts import Entry, Phrase, Section, Value, plain

#: Formulas with more characters than this fill a line.
_LINE = 80


def shortened(section: Section, in_mean: Sequence[sp.Expr]) -> Section:
    """For people. Programs still get each entry in θ alone."""
    whole = {entry.key: plain(entry.value) for entry in section.entries if entry.value is not None}
    values: list[Value | None] = [entry.value for entry in section.entries]
    for n, other in enumerate(in_mean):
        own = values[n]
        assert own is not None
        if other != own and (n == 0 or len(plain(own) + plain(other)) < _LINE):
            values[n] = Phrase(own, " = ", other)
        elif len(plain(other)) < len(plain(own)):
            values[n] = other
    long = [n for n, x in enumerate(values) if isinstance(x, sp.Expr) and len(plain(x)) > _LINE]
    names, short = _with_parts_named([values[n] for n in long])
    for n, value in zip(long, short, strict=True):
        values[n] = value
    entries = [replace(e, value=value) for e, value in zip(section.entries, values, strict=True)]
    entries += [Entry(str(name), Phrase("where ", name), part) for name, part in names]
    return replace(section, entries=entries, data=whole)


def _with_parts_named(
    formulas: list[sp.Expr],
) -> tuple[list[tuple[sp.Symbol, sp.Expr]], list[sp.Expr]]:
    """The part that saves most gets a name, until none saves a line."""
    names: list[tuple[sp.Symbol, sp.Expr]] = []
    while True:
        counts = Counter(
            part
            for formula in formulas
            for part in sp.preorder_traversal(formula)
            if part.args and isinstance(part, sp.Expr)
        )
        savings = {part: (n - 1) * (len(str(part)) - 2) for part, n in counts.items() if n > 1}
        best = max(sp.ordered(savings), key=savings.__getitem__, default=None)
        if best is None or savings[best] < _LINE:
            return names, formulas
        names.append((name := sp.Symbol(f"u{len(names) + 1}"), best))
        formulas = [formula.xreplace({best: name}) for formula in formulas]
