"""Warn of what is probably a slip, but cannot be refused because good data may look the same."""

import unicodedata
import warnings
from collections.abc import Sequence, Sized

import numpy as np

from symgbic.tables.records import Chunk, Labels
from symgbic.tables.table import Column

#: More labels than this were not typed by hand.
MAX_TYPED_LABELS = 1000
#: A sum of fewer terms is often met by chance.
MIN_TERMS = 4


def may_be_typed(labels: Labels, seen: Sized) -> bool:
    return max(len(seen), len(labels.text)) <= MAX_TYPED_LABELS


class Spellings:
    """Labels such as North and north, which may be one group, or two as the genotypes Aa and aa."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = columns
        self._seen: dict[int, dict[str, str]] = {i: {} for i in range(len(columns))}

    def check(self, chunk: Chunk) -> None:
        for i, seen in list(self._seen.items()):
            labels = chunk.values[i]
            if not isinstance(labels, Labels) or not may_be_typed(labels, seen):
                del self._seen[i]
                continue
            for code, label in enumerate(labels.text.to_pylist()):
                folded = unicodedata.normalize("NFKC", label).casefold().rstrip(".").strip('"')
                if (first := seen.setdefault(folded, label)) != label:
                    place = chunk.where(labels.first_row(code))
                    warnings.warn(
                        f"Column {self._columns[i].name!r} has {first!r}, and {label!r} in "
                        f"{place}. They count as two labels. If they are one, spell them alike.",
                        stacklevel=1,
                    )
                    del self._seen[i]
                    break


class ColumnSums:
    """A file's last row that adds up the rest is a row of totals, whatever it is called."""

    def __init__(self) -> None:
        self._sums, self._terms = np.zeros(1), np.zeros(1, int)
        self._last: Chunk | None = None

    def add(self, chunk: Chunk) -> None:
        numbers = [values for values in chunk.values if not isinstance(values, Labels)]
        with np.errstate(all="ignore"):
            self._sums = self._sums + [values.sum() for values in numbers]
        if (self._terms <= MIN_TERMS).all():
            self._terms = self._terms + [np.count_nonzero(values) for values in numbers]
        self._last = chunk

    def check(self) -> None:
        if self._last is None or not (self._terms > MIN_TERMS).any():
            return
        last = [values[-1] for values in self._last.values if not isinstance(values, Labels)]
        # A printed total is rounded.
        if np.allclose(self._sums / 2, last, rtol=1e-4, atol=0):
            warnings.warn(
                f"The numbers in {self._last.where(len(self._last.rows) - 1)} are the sums of "
                "those above. It counts as data. If it is a row of totals, delete it.",
                stacklevel=1,
            )
