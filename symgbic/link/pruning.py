"""Keeping only the definitions, and the members of classes, that a module's verbs reach."""

import ast
import re
from collections.abc import Collection, Iterator
from functools import lru_cache

from symgbic.link.definitions import Definition, references, split
from symgbic.link.folding import PRESENT, Facts, Named, fold

#: Enough for the engine as several families fold it.
_REMEMBERED = 8192


class Pruner:
    """A member is known only by its name, so a read of `.sum` keeps every `sum`, unless it is
    read from `self` or a model. The classes in `whole` keep their public members; with None, all
    are kept.
    """

    def __init__(
        self, definitions: list[Definition], facts: Facts, whole: Collection[str] | None
    ) -> None:
        self.facts, self.whole = facts, whole
        self.owner: dict[str, Definition] = {}
        for each in definitions:
            for name in each.names:
                assert self.owner.setdefault(name, each) is each, f"{name} is defined twice"
        self.members: set[str] = set()
        #: Inside the class `Model`, the model is `self`.
        self.own_facts = {**facts, **{k.replace("model.", "self."): x for k, x in facts.items()}}
        #: Each class with its bases and its subclasses.
        self.kin: dict[str, set[str]] = {}
        line: dict[str, set[str]] = {}
        for node in (each.node for each in definitions if isinstance(each.node, ast.ClassDef)):
            line[node.name] = {node.name}.union(*(line.get(ast.unparse(x), ()) for x in node.bases))
            self.kin[node.name] = set(line[node.name])
            for base in line[node.name]:
                self.kin[base].add(node.name)

    def reach(
        self, roots: Collection[str], members: Collection[str]
    ) -> tuple[dict[str, str], set[str]]:
        """The text of each definition that is needed, by name, and every global that they read."""
        names, self.members, size = set(roots), set(members), 0
        while size < (size := len(names) + len(self.members)):
            reached = {each: None for name, each in self.owner.items() if name in names}
            parts = {each: self._parts(each) for each in reached}
            for each, text in ((x, part) for x in reached for part in parts[x]):
                read, attributes = references(text)
                names |= read
                # Handing a formula to the engine is no use of it.
                if each.names != ["MODEL"]:
                    self.members |= {x.replace("self.", f"{each.names[0]}.") for x in attributes}
        return {each.names[0]: "\n".join(own) for each, own in parts.items()}, names

    def _parts(self, definition: Definition) -> list[str]:
        if not isinstance(node := definition.node, ast.ClassDef):
            text = _folded(definition.text, self.facts)
            return [self._wiring(text) if definition.names == ["MODEL"] else text]
        head, members = _members(definition)
        first, *others = self._kept(node.name, head, members)
        return [head, first.lstrip("\n"), *others]

    def _kept(self, owner: str, head: str, members: list[Definition]) -> Iterator[str]:
        facts = self.own_facts if owner == "Model" else self.facts
        for member in members:
            is_field, (name, *_) = isinstance(member.node, ast.AnnAssign), member.names or [""]
            # The engine gives a field that has a default by its keyword, which counts as a read.
            by_place = "@dataclass" in head and "kw_only" not in head
            positional = is_field and by_place and not getattr(member.node, "value", 0)
            if not (positional or not name or name.startswith("__") or self._is_read(owner, name)):
                continue
            if is_field and owner == "Model":
                yield _narrowed(member.text, facts.get(f"model.{name}", ...))
            elif not (text := _folded(member.text, facts)).endswith(
                f":\n        return super().{name}()"
            ):
                yield text

    def _is_read(self, owner: str, name: str) -> bool:
        if self.whole is None or (owner in self.whole and not name.startswith("_")):
            return True
        # A complete engine has copies of the model under other names.
        by_name = name in self.members and (owner != "Model" or self.facts["COMPLETE"])
        return bool(by_name) or any(f"{x}.{name}" in self.members for x in self.kin[owner])

    def _wiring(self, text: str) -> str:
        """Without the keywords for fields that nothing reads."""
        lines, dropped = text.split("\n"), set[int]()
        for call in ast.walk(ast.parse(text)) if self.whole is not None else ():
            if isinstance(call, ast.Call) and (kind := self.owner.get(ast.unparse(call.func))):
                for field in call.keywords if "kw_only" in kind.text else ():
                    if not self._is_read(kind.names[0], str(field.arg)):
                        dropped |= set(range(field.lineno - 1, field.end_lineno or 0))
        return "\n".join(line for index, line in enumerate(lines) if index not in dropped)


def _folded(text: str, facts: Facts) -> str:
    """Families share most of their facts, so the work is remembered by those that it needs."""
    return _folded_by(text, tuple((key, facts[key]) for key in _names_in(text) if key in facts))


@lru_cache(_REMEMBERED)
def _names_in(text: str) -> list[str]:
    """Every way in which this text could name a fact."""
    words = re.findall(r"(?=\b(\w+\.\w+))", text) + re.findall(r"\.?\w+", text)
    return sorted(set(words))


@lru_cache(_REMEMBERED)
def _folded_by(text: str, facts: tuple[tuple[str, object], ...]) -> str:
    if not facts:
        return text
    code = text.lstrip("\n")
    # A member parses only inside a class.
    opening = "class _:\n" * code.startswith(" ")
    return text.removesuffix(code) + fold(opening + code, dict(facts)).removeprefix(opening)


@lru_cache(_REMEMBERED)
def _members(definition: Definition) -> tuple[str, list[Definition]]:
    """A class's opening lines, and its members."""
    node, lines = definition.node, definition.text.split("\n")
    assert isinstance(node, ast.ClassDef)
    # The nodes count lines from the top of their file.
    padding = [""] * ((node.end_lineno or 0) - len(lines))
    start = (node.bases[-1].end_lineno if node.bases else None) or node.lineno
    return "\n".join(lines[: start - len(padding)]), split(
        "\n".join(padding + lines), node.body, start
    )


def _narrowed(field: str, value: object) -> str:
    """Its type as it is in this module, since the tests that narrowed it are gone."""
    if value is None:
        return re.sub(r"(?m)^(    \w+: ).*$", r"\1None = None", field)
    if value is PRESENT or isinstance(value, Named):
        return field.replace(" | None = None", "").replace(" | None", "")
    return field
