"""A kernel that uses one form on each stretch of its domain."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp

from symgbic.lower.operations import Translator, literal
from symgbic.lower.printer import print_steps
from symgbic.lower.program import INDENT, Kernel

#: The names that a kernel in pieces keeps for itself.
LOCALS = ("flat", "here", "value")


class Form:
    """One way to compute a function of `x`, exactly as it is written."""

    def __init__(self, formula: sp.Expr, x: sp.Symbol) -> None:
        self.formula, self.x = formula, x
        self.cost = sum(step.cost for step in set(Translator({x: "x"}).operation(formula).walk()))
        self.function = Kernel("form", ("x",), "", self.body("x"), "Array").compile()

    def lines(self, name: str) -> tuple[list[str], str]:
        """The assignments and the result, with the variable under this name."""
        lines, (result,) = print_steps([Translator({self.x: name}).operation(self.formula)], [name])
        return lines, result

    def body(self, name: str) -> tuple[str, ...]:
        lines, result = self.lines(name)
        if not self.formula.has(self.x):
            result = f"np.full(np.shape({name}), {result}, np.float64)"
        elif result == name:
            result = f"np.array({name}, np.float64)"
        return (*lines, f"return {result}")


@dataclass(frozen=True)
class Stretch:
    """A form, which serves from `start` until the next stretch starts."""

    start: float
    form: Form


def piecewise_kernel(name: str, argument: str, doc: str, stretches: Sequence[Stretch]) -> Kernel:
    """The stretches are in order. The first and the last run on without end."""
    kept = [s for i, s in enumerate(stretches) if i == 0 or s.form is not stretches[i - 1].form]
    if len(kept) == 1:
        return Kernel(name, (argument,), doc, kept[0].form.body(argument), "Array")
    cuts = [-math.inf, *(stretch.start for stretch in kept[1:]), math.inf]
    # Indices are quicker than masks for picking points out and putting values back.
    body = [f"flat = np.ravel({argument})", "value = np.full(flat.size, np.nan)"]
    for stretch, start, end in zip(kept, cuts, cuts[1:], strict=False):
        tests = [
            f"flat {sign} {literal(cut).template}"
            for sign, cut in ((">=", start), ("<", end))
            if math.isfinite(cut)
        ]
        lines, result = stretch.form.lines("x")
        if stretch.form.formula.has(stretch.form.x):
            lines.insert(0, "x = flat[here]")
        test = f"({tests[0]}) & ({tests[1]})" if tests[1:] else tests[0]
        body += [
            f"here = np.flatnonzero({test})",
            "if here.size:",
            *(INDENT + line for line in (*lines, f"value[here] = {result}")),
        ]
    body.append(f"return value.reshape(np.shape({argument}))")
    return Kernel(name, (argument,), doc, tuple(body), "Array")
