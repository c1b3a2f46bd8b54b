"""Ways to compute a function of one variable, and the closed ones that are tried first."""

import itertools
from collections.abc import Iterator, Sequence

import sympy as sp

from symgbic.lower import functions as fn
from symgbic.lower import rewrites as rw
from symgbic.lower.numpy_backend import compiled
from symgbic.lower.operations import Translator
from symgbic.lower.probes import Ray
from symgbic.lower.program import ELEMENTARY, SPECIAL, Program, apply, argument_at, walk
from symgbic.lower.reference import derivative

#: Larger formulas are slower than a fitted series, and slow to rewrite.
_MAX_OPERATIONS = 250
#: By this distance along a ray, one exponential dominates the others.
_FAR = 50
_DISTANCE = sp.Symbol("distance", positive=True)
#: Rough times, in additions.
_COSTS = dict.fromkeys(ELEMENTARY, 6) | dict.fromkeys(SPECIAL, 15)
_COSTS |= {"argument": 0, "number": 0, "sqrt": 2, "where": 3, "power": 20, "lambert_w": 100}


class Form:
    """One way to compute a function of `x`, exactly as it is written."""

    def __init__(self, formula: sp.Expr, x: sp.Symbol) -> None:
        self.operation, argument = Translator([x]).operation(formula), argument_at(0)
        self.cost = sum(_COSTS.get(step.name, 1) for step in walk([self.operation]))
        #: As the whole of a program, it must give a new array in its argument's shape.
        self.alone = self.operation
        if self.operation.is_constant or self.operation == argument:
            self.alone = apply("broadcast", self.operation, argument)
        self.function = compiled(Program("form", ("x",), self.alone, ""))


def closed_forms(
    formula: sp.Expr, x: sp.Symbol, order: int, rays: Sequence[Ray]
) -> Iterator[sp.Expr]:
    """Forms of a derivative. Some hold on one ray only, which the tuner finds by measuring."""
    canonical = rw.rewrite(formula, rw.CANONICAL)
    for form in _derived(rw.rewrite(canonical, rw.SMOOTH), x, order):
        if form.has(fn.Expit):
            yield rw.rewrite(sp.factor_terms(form), rw.LOGISTIC)
        yield form
    yield from _derived(canonical, x, order)
    for ray in rays:
        inside = ray.origin + ray.direction * sp.Rational(min(ray.length, _FAR))
        local = [rw.factor_polynomial, rw.split_logs(x, inside)]
        if ray.length > _FAR:
            local = [rw.lower_tails(x, ray.direction), rw.exponentials, *local]
            local += [rw.dominant_exponential(x, ray.direction)]
        yield from _derived(rw.rewrite(canonical, (*local, *rw.SMOOTH)), x, order)
        # SymPy merges the powers of a distance, since it knows that it is positive.
        shifted = canonical.subs(x, ray.origin + ray.direction * _DISTANCE)
        near = rw.rewrite(shifted, (rw.split_exp, rw.factor_polynomial, *rw.SMOOTH))
        for form in _derived(near, _DISTANCE, order):
            yield ray.direction**order * form.xreplace({_DISTANCE: fn.Held(ray.distance(x))})


def _derived(formula: sp.Expr, x: sp.Symbol, order: int) -> Iterator[sp.Expr]:
    """The derivative in safe primitives, or nothing if a fitted series would be faster."""
    for n in range(order + 1):
        steps = (node for node in sp.preorder_traversal(derivative(formula, x, n)) if node.args)
        if any(True for _ in itertools.islice(steps, _MAX_OPERATIONS, None)):
            return
    if not derivative(formula, x, order).has(*fn.SIGNED):
        yield rw.rewrite(derivative(formula, x, order), rw.SAFE)
