"""Read the columns of a selection from data files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from symgbic.engine.base import Array, InputError
from symgbic.selection.subsets.columns import Factor, Roles, Where
from symgbic.tables.reading import Column, Labels, ReadOptions, find_table, read_chunks


def read_files(
    paths: Sequence[Path], roles: Roles, options: ReadOptions
) -> tuple[dict[str, Array | Factor], Roles, Where]:
    """The columns, the roles as the header spells them, and the place of each row."""
    layout = find_table(paths[0], [roles.y, *roles.x], options)

    def spelt(*names: str) -> list[str]:
        return [layout.names[layout.position(name)] for name in names]

    exposure = [] if roles.exposure is None else spelt(roles.exposure)
    lists = (spelt(*names) for names in (roles.x, roles.ignore, roles.keep, roles.factors))
    x, ignore, keep, factors = lists
    roles = Roles(spelt(roles.y)[0], x, ignore, keep, factors, *exposure)
    names = [roles.y, *roles.regressors([name for name in layout.names if name])]
    wanted = {name: Column(name, "label" if name in factors else "outcome") for name in names}
    wanted |= {name: Column(name, "number") for name in exposure}
    chunks = list(read_chunks(paths, list(wanted.values()), options))

    def where(i: int) -> str:
        for chunk in chunks:
            if i < len(chunk.rows):
                break
            i -= len(chunk.rows)
        return chunk.where(i)

    if not chunks:
        raise InputError(f"{paths[0]} has a header but no data. Add rows below the header.")
    columns = {name: _joined([c.values[j] for c in chunks]) for j, name in enumerate(wanted)}
    return columns, roles, where


def _joined(parts: list[Any]) -> Array | Factor:
    if not isinstance(parts[0], Labels):
        return np.concatenate(parts)
    levels = np.unique(np.concatenate([part.levels for part in parts]))
    codes = [np.searchsorted(levels, part.levels)[part.codes] for part in parts]
    return Factor(np.concatenate(codes), levels.tolist())
