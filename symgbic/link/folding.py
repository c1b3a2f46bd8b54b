"""Removing the branches that a family never takes, while keeping the comments on the rest."""

import ast
import itertools
import operator
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from symgbic.link.definitions import walk
from symgbic.link.editing import Code, Edit

#: The value of a field that holds a formula or a record.
PRESENT = object()
#: The value of a method that returns its argument.
IDENTITY = object()
_UNKNOWN = object()

#: Values by the end of a dotted name: "FAST", "model.k" or ".origin".
Facts = Mapping[str, object]

_COMPARISONS: dict[type, Callable[..., bool]] = {
    ast.Is: operator.is_, ast.IsNot: operator.is_not, ast.Eq: operator.eq, ast.NotEq: operator.ne,
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
}  # fmt: skip
_JUMPS = ast.Return, ast.Raise, ast.Continue
_ATOMS = ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.Constant
_INDENT = 4


@dataclass(frozen=True)
class Named:
    """The value of a field that always holds this function, which can then be called directly."""

    name: str


def fold(text: str, facts: Facts) -> str:
    """The same code with every test that the facts settle made in advance."""
    source = original = text.encode() + b"\n"
    while (simpler := _Folder(source, facts).settled()) != source:
        source = simpler
    return text if source is original else tidied(source.decode())


def tidied(text: str) -> str:
    """Without what edits have left unused."""
    source = text.rstrip().encode() + b"\n"
    while (simpler := _Folder(source, {}).without_a_leftover()) != source:
        source = simpler
    return re.sub(r"(?<=:\n)\n+|(?<=\S\n\n)\n+", "", source.decode()).rstrip()


class _Folder(Code):
    def __init__(self, source: bytes, facts: Facts) -> None:
        super().__init__(source)
        self.facts, self.nodes = facts, walk(ast.parse(source))

    def settled(self) -> bytes:
        return self.edited(self._tests(self.nodes))

    def without_a_leftover(self) -> bytes:
        return self.edited(itertools.islice(self._leftovers(self.nodes), 1))

    def _tests(self, nodes: list[ast.AST]) -> Iterator[Edit]:
        for node in nodes:
            if isinstance(node, ast.If | ast.IfExp | ast.Assert):
                yield from self._settled(node)
            elif isinstance(node, ast.BoolOp):
                yield from self._shortened(node, is_test=False)
            elif isinstance(node, ast.Call) and self.value(node.func) is IDENTITY:
                yield self._passed_through(node)
            elif isinstance(node, ast.Call) and isinstance(known := self.value(node.func), Named):
                yield self._replacing(node.func, known.name.encode())

    def _leftovers(self, nodes: list[ast.AST]) -> Iterator[Edit]:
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

    def _settled(self, node: ast.If | ast.IfExp | ast.Assert) -> Iterator[Edit]:
        truth = self.truth(node.test)
        if truth is None:
            if isinstance(node.test, ast.BoolOp):
                yield from self._shortened(node.test, is_test=True)
        elif isinstance(node, ast.IfExp):
            yield self._replacing(node, self._text(node.body if truth else node.orelse))
        elif isinstance(node, ast.If):
            yield self._branch(node, truth)
        elif truth:
            yield self.removing(node)

    def _shortened(self, node: ast.BoolOp, is_test: bool) -> Iterator[Edit]:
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

    def _passed_through(self, call: ast.Call) -> Edit:
        start, end, text = self._replacing(call, self._text(call.args[0]))
        alone = self.source[end] in b"\n,)" and self.source[:start].rstrip()[-1] in b"=(,"
        return start, end, text if alone or isinstance(call.args[0], _ATOMS) else b"(%s)" % text

    def _branch(self, node: ast.If, taken: bool) -> Edit:
        first, last, margin = node.lineno - 1, _last_line(node), b" " * node.col_offset
        is_elif = self.lines[first].lstrip().startswith(b"elif")
        end_of_body = _last_line(node.body[-1])
        if taken:
            body = self.lines[self.first_line(node.body[0]) : end_of_body]
            kept = [margin + b"else:\n", *body] if is_elif else _dedented(body)
            # A comment above a test gives the reason for it, and goes with it.
            start = first if is_elif else self.first_line(node)
            return self.offset(start), self.offset(last), b"".join(kept)
        if not (kept := self.lines[end_of_body:last]):
            return self.removing(node, b"" if is_elif else b"pass")
        if not is_elif:
            chained = kept[0].lstrip().startswith(b"elif")
            kept = [margin + kept[0].lstrip()[2:], *kept[1:]] if chained else _dedented(kept[1:])
        return self.offset(self.first_line(node)), self.offset(last), b"".join(kept)

    def _unreachable(self, node: ast.AST) -> Iterator[Edit]:
        for block in (getattr(node, "body", None), getattr(node, "orelse", None)):
            for before, statement in itertools.pairwise(block if isinstance(block, list) else ()):
                if isinstance(before, ast.Pass):
                    yield self.removing(before, b"")
                if isinstance(before, _JUMPS) or isinstance(statement, ast.Pass):
                    yield self.removing(statement, b"")
        match node:
            case ast.If(body=[ast.Pass()], orelse=[]):
                yield self._branch(node, taken=False)

    def _unused(self, function: ast.FunctionDef) -> Iterator[Edit]:
        nodes = walk(function)[1:]
        read = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
        read.add("_")
        for node in nodes:
            match node:
                case ast.NamedExpr(target=ast.Name(id=name), value=value) if name not in read:
                    yield self._replacing(node, self._text(value))
                case ast.Assign(targets=[ast.Name(id=name)]) | ast.FunctionDef(name=name):
                    if name not in read or ast.unparse(node) == f"{name} = {name}":
                        yield self.removing(node)
                case ast.Assign(targets=[ast.Tuple(elts=names) as left], value=right):
                    unread = [x for x in names if isinstance(x, ast.Name) and x.id not in read]
                    if unread and isinstance(right, ast.Tuple) and len(right.elts) == len(names):
                        pairs = zip(names, right.elts, strict=True)
                        sides = zip(*(pair for pair in pairs if pair[0] not in unread), strict=True)
                        text = b" = ".join(b", ".join(map(self._text, side)) for side in sides)
                        start, end = self.span(left)[0], self.span(right)[1]
                        yield (start, end, text) if text else self.removing(node)
                    elif unread:
                        yield self._replacing(unread[0], b"_")

    def _returned_at_once(self, function: ast.FunctionDef) -> Iterator[Edit]:
        match function.body[-2:]:
            case [
                ast.Assign(targets=[ast.Name() as name]) as last,
                ast.Return(ast.Name() as value),
            ]:
                if name.id == value.id:
                    start, end = self.span(name)[0], self.span(value)[1]
                    enclosed = last.value.lineno < _last_line(last.value)
                    yield start, end, b"return " + self._text(last.value, enclosed)

    def _aliases(self, function: ast.FunctionDef) -> Iterator[Edit]:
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

    def _replacing(self, node: ast.expr, text: bytes) -> Edit:
        return *self.span(node), text

    def _text(self, node: ast.expr, enclosed: bool = False) -> bytes:
        text = self.source[slice(*self.span(node))]
        loose = isinstance(node, ast.BoolOp | ast.IfExp | ast.NamedExpr | ast.Lambda)
        return b"(" + text + b")" if loose and enclosed else text


def _last_line(node: ast.stmt | ast.expr) -> int:
    return node.end_lineno or node.lineno


def _dedented(lines: list[bytes]) -> list[bytes]:
    return [line[_INDENT:] if line.strip() else line for line in lines]
