"""The inverse of a vector mean map, where elimination finds it, and the means that it admits."""

import itertools
import sys
from collections import Counter
from collections.abc import Iterator, Sequence

import mpmath
import numpy as np
import sympy as sp

from symgbic.derivation.mle import ROUNDING, TOLERANCE
from symgbic.derivation.records import Bounds
from symgbic.derivation.vector import region
from symgbic.derivation.vector.cells import Cell
from symgbic.derivation.vector.cumulant import jointly
from symgbic.engine.base import Array
from symgbic.spec.family import Family
from symgbic.symbolic.algebra import degree, factored, with_exponentials

#: Elimination gives up on an equation of a higher degree, or with more operations.
_MAX_DEGREE, _MAX_OPERATIONS = 12, 300
#: A formula in more symbols than this takes long to factor.
_MAX_SYMBOLS = 10

type Formulas = tuple[sp.Expr, ...]
#: θ̂ and the mean space.
type _Found = tuple[Formulas | None, Formulas | None]


def mle_by_elimination(cell: Cell) -> _Found:
    """θ̂ in terms of the mean, and margins that are all positive just where it is in the domain."""
    for forms, unknowns in _changes(cell):
        change = dict(zip(cell.family.theta, forms, strict=True))
        means = [with_exponentials(mean).xreplace(change) for mean in cell.cumulant.mean]
        if not all(mean.is_rational_function(*unknowns) for mean in means):
            continue
        equations = [mean - m for mean, m in zip(means, cell.family.mean, strict=True)]
        if solution := _solve(equations, unknowns):
            solved = (form.xreplace(solution) for form in forms)
            mle = tuple(f if isinstance(f, sp.log) else _tidy(f) for f in solved)
            positive = [solution[unknown] for unknown in unknowns if unknown.is_positive]
            return _checked(mle, positive, cell)
    return None, None


def _changes(cell: Cell) -> Iterator[tuple[Formulas, Sequence[sp.Symbol]]]:
    """θ in terms of unknowns: one for each component, or else a length and ratios."""
    pairs = zip(cell.family.theta, cell.bounds, strict=True)
    changes = (_rationalising(theta, cell.cumulant.mean, ends) for theta, ends in pairs)
    forms, unknowns = zip(*changes, strict=True)
    yield forms, unknowns
    if corner := region.corner(cell.bounds):
        *ratios, z = (sp.Dummy(positive=True) for _ in corner)
        sides = zip(corner, [*ratios, 1], strict=True)
        yield tuple(end + side * w * z for (end, side), w in sides), [*ratios, z]


def mle_from_prior(log_C: sp.Expr, cell: Cell) -> _Found:
    """The same, from the prior mean of θ at α = β · mean, which tends to θ̂ as β grows."""
    family = cell.family
    beta = family.beta
    ray = {alpha: beta * m for alpha, m in zip(family.alpha, family.mean, strict=True)}
    limits = []
    for alpha in family.alpha:
        moment = -log_C.diff(alpha).xreplace(ray)
        if not moment.is_rational_function() or sp.count_ops(moment) > _MAX_OPERATIONS:
            return None, None
        above, below = (sp.Poly(part, beta) for part in sp.fraction(sp.together(moment)))
        limits.append(_centred(above.LC() / below.LC(), family))
    return _checked(tuple(limits), [], cell)


def _centred(formula: sp.Expr, family: Family) -> sp.Expr:
    """The formula in variances and covariances, which cancel less than raw moments do."""
    means = dict(zip(family.psi, family.mean, strict=True))
    pairs = itertools.combinations_with_replacement(means, 2)
    products = {means[a * b]: means[a] * means[b] for a, b in pairs if a * b in means}
    central = _tidy(formula.xreplace({m: m + product for m, product in products.items()}))
    return central.xreplace({m: m - product for m, product in products.items()})


