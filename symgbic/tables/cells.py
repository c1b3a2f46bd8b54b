"""Turn a column's text into numbers or labels, or name the cell that is neither."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from symgbic.runtime.base import Array, InputError
from symgbic.tables.arrow import (
    Cells,
    characters,
    holds,
    is_empty,
    is_text,
    matching,
    to_cells,
    to_numpy,
)
from symgbic.tables.records import Column, Labels, Rows
from symgbic.tables.table import tidy

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$"
_NUMBER_LIKE = r"^[+\-−]?([$€£¥] ?)?[.,]?\d"
_THOUSANDS = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"
_MISSING = r"^(#?n/?a|nan|null|missing|[-.?])$"
_FIX = "Correct the cell or delete the row."
_COMMA = "If the comma is the decimal mark, give --decimal ','; if it groups thousands, remove it."
_POINT = "If the point is the decimal mark, give --decimal '.'; if it groups thousands, remove it."
_BOTH = "but its decimal mark is the comma. Use one decimal mark, and do not group thousands."
# An outcome is numeric if most of its first cells are, so that the odd one out gets the blame.
_SAMPLE = 1000


@dataclass
class ColumnReader:
    """Reads one column of one file. What early chunks settle holds for the later ones."""

    column: Column
    decimal: str | None
    numeric: bool | None = None

    def read(self, cells: pa.Array, rows: Rows) -> Array | Labels:
        if (empty := is_empty(cells)).any():
            raise InputError(
                f"Column {self.column.name!r} is empty in {rows.where(int(empty.argmax()))}. "
                f"Fill in the cell or delete the row.{rows.table.if_empty}"
            )
        if self.column.kind == "label":
            return _labels(cells)
        if not is_text(cells) and self.numeric is not False:
            self.numeric = True
            return self._finite(cells, cells, rows)
        cells = cells.cast(pa.string())
        if self.column.kind == "outcome" and self.numeric is None:
            first = cells[:_SAMPLE]
            numbers, missing = matching(first, _NUMBER_LIKE), matching(first, _MISSING)
            self.numeric = bool(2 * numbers.sum() >= len(first) - missing.sum())
        if self.column.kind == "number" or self.numeric:
            return self._numbers(cells, rows)
        cells = cells.dictionary_encode()
        for pattern, fault in (_MISSING, "marks a missing value"), (_NUMBER, "is not text"):
            self._refuse(matching(cells, pattern), cells, rows, f"which {fault}. {_FIX}")
        return _labels(cells)

    def _numbers(self, cells: Cells, rows: Rows) -> Array:
        text = self._with_decimal_point(cells, rows)
        if characters(text).max() > 127:
            text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
        try:
            numbers = text.cast(pa.float64())
        except pa.ArrowInvalid:
            bad = ~matching(text, _NUMBER)
            cure = _cure(text[int(bad.argmax())].as_py())
            self._refuse(bad, cells, rows, f"which is not a number. {cure}")
            raise
        return self._finite(numbers, cells, rows)

    def _finite(self, numbers: pa.Array, cells: pa.Array, rows: Rows) -> Array:
        values = to_numpy(numbers).astype(float)  # A copy, since Arrow's memory is read-only.
        self._refuse(~np.isfinite(values), cells, rows, f"which is not a finite number. {_FIX}")
        return values

    def _with_decimal_point(self, cells: Cells, rows: Rows) -> Cells:
        if self.decimal is None and rows.table.decimal_mark_is_open:
            if holds(cells, ","):
                self.decimal = ","
            elif holds(cells, "."):
                grouped = matching(cells, _THOUSANDS)
                if (grouped == matching(cells, r"\.")).all():
                    self._refuse(grouped, cells, rows, f"which is ambiguous here. {_POINT}")
                self.decimal = "."
        if self.decimal != ",":
            return cells
        if holds(cells, "."):
            self._refuse(matching(cells, r"\."), cells, rows, _BOTH)
        return pc.replace_substring(cells, ",", ".")

    def _refuse(self, bad: Array, cells: Cells, rows: Rows, reason: str) -> None:
        if bad.any():
            i = int(bad.argmax())
            raise InputError(
                f"Column {self.column.name!r} has {str(cells[i].as_py())[:80]!r} in "
                f"{rows.where(i)}, {reason}"
            ) from None


def _cure(cell: str) -> str:
    if "," in cell:
        return _COMMA
    if any(map(str.isdigit, cell)):
        return "Write the number alone, with no unit and no spaces."
    return _FIX


def _labels(cells: pa.DictionaryArray) -> Labels:
    codes, text = to_numpy(cells.indices).astype(np.intp), cells.dictionary
    plain = characters(text).view(np.int8).min() > ord(" ")
    if plain or not matching(text, "[^ -~]|  ").any():
        return Labels(codes, text)
    tidied = to_cells([tidy(level) for level in text.to_pylist()]).dictionary_encode()
    return Labels(to_numpy(tidied.indices).astype(np.intp)[codes], tidied.dictionary)
