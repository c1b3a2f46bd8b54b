"""Arrow's columns seen from NumPy.

Arrow's own `to_numpy`, and any Python value passed to it as data, import pandas where that is
installed, which would triple the start-up time. These functions share buffers instead.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from symgbic.engine.base import Array

type Cells = pa.StringArray

#: White space, and what pasted text carries unseen: zero-width spaces and marks of direction.
BLANKS = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\u200b\u200e\u200f\u2060\ufeff"


def to_numpy(column: pa.Array) -> Array:
    if column.type == pa.bool_():
        return to_numpy(column.cast(pa.uint8())).view(bool)
    return np.from_dlpack(column)


def to_codes(cells: pa.DictionaryArray) -> Array:
    return to_numpy(cells.indices).astype(np.intp)


def to_mask(keep: Array) -> pa.Array:
    bits = pa.py_buffer(np.packbits(keep, bitorder="little"))
    return pa.Array.from_buffers(pa.bool_(), len(keep), [None, bits])


def to_indices(values: Array) -> pa.Array:
    buffer = pa.py_buffer(values.astype(np.int64))
    return pa.Array.from_buffers(pa.int64(), len(values), [None, buffer])


def to_cells(texts: Sequence[str]) -> Cells:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(
        len(texts), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))
    )


def united(texts: Sequence[Cells]) -> tuple[Cells, list[Array]]:
    """The distinct labels of several chunks, and where each chunk's own stand among them."""
    every = pa.concat_arrays(texts).dictionary_encode()
    return every.dictionary, np.split(to_codes(every), np.cumsum([*map(len, texts)])[:-1])


def distinct_rows(table: Array) -> tuple[Array, Array]:
    """Which rows are the first of their kind, and each row's index among those."""
    rows = np.ascontiguousarray(table)
    keys = pa.Array.from_buffers(pa.binary(rows[0].nbytes), len(rows), [None, pa.py_buffer(rows)])
    codes = to_numpy(keys.dictionary_encode().indices)
    # Arrow numbers the rows in the order in which they first occur.
    return np.diff(np.maximum.accumulate(codes), prepend=-1) > 0, codes


def is_text(column: pa.Array) -> bool:
    return column.type == pa.string() or pa.types.is_dictionary(column.type)


def trimmed(cells: Cells) -> Cells:
    return cells if is_plain(cells) else pc.utf8_trim(cells, BLANKS)


def is_plain(cells: Cells) -> bool:
    """Whether all is ASCII with no space, so that nothing needs trimming or tidying."""
    return bool(characters(cells).view(np.int8).min(initial=127) > ord(" "))


def by_cell(test: Callable[[Cells], Array], cells: pa.Array) -> Array:
    """The test's verdict on each cell. Each of a dictionary's texts is tested once."""
    if not pa.types.is_dictionary(cells.type):
        return test(cells)
    passed = test(cells.dictionary)
    return passed[to_numpy(cells.indices)] if passed.any() else np.zeros(len(cells), bool)


def matching(cells: Cells, pattern: str) -> Array:
    """Which cells hold the regular expression, in either case."""
    return by_cell(
        lambda c: to_numpy(pc.match_substring_regex(c, pattern, ignore_case=True)), cells
    )


def is_empty(cells: pa.Array) -> Array:
    if not is_text(cells):
        return to_numpy(cells.is_null()) if cells.null_count else np.zeros(len(cells), bool)
    return by_cell(lambda text: to_numpy(pc.binary_length(text)) == 0, cells)


def only(cells: pa.Array, keep: Array) -> pa.Array:
    """The cells that are kept. A dictionary loses the labels that no longer occur."""
    cells = cells.filter(to_mask(keep))
    return compacted(cells) if pa.types.is_dictionary(cells.type) else cells


def compacted(cells: pa.DictionaryArray) -> pa.DictionaryArray:
    """With only the labels that occur, in the order in which they first do."""
    used = cells.indices.dictionary_encode()
    labels = cells.dictionary.take(used.dictionary)
    return pa.DictionaryArray.from_arrays(used.indices, labels, safe=False)


def characters(cells: Cells) -> Array:
    """The bytes of all cells. One look at them often spares a search of each cell."""
    _, offsets, text = cells.buffers()
    bounds = np.frombuffer(offsets, np.int32)[cells.offset :]
    return np.frombuffer(text, np.uint8)[bounds[0] : bounds[len(cells)]]


def holds(cells: Cells, character: str) -> bool:
    return bool((characters(cells) == ord(character)).any())
