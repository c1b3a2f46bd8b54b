"""Operations written with Python's operators, in exactly the order in which they are computed."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce, wraps

from symgbic.lower.program import Operation, Program, argument_at, number

type Operand = Term | float
type _Operator = Callable[[Term, Operand], Term]


class Lacking(Exception):
    """An operation cannot be written in the language. The text is its name."""


def _operator(name: str) -> _Operator:
    return lambda left, right: call(name, left, right)


def _reflected(name: str) -> _Operator:
    return lambda right, left: call(name, left, right)


@dataclass(frozen=True)
class Term:
    step: Operation

    __add__, __radd__ = _operator("add"), _reflected("add")
    __sub__, __rsub__ = _operator("subtract"), _reflected("subtract")
    __mul__, __rmul__ = _operator("multiply"), _reflected("multiply")
    __truediv__, __rtruediv__ = _operator("divide"), _reflected("divide")
    __pow__, __rpow__ = _operator("power"), _reflected("power")
    __lt__, __gt__ = _operator("less"), _operator("greater")
    __and__, __or__ = _operator("and"), _operator("or")

    def __neg__(self) -> Term:
        return call("negative", self)

    def __abs__(self) -> Term:
        return call("abs", self)


def call(name: str, *operands: Operand) -> Term:
    steps = (each.step if isinstance(each, Term) else number(each) for each in operands)
    return Term(Operation(name, tuple(steps)))


def argument(position: int) -> Term:
    return Term(argument_at(position))


def total(terms: Iterable[Term]) -> Term:
    return reduce(Term.__add__, terms)


def cases(*tests_and_values: Operand) -> Term:
    """The value after the first test that holds, or else the last. No other need be finite."""
    return call("cases", *tests_and_values)


def polynomial(x: Term, coefficients: Iterable[float]) -> Term:
    """With the coefficients from the constant up."""
    return Term(Operation("polynomial", (x.step,), tuple(map(float, coefficients))))


def substituted(output: Operation, values: Sequence[Operation]) -> Operation:
    """With these in place of the arguments."""

    @cache
    def visit(step: Operation) -> Operation:
        if step.name == "argument":
            assert isinstance(step.value, int)
            return values[step.value]
        return replace(step, operands=tuple(map(visit, step.operands)))

    return visit(output)


def helper(definition: Callable[..., Term]) -> Callable[..., Term]:
    """Make this a private function of the file, with the docstring's first line as its comment.

    A first parameter named `order` must be a constant. Each order gets a function of its own.
    """
    names = tuple(inspect.signature(definition).parameters)
    ordered = names[0] == "order"

    @cache
    def program(*order: float) -> Program:
        body = definition(*order, *map(argument, range(len(names) - ordered)))
        suffix = "".join(f"_{n!r}".removesuffix(".0") for n in order)
        name = definition.__name__ + suffix.replace("-", "minus_").replace(".", "_")
        doc = (definition.__doc__ or "").partition("\n")[0]
        return Program(name, names[ordered:], body.step, doc)

    @wraps(definition)
    def called(*operands: Operand) -> Term:
        steps = call("", *operands).step.operands
        order = [step.value for step in steps[:ordered]]
        if not all(isinstance(n, float) for n in order):
            raise Lacking(f"{definition.__name__} of an order that varies")
        return Term(Operation("helper", steps[ordered:], program(*order)))

    return called
