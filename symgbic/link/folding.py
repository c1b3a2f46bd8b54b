"""Removing the branches that a family never takes, while keeping the comments on the rest."""

import ast
import itertools
import operator
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping

from symgbic.link.definitions import walk

#: The value of a field that holds a formula or a record.
PRESENT = object()
#: The value of a method that returns its argument.
IDENTITY = object()
_UNKNOWN = object()

#: Values by the end of a dotted name: "FAST", "model.k" or ".origin".
Facts = Mapping[str, object]
#: Bytes from, bytes to, and what replaces them. The parser counts columns in bytes.
_Edit = tuple[int, int, bytes]

_COMPARISONS: dict[type, Callable[..., bool]] = {
    ast.Is: operator.is_, ast.IsNot: operator.is_not, ast.Eq: operator.eq, ast.NotEq: operator.ne,
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
}  # fmt: skip
_JUMPS = ast.Return, ast.Raise, ast.Continue
_ATOMS = ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.Constant
_INDENT = 4


def fold(text: str, facts: Facts) -> str:
    """The same code with every test that the facts settle made in advance."""
    source = original = text.encode() + b"\n"
    while edits := _Folder(source, facts).edits(tidy=source is not original):
        for start, end, new in edits:
            source = source[:start] + new + source[end:]
    if source is original:
        return text
    # Brackets that held a longer expression may no longer be needed.
    source = re.sub(
        rb"(= |return )\(\n +(?!.*(?: for |:=))([^\n#]{1,70}[^,\n])\n +\)\n", rb"\1\2\n", source
    )
    return re.sub(r"(?<=:\n)\n+|(?<=\S\n\n)\n+", "", source.decode()).rstrip()


