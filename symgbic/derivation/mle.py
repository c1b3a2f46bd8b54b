"""The inverse of the mean map, where it has a closed form that is safe in floating point."""

import sys
from collections.abc import Iterator

import mpmath
import sympy as sp

from symgbic.derivation.branches import Branch
from symgbic.derivation.substitution import Substitution
from symgbic.symbolic.algebra import degree, factored
from symgbic.symbolic.evaluate import BITS, Function, Real, numeric, value_of
from symgbic.symbolic.intervals import UNIT, Interval
from symgbic.symbolic.zeros import singular_points

_HALVINGS = range(1, 41, 3)
#: The error allowed in float64, relative to the distance from θ to the domain's edge.
TOLERANCE = 1e-11
ROUNDING = 8 * sys.float_info.epsilon


def closed_mle(
    s: Substitution, mean: Function, m: sp.Symbol, branch: Branch, means: Interval
) -> sp.Expr | None:
    """θ̂ in terms of the mean m: the first root that is right over the whole of `means`."""
    start = mean(branch.centre)
    scale = abs(mean(*branch.probes[1]) - start)
    ladder = [float(means.toward(side, start, scale, n)) for side in (0, 1) for n in _HALVINGS]
    points = [point for point in (float(start), *ladder) if means.contains(point)]
    for root in _roots(s, m):
        for form in _forms(s, root):
            # A quadratic's root is 0/0 where the leading coefficient vanishes.
            if any(means.contains(value_of(point)) for point in singular_points(form, m)):
                continue
            theta_hat = numeric(form, m)
            if all(_is_accurate(theta_hat, mean, branch, point) for point in points):
                return form
    return None


def _roots(s: Substitution, m: sp.Symbol) -> list[sp.Expr]:
    """The solutions z of mean(z) = m, if that equation is linear or quadratic."""
    numerator, denominator = sp.fraction(sp.together(s.mean))
    equation = numerator - m * denominator
    if degree(equation) > 100:
        return []
    match sp.Poly(equation, s.z).all_coeffs():
        case [b, c]:
            return [factored(-c / b)]
        case [a, b, c]:
            # Each root has two forms, and which of them cancels depends on the sign of b.
            radical = sp.sqrt(sp.expand(b**2 - 4 * a * c))
            halves = [-b + radical, -b - radical]
            return [half / (2 * a) for half in halves] + [2 * c / half for half in halves]
    return []


def _forms(s: Substitution, root: sp.Expr) -> Iterator[sp.Expr]:
    """Ways to write θ at a root. As z nears 1, log z keeps its digits only as a log1p."""
    if s.interval == UNIT and s.theta.has(sp.log(s.z)):
        yield s.theta.subs(sp.log(s.z), -sp.log(1 + factored(1 / root - 1))).subs(s.z, root)
    yield s.theta.subs(s.z, root)


def _is_accurate(theta_hat: Function, mean: Function, branch: Branch, m: Real) -> bool:
    with mpmath.workprec(2 * BITS):
        theta = theta_hat(m)
        if not (branch.interval.contains(theta) and abs(mean(theta) - m) <= 1e-30 * (abs(m) or 1)):
            return False
        edge = min(abs(theta - end) for end in branch.interval.ends())
        # No formula can do better than the rounding of m and of θ allows.
        allowed = TOLERANCE * min(edge, abs(theta) + branch.scale) + ROUNDING * abs(theta)
        allowed += abs(theta_hat(m * (1 + ROUNDING)) - theta)
    with mpmath.workprec(sys.float_info.mant_dig):
        rounded = theta_hat(m)
    return bool(abs(rounded - theta) <= allowed)
