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
        """A name for the result of a function of the engine, or of a kernel."""
        values = [each if isinstance(each, int) else self.let(each) for each in operands]
        key = (function, *values)
        if key not in self._named:
            lines = []
            if isinstance(function, Kernel):
                inner = replace(function, name=f"part_{len(self._steps)}")
                function, lines = inner.name, inner.source().splitlines()
            result = f"{function}({', '.join(map(str, values))})"
            self._define(key, sp.Tuple(*values).free_symbols, lines, result)
        return self._named[key]

    def polynomial(self, formula: sp.Expr) -> sp.Expr:
        """A polynomial in the arguments, to full relative accuracy even beside its zeros."""
        content, whole = sp.expand(formula).primitive()
        terms = sp.Poly(whole, *self.arguments).terms()
        # One rounding does no harm, and scaling by a power of two is exact.
        rounds = any(sum(p) > 1 or not c.is_Integer or abs(c.p).bit_count() > 1 for p, c in terms)
        if whole.is_nonnegative or not (rounds or len(terms) > 2):
            return self.let(formula)
        if whole not in self._named:
            products = [
                [float(c), *(x for x, n in zip(self.arguments, p, strict=True) for _ in range(n))]
                for p, c in terms
            ]
            result = f"sum_of_products({', '.join(map(str, products))})"
            self._define(whole, whole.free_symbols, [], result)
        return self.let(content * self._named[whole])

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
