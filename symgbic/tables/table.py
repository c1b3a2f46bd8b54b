"""What a data file offers, whatever its format."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Literal

import pyarrow as pa

from symgbic.engine.base import InputError
from symgbic.engine.formulas.parsing import nearest
from symgbic.tables.arrow import BLANKS

CHUNK_ROWS = 1 << 19
CHUNK_BYTES = 32 << 20
#: The separator of a table whose columns are lined up.
SPACES = "spaces"


class NoRows(InputError):
    """A file has no data. That is no fault in one part of several."""


@dataclass(frozen=True)
class Column:
    """A column by name. An outcome is read as numbers if it is numeric, and else as labels.
    So is a term.
    """

    name: str
    kind: Literal["number", "label", "outcome", "term"]


@dataclass
class ReadLog:
    """What reading did that the user must be told. A second pass over the files adds nothing."""

    kept: int = 0
    dropped: int = 0
    #: The columns that made a row be dropped, and in how many rows each did.
    missing: Counter[str] = field(default_factory=Counter)
    _notes: dict[str, str] = field(default_factory=dict)

    def note(self, text: str, topic: str | None = None) -> None:
        """Only the first note on a topic is kept."""
        self._notes.setdefault(topic or text, text)

    @property
    def notes(self) -> list[str]:
        if not self.dropped:
            return list(self._notes.values())
        counts = [f"{count:,} in {name!r}" for name, count in self.missing.items()]
        return [
            f"Dropped {self.dropped:,} of {self.kept + self.dropped:,} rows for missing values: "
            f"{', '.join(counts[:5])}{', ...' * (len(counts) > 5)}.",
            *self._notes.values(),
        ]

    def as_dict(self) -> dict[str, object]:
        return {"dropped_rows": self.dropped, "reading_notes": self.notes}

    def under(self, text: str) -> str:
        """A result's text, and then the notes."""
        return "\n".join([text, "", *self.notes]) if self.notes else text


@dataclass(frozen=True)
class ReadOptions:
    """What settles an ambiguous file. `None` leaves the choice to the file."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    #: Whether a double quote encloses a cell, or is only a character.
    quotes: bool | None = None
    #: The columns' names, for a text file that has no header.
    columns: tuple[str, ...] = ()
    #: How many rows under the header are not data.
    skip: int | None = None
    drop_missing: bool = False
    #: Labels are taken as written, even those that look like a missing value or an equal number.
    keep_labels: bool = False
    #: A missing value in one of these drops a row too, so that several passes keep the same rows.
    complete: tuple[Column, ...] = ()
    log: ReadLog = field(default_factory=ReadLog, compare=False)

    def __post_init__(self) -> None:
        if self.separator in ("tab", r"\t"):
            object.__setattr__(self, "separator", "\t")
        mark = self.separator
        if mark and len(mark) == 1 and mark.isascii() and mark not in '"\r\n\0':
            mark = None
        if mark not in (None, SPACES):
            raise InputError(
                f"--separator cannot be {mark!r}. Give one character, 'tab' or 'spaces'."
            )
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal cannot be {self.decimal!r}. Give '.' or ','.")
        try:
            "a".encode(self.encoding)
        except LookupError:
            raise InputError(
                f"--encoding {self.encoding!r} is unknown. Try utf-8, cp1252 or utf-16."
            ) from None


@dataclass(frozen=True)
class Block:
    """Consecutive rows, of which there is at least one."""

    #: By position: trimmed text, numbers, or a dictionary of trimmed text.
    columns: dict[int, pa.Array]
    count: int
    #: The share of the file that has been read.
    progress: float
    #: Empty rows among those of a lone column. They are missing values, and are not in `count`.
    gaps: int = 0


@dataclass(frozen=True)
class Table:
    """A file and the names of its columns."""

    path: Path
    names: tuple[str, ...]
    options: ReadOptions
    #: What to try when a name is only part of a column's name.
    if_joined: ClassVar[str] = ""
    #: What to try when the names look like data.
    if_headless: ClassVar[str] = ""
    #: Why a cell that looks filled may be empty.
    if_empty: ClassVar[str] = ""

    @property
    def title(self) -> str:
        return str(self.path)

    @property
    def decimal_mark_is_open(self) -> bool:
        """Whether a comma in a number may be its decimal mark."""
        return False

    def where(self, row: int) -> str:
        """The place of a data row. Rows count from 1, and empty lines do not count."""
        return f"row {row} of {self.path}"

    def matches(self, name: str) -> list[int]:
        """The columns so named. Case counts only where it tells columns apart, as in n and N."""
        name = tidy(name)
        close = self._positions.get(name.casefold(), [])
        return [i for i in close if self.names[i] == name] or close

    def holds(self, names: Sequence[str]) -> bool:
        return all(map(self.matches, names))

    def count_held(self, names: Sequence[str]) -> int:
        return sum(bool(self.matches(name)) for name in names)

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for i, name in enumerate(self.names):
            positions.setdefault(name.casefold(), []).append(i)
        return positions

    def position(self, name: str) -> int:
        found = self.matches(name)
        if len(found) > 1:
            raise InputError(
                f"The header of {self.title} has {name!r} more than once, as columns "
                f"{found[0] + 1} and {found[1] + 1}. Rename one of them."
            )
        if not found:
            message = f"The header of {self.title} has no column {name!r}. "
            message += nearest(name, filter(None, self.names))
            if any(folded(name) in own.casefold() for own in self.names):
                message += self.if_joined
            if any(own.lstrip("-.")[:1].isdigit() for own in self.names):
                message += self.if_headless
            raise InputError(message)
        return found[0]


def folded(text: str) -> str:
    """For comparing names without regard to case."""
    return tidy(text).casefold()


def tidy(text: str) -> str:
    """One spelling for texts that look alike: single spaces, and composed accents."""
    return " ".join(unicodedata.normalize("NFC", text).split()).strip(BLANKS)
