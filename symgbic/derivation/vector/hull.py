"""The interior of the convex hull of ψ's values. The prior is proper where α / β lies in it."""

import mpmath
import numpy as np
import sympy as sp

from symgbic.derivation.vector import region
from symgbic.derivation.vector.arrays import at_points
from symgbic.derivation.vector.cells import Cell
from symgbic.derivation.vector.cumulant import jointly
from symgbic.derivation.vector.radial import is_radial
from symgbic.spec.family import Family
from symgbic.symbolic.algebra import linear
from symgbic.symbolic.constants import fraction
from symgbic.symbolic.intervals import margin


def find_hull(cell: Cell) -> sp.Expr | None:
    """A formula in the mean that is positive just inside the hull, if one is found."""
    edge = _sphere(cell) if is_radial(cell) else _graph(cell.family)
    if edge is None:
        return None
    at = jointly([edge], cell.family.mean)
    gaps = [at(cell.cumulant.mean_at(theta))[0] for theta in cell.around(20, 3.0)]
    return next((side * edge for side in (1, -1) if all(side * gap > 0 for gap in gaps)), None)


def _sphere(cell: Cell) -> sp.Expr | None:
    """When A depends on |θ| alone, the hull is a ball whose radius is the limit of the mean."""
    far, farther = (cell.cumulant.mean_at([r] + [0] * (cell.family.k - 1))[0] for r in (1e13, 1e16))
    if not (mpmath.isfinite(far) and abs(farther - far) < 1e-10):
        return None
    square = fraction(farther**2, 1000)
    if abs(square - float(farther**2)) > 1e-13:
        return None
    return square - sp.Add(*(m**2 for m in cell.family.mean))


def _graph(family: Family) -> sp.Expr | None:
    """When one statistic is a function of the others, the hull is one side of its graph."""
    formulas = sp.Tuple(*family.psi, *family.support)
    plain = family.size == 1 and formulas.free_symbols <= set(family.y)
    if family.discrete or not plain or family.k != len(family.y) + 1:
        return None
    left = dict(zip(family.mean, family.psi, strict=True))
    solution: dict[sp.Symbol, sp.Expr] = {}
    for y in family.y:
        options = ((m, psi.xreplace(solution)) for m, psi in left.items())
        roots = ((m, _inverse(f, y, m)) for m, f in options if f.free_symbols & {*family.y} == {y})
        if (step := next((pair for pair in roots if pair[1] is not None), None)) is None:
            return None
        solution[y] = step[1]
        del left[step[0]]
    ((m, last),) = left.items()
    height = last.xreplace(solution)
    if not _is_whole(height, [margin(each).xreplace(solution) for each in family.support], family):
        return None
    return height.args[0] - sp.exp(m) if isinstance(height, sp.log) else height - m


def _inverse(statistic: sp.Expr, y: sp.Symbol, m: sp.Symbol) -> sp.Expr | None:
    """The y at which a statistic equals m, if it is linear or the log of something linear."""
    factor, function = statistic.as_coeff_Mul()
    inner, value = (statistic, m)
    if isinstance(function, sp.log):
        inner, value = function.args[0], sp.exp(m / factor)
    line = linear(inner, y)
    return (value - line[1]) / line[0] if line and line[0].is_number else None


def _is_whole(height: sp.Expr, support: list[sp.Expr], family: Family) -> bool:
    """Whether the support covers the graph, and the graph ends only by running off to infinity."""
    function = height.as_coeff_Mul()[1]
    inner = function.args[0] if isinstance(function, sp.log) else function
    points = region.scattered(family.k)
    points = points[:, (np.abs(points) < 30).all(axis=0)]
    values = at_points([height, *support], family.mean, points)
    real = np.isfinite(values[0])
    return bool(not region.critical(inner) and real.any() and (values[1:, real] >= 0).all())
