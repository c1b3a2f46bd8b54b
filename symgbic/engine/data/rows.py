"""Checks on the user's rows. Each failure names the value and its row."""

import math
from typing import Any

import numpy as np

from symgbic.engine.base import Array, InputError, RowError
from symgbic.engine.data.labels import factorise, is_missing
from symgbic.engine.family.model import KnownQuantity, Model
from symgbic.engine.formulas.parsing import argument_name
from symgbic.engine.parts import COMPLETE

BINARY_WORDS = {
    **dict.fromkeys(("1", "1.0", "y", "yes", "t", "true", "success", "present"), 1),
    **dict.fromkeys(("0", "0.0", "n", "no", "f", "false", "failure", "absent"), 0),
}


def numeric_column(name: str, values: Any, length: int | None = None) -> Array:
    """Numbers as an array. Integers stay integers, which are faster to count."""
    _refuse_nulls(name, values)
    try:
        column = np.asarray(values) if COMPLETE else np.asarray(values, float)
    except ValueError, TypeError:
        raise InputError(f"{name} is not numbers in rows of one length. Correct it.") from None
    if COMPLETE and column.dtype.kind not in "biuf":
        width = column[0].size if column.ndim > 1 and len(column) else 1
        cells = [_number(name, place // width, cell) for place, cell in enumerate(column.flat)]
        column = np.reshape(cells, column.shape)
    if length is not None and column.ndim and column.shape != (length,):
        raise InputError(
            f"There are {length} rows but {name} has shape {column.shape}. "
            "Give one number, or one a row."
        )
    return column


def _refuse_nulls(name: str, values: Any) -> None:
    """NumPy would read whatever lies under a mask, or under an Arrow dictionary's null."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise _missing_cell(name, np.argwhere(np.atleast_1d(np.ma.getmaskarray(values)))[0, 0])
    if hasattr(values, "dictionary_encode") and values.null_count:
        raise _missing_cell(name, np.asarray(values.is_null()).argmax())
    if COMPLETE and hasattr(values, "num_columns"):
        for column in values.columns:
            _refuse_nulls(name, column)


def _missing_cell(name: str, index: Any) -> RowError:
    return RowError(int(index), f"{name} is missing at {{where}}. Fill it in or remove the row.")


def _number(name: str, index: int, cell: Any) -> float:
    try:
        if not isinstance(cell, complex):
            return float(cell)
    except TypeError, ValueError:
        if np.ndim(cell) == 0 and is_missing(cell):
            raise _missing_cell(name, index) from None
    raise RowError(
        index, f"{name} is {str(cell)!r} at {{where}}, which is not a number. Correct it."
    )


def outcome_column(model: Model, y: Any) -> Array:
    """y as numbers. For a family on {0, 1}, words such as Y/N or true/false stand for them."""
    if (
        COMPLETE
        and model.binary
        and np.ndim(y) == 1
        and len(y)
        and np.asarray(y).dtype.kind in "OUT"
    ):
        _refuse_nulls("y", y)
        levels, codes = factorise(np.asarray(y).astype(str))
        words = [BINARY_WORDS.get(level.strip().lower(), -1) for level in levels.tolist()]
        values = np.array(words)[codes]
        if values.min() < 0:
            index = int(values.argmin())
            raise RowError(
                index,
                f"y is {str(levels[codes[index]])!r} at {{where}}, which is neither a success nor "
                f"a failure of {model.name}. Write the outcomes as 1/0, Y/N or true/false, or on "
                "the command line name the success with --success.",
            )
        return values
    column = numeric_column("y", y)
    if column.ndim != 1:
        raise InputError(f"y has shape {column.shape}. Give one value a row.")
    if not len(column):
        raise InputError("There are no rows. Give at least one.")
    return column


def require(holds: Any, name: str, values: Any, reason: str) -> None:
    """Refuse the first row at which `holds` is false."""
    if holds.all() if holds.ndim else holds:
        return
    if np.ndim(values) == 0:
        raise InputError(f"{name} is {float(values):.15g}, {reason}")
    index = int(np.argmin(holds))
    value = float(values[index])
    if math.isnan(value):
        raise RowError(
            index, f"{name} is missing (NaN) at {{where}}. Fill it in or remove the row."
        )
    raise RowError(index, f"{name} is {value:.15g} at {{where}}, {reason}")


def checked_known(quantity: KnownQuantity, values: Any, length: int) -> Array:
    name = quantity.name
    if values is None:
        raise InputError(
            f"The known quantity {name!r} has no default. Give it as a number or a column: "
            f"{argument_name(name)}=... in Python, or --set {name}=... on the command line."
        )
    column = numeric_column(name, values, length).astype(float, copy=False)[()]
    require(np.isfinite(column), name, column, "but must be finite.")
    if quantity.integer:
        require(column == np.floor(column), name, column, "but must be a whole number.")
    if quantity.admits is not None:
        require(quantity.admits(column), name, column, f"but must satisfy {quantity.domain}.")
    if quantity.fixed is not None:
        require(
            column == quantity.fixed,
            name,
            column,
            f"but A holds it, so this module serves only {name} = {quantity.fixed:g}. "
            f"Generate one with --set {name}=NUMBER.",
        )
    return column


def checked_weights(weights: Any, length: int) -> Array:
    column = numeric_column("The weight", weights, length).astype(float, copy=False)
    whole = (column >= 0) & (column == np.floor(column)) & (column < np.inf)
    require(whole, "The weight", column, "but it counts how often a row occurs. Give 0, 1, 2, ...")
    if not column.any():
        raise InputError("Every weight is 0, so there are no data.")
    return np.broadcast_to(column, length)


def require_row(holds: Array, y: Array, reason: str) -> None:
    """`require` for an observation, which has a line of `y` for each coordinate."""
    if not COMPLETE or len(y) == 1:
        require(holds, "y", y[0], reason)
    elif not holds.all():
        index = int(np.argmin(holds))
        shown = ", ".join(f"{value:.15g}" for value in y[:, index])
        raise RowError(index, f"y is ({shown}) at {{where}}, {reason}")


def check_support(model: Model, y: Array, known: list[Array]) -> None:
    inside = model.in_support(*y, *known)
    for column in y:
        inside = inside & np.isfinite(column)
        if model.discrete:
            inside &= column == np.floor(column)
    if not inside.all():
        index = int(np.argmin(inside))
        given = "".join(
            f", {quantity.name} = {float(values if np.ndim(values) == 0 else values[index]):.15g}"
            for quantity, values in zip(model.known, known, strict=True)
            if quantity.name in model.support
        )
        require_row(
            inside,
            y,
            f"outside the support of {model.name} ({model.support}{given}). "
            "Correct the value or choose another family.",
        )
