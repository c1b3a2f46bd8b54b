"""Missing values, however a library marks them."""

import operator
from typing import Any

import numpy as np

from symgbic.engine.base import RowError


def missing_at(name: str, index: int) -> RowError:
    return RowError(index, f"{name} is missing at {{where}}. Fill it in or remove the row.")


def refuse_missing(name: str, missing: Any) -> None:
    """`missing` has a truth value for each row, or for each of its cells."""
    if np.any(missing := np.atleast_1d(missing)):
        raise missing_at(name, int(np.argwhere(missing)[0, 0]))


def refuse_nulls(name: str, values: Any) -> None:
    """NumPy would read whatever lies under a mask, or under an Arrow dictionary's null."""
    if isinstance(values, np.ma.MaskedArray):
        refuse_missing(name, values.mask)
    if hasattr(values, "dictionary_encode") and values.null_count:
        refuse_missing(name, values.is_null())


def is_missing(label: object) -> bool:
    if isinstance(label, tuple):
        return any(map(is_missing, label))
    # pandas' NA compares to neither True nor False.
    same = operator.eq(label, label)
    return label is None or not (isinstance(same, bool | np.bool_) and same)
