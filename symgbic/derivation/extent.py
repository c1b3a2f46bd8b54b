"""Whether the density exists beyond a branch of A, and a spelling of A that reaches there."""

import copy

import sympy as sp

from symgbic.derivation.branches import Branch
from symgbic.derivation.rows import Row
from symgbic.spec.family import Family
from symgbic.symbolic.evaluate import numeric
from symgbic.symbolic.intervals import margin

#: How far past an end to look, as a share of its distance from the branch's centre.
STEP_BEYOND = 0.047


def point_beyond(family: Family, branch: Branch, row: Row) -> float | None:
    """A θ past an end of the branch at which h exp(ψ θ) still has a finite total."""
    for end in branch.interval:
        if not end.is_infinite:
            theta = float(end) + STEP_BEYOND * (float(end) - branch.centre)
            if is_allowed(family, theta) and row.log_mass(theta) < float("inf"):
                return theta
    return None


def is_allowed(family: Family, *theta: float) -> bool:
    """Whether θ is in the stated domain and, for a density, is that of some parameter value."""
    own = family.parameters
    if not all(numeric(margin(r), *family.theta)(*theta) > 0 for r in family.domain):
        return False
    if own is None or own.from_theta is None:
        return own is None
    values = [numeric(each, *family.theta)(*theta) for each in own.from_theta]
    back = (numeric(each, *own.symbols)(*values) for each in own.to_theta)
    returns = all(abs(a - b) <= 1e-9 * abs(b) for a, b in zip(back, theta, strict=True))
    return returns and all(numeric(margin(r), *own.symbols)(*values) > 0 for r in own.domain)


def respelled[F: Family](family: F, *theta: float) -> F:
    """With A real at θ too, if signs that cancel were all that kept it from being so.

    log(exp(θ) − 1) − log(θ) becomes one log, and a root or a Bessel function takes |θ|.
    """

    def is_negative(u: sp.Expr) -> bool:
        return bool(numeric(u, *family.theta)(*theta) < 0)

    def unsigned(u: sp.Expr, order: sp.Expr) -> sp.Expr:
        return sp.Abs(u) if not order.is_integer and is_negative(u) else u

    A = family.A.replace(sp.Pow, lambda u, n: unsigned(u, n) ** n)
    A = A.replace(sp.besseli, lambda n, u: sp.besseli(n, unsigned(u, n)))
    logs = [log for log in sp.ordered(A.atoms(sp.log)) if is_negative(log.args[0])]
    expanded = sp.expand_mul(A, deep=False)
    weights = [expanded.coeff(log) for log in logs]
    if logs and all(weight.is_Rational and weight for weight in weights):
        common, pairs = sp.gcd_list(weights), list(zip(logs, weights, strict=True))
        product = sp.Mul(*(log.args[0] ** (weight / common) for log, weight in pairs))
        if is_negative(product):
            common, product = common / 2, product**2
        A = expanded - sp.Add(*(weight * log for log, weight in pairs)) + common * sp.log(product)
    changed = copy.copy(family)
    vars(changed).update(A=A)
    return changed
