"""The terms that --terms names, and their columns as a pass over the data meets them."""

import itertools
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np

from symgbic.engine.base import Array, InputError
from symgbic.engine.formulas.parsing import argument_name
from symgbic.engine.terms.design import MOST_COEFFICIENTS
from symgbic.tables.arrow import distinct_rows
from symgbic.tables.records import Chunk, Labels
from symgbic.tables.table import Table

#: Up to this many rows stay apart, so that each has an estimate under its own number.
_MOST_APART = 5000
_TOKEN = re.compile(r"\s*`([^`]*)`\s*|([+*:])|([^+*:`]+)")
_GRAMMAR = (
    "Join columns' names with +, * and :, as in 'a*b + x', and put a name that holds such a sign "
    "in backquotes."
)


class TooManyRows(InputError):
    """There are more distinct rows than the caller would keep."""


def parse_terms(text: str, table: Table) -> list[tuple[str, ...]]:
    """Each term's columns as the header spells them, with main effects first."""
    tokens = [*_TOKEN.finditer(text)]
    names, signs = tokens[::2], [token[2] for token in tokens[1::2]]
    if (
        sum(len(token[0]) for token in tokens) < len(text)
        or len(names) == len(signs)
        or not all(signs)
        or not all((token[1] or token[3] or "").strip() for token in names)
    ):
        raise InputError(f"--terms {text!r} cannot be read. {_GRAMMAR}")
    sums: list[list[list[str]]] = []
    for sign, token in zip(["+", *signs], names, strict=True):
        name = (token[1] or token[3]).strip()
        if token[3] and not table.matches(name) and re.search(r"[~()|^/-]|^\d+$", name):
            raise InputError(f"--terms has {name!r}, which is no column's name. {_GRAMMAR}")
        if sign == "+":
            sums.append([])
        if sign != ":":
            sums[-1].append([])
        sums[-1][-1].append(table.names[table.position(name)])
    found: dict[frozenset[str], tuple[str, ...]] = {}
    for product in sums:
        parts = dict.fromkeys(map(tuple, product))
        for size in range(1, len(parts) + 1):
            for chosen in itertools.combinations(parts, size):
                term = tuple(dict.fromkeys(itertools.chain(*chosen)))
                found.setdefault(frozenset(term), term)
                if len(found) > MOST_COEFFICIENTS or len(parts) > MOST_COEFFICIENTS.bit_length():
                    raise InputError(
                        f"The terms have more than {MOST_COEFFICIENTS} coefficients, which is the "
                        "limit. Leave out some interactions."
                    )
    return sorted(found.values(), key=len)


class Collector(ABC):
    """Takes the terms' columns a chunk at a time. A row of weight 0 is not in the data."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        #: For each factor, the number that stands for each of its levels.
        self._levels: dict[str, dict[str, int]] = {}

    @abstractmethod
    def add(
        self, y: Array, group: Labels | None, given: Mapping[str, Any], own: list[Any], chunk: Chunk
    ) -> None:
        """`given` has the keywords that `summarize` accepted, and `own` the terms' columns."""

    def _numbers(self, own: list[Array | Labels], kept: Array) -> list[Array]:
        return [self._coded(name, x, kept) for name, x in zip(self.names, own, strict=True)]

    def _coded(self, name: str, column: Array | Labels, kept: Array) -> Array:
        if not isinstance(column, Labels):
            return column[kept]
        levels, codes = self._levels.setdefault(name, {}), column.codes[kept]
        used, numbers = np.flatnonzero(np.bincount(codes)), np.zeros(len(column.text))
        numbers[used] = [levels.setdefault(x, len(levels)) for x in column.levels[used].tolist()]
        if len(levels) > MOST_COEFFICIENTS + 1:
            raise InputError(
                f"The factor {name} has more than {MOST_COEFFICIENTS} coefficients, which is the "
                "limit. Merge some of its levels, or take it out of --terms and give it as --group."
            )
        return numbers[codes]

    def _decoded(self, name: str, numbers: Array) -> Array:
        if name not in self._levels:
            return numbers
        return np.array([*self._levels[name]])[numbers.astype(int)]


