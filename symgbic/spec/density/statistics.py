"""The fewest statistics that a density needs, with the θ, the size and the h that go with them."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import sympy as sp

from symgbic.engine.base import InputError
from symgbic.spec.density.points import Density, Point, needs_more_statistics
from symgbic.spec.density.terms import Inseparable, Separator
from symgbic.spec.expression import as_text
from symgbic.symbolic.algebra import Terms, collected, coordinates, echelon, factored
from symgbic.symbolic.evaluate import value_of

_MAX_SUBSETS = 16


@dataclass(frozen=True)
class Factorisation:
    """h exp(ψ·θ + size · A), with θ and A still in the author's parameters."""

    h: sp.Expr
    psi: tuple[sp.Expr, ...]
    theta: tuple[sp.Expr, ...]
    size: sp.Expr
    A: sp.Expr


def factorise_density(
    density: Density, points: Sequence[Point], observed: Sequence[Point]
) -> Factorisation:
    """As many known quantities as possible stay out of θ and A, so that they can vary by row."""
    point = points[0] | observed[0]
    h, rest = density.formula.as_independent(*density.parameters, as_Add=False)
    if value_of(h, point) < 0:
        h, rest = -h, -rest
    curved = None
    for free in _subsets([known.symbol for known in density.known]):
        separator = Separator(density.parameters, [*density.y, *free], point)
        try:
            if form := _minimal(density, h, separator.log_terms(rest), point):
                # With m by row, y and m y are two statistics. With m built in, they are one.
                if len(form.psi) <= len(density.parameters):
                    return form
                curved = curved or form
        except Inseparable as error:
            part = error.part
    if curved:
        return curved
    factor = next((f for f in sp.Mul.make_args(rest) if f.has(part)), part)
    within = "" if part in (factor, factor.as_base_exp()[0]) else f", through {as_text(part)},"
    names = " and ".join(str(p) for p in density.parameters if part.has(p))
    if not needs_more_statistics(density, points, observed):
        raise InputError(
            f"The density may be an exponential family, but the log of {as_text(factor)} could not "
            "be split into terms g(parameters) * T(y). Write it as a product of powers and "
            "exponentials, or give the family by h and psi."
        )
    raise InputError(
        f"This is no exponential family: the factor {as_text(factor)}{within} ties y to {names}, "
        "so that its log is no sum of terms g(parameters) * T(y). If a parameter's value is "
        "known, move it from parameters to known."
    )


def _subsets(symbols: Sequence[sp.Symbol]) -> Iterator[tuple[sp.Symbol, ...]]:
    """The largest first, and the empty one last."""
    every = (s for n in range(len(symbols), 0, -1) for s in itertools.combinations(symbols, n))
    yield from itertools.islice(every, _MAX_SUBSETS)
    yield ()


def _minimal(density: Density, h: sp.Expr, terms: Terms, point: Point) -> Factorisation | None:
    """None if the terms without y are not one function of the row times one of the parameters."""
    parameters = density.parameters
    own = sorted((g for g in terms if g.has(*parameters)), key=lambda g: _rank(g, parameters))
    of_y = [terms[g].as_independent(*density.y, as_Add=True)[1] for g in own]
    basis = _independent(of_y)
    units = [_unit(of_y[j]) for j in basis]
    plain = [of_y[j] / unit for j, unit in zip(basis, units, strict=True)]
    # (y − μ)² and log(y / scale) need their terms without y, which a binomial's y does not.
    whole = [terms[own[j]] / unit for j, unit in zip(basis, units, strict=True)]
    weights = [_coordinates(T, plain) or () for T in of_y]
    # The 1 of y^(alpha - 1) stays in θ, as textbooks have it.
    loose = terms.get(sp.S.One, sp.S.Zero).as_independent(*density.y, as_Add=True)[1]
    offset = _coordinates(loose, plain) or [sp.S.Zero] * len(basis)
    theta = [
        sp.Add(*(g * row[j] for g, row in zip(own, weights, strict=True)), offset[j])
        for j in range(len(basis))
    ]
    for psi in (plain, whole):
        left = [
            sp.expand_mul(terms[g] - _dot(row, psi)) for g, row in zip(own, weights, strict=True)
        ]
        if len(sizes := _independent(left)) <= 1:
            break
    else:
        return None
    size = left[sizes[0]] / _unit(left[sizes[0]]) if sizes else sp.S.One
    size = -size if value_of(size, point) < 0 else size
    A = _dot([(_coordinates(T, [size]) or [sp.S.Zero])[0] for T in left], own)
    log_h = sp.Add(*(g * T for g, T in terms.items() if g not in own)) - _dot(offset, psi)
    order = sorted(
        range(len(psi)), key=lambda j: (_rank(theta[j], parameters)[0], sp.count_ops(psi[j]))
    )
    return Factorisation(
        h * sp.exp(sp.expand_mul(log_h)),
        tuple(shortest(psi[j]) for j in order),
        tuple(shortest(theta[j]) for j in order),
        shortest(size),
        A,
    )


def shortest(expr: sp.Expr) -> sp.Expr:
    return min(expr, factored(expr), key=sp.count_ops)


def _rank(g: sp.Expr, parameters: Sequence[sp.Symbol]) -> tuple[int, ...]:
    """Statistics follow the order of their parameters, and log p comes before log(1 − p)."""
    held = [j for j, p in enumerate(parameters) if g.has(p)]
    return held[-1], sp.count_ops(g), -held[0]


def _dot(left: Sequence[sp.Expr], right: Sequence[sp.Expr]) -> sp.Expr:
    return sp.Add(*(a * b for a, b in zip(left, right, strict=True)))


def _monomials(T: sp.Expr) -> Terms:
    return collected(sp.expand_mul(T, deep=False), *T.free_symbols)


def _unit(T: sp.Expr) -> sp.Expr:
    """The coefficient of the leading term, which a statistic does not carry."""
    return next(iter(_monomials(T.as_ordered_terms()[0]).values()))


def _independent(functions: Sequence[sp.Expr]) -> tuple[int, ...]:
    """The places of the first functions that span them all."""
    return echelon([_monomials(T) for T in functions])[1]


def _coordinates(T: sp.Expr, basis: Sequence[sp.Expr]) -> list[sp.Expr] | None:
    found = coordinates([_monomials(T)], [_monomials(each) for each in basis])
    return None if found is None else list(found)
