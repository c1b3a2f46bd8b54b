"""From operations to lines of Python: shared steps get a name, and long lines are split."""

import itertools
import textwrap
from collections import Counter
from collections.abc import Collection, Sequence

from symgbic.lower.operations import ATOM, Operation
from symgbic.lower.program import INDENT, LINE_LENGTH

#: The room for an expression, after two indents and what it is assigned to.
_WIDTH = LINE_LENGTH - 2 * len(INDENT) - len("value[here] = ")


def print_steps(
    outputs: Sequence[Operation], taken: Collection[str]
) -> tuple[list[str], list[str]]:
    """The assignments to run first, and an expression for each output."""
    printer = _Printer(outputs, taken)
    results = [printer.text(output)[0] for output in outputs]
    return printer.lines, results


class _Printer:
    def __init__(self, outputs: Sequence[Operation], taken: Collection[str]) -> None:
        self.lines: list[str] = []
        self.names: dict[Operation, str] = {}
        self.fresh = (name for n in itertools.count() if (name := f"x{n}") not in taken)
        self.uses = Counter(outputs)
        for step in {step for output in outputs for step in output.walk()}:
            self.uses.update(step.operands)

    def text(self, step: Operation) -> tuple[str, int]:
        """An expression for `step`, and its precedence."""
        if step in self.names:
            return self.names[step], ATOM
        if not step.operands:
            return step.template, step.precedence
        if step.table:
            return self._polynomial(step), ATOM
        parts = [self.text(operand) for operand in step.operands]
        for index in sorted(range(len(parts)), key=lambda i: -len(parts[i][0])):
            if len(_fill(step, parts)) > _WIDTH and step.operands[index].operands:
                parts[index] = self._assign(step.operands[index], parts[index][0]), ATOM
        if self.uses[step] > 1:
            return self._assign(step, _fill(step, parts)), ATOM
        return _fill(step, parts), step.precedence

    def _assign(self, step: Operation, text: str) -> str:
        if step not in self.names:
            self.names[step] = next(self.fresh)
            self.lines.append(f"{self.names[step]} = {text}")
        return self.names[step]

    def _polynomial(self, step: Operation) -> str:
        x = self.text(step.operands[0])[0]
        if len(x) > _WIDTH // 2:
            x = self._assign(step.operands[0], x)
        name = self.names[step] = next(self.fresh)
        rows = textwrap.wrap(" ".join(f"{c!r}," for c in step.table), _WIDTH + 8)
        call = f"{name} = {step.template}({x}, ("
        self.lines += [call, *(INDENT + row for row in rows), "))  # fmt: skip"]
        return name


def _fill(step: Operation, parts: Sequence[tuple[str, int]]) -> str:
    pairs = zip(parts, step.needs or [0] * len(parts), strict=True)
    return step.template.format(*(f"({t})" if has < need else t for (t, has), need in pairs))
