"""The parameters in terms of θ, on the branch that holds a given point."""

import itertools
from collections.abc import Sequence

import sympy as sp

from symgbic.spec.density.points import Point
from symgbic.symbolic.algebra import degree, factored
from symgbic.symbolic.evaluate import value_of

#: SymPy's search for a Lambert W solution is quick only on formulas this short.
_MAX_OPERATIONS = 8
Equation = tuple[sp.Expr, sp.Expr]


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


def _root(g: sp.Expr, t: sp.Expr, p: sp.Symbol, point: Point) -> sp.Expr | None:
    target = sp.Dummy(real=True)
    if g.count(p) > 1 and not g.is_rational_function(p) and sp.exp(g).is_rational_function(p):
        g, t = sp.exp(g), sp.exp(t)
    if g.count(p) > 1 and g.is_rational_function(p):
        g = factored(g)
        if degree(g) > 64 or max(sp.degree(part, p) for part in g.as_numer_denom()) > 2:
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
    except NotImplementedError:
        return None
    lower = [r.replace(sp.LambertW, lambda x, *_: sp.LambertW(x, -1)) for r in roots]
    for root in (each.subs(target, t) for each in (*roots, *lower)):
        if not root.has(sp.I) and abs(value_of(root, point) - point[p]) < 1e-9 * abs(point[p]):
            return root
    return None