class _Folder:
    def __init__(self, source: bytes, facts: Facts) -> None:
        self.facts, self.source, self.lines = facts, source, source.splitlines(keepends=True)

    def edits(self, tidy: bool) -> list[_Edit]:
        """Some that do not overlap, last first. With `tidy`, what earlier ones left unused goes."""
        nodes, apart = walk(ast.parse(self.source)), list[_Edit]()
        for edit in self._tests(nodes):
            if all(edit[1] <= start or end <= edit[0] for start, end, _ in apart):
                apart.append(edit)
        if tidy and not apart:
            return [*itertools.islice(self._leftovers(nodes), 1)]
        return sorted(apart, reverse=True)

    def _tests(self, nodes: list[ast.AST]) -> Iterator[_Edit]:
        for node in nodes:
            if isinstance(node, ast.If | ast.IfExp | ast.Assert):
                yield from self._settled(node)
            elif isinstance(node, ast.BoolOp):
                yield from self._shortened(node, is_test=False)
            elif isinstance(node, ast.Call) and self.value(node.func) is IDENTITY:
                yield self._passed_through(node)

    def _leftovers(self, nodes: list[ast.AST]) -> Iterator[_Edit]:
        """Only the first is valid."""
        for node in (each for each in nodes if not isinstance(each, ast.expr)):
            yield from self._unreachable(node)
            if isinstance(node, ast.FunctionDef):
                yield from self._unused(node)
                yield from self._returned_at_once(node)
                yield from self._aliases(node)

    def value(self, node: ast.expr) -> object:
        match node:
            case ast.Constant(value=constant):
                return constant
            case ast.Name(id=name):
                return self.facts.get(name, _UNKNOWN)
            case ast.Attribute(value=ast.Name(id=owner) | ast.Attribute(attr=owner), attr=name):
                return self.facts.get(f"{owner}.{name}", self.facts.get(f".{name}", _UNKNOWN))
        return _UNKNOWN

    def truth(self, node: ast.expr) -> bool | None:
        match node:
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return None if (inner := self.truth(operand)) is None else not inner
            case ast.BoolOp(op=op, values=operands):
                truths, decisive = set(map(self.truth, operands)), isinstance(op, ast.Or)
                return decisive if decisive in truths else None if None in truths else not decisive
            case ast.Compare(left=left, ops=[op], comparators=[right]) if type(op) in _COMPARISONS:
                sides = self.value(left), self.value(right)
                return None if _UNKNOWN in sides else _COMPARISONS[type(op)](*sides)
        return None if (value := self.value(node)) is _UNKNOWN else bool(value)

    def _settled(self, node: ast.If | ast.IfExp | ast.Assert) -> Iterator[_Edit]:
        truth = self.truth(node.test)
        if truth is None:
            if isinstance(node.test, ast.BoolOp):
                yield from self._shortened(node.test, is_test=True)
        elif isinstance(node, ast.IfExp):
            yield self._replacing(node, self._text(node.body if truth else node.orelse))
        elif isinstance(node, ast.If):
            yield self._branch(node, truth)
        elif truth:
            yield self._removing(node)

    def _shortened(self, node: ast.BoolOp, is_test: bool) -> Iterator[_Edit]:
        """Outside a test, the last operand is the value, whatever its truth."""
        decisive, kept = isinstance(node.op, ast.Or), []
        for operand in node.values:
            truth = self.truth(operand)
            if truth in (None, decisive) or (operand is node.values[-1] and not is_test):
                kept.append(operand)
            if truth is decisive:
                break
        if len(kept) < len(node.values):
            parts = [self._text(each, enclosed=len(kept) > 1) for each in kept]
            if isinstance(kept[-1], ast.Name | ast.Compare) and self.truth(kept[-1]) is not None:
                parts[-1] = str(self.truth(kept[-1])).encode()
            yield self._replacing(node, (b" or " if decisive else b" and ").join(parts))

    def _passed_through(self, call: ast.Call) -> _Edit:
        start, end, text = self._replacing(call, self._text(call.args[0]))
        alone = self.source[end] in b"\n,)" and self.source[:start].rstrip()[-1] in b"=(,"
        return start, end, text if alone or isinstance(call.args[0], _ATOMS) else b"(%s)" % text

    def _branch(self, node: ast.If, taken: bool) -> _Edit:
        first, last, margin = node.lineno - 1, _last_line(node), b" " * node.col_offset
        is_elif = self.lines[first].lstrip().startswith(b"elif")
        end_of_body = _last_line(node.body[-1])
        if taken:
            body = self.lines[self._first_line(node.body[0]) : end_of_body]
            kept = [margin + b"else:\n", *body] if is_elif else _dedented(body)
            # A comment above a test gives the reason for it, and goes with it.
            start = first if is_elif else self._first_line(node)
            return self._offset(start), self._offset(last), b"".join(kept)
        if not (kept := self.lines[end_of_body:last]):
            return self._removing(node, b"" if is_elif else b"pass")
        if not is_elif:
            chained = kept[0].lstrip().startswith(b"elif")
            kept = [margin + kept[0].lstrip()[2:], *kept[1:]] if chained else _dedented(kept[1:])
        return self._offset(self._first_line(node)), self._offset(last), b"".join(kept)

    def _unreachable(self, node: ast.AST) -> Iterator[_Edit]:
        for block in (getattr(node, "body", None), getattr(node, "orelse", None)):
            for before, statement in itertools.pairwise(block if isinstance(block, list) else ()):
                if isinstance(before, ast.Pass):
                    yield self._removing(before, b"")
                if isinstance(before, _JUMPS) or isinstance(statement, ast.Pass):
                    yield self._removing(statement, b"")
        match node:
            case ast.If(body=[ast.Pass()], orelse=[]):
                yield self._branch(node, taken=False)

    def _unused(self, function: ast.FunctionDef) -> Iterator[_Edit]:
        nodes = walk(function)[1:]
        read = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
        read.add("_")
        for node in nodes:
            match node:
                case ast.Assign(targets=[ast.Name(id=name)]) | ast.FunctionDef(name=name):
                    if name not in read or ast.unparse(node) == f"{name} = {name}":
                        yield self._removing(node)
                case ast.Assign(targets=[ast.Tuple(elts=names) as left], value=right):
                    unread = [x for x in names if isinstance(x, ast.Name) and x.id not in read]
                    if unread and isinstance(right, ast.Tuple) and len(right.elts) == len(names):
                        pairs = zip(names, right.elts, strict=True)
                        sides = zip(*(pair for pair in pairs if pair[0] not in unread), strict=True)
                        text = b" = ".join(b", ".join(map(self._text, side)) for side in sides)
                        start, end = self._replacing(left, b"")[0], self._replacing(right, b"")[1]
                        yield (start, end, text) if text else self._removing(node)
                    elif unread:
                        yield self._replacing(unread[0], b"_")

    def _returned_at_once(self, function: ast.FunctionDef) -> Iterator[_Edit]:
        match function.body[-2:]:
            case [
                ast.Assign(targets=[ast.Name() as name]) as last,
                ast.Return(ast.Name() as value),
            ]:
                if name.id == value.id:
                    start, end = self._replacing(name, b"")[0], self._replacing(value, b"")[1]
                    yield start, end, b"return " + self._text(last.value, enclosed=True)

    def _aliases(self, function: ast.FunctionDef) -> Iterator[_Edit]:
        """A variable that is now only another's name, or a number, is replaced by that."""
        nodes = walk(function)
        names = [node for node in nodes if isinstance(node, ast.Name)]
        bound = Counter(node.id for node in names if isinstance(node.ctx, ast.Store))
        bound.update(node.arg for node in nodes if isinstance(node, ast.arg))
        for node in function.body:
            match node:
                case ast.Assign(
                    [ast.Name(alias)], ast.Name(same) | ast.Constant(int(same) | float(same))
                ) if bound[alias] == 1 and bound[str(same)] <= 1:
                    reads = (x for x in names if x.id == alias and isinstance(x.ctx, ast.Load))
                    yield from (self._replacing(read, self._text(node.value)) for read in reads)

    def _first_line(self, node: ast.stmt) -> int:
        """The index of the first of the comments above it."""
        index = node.lineno - 1
        while self.lines[index - 1].lstrip().startswith(b"#"):
            index -= 1
        return index

    def _offset(self, line: int) -> int:
        return sum(map(len, self.lines[:line]))

    def _removing(self, node: ast.stmt, leaving: bytes = b"pass") -> _Edit:
        """By default it leaves a statement, in case this was its block's only one."""
        rest = leaving and b" " * node.col_offset + leaving + b"\n"
        return self._offset(self._first_line(node)), self._offset(_last_line(node)), rest

    def _replacing(self, node: ast.expr, text: bytes) -> _Edit:
        end = self._offset(_last_line(node) - 1) + (node.end_col_offset or 0)
        return self._offset(node.lineno - 1) + node.col_offset, end, text

    def _text(self, node: ast.expr, enclosed: bool = False) -> bytes:
        text = self.source[slice(*self._replacing(node, b"")[:2])]
        loose = isinstance(node, ast.BoolOp | ast.IfExp | ast.NamedExpr | ast.Lambda)
        return b"(" + text + b")" if loose and enclosed else text


def _last_line(node: ast.stmt | ast.expr) -> int:
    return node.end_lineno or node.lineno


def _dedented(lines: list[bytes]) -> list[bytes]:
    return [line[_INDENT:] if line.strip() else line for line in lines]
