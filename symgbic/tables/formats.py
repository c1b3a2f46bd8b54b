"""Which reader serves a file. A format is a kind of `Table`, and a stream of its blocks."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from symgbic.tables.delimited import delimited_blocks
from symgbic.tables.layout import Layout, find_layout
from symgbic.tables.table import Block, ReadOptions, Table

_PARQUET = (".parquet", ".parq", ".pq", ".parquet.gzip")


def find_table(path: Path, holding: Sequence[str], options: ReadOptions) -> Table:
    """The file's header. Where that must be searched for, it is the row `holding` these names."""
    if path.name.lower().endswith(_PARQUET):
        from symgbic.tables.parquet import parquet_table

        return parquet_table(path)
    return find_layout(path, holding, options)


def read_blocks(table: Table, wanted: Collection[int], labels: Collection[int]) -> Iterator[Block]:
    """At least the `wanted` columns. Those that are `labels` come as dictionaries."""
    if isinstance(table, Layout):
        return delimited_blocks(table, labels)
    from symgbic.tables.parquet import parquet_blocks

    return parquet_blocks(table, wanted, labels)
