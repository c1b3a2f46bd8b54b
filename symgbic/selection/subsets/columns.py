"""Columns as the user gives them, as numbers or as the levels of a factor."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from symgbic.engine.base import Array, InputError
from symgbic.engine.formulas.parsing import nearest

#: From a row's index to its place, for a message.
type Where = Callable[[int], str]


@dataclass(frozen=True)
class Factor:
    """Row i has the level `levels[codes[i]]`."""

    codes: Array
    levels: list[str]


@dataclass(frozen=True)
class Roles:
    """Which column is what. Without `x`, every column that has no other role is a regressor."""

    y: str
    x: Sequence[str] = ()
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    factors: Sequence[str] = ()
    exposure: str | None = None

    def regressors(self, names: Sequence[str]) -> list[str]:
        given = [self.y] + [self.exposure] * (self.exposure is not None)
        for name in (*given, *self.x, *self.ignore, *self.keep, *self.factors):
            if name not in names:
                raise InputError(f"There is no column {name!r}. {nearest(str(name), names)}")
        if self.y == self.exposure:
            raise InputError(f"{self.y!r} is both the response and the exposure. Correct one.")
        for name in (*self.x, *self.keep):
            if name == self.y:
                raise InputError(f"{name!r} is the response, so it is no regressor. Take it out.")
            if name in self.keep and name in self.ignore:
                raise InputError(f"{name!r} is both kept and ignored. Choose one.")
        wanted = self.x or [name for name in names if name not in given]
        return [name for name in dict.fromkeys([*wanted, *self.keep]) if name not in self.ignore]


def row_number(i: int) -> str:
    return f"row {i + 1}"


def require_rows(holds: Array, name: str, values: Array, where: Where, reason: str) -> None:
    if not holds.all():
        i = int(holds.argmin())
        raise InputError(f"Column {name!r} has {values.item(i)!r} in {where(i)}, {reason}")


def read_column(name: str, values: ArrayLike, factor: bool) -> Array | Factor:
    """A column is numeric if most of its cells are, so that the error names the odd one out."""
    factor = factor or hasattr(getattr(values, "dtype", None), "categories")
    # NumPy would turn the None or NaN in a list of texts into a text.
    cells = np.asarray(values, object if isinstance(values, list | tuple) else None)
    if cells.ndim != 1 or cells.dtype.kind not in "biufUO" or np.ma.is_masked(values):
        raise InputError(f"Column {name!r} must hold one number or text a row. Convert it.")
    fix = "Correct the cell or delete the row."
    if cells.dtype.kind in "biuf":
        require_rows(np.isfinite(cells), name, cells, row_number, f"which is not finite. {fix}")
        if not factor:
            return cells.astype(float)
    levels, codes = np.unique(np.strings.strip(cells.astype(str)), return_inverse=True)
    missing = np.isin(np.strings.lower(levels), ["", "nan", "<na>", "na", "n/a", "nat"])[codes]
    missing |= np.array([cell is None for cell in cells.tolist()], bool)
    require_rows(~missing, name, cells, row_number, f"which marks a missing value. {fix}")
    numbers = np.array([_number(level) for level in levels.tolist()])[codes]
    numeric = np.isfinite(numbers)
    if factor or not numeric.any():
        return Factor(codes, levels.tolist())
    mostly = bool(2 * numeric.sum() >= len(cells))
    kind = "a number" if mostly else "text"
    require_rows(numeric == mostly, name, cells, row_number, f"which is not {kind}. {fix}")
    return numbers


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
