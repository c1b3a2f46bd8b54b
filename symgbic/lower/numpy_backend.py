"""A program as a Python function of arrays, to be called inside np.errstate(all="ignore")."""

import itertools
import keyword
import math
import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import override

from symgbic.engine.base import Formula
from symgbic.engine.numerics import (
    compensated,
    gamma,
    hypergeometric,
    polygamma,
    primitives,
    series,
    shares,
)
from symgbic.lower.printing import ATOM, LINE_LENGTH, PYTHON, Statements, Text, as_number, operated
from symgbic.lower.program import (
    COMPARISONS,
    ELEMENTARY,
    Operation,
    Program,
    argument_at,
    number,
    walk,
)

#: Every global that a kernel may use: np, special, Array and the engine's functions.
GLOBALS = vars(compensated) | vars(gamma) | vars(polygamma) | vars(primitives) | vars(shares)
GLOBALS |= vars(series) | vars(hypergeometric)
_RESERVED = {*GLOBALS, *keyword.kwlist, "__debug__", "flat", "here", "value", "float"}
# Linters refuse these, which look like digits.
_RESERVED |= {"l", "O", "I"}
_INDENT = "    "
#: A larger whole number is written as a float, since NumPy's integers overflow.
_LARGEST_INT = 1e9
#: Any other operation is the engine's function of the same name, or else SciPy's.
_FUNCTIONS = {
    **{name: f"np.{name}" for name in (*ELEMENTARY, "sqrt", "square", "where")},
    **{name: f"np.arc{name[1:]}" for name in ELEMENTARY if name[0] == "a" and name != "abs"},
    "ceiling": "np.ceil", "min": "np.minimum", "max": "np.maximum", "not": "np.logical_not",
    "is_inf": "np.isinf", "log_add_exp": "np.logaddexp", "loggamma": "special.gammaln",
    "ei": "special.expi", "besselj": "special.jv", "zeta": "hurwitz_zeta",
    "fast_polygamma": "polygamma",
}  # fmt: skip
#: Faster calls for particular orders.
_BY_ORDER = {
    **{(f"scaled_bessel_{f}", number(n)): f"special.{f}{n}e" for f in "ik" for n in (0, 1)},
    ("zeta_derivative", number(0)): "special.zeta",
    ("polygamma", number(0)): "special.digamma",
    ("polygamma", number(1)): "trigamma",
}


def source(program: Program) -> str:
    """The whole typed `def`, without a final newline."""
    names, outputs = _python_names(program.arguments), program.outputs
    arguments = [f"{name}: Array" for name in names]
    # A result may be an array or one of NumPy's scalars, and its stubs often say no more than Any.
    returns = "tuple[Array, ...]" if isinstance(outputs, tuple) else "Any"
    head = _wrapped(f"def {program.name}(", arguments, f") -> {returns}:")
    escaped = program.doc.replace("\\", "\\\\").replace('"', '\\"')
    doc = textwrap.wrap(escaped, LINE_LENGTH - len(_INDENT + '""""""'))
    doc = ['"""' + doc[0], *doc[1:], '"""'] if doc[1:] else [f'"""{line}"""' for line in doc]
    return "\n".join([*head, *(_INDENT + line for line in (*doc, *_body(outputs, names)))])


def compiled(program: Program) -> Formula:
    """The function itself, for measuring."""
    namespace = dict(GLOBALS)
    exec(source(program), namespace)
    function: Formula = namespace[program.name]
    return function


def _body(outputs: Operation | tuple[Operation, ...], names: Sequence[str]) -> list[str]:
    if isinstance(outputs, tuple):
        printer = _Printer(outputs, names)
        results = [*map(printer.array, outputs)]
        if results[1:] and len(_INDENT + (line := "return " + ", ".join(results))) <= LINE_LENGTH:
            return [*printer.lines, line]
        return [*printer.lines, *_wrapped("return (", results, ",)" if results else ")")]
    if outputs.name == "piecewise":
        return [*_piecewise(outputs, *names)]
    result = (printer := _Printer([outputs], names)).array(outputs)
    return [*printer.lines, f"return {result}"]


