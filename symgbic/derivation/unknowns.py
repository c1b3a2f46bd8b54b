"""Known quantities that have a prior, and the statistics that suffice when they are left unset."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import mpmath
import sympy as sp

from symgbic.derivation.quadrature import log_integral
from symgbic.derivation.records import Derivation
from symgbic.engine.base import InputError
from symgbic.spec.expression import as_text
from symgbic.spec.family import Family
from symgbic.spec.known import Known
from symgbic.symbolic.evaluate import BITS, numeric
from symgbic.symbolic.functions import log_of
from symgbic.symbolic.intervals import LINE, POSITIVE, Interval, margin, pieces, stretch

#: A product of sums that has more terms than this is not multiplied out.
_MAX_TERMS = 32


@dataclass(frozen=True)
class Prior:
    """The prior of one quantity."""

    known: Known
    interval: Interval
    #: Normalised, if it is proper.
    log_density: sp.Expr
    proper: bool


@dataclass(frozen=True)
class Separation:
    """ψ, size and log h as sums of f(unknowns) · g(row)."""

    of_row: tuple[sp.Expr, ...]
    #: These stand for the sums of `of_row` over a group.
    sums: tuple[sp.Symbol, ...]
    #: A group's Σψ, Σ size and Σ log h, in the unknowns and the sums.
    totals: tuple[sp.Expr, ...]


@dataclass(frozen=True)
class GaussianScale:
    """A row's density is exp(rest) τ^(k/2) exp(−τ weight |x − θ|² / 2), with τ = unknown^power."""

    power: sp.Expr
    x: tuple[sp.Expr, ...]
    weight: sp.Expr
    rest: sp.Expr
    #: The prior is 1 / unknown on (0, ∞), under which τ integrates in closed form.
    log_uniform: bool


@dataclass(frozen=True)
class Sharing:
    priors: tuple[Prior, ...]
    #: What suffices when all those quantities are unset; None if only the rows do.
    statistics: Separation | GaussianScale | None


def is_gaussian(derivation: Derivation) -> bool:
    """Whether A is quadratic, so that θ is the location of a Gaussian."""
    family = derivation.family
    is_free = all(ends == LINE for ends in derivation.domain)
    return is_free and bool(family.A.is_polynomial(*family.theta))


def find_sharing(derivation: Derivation) -> Sharing:
    family = derivation.family
    with mpmath.workprec(BITS):
        priors = tuple(_prior(q, q.prior) for q in family.known if q.prior is not None)
    if not priors:
        return Sharing((), None)
    if len(priors) == 1 and (scale := _gaussian_scale(family, derivation.log_h, priors[0])):
        return Sharing(priors, scale)
    if derivation.shift is not None:
        # Sums of powers of y would lose the digits that centring the rows keeps.
        return Sharing(priors, None)
    formulas = (*family.psi, family.size, derivation.log_h)
    return Sharing(priors, _separation(formulas, {prior.known.symbol for prior in priors}))


def _prior(known: Known, density: sp.Expr) -> Prior:
    symbol, words = known.symbol, f"The prior of {known.name}, {as_text(density)},"
    intervals = pieces(known.domain, symbol, ())
    if len(intervals) != 1:
        raise InputError(f"{known.name} has a prior, so its domain must be one interval. Mend it.")
    (interval,) = intervals
    log_density = log_of(density, [*map(margin, known.domain)])
    log_f = numeric(log_density, symbol)
    spread = [stretch(*interval.ends(), u + 0.13)[0] for u in range(-30, 31, 2)]
    for point in (*interval.samples(), *spread):
        if mpmath.isnan(log_f(point)):
            raise InputError(
                f"{words} is negative or undefined at {float(point):.3g}. Correct it, or narrow "
                "the domain."
            )
    log_mass = log_integral(log_f, interval)
    if not log_mass > -math.inf:
        raise InputError(f"{words} has no mass in its domain. Correct it.")
    proper = log_mass < math.inf
    constant = sp.Rational(f"{log_mass:.12f}") if proper else 0
    return Prior(known, interval, log_density - constant, proper)


def _gaussian_scale(family: Family, log_h: sp.Expr, prior: Prior) -> GaussianScale | None:
    unknown = prior.known.symbol
    weight, precision = family.size.as_independent(unknown, as_Add=False)
    base, power = precision.as_base_exp()
    standard = sp.expand(family.A + sum(theta**2 for theta in family.theta) / 2) == 0
    if not (standard and base == unknown and power.is_Rational and prior.interval.low >= 0):
        return None
    x = tuple(psi / family.size for psi in family.psi)
    square = family.size * sum(each**2 for each in x) / 2
    rest = sp.expand(log_h + square - family.k * power * sp.log(unknown) / 2)
    if sp.Tuple(*x, rest).has(unknown):
        return None
    log_uniform = prior.interval == POSITIVE and prior.known.prior == 1 / unknown
    return GaussianScale(power, x, weight, rest, log_uniform)


def _separation(formulas: Sequence[sp.Expr], unknowns: set[sp.Symbol]) -> Separation | None:
    sums: dict[sp.Expr, sp.Symbol] = {}
    totals = []
    for formula in formulas:
        if (terms := _products(formula, unknowns)) is None:
            return None
        by_row: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.Zero)
        for f, g in terms:
            by_row[g] += f
            sums.setdefault(g, sp.Symbol(f"_sum{len(sums) + 1}", real=True))
        totals.append(sp.Add(*(f * sums[g] for g, f in by_row.items())))
    return Separation(tuple(sums), tuple(sums.values()), tuple(totals))


def _products(expr: sp.Expr, unknowns: set[sp.Symbol]) -> list[tuple[sp.Expr, sp.Expr]] | None:
    """The pairs (f, g) with expr = Σ f(unknowns) · g(row). Powers of sums would cancel, so stay."""
    if expr.free_symbols <= unknowns:
        return [(expr, sp.S.One)]
    if not expr.free_symbols & unknowns:
        return [expr.as_coeff_Mul()]
    if not (expr.is_Add or expr.is_Mul):
        return None
    terms = [] if expr.is_Add else [(sp.S.One, sp.S.One)]
    for argument in expr.args:
        if (part := _products(argument, unknowns)) is None:
            return None
        terms = terms + part if expr.is_Add else [(a * f, b * g) for a, b in terms for f, g in part]
        if len(terms) > _MAX_TERMS:
            return None
    return terms
