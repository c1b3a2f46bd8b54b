"""What a data file offers, whatever its format."""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import pyarrow as pa

from symgbic.runtime.base import InputError
from symgbic.runtime.formulas.parsing import nearest
from symgbic.tables.arrow import BLANKS

CHUNK_ROWS = 1 << 19
CHUNK_BYTES = 32 << 20


@dataclass(frozen=True)
class ReadOptions:
    """What settles an ambiguous file. `None` leaves the choice to the file."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.separator in ("tab", r"\t"):
            object.__setattr__(self, "separator", "\t")
        mark = self.separator
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise InputError(f"--separator cannot be {mark!r}. Give one character, or 'tab'.")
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


@dataclass(frozen=True)
class Table:
    """A file and the names of its columns."""

    path: Path
    names: tuple[str, ...]
    #: What to try when a name is only part of a column's name.
    if_joined: ClassVar[str] = ""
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
            if any(tidy(name).casefold() in own.casefold() for own in self.names):
                message += self.if_joined
            raise InputError(message)
        return found[0]


def tidy(text: str) -> str:
    """One spelling for texts that look alike: single spaces, and composed accents."""
    return " ".join(unicodedata.normalize("NFC", text).split()).strip(BLANKS)


@contextmanager
def opened(path: Path) -> Iterator[pa.NativeFile]:
    """The file's bytes. A failure to read them, now or later, gets a message."""
    try:
        if path.exists() and not path.is_file():
            kind = "a directory" if path.is_dir() else "a pipe or a device"
            raise InputError(f"{path} is {kind}. Give the path of a data file.")
        # Not closed here, since Arrow may still be reading ahead. The last reference closes it.
        yield pa.OSFile(os.fsencode(path))
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        if error.errno:
            reason = os.strerror(error.errno)
            raise InputError(f"{path} cannot be read: {reason}. Check the path.") from None
        raise damaged(path, error) from None


def damaged(path: Path, error: Exception) -> InputError:
    reason = ascii(" ".join(str(error).split())[:200])[1:-1].rstrip(".")
    return InputError(
        f"{path} is damaged, or is not what its name says ({reason}). Copy or write it again."
    )
