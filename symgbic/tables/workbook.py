"""Read a workbook's sheet through calamine. Each cell becomes the text that a CSV would hold."""

import functools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import python_calamine as calamine

from symgbic.engine.base import InputError
from symgbic.engine.formulas.parsing import nearest
from symgbic.tables.arrow import BLANKS, to_cells
from symgbic.tables.header import HEADER_ROWS, find_header
from symgbic.tables.missing import DROP
from symgbic.tables.opening import damaged, opened
from symgbic.tables.table import Block, NoRows, ReadOptions, Table, folded, tidy


@dataclass(frozen=True)
class Sheet(Table):
    """A sheet, and the header in its row `header_row`, counted from 0 like calamine's rows."""

    cells: calamine.CalamineSheet
    header_row: int
    if_empty = " If it looks filled, it is merged, or is a formula saved without its value."

    @property
    def title(self) -> str:
        return f"sheet {self.cells.name!r} of {self.path}"

    @functools.cached_property
    def rows(self) -> list[tuple[int, list[Any]]]:
        """The data rows that are not empty, each with its place in the sheet."""
        rows = list(enumerate(_values(self.cells)))[self.header_row + 1 :]
        rows = [(i, row) for i, row in rows if any(str(cell).strip(BLANKS) for cell in row)]
        return rows[self.options.skip :]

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
        raise NoRows(f"There is a header but no data in {sheet.title}. Add rows below it.")
    gaps = _count_gaps(sheet)
    columns = {}
    for i, values in enumerate(zip(*(row for _, row in sheet.rows), strict=True)):
        if i in wanted:
            _refuse_errors_and_merges(sheet, i, values)
        if i in labels:
            columns[i] = to_cells([_label(value) for value in values]).dictionary_encode()
        elif i in wanted or any(value != "" for value in values):
            columns[i] = to_cells([_text(value, sheet.options.decimal or ".") for value in values])
    yield Block(columns, len(sheet.rows), 1.0, gaps)


@functools.lru_cache(maxsize=1)
def _load(path: Path, name: str | None, _version: object) -> list[calamine.CalamineSheet]:
    """Kept, because a command looks at its file's header several times."""
    try:
        with calamine.load_workbook(path) as book:
            kind = calamine.SheetTypeEnum.WorkSheet
            names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == kind]
            chosen = [n for n in names if name is None or folded(n) == folded(name)]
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


def _values(cells: calamine.CalamineSheet, rows: int | None = None) -> list[list[Any]]:
    return cells.to_python(skip_empty_area=False, nrows=rows, preserve_errors=True)


def _first_rows(path: Path, cells: calamine.CalamineSheet, options: ReadOptions) -> Iterator[Sheet]:
    for i, row in enumerate(_values(cells, HEADER_ROWS)):
        names = tuple(tidy(_label(value)) for value in row)
        yield Sheet(path, names, options, cells, i)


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


def _count_gaps(sheet: Sheet) -> int:
    """With one column, an empty row among the data is a missing value."""
    names = [name for name in sheet.names if name]
    if len(names) > 1:
        return 0
    first = sheet.rows[0][0] if sheet.options.skip else sheet.header_row + 1
    gaps = set(range(first, sheet.rows[-1][0])) - {i for i, _ in sheet.rows}
    if gaps and not sheet.options.drop_missing:
        raise InputError(
            f"Column {names[0]!r} is empty in row {min(gaps) + 1} of {sheet.title}. "
            f"Fill in the cell, or {DROP}."
        )
    return len(gaps)


def _refuse_errors_and_merges(sheet: Sheet, column: int, values: Sequence[Any]) -> None:
    merged = _merged_rows(sheet, column) if "" in values else set()
    for i, value in enumerate(values):
        if isinstance(value, calamine.CellError):
            missing = value.value == "#N/A"
            if not missing or not sheet.options.drop_missing:
                cure = f", or {DROP}" if missing else " or delete the row"
                raise InputError(
                    f"Column {sheet.names[column]!r} has the error {value.value} in "
                    f"{sheet.where(i + 1)}. Correct the cell{cure}."
                )
        elif value == "" and sheet.rows[i][0] in merged:
            raise InputError(
                f"Column {sheet.names[column]!r} has merged cells in {sheet.where(i + 1)}. "
                "Unmerge them, and give each row its own value."
            )


def _merged_rows(sheet: Sheet, column: int) -> set[int]:
    try:
        merges = sheet.cells.merged_cell_ranges
    except calamine.MergedCellsNotSupported, calamine.MergedCellsNotLoaded:
        return set()
    return {row for a, b in merges if a[1] <= column <= b[1] for row in range(a[0], b[0] + 1)}
