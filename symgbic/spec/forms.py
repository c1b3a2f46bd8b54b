"""A family's natural form: read as its author stated it, or derived from a density."""

from typing import TYPE_CHECKING, Any

import sympy as sp

from symgbic.engine.base import InputError
from symgbic.spec.density.natural import natural_form
from symgbic.spec.density.points import Density
from symgbic.spec.expression import Formula, Scope, as_text, expression, inequalities, trees
from symgbic.spec.indexed import MAX_PARAMETERS
from symgbic.spec.observation import symbols

if TYPE_CHECKING:
    from symgbic.spec.family import Family


def stated_form(family: Family, given: dict[str, Any], row: Scope) -> dict[str, Any]:
    """The remaining fields of a family whose observation and known quantities have been read."""
    d, in_y = family.dimension, {**family.observation.scope, **row}
    psi = family.y
    if given["psi"] is not None:
        psi = tuple(expression(each, in_y, "psi") for each in trees(given["psi"], "psi", d))
    if not psi:
        raise InputError('psi is empty. Give the sufficient statistic, such as psi = "y".')
    if len(psi) > MAX_PARAMETERS and psi != family.y:
        raise _too_many(len(psi))
    theta = symbols("theta", len(psi))
    in_theta = {**row, **{str(s): s for s in theta}} | ({"theta1": theta[0]} if d else {})
    key, sign = ("log_partition", -1) if given["A"] is None else ("A", 1)
    domain = inequalities(given["domain"], theta, in_theta, "domain", d)
    if given["domain"] and not domain and len(theta) == 1:
        # The whole line, when it is stated, is a claim to be checked like any other.
        domain = (sp.Lt(theta[0], sp.oo, evaluate=False),)
    return {
        "A": sign * expression(given[key], in_theta, key, d),
        "h": expression(given["h"], in_y, "h", d),
        "psi": psi,
        "size": expression(1 if given["size"] is None else given["size"], row, "size", d),
        "domain": domain,
        "parameters": None,
        "theta_example": None,
        "stated_as": key,
    }


def derived_form(
    family: Family, density: Formula, own: tuple[sp.Symbol, ...], domain: Formula
) -> dict[str, Any]:
    """The same fields, from a density in the parameters `own`."""
    names = {str(s): s for s in (*own, *(known.symbol for known in family.known))}
    formula = expression(density, family.observation.scope | names, "density", family.dimension)
    for p in own:
        for edge in (r for r in family.support if r.has(p)):
            raise InputError(
                f"This is no exponential family: its support, {as_text(edge)}, moves with the "
                f"parameter {p}. If its value is known, move it from parameters to known."
            )
        if not formula.has(p):
            raise InputError(f"density does not hold {p}. Remove it from parameters.")
    stated = inequalities(domain, own, names, "domain", family.dimension)
    form = natural_form(
        Density(formula, own, family.y, family.known, family.support, family.discrete, stated)
    )
    return vars(form) | {"stated_as": "A (derived from the density)"}


def check_count(family: Family) -> None:
    if family.k > MAX_PARAMETERS and not family.softmax:
        raise _too_many(family.k)


def _too_many(count: int) -> InputError:
    return InputError(
        f"The family has {count} parameters, and the limit is {MAX_PARAMETERS}. "
        "Lower its dimension."
    )