class GroupValues(Collector):
    """The one value that each group has in each column."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__(names)
        self._places: dict[str, int] = {}
        self._values = np.empty((len(names), 0))

    def add(
        self, y: Array, group: Labels | None, given: Mapping[str, Any], own: list[Any], chunk: Chunk
    ) -> None:
        assert group is not None
        kept, known = np.flatnonzero(_weights(given, len(y))), len(self._places)
        values = np.array(self._numbers(own, kept))
        used, first, codes = np.unique(group.codes[kept], return_index=True, return_inverse=True)
        labels = group.levels[used].tolist()
        places = np.array([self._places.setdefault(x, len(self._places)) for x in labels])
        self._values = np.hstack([self._values, values[:, first[places >= known]]])
        if (differs := values != self._values[:, places[codes]]).any():
            i = int(differs.any(0).argmax())
            name = self.names[j := int(differs[:, i].argmax())]
            a, b = self._decoded(name, np.array([self._values[j, places[codes[i]]], values[j, i]]))
            raise InputError(
                f"The term {name} varies within the group {labels[codes[i]]!r}: it is "
                f"{a.item()!r}, and then {b.item()!r} in {chunk.where(kept[i])}. A term must be "
                f"constant in each group. Add {name} to --group, or leave out --group."
            )

    def columns(self, labels: Array) -> dict[str, Array]:
        values = self._values[:, [self._places[label] for label in labels.tolist()]]
        return {x: self._decoded(x, line) for x, line in zip(self.names, values, strict=True)}


class RowValues(Collector):
    """Each row as a group. With many rows, equal ones are kept as one with a count.

    Where no terms are read, the one name is for the rows' labels.
    """

    def __init__(self, module: ModuleType, names: Sequence[str], most: float = np.inf) -> None:
        super().__init__(names)
        self._module, self._most, self._rows = module, most, 0
        #: A line for each row: its number, its count, y, any known quantities, and the terms.
        self._parts: list[Array] = []
        self._given: dict[str, Any] = {}
        self._varying: list[str] = []

    def add(
        self, y: Array, group: Labels | None, given: Mapping[str, Any], own: list[Any], chunk: Chunk
    ) -> None:
        kept = np.flatnonzero(weights := _weights(given, len(y)))
        self._given = {name: x for name, x in given.items() if name != "weights"}
        self._varying = [name for name, x in self._given.items() if np.ndim(x)]
        columns = [weights[kept], y[kept], *(given[name][kept] for name in self._varying)]
        terms = self._numbers(own if own or group is None else [group], kept)
        self._parts.append(np.column_stack([self._rows + kept + 1, *columns, *terms]))
        self._rows += len(y)
        if sum(map(len, self._parts)) >= 2 * len(self._parts[0]) or len(self._parts) == 1:
            self._settle()

    @property
    def _has_unknowns(self) -> bool:
        known = self._module.MODEL.known
        return any(q.prior and argument_name(q.name) not in self._given for q in known)

    def _settle(self) -> None:
        table = np.vstack(self._parts).astype(float)
        if self._rows > min(_MOST_APART, self._most) and not self._has_unknowns:
            first, codes = distinct_rows(table[:, 2:])
            table, counts = table[first], np.bincount(codes, table[:, 1])
            table[:, 1] = counts
        if len(table) > self._most:
            raise TooManyRows(f"There are more than {self._most:,} distinct rows.")
        self._parts = [table]

    def result(self) -> tuple[Any, dict[str, Array]]:
        """The summary, and the columns in its order."""
        self._settle()
        number, counts, *lines = self._parts[0].T
        lines, terms = lines[: -len(self.names)], lines[-len(self.names) :]
        width = len(lines) - len(self._varying)
        y = lines[0] if width == 1 else np.array(lines[:width]).T
        given = self._given | dict(zip(self._varying, lines[width:], strict=True))
        labels, weights = number.astype(int), None if (counts == 1).all() else counts
        group = labels if self._has_unknowns else None
        groups = self._module.summarize(y, group, weights=weights, **given)
        columns = {x: self._decoded(x, line) for x, line in zip(self.names, terms, strict=True)}
        return replace(groups, labels=labels), columns


def _weights(given: Mapping[str, Any], rows: int) -> Array:
    return np.ones(rows) if given.get("weights") is None else given["weights"]
