"""What the lower stage hands over: functions as source text."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from symgbic.engine.numerics import gamma, primitives

LINE_LENGTH = 100
INDENT = "    "

#: Every global that a kernel may use: np, special, Array and the engine's functions.
GLOBALS = {
    name: value
    for module in (gamma, primitives)
    for name, value in vars(module).items()
    if not name.startswith("_")
}


@dataclass(frozen=True)
class Kernel:
    """A vectorised function of float64 arrays, to be called inside np.errstate(all="ignore")."""

    name: str
    arguments: tuple[str, ...]
    doc: str
    #: Source lines, without the indentation of the `def`.
    body: tuple[str, ...]
    #: The annotation of the result.
    returns: str

    def source(self) -> str:
        """The whole typed `def`, without a final newline."""
        arguments = [f"{argument}: Array" for argument in self.arguments]
        head = [f"def {self.name}({', '.join(arguments)}) -> {self.returns}:"]
        if len(head[0]) > LINE_LENGTH:
            head = [
                f"def {self.name}(",
                *(f"{INDENT}{argument}," for argument in arguments),
                f") -> {self.returns}:",
            ]
        return "\n".join([*head, *(INDENT + line for line in (*self._docstring(), *self.body))])

    def compile(self) -> Callable[..., Any]:
        """The function itself, for measuring."""
        namespace = dict(GLOBALS)
        exec(self.source(), namespace)
        return namespace[self.name]

    def _docstring(self) -> list[str]:
        escaped = self.doc.replace("\\", "\\\\").replace('"', '\\"')
        lines = textwrap.wrap(escaped, LINE_LENGTH - len(INDENT) - len('""""""'))
        if len(lines) > 1:
            return ['"""' + lines[0], *lines[1:], '"""']
        return [f'"""{line}"""' for line in lines]
