"""Which functions of y are linear in ψ(y), so that their means follow from the mean of ψ."""

from collections.abc import Sequence

import sympy as sp

from symgbic.spec.family import Family
from symgbic.symbolic.algebra import Terms, collected, coordinates
from symgbic.symbolic.functions import log_of


def linear_forms(family: Family, psi: Sequence[sp.Symbol], one: sp.Symbol) -> list[sp.Expr]:
    """Each column's y, log y, cosine and sine in turn, as c·psi + d·one; 0 where it is not so."""
    basis = [_terms(each, family) for each in (*family.psi, sp.S.One)]
    functions = {function for terms in basis for function in terms}

    def form(target: sp.Expr | None) -> sp.Expr:
        if target in family.psi:
            return psi[family.psi.index(target)]
        # Elimination is slow with many columns, so the plain cases are settled without it.
        if target is None or not (terms := _terms(target, family)).keys() <= functions:
            return sp.S.Zero
        weights = coordinates([terms], basis)
        return sp.S.Zero if weights is None else weights.dot([*psi, one])

    angles = [j for j, _, _ in family.cycle.angles] if family.cycle else []
    has_log = any(function.has(sp.log) for function in functions)
    forms: list[sp.Expr] = []
    for j, y in enumerate(family.observation.coordinates):
        if family.cycle and j in angles:
            turn = 2 * sp.pi * y / family.cycle.period
            targets = [None, None, sp.cos(turn), sp.sin(turn)]
        else:
            targets = [y, sp.log(y) if has_log else None, None, None]
        forms += map(form, targets)
    return forms


def _terms(formula: sp.Expr, family: Family) -> Terms:
    split = formula.replace(sp.log, lambda product: log_of(product, family.nonnegative))
    return collected(sp.expand_mul(split, deep=False), *family.y)
