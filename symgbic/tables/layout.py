"""Where a delimited file's header and rows are.

The standard library's reader does this work because it counts lines. It is too slow for the data,
so it goes past the top of a file only to explain a fault.
"""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

import pyarrow as pa

from symgbic.runtime.base import InputError
from symgbic.tables.arrow import BLANKS
from symgbic.tables.header import HEADER_ROWS, find_header
from symgbic.tables.table import ReadOptions, Table, opened, tidy

# Finding a row's line takes about a second for each million rows before it.
MAX_ROW_WITH_LINE = 1_000_000
# The comma is last because it also turns up inside names.
SEPARATORS = "\t;|,"
SNIFFED_LINES = 5
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}


@dataclass(frozen=True)
class Layout(Table):
    """A file, its separator, and the header that ends on line `header_line`."""

    encoding: str
    separator: str
    header_line: int
    if_joined = " If several names have run together, give --separator."

    @property
    def decimal_mark_is_open(self) -> bool:
        return self.separator == ";"

    def where(self, row: int) -> str:
        if row <= MAX_ROW_WITH_LINE:
            for line, _ in islice(self._rows(strict=False), row - 1, row):
                return self._place(row, line)
        return super().where(row)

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
        with open_text(self.path, self.encoding) as file:
            body = islice(file, self.header_line, None)
            reader = csv.reader(body, delimiter=self.separator, strict=strict)
            line = self.header_line + 1
            try:
                for cells in reader:
                    if any(cell.strip(BLANKS) for cell in cells):
                        yield line, cells
                    line = self.header_line + reader.line_num + 1
            except csv.Error as error:
                raise InputError(
                    f"The row on line {line} of {self.path} cannot be read ({error}). "
                    "Close or remove its stray quote."
                ) from None


def find_layout(path: Path, names: Sequence[str], options: ReadOptions) -> Layout:
    with open_text(path, options.encoding) as file:
        lines = list(islice(file, HEADER_ROWS))
    if lines:
        lines[0] = lines[0].removeprefix("\ufeff")
    starts = range(len(lines))
    # One line is sniffed first, since titles and decimal commas mislead a longer sample.
    layout = find_header((_header_at(path, lines, i, 1, options) for i in starts), names)
    if layout is None:
        raise InputError(f"{path} is empty. Give a file with a header and rows of data.")
    if layout.holds(names):
        return layout
    # A name such as "dose; mg" misleads the sniffer until it sees the rows below.
    again = (_header_at(path, lines, i, SNIFFED_LINES, options) for i in starts)
    return next((row for row in again if row.holds(names)), layout)


def _header_at(
    path: Path, lines: list[str], start: int, sample: int, options: ReadOptions
) -> Layout:
    separator = options.separator or _sniff(lines[start : start + sample])
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    try:
        names = tuple(map(tidy, next(reader)))
    except csv.Error:  # A cell of over 128 KiB is no column's name.
        names = ()
    return Layout(path, names, options.encoding, separator, start + reader.line_num)


def _sniff(lines: list[str]) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    try:
        return sniffer.sniff("".join(lines)[:1000], SEPARATORS).delimiter
    except csv.Error:  # A single column shows no separator.
        return ","


def unpacked(file: pa.NativeFile, path: Path) -> pa.NativeFile:
    return pa.input_stream(file, compression=COMPRESSIONS.get(path.suffix.lower()))


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        with (
            opened(path) as file,
            io.TextIOWrapper(unpacked(file, path), encoding, newline="") as text,
        ):
            yield text
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding} text. Save it as CSV in UTF-8, or give --encoding: Windows "
            "programs mostly write cp1252 or utf-16."
        ) from None
