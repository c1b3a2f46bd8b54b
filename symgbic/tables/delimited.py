"""Stream the data rows of a delimited file as text, through Arrow's CSV reader where it can."""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

import pyarrow as pa
import pyarrow.csv

from symgbic.engine.base import Array, InputError
from symgbic.tables.arrow import Cells, holds, is_empty, matching, to_cells, to_mask, trimmed
from symgbic.tables.layout import Layout, is_utf8, open_text, unpacked
from symgbic.tables.missing import DROP
from symgbic.tables.opening import opened, reopened
from symgbic.tables.table import CHUNK_BYTES, CHUNK_ROWS, SPACES, Block, NoRows

BLOCK_BYTES = 1 << 20
#: Python's strings take some 60 bytes each, so its reader makes smaller chunks.
PYTHON_CELLS = 1 << 18


def delimited_blocks(layout: Layout, labels: Collection[int]) -> Iterator[Block]:
    """Every column's cells, without the empty rows."""
    if not layout.has_rows():
        raise NoRows(f"{layout.path} has a header but no data. Add rows below the header.")
    before, quotes_checked = 0, False

    def blocks(batches: Iterator[tuple[list[Cells], float]]) -> Iterator[Block]:
        nonlocal before, quotes_checked
        trailing = 0
        for raw, progress in batches:
            # An unclosed quote swallows the lines after it.
            if not quotes_checked and any(holds(c, end) for c in raw for end in "\r\n"):
                layout.check_rows()
                quotes_checked = True
            table = list(map(trimmed, raw))
            empty = is_empty(table[0])
            for cells in table[1:]:
                if empty.any():
                    empty &= is_empty(cells)
            count, gaps = len(empty) - int(empty.sum()), 0
            if len(table) == 1 and layout.dialect.gaps != "boxed":
                gaps, trailing = _count_gaps(layout, empty, before, trailing)
            if empty.any():
                table = [cells.filter(to_mask(~empty)) for cells in table]
            if count:
                columns = {
                    i: c.dictionary_encode() if i in labels else c for i, c in enumerate(table)
                }
                yield Block(columns, count, progress, gaps)
            before += count

    if layout.dialect.separator != SPACES:
        with suppress(pa.ArrowInvalid):
            yield from blocks(_arrow_batches(layout))
            return
    # Python's reader goes on from where Arrow stopped, or else names the fault.
    yield from blocks(_python_batches(layout, before))


def _count_gaps(layout: Layout, empty: Array, before: int, trailing: int) -> tuple[int, int]:
    """A lone column's empty rows above data, which are missing values, and those below it."""
    if empty.all():
        return 0, trailing + len(empty)
    below = int(empty[::-1].argmin())
    gaps = trailing + int(empty.sum()) - below
    if gaps and not layout.options.drop_missing:
        raise InputError(
            f"Column {layout.names[0]!r} has an empty cell just above "
            f"{layout.where(before + 1 + (0 if trailing else int(empty.argmax())))}. "
            f"Fill it in, or {DROP}."
        )
    return gaps, below


def _python_batches(layout: Layout, before: int) -> Iterator[tuple[list[Cells], float]]:
    """For lined-up columns, spaces before quotes, and rows longer than Arrow's block."""
    width, cells, size = len(layout.names), list[str](), 0
    for row in layout.rows_after(before):
        cells += row
        size += sum(map(len, row))
        if len(cells) >= min(PYTHON_CELLS, CHUNK_ROWS * width) or size >= CHUNK_BYTES:
            yield [to_cells(cells[i::width]) for i in range(width)], 0.0
            cells, size = [], 0
    if cells:
        yield [to_cells(cells[i::width]) for i in range(width)], 1.0


def _arrow_batches(layout: Layout) -> Iterator[tuple[list[Cells], float]]:
    """Arrow reads many blocks ahead, so blocks are small and are joined into chunks here."""
    blocks: list[pa.RecordBatch] = []
    rows = size = 0
    with _as_utf8(layout) as (file, stream):
        length = file.size()
        for block in _open_csv(stream, layout):
            if layout.dialect.quotes and any(map(_has_padded_quote, block.columns)):
                raise pa.ArrowInvalid("Arrow takes a quote after a space as text.")
            blocks.append(block)
            rows, size = rows + block.num_rows, size + block.nbytes
            if rows >= CHUNK_ROWS or size >= CHUNK_BYTES:
                yield pa.concat_batches(blocks).columns, file.tell() / length
                blocks, rows, size = [], 0, 0
    if rows:
        yield pa.concat_batches(blocks).columns, 1.0


def _has_padded_quote(cells: Cells) -> bool:
    return bool(len(cells) and holds(cells, '"') and matching(cells, '^ +"').any())


@contextmanager
def _as_utf8(layout: Layout) -> Iterator[tuple[pa.NativeFile, pa.NativeFile]]:
    """The file, and its text.

    Arrow can transcode, but on a thread that aborts the process if Python exits meanwhile.
    """
    if is_utf8(layout.options.encoding):
        with opened(layout.path) as file:
            yield file, unpacked(file, layout.path)
        return
    with tempfile.TemporaryFile() as copy:
        with open_text(layout.path, layout.options.encoding) as source:
            while text := source.read(BLOCK_BYTES):
                copy.write(text.encode())
        file = reopened(copy)
        yield file, file


def _open_csv(stream: pa.NativeFile, layout: Layout) -> pyarrow.csv.CSVStreamingReader:
    names = [str(i) for i in range(len(layout.names))]

    def skip_if_empty(row: pyarrow.csv.InvalidRow) -> str:
        return "error" if row.text.replace(layout.dialect.separator, "").strip() else "skip"

    return pyarrow.csv.open_csv(
        stream,
        pyarrow.csv.ReadOptions(
            use_threads=False,
            block_size=BLOCK_BYTES,
            skip_rows=layout.header_line,
            column_names=names,
        ),
        pyarrow.csv.ParseOptions(
            delimiter=layout.dialect.separator,
            quote_char=layout.dialect.quotes and '"',
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=skip_if_empty,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
