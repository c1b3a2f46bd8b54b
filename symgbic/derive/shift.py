"""Whether a family is closed under moving the origin of y. If so, data can be centred first."""

import sympy as sp

from symgbic.derive.algebra import factored
from symgbic.derive.records import Shift
from symgbic.spec.family import Family


def find_shift(family: Family, log_h: sp.Expr) -> Shift | None:
    """How ψ and log h change under y → y + c, if each changes by multiples of ψ and size."""
    if family.support or family.discrete:
        return None
    (y,), (psi,) = family.y, family.psi
    # No known quantity's name begins with an underscore.
    c = sp.Symbol("_origin", real=True)
    moved = _coordinates(psi.subs(y, y + c), family, c)
    tilt = moved and _coordinates(log_h.subs(y, y + c) - log_h, family, c)
    # A shift that rescales ψ, as the Gumbel's does, would rescale θ and the prior's measure too.
    if not (moved and tilt) or moved[0] != 1:
        return None
    return Shift((c,), sp.ImmutableMatrix([moved, (0, 1)]), tilt)


def _coordinates(f: sp.Expr, family: Family, c: sp.Symbol) -> tuple[sp.Expr, sp.Expr] | None:
    """(u, v) with f = u ψ + v size, if they depend on c alone and so are the same in every row."""
    (y,), (psi,) = family.y, family.psi
    u = factored(sp.expand(f.diff(y)) / sp.expand(psi.diff(y)))
    if not u.free_symbols <= {c}:
        return None
    v = factored(sp.expand(f - u * psi) / family.size)
    return (u, v) if v.free_symbols <= {c} else None
