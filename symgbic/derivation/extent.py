"""The whole domain of one θ, with A respelled if it is real on only a part."""

import math
from collections.abc import Sequence

import sympy as sp

from symgbic.derivation.branches import Branch, branches
from symgbic.derivation.density import find_piece, is_one, total_at
from symgbic.derivation.trials import Trial, described
from symgbic.engine.base import InputError
from symgbic.spec.expression import as_text
from symgbic.spec.family import Family
from symgbic.symbolic.evaluate import numeric
from symgbic.symbolic.intervals import Interval, margin, pieces

#: How far past an end to look, as a share of its distance from the branch's centre.
STEP_BEYOND = 0.047


def find_branch(family: Family, trials: Sequence[Trial]) -> tuple[Family, Branch, list[str]]:
    """The family with an A that is real on the whole domain, that domain, and what was checked."""
    trial = trials[0]
    check_defined(trial)
    branch, checks = find_piece(family, branches(family), trials)
    if (beyond := _point_beyond(family, branch, trial)) is not None:
        low, high = map(as_text, branch.interval)
        refusal = InputError(
            f"The density exists at theta = {beyond:.4g}, but {family.stated_as} as written serves "
            f"only for {low} < theta < {high}. Write it in a form that holds on both sides, or "
            "state the narrower domain if you mean it."
        )
        family = respelled(family, beyond)
        try:
            branch, checks = find_piece(family, branches(family), trials)
        except InputError:
            raise refusal from None
        holds_there = is_one(total_at(family, branch.A, trial, [beyond]))
        if not holds_there or _point_beyond(family, branch, trial) is not None:
            raise refusal
    check_stated_domain(family, branch.interval)
    return family, branch, [*checks, "A'' < 0 at points of every scale across the domain."]


def check_defined(trial: Trial) -> None:
    if (y := trial.undefined_at()) is not None:
        raise InputError(
            f"At {described(trial.values, f'y = {float(y):g}')}, h is negative or h or psi has no "
            'real value. Give a support that leaves it out, such as support = "y > 0".'
        )


def check_stated_domain(family: Family, natural: Interval) -> None:
    """A stated domain may narrow the natural one, but not reach beyond it."""
    stated = pieces(family.domain, family.theta[0], natural)
    if family.domain and not all(natural.contains(p.samples()[0]) for p in stated):
        low, high = map(as_text, natural)
        given = ", ".join(as_text(r) for r in family.domain if not r.rhs.is_infinite) or "real"
        raise InputError(
            f"The domain {given} is too wide: the density exists only for {low} < theta < {high}. "
            "Correct the domain, or leave it to be derived."
        )


def _point_beyond(family: Family, branch: Branch, trial: Trial) -> float | None:
    """A θ past an end of the branch at which h exp(ψ θ) still has a finite total."""
    for end in branch.interval:
        if not end.is_infinite:
            theta = float(end) + STEP_BEYOND * (float(end) - branch.centre)
            if is_allowed(family, theta) and trial.total([theta]).log < math.inf:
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


def respelled(family: Family, *theta: float) -> Family:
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
    return family.updated(A=A)
