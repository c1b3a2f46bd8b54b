"""Whether a family is closed under moving the origin of y. If so, data can be centred first."""

import sympy as sp

from symgbic.derivation.records import Shift
from symgbic.spec.family import Family
from symgbic.symbolic.algebra import MAX_DEGREE, collected, coordinates, degree


def find_shift(family: Family, log_h: sp.Expr) -> Shift | None:
    """How ψ and log h change under y → y + c, if each changes by multiples of ψ and size."""
    y, basis = family.y, (*family.psi, family.size)
    # With one parameter, the engine's careful forms already serve log y far from 0.
    of_log = family.k > 1 and family.support == tuple(each > 0 for each in y)
    if of_log:
        powers = {each: sp.exp(each) for each in y}
        basis, log_h = tuple(f.xreplace(powers) for f in basis), log_h.xreplace(powers) + sum(y)
    moving = (*basis, log_h.as_independent(*y, as_Add=True)[1])
    # On polynomials a shift is unipotent. One that rescales ψ, as the Gumbel's does, would
    # rescale θ and the prior's measure too.
    polynomial = all(f.is_polynomial(*y) and degree(f) <= MAX_DEGREE for f in moving)
    if (family.support and not of_log) or family.discrete or not polynomial:
        return None
    # No known quantity's name begins with an underscore.
    origin = tuple(sp.Symbol(f"_origin{str(each)[1:]}", real=True) for each in y)
    step = {each: each + c for each, c in zip(y, origin, strict=True)}
    steps = [collected(sp.expand(f.xreplace(step) - f), *y) for f in moving]
    changes = coordinates(steps, [collected(sp.expand(f), *y) for f in basis])
    # Only what depends on c alone is the same in every row.
    if changes is None or not changes.free_symbols <= set(origin):
        return None
    changes = changes.applyfunc(sp.expand)
    matrix = sp.ImmutableMatrix(changes[:-1, :] + sp.eye(len(basis)))
    return Shift(origin, matrix, tuple(changes[-1, :]), of_log)
