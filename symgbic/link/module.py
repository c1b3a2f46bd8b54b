"""A standalone module, from a head and a choice of its functions.

A head holds all that is particular to a family: a docstring, SPEC, the formulas, the public
functions and last of all MODEL.
"""

import ast
import json
import re
import textwrap
from collections.abc import Collection

from symgbic.link.definitions import Definition, import_lines, read_engine, split
from symgbic.link.editing import WIDTH, closed_up
from symgbic.link.facts import facts_of
from symgbic.link.parameters import without_unread_parameters
from symgbic.link.pruning import Pruner
from symgbic.link.stamp import stamped
from symgbic.link.verbs import EXPORTED, choose


def link(head: str, only: tuple[str, ...] = ()) -> str:
    """The same head and choice always give the same bytes."""
    docstring, spec, *own, wiring = split(head, ast.parse(head).body)
    offered = {
        node.name: [argument.arg for argument in node.args.args]
        for each in own
        if isinstance(node := each.node, ast.FunctionDef) and not node.name.startswith("_")
    }
    choice, (engine, imports) = choose(only, offered), read_engine()
    # A general model has a `merge_groups` of its own.
    engine = [x for x in engine if x.names != ["merge_groups"] or "merge_groups" not in offered]
    facts = facts_of(wiring, engine, choice.parts)
    roots = [*choice.functions, *choice.roots]
    pruner = Pruner([spec, *own, wiring, *engine], facts, choice.whole)
    texts, names = pruner.reach(roots, choice.members)
    private = {each.names[0] for each in engine}.difference(EXPORTED)
    # The package calls into a complete module, so only a lean one knows all its callers.
    while not facts["COMPLETE"] and (changed := without_unread_parameters(texts, private)):
        left = [Definition(ast.parse(text).body[0], text) for text in (texts | changed).values()]
        texts, names = Pruner(left, {"COMPLETE": False}, choice.whole).reach(roots, choice.members)
    exports = sorted({*choice.functions, *names.intersection(EXPORTED)}, key=_isort_key)

    def block(title: str, definitions: list[Definition]) -> str:
        body = _joined([each for each in definitions if each.names[0] in texts], texts)
        return f"\n\n# ---- {title} ----\n{body}\n" if body else ""

    public = [each for each in own if each.names[0] in offered]
    parts = [
        _docstring(docstring.text, offered.keys() - choice.functions, only),
        "from __future__ import annotations",
        import_lines(imports[name] for name in names & imports.keys()),
        _listed(exports),
        f"{spec.text.strip()}\n"
        + block("The formulas", [each for each in own if each not in public])
        + block("Public functions", public)
        + block("The engine, which is the same for every family", engine)
        + block("The formulas, handed to the engine", [wiring]),
    ]
    return stamped("\n\n".join(parts))


def _docstring(text: str, absent: Collection[str], only: tuple[str, ...]) -> str:
    """Without the examples of absent functions, and with the command that remakes the module."""
    about, use, rest = text.removesuffix('"""').rpartition("\nUse:\n")
    lines = [x for x in rest.split("\n") if set(re.findall(r"(\w+)\(", x)).isdisjoint(absent)]
    options = f" --only {','.join(only)}" if only else ""
    remake = f"    symgbic generate THIS_FILE{options} -o THIS_FILE"
    return about + use + "\n".join([*lines, remake, '"""'])


def _isort_key(name: str) -> tuple[bool, bool, str]:
    return not (name.isupper() and len(name) > 1), not name[0].isupper(), name


def _listed(exports: list[str]) -> str:
    names = ", ".join(map(json.dumps, exports))
    if len(line := f"__all__ = [{names}]") <= WIDTH:
        return line
    lines = textwrap.fill(names + ",", WIDTH, initial_indent="    ", subsequent_indent="    ")
    return f"__all__ = [\n{lines}\n]  # fmt: skip"


def _joined(definitions: list[Definition], texts: dict[str, str]) -> str:
    """Each file's definitions under its title, with constants close together."""
    parts, section, spacious = list[str](), "", True
    for each in definitions:
        text = closed_up(texts[each.names[0]])
        is_block = isinstance(each.node, ast.FunctionDef | ast.ClassDef)
        gap = "\n\n" if is_block or (spacious and parts) else "\n" * text.startswith("\n")
        if each.section != section:
            section, gap = each.section, f"\n\n# {each.section}\n"
            gap = gap if parts else gap[1:]
        parts.append(gap + text.strip("\n"))
        spacious = is_block
    return "\n".join(parts)
