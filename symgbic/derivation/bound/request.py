"""A bound as a user asks for it."""

import math
import numbers
from dataclasses import replace

import sympy as sp

from symgbic.derivation.bound.cumulant import Cumulant
from symgbic.derivation.bound.guarantees import constant
from symgbic.derivation.rates.orders import NO_FORMULA, Undetermined
from symgbic.derivation.rates.records import Bound
from symgbic.derivation.records import Derivation
from symgbic.engine.base import InputError
from symgbic.spec.expression import as_text, exact, inequalities
from symgbic.symbolic.evaluate import value_of
from symgbic.symbolic.intervals import Interval, pieces


def find_bound(
    derivation: Derivation,
    means: str | tuple[float, float],
    alpha: float,
    beta: float,
    from_size: float,
) -> Bound:
    if (family := derivation.family).k > 1:
        raise InputError(
            f"A bound needs one parameter, and {family.name} has {family.k}. Use symgbic check "
            "for the error on your data."
        )
    for name, number in ("alpha", alpha), ("beta", beta), ("The least size", from_size):
        if not (isinstance(number, numbers.Real) and math.isfinite(number)):
            raise InputError(f"{name} is {number!r}. Give one finite number.")
    if not from_size > 0:
        raise InputError(f"The least size is {from_size:g}. Give a positive number.")
    asked = Bound(_range(derivation, means), float(alpha), float(beta), float(from_size))
    _require_proper(derivation, asked)
    return certified(derivation, asked)


def certified(derivation: Derivation, asked: Bound) -> Bound:
    """With its K, or with the reason why there is none."""
    # The ends were rounded, perhaps inward.
    low, high = map(math.nextafter, asked.range, (-math.inf, math.inf), strict=True)
    try:
        K = constant(cumulant_of(derivation), low, high, asked.alpha, asked.beta, asked.from_size)
    except Undetermined as reason:
        return replace(asked, undetermined=str(reason))
    return replace(asked, K=K)


def cumulant_of(derivation: Derivation) -> Cumulant:
    if (family := derivation.family).computed:
        raise Undetermined(NO_FORMULA)
    return Cumulant(family.A, family.theta[0], Interval(*derivation.domain[0]))


def _range(derivation: Derivation, means: str | tuple[float, float]) -> tuple[float, float]:
    (mean,) = derivation.family.mean
    if isinstance(means, tuple | list):
        means = " < mean < ".join(map(str, means))
    found = pieces(inequalities(means, [mean], {"mean": mean}, "The range"), mean, ())
    if len(found) != 1 or any(end.is_infinite for end in found[0]):
        raise InputError(
            f'The range is {means!r}. Give one interval with two ends, as in "0.1 < mean < 0.9".'
        )
    for margin in derivation.mean_space or ():
        if not all(value_of(margin.subs(mean, end)) > 0 for end in found[0]):
            raise InputError(
                f"The range {means} reaches means that have no MLE. Keep both its ends where "
                f"{as_text(sp.Gt(margin, 0))}."
            )
    return float(found[0].low), float(found[0].high)


def _require_proper(derivation: Derivation, asked: Bound) -> None:
    family = derivation.family
    prior = {family.alpha[0]: exact(asked.alpha), family.beta: exact(asked.beta)}
    for margin in derivation.normaliser.proper:
        if not value_of(margin.xreplace(prior)) > 0:
            raise InputError(
                f"The prior with alpha = {asked.alpha:g} and beta = {asked.beta:g} is not proper. "
                f"Choose them so that {as_text(sp.Gt(margin, 0))}."
            )
