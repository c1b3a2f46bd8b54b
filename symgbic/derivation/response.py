"""Which functions of y are linear in ψ(y), so that their means follow from the mean of ψ."""

from collections.abc import Sequence

import sympy as sp

from symgbic.spec.family import Family
from symgbic.symbolic.functions import log_of

#: The coefficient of each function of y, with the part that is free of y under 1.
Terms = dict[sp.Expr, sp.Expr]


def linear_forms(family: Family, psi: Sequence[sp.Symbol], one: sp.Symbol) -> list[sp.Expr]:
    """Each column's y, log y, cosine and sine in turn, as c·psi + d·one; 0 where it is not so."""
    statistics = [_terms(each, family) for each in family.psi]
    angles = [j for j, _, _ in family.cycle.angles] if family.cycle else []
    forms = []
    for j, y in enumerate(family.observation.coordinates):
        if family.cycle and j in angles:
            turn = 2 * sp.pi * y / family.cycle.period
            targets = [None, None, sp.cos(turn), sp.sin(turn)]
        else:
            targets = [y, sp.log(y), None, None]
        forms += [
            sp.S.Zero if target is None else _form(_terms(target, family), statistics, psi, one)
            for target in targets
        ]
    return forms


def _terms(formula: sp.Expr, family: Family) -> Terms:
    split = formula.replace(sp.log, lambda product: log_of(product, family.nonnegative))
    terms: Terms = {}
    for term in sp.Add.make_args(sp.expand_mul(split, deep=False)):
        coefficient, function = term.as_independent(*family.y, as_Add=False)
        terms[function] = terms.get(function, sp.S.Zero) + coefficient
    return terms


def _form(
    target: Terms, statistics: Sequence[Terms], psi: Sequence[sp.Symbol], one: sp.Symbol
) -> sp.Expr:
    if target.keys() - {sp.S.One} - set().union(*statistics):
        return sp.S.Zero
    weights = [sp.Dummy() for _ in psi]
    gaps = dict(target)
    for weight, terms in zip(weights, statistics, strict=True):
        for function, coefficient in terms.items():
            gaps[function] = gaps.get(function, sp.S.Zero) - weight * coefficient
    constant = gaps.pop(sp.S.One, sp.S.Zero)
    for solution in sp.linsolve(list(gaps.values()), weights):
        form = constant * one + sp.Add(*(c * each for c, each in zip(weights, psi, strict=True)))
        solved = form.xreplace(dict(zip(weights, solution, strict=True)))
        return sp.S.Zero if solved.has(*weights) else solved
    return sp.S.Zero
