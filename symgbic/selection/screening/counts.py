"""Each variable's number of ones under each treatment, from arrays or from files."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from symgbic import cache
from symgbic.engine.base import Array, InputError
from symgbic.engine.data.labels import factorise, label_column
from symgbic.source import Source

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
        name, times = Counter(names).most_common(1)[0]
        if times > 1:
            raise InputError(f"The variable {name!r} is named more than once. Give each once.")
        self._names = tuple(names)
        #: For each treatment, its number of rows and then each variable's ones.
        self._totals: dict[Any, Array] = {}

    def add(
        self, levels: Array, codes: Array, columns: Iterable[Any], where: Callable[[int], str]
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


def count_arrays(y: Any, group: Any, names: Sequence[str] | None) -> Counts:
    """`y` is a data frame, a mapping of columns, or a matrix with a column for each variable."""
    if hasattr(y, "items") and getattr(y, "ndim", 2) == 2:
        own, columns = [name for name, _ in y.items()], [column for _, column in y.items()]
    else:
        matrix = y if isinstance(y, np.ndarray) else np.array(y, object)
        if matrix.ndim != 2:
            raise InputError(f"y has shape {matrix.shape}. Give a column for each variable.")
        own, columns = [f"y{k + 1}" for k in range(matrix.shape[1])], list(matrix.T)
    if names is not None and len(names) != len(own):
        raise InputError(f"There are {len(own)} variables but {len(names)} names. Give one each.")
    tally = Tally([str(name) for name in (own if names is None else names)])
    if len(labels := label_column(group)):
        tally.add(*factorise(labels), columns, lambda i: f"row {i + 1} (index {i})")
    return tally.counts()


def _binary(name: str, column: Any, length: int, where: Callable[[int], str]) -> Array:
    values = np.asarray(column)
    if values.shape != (length,):
        raise InputError(
            f"Variable {name!r} has shape {values.shape}, but there are {length} treatment labels. "
            "Give one value and one label a row."
        )
    if np.ma.is_masked(column):
        values = np.where(column.mask, "masked", values.astype(str))
    if values.dtype.kind in "biuf":
        numbers, bad = values, (values != 0) & (values != 1)
    else:
        levels, codes = factorise(values.astype(str))
        numbers = np.array([_outcome(level) for level in levels.tolist()])[codes]
        bad = numbers < 0
    if bad.any():
        i = int(bad.argmax())
        cell = str(values[i]).removesuffix(".0")[:80]
        raise InputError(
            f"Variable {name!r} has {cell!r} in {where(i)}, which is not binary. "
            "Write it as 1/0, Y/N or true/false, or leave the variable out (--ignore)."
        )
    return numbers


@functools.lru_cache(256)
def _outcome(word: str) -> int:
    """1 or 0 as the Bernoulli family reads the word, or else −1."""
    module = cache.load(Source.of("bernoulli"))
    try:
        return int(module.outcome_column(module.MODEL, [word.removesuffix(".0")])[0])
    except module.RowError:
        return -1
