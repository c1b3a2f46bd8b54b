"""Programs that compute formulas as written, apart from the safe rewrites."""

import itertools
from collections.abc import Collection, Mapping, Sequence

import sympy as sp

from symgbic.lower.operations import Translator, unsigned
from symgbic.lower.program import Operation, Program, apply, number
from symgbic.lower.rewrites import SAFE, Rewrite, rewrite, zero_times_log

#: A sequence of outputs is returned as a tuple.
type Outputs = sp.Basic | Sequence[sp.Basic]
#: The arguments, the outputs (None if they have no closed form) and the docstring.
type Recipe = tuple[Sequence[sp.Symbol], Outputs | None, str]


class Steps:
    """Intermediate values as symbols, which SymPy cannot merge with their neighbours."""

    def __init__(self, arguments: Sequence[sp.Symbol], further: Sequence[Rewrite] = ()) -> None:
        self.arguments, self._rules = arguments, (*SAFE, *further, zero_times_log)
        # Without this, SymPy answers Abs(exp(x)) with exp(re(x)).
        self._real = {s: sp.Dummy(s.name, real=True) for s in arguments if not s.is_real}
        self._translator = Translator([self._real.get(s, s) for s in arguments])
        self._symbols: dict[Operation, sp.Symbol] = {}

    def let(self, formula: sp.Expr) -> sp.Symbol:
        return formula if formula.is_Symbol else self._symbol(self._operation(formula))

    def call(self, function: str | Program, *operands: sp.Expr | int) -> sp.Symbol:
        """The result of the operation of this name, or of another program."""
        values = tuple(map(self._operation, operands))
        if isinstance(function, Program):
            return self._symbol(Operation("call", values, function))
        return self._symbol(Operation(function, values))

    def polynomial(
        self,
        formula: sp.Expr,
        summation: str = "sum_of_products",
        large: Collection[sp.Symbol] = (),
    ) -> sp.Expr:
        """A polynomial in the arguments and steps, to full relative accuracy beside its zeros.

        The terms with most factors in `large` are added first, so that they cancel alone.
        """
        content, whole = sp.expand(formula).primitive()
        variables = [*self.arguments, *sp.ordered(whole.free_symbols - {*self.arguments})]
        terms = sp.Poly(whole, *variables).terms()
        # One rounding does no harm, and scaling by a power of two is exact.
        rounds = any(sum(p) > 1 or not c.is_Integer or abs(c.p).bit_count() > 1 for p, c in terms)
        if whole.is_nonnegative or not (rounds or len(terms) > 2):
            return self.let(formula)
        terms.sort(
            key=lambda term: -sum(itertools.compress(term[0], (x in large for x in variables)))
        )
        products = []
        for powers, c in terms:
            factors = [x for x, n in zip(variables, powers, strict=True) for _ in range(n)]
            scale = [number(c)] * (c != 1 or not factors)
            products.append(apply("factors", *scale, *map(self._operation, factors)))
        return self.let(content * self._symbol(apply(summation, *products)))

    def program(self, name: str, outputs: Outputs, doc: str) -> Program:
        names = tuple(symbol.name for symbol in self.arguments)
        if isinstance(outputs, Sequence | sp.Tuple):
            return Program(name, names, tuple(map(self._operation, outputs)), doc)
        return Program(name, names, self._operation(outputs), doc)

    def _operation(self, formula: sp.Basic | int) -> Operation:
        formula = sp.sympify(formula, strict=True).xreplace(self._real)
        return self._translator.operation(rewrite(formula, self._rules))

    def _symbol(self, step: Operation) -> sp.Symbol:
        if step not in self._symbols:
            # No name of the user's has a space in it.
            symbol = self._symbols[step] = sp.Symbol(f"v {len(self._symbols)}", real=True)
            self._translator.values[symbol] = step
        return self._symbols[step]


def straight(name: str, arguments: Sequence[sp.Symbol], outputs: Outputs, doc: str) -> Program:
    return Steps(arguments).program(name, outputs, doc)


def delegated(name: str, arguments: Sequence[sp.Symbol], function: str, doc: str) -> Program:
    """A call of the engine's function, whose results lie along a first axis."""
    steps = Steps(arguments)
    return steps.program(name, steps.call(function, *arguments), doc)


def programs(prefix: str, recipes: Mapping[str, Recipe]) -> dict[str, Program | None]:
    """Each is named for the engine's field that takes it."""
    return {
        field: None if outputs is None else straight(prefix + field, arguments, outputs, doc)
        for field, (arguments, outputs, doc) in recipes.items()
    }


def magnitude(expr: sp.Expr) -> sp.Expr:
    """The sum of the absolute values of the terms: rounding error is about EPS times this."""
    return sp.Add(*(sp.Abs(unsigned(term), evaluate=False) for term in sp.Add.make_args(expr)))
