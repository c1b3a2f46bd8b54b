"""Kernels whose form on each stretch of the domain is chosen by its measured error."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import sympy as sp

from symgbic.derivation.records import Bounds
from symgbic.engine.base import Array, InputError
from symgbic.lower.fits import Fitter
from symgbic.lower.forms import Form, closed_forms
from symgbic.lower.probes import rays
from symgbic.lower.program import Operation, Program, argument_at
from symgbic.lower.reference import Reference, derivative
from symgbic.lower.rewrites import CANONICAL, SAFE, rewrite
from symgbic.lower.target import Target

_X = sp.Symbol("x", real=True)
_DOCS = ("A(θ).", "A′(θ).", "A″(θ).", "A‴(θ).", "The fourth derivative of A.")
#: A form that passes fewer probes in a row than this may have passed by luck.
_SHORTEST_RUN = 5
#: A stretch narrower than this share of its distance is only the rounding of its ends.
_EMPTY = 1e-15

#: A form serves from this point until the next stretch starts.
type Stretch = tuple[float, Form]


def derivative_kernels(A: sp.Expr, theta: sp.Symbol, domain: Bounds) -> tuple[Program, ...]:
    """`_A`, `_A1`, ..., `_A4`. A is a log density, so its error is relative to max(1, |A|)."""
    tuner, distinct = _Tuner(A.xreplace({theta: _X}), domain), dict[Operation, Program]()
    outputs = [_joined(tuner.stretches(order, order == 0)) for order in range(len(_DOCS))]
    for order, (output, doc) in enumerate(zip(outputs, _DOCS, strict=True)):
        doc += " It serves for the derivatives that equal it." * (outputs.count(output) > 1)
        distinct.setdefault(output, Program(f"_A{order or ''}", ("theta",), output, doc))
    return tuple(distinct[output] for output in outputs)


def tuned_kernel(
    name: str, formula: sp.Expr, symbol: sp.Symbol, domain: Bounds, doc: str
) -> Program:
    """Any function of one variable, to full relative accuracy on the open interval `domain`."""
    stretches = _Tuner(formula.xreplace({symbol: _X}), domain).stretches(0, 0.0)
    return Program(name, (symbol.name,), _joined(stretches), doc)


def _joined(stretches: Sequence[Stretch]) -> Operation:
    """The stretches are in order. The first and the last run on without end."""
    runs = itertools.groupby(stretches, key=lambda stretch: stretch[1])
    starts, forms = zip(*(next(run) for _, run in runs), strict=True)
    branches = argument_at(0), *(form.operation for form in forms)
    return Operation("piecewise", branches, starts[1:]) if forms[1:] else stretches[0][1].alone


class _Tuner:
    def __init__(self, formula: sp.Expr, domain: Bounds) -> None:
        self.formula, self.domain = formula, domain
        self.reference = Reference(formula, _X)
        self.rays = rays(formula, _X, domain, self.reference)

    def stretches(self, order: int, floor: float) -> list[Stretch]:
        target = Target(partial(self.reference, order=order), _X, self.domain, self.rays, floor)
        excess: dict[Form, Array] = {}
        for form in self._forms(order):
            excess[form] = target.excess(form)
            if excess[form].max() <= 1:
                return [(-math.inf, form)]
        cuts = [-math.inf, *target.points[1:-1].tolist(), math.inf]

        def most_accurate(probes: Array) -> Form:
            best = min(excess, key=lambda form: excess[form][probes].max(initial=0), default=None)
            return best or Form(rewrite(derivative(canonical, _X, order), SAFE), _X)

        canonical, found = rewrite(self.formula, CANONICAL), []
        for first, last, chosen in _runs(excess, ~np.isnan(target.values)):
            if chosen:
                found.append((cuts[first], chosen))
            else:
                found += _fitted(target, cuts[first], cuts[last], most_accurate)
        return found

    def _forms(self, order: int) -> Iterator[Form]:
        seen = set()
        for formula in closed_forms(self.formula, _X, order, self.rays):
            if formula not in seen:
                seen.add(formula)
                # What NumPy cannot compute is fitted instead.
                with contextlib.suppress(InputError):
                    yield Form(formula, _X)


def _runs(excess: dict[Form, Array], known: Array) -> Iterator[tuple[int, int, Form | None]]:
    """(first probe, last probe, form) for the fewest runs; None where no form passes."""
    count = len(known)

    def reach(form: Form, first: int) -> int:
        failures = np.flatnonzero(excess[form][first:] > 1)
        return first + int(failures[0]) - 1 if failures.size else count - 1

    first = gap = 0
    while first < count - 1:
        form = max(excess, key=lambda f: (reach(f, first), -f.cost), default=None)
        last = reach(form, first) if form else first
        if known[first : last + 1].sum() < _SHORTEST_RUN:
            first += 1
            continue
        if gap < first:
            yield gap, first, None
        yield first, last, form
        first = gap = last
    if gap < count - 1:
        yield gap, count - 1, None


def _fitted(
    target: Target, start: float, end: float, fallback: Callable[[Array], Form]
) -> Iterator[Stretch]:
    """Series from `start` to `end`, ray by ray."""
    for ray in target.rays:
        origin, way = ray.parts[0], ray.direction
        near, far = sorted(way * (point - origin) for point in (start, end))
        near, far = max(near, 0.0), min(far, ray.length)
        if far - near <= _EMPTY * near:
            continue
        pieces = [*Fitter(target, ray, fallback).cover(near, far)]
        edges = [max(near, min(d, far)) for d, _ in pieces] + [far]
        spans = [
            (sorted((ray.cut(a), ray.cut(b))), form)
            for (a, b), (_, form) in zip(itertools.pairwise(edges), pieces, strict=True)
        ]
        yield from ((a, form) for (a, b), form in spans[::way] if a < b)
