"""Read the columns of a selection from data files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from symgbic.engine.base import Array
from symgbic.selection.subsets.columns import Factor, Roles, Where
from symgbic.tables.reading import Column, Labels, ReadOptions, find_table
from symgbic.tables.whole import read_whole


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
    columns, where = read_whole(paths, list(wanted.values()), options)
    return dict(zip(wanted, map(_sorted_levels, columns), strict=True)), roles, where


def _sorted_levels(column: Array | Labels) -> Array | Factor:
    if not isinstance(column, Labels):
        return column
    levels, places = np.unique(column.levels, return_inverse=True)
    return Factor(places[column.codes], levels.tolist())
