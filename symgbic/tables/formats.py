"""Which reader serves a file. A format is a kind of `Table`, and a stream of its blocks."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from symgbic.tables.delimited import delimited_blocks
from symgbic.tables.layout import Layout, find_layout
from symgbic.tables.table import Block, ReadOptions, Table

_PARQUET = (".parquet", ".parq", ".pq", ".parquet.gzip")
_WORKBOOK = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def is_workbook(path: Path) -> bool:
    return path.name.lower().endswith(_WORKBOOK)


def find_table(path: Path, holding: Sequence[str], options: ReadOptions) -> Table:
    """The file's header. Where that must be searched for, it is the row `holding` these names."""
    if _is_parquet(path):
        from symgbic.tables.parquet import parquet_table

        return parquet_table(path)
    if is_workbook(path):
        from symgbic.tables.workbook import find_sheets, only_sheet

        return only_sheet(find_sheets(path, holding, options))
    return find_layout(path, holding, options)


def has_column(path: Path, name: str, options: ReadOptions) -> bool:
    """Whether the file has such a column, in any of its sheets."""
    if is_workbook(path):
        from symgbic.tables.workbook import find_sheets

        return bool(find_sheets(path, [name], options)[0].matches(name))
    return bool(find_table(path, [name], options).matches(name))


def read_blocks(table: Table, wanted: Collection[int], labels: Collection[int]) -> Iterator[Block]:
    """At least the `wanted` columns. Those that are `labels` come as dictionaries."""
    if isinstance(table, Layout):
        return delimited_blocks(table, labels)
    if _is_parquet(table.path):
        from symgbic.tables.parquet import parquet_blocks

        return parquet_blocks(table, wanted, labels)
    from symgbic.tables.workbook import Sheet, sheet_blocks

    assert isinstance(table, Sheet)
    return sheet_blocks(table, wanted, labels)


def _is_parquet(path: Path) -> bool:
    return path.name.lower().endswith(_PARQUET)
