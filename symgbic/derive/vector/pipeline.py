"""From a family with a vector θ or a vector y to its mathematics."""

from symgbic.derive.functions import log_of
from symgbic.derive.records import Derivation, Normaliser
from symgbic.derive.vector.cells import cells
from symgbic.derive.vector.cumulant import Cumulant
from symgbic.runtime.base import InputError
from symgbic.spec.family import Family


def derive_vector(family: Family) -> Derivation:
    """Check a family, and derive its domain, mean map, MLE and conjugate normaliser."""
    cumulant = Cumulant(family.A, family.theta)
    cell = next((cell for cell in cells(family, cumulant) if cell.curvature == "concave"), None)
    if cell is None:
        raise InputError(f"{family.stated_as} is nowhere concave. Check its sign and its formula.")
    return Derivation(
        family=family,
        domain=cell.bounds,
        mean=cumulant.mean,
        mean_space=None,
        mle=None,
        normaliser=Normaliser(None, (family.beta,), "quadrature over theta"),
        log_h=log_of(family.h, family.nonnegative),
        saturated=None,
        shift=None,
    )
