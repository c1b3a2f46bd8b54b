"""Families whose θ is the log odds of some shares, against the last."""

import sympy as sp

from symgbic.spec.family import Family


def is_softmax(family: Family) -> bool:
    """Whether A is −log(1 + Σ exp θ_j), with more than one θ_j and no bound on any."""
    whole = family.k > 1 and not any(each.has(*family.theta) for each in family.domain)
    return whole and sp.exp(-family.A) == 1 + sp.Add(*map(sp.exp, family.theta))
