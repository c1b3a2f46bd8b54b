"""A family as text, which is enough to find its built module without SymPy."""

import ast
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from symgbic.emit.stamp import embedded_spec
from symgbic.runtime.base import InputError
from symgbic.runtime.formula import parse_formula
from symgbic.spec import catalogue

if TYPE_CHECKING:
    from symgbic.spec.family import Family


@dataclass(frozen=True)
class Source:
    text: str
    #: Where it came from, for messages.
    label: str
    #: Known quantities whose values are built into the module.
    fixed: tuple[tuple[str, float], ...] = ()

    @classmethod
    def of(cls, family: "Family | str | os.PathLike[str]") -> "Source":
        """From a Family, a catalogue name, a family file or a generated module."""
        if isinstance(family, str | os.PathLike):
            text = catalogue.read_text(catalogue.locate(os.fspath(family)))
            return cls(embedded_spec(text) or text, os.fspath(family))
        if not hasattr(family, "to_toml"):
            raise InputError(f"{family!r} is no family. Give a Family, a catalogue name or a path.")
        return cls(family.to_toml(), family.name)

    def fixing(self, values: Mapping[str, float]) -> "Source":
        return Source(self.text, self.label, tuple(sorted({**dict(self.fixed), **values}.items())))

    def family(self) -> "Family":
        from symgbic.spec.family import Family

        family = Family.from_toml(self.text, self.label)
        return family.fix(**dict(self.fixed)) if self.fixed else family

    def table(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text)
        except tomllib.TOMLDecodeError:
            self.family()  # This raises the full message.
            raise

    def constants(self) -> set[str]:
        """The names in A or its domain. A known quantity among them needs a module of its own."""
        table = self.table()
        formulas = [(key, table.get(key)) for key in ("A", "log_partition", "domain")]
        trees = [
            parse_formula(text, key) for key, text in formulas if isinstance(text, str) and text
        ]
        return {node.id for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name)}
