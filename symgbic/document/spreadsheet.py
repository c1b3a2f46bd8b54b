"""Tables as CSV that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Iterable, Mapping
from typing import Any

#: A spreadsheet would run a cell that starts with one of these.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_csv(columns: Mapping[str, Iterable[Any]]) -> str:
    """Text that could pass for a formula gets a leading apostrophe, and NaN is an empty cell."""
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(map(_cell, columns))
    writer.writerows(zip(*(map(_cell, column) for column in columns.values()), strict=True))
    return out.getvalue()


def _cell(value: Any) -> Any:
    if not isinstance(value, str):
        return value if value == value else None
    is_number = value[1:].replace(".", "", 1).isdecimal() and value[0] in "+-"
    return f"'{value}" if value.startswith(_FORMULA_STARTS) and not is_number else value
