"""Whole columns, for a method that needs all the rows at once."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from symgbic.runtime.base import Array
from symgbic.tables.reading import Column, ReadOptions, read_chunks


def read_grouped(
    paths: Sequence[Path], group: str, names: Sequence[str], options: ReadOptions
) -> tuple[Array, list[Array]]:
    """A code for each row's group, and the numeric columns."""
    columns = [Column(group, "label"), *(Column(name, "number") for name in names)]
    codes: dict[str, int] = {}
    parts = []
    for chunk in read_chunks(paths, columns, options):
        labels: Any = chunk.values[0]
        known = np.array([codes.setdefault(level, len(codes)) for level in labels.levels.tolist()])
        parts.append([known[labels.codes], *chunk.values[1:]])
    groups, *numbers = map(np.concatenate, zip(*parts, strict=True))
    return groups, numbers
