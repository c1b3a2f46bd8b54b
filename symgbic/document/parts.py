"""What a report says, apart from how it is set."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

lazy import sympy as sp

lazy from symgbic.spec.expression import as_text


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
type Value = Inline | Phrase | tuple[Value, ...]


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

    header: Sequence[Value]
    rows: Sequence[Sequence[Value]]
    caption: str = ""
    footer: str = ""
    #: < or > for the first columns; the rest are figures. None for formulas, which may wrap.
    align: str | None = "<"


@dataclass(frozen=True)
class Picture:
    #: A data: address, so that a page needs no other file. Only HTML shows it.
    address: str
    caption: str


@dataclass(frozen=True)
class Section:
    """Results that belong together: the lead, then entries, pictures, tables and notes."""

    #: Its name for programs. Only the sections of a derivation have one.
    key: str = ""
    title: str = ""
    entries: Sequence[Entry] = ()
    notes: Sequence[Value] = ()
    tables: Sequence[Table] = ()
    lead: Sequence[str] = ()
    pictures: Sequence[Picture] = ()
    #: What programs get beside the entries.
    data: dict[str, Any] = field(default_factory=dict)

    @property
    def shown(self) -> list[tuple[Value, Value]]:
        """The label and the value of each entry that has a value."""
        return [(entry.label, entry.value) for entry in self.entries if entry.value is not None]

    def as_data(self) -> dict[str, Any]:
        """For JSON, with formulas as text."""
        values = {e.key: None if e.value is None else plain(e.value) for e in self.entries}
        return values | {"notes": [*map(plain, self.notes)]} | self.data


@dataclass(frozen=True)
class Document:
    title: str = ""
    subtitle: str = ""
    sections: Sequence[Section] = ()
    #: Each is a claim, and then the sentences that it rests on. The first is the verdict.
    findings: Sequence[Sequence[str]] = ()

    @property
    def verdict(self) -> list[list[str]]:
        """The findings, for a format that can mark the verdict only by saying so."""
        return [
            ["Verdict: " * (i == 0) + claim, *grounds]
            for i, (claim, *grounds) in enumerate(self.findings)
        ]

    def as_data(self) -> dict[str, Any]:
        head = {"name": self.title, "description": self.subtitle}
        return head | {section.key: section.as_data() for section in self.sections if section.key}

    @property
    def heading(self) -> str:
        return ": ".join(filter(None, [self.title, self.subtitle]))


def entries(rows: Iterable[tuple[Value, Value]]) -> list[Entry]:
    """Labels and values that are only for people."""
    return [Entry("", label, value) for label, value in rows]


def inlines(value: Value) -> tuple[Inline, ...]:
    """The words and formulas of a value, in order."""
    if isinstance(value, tuple):
        return tuple(x for item in value for x in (", ", *inlines(item)))[1:]
    return value.parts if isinstance(value, Phrase) else (value,)


def plain(value: Value) -> str:
    """A value as plain text. Words alone do not load SymPy."""
    return "".join(
        x if isinstance(x, str) else x.text if isinstance(x, Math) else as_text(x)
        for x in inlines(value)
    )


def prose(template: str, *values: Value) -> Phrase:
    """`$text|latex$` is notation, as is `$both$`. Outside these, each `{}` takes the next value.

    The template is set as it is, so it never holds users' text.
    """
    parts: list[Value] = []
    remaining = iter(values)
    for n, piece in enumerate(template.split("$")):
        if n % 2:
            text, _, latex = piece.partition("|")
            parts.append(Math(text, latex or text))
        else:
            first, *others = piece.split("{}")
            parts += [first, *(part for words in others for part in (next(remaining), words))]
    return Phrase(*(part for part in parts if part != ""))
