"""Where a delimited file's header and rows are.

The standard library's reader does this work because it counts lines. It is too slow for the data,
so it goes past the top of a file only to explain a fault.
"""

import csv
import statistics
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TextIO

from symgbic.runtime.base import InputError
from symgbic.runtime.formula import nearest

HEADER_LINES = 100
# Finding a row's line takes about a second for each million rows before it.
MAX_ROW_WITH_LINE = 1_000_000
# The comma is last because it also turns up inside names.
SEPARATORS = "\t;|,"


@dataclass(frozen=True)
class ReadOptions:
    """What settles an ambiguous file. `None` leaves the choice to the file."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"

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
class Layout:
    """A file, its separator, and the header that ends on line `header_line`."""

    path: Path
    encoding: str
    separator: str
    names: tuple[str, ...]
    header_line: int

    def matches(self, name: str) -> list[int]:
        """The columns so named. Case counts only where it tells columns apart, as in n and N."""
        name = tidy(name)
        close = self._positions.get(name.casefold(), [])
        return [i for i in close if self.names[i] == name] or close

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
                f"The header of {self.path} has {name!r} more than once, as columns "
                f"{found[0] + 1} and {found[1] + 1}. Rename one of them."
            )
        if not found:
            message = f"{self.path} has no column {name!r}. "
            message += nearest(name, filter(None, self.names))
            if any(tidy(name).casefold() in own.casefold() for own in self.names):
                message += " If several names have run together, give --separator."
            raise InputError(message)
        return found[0]

    def where(self, row: int) -> str:
        """The place of a data row. Rows count from 1, and empty rows do not count."""
        if row <= MAX_ROW_WITH_LINE:
            for line, _ in islice(self._rows(strict=False), row - 1, row):
                return self._place(row, line)
        return f"row {row} of {self.path}"

    def has_rows(self) -> bool:
        return any(self._rows(strict=False))

    def check_rows(self) -> None:
        """Name the first ragged row, unclosed quote or undecodable text."""
        for row, (line, cells) in enumerate(self._rows(strict=True), start=1):
            if len(cells) != len(self.names):
                raise InputError(
                    f"The header has {len(self.names)} cells but {self._place(row, line)} has "
                    f"{len(cells)}: {self.separator.join(cells)[:80]!r}. Complete or delete the "
                    f"row, and quote any cell that holds {self.separator!r}. If that is not the "
                    "file's separator, give --separator."
                )

    def _place(self, row: int, line: int) -> str:
        return f"row {row} of {self.path} (line {line})"

    def _rows(self, strict: bool) -> Iterator[tuple[int, list[str]]]:
        with _open(self.path, self.encoding) as file:
            body = islice(file, self.header_line, None)
            reader = csv.reader(body, delimiter=self.separator, strict=strict)
            line = self.header_line + 1
            try:
                for cells in reader:
                    if any(map(str.strip, cells)):
                        yield line, cells
                    line = self.header_line + reader.line_num + 1
            except csv.Error as error:
                raise InputError(
                    f"The row on line {line} of {self.path} cannot be read ({error}). "
                    "Close or remove its stray quote."
                ) from None


def tidy(text: str) -> str:
    """One spelling for texts that look alike: single spaces, and composed accents."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def find_layout(path: Path, names: Sequence[str], options: ReadOptions) -> Layout:
    """The header is the first row that holds `names`; failing that, the likeliest row."""
    with _open(path, options.encoding) as file:
        lines = list(islice(file, HEADER_LINES))
    if lines:
        lines[0] = lines[0].removeprefix("\ufeff")
    candidates = []
    for start in range(len(lines)):
        layout = _header_at(path, lines, start, options)
        if names and all(map(layout.matches, names)):
            return layout
        if any(layout.names):
            candidates.append(layout)
    if not candidates:
        raise InputError(f"{path} is empty. Give a file with a header and rows of data.")
    # A title is narrower than the table below it.
    usual = statistics.mode([w for w in map(_width, reversed(candidates)) if w > 1] or [1])
    return max(
        candidates, key=lambda c: (sum(bool(c.matches(n)) for n in names), _width(c) >= usual)
    )


def _width(layout: Layout) -> int:
    return max(i for i, name in enumerate(layout.names, start=1) if name)


def _header_at(path: Path, lines: list[str], start: int, options: ReadOptions) -> Layout:
    separator = options.separator or _sniff(lines[start])
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    try:
        names = tuple(map(tidy, next(reader)))
    except csv.Error:  # A cell of over 128 KiB is no column's name.
        names = ()
    return Layout(path, options.encoding, separator, names, start + reader.line_num)


def _sniff(line: str) -> str:
    """One line is sniffed at a time, since titles and decimal commas mislead a longer sample."""
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    try:
        return sniffer.sniff(line[:1000], SEPARATORS).delimiter
    except csv.Error:  # A single column shows no separator.
        return ","


@contextmanager
def _open(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        if path.exists() and not path.is_file():
            kind = "a directory" if path.is_dir() else "a pipe or a device"
            raise InputError(f"{path} is {kind}. Give the path of a data file.")
        with path.open(encoding=encoding, newline="") as file:
            yield file
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding} text. Save it as CSV in UTF-8, or give --encoding: Windows "
            "programs mostly write cp1252 or utf-16."
        ) from None
