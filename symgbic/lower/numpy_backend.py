"""A program as a Python function of arrays, to be called inside np.errstate(all="ignore")."""

import itertools
import keyword
import math
import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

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
from symgbic.lower.program import ELEMENTARY, Operation, Program, number, walk

#: Every global that a kernel may use: np, special, Array and the engine's functions.
GLOBALS = vars(compensated) | vars(gamma) | vars(polygamma) | vars(primitives) | vars(shares)
GLOBALS |= vars(series) | vars(hypergeometric)
# Linters refuse l, O and I, which look like digits.
_RESERVED = {
    *GLOBALS,
    *keyword.kwlist,
    "__debug__",
    "l",
    "O",
    "I",
    "flat",
    "here",
    "value",
    "float",
}
_LINE_LENGTH, _INDENT = 100, "    "
#: The room for an expression, after two indents and what it is assigned to.
_WIDTH = _LINE_LENGTH - 2 * len(_INDENT) - len("value[here] = ")

# Python's operators, from the loosest.
_COMPARISON, _OR, _AND, _SUM, _PRODUCT, _NEGATION, _POWER, _ATOM = range(8)
_OPERATORS = {
    "less": ("<", _COMPARISON), "less_equal": ("<=", _COMPARISON), "equal": ("==", _COMPARISON),
    "greater": (">", _COMPARISON), "greater_equal": (">=", _COMPARISON),
    "not_equal": ("!=", _COMPARISON), "or": ("|", _OR), "and": ("&", _AND), "add": ("+", _SUM),
    "subtract": ("-", _SUM), "multiply": ("*", _PRODUCT), "divide": ("/", _PRODUCT),
}  # fmt: skip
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
    doc = textwrap.wrap(escaped, _LINE_LENGTH - len(_INDENT + '""""""'))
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
        if results[1:] and len(_INDENT + (line := "return " + ", ".join(results))) <= _LINE_LENGTH:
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


class _Printer:
    """Shared steps get a name, and so do the parts of a long line."""

    def __init__(self, outputs: Sequence[Operation], arguments: Sequence[str]) -> None:
        self.lines: list[str] = []
        self.names = {Operation("argument", value=j): name for j, name in enumerate(arguments)}
        self.fresh = (f"x{n}" for n in itertools.count())
        self.uses = Counter([*outputs, *(x for step in walk(outputs) for x in step.operands)])

    def array(self, step: Operation) -> str:
        """An output. A constant is made an array of floats, as the others are."""
        text = re.sub(r"^-?\d+$", r"\g<0>.0", self.text(step)[0])
        return f"np.array({text})" if step.is_constant else text

    def text(self, step: Operation) -> tuple[str, int]:
        """An expression for `step`, and its precedence."""
        if step in self.names:
            return self.names[step], _ATOM
        if isinstance(step.value, float):
            return _literal(step.value), _NEGATION if step.value < 0 else _ATOM
        if not step.operands:
            return step.name.capitalize(), _ATOM
        if isinstance(step.value, tuple):
            return self._polynomial(step, step.value), _ATOM
        form, parts = self._form(step), [self.text(operand) for operand in step.operands]
        for index in sorted(range(len(parts)), key=lambda i: -len(parts[i][0])):
            if len(form(parts)[0]) > _WIDTH and step.operands[index].operands:
                parts[index] = self._assign(step.operands[index], parts[index][0]), _ATOM
        return (self._assign(step, form(parts)[0]), _ATOM) if self.uses[step] > 1 else form(parts)

    def _form(self, step: Operation) -> Callable[[Sequence[tuple[str, int]]], tuple[str, int]]:
        """What writes the step, given the text and the precedence of each operand."""
        name, first, slots = step.name, step.operands[0], ", ".join(["{}"] * len(step.operands))
        precedence, needs = _ATOM, [0] * len(step.operands)
        if name in _OPERATORS:
            sign, precedence = _OPERATORS[name]
            template, needs = f"{{}} {sign} {{}}", [precedence, precedence + 1]
            left = (self.names.get(each, "") for each in walk([first]))
            if precedence == _COMPARISON and any(map(str.isupper, left)):
                # Linters take a name in capitals for a constant, and refuse one on the left.
                template, precedence = f"np.{name}({slots})", _ATOM
        elif name == "negative":
            template, precedence, needs = "-{}", _NEGATION, [_POWER]
        elif name == "power":
            template, precedence, needs = "{} ** {}", _POWER, [_ATOM, _NEGATION]
        elif name == "factors":
            template = f"[{slots}]"
        elif name == "broadcast":
            template = "np.full(np.shape({1}), {0}, float)"
        elif name == "lambert_w" and step.operands[1:]:
            template = f"np.real(special.lambertw({slots}))"
        elif (name, first) in _BY_ORDER:
            template = _BY_ORDER[name, first] + "({1})"
        elif isinstance(step.value, Program):
            callee = step.value.name or self._define(step.value)
            template = f"{callee}({slots})" if name == "call" else f"{name}({callee}, {slots})"
        else:
            template = (
                f"{_FUNCTIONS.get(name, name if name in GLOBALS else f'special.{name}')}({slots})"
            )

        def form(parts: Sequence[tuple[str, int]]) -> tuple[str, int]:
            pairs = zip(parts, needs, strict=True)
            return template.format(
                *(f"({t})" if has < n else t for (t, has), n in pairs)
            ), precedence

        return form

    def _assign(self, step: Operation, text: str) -> str:
        if step not in self.names:
            self.names[step] = next(self.fresh)
            self.lines.append(f"{self.names[step]} = {text}")
        return self.names[step]

    def _define(self, inner: Program) -> str:
        name = next(self.fresh).replace("x", "part_")
        self.lines += source(replace(inner, name=name)).splitlines()
        return name

    def _polynomial(self, step: Operation, coefficients: tuple[float, ...]) -> str:
        x = self.text(step.operands[0])[0]
        if len(x) > _WIDTH // 2:
            x = self._assign(step.operands[0], x)
        name = self._assign(step, f"horner_sum({x}, (")
        rows = textwrap.wrap(" ".join(f"{c!r}," for c in coefficients), _WIDTH + 8)
        self.lines += [*(_INDENT + row for row in rows), "))  # fmt: skip"]
        return name


def _literal(value: float) -> str:
    text = repr(int(value) if value.is_integer() and abs(value) < 1e9 else value)
    return text.replace("inf", "np.inf").replace("nan", "np.nan")


def _wrapped(opening: str, items: Sequence[str], closing: str) -> list[str]:
    """On one line if they fit, and otherwise one to a line."""
    if len(line := opening + ", ".join(items) + closing) + len(_INDENT) <= _LINE_LENGTH:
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
