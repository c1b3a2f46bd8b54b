"""Indexed formulas, written out on the parsed tree for one dimension."""

import ast
import functools
import operator
from collections.abc import Callable, Mapping

from symgbic.engine.base import InputError

MAX_PARAMETERS = 32
#: Only shares of labels may have so many parameters, as their evidence costs little more for each.
MAX_DIMENSION = 200
MAX_NODES = 20_000

_FOLDS = {"sum": (ast.Add, 0), "prod": (ast.Mult, 1)}
_ARITHMETIC: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul,
}  # fmt: skip
Indices = Mapping[str, int]


def written_out(tree: ast.expr, dimension: int | None, where: str) -> list[ast.expr]:
    """The items of a list, with y[j] as y1, y2, ... and no each or d left.

    A sum or a product is left only where its bounds are not small whole numbers.
    """
    return _Writer(where).items(tree, {} if dimension is None else {"d": dimension})


class _Writer:
    def __init__(self, where: str) -> None:
        self.where, self.nodes = where, 0

    def items(self, node: ast.expr, bound: Indices) -> list[ast.expr]:
        match node:
            case ast.Tuple(elts=parts) | ast.BoolOp(values=parts):
                return [item for part in parts for item in self.items(part, bound)]
            case ast.Call(func=ast.Name(id="each")):
                steps = self._steps(node, bound)
                return [item for step in steps for item in self.items(node.args[0], step)]
        return [self._one(node, bound)]

    def _one(self, node: ast.expr, bound: Indices) -> ast.expr:
        self._count(1)
        match node:
            case ast.Name(id=name) if name in bound:
                return ast.Constant(bound[name])
            case ast.Subscript(value=ast.Name(id=stem)):
                return ast.Name(f"{stem}{self._index(node.slice, bound)}")
            case ast.Call(func=ast.Name(id=name)) if name in _FOLDS and self._fits(node, bound):
                join, empty = _FOLDS[name]
                terms = [self._one(node.args[0], step) for step in self._steps(node, bound)]
                return functools.reduce(
                    lambda left, right: ast.BinOp(left, join(), right),
                    terms or [ast.Constant(empty)],
                )
            case ast.Call(func=ast.Name(id="each")):
                raise self._refusal(node, "is a list, but one value is needed. Use sum or prod")
            case ast.Call():
                return ast.Call(node.func, [self._one(each, bound) for each in node.args], [])
            case ast.BinOp():
                return ast.BinOp(self._one(node.left, bound), node.op, self._one(node.right, bound))
            case ast.UnaryOp():
                return ast.UnaryOp(node.op, self._one(node.operand, bound))
            case ast.Tuple():
                return ast.Tuple([self._one(each, bound) for each in node.elts])
            case ast.BoolOp():
                return ast.BoolOp(node.op, [self._one(each, bound) for each in node.values])
            case ast.Compare():
                rights = [self._one(each, bound) for each in node.comparators]
                return ast.Compare(self._one(node.left, bound), node.ops, rights)
        return node

    def _fits(self, call: ast.Call, bound: Indices) -> bool:
        """Whether a sum is to be written out. One over y[j] must be."""
        if any(isinstance(node, ast.Subscript) for node in ast.walk(call)):
            return True
        try:
            for end in call.args[2:]:
                self._index(end, bound)
        except InputError:
            return False
        return True

    def _steps(self, call: ast.Call, bound: Indices) -> list[Indices]:
        match call.args:
            case [_, ast.Name(id=index), first, last] if index not in bound:
                span = range(self._index(first, bound), self._index(last, bound) + 1)
                self._count(len(span))
                return [{**bound, index: value} for value in span]
        raise self._refusal(
            call, "needs a term, a new index and its first and last values: sum(y[j], j, 1, d)"
        )

    def _index(self, node: ast.expr, bound: Indices) -> int:
        value = self._whole(node, bound)
        if not 0 <= value <= MAX_DIMENSION + 1:
            raise self._refusal(node, f"is no index. Indices run from 1 to {MAX_DIMENSION}")
        return value

    def _whole(self, node: ast.expr, bound: Indices) -> int:
        match node:
            case ast.Constant(value=int() as value):
                return value
            case ast.Name(id=name) if name in bound:
                return bound[name]
            case ast.Name(id="d"):
                raise self._refusal(node, "has no value. Add a line such as dimension = 3")
            case ast.BinOp(op=op) if type(op) in _ARITHMETIC:
                left, right = self._whole(node.left, bound), self._whole(node.right, bound)
                return _ARITHMETIC[type(op)](left, right)
            case ast.BinOp(op=ast.Div()):
                left, right = self._whole(node.left, bound), self._whole(node.right, bound)
                if right and left % right == 0:
                    return left // right
        raise self._refusal(node, "is no index. Use whole numbers, d and the index of a sum")

    def _count(self, nodes: int) -> None:
        self.nodes += nodes
        if self.nodes > MAX_NODES:
            raise InputError(
                f"{self.where} has more than {MAX_NODES:,} parts when written out. "
                "Simplify it or lower the dimension."
            )

    def _refusal(self, node: ast.expr, fault: str) -> InputError:
        return InputError(f"{self.where} has {ast.unparse(node)}, which {fault}.")
