"""What comes back from reading a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symgbic.engine.base import Array
from symgbic.tables.arrow import Cells, to_cells, to_codes, to_indices
from symgbic.tables.table import Table


@dataclass(frozen=True, eq=False)
class Labels:
    """Row i has the label `levels[codes[i]]`. Each chunk has its own distinct levels."""

    codes: Array
    text: Cells

    @cached_property
    def levels(self) -> Array:
        return np.array(self.text.to_pylist(), dtype=str)

    def respelt(self, text: Cells) -> Labels:
        """With a new text for each level. Levels that are now spelt alike become one."""
        distinct = text.dictionary_encode()
        return Labels(to_codes(distinct)[self.codes], distinct.dictionary)

    def first_row(self, code: int) -> int:
        return int(np.argmax(self.codes == code))


def spelt_out(column: Array | Labels) -> Array:
    """Each row's number or label."""
    return column.levels[column.codes] if isinstance(column, Labels) else column


def crossed(factors: Sequence[Labels]) -> Labels:
    """Labels such as VC:0.5, for the combinations that occur, in the order of their first rows."""
    if len(factors) == 1:
        return factors[0]
    codes, names = factors[0].codes, _parts(factors[0])
    for factor in factors[1:]:
        parts = _parts(factor)
        pairs = to_indices(codes * len(parts) + factor.codes).dictionary_encode()
        codes = to_codes(pairs)
        used = (divmod(pair, len(parts)) for pair in pairs.dictionary.to_pylist())
        names = [f"{names[i]}:{parts[j]}" for i, j in used]
    return Labels(codes, to_cells(names))


def _parts(factor: Labels) -> list[str]:
    """Quotes keep a:b with c apart from a with b:c."""
    return [
        '"' + label.replace('"', '""') + '"' if ":" in label or '"' in label else label
        for label in factor.text.to_pylist()
    ]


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
