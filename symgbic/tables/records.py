"""What a caller asks of a table, and what comes back."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symgbic.engine.base import Array
from symgbic.tables.arrow import Cells
from symgbic.tables.table import Table


@dataclass(frozen=True, eq=False)
class Labels:
    """Row i has the label `levels[codes[i]]`. Each chunk has its own distinct levels."""

    codes: Array
    text: Cells

    @cached_property
    def levels(self) -> Array:
        return np.array(self.text.to_pylist(), dtype=str)


@dataclass(frozen=True, eq=False)
class Rows:
    """Data rows of one file, of which `before` came earlier."""

    table: Table
    before: int
    count: int
    #: Their places in the block, if some of its rows were dropped.
    kept: Array | None = None

    def __len__(self) -> int:
        return self.count

    def where(self, i: int) -> str:
        return self.table.where(self.before + int(i if self.kept is None else self.kept[i]) + 1)


@dataclass(frozen=True, eq=False)
class Chunk:
    """One float64 array or `Labels` for each column asked for."""

    values: list[Array | Labels]
    rows: Rows

    def where(self, i: int) -> str:
        """The place of row i, for a message. It rereads the file, so call it only on failure."""
        return self.rows.where(i)
