"""From inequalities to regions with nested bounds."""

import ast
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from symgbic.engine.base import Array, Formula, InputError, Numbers, stack
from symgbic.engine.formulas.evaluation import check_formula, evaluate, free_names
from symgbic.engine.formulas.parsing import comparisons, parse_formula
from symgbic.engine.numerics.region import Bound, Region

_MAX_CELLS = 32


@dataclass(frozen=True)
class _Inequality:
    smaller: ast.expr
    larger: ast.expr
    names: Sequence[str]

    @property
    def variables(self) -> set[int]:
        return {self.names.index(n) for n in free_names(self.smaller) | free_names(self.larger)}

    def margin(self, x: Sequence[Any]) -> Any:
        values = dict(zip(self.names, x, strict=True))
        return evaluate(self.larger, values) - evaluate(self.smaller, values)

    def is_linear_in(self, j: int) -> bool:
        return max(_degree(side, self.names[j]) for side in (self.smaller, self.larger)) <= 1

    def limit(self, j: int, x: Sequence[Numbers | None]) -> tuple[Numbers, float]:
        """The bound on variable j, and a slope that is positive if it is a lower bound."""
        for bare, other, slope in (self.larger, self.smaller, 1), (self.smaller, self.larger, -1):
            if getattr(bare, "id", "") == self.names[j] and self.names[j] not in free_names(other):
                return evaluate(other, dict(zip(self.names, x, strict=True))), slope
        # The margin is linear in j, so an imaginary step gives its slope with no cancellation.
        line = self.margin([*x[:j], 1j, *x[j + 1 :]])
        return np.divide(-np.real(line), np.imag(line)), np.imag(line)


def _degree(tree: ast.expr, name: str) -> int:
    """0 or 1 if the formula is constant or linear in `name`; more otherwise."""
    if name not in free_names(tree):
        return 0
    match tree:
        case ast.Name():
            return 1
        case ast.UnaryOp(operand=operand):
            return _degree(operand, name)
        case ast.BinOp(op=ast.Add() | ast.Sub(), left=left, right=right):
            return max(_degree(left, name), _degree(right, name))
        case ast.BinOp(op=ast.Mult() | ast.Div() as op, left=left, right=right):
            return _degree(left, name) + _degree(right, name) * (1 + isinstance(op, ast.Div))
    return 2


def parse_region(
    text: str, names: Sequence[str], where: str, density: ast.expr | None = None
) -> tuple[Region, ...]:
    """Cells that tile the region. Within each, the bounds and the density are smooth."""
    inequalities = []
    for left, op, right in comparisons(parse_formula(text, where), where):
        if isinstance(op, ast.Eq):
            raise InputError(f"{where} has an equation, and so no area. Use < and >.")
        if isinstance(op, ast.NotEq):
            raise InputError(f"{where} has !=, which takes no area from it. Remove that part.")
        for side in left, right:
            check_formula(side, list(names), where)
        sides = (left, right) if isinstance(op, ast.Lt | ast.LtE) else (right, left)
        inequalities.append(_Inequality(*sides, names))
    kinks = [] if density is None else _kinks(density, names)
    cells = [
        cell
        for sides in itertools.product(*kinks)
        for cell in _tile([*inequalities, *sides], len(names), f"{where} ({text})")
    ]
    if not cells:
        raise InputError(f"{where} is empty: no point satisfies {text!r}. Check the bounds.")
    return tuple(cells)


def _kinks(density: ast.expr, names: Sequence[str]) -> list[tuple[_Inequality, _Inequality]]:
    """The two sides of each abs, min and max."""
    calls = {
        ast.dump(node): [*node.args, ast.Constant(0)][:2]
        for node in ast.walk(density)
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("abs", "min", "max")
    }
    if 2 ** len(calls) > _MAX_CELLS:
        raise InputError(f"The hyperprior has over {_MAX_CELLS} smooth pieces. Simplify it.")
    return [(_Inequality(a, b, names), _Inequality(b, a, names)) for a, b in calls.values()]


def _tile(inequalities: list[_Inequality], d: int, where: str) -> tuple[Region, ...]:
    """Cells that are cut wherever one bound takes over from another."""
    orders = [
        order
        for order in ((d - 1, *range(d - 1)), tuple(range(d)))
        if all(q.is_linear_in(j) for j in order[1:] for q in _bounding(inequalities, order, j))
    ]
    if not orders:
        raise InputError(
            f"{where} cannot be solved for its variables. Write it as bounds on one variable in "
            "terms of the other, such as '0 < alpha < sqrt(beta)'."
        )
    # An outermost variable with bounds of its own gives the fewest cells.
    orders.sort(key=lambda order: -len(_bounding(inequalities, order, order[0])))
    return next(filter(None, (_cells(inequalities, order) for order in orders)), ())


