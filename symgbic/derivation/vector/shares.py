"""Counts of many labels. A search would take minutes to find what the multinomial theorem gives."""

import sympy as sp

from symgbic.derivation.records import Derivation, Normaliser
from symgbic.spec.family import Family
from symgbic.symbolic.intervals import margin


def is_multinomial(family: Family) -> bool:
    """Whether the formulas are those of a whole number of draws from some labels."""
    shape, size = family.observation, family.size
    if not (family.softmax and family.discrete and family.psi == family.y and shape.total == size):
        return False
    whole = size == 1 or any(known.integer and known.symbol == size for known in family.known)
    orders = sp.factorial(size) / sp.Mul(*map(sp.factorial, shape.coordinates))
    return (
        whole
        and {margin(relation) for relation in family.support} == {*shape.coordinates}
        and all("=" in relation.rel_op for relation in family.support)
        and (family.h == orders or family.h == size == 1)
    )


def derive_multinomial(family: Family, log_h: sp.Expr) -> Derivation:
    odds, beta = [*map(sp.exp, family.theta)], family.beta
    last, shapes = 1 - sp.Add(*family.mean), (*family.alpha, beta - sp.Add(*family.alpha))
    log_C, total = sp.loggamma(beta) - sp.Add(*map(sp.loggamma, shapes)), 1 + sp.Add(*odds)
    return Derivation(
        family=family,
        domain=((-sp.oo, sp.oo),) * family.k,
        mean=tuple(each / total for each in odds),
        mean_space=(*family.mean, last),
        mle=tuple(sp.log(each / last, evaluate=False) for each in family.mean),
        normaliser=Normaliser(log_C, shapes, "Dirichlet's integral over the shares"),
        log_h=log_h,
        checks=("The density sums to 1 by the multinomial theorem, whose terms it has.",),
        units=(1.0,) * family.k,
    )
