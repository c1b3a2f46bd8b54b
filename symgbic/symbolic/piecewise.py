"""Formulas with branches."""

from collections.abc import Collection, Mapping

import sympy as sp

from symgbic.symbolic.evaluate import Real, value_of


def indicator(condition: sp.Basic) -> sp.Expr:
    return sp.Piecewise((1, condition), (0, True))


def special_case_first(expr: sp.Expr) -> sp.Expr:
    """ifelse(y != 0, a, b) as ifelse(y == 0, b, a), so that both give one natural form."""
    if not isinstance(expr, sp.Piecewise) or not isinstance(expr.args[-2].cond, sp.Ne):
        return expr
    *others, (usual, test), (special, _) = expr.args
    return sp.Piecewise(*others, (special, ~test), (usual, True))


def where_nonzero(expr: sp.Expr) -> tuple[sp.Expr, sp.Basic]:
    """The formula less a last branch of 0, and the condition under which the two are equal."""
    if not isinstance(expr, sp.Piecewise) or expr.args[-1].expr != 0:
        return expr, sp.true
    *branches, (last, test), _ = expr.args
    return sp.Piecewise(*branches, (last, True)), sp.Or(test, *(each.cond for each in branches))


def branch_at(expr: sp.Expr, point: Mapping[sp.Symbol, Real]) -> sp.Expr:
    """The formula with only the branches that are taken at a point."""

    def taken(*branches: sp.Tuple) -> sp.Expr:
        return next((value for value, test in branches if value_of(test, point)), sp.nan)

    return expr.replace(sp.Piecewise, taken)


def without_patches(expr: sp.Expr, symbols: Collection[sp.Symbol]) -> sp.Expr:
    """Without the branches for single values of `symbols`, whose derivatives would be wrong.

    Authors patch a removable singularity so. The limit is taken there in any case.
    """
    return expr.replace(
        lambda part: isinstance(part, sp.Eq | sp.Ne) and part.has(*symbols),
        lambda test: isinstance(test, sp.Ne),
    )
