"""Results whose fields are computed when first read, and may not exist."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property, wraps
from typing import Any, ClassVar

import numpy as np

from symgbic.engine.base import Array, Undefined


class Result:
    """A field that does not exist for the data is None, and `notes` says why."""

    FIELDS: ClassVar[tuple[str, ...]]

    @cached_property
    def reasons(self) -> dict[str, str]:
        """For each such field that has been read, a clause that could follow "because"."""
        return {}

    @property
    def notes(self) -> dict[str, str]:
        absent = (name for name in self.FIELDS if getattr(self, name) is None)
        return {name: f"None, because {self.reasons[name]}." for name in absent}


def computed[T](compute: Callable[[Any], T]) -> cached_property[T]:
    """A field that is kept. Overflow far out in a tail is expected, so NumPy must not warn."""
    return cached_property(np.errstate(all="ignore")(compute))


def optional[T](compute: Callable[[Any], T]) -> cached_property[T | None]:
    """The same, but None where `compute` finds it undefined."""

    @wraps(compute)
    def attempt(result: Result) -> T | None:
        try:
            return compute(result)
        except Undefined as reason:
            result.reasons[compute.__name__] = str(reason)
        return None

    return computed(attempt)


def records_of(table: Mapping[str, Array]) -> list[dict[str, Any]]:
    """A table by column as a record for each row, ready for JSON."""
    columns = (
        [None if isinstance(x, float) and not math.isfinite(x) else x for x in column.tolist()]
        for column in table.values()
    )
    return [dict(zip(table, row, strict=True)) for row in zip(*columns, strict=True)]


def without_overflow(value: object) -> Any:
    """None for each number that is beyond floating point, as α may be in y's own unit."""
    if isinstance(value, list):
        return [*map(without_overflow, value)]
    if isinstance(value, dict):
        return {name: without_overflow(each) for name, each in value.items()}
    return None if isinstance(value, float) and not np.isfinite(value) else value
