"""Turn a column's text into numbers or labels, or name the cell that is neither."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from symgbic.runtime.base import Array, InputError
from symgbic.tables.arrow import Cells, characters, holds, is_empty, matching, to_numpy
from symgbic.tables.layout import tidy
from symgbic.tables.records import Column, Labels, Rows

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$"
_NUMBER_LIKE = r"^[+\-−]?[.,]?\d"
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

    def read(self, cells: Cells, rows: Rows) -> Array | Labels:
        if (empty := is_empty(cells)).any():
            raise InputError(
                f"Column {self.column.name!r} is empty in {rows.where(int(empty.argmax()))}. "
                "Fill in the cell or delete the row."
            )
        if self.column.kind == "label":
            return _labels(cells)
        if self.column.kind == "outcome" and self.numeric is None:
            first = cells[:_SAMPLE]
            numbers, missing = matching(first, _NUMBER_LIKE), matching(first, _MISSING)
            self.numeric = bool(2 * numbers.sum() >= len(first) - missing.sum())
        if self.column.kind == "number" or self.numeric:
            return self._numbers(cells, rows)
        distinct = cells.unique()
        for pattern, fault in (_MISSING, "marks a missing value"), (_NUMBER, "is not text"):
            if matching(distinct, pattern).any():
                self._refuse(matching(cells, pattern), cells, rows, f"which {fault}. {_FIX}")
        return _labels(cells)

    def _numbers(self, cells: Cells, rows: Rows) -> Array:
        text = self._with_decimal_point(cells, rows)
        if characters(text).max() > 127:
            text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
        try:
            values = to_numpy(text.cast(pa.float64()))
            bad = ~np.isfinite(values)
        except pa.ArrowInvalid:
            bad = ~matching(text, _NUMBER)
            cure = _COMMA if "," in text[int(bad.argmax())].as_py() else _FIX
            self._refuse(bad, cells, rows, f"which is not a number. {cure}")
            raise
        self._refuse(bad, cells, rows, f"which is not a finite number. {_FIX}")
        return values.copy()  # Arrow's memory is read-only.

    def _with_decimal_point(self, cells: Cells, rows: Rows) -> Cells:
        if self.decimal is None and rows.layout.separator == ";":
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
                f"Column {self.column.name!r} has {cells[i].as_py()[:80]!r} in {rows.where(i)}, "
                f"{reason}"
            ) from None


def _labels(cells: Cells) -> Labels:
    encoded = cells.dictionary_encode()
    codes, levels = to_numpy(encoded.indices), encoded.dictionary.to_pylist()
    if matching(encoded.dictionary, "[^ -~]|  ").any():
        distinct, merged = np.unique([tidy(level) for level in levels], return_inverse=True)
        return Labels(merged[codes], distinct)
    return Labels(codes.astype(np.intp), np.array(levels, dtype=str))
