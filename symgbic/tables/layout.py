"""Where a delimited file's header and rows are.

The standard library's reader does this work because it counts lines. It is slow, so it goes past
the top of a file only to explain a fault, or where Arrow cannot split the lines.
"""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TextIO

import pyarrow as pa

from symgbic.engine.base import InputError
from symgbic.tables.arrow import BLANKS
from symgbic.tables.dialect import MAX_CELL, RULE, Dialect
from symgbic.tables.header import HEADER_ROWS, find_header
from symgbic.tables.opening import opened
from symgbic.tables.table import SPACES, ReadOptions, Table, folded, tidy

# Finding a row's line takes about a second for each million rows before it.
MAX_ROW_WITH_LINE = 1_000_000
# The comma is last because it also turns up inside names.
SEPARATORS = "\t;|,"
#: Enough to show a separator, and little enough for the sniffer, which is slow on long text.
SNIFFED_LINES, SNIFFED_CHARACTERS = 5, 1000
#: The lines under a header that show whether spaces part its columns.
ALIGNED_LINES = 30
#: A header further down than this is split at its spaces only if it has a word that is sought.
TITLE_LINES = 3
#: How R's write.table starts a lone column: its name, then a row's name and a separator.
_VECTOR = re.compile(r'"[^"]*"[\r\n]+"[^"]*"([ \t;])\S')
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_NO_QUOTES = "If quotes are only text in this file, give --no-quotes"


@dataclass(frozen=True)
class Layout(Table):
    """A file, its dialect, and the header that ends on line `header_line`."""

    dialect: Dialect
    header_line: int
    if_joined = " If several names have run together, give --separator."
    if_headless = " If the file has no header, name all its columns with --columns."

    @property
    def decimal_mark_is_open(self) -> bool:
        return self.dialect.separator == ";"

    def where(self, row: int) -> str:
        if row <= MAX_ROW_WITH_LINE:
            for line, _, _ in islice(self._rows(), row - 1, row):
                return self._place(row, line)
        return super().where(row)

    def has_rows(self) -> bool:
        return any(self._rows())

    def rows_after(self, count: int) -> Iterator[list[str]]:
        """The rows that follow the first `count` of data. Empty ones get the header's width."""
        seen, width = 0, len(self.names)
        for _, _, cells in self._records():
            if seen < count:
                seen += _is_filled(cells)
            elif len(cells) == width:
                yield cells
            elif _is_filled(cells):
                self.check_rows()
                raise InputError(f"{self.path} changed while it was read. Run the command again.")
            else:
                yield [""] * width

    def check_rows(self) -> None:
        """Name the first ragged row, stray quote or undecodable text."""
        for row, (line, last, cells) in enumerate(self._rows(strict=True), start=1):
            ragged = len(cells) != len(self.names)
            if last > line:
                self.check_quotes(line, last, cells, ragged)
            if ragged:
                raise InputError(self._ragged(self._place(row, line), cells))

    def check_quotes(self, line: int, last: int, cells: list[str], ragged: bool = False) -> None:
        """Two stray quotes make one valid cell of all the rows between them."""
        suspect = ragged or any(self.dialect.holds_rows(cell, len(cells)) for cell in cells)
        if suspect and self.options.quotes is None:
            raise InputError(
                f"A quote on line {line} of {self.path} runs on to line {last}, so what look like "
                f"rows would be one cell. {_NO_QUOTES}; if it is one cell, --quotes."
            )

    def _ragged(self, place: str, cells: list[str]) -> str:
        mark = " " if self.dialect.separator == SPACES else self.dialect.separator
        message = (
            f"The header has {len(self.names)} cells but {place} has {len(cells)}: "
            f"{mark.join(cells)[:80]!r}. Complete or delete the row, and quote any cell that holds "
            f"{mark!r}. If that is not the file's separator, give --separator."
        )
        if len(cells) == len(self.names) + 1 and place.startswith("row 1 "):
            message += " If the rows have names, list all the columns with --columns, and --skip 1."
        return message

    def _place(self, row: int, line: int) -> str:
        return f"row {row} of {self.path} (line {line})"

    def _rows(self, strict: bool = False) -> Iterator[tuple[int, int, list[str]]]:
        return (record for record in self._records(strict) if _is_filled(record[2]))

    def _records(self, strict: bool = False) -> Iterator[tuple[int, int, list[str]]]:
        """Each record's first and last line, and its cells."""
        with open_text(self.path, self.options.encoding) as file:
            line = self.header_line + 1
            try:
                for end, cells in self.dialect.records(islice(file, line - 1, None), strict):
                    yield line, self.header_line + end, cells
                    line = self.header_line + end + 1
            except csv.Error as error:
                if "limit" in str(error):
                    error = csv.Error(f"a cell is over the limit of {MAX_CELL:,} characters")
                raise InputError(
                    f"The row on line {line} of {self.path} cannot be read ({error}). "
                    f"Close or remove its stray quote. {_NO_QUOTES}."
                ) from None


def first_lines(path: Path, options: ReadOptions) -> list[str]:
    with open_text(path, options.encoding) as file:
        return [line.removeprefix("\ufeff") for line in islice(file, HEADER_ROWS)]


def find_layout(path: Path, names: Sequence[str], options: ReadOptions) -> Layout:
    lines = first_lines(path, options)
    layout = None
    if not options.columns:
        layout = _with_header(path, lines, names, options)
    elif filled := [i for i, line in enumerate(lines) if line.strip(BLANKS)]:
        dialect = _dialect_at(lines, filled[0], SNIFFED_LINES, (), options)
        layout = Layout(path, tuple(map(tidy, options.columns)), options, dialect, filled[0])
    if layout is None:
        raise InputError(f"{path} is empty. Give a file with a header and rows of data.")
    for _, last, _ in list(islice(layout._rows(), options.skip or 0)):
        layout = replace(layout, header_line=last)
    if not options.columns and _has_row_names(layout, lines):
        options.log.note("Each row starts with its name, which the header lacks.")
        return replace(layout, names=("", *layout.names))
    return layout