def _piecewise(step: Operation, argument: str) -> Iterator[str]:
    """Indices are quicker than masks for picking points out and putting values back."""
    assert isinstance(step.value, tuple)
    yield from (f"flat = np.ravel({argument})", "value = np.full(flat.size, np.nan)")
    x = "z" if argument == "x" else "x"
    ends = itertools.pairwise([-math.inf, *step.value, math.inf])
    for branch, (start, end) in zip(step.operands[1:], ends, strict=True):
        cuts = ((">=", start), ("<", end))
        tests = [f"flat {sign} {_literal(cut)}" for sign, cut in cuts if math.isfinite(cut)]
        result = (printer := _Printer([branch], [x])).text(branch)[0]
        lines = [*[f"{x} = flat[here]"] * (not branch.is_constant), *printer.lines]
        test = f"({tests[0]}) & ({tests[1]})" if tests[1:] else tests[0]
        yield from (f"here = np.flatnonzero({test})", "if here.size:")
        yield from (_INDENT + line for line in (*lines, f"value[here] = {result}"))
    yield f"return value.reshape(np.shape({argument}))"


class _Printer(Statements):
    #: After two indents and what it is assigned to.
    width = LINE_LENGTH - 2 * len(_INDENT) - len("value[here] = ")

    def __init__(self, outputs: Sequence[Operation], arguments: Sequence[str]) -> None:
        super().__init__(outputs, {argument_at(j): name for j, name in enumerate(arguments)})
        self._inner: dict[Program, str] = {}

    def array(self, step: Operation) -> str:
        """An output. A constant is made an array of floats, as the others are."""
        text = re.sub(r"^-?\d+$", r"\g<0>.0", self.text(step)[0])
        return f"np.array({text})" if step.is_constant else text

    @override
    def assignment(self, name: str, step: Operation, text: str) -> str:
        return f"{name} = {text}"

    @override
    def expression(self, step: Operation) -> Text:
        if not isinstance(step.value, tuple):
            return super().expression(step)
        if len((x := self.text(step.operands[0]))[0]) > self.width // 2:
            x = self.named(step.operands[0], x)
        name = self.named(step, (f"horner_sum({x[0]}, (", ATOM))
        room = LINE_LENGTH - len("value[here] = ")
        rows = textwrap.wrap(" ".join(f"{c!r}," for c in step.value), room)
        self.lines += [*(_INDENT + row for row in rows), "))  # fmt: skip"]
        return name

    @override
    def written(self, step: Operation, parts: Sequence[Text]) -> Text:
        name, texts = step.name, [text for text, _ in parts]
        if isinstance(step.value, float):
            return as_number(_literal(step.value))
        if not parts:
            return name.capitalize(), ATOM
        if name in COMPARISONS and self._holds_capitals(step.operands[0]):
            # Linters take a name in capitals for a constant, and refuse one on the left.
            return f"np.{name}({', '.join(texts)})", ATOM
        if name in PYTHON:
            return operated(PYTHON, name, parts)
        return self._call(step, texts), ATOM

    def _holds_capitals(self, step: Operation) -> bool:
        return any(self.names.get(each, "").isupper() for each in walk([step]))

    def _call(self, step: Operation, texts: Sequence[str]) -> str:
        name, listed = step.name, ", ".join(texts)
        if name == "factors":
            return f"[{listed}]"
        if name == "broadcast":
            return f"np.full(np.shape({texts[1]}), {texts[0]}, float)"
        if name == "lambert_w" and texts[1:]:
            return f"np.real(special.lambertw({listed}))"
        if faster := _BY_ORDER.get((name, step.operands[0])):
            return f"{faster}({texts[1]})"
        if isinstance(step.value, Program):
            callee = step.value.name or self._defined(step.value)
            return f"{callee}({listed})" if name == "call" else f"{name}({callee}, {listed})"
        return f"{_FUNCTIONS.get(name, name if name in GLOBALS else f'special.{name}')}({listed})"

    def _defined(self, inner: Program) -> str:
        if inner not in self._inner:
            self._inner[inner] = self.fresh("part_")
            self.lines += source(replace(inner, name=self._inner[inner])).splitlines()
        return self._inner[inner]


def _literal(value: float) -> str:
    text = repr(int(value) if value.is_integer() and abs(value) < _LARGEST_INT else value)
    return text.replace("inf", "np.inf").replace("nan", "np.nan")


def _wrapped(opening: str, items: Sequence[str], closing: str) -> list[str]:
    """On one line if they fit, and otherwise one to a line."""
    if len(line := opening + ", ".join(items) + closing) + len(_INDENT) <= LINE_LENGTH:
        return [line]
    return [opening, *(f"{_INDENT}{item}," for item in items), closing.removeprefix(",")]


def _python_names(arguments: Sequence[str]) -> list[str]:
    """With underscores added where a name would capture something."""
    names: list[str] = []
    for argument in arguments:
        # Python compares identifiers in this normal form.
        name = unicodedata.normalize("NFKC", argument)
        name = name if name.isidentifier() else "argument"
        while name in _RESERVED or name in names or re.fullmatch(r"(x|part_)\d+|_A", name):
            name += "_"
        names.append(name)
    return names
