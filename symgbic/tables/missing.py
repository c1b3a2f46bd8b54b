"""Which cells stand for a missing value."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from symgbic.engine.base import Array
from symgbic.tables.arrow import by_cell, is_empty, is_text, to_cells, to_numpy
from symgbic.tables.table import ReadOptions

#: What R, pandas, Stata, SAS, Excel and databases write. Case counts, since Na is sodium.
_MARKS = (
    *("NA", "na", "<NA>", "N/A", "n/a", "#N/A", "#NA", "NaN", "nan", "NaT", "NULL", "null"),
    *("missing", "Missing", "MISSING", "?", ".", r"\N"),
    *(f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"),
)
#: These are good labels, such as a control group's, but are no numbers.
_FOR_NUMBERS = ("-", "--", "–", "—", "None", "none", "n.a.", "N.A.", "Na", "NAN", "Nan", "Null")
_AMONG_LABELS, _AMONG_NUMBERS = to_cells(_MARKS), to_cells(_MARKS + _FOR_NUMBERS)

DROP = "give --drop-missing to leave out the rows that have a missing value"


def is_mark(text: str) -> bool:
    return text in _MARKS or text in _FOR_NUMBERS


def is_missing(cells: pa.Array, numeric: bool, options: ReadOptions) -> Array:
    if pa.types.is_floating(cells.type):
        return to_numpy(pc.is_null(cells, nan_is_null=True))
    if not is_text(cells) or (options.keep_labels and not numeric):
        return is_empty(cells)
    marks = _AMONG_NUMBERS if numeric else _AMONG_LABELS
    return np.logical_or(is_empty(cells), by_cell(lambda c: to_numpy(pc.is_in(c, marks)), cells))
