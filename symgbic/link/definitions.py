"""Source text cut into its definitions, each with its comments and what it refers to."""

import ast
import graphlib
import symtable
import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

from symgbic.paths import PACKAGE

_OWN = "symgbic.engine."
#: Enough for the engine as several families fold it.
_REMEMBERED = 8192


@dataclass(frozen=True)
class Definition:
    node: ast.stmt
    #: From the end of the one before, so that its comments and blank lines come with it.
    text: str
    #: The first line of the docstring of its file.
    section: str = ""

    @cached_property
    def names(self) -> list[str]:
        if isinstance(node := self.node, ast.FunctionDef | ast.ClassDef):
            return [node.name]
        if isinstance(node, ast.TypeAlias):
            return [node.name.id]
        targets = node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", node)]
        return [n.id for target in targets for n in ast.walk(target) if isinstance(n, ast.Name)]


def walk(root: ast.AST) -> list[ast.AST]:
    """`ast.walk`, less the contexts of names. It is most of a link's time, and this is faster."""
    nodes = [root]
    for node in nodes:
        for value in vars(node).values():
            if type(value) is list:
                nodes += [each for each in value if isinstance(each, ast.AST)]
            elif isinstance(value, ast.AST) and value._fields:
                nodes.append(value)
    return nodes


def split(text: str, body: list[ast.stmt], start: int = 0, section: str = "") -> list[Definition]:
    lines, found = text.split("\n"), []
    for node in body:
        found.append(Definition(node, "\n".join(lines[start : node.end_lineno]), section))
        start = node.end_lineno or start
    return found


@lru_cache(_REMEMBERED)
def references(text: str) -> tuple[frozenset[str], frozenset[str]]:
    """The globals that this code reads, and the names of the members that it may read.

    One that is read from `self` has that prefix, and one that is read from a model has "Model."
    """
    # A member parses only inside a class, and a class's opening lines only with a body.
    if text.lstrip("\n").startswith(" "):
        text = f"class _:\n{text}"
    elif text.endswith(":"):
        text += " ..."
    names, members = set[str](), set[str]()
    tables = [symtable.symtable(text, "", "exec")]
    while tables:
        table = tables.pop()
        tables += table.get_children()
        read = (each for each in table.get_symbols() if each.is_referenced())
        names |= {each.get_name() for each in read if each.is_global()}
    for node in walk(ast.parse(text)):
        match node:
            case ast.Attribute(value=ast.Name(id="self"), attr=name):
                members.add(f"self.{name}")
            case ast.Attribute(value=ast.Name(id="model") | ast.Attribute(attr="model"), attr=name):
                members.add(f"Model.{name}")
            case ast.Attribute(attr=name) | ast.keyword(arg=str(name)):
                members.add(name)
            case ast.Tuple(elts=items):
                members |= {str(item.value) for item in items if isinstance(item, ast.Constant)}
            case ast.AnnAssign(annotation=hint):
                names |= {each.id for each in ast.walk(hint) if isinstance(each, ast.Name)}
    return frozenset(names), frozenset(members)


@cache
def read_engine() -> tuple[list[Definition], dict[str, tuple[str, str]]]:
    """The definitions in an order that runs, and each imported name's (module, clause)."""
    folder = PACKAGE / "engine"
    sources = {
        ".".join(path.relative_to(folder).with_suffix("").parts): path.read_text("utf-8")
        for path in sorted(folder.rglob("[!_]*.py"), key=lambda path: path.parts)
    }
    trees = {name: ast.parse(source) for name, source in sources.items()}
    needs = {
        name: sorted(
            node.module.removeprefix(_OWN)
            for node in tree.body
            if isinstance(node, ast.ImportFrom) and node.module and node.module.startswith(_OWN)
        )
        for name, tree in trees.items()
    }
    definitions, imports = [], dict[str, tuple[str, str]]()
    for name in graphlib.TopologicalSorter(needs).static_order():
        section = (ast.get_docstring(trees[name]) or name).splitlines()[0]
        for each in split(sources[name], trees[name].body, section=section)[1:]:
            if not isinstance(node := each.node, ast.Import | ast.ImportFrom):
                definitions.append(each)
            elif not (module := getattr(node, "module", "")).startswith(_OWN):
                for alias in node.names:
                    bound, source = alias.asname or alias.name, (module, ast.unparse(alias))
                    assert imports.setdefault(bound, source) == source, f"{bound} has two sources"
    return definitions, imports


def import_lines(imports: Iterable[tuple[str, str]]) -> str:
    """In isort's order: the standard library first, and plain imports before `from`."""
    blocks = {standard: defaultdict[str, list[str]](list) for standard in (True, False)}
    for module, clause in imports:
        package = (module or clause).split()[0].split(".")[0]
        blocks[package in sys.stdlib_module_names][module].append(clause)
    lines = []
    for by_module in blocks.values():
        lines += [f"import {clause}" for clause in sorted(by_module.pop("", []))]
        for module, clauses in sorted(by_module.items()):
            clauses.sort(key=lambda clause: (not clause.isupper(), not clause[0].isupper(), clause))
            lines.append(f"from {module} import {', '.join(clauses)}")
        lines.append("")
    return "\n".join(lines).strip()
