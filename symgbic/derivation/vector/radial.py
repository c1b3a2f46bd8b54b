"""1 / C as one integral over |θ|, when A depends on θ through nothing else."""

import mpmath
import sympy as sp

from symgbic.derivation.quadrature import integrates_to
from symgbic.derivation.records import Reduction
from symgbic.derivation.vector.cells import Cell
from symgbic.spec.family import Family
from symgbic.symbolic.evaluate import numeric
from symgbic.symbolic.intervals import Interval

#: Added to |α|², it keeps I_ν(r|α|) / |α|^ν from being 0/0, and changes it by under 1e-30 r².
_FLOOR = sp.Rational(1, 10**30)


def is_radial(cell: Cell) -> bool:
    """Whether A depends on a vector θ through its length alone."""
    if cell.family.k == 1 or not all(end.is_infinite for ends in cell.bounds for end in ends):
        return False
    rest, A = [0] * (cell.family.k - 1), cell.cumulant.A_at
    return all(
        abs(A(mpmath.norm(theta.tolist()), *rest) - A(*theta)) < 1e-30
        for theta in cell.around(6, 3.0)
    )


def radial_reduction(cell: Cell) -> Reduction | None:
    """The integral of exp(α·θ) over each sphere is a Bessel function."""
    family = cell.family
    if not is_radial(cell):
        return None
    r = sp.Symbol("radius", positive=True)
    A = family.A.xreplace(dict.fromkeys(family.theta, sp.S.Zero) | {family.theta[0]: r})
    order = sp.Rational(family.k, 2) - 1
    square = sp.Add(*(alpha**2 for alpha in family.alpha), _FLOOR if order else 0)
    sphere = (order + 1) * (sp.log(2 * sp.pi) + sp.log(r)) - order * sp.log(square) / 2
    sphere += sp.log(sp.besseli(order, r * sp.sqrt(square)))
    if not _agrees(sphere, r, family):
        return None
    length = sp.sqrt(sp.Add(*(theta**2 for theta in family.theta)))
    return Reduction((r,), ((sp.S.Zero, sp.oo),), sphere + family.beta * A, (length,))


def _agrees(sphere: sp.Expr, r: sp.Symbol, family: Family) -> bool:
    """Against quadrature over the angle between α and θ."""
    k, radius, alpha = family.k, 1.3, [0.7 - 0.3 * j for j in range(family.k)]
    half = mpmath.mpf(k - 1) / 2
    rim = mpmath.log(2 * mpmath.pi**half / mpmath.gamma(half) * radius ** (k - 1))
    claimed = numeric(sphere, r, *family.alpha)(radius, *alpha)
    reach = radius * mpmath.norm(alpha)

    def log_f(angle: mpmath.mpf) -> mpmath.mpf:
        return rim + reach * mpmath.cos(angle) + (k - 2) * mpmath.log(abs(mpmath.sin(angle)))

    return integrates_to(log_f, Interval(sp.S.Zero, sp.pi), claimed)
