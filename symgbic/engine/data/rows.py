"""Checks on the user's rows. Each failure names the value and its row."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from symgbic.engine.base import Array, InputError, RowError
from symgbic.engine.data.labels import factorise
from symgbic.engine.data.missing import is_missing, missing_at, refuse_nulls
from symgbic.engine.family.model import KnownQuantity, Model
from symgbic.engine.formulas.parsing import argument_name
from symgbic.engine.parts import COMPLETE

BINARY_WORDS = {
    **dict.fromkeys(("1", "1.0", "y", "yes", "t", "true", "success", "present"), 1),
    **dict.fromkeys(("0", "0.0", "n", "no", "f", "false", "failure", "absent"), 0),
}


def numeric_column(name: str, values: Any, length: int | None = None) -> Array:
    if COMPLETE and hasattr(values, "num_columns"):  # An Arrow table
        for each in values.columns:
            refuse_nulls(name, each)
    refuse_nulls(name, values)
    try:
        column = np.asarray(values) if COMPLETE else np.asarray(values, float)
    except ValueError, TypeError:
        raise InputError(f"{name} is not numbers in rows of one length. Correct it.") from None
    # Integers stay integers, which are faster to count.
    if COMPLETE and column.dtype.kind not in "biuf":
        width = column[0].size if column.ndim > 1 and len(column) else 1
        cells = [_number(name, place // width, cell) for place, cell in enumerate(column.flat)]
        column = np.reshape(cells, column.shape)
    if length is not None and column.shape not in ((), (length,)):
        raise InputError(
            f"There are {length} rows but {name} has shape {column.shape}. Match them."
        )
    return column


def _number(name: str, index: int, cell: Any) -> float:
    try:
        if not isinstance(cell, complex):
            return float(cell)
    except TypeError, ValueError:
        if np.ndim(cell) == 0 and is_missing(cell):
            raise missing_at(name, index) from None
    raise RowError(
        index, f"{name} is {str(cell)!r} at {{where}}, which is not a number. Correct it."
    )


def outcome_column(model: Model, y: ArrayLike) -> Array:
    if COMPLETE and model.binary and np.ndim(y) == 1 and np.asarray(y).dtype.kind in "OUT":
        y = _from_words(model, y)
    column = numeric_column("y", y)
    if column.ndim != 1:
        raise InputError(f"y has shape {column.shape}. Give one value a row.")
    if not len(column):
        raise InputError("There are no rows. Give at least one.")
    return column


def _from_words(model: Model, y: ArrayLike) -> Array:
    """Words such as Y/N or true/false, as 1 and 0."""
    refuse_nulls("y", y)
    levels, codes = factorise(np.asarray(y).astype(str))
    words = [BINARY_WORDS.get(level.strip().lower(), -1) for level in levels.tolist()]
    values = np.array(words, int)[codes]
    if values.min(initial=0) < 0:
        index = int(values.argmin())
        raise RowError(
            index,
            f"y is {str(levels[codes[index]])!r} at {{where}}, which is neither a success nor "
            f"a failure of {model.name}. Write the outcomes as 1/0, Y/N or true/false, or on "
            "the command line name the success with --success.",
        )
    return values


def require(holds: Any, name: str, values: Any, reason: str) -> None:
    """Refuse the first row at which `holds` is false. Rows run along the last axis."""
    if holds.all() if holds.ndim else holds:
        return
    if np.ndim(values) == 0:
        raise InputError(f"{name} is {float(values):.15g}, {reason}")
    cells = values[..., index := int(np.argmin(holds))]
    if COMPLETE and cells.size > 1:
        shown = ", ".join(f"{cell:.15g}" for cell in cells)
        raise RowError(index, f"{name} is ({shown}) at {{where}}, {reason}")
    if math.isnan(value := float(cells.item())):
        raise missing_at(name, index)
    raise RowError(index, f"{name} is {value:.15g} at {{where}}, {reason}")


def checked_known(quantity: KnownQuantity, values: Any, length: int) -> Array:
    name = quantity.name
    if values is None:
        cure = "Give it as a number or a column"
        if COMPLETE:
            cure += (
                f": {argument_name(name)}=... in Python, or --set {name}=... on the command line"
            )
        raise InputError(f"The known quantity {name!r} has no default. {cure}.")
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


def checked_weights(weights: ArrayLike, length: int) -> Array:
    column = numeric_column("The weight", weights, length).astype(float, copy=False)
    whole = (column >= 0) & (column == np.floor(column)) & (column < np.inf)
    require(whole, "The weight", column, "but it counts how often a row occurs. Give 0, 1, 2, ...")
    if not column.any():
        raise InputError("Every weight is 0, so there are no data.")
    return np.broadcast_to(column, length)


def check_support(model: Model, y: Array, known: list[Array]) -> None:
    inside = model.in_support(*y, *known)
    for column in y:
        inside = inside & np.isfinite(column)
        if model.discrete:
            inside &= column == np.floor(column)
    if not inside.all():
        support, index = model.support, inside.argmin()
        for quantity, values in zip(model.known, known, strict=True):
            if quantity.name in model.support:
                support += (
                    f", {quantity.name} = {np.broadcast_to(values, inside.shape)[index]:.15g}"
                )
        cure = "Correct the value or choose another family."
        require(inside, "y", y, f"outside the support of {model.name} ({support}). {cure}")
