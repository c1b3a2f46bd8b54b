"""The parameters in terms of θ, on the branch that holds a given point."""

import itertools
import operator
import random
from collections.abc import Sequence

import mpmath
import sympy as sp

from symgbic.spec.density.points import Point, steady_sign
from symgbic.spec.density.statistics import shortest
from symgbic.spec.observation import symbols
from symgbic.symbolic.algebra import MAX_DEGREE, collected, degree, factored
from symgbic.symbolic.constants import fraction
from symgbic.symbolic.evaluate import value_of
from symgbic.symbolic.functions import log_of

#: SymPy's search for a Lambert W solution is quick only on formulas this short.
_MAX_OPERATIONS = 8
#: What a linear fit leaves over, where it is exact but for rounding.
_LINEAR = 1e-30
Equation = tuple[sp.Expr, sp.Expr]
#: A and the parameters, in θ.
type Inverse = tuple[sp.Expr, tuple[sp.Expr, ...]]


def in_theta(
    parameters: Sequence[sp.Symbol], to_theta: Sequence[sp.Expr], A: sp.Expr,
    points: Sequence[Point], signed: bool,
) -> Inverse | None:  # fmt: skip
    """A and the parameters in θ, by way of positive variables, whose roots SymPy can undo."""
    signs = [steady_sign(g, points) for g in to_theta]
    stand_ins = [
        sp.Symbol(f"_t{j}", real=True, positive=bool(s) or None) for j, s in enumerate(signs)
    ]
    sides = [(s or 1) * g for s, g in zip(signs, to_theta, strict=True)]
    equations = list(zip(sides, stand_ins, strict=True))
    points = [point | {t: value_of(g, point) for g, t in equations} for point in points]
    solved = invert(equations, parameters, points[0], signed)
    if solved is None:
        return None
    theta = symbols("theta", len(signs))
    back = {t: (s or 1) * x for t, s, x in zip(stand_ins, signs, theta, strict=True)}
    A = _simplified(A.xreplace(solved), points)
    return A.xreplace(back), tuple(solved[p].xreplace(back) for p in parameters)


def _simplified(A: sp.Expr, points: Sequence[Point]) -> sp.Expr:
    """With each log split as far as its factors keep their signs."""

    def split(argument: sp.Expr) -> sp.Expr:
        # The second step takes exp(x) out of exp(2x) + exp(x).
        product = sp.factor_terms(factored(argument))
        bases = [factor.as_base_exp()[0] for factor in sp.Mul.make_args(product)]
        facts = [sign * b for b in bases if b.free_symbols and (sign := steady_sign(b, points))]
        return log_of(product, facts)

    A = A.replace(sp.Abs, lambda u: steady_sign(u, points) * u or sp.Abs(u)).replace(sp.log, split)
    A = A.replace(sp.loggamma, lambda u: sp.loggamma(shortest(u)))
    masks = {f: sp.Symbol(f"_f{j}") for j, f in enumerate(sp.ordered(A.atoms(sp.log, sp.loggamma)))}
    groups = collected(sp.expand_mul(A.xreplace(masks)), *masks.values())
    total = sp.Add(*(shortest(coefficient) * key for key, coefficient in groups.items()))
    return total.xreplace({mask: f for f, mask in masks.items()})


def through_arguments(
    parameters: Sequence[sp.Symbol],
    to_theta: Sequence[sp.Expr],
    A: sp.Expr,
    point: Point,
) -> sp.Expr | None:
    """A in θ with no inverse, if it holds the parameters only through parts that are linear in θ.

    A beta's shapes are such parts, however its author wrote them.
    """
    theta = (*symbols("theta", len(to_theta)), sp.S.One)
    chance = random.Random(0)
    points = [
        point | {p: point[p] * chance.uniform(0.999, 1) for p in parameters}
        for _ in range(len(theta) + 2)
    ]
    design = mpmath.matrix([[value_of(g, at) for g in (*to_theta, sp.S.One)] for at in points])
    fit = (design.T * design) ** -1 * design.T

    def rewritten(part: sp.Expr) -> sp.Expr:
        if part.is_Symbol or part.is_Piecewise or not part.has(*parameters):
            return part
        values = mpmath.matrix([value_of(part, at) for at in points])
        if mpmath.norm(design * (weights := fit * values) - values) < _LINEAR * mpmath.norm(values):
            simple = [fraction(each, 1000) for each in weights]
            if all(abs(value_of(a) - b) < _LINEAR for a, b in zip(simple, weights, strict=True)):
                return sp.Add(*map(operator.mul, simple, theta, strict=True))
        return part.func(*map(rewritten, part.args))

    found = rewritten(A)
    return None if found.has(*parameters) else found


