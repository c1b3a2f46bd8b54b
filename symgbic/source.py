"""A family as text, which is enough to find its built module without SymPy."""

import ast
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from symgbic.engine.base import InputError
from symgbic.engine.formulas.parsing import parse_formula, plain_name
from symgbic.link.stamp import embedded_spec
from symgbic.spec import catalogue
from symgbic.spec.table import read_table, read_text

if TYPE_CHECKING:
    from symgbic.spec.family import Family

type AnyFamily = Family | str | os.PathLike[str]


@dataclass(frozen=True)
class Source:
    text: str
    #: Where it came from, for messages.
    label: str
    #: Known quantities whose values are built into the module.
    fixed: tuple[tuple[str, float], ...] = ()

    @classmethod
    def of(cls, family: AnyFamily) -> Source:
        """From a Family, a catalogue name, a family file or a generated module."""
        if isinstance(family, str | os.PathLike):
            path = catalogue.locate(os.fspath(family))
            text = read_text(path)
            label = path.stem if path.parent == catalogue.FOLDER else os.fspath(family)
            return cls(embedded_spec(text) or text, label)
        if not hasattr(family, "to_toml"):
            raise InputError(f"{family!r} is no family. Give a Family, a catalogue name or a path.")
        return cls(family.to_toml(), family.name)

    def fixing(self, values: Mapping[str, float]) -> Source:
        fixed = dict(self.fixed) | {plain_name(name): value for name, value in values.items()}
        # The file's own dimension needs no second module.
        if "d" in fixed and fixed["d"] == self.table().get("dimension"):
            del fixed["d"]
        return Source(self.text, self.label, tuple(sorted(fixed.items())))

    def family(self) -> Family:
        from symgbic.spec.family import Family

        family = Family.from_toml(self.text, self.label)
        return family.fix(**dict(self.fixed)) if self.fixed else family

    def table(self) -> dict[str, Any]:
        return read_table(self.text, self.label)

    @property
    def is_general(self) -> bool:
        """Whether the file states its own prior."""
        return "prior" in self.table()

    @property
    def is_likelihood(self) -> bool:
        return any(key in self.table() for key in catalogue.LIKELIHOOD_KEYS)

    def refuse_likelihood(self) -> None:
        if self.is_likelihood:
            raise InputError(f"{self.label} is a likelihood with no prior. Use ebic for it.")

    def require_exponential(self, what: str) -> None:
        self.refuse_likelihood()
        if self.is_general:
            raise InputError(
                f"{self.label} is a general model, and {what} needs an exponential family with "
                "its conjugate prior. Use evidence, or remove the model's priors."
            )

    def counts_columns(self) -> bool:
        """Whether d is the number of y's columns, and not, say, a polynomial's degree."""
        table = self.table()
        vector = "total" in table or any(
            isinstance(node, ast.Subscript) and ast.unparse(node.value) == "y"
            for node in self._nodes("psi", "h", "support", "density")
        )
        return vector and "dimension" in table

    def names_in(self, *keys: str) -> set[str]:
        """The names in the formulas under these keys."""
        return {node.id for node in self._nodes(*keys) if isinstance(node, ast.Name)}

    def _nodes(self, *keys: str) -> Iterator[ast.AST]:
        table = self.table()
        for key in keys:
            for text in value if isinstance(value := table.get(key), list) else [value]:
                if isinstance(text, str) and text:
                    yield from ast.walk(parse_formula(text, key))
