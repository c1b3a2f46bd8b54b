"""From each term's columns to its coded matrix, whatever the order of levels and terms."""

import math
from collections.abc import Mapping, Sized
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from symgbic.engine.base import Array, InputError, RowError
from symgbic.engine.data.groups import Groups
from symgbic.engine.data.labels import code_labels, without_unused
from symgbic.engine.data.rows import numeric_column, require

MOST_COEFFICIENTS = 100
#: A covariate that varies by less than this share of its size is constant but for rounding.
_CONSTANT = 1e-13
#: Sums that decide an order are first rounded to so many digits, so that noise decides nothing.
_ORDER_DIGITS = 9


@dataclass(frozen=True)
class Variable:
    """A factor, with its levels, or a covariate, with none."""

    #: A row for each group.
    coded: Array
    levels: list[Any]
    #: A row for each level, or one for a step of 1 in the covariate.
    coding: Array
    #: Each group's level, or the covariate's mean.
    place: Any


class TermDesign:
    """`terms` has a column for each name, with an entry for each group. "a:b" has two columns."""

    def __init__(self, terms: Mapping[str, Any], groups: Groups, kept: Array) -> None:
        """`groups` holds only those that are `kept`."""
        copies = np.ones(len(groups)) if groups.copies is None else groups.copies
        self.sizes, self.variables = groups.r * copies, dict[str, Variable]()
        # How far each group lies from the overall mean gives an order that only the data decide.
        excess = copies * (groups.totals[0] - groups.r * groups.overall[0] / groups.overall[-1])
        excess /= np.abs(excess).sum() or 1
        if not isinstance(terms, Mapping) or not terms:
            raise InputError('Give the terms by name, as in terms={"arm": labels, "age": numbers}.')
        #: The names of each term's variables.
        self.parts = {str(name): tuple(sorted(str(name).split(":"))) for name in terms}
        if len(set(self.parts.values())) < len(terms):
            raise InputError("Two terms are the same interaction. Give it once.")
        for name, given in terms.items():
            names = str(name).split(":")
            columns = given if names[1:] else [given]
            if len(set(names)) < len(names) or _length(columns) != len(names):
                raise InputError(f"The term {name} needs a different column for each of its parts.")
            for part, column in zip(names, columns, strict=True):
                found = _variable(part, column, kept, [self.sizes, groups.n * copies], excess)
                if not np.array_equal(self.variables.setdefault(part, found).coded, found.coded):
                    raise InputError(f"Two different columns are named {part}. Rename one.")
        widths = {name: each.coded.shape[1] for name, each in self.variables.items()}
        count = sum(math.prod(widths[part] for part in parts) for parts in self.parts.values())
        _require_few(count, "The terms have")
        # Levels with the same data differ in what the other variables say of their groups.
        fitted = np.sum([x.coded @ (excess @ x.coded) for x in self.variables.values()], 0)
        marks = [fitted * excess, fitted, self.sizes / self.sizes.sum(), excess**2, excess]
        self.variables |= {
            name: _ordered_levels(x, marks) for name, x in self.variables.items() if x.levels
        }
        #: Each term's columns, and the means that were taken from them.
        self.columns, self.means = dict[str, Array](), dict[str, Array]()
        for name in sorted(self.parts, key=self.parts.__getitem__):
            product = row_products([self.variables[part].coded for part in self.parts[name]])
            self.means[name] = self.sizes @ product / self.sizes.sum()
            self.columns[name] = product - self.means[name]

    def matrix(self, names: tuple[str, ...]) -> Array:
        """With a first column of ones."""
        return np.column_stack([np.ones(len(self.sizes)), *(self.columns[name] for name in names)])

    def beside(self, name: str) -> tuple[str, ...]:
        """The terms that do not contain this one."""
        own = set(self.parts[name])
        return tuple(other for other in self.columns if not own <= set(self.parts[other]))


def row_products(factors: list[Array]) -> Array:
    return reduce(lambda a, b: (a[:, :, None] * b[:, None]).reshape(len(a), -1), factors)


def _length(columns: object) -> int:
    return len(columns) if isinstance(columns, Sized) else 0


def _require_few(count: int, what: str) -> None:
    if count > MOST_COEFFICIENTS:
        raise InputError(
            f"{what} {count:,} coefficients, and at most {MOST_COEFFICIENTS} can be integrated. "
            "Leave out a term, or make a factor with many levels the groups."
        )


def _shape(column: Any) -> tuple[int, ...]:
    try:
        return tuple(np.shape(column))
    except ValueError:
        raise InputError("A term's column holds lists. Give one value for each group.") from None


def _variable(
    name: str, column: Any, kept: Array, weightings: list[Array], excess: Array
) -> Variable:
    if (shape := _shape(column)) != kept.shape:
        raise InputError(
            f"There are {len(kept):,} groups but {name} has shape {shape}. Give one "
            "value for each group, in the order of the summary's labels."
        )
    categorical = "categor" in str(getattr(column, "dtype", "")).lower()
    if np.asarray(column).dtype.kind in "iuf" and not categorical:
        x = numeric_column(name, column).astype(float)
        require(np.isfinite(x), name, x, "but must be finite.")
        return _covariate(name, x[kept], weightings, excess)
    try:
        levels, codes = code_labels(column)
    except RowError as error:
        raise RowError(error.index, f"{name} is missing at {{where}}. Fill it in.") from None
    levels, codes = without_unused(levels, codes[kept])
    if (count := len(levels)) < 2:
        raise InputError(f"{name} is the same in every group, so it has no effect. Leave it out.")
    _require_few(count - 1, f"The factor {name} has")
    # Helmert's contrasts, scaled so that the levels' effects are exchangeable with variance 1.
    j = np.arange(1, count)
    helmert = (np.arange(count)[:, None] < j) - j * (np.arange(count)[:, None] == j)
    coding = helmert * np.sqrt(count / (count - 1) / (j * (j + 1)))
    return Variable(coding[codes], levels.tolist(), coding, codes)


def _ordered_levels(factor: Variable, marks: list[Array]) -> Variable:
    """With contrasts given to the levels in order of their groups' total marks, the last first."""
    order = np.lexsort([np.bincount(factor.place, x).round(_ORDER_DIGITS) for x in marks])
    coding = factor.coding[order.argsort()]
    return Variable(coding[factor.place], factor.levels, coding, factor.place)


def _covariate(name: str, x: Array, weightings: list[Array], excess: Array) -> Variable:
    """By the groups' sizes or, if it is constant where they have any, by their observations."""
    for weights in weightings:
        mean = np.average(x, weights=weights)
        largest = np.abs(x - mean).max()
        spread = largest * np.sqrt(np.average(np.square((x - mean) / largest), weights=weights))
        if spread > _CONSTANT * np.abs(x).max():
            z = (x - mean) / spread
            signs = np.sign(np.round([excess @ z, excess @ z**3, weights @ z**3, 1], _ORDER_DIGITS))
            sign = signs[signs != 0][0]
            return Variable(sign * z[:, None], [], np.array([[sign / spread]]), float(mean))
    raise InputError(f"{name} is the same in every group, so it has no effect. Leave it out.")
