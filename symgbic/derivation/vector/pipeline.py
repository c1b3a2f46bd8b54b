"""From a family with a vector θ or a vector y to its mathematics."""

from symgbic.derivation.records import Derivation
from symgbic.derivation.shift import find_shift
from symgbic.derivation.vector.cells import units_of
from symgbic.derivation.vector.cumulant import Cumulant
from symgbic.derivation.vector.density import find_cell, widened
from symgbic.derivation.vector.hull import find_hull
from symgbic.derivation.vector.mle import closed_mle, mle_from_prior
from symgbic.derivation.vector.normaliser import find_normaliser
from symgbic.derivation.vector.trials import trials
from symgbic.spec.family import Family
from symgbic.symbolic.functions import log_of


def derive_vector(family: Family, search: bool) -> Derivation:
    """Check a family, and derive its domain, mean map, MLE and conjugate normaliser."""
    log_h = log_of(family.h, family.nonnegative)
    cumulant = Cumulant(family.A, family.theta)
    rows = trials(family, log_h)
    cell, checks = find_cell(family, cumulant, rows)
    if wider := widened(family, cell, rows[0]):
        return derive_vector(wider, search)
    mle, mean_space = closed_mle(family, cumulant, cell) if search else (None, None)
    normaliser = find_normaliser(family, cumulant, cell, mean_space, search)
    if mle is None and normaliser.log_C is not None:
        mle, mean_space = mle_from_prior(normaliser.log_C, family, cumulant, cell)
    if mle is not None:
        checks += ("theta_hat inverts the mean, in floating point too, across the domain.",)
    if normaliser.log_C is not None or normaliser.reduction is not None:
        checks += ("Each integral that was done symbolically agrees with quadrature.",)
    return Derivation(
        family=family,
        domain=cell.bounds,
        mean=cumulant.mean,
        mean_space=mean_space,
        mle=mle,
        normaliser=normaliser,
        log_h=log_h,
        saturated=None,
        shift=find_shift(family, log_h) if search else None,
        checks=checks,
        units=tuple(units_of(family, cell)),
        hull=find_hull(family, cumulant, cell) if search and mean_space is None else None,
    )
