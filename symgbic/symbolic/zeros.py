"""Where a formula in one variable vanishes, and where it may stop being smooth.

Both searches may return too many points. Callers test what lies between and across them.
"""

import itertools
from collections.abc import Callable, Iterable
from functools import partial

import mpmath
import sympy as sp

from symgbic.symbolic.algebra import MAX_DEGREE, with_exponentials
from symgbic.symbolic.evaluate import BITS, Real, is_stable, numeric, value_of
from symgbic.symbolic.special import NormalCdf, Special, UpperGamma

_TURNS = (-2 * sp.pi, 0, 2 * sp.pi)
_INVERSES: dict[type, Callable[[sp.Expr], list[sp.Expr]]] = {
    sp.exp: lambda v: [sp.log(v)],
    sp.log: lambda v: [sp.exp(v)],
    sp.Abs: lambda v: [v, -v],
    sp.cos: lambda v: [sign * sp.acos(v) + turn for sign in (1, -1) for turn in _TURNS],
    sp.sin: lambda v: [x + turn for x in (sp.asin(v), sp.pi - sp.asin(v)) for turn in _TURNS],
    sp.tan: lambda v: [sp.atan(v) + turn / 2 for turn in _TURNS],
    sp.cosh: lambda v: [sp.acosh(v), -sp.acosh(v)],
    sp.sinh: lambda v: [sp.asinh(v)],
    sp.tanh: lambda v: [sp.atanh(v)],
    sp.atan: lambda v: [sp.tan(v)],
    sp.asin: lambda v: [sp.sin(v)],
    sp.acos: lambda v: [sp.cos(v)],
}
_MAY_BE_SINGULAR = (sp.Function, sp.Pow, sp.Min, sp.Max)
_NEVER_ZERO = (
    sp.gamma, sp.factorial, sp.beta, sp.besselk, sp.erfc, sp.zeta, sp.sech, sp.Sum, NormalCdf,
    UpperGamma,
)  # fmt: skip
#: The steps of a floor that are listed. A density with more has little mass in each.
_STEPS = range(-32, 33)


