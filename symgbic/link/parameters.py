"""Dropping the parameters, and the records' fields, that only the branches now gone would read."""

import ast
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from symgbic.link.definitions import walk
from symgbic.link.editing import Code, Edit
from symgbic.link.folding import tidied


@dataclass(frozen=True)
class _Signature:
    owner: ast.FunctionDef | ast.ClassDef
    #: The parameters in order, and those that nothing reads.
    names: list[str]
    unread: set[str]


def without_unread_parameters(texts: Mapping[str, str], private: Collection[str]) -> dict[str, str]:
    """The definitions that change. Only the `private` ones have no callers but these."""
    nodes = {name: walk(ast.parse(text).body[0]) for name, text in texts.items()}
    every = [node for own in nodes.values() for node in own]
    # A function that is handed on, or whose arguments are unpacked, must keep its signature.
    harmless = {id(each) for node in every for each in _called_or_as_type(node)}
    handed_on = {_callee(node) for node in every if id(node) not in harmless}
    members = {x.attr for x in every if isinstance(x, ast.Attribute)}
    found = [x for name in nodes if name in private for x in _signatures(nodes[name][0], members)]
    defined = Counter(name for name, _ in found)
    signatures = {
        name: x for name, x in found if x.unread and defined[name] == 1 and name not in handed_on
    }
    changed = {}
    for name, text in texts.items():
        code = Code(text.encode())
        if edits := [*_edits(code, nodes[name], signatures)]:
            changed[name] = tidied(code.edited(edits).decode())
    return changed


def _callee(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")


def _called_or_as_type(node: ast.AST) -> list[ast.AST]:
    match node:
        case ast.Call(func=function, args=given, keywords=keywords):
            unpacked = any(isinstance(x, ast.Starred) for x in given)
            return [function] * (not unpacked and all(x.arg for x in keywords))
        case ast.Subscript(value=ast.Name(id="tuple" | "list"), slice=types):
            return walk(types)
    hint = getattr(node, "annotation", None) or getattr(node, "returns", None)
    return walk(hint) if hint else []


def _signatures(node: ast.AST, members: set[str]) -> Iterator[tuple[str, _Signature]]:
    """Of a function, or a class's constructor and private methods, by the name that calls each."""
    if isinstance(node, ast.FunctionDef):
        names = [each.arg for each in node.args.args if each.arg != "self"]
        inside = (each for statement in node.body for each in walk(statement))
        read = {each.id for each in inside if isinstance(each, ast.Name)}
        yield node.name, _Signature(node, names, set(names) - read)
    elif isinstance(node, ast.ClassDef):
        if node.decorator_list and not node.bases:
            fields = [ast.unparse(x.target) for x in node.body if isinstance(x, ast.AnnAssign)]
            yield node.name, _Signature(node, fields, set(fields) - members)
        for name, signature in (x for member in node.body for x in _signatures(member, members)):
            if name == "__init__" or name[0] == "_" != name[1]:
                yield node.name if name == "__init__" else name, signature


def _edits(
    code: Code, nodes: list[ast.AST], signatures: Mapping[str, _Signature]
) -> Iterator[Edit]:
    unread_in = {each.owner: each.unread for each in signatures.values()}
    for node in nodes:
        if isinstance(node, ast.FunctionDef) and node in unread_in:
            given, defaults = node.args.args, node.args.defaults
            lasts: list[ast.arg | ast.expr] = [*given[: len(given) - len(defaults)], *defaults]
            spans = [(code.span(x)[0], code.span(y)[1]) for x, y in zip(given, lasts, strict=True)]
            yield from _removals(spans, [each.arg in unread_in[node] for each in given])
        elif isinstance(node, ast.ClassDef) and node in unread_in:
            fields = (each for each in node.body if isinstance(each, ast.AnnAssign))
            yield from (
                code.removing(x, b"") for x in fields if _callee(x.target) in unread_in[node]
            )
        elif isinstance(node, ast.Call) and (called := signatures.get(_callee(node.func))):
            names = [*called.names[: len(node.args)], *(each.arg for each in node.keywords)]
            spans = [*map(code.span, node.args), *map(code.span, node.keywords)]
            yield from _removals(spans, [name in called.unread for name in names])


def _removals(spans: Sequence[tuple[int, int]], dropped: Sequence[bool]) -> Iterator[Edit]:
    """An item goes with the comma after it or, if no later one stays, with the comma before."""
    for j, (start, end) in enumerate(spans):
        if dropped[j] and not all(dropped[j:]):
            yield start, spans[j + 1][0], b""
        elif dropped[j]:
            yield spans[j - 1][1] if j else start, end, b""
