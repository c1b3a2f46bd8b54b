"""The leading terms of A and its derivatives at an end: proved where they can be, or else read."""

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from symgbic.derivation.rates.behaviour import Approach, orders_at
from symgbic.derivation.rates.expansion import Expansion, expand
from symgbic.derivation.rates.orders import Undetermined, x
from symgbic.derivation.rates.records import End
from symgbic.derivation.rates.spelling import in_few_functions


def with_orders(
    end: End, A: sp.Expr, theta: sp.Symbol, sign: int, approaches: Sequence[Approach]
) -> End:
    """An end with its orders. `sign` is 1 at the upper end. If they are unknown, this raises."""
    is_finite = not end.at.is_infinite
    try:
        path = end.at - sign / x if is_finite else sign * x
        expansions = _expansions(in_few_functions(A).xreplace({theta: path}), path, len(approaches))
        orders, constants = zip(*(each.lead for each in expansions), strict=True)
        for each, approach in zip(expansions, approaches, strict=True):
            if not approach.agrees_with(each.formula()):
                raise Undetermined("values far out did not confirm its expansion")
    except Undetermined as reason:
        return replace(end, orders=tuple(orders_at(approaches, is_finite)), unproved=str(reason))
    try:
        read = orders_at(approaches, is_finite)
    except Undetermined:
        read = list(orders)  # It cannot tell an irrational power, which the values have confirmed.
    if not all(a.is_near(b) for a, b in zip(read, orders, strict=True)):
        return replace(end, orders=tuple(read), unproved="its expansion disagrees with its values")
    return replace(end, orders=orders, constants=constants)


def _expansions(A: sp.Expr, path: sp.Expr, count: int) -> list[Expansion]:
    found = [expand(A)]
    while len(found) < count:
        found.append(found[-1].slope(1 / path.diff(x)))
    return found