def _checked(mle: Formulas, positive: Sequence[sp.Expr], cell: Cell) -> _Found:
    points = np.vstack([cell.probes, cell.around(max(3, 40 // cell.family.k), 6.0)])
    if not _is_accurate(mle, cell, points):
        return None, None
    return mle, _mean_space(mle, positive, cell)


def _rationalising(theta: sp.Symbol, means: Formulas, bounds: Bounds) -> tuple[sp.Expr, sp.Symbol]:
    """θ in terms of an unknown, in which the means may be rational functions."""
    z, whole = sp.Dummy(positive=True), sp.Tuple(*means)
    if any(f.has(theta) for f in whole.atoms(sp.exp, sp.sinh, sp.cosh, sp.tanh)):
        return sp.log(z), z
    if any(p.has(theta) and not p.exp.is_Integer for p in whole.atoms(sp.Pow)):
        for end, sign in zip(bounds, (1, -1), strict=True):
            if end.is_number and end.is_finite:
                return end + sign * z**2, z
    return theta, theta


def _solve(
    equations: list[sp.Expr], unknowns: Sequence[sp.Symbol]
) -> dict[sp.Symbol, sp.Expr] | None:
    """Eliminate one unknown at a time, from the shortest equation that gives one."""
    # A denominator that the equations share becomes an unknown, which keeps them short.
    sums = Counter(
        p.base for e in equations for p in e.atoms(sp.Pow) if p.base.is_Add and p.exp < 0
    )
    shared = {base: sp.Dummy() for base in sp.ordered(sums) if sums[base] > 1}
    left = {*unknowns, *shared.values()}
    equations = [e.xreplace(shared) for e in equations] + [s - base for base, s in shared.items()]
    numerators, steps = [_numerator(e, left) for e in equations], []
    while numerators:
        if None in numerators:
            return None
        pending = [e for e in numerators if e is not None]
        by_length = sorted(pending, key=lambda e: len(sp.Add.make_args(e)))
        found = ((e, *root) for e in by_length for root in _roots(e, left))
        if (step := next(found, None)) is None:
            return None
        used, unknown, root = step
        steps.append((unknown, root))
        left.remove(unknown)
        pending.remove(used)
        numerators = [
            _numerator(e.xreplace({unknown: root}), left) if e.has(unknown) else e for e in pending
        ]
    solution: dict[sp.Symbol, sp.Expr] = {}
    for unknown, root in reversed(steps):
        solution[unknown] = _tidy(root.xreplace(solution))
    return solution


def _numerator(equation: sp.Expr, unknowns: set[sp.Symbol]) -> sp.Expr | None:
    """The equation as a polynomial, less the factors that no regular family lets vanish."""
    numerator = sp.numer(sp.together(equation))
    if degree(numerator) > _MAX_DEGREE or sp.count_ops(numerator) > _MAX_OPERATIONS:
        return None
    parts = [part.as_base_exp()[0] for part in sp.Mul.make_args(_tidy(sp.expand(numerator)))]
    sums = [part for part in parts if part.is_Add and part.has(*unknowns)] if unknowns else []
    # A factor without a mean in it would tie the parameters to each other.
    sums = [part for part in sums if part.free_symbols - unknowns] or sums
    return sp.expand(sp.Mul(*sums)) if sums else None


def _roots(equation: sp.Expr, unknowns: set[sp.Symbol]) -> Iterator[tuple[sp.Symbol, sp.Expr]]:
    """Each unknown x for which the equation is a·x + b, or a·x² + b with x > 0."""
    options = []
    for x in sp.ordered(equation.free_symbols & unknowns):
        constant, varying = equation.as_independent(x, as_Add=True)
        for power in (1, 2) if x.is_positive else (1,):
            slope = sp.Add(*(term / x**power for term in sp.Add.make_args(varying)))
            if constant != 0 and not slope.has(x):
                cost = (power, len(slope.free_symbols & unknowns), len(slope.free_symbols))
                options.append((cost, x, (-constant / slope) ** sp.Rational(1, power)))
    return ((x, root) for _, x, root in sorted(options, key=lambda option: option[0]))


def _tidy(expr: sp.Expr) -> sp.Expr:
    if len(expr.free_symbols) <= _MAX_SYMBOLS and sp.count_ops(expr) <= _MAX_OPERATIONS:
        return factored(expr)
    return sp.factor_terms(sp.expand(expr) if expr.is_polynomial() else expr)


def _is_accurate(mle: Formulas, cell: Cell, points: Array) -> bool:
    theta_hat = jointly(mle, cell.family.mean)
    for theta in points:
        exact = cell.cumulant.mean_at(theta)
        if not all(
            abs(a - b) <= 1e-25 * (1 + abs(b)) for a, b in zip(theta_hat(exact), theta, strict=True)
        ):
            return False
        mean = [mpmath.mpf(float(each)) for each in exact]
        true = np.array(theta_hat(mean))
        if not all(map(mpmath.isfinite, true)):
            continue  # Rounding has put the mean on the boundary.
        # No formula can do better than the rounding of the means allows.
        allowed = TOLERANCE * abs(true)
        for j, each in enumerate(mean):
            allowed += abs(theta_hat([*mean[:j], each * (1 + ROUNDING), *mean[j + 1 :]]) - true)
        with mpmath.workprec(sys.float_info.mant_dig):
            rounded = np.array(theta_hat(mean))
        if (abs(rounded - true) > allowed).any():
            return False
    return True


def _mean_space(mle: Formulas, positive: Sequence[sp.Expr], cell: Cell) -> Formulas | None:
    """While no factor of these changes sign, θ̂ stays in the domain. That may be too strict."""
    at_mle = dict(zip(cell.family.theta, mle, strict=True))
    walls = [*positive, *(_tidy(margin.xreplace(at_mle)) for margin in cell.margins)]
    parts = [factor for wall in walls for factor in region.factors(wall)]
    parts += region.critical(sp.Tuple(*mle))
    centre = np.array(cell.cumulant.mean_at(cell.centre), float)
    margins = region.oriented(map(sp.expand, parts), cell.family.mean, centre)
    signs = {m: sp.Dummy(positive=True) for m in margins if m.is_Symbol}
    margins = [m for m in margins if m.is_Symbol or not m.xreplace(signs).is_positive]
    at = jointly(margins, cell.family.mean)
    inside = all(
        gap > 0 for theta in cell.around(60, 4.0) for gap in at(cell.cumulant.mean_at(theta))
    )
    return tuple(sp.ordered(margins)) if inside else None
