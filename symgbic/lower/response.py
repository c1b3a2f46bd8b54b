"""The program that carries estimates onto the scale of y."""

import sympy as sp

from symgbic.derivation.response import linear_forms
from symgbic.lower.program import Kernel
from symgbic.lower.straight import straight_kernel
from symgbic.spec.family import Family
from symgbic.spec.observation import symbols


def response_kernel(family: Family) -> Kernel:
    psi = [sp.Dummy(each.name, real=True) for each in symbols("psi", family.k)]
    one = sp.Dummy("one", real=True)
    return straight_kernel(
        "_y_from_psi",
        [*psi, one, *(known.symbol for known in family.known)],
        linear_forms(family, psi, one),
        "Each column's y, log y, cosine and sine, where it is linear in ψ(y); otherwise 0.",
    )
