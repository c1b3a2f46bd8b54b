"""The shape of an observation: a number, a vector, a composition or a label."""

import ast
import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import sympy as sp

from symgbic.engine.base import InputError
from symgbic.spec.expression import Formula, Scope, as_text, expression
from symgbic.spec.indexed import MAX_DIMENSION


def symbols(stem: str, count: int) -> tuple[sp.Symbol, ...]:
    """`stem` alone, or numbered from 1."""
    names = [stem] if count == 1 else [f"{stem}{j + 1}" for j in range(count)]
    return tuple(sp.Symbol(name, real=True) for name in names)


@dataclass(frozen=True)
class Observation:
    #: How many columns the user gives.
    columns: int
    #: What they add up to, which leaves the last of them no freedom.
    total: sp.Expr | None

    @property
    def free(self) -> tuple[sp.Symbol, ...]:
        return symbols("y", self.columns - (self.total is not None))

    @property
    def coordinates(self) -> tuple[sp.Expr, ...]:
        """Every column, in terms of the free ones."""
        return self.free if self.total is None else (*self.free, self.total - sum(self.free))

    @property
    def given(self) -> tuple[sp.Symbol, ...]:
        """A symbol for every column."""
        return self.free if self.total is None else (*self.free, symbols("y", self.columns)[-1])

    def as_given(self, formula: sp.Basic) -> sp.Basic:
        """With the last column for the total less the others, which would lose a tiny value."""
        if (total := self.total) is None:
            return formula
        if isinstance(formula, sp.Rel):
            return sp.Rel(self.as_given(formula.lhs - formula.rhs), 0, formula.rel_op)

        def shortened(terms: sp.Expr) -> sp.Expr:
            weight = terms.coeff(self.free[0])
            zero = (*self.given, *sp.Add.make_args(-total))
            other = terms - sp.Add(*(weight * each for each in zero))
            return other if len(sp.Add.make_args(other)) < len(terms.args) else terms

        return formula.replace(lambda part: part.is_Add, shortened)

    @property
    def scope(self) -> dict[str, sp.Expr]:
        numbered = {f"y{j + 1}": each for j, each in enumerate(self.coordinates)}
        return numbered | {str(symbol): symbol for symbol in self.free}


@dataclass(frozen=True)
class Cycle:
    """The coordinates that are angles."""

    period: sp.Expr
    #: Each one's column, the start of its cycle, and whether the support holds that start.
    angles: tuple[tuple[int, sp.Expr, bool], ...]


def read_cycle(period: sp.Expr, shape: Observation, support: Sequence[sp.Rel]) -> Cycle:
    """An angle is a coordinate whose support is one period long."""
    angles = tuple(
        (j, lower.lts, "=" in lower.rel_op)
        for j, y in enumerate(shape.free)
        for lower, upper in itertools.product(support, repeat=2)
        if lower.gts == y == upper.lts and sp.expand(upper.gts - lower.lts - period) == 0
    )
    if not angles:
        text = as_text(period)
        raise InputError(
            f'An angle\'s support must be one period long, as in support = "0 <= y < {text}".'
        )
    return Cycle(period, angles)


def checked_dimension(dimension: Any, least: int) -> int:
    whole = isinstance(dimension, int | float) and not isinstance(dimension, bool)
    if not whole or dimension not in range(least, MAX_DIMENSION + 1):
        shown = f"{dimension:g}" if whole else repr(dimension)
        raise InputError(
            f"The dimension d is {shown}. Give a whole number from {least} to {MAX_DIMENSION}."
        )
    return int(dimension)


def read_observation(
    of_y: Iterable[ast.expr], total: Formula, row: Scope, dimension: int | None
) -> Observation:
    """The shape that the formulas `of_y` imply."""
    highest = _highest_coordinate(of_y, row)
    if total is None and not highest:
        return Observation(1, None)
    columns = dimension or highest
    if total is None:
        return Observation(checked_dimension(columns, 1), None)
    if columns < 2:
        raise InputError("Say how many coordinates or categories y has, as in dimension = 3.")
    return Observation(checked_dimension(columns, 2), expression(total, row, "total", dimension))


def _highest_coordinate(trees: Iterable[ast.expr], known: Iterable[str]) -> int:
    """The largest j for which a formula names yj; 0 if y is a single number."""
    names = {n.id for tree in trees for n in ast.walk(tree) if isinstance(n, ast.Name)}
    found = (re.fullmatch(r"y([1-9][0-9]?)", name) for name in names - set(known))
    return max((int(match[1]) for match in found if match), default=0)
