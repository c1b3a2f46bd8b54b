"""Whole columns, for a method that needs all the rows at once."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from symgbic.engine.base import Array
from symgbic.tables.arrow import united
from symgbic.tables.reading import Column, Labels, ReadOptions, read_chunks
from symgbic.tables.records import crossed


def read_grouped(
    paths: Sequence[Path], group: Sequence[str], names: Sequence[str], options: ReadOptions
) -> tuple[Array, list[Array]]:
    """A code for each row's group, and the numeric columns."""
    wanted = [Column(name, "label") for name in group] + [Column(name, "number") for name in names]
    columns: list[Any] = read_whole(paths, wanted, options)[0]
    return crossed(columns[: len(group)]).codes, columns[len(group) :]


def read_whole(
    paths: Sequence[Path], columns: Sequence[Column], options: ReadOptions
) -> tuple[list[Array | Labels], Callable[[int], str]]:
    """The columns, and a function that gives a row's place in its file."""
    chunks = list(read_chunks(paths, columns, options))
    starts = np.cumsum([0, *(len(chunk.rows) for chunk in chunks)])

    def where(row: int) -> str:
        place = int(np.searchsorted(starts, row, "right")) - 1
        return chunks[place].where(row - starts[place])

    return [*map(_joined, zip(*(chunk.values for chunk in chunks), strict=True))], where


def _joined(parts: Sequence[Any]) -> Array | Labels:
    if not isinstance(parts[0], Labels):
        return np.concatenate(parts)
    text, places = united([part.text for part in parts])
    return Labels(np.concatenate([x[p.codes] for p, x in zip(parts, places, strict=True)]), text)
