"""The closed forms that are tried for a function, the likeliest first."""

from collections.abc import Iterator, Sequence

import sympy as sp

from symgbic.lower import functions as fn
from symgbic.lower import rewrites as rw
from symgbic.lower.probes import Ray
from symgbic.lower.reference import derivative

#: Larger formulas are slower than a fitted series, and slow to rewrite.
_MAX_OPERATIONS = 250
_FAR = 50
_DISTANCE = sp.Symbol("distance", positive=True)


def closed_forms(
    formula: sp.Expr, x: sp.Symbol, order: int, rays: Sequence[Ray]
) -> Iterator[sp.Expr]:
    """Forms of a derivative. Some hold on one ray only: it is for measurement to say where."""
    canonical = rw.rewrite(formula, rw.CANONICAL)
    smooth = derivative(rw.rewrite(canonical, rw.SMOOTH), x, order)
    if smooth.has(fn.Expit):
        yield from _finished(rw.rewrite(sp.factor_terms(smooth), rw.LOGISTIC))
    yield from _finished(smooth)
    yield from _finished(derivative(canonical, x, order))
    for ray in rays:
        inside = ray.origin + ray.direction * sp.Rational(min(ray.length, _FAR))
        local = [rw.factor_polynomial, rw.split_logs(x, inside)]
        if ray.length > _FAR:
            local = [rw.lower_tails(x, ray.direction), rw.exponentials, *local]
            local += [rw.dominant_exponential(x, ray.direction)]
        on_ray = rw.rewrite(canonical, (*local, *rw.SMOOTH))
        yield from _finished(derivative(on_ray, x, order))
        # SymPy merges the powers of a distance, since it knows that it is positive.
        shifted = canonical.subs(x, ray.origin + ray.direction * _DISTANCE)
        near = rw.rewrite(shifted, (rw.split_exp, rw.factor_polynomial, *rw.SMOOTH))
        for form in _finished(derivative(near, _DISTANCE, order) * ray.direction**order):
            yield form.xreplace({_DISTANCE: fn.Held(ray.distance(x))})


def _finished(formula: sp.Expr) -> Iterator[sp.Expr]:
    if sum(1 for node in sp.preorder_traversal(formula) if node.args) <= _MAX_OPERATIONS:
        yield rw.rewrite(formula, rw.SAFE)
