"""From a family to its mathematics."""

import contextlib
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

import mpmath
import sympy as sp

from symgbic.derivation.branches import Branch
from symgbic.derivation.extent import find_branch
from symgbic.derivation.mean import mean_range
from symgbic.derivation.mle import closed_mle
from symgbic.derivation.normaliser import find_normaliser
from symgbic.derivation.partition.closed import closed_A
from symgbic.derivation.partition.pipeline import (
    check_claim,
    derive_computed,
    held_by_partition,
    needs_partition,
    with_A,
)
from symgbic.derivation.partition.survey import survey_of
from symgbic.derivation.records import Derivation
from symgbic.derivation.saturated import saturated_log_density
from symgbic.derivation.shift import find_shift
from symgbic.derivation.substitution import rationalise
from symgbic.derivation.trials import Trial, trials
from symgbic.derivation.variance import check_variance, integrate_variance
from symgbic.derivation.vector.cells import find_cell, units_of
from symgbic.derivation.vector.hull import find_hull
from symgbic.derivation.vector.mle import mle_by_elimination, mle_from_prior
from symgbic.derivation.vector.normaliser import find_vector_normaliser
from symgbic.derivation.vector.shares import derive_multinomial, is_multinomial
from symgbic.engine.base import InputError
from symgbic.spec.family import Family
from symgbic.symbolic.evaluate import BITS, numeric
from symgbic.symbolic.functions import derivative, log_of
from symgbic.symbolic.intervals import Interval

#: With more labels than this, the search takes over a second.
_MOST_LABELS_SEARCHED = 4


def derive(family: Family, search: bool = True) -> Derivation:
    """Check a family, and derive its domain, mean map, MLE and conjugate normaliser.

    Without `search`, no closed form is looked for.
    """
    family = with_constants_fixed(family)
    with mpmath.workprec(BITS):
        if family.stated_as == "variance":
            return _derive_from_variance(family, search)
        check_variance(derivation := _derive_from_h(family, search))
    return derivation


def _derive_from_variance(family: Family, search: bool) -> Derivation:
    """All that needs no h, which is enough for the rates."""
    family, branch, mean, means, link = integrate_variance(family)
    found, _ = _derive_from_mean(family, branch, mean, lambda _: means, search)
    check = (
        "A was integrated from the variance function. Not checked: that some h has this variance "
        "function. If none has, these are the formulas of a quasi-likelihood."
    )
    return replace(found, mle=(link,), log_h=sp.log(family.h), checks=(check,))


def _derive_from_h(family: Family, search: bool) -> Derivation:
    if not needs_partition(family):
        return _derive_stated(family, search)
    family = with_A(with_constants_fixed(family, held_by_partition(family)), None)
    check_claim(survey := survey_of(family))
    if search and (A := closed_A(survey)) is not None:
        # The form is checked as an author's would be, and numerics stand in if it fails.
        with contextlib.suppress(InputError):
            return _derive_stated(with_A(family, A, survey.probes[0]), search)
    return derive_computed(survey)


def constants_of(family: Family) -> tuple[str, ...]:
    """The known quantities that are built into the module."""
    with mpmath.workprec(BITS):
        return (*family.constants, *(held_by_partition(family) if needs_partition(family) else ()))


def _derive_stated(family: Family, search: bool) -> Derivation:
    log_h = log_of(family.h, family.nonnegative)
    if family.k >= _MOST_LABELS_SEARCHED and is_multinomial(family):
        return derive_multinomial(family, log_h)
    solve = _derive_scalar if family.k == len(family.y) == 1 else _derive_vector
    return solve(family, log_h, trials(family, log_h), search)


def derive_on_branch(
    family: Family, branch: Branch, trial: Trial, search: bool
) -> tuple[Derivation, Interval]:
    """For one parameter: all that follows from A alone, and the range of the mean."""
    (theta,) = family.theta
    range_of = partial(mean_range, theta=theta, branch=branch, trial=trial)
    return _derive_from_mean(family, branch, -derivative(branch.A, theta), range_of, search)


def _derive_from_mean(
    family: Family, branch: Branch, mean: sp.Expr, range_of: Callable[[sp.Expr], Interval],
    search: bool,
) -> tuple[Derivation, Interval]:  # fmt: skip
    (theta,), (m,) = family.theta, family.mean
    if s := (rationalise(mean, theta, branch.interval) if search else None):
        mean = s.in_theta(s.mean)
    mean_at, means = numeric(mean, theta), range_of(mean)
    mle = None if s is None else closed_mle(s, mean_at, m, branch, means)
    derivation = Derivation(
        family=family,
        domain=(branch.interval,),
        mean=(mean,),
        mean_space=means.margins(m),
        mle=None if mle is None else (mle,),
        normaliser=find_normaliser(family, branch, s, mean_at, means),
        log_h=sp.S.Zero,
        units=(branch.unit,),
    )
    return derivation, means


def _derive_scalar(family: Family, log_h: sp.Expr, tried: list[Trial], search: bool) -> Derivation:
    family, branch, checks = find_branch(family, tried)
    (found, means), saturated = derive_on_branch(family, branch, tried[0], search), None
    if found.mle is not None:
        saturated = saturated_log_density(family, branch.A, log_h, found.mle[0], means, tried)
        checks.append("theta_hat inverts the mean, in floating point too, out to both ends.")
    if found.normaliser.log_C is not None:
        checks.append("log C agrees with quadrature at three values of (alpha, beta).")
    shift = find_shift(family, log_h) if search else None
    return replace(found, log_h=log_h, saturated=saturated, shift=shift, checks=tuple(checks))


def _derive_vector(family: Family, log_h: sp.Expr, tried: list[Trial], search: bool) -> Derivation:
    cell, checks = find_cell(family, tried)
    mle, mean_space = mle_by_elimination(cell) if search else (None, None)
    normaliser = find_vector_normaliser(cell, mean_space, search)
    if mle is None and normaliser.log_C is not None:
        mle, mean_space = mle_from_prior(normaliser.log_C, cell)
    if mle is not None:
        checks.append("theta_hat inverts the mean, in floating point too, across the domain.")
    if normaliser.log_C is not None or normaliser.reduction is not None:
        checks.append("Each integral that was done symbolically agrees with quadrature.")
    return Derivation(
        family=cell.family,
        domain=cell.bounds,
        mean=cell.cumulant.mean,
        mean_space=mean_space,
        mle=mle,
        normaliser=normaliser,
        log_h=log_h,
        shift=find_shift(family, log_h) if search else None,
        checks=tuple(checks),
        units=tuple(units_of(cell)),
        hull=find_hull(cell) if search and mean_space is None else None,
    )


def with_constants_fixed[F: Family](family: F, further: Collection[str] = ()) -> F:
    values = {}
    for known in family.known:
        if known.name in (*family.constants, *further):
            if known.default is None:
                raise InputError(
                    f"{known.name} is part of {family.stated_as} or its domain, so it needs one "
                    f"value for all rows. Pass --set {known.name}=NUMBER, give it a default, or "
                    f"call family.fix({known.name}=NUMBER)."
                )
            values[known.name] = known.default
    return family.fix(**values) if values else family
