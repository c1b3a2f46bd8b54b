"""Each variable's number of ones under each treatment, from arrays or from files."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from symgbic.engine.base import Array, InputError
from symgbic.engine.data.labels import factorise, label_column
from symgbic.engine.data.rows import BINARY_WORDS
from symgbic.tables.frames import named_columns, require_distinct

MAX_VARIABLES = 50_000


@dataclass(frozen=True)
class Counts:
    """`ones[i, k]` of the `sizes[i]` rows under treatment i have variable k equal to 1."""

    names: tuple[str, ...]
    treatments: tuple[str, ...]
    sizes: Array
    ones: Array


class Tally:
    """Adds up rows, a chunk at a time."""

    def __init__(self, names: Sequence[str]) -> None:
        if not names:
            raise InputError("There are no variables to screen. Give at least one binary column.")
        if len(names) > MAX_VARIABLES:
            raise InputError(
                f"There are {len(names):,} variables, and the limit is {MAX_VARIABLES:,}. "
                "Screen them in parts."
            )
        require_distinct(names)
        self._names = tuple(names)
        #: For each treatment, its number of rows and then each variable's ones.
        self._totals: dict[object, Array] = {}

    def add(
        self, levels: Array, codes: Array, columns: Iterable[ArrayLike], where: Callable[[int], str]
    ) -> None:
        sizes = np.bincount(codes, minlength=len(levels))
        present = np.flatnonzero(sizes)
        labels = levels[present].tolist()
        if len(found := list(dict.fromkeys([*self._totals, *labels]))) > 2:
            raise InputError(
                f"There are more than two treatments: {', '.join(map(repr, found[:5]))}"
                f"{', ...' * (len(found) > 5)}. Keep the rows of two, or merge some."
            )
        ones = [
            np.bincount(codes, _binary(name, column, len(codes), where), len(levels))
            for name, column in zip(self._names, columns, strict=True)
        ]
        for label, total in zip(labels, np.array([sizes, *ones], np.int64).T[present], strict=True):
            self._totals[label] = self._totals.get(label, 0) + total

    def counts(self) -> Counts:
        if len(self._totals) < 2:
            raise InputError("The rows hold fewer than two treatments. Give rows of two.")
        labels = sorted(self._totals, key=str)
        if str(labels[0]) == str(labels[1]):
            raise InputError(f"The treatments {labels} print alike. Give labels of one type.")
        totals = np.array([self._totals[label] for label in labels])
        return Counts(self._names, tuple(map(str, labels)), totals[:, 0], totals[:, 1:])


def count_arrays(y: object, group: ArrayLike, names: Sequence[str] | None) -> Counts:
    """`y` is a data frame, a mapping of columns, or a matrix with a column for each variable."""
    if (pairs := named_columns(y)) is None:
        matrix = y if isinstance(y, np.ndarray) else np.array(y, object)
        if matrix.ndim != 2:
            raise InputError(f"y has shape {matrix.shape}. Give a column for each variable.")
        pairs = [(f"y{k}", column) for k, column in enumerate(matrix.T, 1)]
    own, columns = [name for name, _ in pairs], [column for _, column in pairs]
    if names is not None and len(names) != len(own):
        raise InputError(f"There are {len(own)} variables but {len(names)} names. Give one each.")
    tally = Tally([str(name) for name in (own if names is None else names)])
    if len(labels := label_column(group)):
        tally.add(*factorise(labels), columns, lambda i: f"row {i + 1} (index {i})")
    return tally.counts()


def _binary(name: str, column: ArrayLike, length: int, where: Callable[[int], str]) -> Array:
    values = np.asarray(column)
    if values.shape != (length,):
        raise InputError(
            f"Variable {name!r} has shape {values.shape}, but there are {length} treatment labels. "
            "Give one value and one label a row."
        )
    if np.ma.is_masked(column):
        values = np.where(np.ma.getmask(column), "masked", values.astype(str))
    if values.dtype.kind in "biuf":
        numbers, bad = values, (values != 0) & (values != 1)
    else:
        levels, codes = factorise(values.astype(str))
        words = [level.strip().lower() for level in levels.tolist()]
        numbers = np.array([BINARY_WORDS.get(word, -1) for word in words])[codes]
        bad = numbers < 0
    if bad.any():
        i = int(bad.argmax())
        cell = str(values[i]).removesuffix(".0")[:80]
        raise InputError(
            f"Variable {name!r} has {cell!r} in {where(i)}, which is not binary. "
            "Write it as 1/0, Y/N or true/false, or leave the variable out (--ignore)."
        )
    return numbers
