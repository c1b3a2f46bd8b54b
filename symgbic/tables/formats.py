"""Which reader serves a file. A format is a kind of `Table`, and a stream of its blocks."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from symgbic.tables.arrow import BLANKS
from symgbic.tables.delimited import delimited_blocks
from symgbic.tables.layout import Layout, find_layout, first_lines
from symgbic.tables.opening import opened, size_of
from symgbic.tables.table import Block, ReadOptions, Table
lazy from symgbic.tables import parquet, workbook

_PARQUET = (".parquet", ".parq", ".pq", ".parquet.gzip")
_WORKBOOK = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def is_workbook(path: Path) -> bool:
    return path.name.lower().endswith(_WORKBOOK)


def find_table(path: Path, holding: Sequence[str], options: ReadOptions) -> Table:
    """The file's header. Where that must be searched for, it is the row `holding` these names."""
    if is_parquet(path):
        return parquet.parquet_table(path, options)
    if is_workbook(path):
        return workbook.only_sheet(workbook.find_sheets(path, holding, options))
    return find_layout(path, holding, options)


def has_column(path: Path, name: str, options: ReadOptions) -> bool:
    """Whether the file has such a column, in any of its sheets."""
    if is_workbook(path):
        return bool(workbook.find_sheets(path, [name], options)[0].matches(name))
    return bool(find_table(path, [name], options).matches(name))


def read_blocks(table: Table, wanted: Collection[int], labels: Collection[int]) -> Iterator[Block]:
    """At least the `wanted` columns. Those that are `labels` come as dictionaries."""
    if isinstance(table, Layout):
        return delimited_blocks(table, labels)
    if is_parquet(table.path):
        return parquet.parquet_blocks(table, wanted, labels)
    assert isinstance(table, workbook.Sheet)
    return workbook.sheet_blocks(table, wanted, labels)


def is_parquet(path: Path) -> bool:
    """By its name or, where that says nothing, as for a pipe or a part from Hive, by its start."""
    if path.suffix:
        return path.name.lower().endswith(_PARQUET)
    with opened(path) as file:
        return file.read(4) == b"PAR1"


def is_blank(path: Path, options: ReadOptions) -> bool:
    """Whether it is a part with nothing in it, as parallel writers leave."""
    if not size_of(path):
        return True
    if is_parquet(path):
        return not parquet.count_rows(path)
    # pandas saves a frame that has no columns as two quotes.
    return not is_workbook(path) and not "".join(first_lines(path, options)).strip(BLANKS + '"')
