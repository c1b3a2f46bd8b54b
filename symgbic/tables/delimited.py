"""Stream the data rows of a delimited file as text, through Arrow's CSV reader."""

import codecs
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from symgbic.runtime.base import InputError
from symgbic.tables.arrow import holds, is_empty, to_mask, trimmed
from symgbic.tables.layout import Layout, open_text, unpacked
from symgbic.tables.table import CHUNK_BYTES, CHUNK_ROWS, Block, opened

BLOCK_BYTES = 1 << 20


def delimited_blocks(layout: Layout, labels: Collection[int]) -> Iterator[Block]:
    """Every column's cells, without the empty rows."""
    if not layout.has_rows():
        raise InputError(f"{layout.path} has a header but no data. Add rows below the header.")
    before, quotes_checked, gap = 0, False, False
    for batch, progress in _batches(layout):
        # Arrow lets an unclosed quote swallow the lines after it.
        if not quotes_checked and any(holds(c, end) for c in batch.columns for end in "\r\n"):
            layout.check_rows()
            quotes_checked = True
        table = list(map(trimmed, batch.columns))
        empty = is_empty(table[0])
        for cells in table[1:]:
            if empty.any():
                empty &= is_empty(cells)
        count = len(empty) - int(empty.sum())
        # With one column, an empty row among the data is how a missing value is saved.
        if len(table) == 1:
            if count and (gap or empty[:count].any()):
                raise InputError(
                    f"Column {layout.names[0]!r} has an empty cell just above "
                    f"{layout.where(before + 1 + (0 if gap else int(empty.argmax())))}. "
                    "Fill it in or delete its line."
                )
            gap = bool(empty[-1])
        if empty.any():
            table = [cells.filter(to_mask(~empty)) for cells in table]
        if count:
            columns = {i: c.dictionary_encode() if i in labels else c for i, c in enumerate(table)}
            yield Block(columns, count, progress)
        before += count


def _batches(layout: Layout) -> Iterator[tuple[pa.RecordBatch, float]]:
    """Arrow reads many blocks ahead, so blocks are small and are joined into chunks here."""
    blocks: list[pa.RecordBatch] = []
    rows = size = 0
    try:
        with _as_utf8(layout) as path, opened(path) as file:
            length = file.size()
            for block in _open_csv(unpacked(file, path), layout):
                blocks.append(block)
                rows, size = rows + block.num_rows, size + block.nbytes
                if rows >= CHUNK_ROWS or size >= CHUNK_BYTES:
                    yield pa.concat_batches(blocks), file.tell() / length
                    blocks, rows, size = [], 0, 0
    except (pa.ArrowInvalid, UnicodeError) as error:
        layout.check_rows()
        raise InputError(f"{layout.path} cannot be read ({error}). Save it as CSV.") from None
    if rows:
        yield pa.concat_batches(blocks), 1.0


@contextmanager
def _as_utf8(layout: Layout) -> Iterator[Path]:
    """Arrow can transcode, but on a thread that aborts the process if Python exits meanwhile."""
    if codecs.lookup(layout.encoding).name in ("utf-8", "utf-8-sig"):
        yield layout.path
        return
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "table.csv")
        with (
            open_text(layout.path, layout.encoding) as source,
            path.open("w", encoding="utf-8", newline="") as copy,
        ):
            shutil.copyfileobj(source, copy)
        yield path


def _open_csv(stream: pa.NativeFile, layout: Layout) -> pyarrow.csv.CSVStreamingReader:
    names = [str(i) for i in range(len(layout.names))]

    def skip_if_empty(row: pyarrow.csv.InvalidRow) -> str:
        return "error" if row.text.replace(layout.separator, "").strip() else "skip"

    return pyarrow.csv.open_csv(
        stream,
        pyarrow.csv.ReadOptions(
            use_threads=False,
            block_size=BLOCK_BYTES,
            skip_rows=layout.header_line,
            column_names=names,
        ),
        pyarrow.csv.ParseOptions(
            delimiter=layout.separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=skip_if_empty,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