def _bounding(inequalities: list[_Inequality], order: tuple[int, ...], j: int) -> list[_Inequality]:
    """The inequalities whose innermost variable is j."""
    return [q for q in inequalities if max(q.variables, key=order.index, default=order[0]) == j]


def _cells(inequalities: list[_Inequality], order: tuple[int, ...]) -> tuple[Region, ...]:
    outer, blank = order[0], [1.0] * len(order)
    own = _bounding(inequalities, order, outer)
    linear = [q for q in own if q.variables and q.is_linear_in(outer)]
    low, high = _bounds(linear, outer, blank)
    assert not callable(low) and not callable(high)
    if not low < high:
        return ()
    by_variable = {j: _bounding(inequalities, order, j) for j in order[1:]}

    def state(value: Array) -> tuple[Array, list[Array]]:
        """Which bounds are in force at these outer values (zero if empty), and a point there."""
        x: list[Any] = [value if j == outer else 1.0 for j in range(len(order))]
        holds = reduce(np.logical_and, (q.margin(x) > 0 for q in own), ~np.isnan(value))
        marks = [np.ones(len(value))]
        for j, bounding in by_variable.items():
            limits = [q.limit(j, x) for q in bounding]
            lows = stack([value - np.inf, *(np.where(s > 0, b, -np.inf) for b, s in limits)])
            highs = stack([value + np.inf, *(np.where(s < 0, b, np.inf) for b, s in limits)])
            lower, upper = lows.max(0), highs.min(0)
            holds = holds & (lower < upper)
            for q, (_, slope) in zip(bounding, limits, strict=True):
                # Where the variable cancels, the inequality bounds nothing but may still fail.
                holds = holds & ((slope != 0) | (q.margin(x) > 0))
            marks += [(1 + x).astype(float) for x in (lows.argmax(0), highs.argmin(0))]
            middle = np.where(np.isfinite(lower), lower + 1, np.minimum(upper - 1, 0))
            x[j] = np.where(np.isfinite(lower + upper), (lower + upper) / 2, middle)
        return stack(marks) * holds, x

    line = Region(((low, high),), (0,))
    u = np.linspace(-25, 25, 1001) if high - low < math.inf else np.linspace(-25, 40, 1301)
    values = np.sort(line.from_line([np.sinh(u - 7.5) if line.unbounded_axes[0] else u])[0][0])
    cuts = [low, *_changes(lambda v: state(v)[0], values), high]
    cells = []
    for left, right in itertools.pairwise(cuts):
        inside = Region(((left, right),), (0,)).from_line([np.zeros(1)])[0][0]
        marks, point = state(inside)
        if marks.any() and left < right * (1 - math.copysign(1e-12, right)):
            bounds = {j: _bounds(bounding, j, point) for j, bounding in by_variable.items()}
            bounds[outer] = (left, right)
            cells.append(Region(tuple(bounds[j] for j in range(len(order))), order))
    return tuple(cells)


def _changes(state: Any, values: Array) -> list[float]:
    """The places where a piecewise constant state changes, to full precision."""
    states = state(values)
    brackets = np.flatnonzero((states[:, 1:] != states[:, :-1]).any(0))
    cuts: list[float] = []
    for left, right in zip(values[brackets], values[brackets + 1], strict=True):
        # Bounds that differ only by rounding change places without end.
        if max(len(brackets), len(cuts)) > _MAX_CELLS:
            raise InputError(
                f"The hyperprior's region has over {_MAX_CELLS} pieces. Simplify it, and remove "
                "any bound that repeats another."
            )
        if right - left <= 1e-15 * abs(right) + 1e-30:
            cuts.append(float(f"{right:.15g}") if abs(right) > 1e-25 else 0.0)
        else:
            cuts += _changes(state, np.linspace(left, right, 65))
    return sorted(set(cuts))


def _bounds(bounding: list[_Inequality], j: int, point: Sequence[Numbers]) -> tuple[Bound, Bound]:
    def tightest(side: int) -> Bound:
        limits = [(q, *q.limit(j, point)) for q in bounding]
        active = [q for q, bound, slope in limits if side * slope > 0 and np.isfinite(bound)]
        pick: Formula = np.maximum if side > 0 else np.minimum

        def bound(x: Sequence[Any]) -> Any:
            return reduce(pick, (q.limit(j, x)[0] for q in active), -side * math.inf)

        return bound if any(q.variables != {j} for q in active) else float(bound(point))

    return tightest(1), tightest(-1)
