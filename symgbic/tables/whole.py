"""Whole columns, for a method that needs all the rows at once."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from symgbic.engine.base import Array
from symgbic.tables.reading import Column, Labels, ReadOptions, read_chunks
from symgbic.tables.records import crossed


def read_grouped(
    paths: Sequence[Path], group: Sequence[str], names: Sequence[str], options: ReadOptions
) -> tuple[Array, list[Array]]:
    """A code for each row's group, and the numeric columns."""
    columns = [Column(name, "label") for name in group] + [Column(name, "number") for name in names]
    codes: dict[str, int] = {}
    parts = []
    for chunk in read_chunks(paths, columns, options):
        factors: list[Any] = chunk.values[: len(group)]
        labels = crossed(factors)
        known = np.array([codes.setdefault(level, len(codes)) for level in labels.levels.tolist()])
        parts.append([known[labels.codes], *chunk.values[len(group) :]])
    groups, *numbers = map(np.concatenate, zip(*parts, strict=True))
    return groups, numbers


def read_whole(
    paths: Sequence[Path], columns: Sequence[Column], options: ReadOptions
) -> tuple[list[Array], Callable[[int], str]]:
    """The columns, with labels spelt out, and a function that gives a row's place in its file."""
    chunks = list(read_chunks(paths, columns, options))
    parts = [[x.levels[x.codes] if isinstance(x, Labels) else x for x in c.values] for c in chunks]
    starts = np.cumsum([0, *(len(chunk.rows) for chunk in chunks)])

    def where(row: int) -> str:
        place = int(np.searchsorted(starts, row, "right")) - 1
        return chunks[place].where(row - starts[place])

    return [np.concatenate(column) for column in zip(*parts, strict=True)], where
