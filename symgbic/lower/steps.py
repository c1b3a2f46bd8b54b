"""Named intermediate values, which the kernels of one family draw on."""

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from symgbic.lower.program import Kernel
from symgbic.lower.straight import straight_kernel


class Steps:
    """Each value is a symbol. A kernel computes only those that it needs, each once."""

    def __init__(self, arguments: Sequence[sp.Symbol]) -> None:
        self.arguments = arguments
        #: In the order of their definition: the symbols that each reads, and its lines.
        self._steps: dict[sp.Symbol, tuple[set[sp.Symbol], list[str]]] = {}
        self._named: dict[object, sp.Symbol] = {}

    def let(self, formula: sp.Expr) -> sp.Symbol:
        """A name for the formula's value, which SymPy cannot then merge with its neighbours."""
        if formula.is_Symbol:
            return formula
        if formula not in self._named:
            *lines, result = straight_kernel("", _symbols(formula), formula, "").body
            self._define(formula, formula.free_symbols, lines, result.removeprefix("return "))
        return self._named[formula]

    def call(self, function: str | Kernel, *operands: sp.Expr | int) -> sp.Symbol:
        """A name for the result of a function of the runtime, or of a kernel."""
        values = [each if isinstance(each, int) else self.let(each) for each in operands]
        key = (function, *values)
        if key not in self._named:
            lines = []
            if isinstance(function, Kernel):
                inner = replace(function, name=f"part_{len(self._steps)}")
                function, lines = inner.name, ["", *inner.source().splitlines(), ""]
            result = f"{function}({', '.join(map(str, values))})"
            self._define(key, sp.Tuple(*values).free_symbols, lines, result)
        return self._named[key]

    def kernel(self, name: str, outputs: sp.Expr | Sequence[sp.Expr], doc: str) -> Kernel:
        """A function of the arguments, as `straight_kernel` would give."""
        symbols = _symbols(sp.Tuple(*outputs) if isinstance(outputs, Sequence) else outputs)
        last = straight_kernel(name, symbols, outputs, doc)
        needed, body = set(symbols), last.body
        for symbol, (reads, lines) in reversed(self._steps.items()):
            if symbol in needed:
                needed |= reads
                body = (*lines, *body)
        return replace(last, arguments=tuple(map(str, self.arguments)), body=body)

    def _define(self, key: object, reads: set[sp.Symbol], lines: list[str], result: str) -> None:
        symbol = self._named[key] = sp.Symbol(f"v{len(self._steps)}", real=True)
        self._steps[symbol] = reads, [*lines, f"{symbol} = {result}"]


def _symbols(formula: sp.Basic) -> list[sp.Symbol]:
    return sorted(formula.free_symbols, key=str)
