"""A kernel's worst error against mpmath, on other points than those that chose its form."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
import sympy as sp

from symgbic.engine.base import Array, InputError
from symgbic.lower import probes
from symgbic.lower.reference import Reference

#: Densest where formulas change their behaviour. The probes are short decimals; these are not.
_DISTANCES = [
    *np.geomspace(1.01 * probes.NEAREST, 0.0101, 30, endpoint=False).tolist(),
    *np.geomspace(0.0101, 0.9999 * probes.FARTHEST, 120).tolist(),
]


@dataclass(frozen=True)
class Accuracy:
    #: The largest relative error. It is infinite if the kernel gave NaN.
    error: float
    at: float
    #: How many points were measured.
    points: int


def worst_error(
    formula: sp.Expr,
    symbol: sp.Symbol,
    domain: probes.Domain,
    function: Callable[[Array], Array],
    order: int = 0,
    floor: float = 0.0,
) -> Accuracy:
    """How far `function` is from the derivative of `formula` of this order.

    The points run from 1e-12 off each end of the domain out to ±700. An error is relative to the
    larger of the true value and `floor` (1 for A itself), and beside a zero to the values nearby.
    """
    reference, points = _prepared(formula, symbol, tuple(domain))
    values = probes.true_values(partial(reference, order=order), points)
    known = int(np.count_nonzero(~np.isnan(values)))
    if not known:
        raise InputError(f"{formula} has no real value on its domain within ±700.")
    errors = probes.errors(function, points, values, probes.error_scale(points, values, floor))
    return Accuracy(float(errors.max()), float(points[errors.argmax()]), known)


@lru_cache(maxsize=1)
def _prepared(
    formula: sp.Expr, symbol: sp.Symbol, domain: probes.Domain
) -> tuple[Reference, Array]:
    """What the derivatives of one formula share."""
    x = sp.Symbol("x", real=True)
    formula = formula.xreplace({symbol: x})
    reference = Reference(formula, x)
    points = probes.spread(probes.rays(formula, x, domain, reference), domain, _DISTANCES)
    promised = probes.is_promised(points, domain)
    return reference, points[promised] if promised.any() else points