def zeros(expr: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """The real zeros in order, exact where they can be. A periodic formula gives those near 0."""
    return in_order(_solve(expr, x, sp.S.Zero))


def singular_points(expr: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """The poles, branch points and kinks, in order."""
    parts = sp.ordered(part for part in expr.atoms(*_MAY_BE_SINGULAR) if part.has(x))
    # A part that holds the index of a sum has no value of its own.
    parts = (part for part in parts if part.free_symbols <= expr.free_symbols)
    return in_order(z for part in parts for u in singular_arguments(part) for z in zeros(u, x))


def in_order(points: Iterable[sp.Expr]) -> list[sp.Expr]:
    """The distinct finite real points, from the least."""
    distinct: dict[float, sp.Expr] = {}
    for point in sorted(points, key=lambda point: point.has(sp.Float)):
        if not point.has(sp.I):
            with mpmath.workprec(BITS):
                value = value_of(point)
            if mpmath.isfinite(value):
                distinct.setdefault(float(value), point)
    return [distinct[value] for value in sorted(distinct)]


def bisected(
    holds: Callable[[Real], bool | None], inside: Real, outside: Real, halvings: int
) -> tuple[Real, Real]:
    """A point at which a test holds and one at which it does not, brought closer together."""
    for _ in range(halvings):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return inside, outside


def singular_arguments(part: sp.Expr) -> list[sp.Expr]:
    """The expressions at whose zeros `part` is singular."""
    first = part.args[0]
    match part:
        case sp.Pow():
            return [] if part.exp.is_Integer and part.exp > 0 else [first]
        case sp.log() | sp.Abs() | sp.gamma() | sp.loggamma() | sp.beta():
            return list(part.args)
        case sp.Min() | sp.Max():
            return [a - b for a, b in itertools.combinations(part.args, 2)]
        case sp.factorial():
            return [first + 1]
        case sp.tan():
            return [sp.cos(first)]
        case sp.zeta():
            return [first - 1]
        case sp.besseli() | sp.besselk():
            return [part.args[1]]
        case sp.LambertW():
            return [first + sp.exp(-1)]
        case sp.asin() | sp.acos() | sp.acosh():
            return [first - 1, first + 1]
        case sp.floor() | sp.ceiling():
            return [first - step for step in _STEPS]
        case sp.Piecewise():
            return [test.lhs - test.rhs for test in sp.ordered(part.atoms(sp.Rel))]
        case Special():
            return [part.args[-1] - point for point in part.singularities]
    return []


def _solve(expr: sp.Expr, x: sp.Symbol, value: sp.Expr) -> list[sp.Expr]:
    """Solve expr = value by undoing the outermost operation."""
    if not expr.has(x) or not in_order([value]):
        return []
    if expr == x:
        return [value]
    offset, rest = expr.as_independent(x, as_Add=True)
    scale, rest = rest.as_independent(x, as_Add=False)
    if rest != expr:
        return _solve(rest, x, (value - offset) / scale)

    if type(expr) in _INVERSES:
        equations = [(expr.args[0], v) for v in _INVERSES[type(expr)](value)]
    elif expr.is_Pow and not expr.exp.has(x):
        root = abs(value) ** (1 / expr.exp)
        equations = [
            (expr.base, r) for r in (root, -root) if sp.sign(r**expr.exp) == sp.sign(value)
        ]
    elif expr.is_Pow and not expr.base.has(x):
        equations = [(expr.exp, sp.log(value) / sp.log(expr.base))]
    elif isinstance(expr, sp.Piecewise):
        equations = [(branch, value) for branch, _ in expr.args]
    elif value == 0 and expr.is_Mul:
        equations = [(factor, value) for factor in expr.args]
    elif value == 0 and isinstance(expr, _NEVER_ZERO):
        equations = []
    else:
        return _polynomial_roots(expr - value, x)
    return [root for left, right in equations for root in _solve(left, x, right)]


def _polynomial_roots(expr: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """The zeros of a polynomial in x or in one function of x, or else those found by bisection."""
    numerator = sp.numer(sp.together(with_exponentials(expr)))
    is_plain = numerator.has(x) and not numerator.has(sp.Piecewise, sp.Sum)
    if is_plain and all(abs(n) <= MAX_DEGREE for n in _orders(numerator)):
        generators = [g for g in sp.Poly(numerator).gens if g.has(x)]
        if len(generators) == 1 and (generators[0] == x or type(generators[0]) in _INVERSES):
            polynomial = sp.Poly(numerator, generators[0])
            roots = sp.roots(polynomial, cubics=False, quartics=False)
            if sum(roots.values()) == polynomial.degree():
                return [z for root in roots for z in _solve(generators[0], x, root)]
    # A zero at the origin is often a double one, which no change of sign would show.
    return [sp.S.Zero, *_sign_changes(expr, x)]


def _orders(expr: sp.Expr) -> list[int]:
    """The degrees that SymPy would give the powers and exponentials in expr."""
    exponents = [power.as_base_exp()[1] for power in expr.atoms(sp.Pow, sp.exp)]
    terms = [term for exponent in exponents for term in sp.Add.make_args(exponent)]
    return [term.as_coeff_Mul(rational=True)[0].p for term in terms]


def _sign_changes(expr: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    f = numeric(expr, x)
    found = []

    def has_sign(sign: Real, point: Real) -> bool:
        return bool(f(point) * sign > 0)

    with mpmath.workprec(BITS):
        ladder = [mpmath.mpf(1.5) ** j for j in range(-40, 41)]
        for side in (-1, 1):
            samples = [(side * step, f(side * step)) for step in ladder]
            for (a, at_a), (b, at_b) in itertools.pairwise(samples):
                if at_a * at_b < 0 or (at_a and not at_b):
                    _, b = bisected(partial(has_sign, at_a), a, b, BITS)
                    # A formula that cancels in a tail sinks into its rounding error, not to zero.
                    if f(before := b * (1 - 1e-6)) and is_stable(f, before):
                        found.append(sp.Float(b, precision=BITS))
    return found
