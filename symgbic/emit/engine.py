"""Copying the parts of the engine that a module needs, comments included."""

import ast
import graphlib
import sys
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from symgbic.paths import PACKAGE

_OWN = "symgbic.engine."


@dataclass(frozen=True)
class _Definition:
    #: The first line of the docstring of the file that it comes from.
    section: str
    names: frozenset[str]
    uses: frozenset[str]
    text: str


def names_used(tree: ast.AST) -> frozenset[str]:
    """The global names that code reads, in quoted annotations as well."""
    names: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            names.add(node.id)
        for hint in (getattr(node, "annotation", None), getattr(node, "returns", None)):
            if isinstance(hint, ast.Constant) and isinstance(hint.value, str):
                names |= names_used(ast.parse(hint.value))
    return frozenset(names)


@cache
def _read_engine() -> tuple[list[_Definition], dict[str, tuple[str, str]]]:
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
        lines, (docstring, *body) = sources[name].splitlines(), trees[name].body
        section, end = (
            (ast.get_docstring(trees[name]) or name).splitlines()[0],
            docstring.end_lineno,
        )
        for node in body:
            # A definition starts where the last one ended, so its comments come with it.
            text, end = "\n".join(lines[end : node.end_lineno]), node.end_lineno
            if not isinstance(node, ast.Import | ast.ImportFrom):
                definitions.append(_Definition(section, _defined(node), names_used(node), text))
            elif not (module := getattr(node, "module", "")).startswith(_OWN):
                for alias in node.names:
                    bound, source = alias.asname or alias.name, (module, ast.unparse(alias))
                    assert imports.setdefault(bound, source) == source, f"{bound} has two sources"
    return definitions, imports


def _defined(node: ast.stmt) -> frozenset[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return frozenset([node.name])
    targets = node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", node)]
    return frozenset().union(*map(names_used, targets))


def engine_for(roots: frozenset[str], provided: frozenset[str]) -> tuple[str, str]:
    """The import lines and the definitions that `roots` reach, less those `provided`."""
    definitions, imports = _read_engine()
    owner: dict[str, _Definition] = {}
    for definition in definitions:
        for name in definition.names:
            assert owner.setdefault(name, definition) is definition, f"{name} is defined twice"
    reached, pending = set(), set(roots)
    while pending:
        reached.add(name := pending.pop())
        if name in owner and name not in provided:
            pending |= owner[name].uses - reached
    parts: list[str] = []
    section = ""
    for definition in definitions:
        if definition.names & (reached - provided):
            text = definition.text
            if definition.section != section:
                section = definition.section
                text = f"\n\n# {section}\n\n{'' if text.lstrip()[0] in '#_' else chr(10)}"
                text += definition.text.lstrip("\n")
            elif parts[-1].splitlines()[-1].startswith(" ") and not text.startswith("\n\n"):
                text = "\n\n" + text.lstrip("\n")
            parts.append(text)
    return _import_lines([imports[name] for name in reached & set(imports)]), "\n".join(parts)


def _import_lines(imports: list[tuple[str, str]]) -> str:
    """In isort's order: the standard library first, and plain imports before `from`."""
    blocks = []
    for standard in (True, False):
        by_module = defaultdict(list)
        for module, clause in imports:
            if ((module or clause).split()[0].split(".")[0] in sys.stdlib_module_names) == standard:
                by_module[module].append(clause)
        lines = [f"import {clause}" for clause in sorted(by_module.pop("", []))]
        for module, clauses in sorted(by_module.items()):
            clauses.sort(key=lambda clause: (not clause.isupper(), not clause[0].isupper(), clause))
            lines.append(f"from {module} import {', '.join(clauses)}")
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)
