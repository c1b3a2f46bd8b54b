"""Arrow's columns seen from NumPy.

Arrow's own `to_numpy`, and any Python value passed to it as data, import pandas where that is
installed, which would triple the start-up time. These functions share buffers instead.
"""

from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from symgbic.runtime.base import Array

Cells: TypeAlias = pa.StringArray


def to_numpy(column: pa.Array) -> Array:
    if column.type == pa.bool_():
        return to_numpy(column.cast(pa.uint8())).view(bool)
    return np.from_dlpack(column)


def to_mask(keep: Array) -> pa.Array:
    bits = pa.py_buffer(np.packbits(keep, bitorder="little"))
    return pa.Array.from_buffers(pa.bool_(), len(keep), [None, bits])


def matching(cells: Cells, pattern: str) -> Array:
    """Which cells hold the regular expression, in either case."""
    return to_numpy(pc.match_substring_regex(cells, pattern, ignore_case=True))


def is_empty(cells: Cells) -> Array:
    return to_numpy(pc.binary_length(cells)) == 0


def characters(cells: Cells) -> Array:
    """The bytes of all cells. One look at them often spares a search of each cell."""
    _, offsets, text = cells.buffers()
    bounds = np.frombuffer(offsets, np.int32)[cells.offset :]
    return np.frombuffer(text, np.uint8)[bounds[0] : bounds[len(cells)]]


def holds(cells: Cells, character: str) -> bool:
    return bool((characters(cells) == ord(character)).any())
