"""Turn a column's text into numbers or labels, or name the cell that is neither."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from symgbic.engine.base import Array, InputError
from symgbic.tables import arrow
from symgbic.tables.arrow import Cells, holds, is_text, matching
from symgbic.tables.missing import DROP, is_missing
from symgbic.tables.numerals import Numerals
from symgbic.tables.records import Labels, Rows
from symgbic.tables.table import Column, ReadOptions, tidy

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$"
_NUMBER_LIKE = r"^[+\-−]?([$€£¥] ?)?[.,]?\d"
#: Stricter, since a term's labels often start with a digit, as 6-MP and 18-24 do.
_ONLY_NUMBER = r"^[+\-−]?([$€£¥] ?)?[.,]?\d[\d.,' ’\xa0]*(e[+-]?\d+)?$"
_THOUSANDS = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"
#: Whole digits in threes, or in twos and a three as in India, before the decimal mark.
_GROUPED = r"^[+\-−]?[1-9]\d{0,2}((GROUP\d{3})+|(GROUP\d\d)+GROUP\d{3})(MARK\d*)?$"
_FIX = "Correct the cell or delete the row."
_GAP = f"which marks a missing value. Fill it in, or {DROP}."
_MARK = f"which marks a missing value. If it is a label, give --keep-labels; if not, {DROP}."
_COMMA = "For a decimal comma, give --decimal ','; if the comma groups thousands, --decimal '.'."
_POINT = "For a decimal point, give --decimal '.'; if the point groups thousands, --decimal ','."
_BOTH = "but its decimal mark is the comma. Use one decimal mark."
_BY_POINTS = " If the point groups thousands, give --decimal ','."
# An outcome is numeric if most of its first cells are, so that a message names the odd one.
_SAMPLE = 1000


@dataclass
class ColumnReader:
    """Reads one column of all the files. What early chunks settle holds for the later ones."""

    column: Column
    options: ReadOptions
    #: The current file's, since files may differ in it.
    decimal: str | None = None
    numeric: bool | None = None
    numerals: Numerals = field(default_factory=Numerals)

    def missing(self, cells: pa.Array) -> Array:
        return is_missing(cells, self._is_numeric(cells), self.options)

    def read(self, cells: pa.Array, rows: Rows) -> Array | Labels:
        if (empty := arrow.is_empty(cells)).any():
            raise InputError(
                f"Column {self.column.name!r} is empty in {rows.where(int(empty.argmax()))}. "
                f"Fill in the cell, or {DROP}.{rows.table.if_empty}"
            )
        if self._is_numeric(cells):
            if not is_text(cells):
                return self._finite(cells, cells, rows)
            return self._numbers(cells.cast(pa.string()), rows)
        if self.column.kind != "label":
            cells = cells.cast(pa.string()).dictionary_encode()
            reason = f"which is not text. {_FIX}{self._if_term}"
            self._refuse(matching(cells, _NUMBER), cells, rows, reason)
        self._refuse(self.missing(cells), cells, rows, _MARK)
        labels = _labels(cells)
        if self.options.keep_labels or self.column.kind != "label":
            return labels
        return self.numerals.unified(labels, self.column.name, rows)

    @property
    def _if_term(self) -> str:
        return " If the column holds labels, name it in --factors." * (self.column.kind == "term")

    def _is_numeric(self, cells: pa.Array) -> bool:
        if self.column.kind in ("number", "label"):
            return self.column.kind == "number"
        if self.numeric is None:
            first = cells[:_SAMPLE]
            if is_missing(first, True, self.options).all():
                first = cells
                if is_missing(first, False, self.options).all():
                    return True
            first = arrow.only(first, ~is_missing(first, True, self.options))
            like = _ONLY_NUMBER if self.column.kind == "term" else _NUMBER_LIKE
            numbers = matching(first, like).sum() if is_text(first) else len(first)
            self.numeric = bool(numbers and 2 * numbers >= len(first))
        return self.numeric

    def _numbers(self, cells: Cells, rows: Rows) -> Array:
        try:
            return self._parsed(cells, rows)
        except InputError:
            # Marks are looked for only now, since a search would slow every file.
            self._refuse(self.missing(cells), cells, rows, _GAP + self._if_term)
            raise

    def _parsed(self, cells: Cells, rows: Rows) -> Array:
        text = self._with_decimal_point(self._ungrouped(cells), rows)
        if arrow.characters(text).max() > 127:
            text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
        try:
            numbers = text.cast(pa.float64())
        except pa.ArrowInvalid:
            bad = ~matching(text, _NUMBER)
            cure = _cure(text[int(bad.argmax())].as_py(), self.options.decimal)
            if bad[0] and not rows.before:
                cure += " If it is in a second header row, give --skip 1."
            self._refuse(bad, cells, rows, f"which is not a number. {cure}{self._if_term}")
            raise
        return self._finite(numbers, cells, rows)

    def _finite(self, numbers: pa.Array, cells: pa.Array, rows: Rows) -> Array:
        values = arrow.to_numpy(numbers).astype(float)  # A copy, since Arrow's memory is read-only.
        if not np.isfinite(values).all():
            self._refuse(np.isnan(values), cells, rows, _GAP)
            self._refuse(np.isinf(values), cells, rows, f"which is not a finite number. {_FIX}")
        return values

    def _ungrouped(self, cells: Cells) -> Cells:
        """Once the user has stated the decimal mark, any other mark can only group thousands."""
        if (mark := self.options.decimal) is None:
            return cells
        group = "[,' ’\xa0\u2009\u202f]" if mark == "." else "[.' ’\xa0\u2009\u202f]"
        grouped = matching(cells, _GROUPED.replace("GROUP", group).replace("MARK", f"[{mark}]"))
        if not grouped.any():
            return cells
        return pc.if_else(
            arrow.to_mask(grouped), pc.replace_substring_regex(cells, group, ""), cells
        )

    def _with_decimal_point(self, cells: Cells, rows: Rows) -> Cells:
        if self.decimal is None and rows.table.decimal_mark_is_open:
            if holds(cells, ","):
                self.decimal = ","
            elif holds(cells, ".") and matching(cells, r"\.\d").any():
                grouped = matching(cells, _THOUSANDS)
                if (grouped == matching(cells, r"\.")).all():
                    self._refuse(grouped, cells, rows, f"which is ambiguous here. {_POINT}")
                self.decimal = "."
        if self.decimal != ",":
            return cells
        if holds(cells, "."):
            reason = _BOTH + _BY_POINTS * (self.options.decimal is None)
            self._refuse(matching(cells, r"\."), cells, rows, reason)
        return pc.replace_substring(cells, ",", ".")

    def _refuse(self, bad: Array, cells: Cells, rows: Rows, reason: str) -> None:
        if bad.any():
            i = int(bad.argmax())
            raise InputError(
                f"Column {self.column.name!r} has {str(cells[i].as_py())[:80]!r} in "
                f"{rows.where(i)}, {reason}"
            ) from None


def _cure(cell: str, decimal: str | None) -> str:
    if "," in cell and decimal is None:
        return _COMMA
    if any(map(str.isdigit, cell)):
        return "Write the number alone, with no unit and no spaces."
    return _FIX


def _labels(cells: pa.DictionaryArray) -> Labels:
    labels = Labels(arrow.to_codes(cells), text := cells.dictionary)
    if arrow.is_plain(text) or not matching(text, "[^ -~]|  ").any():
        return labels
    return labels.respelt(arrow.to_cells([tidy(level) for level in text.to_pylist()]))
