"""What a mathematical report says, apart from how it is set. `render` has the formats."""

from dataclasses import dataclass
from typing import Any

import sympy as sp

from symgbic.spec import expression


@dataclass(frozen=True)
class Math:
    """Notation that SymPy cannot hold. `latex` is set as it is, so it never holds users' text."""

    text: str
    latex: str


#: Words, which every format escapes, or a formula or a relation.
type Inline = str | sp.Basic | Math


@dataclass(frozen=True, init=False)
class Phrase:
    """Words and formulas, run together with nothing added between them."""

    parts: tuple[Inline, ...]

    def __init__(self, *parts: Value) -> None:
        object.__setattr__(self, "parts", tuple(x for part in parts for x in inlines(part)))


#: A tuple is a list with commas, such as inequalities that all hold.
type Value = Inline | Phrase | tuple["Value", ...]


@dataclass(frozen=True)
class Entry:
    """One result. `key` names it for programs and `label` for people."""

    key: str
    label: Value
    #: None when there is no closed form.
    value: Value | None


@dataclass(frozen=True)
class Table:
    """A few short columns. It is for people: programs get the entries."""

    header: tuple[Value, ...]
    rows: tuple[tuple[Value, ...], ...]


@dataclass(frozen=True)
class Section:
    """Results that belong together. The entries come first, then the tables, then the notes."""

    key: str
    title: str
    entries: tuple[Entry, ...] = ()
    notes: tuple[Value, ...] = ()
    tables: tuple[Table, ...] = ()

    @property
    def shown(self) -> list[tuple[Value, Value]]:
        """The label and the value of each entry that has a value."""
        return [(entry.label, entry.value) for entry in self.entries if entry.value is not None]

    def as_data(self) -> dict[str, Any]:
        """For JSON, with formulas as text."""
        values = {e.key: None if e.value is None else plain(e.value) for e in self.entries}
        return values | {"notes": [*map(plain, self.notes)]}


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    sections: tuple[Section, ...]

    @property
    def heading(self) -> str:
        return ": ".join(filter(None, [self.title, self.subtitle]))


def inlines(value: Value) -> tuple[Inline, ...]:
    """The words and formulas of a value, in order."""
    if isinstance(value, tuple):
        return tuple(x for item in value for x in (", ", *inlines(item)))[1:]
    return value.parts if isinstance(value, Phrase) else (value,)


def plain(value: Value) -> str:
    """A value as plain text."""
    return "".join(
        x if isinstance(x, str) else x.text if isinstance(x, Math) else expression.as_text(x)
        for x in inlines(value)
    )
