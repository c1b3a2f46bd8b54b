"""How lines of text are split into cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from symgbic.tables.table import SPACES

#: An unclosed quote would otherwise take a whole file into memory as one cell.
MAX_CELL = 1 << 24
csv.field_size_limit(max(MAX_CELL, csv.field_size_limit()))

#: The lines that Stata's list, and SQL shells, draw around a table.
RULE = re.compile(r"\s*+(?=[^+|]*+[+|])(?=.*---)[-+|: ]++\s*$")
_FRAME = re.compile(r"^\s*(\d+\.\s*)?\||\|\s*$")
_GAP = re.compile(r" *[|\t] *| {2,}")
#: R's write.table puts a backslash before a quote in a cell, but not before a backslash.
_ESCAPED = re.compile(r'\\"(?=.*")(?!\s+["\d])')


@dataclass(frozen=True)
class Dialect:
    separator: str
    quotes: bool
    #: What parts columns that are lined up: any space, or two or more, with or without a frame.
    gaps: Literal["narrow", "wide", "boxed"] = "narrow"

    def records(
        self, lines: Iterable[str], strict: bool = False
    ) -> Iterator[tuple[int, list[str]]]:
        """Each record's cells, after the number of lines that it and those before it take."""
        separator = self.separator
        if separator == SPACES:
            lines, separator = map(self._unpadded, lines), " " if self.gaps == "narrow" else "\t"
        reader = csv.reader(
            lines,
            delimiter=separator,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            skipinitialspace=self.separator != " ",
            strict=strict,
        )
        return ((reader.line_num, cells) for cells in reader)

    def holds_rows(self, cell: str, width: int) -> bool:
        """Whether each line that the cell runs over has a whole row's separators."""
        breaks = len(re.findall(r"[\r\n][ \r\n]*", cell))
        if breaks < 1:
            return False
        if self.separator == SPACES:
            return len(cell.split()) >= breaks * (width - 1)
        # A quote that never closes takes in the last row's line break too.
        unclosed = breaks > 1 and cell.endswith(("\r", "\n"))
        return cell.count(self.separator) in {n * (width - 1) for n in (breaks, breaks - unclosed)}

    def _unpadded(self, line: str) -> str:
        if self.gaps == "boxed":
            line = "" if RULE.match(line) else _FRAME.sub("", line)
        elif self.quotes and '\\"' in line:
            line = _ESCAPED.sub('""', line)
        line = line.strip()
        return (line.replace("\t", " ") if self.gaps == "narrow" else _GAP.sub("\t", line)) + "\n"