def invert(
    equations: Sequence[Equation], parameters: Sequence[sp.Symbol], point: Point, signed: bool
) -> dict[sp.Symbol, sp.Expr] | None:
    """Solve g(parameters) = t by elimination. Angles lie in (−π, π] if `signed`, else [0, 2π)."""
    pending = _polar(list(equations), point, signed)
    solved: dict[sp.Symbol, sp.Expr] = {}
    while pending:
        options = [(g, t, p) for g, t in pending for p in parameters if g.has(p)]
        options.sort(key=lambda o: (sum(map(o[0].has, parameters)), o[0].count(o[2])))
        for g, t, p in options:
            if (root := _root(g, t, p, point)) is not None:
                break
        else:
            return None
        pending.remove((g, t))
        pending = [(_tidied(left.subs(p, root)), right) for left, right in pending]
        solved = {q: _tidied(value.subs(p, root)) for q, value in solved.items()} | {p: root}
    return solved


def _tidied(expr: sp.Expr) -> sp.Expr:
    inner = expr.replace(sp.log, lambda u: sp.log(factored(u)))
    return inner if inner.has(sp.log) else factored(inner)


def _polar(equations: list[Equation], point: Point, signed: bool) -> list[Equation]:
    """r cos u = a and r sin u = b, as equations for r and u."""
    for (first, a), (second, b) in itertools.permutations(equations, 2):
        for cosine in sp.ordered(first.atoms(sp.cos)):
            (u,), r = cosine.args, first / cosine
            if second == r * sp.sin(u) and value_of(r, point) > 0:
                angle = sp.atan2(b, a) if signed else sp.pi - sp.atan2(b, -a)
                others = [each for each in equations if each not in ((first, a), (second, b))]
                return [(r, sp.sqrt(a**2 + b**2)), (u, angle), *_polar(others, point, signed)]
    return equations


def _degree_in(ratio: sp.Expr, p: sp.Symbol) -> int:
    return int(max(sp.degree(part, p) for part in ratio.as_numer_denom()))


def _root(g: sp.Expr, t: sp.Expr, p: sp.Symbol, point: Point) -> sp.Expr | None:
    target = sp.Dummy(real=True)
    plain = [term for term in sp.Add.make_args(g) if term.is_rational_function(p)]
    ratio = factored(sp.Add(*plain)) if g.has(sp.log) else sp.S.Zero
    if sp.denom(ratio).has(p) and degree(ratio) <= MAX_DEGREE and _degree_in(ratio, p) == 1:
        # With that ratio as its variable, log(p / (1 + p)) − p / (1 + p) is a case for Lambert's W.
        x = sp.Dummy(real=True)
        (back,) = sp.solve(ratio - x, p, check=False)
        moved = point | {x: value_of(ratio, point)}
        value = _root(_simplified(g.subs(p, back), [moved]), t, x, moved)
        return None if value is None else back.subs(x, value)
    if g.count(p) > 1 and not g.is_rational_function(p) and sp.exp(g).is_rational_function(p):
        g, t = sp.exp(g), sp.exp(t)
    if g.count(p) > 1 and g.is_rational_function(p):
        g = factored(g)
        if degree(g) > 64 or _degree_in(g, p) > 2:
            return None
    elif g.count(p) > 1 and (sp.count_ops(g) > _MAX_OPERATIONS or degree(g) > 4):
        return None
    # Fractional and high powers would be solved as polynomials, one root at a time.
    power = next((q for q in g.atoms(sp.Pow) if q.base.has(p) and not q.exp.has(p)), None)
    if g.count(p) == 1 and power is not None and value_of(power.base, point) > 0:
        x = sp.Dummy(real=True)
        value = _root(g.xreplace({power: x}), t, x, point | {x: value_of(power, point)})
        return None if value is None else _root(power.base, value ** (1 / power.exp), p, point)
    try:
        roots = sp.solve(g - target, p, check=False, simplify=False)
    except NotImplementedError, TypeError:
        return None
    lower = [r.replace(sp.LambertW, lambda x, *_: sp.LambertW(x, -1)) for r in roots]
    for root in (each.subs(target, t) for each in (*roots, *lower)):
        if not root.has(sp.I) and abs(value_of(root, point) - point[p]) < 1e-9 * abs(point[p]):
            return root
    return None
