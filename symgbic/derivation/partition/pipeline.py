"""The mathematics of a family whose A is computed: all that can be said of it without a formula."""

import math
from collections.abc import Iterator
from dataclasses import replace

import mpmath
import numpy as np
import sympy as sp

from symgbic.derivation.branches import as_unit
from symgbic.derivation.density import TOLERANCE, is_one, place, total_at
from symgbic.derivation.partition.reference import A_at, Moments
from symgbic.derivation.partition.support import parts_of
from symgbic.derivation.partition.survey import Survey, survey_of
from symgbic.derivation.partition.tails import limit, range_of_psi
from symgbic.derivation.records import Derivation, Normaliser, Partition
from symgbic.derivation.trials import Trial, described, trials
from symgbic.derivation.vector.region import mapped
from symgbic.engine.base import InputError
from symgbic.spec.family import Family, prior_in_A
from symgbic.spec.forms import K
from symgbic.symbolic.evaluate import Point, value_of
from symgbic.symbolic.functions import log_of
from symgbic.symbolic.intervals import LINE, Interval

#: Relative distances from a finite end of the domain, at which the mean is followed to its limit.
_APPROACH = (1e-6, 1e-12, 1e-18)
#: The error of a mean by mpmath's rules.
_ROUGH = 1e-8
#: A standardised cumulant below this is the rules' error, and the density is Gaussian.
_GAUSSIAN = 1e-5


def needs_partition(family: Family) -> bool:
    """Whether A must come from h and ψ, as it must for a density that lacks its constant."""
    if not family.up_to_constant or len(family.y) > 1:
        return family.computed
    assert family.theta_example is not None
    trial = trials(family, log_of(family.h, family.nonnegative))[0]
    A = family.A.xreplace(trial.values)
    return not is_one(total_at(family, A, trial, family.theta_example))


def with_A(family: Family, A: sp.Expr | None, example: Point | None = None) -> Family:
    """With this formula, which is real at `example`, or else with none."""
    if example is not None:
        family = family.updated(theta_example=tuple(map(sp.Rational, example)))
    return family.updated(A=-K(*family.theta) if A is None else A)


def held_by_partition(family: Family) -> list[str]:
    """The known quantities that change A. Any other may vary by row."""
    free = [known for known in family.known if not known.fixed]
    if not free:
        return []
    survey, held = survey_of(family), []
    for known in free:
        x = known.symbol
        moved = [trial for trial in survey.trials if trial.values[x] != survey.trial.values[x]]
        # An indicator of censoring has no other value at which a row is a density.
        untried = not moved and sp.Tuple(family.h, *family.psi, *family.support).has(x)
        if (untried and not family.size.has(x)) or not all(_has_same_A(survey, t) for t in moved):
            if known.prior is not None:
                raise prior_in_A(family, known)
            held.append(known.name)
    return held


def _has_same_A(survey: Survey, trial: Trial) -> bool:
    pairs = zip(survey.probes[:2], survey.values, strict=False)
    return all(abs(A_at(trial, theta) - A) < TOLERANCE * max(1, abs(A)) for theta, A in pairs)


def check_claim(survey: Survey) -> None:
    """A constant that the author gave is not used, but a wrong one shows a slip."""
    family, trial = survey.family, survey.trial
    if family.claim is None:
        return
    point = dict(zip(family.theta, map(sp.Rational, survey.probes[0]), strict=True))
    if (own := family.parameters) is not None:
        point = dict(zip(own.symbols, own.example, strict=True))
    density = family.claim.xreplace(family.fixed | trial.values | point)
    constant, kernel = density.as_independent(*family.y, as_Add=False)
    log_kernel = log_of(kernel, family.nonnegative)
    total = value_of(constant) * mpmath.exp(replace(trial, log_h=log_kernel, psi=()).total().log)
    if not abs(total - 1) < TOLERANCE:
        verb = "sums" if trial.discrete else "integrates"
        found = (
            f"it {verb} to {float(total):.9g}, not 1"
            if 0 < total < mpmath.inf
            else "its constant has no finite value, as when a sum diverges"
        )
        cure = "every factor that is free of y" if own else family.stated_as
        raise InputError(
            f"The density does not normalise: at {described(point | trial.values)} {found}. Check "
            f"it and the support, or leave out {cure}, and A is computed."
        )


def derive_computed(survey: Survey) -> Derivation:
    family, trial = survey.family, survey.trial
    proper, mean_space = (family.beta,), None
    if family.k == 1:
        # Diaconis and Ylvisaker (1979), Theorem 1, which does not need the family to be steep.
        hull = Interval(*(end / trial.size for end in range_of_psi(trial)))
        proper += hull.margins(family.alpha[0], family.beta)
        mean_space = _mean_range(survey, hull).margins(family.mean[0])
    references = tuple(zip(survey.probes, survey.values, strict=True))
    verb = "sum" if trial.discrete else "integral"
    return Derivation(
        family=family,
        domain=survey.bounds,
        mean=tuple(-family.A.diff(x) for x in family.theta),
        mean_space=mean_space,
        mle=None,
        normaliser=Normaliser(None, proper, "quadrature over theta, as A has no closed form"),
        log_h=survey.log_h,
        checks=(
            f"K is the log of the {verb} of h exp(psi theta) over the support, divided by the "
            "size. No closed form was found, so the module computes it and keeps a table.",
            "The domain comes from how log h and psi grow toward each end of the support.",
            f"The {verb} is finite at {'; '.join(map(place, survey.probes))}, where the module's "
            "rule must agree with mpmath.",
        ),
        units=tuple(_units(survey)),
        partition=Partition(tuple(parts_of(trial)), float(trial.size), references),
    )


def _mean_range(survey: Survey, hull: Interval) -> Interval:
    """At a finite end of the domain the mean may stop short, and the family is then not steep."""
    trial, ((centre,), *_), ends = survey.trial, survey.probes, []
    for end, extreme in zip(survey.bounds[0], hull, strict=True):
        if end.is_infinite:
            ends.append(extreme)
            continue
        at = value_of(end)
        thetas = [[at + distance * (centre - at)] for distance in _APPROACH]
        means = [Moments(trial, theta).of(trial.psi[0]) for theta in thetas]
        is_finite = all(map(math.isfinite, means))
        ends.append(limit(means, _ROUGH) / trial.size if is_finite else extreme)
    return Interval(*ends)


def _units(survey: Survey) -> Iterator[float]:
    """For each θ_j on the whole line, the power of two over which the variance of ψ_j changes."""
    trial, free = survey.trial, [ends == LINE for ends in survey.bounds]
    theta = [0.0 if is_free else x for is_free, x in zip(free, survey.probes[0], strict=True)]
    if not mapped(survey.bounds, survey.family.theta).contains(np.array(theta)):
        theta = list(survey.probes[0])
    for psi, is_free in zip(trial.psi, free, strict=True):
        if not is_free or trial.discrete:
            yield 1.0
            continue
        mean = Moments(trial, theta).of
        sd = math.sqrt(mean((centred := psi - mean(psi)) ** 2))
        skew, fourth = (mean((centred / sd) ** n) for n in (3, 4))
        bend = max(abs(skew), abs(fourth - 3))
        unit = 1 / sd / (max(abs(skew), math.sqrt(abs(fourth - 3))) if bend > _GAUSSIAN else 1)
        yield as_unit(unit)
