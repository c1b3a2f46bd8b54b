"""A family's natural form: read as its author stated it, or derived from a density."""

from typing import TYPE_CHECKING, Any

import sympy as sp

from symgbic.engine.base import InputError
from symgbic.spec.density.natural import natural_form
from symgbic.spec.density.points import Density
from symgbic.spec.expression import Formula, Scope, as_text, expression, inequalities, trees
from symgbic.spec.indexed import MAX_PARAMETERS
from symgbic.spec.observation import symbols
from symgbic.symbolic.piecewise import without_patches
from symgbic.symbolic.special import varies_an_order

if TYPE_CHECKING:
    from symgbic.spec.family import Family

#: Stands for a log-partition function that has no formula.
K = sp.Function("K", real=True)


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
    A = -K(*theta) if given[key] is None else sign * expression(given[key], in_theta, key, d)
    A = without_patches(A, theta)
    h = expression(given["h"], in_y, "h", d)
    size = expression(1 if given["size"] is None else given["size"], row, "size", d)
    claim = None
    if _sums_in(A, theta) or (len(family.y) == 1 and varies_an_order(A, theta)):
        exponent = sp.Add(*(T * x for T, x in zip(psi, theta, strict=True)))
        A, claim = -K(*theta), h * sp.exp(exponent) * sp.exp(size * A)
    return {
        "A": A,
        "claim": claim,
        "h": h,
        "psi": psi,
        "size": size,
        "domain": domain,
        "parameters": None,
        "theta_example": None,
        "stated_as": "A" if given[key] is None else key,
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
    constant, kernel = formula.as_independent(*family.y, as_Add=False)
    is_summed = _sums_in(constant, own)
    known, support = family.known, family.support
    form = natural_form(
        Density(
            kernel if is_summed else formula, own, family.y, known, support, family.discrete, stated
        )
    )
    theta = symbols("theta", len(form.psi))
    fields = vars(form) | {"stated_as": "A (derived from the density)", "claim": None}
    if is_summed or not all(map(form.A.has, theta)):
        fields |= {"A": -K(*theta), "claim": formula if constant.has(*own) else None}
        return fields | ({"size": sp.S.One} if is_summed else {})
    return fields | {"up_to_constant": not constant.has(*own)}


def _sums_in(formula: sp.Expr, parameters: tuple[sp.Symbol, ...]) -> bool:
    return any(total.has(*parameters) for total in formula.atoms(sp.Sum))


def check_count(family: Family) -> None:
    if family.k > MAX_PARAMETERS and not family.softmax:
        raise _too_many(family.k)


def _too_many(count: int) -> InputError:
    return InputError(
        f"The family has {count} parameters, and the limit is {MAX_PARAMETERS}. "
        "Lower its dimension."
    )
