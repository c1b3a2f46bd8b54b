"""Kernels that compute formulas as written, apart from the safe rewrites."""

import keyword
import unicodedata
from collections.abc import Sequence

import sympy as sp

from symgbic.lower.operations import Operation, Translator
from symgbic.lower.printer import print_steps
from symgbic.lower.program import GLOBALS, INDENT, LINE_LENGTH, Kernel
from symgbic.lower.rewrites import SAFE, Rewrite, rewrite, zero_times_log

# Linters refuse l, O and I, which look like digits.
_RESERVED = {*GLOBALS, *keyword.kwlist, "__debug__", "l", "O", "I"}


def straight_kernel(
    name: str,
    arguments: Sequence[sp.Symbol],
    outputs: sp.Basic | Sequence[sp.Basic],
    doc: str,
    further: Sequence[Rewrite] = (),
) -> Kernel:
    """A function of `arguments`. A sequence of outputs is returned as a tuple.

    An output has the shape of the arguments that it uses, so a constant has shape ().
    """
    several = isinstance(outputs, Sequence | sp.Tuple)
    # Without this, SymPy answers Abs(exp(x)) with exp(re(x)).
    real = {s: sp.Dummy(s.name, real=True) for s in arguments if not s.is_real}
    names = python_names(arguments)
    translator = Translator({real.get(s, s): n for s, n in zip(arguments, names, strict=True)})
    steps = []
    for output in outputs if several else [outputs]:
        formula = sp.sympify(output, strict=True).xreplace(real)
        step = translator.operation(rewrite(formula, (*SAFE, *further, zero_times_log)))
        if not formula.free_symbols or not (step.operands or step.template in names):
            step = Operation("np.array({})" if formula.is_Boolean else _CONSTANT, (step,))
        steps.append(step)
    lines, results = print_steps(steps, names)
    if not several:
        return Kernel(name, names, doc, (*lines, f"return {results[0]}"), "Array")
    return Kernel(name, names, doc, (*lines, *_return_tuple(results)), "tuple[Array, ...]")


_CONSTANT = "np.array({}, np.float64)"


def magnitude(expr: sp.Expr) -> sp.Expr:
    """The sum of the absolute values of the terms: rounding error is about EPS times this."""
    return sp.Add(*(sp.Abs(term, evaluate=False) for term in sp.Add.make_args(expr)))


def python_names(symbols: Sequence[sp.Symbol], taken: Sequence[str] = ()) -> tuple[str, ...]:
    """The symbols' own names, with underscores added where one would capture something."""
    names: list[str] = []
    for symbol in symbols:
        # Python compares identifiers in this normal form.
        name = unicodedata.normalize("NFKC", symbol.name)
        name = name if name.isidentifier() else "argument"
        while name in _RESERVED or name in names or name in taken:
            name += "_"
        names.append(name)
    return tuple(names)


def _return_tuple(results: Sequence[str]) -> list[str]:
    line = "return " + (", ".join(results) if len(results) > 1 else f"({''.join(results)},)")
    if not results:
        return ["return ()"]
    if len(INDENT + line) <= LINE_LENGTH:
        return [line]
    return ["return (", *(f"{INDENT}{result}," for result in results), ")"]
