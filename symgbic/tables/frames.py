"""The columns of a data frame, whichever library made it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from numpy.typing import ArrayLike

from symgbic.engine.base import InputError


def named_columns(data: Any) -> list[tuple[str, ArrayLike]] | None:
    """Those of a mapping, a pandas or Polars frame or an Arrow table, and None for anything else.

    They are pairs, because a frame may hold one name twice.
    """
    pairs: Iterable[tuple[object, ArrayLike]]
    if hasattr(type(data), "column_names"):  # An Arrow table's `columns` are its data.
        pairs = zip(data.column_names, data.columns, strict=True)
    elif isinstance(data, Mapping) or (hasattr(data, "columns") and hasattr(data, "items")):
        pairs = data.items()
    elif hasattr(data, "columns") and hasattr(data, "shape"):  # A lazy frame has no shape.
        pairs = ((name, data[name]) for name in data.columns)
    else:
        return None
    return [(str(name), column) for name, column in pairs]


def require_distinct(names: Iterable[str]) -> None:
    if twice := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"The variable {twice[0]!r} is named more than once. Give each once.")
