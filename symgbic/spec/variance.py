"""A family given by its variance as a function of its mean."""

from typing import TYPE_CHECKING, Any

import sympy as sp

from symgbic.engine.base import InputError
from symgbic.spec.expression import Formula, Scope, expression, inequalities
from symgbic.spec.observation import symbols

if TYPE_CHECKING:
    from symgbic.spec.family import Family

(MEAN,) = symbols("mean", 1)


class FromVariance(sp.Function):  # type: ignore[misc]
    """A at θ for the variance function V, until the derivation has integrated V."""

    nargs = 2


def read_variance(formula: Formula, row: Scope) -> sp.Expr | None:
    return None if formula is None else expression(formula, _scope(row), "variance")


def variance_form(V: sp.Expr, given: dict[str, Any], row: Scope) -> dict[str, Any]:
    """The fields of a family that has no h. Its domain is that of the mean."""
    for key in ("A", "log_partition", "psi", "size"):
        if given[key] is not None:
            raise InputError(f"With no h, variance gives the whole family. Remove it or {key}.")
    (y,), (theta,) = symbols("y", 1), symbols("theta", 1)
    return {
        "A": FromVariance(theta, V),
        "h": sp.Function("h")(y),
        "psi": (y,),
        "size": sp.S.One,
        "domain": inequalities(given["domain"], [MEAN], _scope(row), "domain"),
        "parameters": None,
        "theta_example": None,
        "stated_as": "variance",
    }


def require_h(family: Family) -> None:
    if family.stated_as == "variance":
        raise InputError(
            "A variance function gives A and the rates, which derive prints. The evidence needs "
            "the density too: add h and its support."
        )


def _scope(row: Scope) -> Scope:
    return {"mean": MEAN, "mu": MEAN, **row}
