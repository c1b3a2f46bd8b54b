"""Edits to Python text that leave its comments and its layout alone."""

import ast
import itertools
import re
from collections.abc import Iterable

#: Bytes from, bytes to, and what replaces them. The parser counts columns in bytes.
Edit = tuple[int, int, bytes]

WIDTH = 100
#: A bracket whose items each have a line, or share one.
_OPENED_OUT = re.compile(r"(?m)^(( *)[^\n#]*\()\n((?:\2    [^ \n#][^\n#]*\n)+)\2(\).*)$")


class Code:
    def __init__(self, source: bytes) -> None:
        self.source, self.lines = source, source.splitlines(keepends=True)

    def offset(self, line: int) -> int:
        return sum(map(len, self.lines[:line]))

    def span(self, node: ast.expr | ast.arg | ast.keyword) -> tuple[int, int]:
        end = self.offset((node.end_lineno or node.lineno) - 1) + (node.end_col_offset or 0)
        return self.offset(node.lineno - 1) + node.col_offset, end

    def first_line(self, node: ast.stmt) -> int:
        """The index of the first of the comments above it."""
        index = node.lineno - 1
        while self.lines[index - 1].lstrip().startswith(b"#"):
            index -= 1
        return index

    def removing(self, node: ast.stmt, leaving: bytes = b"pass") -> Edit:
        """By default it leaves a statement, in case this was its block's only one."""
        rest = leaving and b" " * node.col_offset + leaving + b"\n"
        return self.offset(self.first_line(node)), self.offset(node.end_lineno or node.lineno), rest

    def edited(self, edits: Iterable[Edit]) -> bytes:
        """An edit that overlaps an earlier one is left out."""
        source, apart = self.source, list[Edit]()
        for edit in edits:
            if all(edit[1] <= start or end <= edit[0] for start, end, _ in apart):
                apart.append(edit)
        for start, end, new in sorted(apart, reverse=True):
            source = source[:start] + new + source[end:]
        return source


def closed_up(text: str) -> str:
    """With each bracket that now fits on one line put there."""

    def joined(found: re.Match[str]) -> str:
        opening, _, inside, closing = found.groups()
        items = [line.strip() for line in inside.splitlines()]
        if not all(a.endswith(",") or b.startswith("for ") for a, b in itertools.pairwise(items)):
            return found[0]
        is_call = re.search(r"[\w\])]\($", opening)
        listed = " ".join(items).removesuffix("," * bool(is_call or len(items) > 1))
        line = opening + listed + closing
        if re.search(r"(= |return )\($", opening) and closing == ")" and _is_bare(listed):
            line = opening[:-1] + listed
        return line if len(line) <= WIDTH and "# fmt" not in closing else found[0]

    while (shorter := _OPENED_OUT.sub(joined, text)) != text:
        text = shorter
    return text


def _is_bare(expression: str) -> bool:
    """Whether it means the same, and reads as well, with no brackets."""
    return not (expression.endswith(",") or " for " in expression or ":=" in expression)
