"""What every backend shares: which steps get names, and where brackets go."""

import itertools
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar

from symgbic.lower.program import COMPARISONS, Operation

LINE_LENGTH = 100

CHOICE, OR, AND, COMPARISON, SUM, PRODUCT, NEGATION, POWER, ATOM = range(9)
#: An expression, and how tightly it binds.
type Text = tuple[str, int]
#: Each template, its precedence, and the least that each operand may have without brackets.
type Operators = dict[str, tuple[str, int, tuple[int, ...]]]

ARITHMETIC: Operators = {
    **{name: (f"{{}} {sign} {{}}", COMPARISON, (SUM, SUM)) for name, sign in COMPARISONS.items()},
    "add": ("{} + {}", SUM, (SUM, PRODUCT)),
    "subtract": ("{} - {}", SUM, (SUM, PRODUCT)),
    "multiply": ("{} * {}", PRODUCT, (PRODUCT, NEGATION)),
    "divide": ("{} / {}", PRODUCT, (PRODUCT, NEGATION)),
    "negative": ("-{}", NEGATION, (POWER,)),
    "power": ("{}^{}", POWER, (ATOM, ATOM)),
}
#: In Python, & and | bind more tightly than a comparison does.
PYTHON: Operators = ARITHMETIC | {
    **{name: (f"{{}} {sign} {{}}", CHOICE, (SUM, SUM)) for name, sign in COMPARISONS.items()},
    "and": ("{} & {}", AND, (AND, SUM)),
    "or": ("{} | {}", OR, (OR, SUM)),
    "power": ("{} ** {}", POWER, (ATOM, NEGATION)),
}


def bracketed(text: Text, least: int) -> str:
    return text[0] if text[1] >= least else f"({text[0]})"


def operated(operators: Operators, name: str, parts: Sequence[Text]) -> Text:
    template, precedence, needs = operators[name]
    return template.format(*map(bracketed, parts, needs, strict=True)), precedence


class Statements(ABC):
    """A run of assignments. Shared steps get a name, and so do the parts of a long line."""

    #: The room for an expression, and the length up to which a name for a part saves too little.
    width: ClassVar[int]
    too_short: ClassVar[int] = 0

    def __init__(
        self,
        outputs: Iterable[Operation],
        names: dict[Operation, str],
        numbers: Iterator[int] | None = None,
    ) -> None:
        self.names, self._numbers = dict(names), numbers or itertools.count()
        self.lines: list[str] = []
        self._uses = Counter(outputs)
        waiting = [*self._uses]
        while waiting:
            if (step := waiting.pop()) not in names:
                waiting += [x for x in dict.fromkeys(step.operands) if x not in self._uses]
                self._uses.update(step.operands)

    @abstractmethod
    def written(self, step: Operation, parts: Sequence[Text]) -> Text:
        """The step, given its operands."""

    @abstractmethod
    def assignment(self, name: str, step: Operation, text: str) -> str: ...

    def fresh(self, stem: str = "x") -> str:
        return f"{stem}{next(self._numbers)}"

    def is_plain(self, step: Operation) -> bool:
        """Whether it needs no computing."""
        return step in self.names or not step.operands

    def text(self, step: Operation) -> Text:
        if step in self.names:
            return self.names[step], ATOM
        text = self.expression(step)
        return self.named(step, text) if self._uses[step] > 1 else text

    def expression(self, step: Operation) -> Text:
        """With its longest operands named, until it fits a line."""
        parts = [self.text(operand) for operand in step.operands]
        for j in sorted(range(len(parts)), key=lambda j: -len(parts[j][0])):
            if len(parts[j][0]) > self.too_short and len(self.written(step, parts)[0]) > self.width:
                parts[j] = self.named(step.operands[j], parts[j])
        return self.written(step, parts)

    def named(self, step: Operation, text: Text) -> Text:
        if self.is_plain(step):
            return (self.names[step], ATOM) if step in self.names else text
        self.names[step] = text[0] if text[0].isidentifier() else self.fresh()
        if self.names[step] != text[0]:
            self.lines.append(self.assignment(self.names[step], step, text[0]))
        return self.names[step], ATOM


def as_number(literal: str) -> Text:
    return literal, NEGATION if literal[0] == "-" else ATOM
