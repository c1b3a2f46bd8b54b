"""A′ to A⁗, in each variable that may make them short."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import sympy as sp

from symgbic.derivation.records import Derivation
from symgbic.derivation.substitution import rationalise
from symgbic.symbolic.algebra import MAX_DEGREE, degree, factored
from symgbic.symbolic.functions import derivative
from symgbic.symbolic.intervals import Interval, pieces

#: A mean with more operations than this takes too long to factor.
_MAX_OPERATIONS = 60
_COUNT = 4


@dataclass(frozen=True)
class Form:
    """A′ to A⁗, in a variable that covers an interval as θ covers the domain."""

    derivatives: tuple[sp.Expr, ...]
    variable: sp.Symbol
    interval: Interval


def in_theta_and_rational(derivation: Derivation) -> list[Form]:
    """The form in θ, and then one that is rational in another variable, if there is one."""
    (theta,), (mean,) = derivation.family.theta, derivation.mean
    domain = Interval(*derivation.domain[0])
    if (s := rationalise(mean, theta, domain)) is None:
        found = _chain(-mean, lambda f: derivative(f, theta))
        return [Form(tuple(map(sp.factor_terms, found)), theta, domain)]
    # From a short mean these are quick to factor, even at a degree that `factored` declines.
    is_short = degree(s.mean) <= MAX_DEGREE
    found = _chain(-s.mean, lambda f: (sp.factor if is_short else factored)(s.slope(f)))
    in_theta = Form(tuple(map(s.in_theta, found)), theta, domain)
    return [in_theta, Form(found, s.z, s.interval)] if is_short else [in_theta]


def through_mean(derivation: Derivation) -> tuple[sp.Expr, ...]:
    """They hold θ too where the mean alone will not do. Empty if there is no such form."""
    (theta,), (mean,) = derivation.family.theta, derivation.family.mean
    if not (variances := [*_variances(derivation)]):
        return ()
    # Each function that is left makes the later derivatives longer.
    V = min(variances, key=lambda form: (len(form.atoms(sp.Function)), sp.count_ops(form)))
    return _chain(-mean, lambda f: factored(derivative(f, theta) + V * f.diff(mean)))


def mean_interval(derivation: Derivation) -> Interval:
    (mean,) = derivation.family.mean
    return pieces([sp.Gt(margin, 0) for margin in derivation.mean_space or ()], mean, ())[0]


def _chain(first: sp.Expr, following: Callable[[sp.Expr], sp.Expr]) -> tuple[sp.Expr, ...]:
    found = [first]
    while len(found) < _COUNT:
        found.append(following(found[-1]))
    return tuple(found)


def _variances(derivation: Derivation) -> Iterator[sp.Expr]:
    (theta,), (m,), (mean,) = derivation.family.theta, derivation.family.mean, derivation.mean
    if derivation.mle is not None:
        positive = sp.Dummy(positive=True) if m in (derivation.mean_space or ()) else m
        yield factored(1 / derivation.mle[0].subs(m, positive).diff(positive)).subs(positive, m)
        return
    if sp.count_ops(mean) > _MAX_OPERATIONS or mean.has(sp.Sum):
        return
    mean = _in_low_orders(mean)
    parts = [part for part in sp.ordered(mean.atoms(sp.Function)) if part.has(theta)]
    masks = {part: sp.Symbol(f"_part{n}") for n, part in enumerate(parts)}
    masked = mean.xreplace(masks)
    slope = masked.diff(theta) + sum(
        masked.diff(mask) * _in_low_orders(derivative(part, theta)).xreplace(masks)
        for part, mask in masks.items()
    )
    for mask in masks.values():
        # The equation mean = m gives this part, if it is linear in it.
        equation = sp.together(masked - m).as_numer_denom()[0]
        if (rise := equation.diff(mask)) != 0 and not sp.expand(rise).has(mask):
            solved = slope.xreplace({mask: -equation.subs(mask, 0) / sp.expand(rise)})
            yield factored(solved).xreplace({mask: part for part, mask in masks.items()})


def _in_low_orders(expr: sp.Expr) -> sp.Expr:
    return expr.replace(lambda f: isinstance(f, sp.besseli | sp.besselk), sp.expand_func)
