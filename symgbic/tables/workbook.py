"""Read a workbook's sheet through calamine. Each cell becomes the text that a CSV would hold."""

import functools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import python_calamine as calamine

from symgbic.runtime.base import InputError
from symgbic.runtime.formulas.parsing import nearest
from symgbic.tables.arrow import BLANKS, to_cells
from symgbic.tables.header import HEADER_ROWS, find_header
from symgbic.tables.table import Block, ReadOptions, Table, damaged, opened, tidy


@dataclass(frozen=True)
class Sheet(Table):
    """A sheet, and the header in its row `header_row`, counted from 0 like calamine's rows."""

    cells: calamine.CalamineSheet
    header_row: int
    decimal: str
    if_empty = " If it looks filled, it is merged, or is a formula saved without its value."

    @property
    def title(self) -> str:
        return f"sheet {self.cells.name!r} of {self.path}"

    @functools.cached_property
    def rows(self) -> list[tuple[int, list[Any]]]:
        """The data rows that are not empty, each with its place in the sheet."""
        rows = list(enumerate(_values(self.cells)))[self.header_row + 1 :]
        return [(i, row) for i, row in rows if any(str(cell).strip(BLANKS) for cell in row)]

    def where(self, row: int) -> str:
        """The row as the spreadsheet numbers it."""
        return f"row {self.rows[row - 1][0] + 1} of {self.title}"


def find_sheets(path: Path, names: Sequence[str], options: ReadOptions) -> list[Sheet]:
    """The sheets that hold `names`; failing that, the one that holds the most of them."""
    with opened(path):
        status = path.stat()
        sheets = _load(path, options.sheet, (status.st_ino, status.st_mtime_ns, status.st_size))
    headers = (find_header(_first_rows(path, cells, options), names) for cells in sheets)
    found = [sheet for sheet in headers if sheet is not None]
    if not found:
        place = path if options.sheet is None else f"Sheet {options.sheet!r} of {path}"
        raise InputError(f"{place} is empty. Give one with a header and rows of data.")
    holding = [sheet for sheet in found if sheet.holds(names)]
    return holding or [max(found, key=lambda sheet: (sheet.count_held(names), sheet.cells.height))]


def only_sheet(sheets: Sequence[Sheet]) -> Sheet:
    if len(sheets) > 1:
        raise InputError(
            f"Several sheets of {sheets[0].path} hold the named columns: "
            f"{', '.join(repr(sheet.cells.name) for sheet in sheets)}. Choose one with --sheet."
        )
    return sheets[0]


def sheet_blocks(sheet: Sheet, wanted: Collection[int], labels: Collection[int]) -> Iterator[Block]:
    """Every column's cells in one block, since calamine holds the whole sheet anyway."""
    if not sheet.rows:
        raise InputError(f"There is a header but no data in {sheet.title}. Add rows below it.")
    _refuse_gap(sheet)
    columns = {}
    for i, values in enumerate(zip(*(row for _, row in sheet.rows), strict=True)):
        if i in wanted:
            _refuse_errors_and_merges(sheet, i, values)
        if i in labels:
            columns[i] = to_cells([_label(value) for value in values]).dictionary_encode()
        elif i in wanted or any(value != "" for value in values):
            columns[i] = to_cells([_text(value, sheet.decimal) for value in values])
    yield Block(columns, len(sheet.rows), 1.0)


@functools.lru_cache(maxsize=1)
def _load(path: Path, name: str | None, _version: object) -> list[calamine.CalamineSheet]:
    """Kept, because a command looks at its file's header several times."""
    try:
        with calamine.load_workbook(path) as book:
            kind = calamine.SheetTypeEnum.WorkSheet
            names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == kind]
            chosen = [n for n in names if name is None or _folded(n) == _folded(name)]
            if name is not None and not chosen:
                raise InputError(f"{path} has no sheet {name!r}. {nearest(name, names)}")
            merges = path.suffix.lower() != ".ods"
            return [book.get_sheet_by_name(n, load_merged_cells=merges) for n in chosen]
    except calamine.PasswordError:
        raise InputError(f"{path} is protected by a password. Save a copy without one.") from None
    except calamine.CalamineError as error:
        if "Cell limit" in str(error):
            raise InputError(
                f"A sheet of {path} spans more than 100 million cells, which is the limit. Delete "
                "any stray cell far from the table, or save the table as CSV."
            ) from None
        raise damaged(path, error) from None


def _folded(name: str) -> str:
    return tidy(name).casefold()


def _values(cells: calamine.CalamineSheet, rows: int | None = None) -> list[list[Any]]:
    return cells.to_python(skip_empty_area=False, nrows=rows, preserve_errors=True)


def _first_rows(path: Path, cells: calamine.CalamineSheet, options: ReadOptions) -> Iterator[Sheet]:
    for i, row in enumerate(_values(cells, HEADER_ROWS)):
        names = tuple(tidy(_label(value)) for value in row)
        yield Sheet(path, names, cells, i, options.decimal or ".")


def _text(value: Any, decimal: str = ".") -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal)
    if isinstance(value, bool):
        return str(value).upper()
    return value.value if isinstance(value, calamine.CellError) else str(value).strip(BLANKS)


def _label(value: Any) -> str:
    """Excel shows 15 digits, so a computed 0.1 + 0.2 has the label of a typed 0.3."""
    rounded = isinstance(value, float) and not value.is_integer()
    return _text(float(f"{value:.15g}") if rounded else value)


def _refuse_gap(sheet: Sheet) -> None:
    """With one column, an empty row among the data is a missing value."""
    names = [name for name in sheet.names if name]
    for expected, (i, _) in enumerate(sheet.rows if len(names) == 1 else (), sheet.header_row + 1):
        if i != expected:
            raise InputError(
                f"Column {names[0]!r} is empty in row {expected + 1} of {sheet.title}. "
                "Fill in the cell or delete the row."
            )


def _refuse_errors_and_merges(sheet: Sheet, column: int, values: Sequence[Any]) -> None:
    for i, value in enumerate(values):
        if isinstance(value, calamine.CellError):
            raise InputError(
                f"Column {sheet.names[column]!r} has the error {value.value} in "
                f"{sheet.where(i + 1)}. Correct the cell or delete the row."
            )
        if value == "":
            if _is_merged(sheet, sheet.rows[i][0], column):
                raise InputError(
                    f"Column {sheet.names[column]!r} has merged cells in {sheet.where(i + 1)}. "
                    "Unmerge them, and give each row its own value."
                )
            return  # An empty cell is refused later, as in any format.


def _is_merged(sheet: Sheet, row: int, column: int) -> bool:
    try:
        merges = sheet.cells.merged_cell_ranges
    except (calamine.MergedCellsNotSupported, calamine.MergedCellsNotLoaded):
        return False
    return any(a[0] <= row <= b[0] and a[1] <= column <= b[1] for a, b in merges)