def _with_header(
    path: Path, lines: list[str], names: Sequence[str], options: ReadOptions
) -> Layout | None:
    def candidates(sample: int) -> Iterator[Layout]:
        for i in range(len(lines)):
            dialect = _dialect_at(lines, i, sample, names, options)
            ((end, cells),) = _sample(dialect, lines[i:], 1) or [(1, [])]
            layout = Layout(path, tuple(map(tidy, cells)), options, dialect, i + end)
            if end > 1 and len(cells) > 1 and names and layout.holds(names):
                layout.check_quotes(i + 1, i + end, cells)
            yield layout

    # One line is sniffed first, since titles and decimal commas mislead a longer sample.
    layout = find_header(candidates(1), names)
    if layout is None or layout.holds(names):
        return layout
    # A name such as "dose; mg" misleads the sniffer until it sees the rows below.
    return next((row for row in candidates(SNIFFED_LINES) if row.holds(names)), layout)


def _dialect_at(
    lines: list[str], start: int, sample: int, names: Sequence[str], options: ReadOptions
) -> Dialect:
    """The dialect of a table that would start at this line."""
    quotes = options.quotes is not False
    if options.separator not in (None, SPACES):
        return Dialect(options.separator, quotes)
    if any(map(RULE.match, lines[start : start + 2])):
        return Dialect(SPACES, quotes, "boxed")
    below = lines[start : start + ALIGNED_LINES]
    parted = Dialect(options.separator or _sniff(below[:sample]), quotes)
    if options.separator is None:
        cells = [cell for _, row in _sample(parted, below, 1) for cell in row]
        if len(cells) != 1 or len(options.columns) == 1:
            return parted
        if not options.columns and (vector := _VECTOR.match("".join(below[:2]))):
            return Dialect(SPACES if vector[1] == " " else vector[1], quotes)
        # A lone column's name, or its labels, may hold spaces.
        if folded(cells[0]) in map(folded, names):
            return parted
    # Splitting the rows under every line would be slow in a wide table.
    if names and start >= TITLE_LINES and not _words(*names) & _words(lines[start]):
        return parted
    narrow, wide = Dialect(SPACES, quotes), Dialect(SPACES, quotes, "wide")
    rows = {d: [cells for _, cells in _sample(d, below) if cells] for d in (narrow, wide)}
    # Where both fit but differ, the single spaces are inside labels.
    order = (narrow, wide) if rows[narrow] == rows[wide] else (wide, narrow)
    best = max(order, key=lambda dialect: _agreement(rows[dialect]))
    return best if options.separator or _agreement(rows[best]) > 0.5 else parted


def _words(*texts: str) -> set[str]:
    return set(folded(" ".join(texts)).replace('"', " ").split())


def _agreement(rows: list[list[str]]) -> float:
    """The share of rows that have as many cells as the first, or one more for their names."""
    width, *widths = [*map(len, rows)] or [0]
    if width < 2 or not widths:
        return 0
    # A title may match the rows by chance, but then a line of another width and no data follows.
    if widths[0] not in (width, width + 1) and not any(map(str.isdigit, "".join(rows[1]))):
        return 0
    return max(widths.count(width), widths.count(width + 1)) / len(widths)


def _has_row_names(layout: Layout, lines: list[str]) -> bool:
    """R's write.table, and Stata's list, start each row with a name that the header lacks."""
    header, below = lines[: layout.header_line][-1], lines[layout.header_line :]
    rows = [cells for _, cells in _sample(layout.dialect, below) if _is_filled(cells)]
    longer = [cells for cells in rows if len(cells) == len(layout.names) + 1]
    names = [cells[0] for cells in longer]
    if 2 * len(longer) <= len(rows) or len(set(names)) < len(names):
        return False
    if not any(cells[-1].strip() for cells in longer):
        return False
    # Otherwise the extra cell may be half of a decimal comma's number, or of a two-word label.
    quoted = header.startswith('"') and below[0].startswith('"')
    numbered = all(re.fullmatch(r"\d+\.?", name) for name in names)
    return quoted or (numbered and layout.dialect.separator in (" ", "\t", SPACES))


def _sample(
    dialect: Dialect, lines: list[str], count: int | None = None
) -> list[tuple[int, list[str]]]:
    with suppress(csv.Error):  # The fault is named when the rows are read.
        return list(islice(dialect.records(lines), count))
    return []


def _is_filled(cells: list[str]) -> bool:
    return any(cell.strip(BLANKS) for cell in cells)


def _sniff(lines: list[str]) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    try:
        return sniffer.sniff("".join(lines)[:SNIFFED_CHARACTERS], SEPARATORS).delimiter
    except csv.Error:  # A single column shows no separator.
        return ","


def unpacked(file: pa.NativeFile, path: Path) -> pa.NativeFile:
    return pa.input_stream(file, compression=COMPRESSIONS.get(path.suffix.lower()))


def is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    codec = "utf-8-sig" if is_utf8(encoding) else encoding
    try:
        with (
            opened(path) as file,
            io.TextIOWrapper(unpacked(file, path), codec, newline="") as text,
        ):
            yield text
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding} text. Save it as CSV in UTF-8, or give --encoding: Windows "
            "programs mostly write cp1252 or utf-16."
        ) from None
