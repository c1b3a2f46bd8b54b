"""What follows from A with no density: all of a derivation but the checks against h."""

import mpmath
import sympy as sp

from symgbic.derivation.branches import branches
from symgbic.derivation.mean import mean_range
from symgbic.derivation.mle import closed_mle
from symgbic.derivation.normaliser import find_normaliser
from symgbic.derivation.pipeline import with_constants_fixed
from symgbic.derivation.records import Derivation
from symgbic.derivation.substitution import rationalise
from symgbic.derivation.trials import trials
from symgbic.engine.base import InputError
from symgbic.spec.family import Family
from symgbic.symbolic.evaluate import BITS, numeric
from symgbic.symbolic.functions import derivative


@mpmath.workprec(BITS)  # type: ignore[untyped-decorator]
def derive_from_A(family: Family, search: bool) -> Derivation:
    """The family's h only stands in."""
    if family.computed:
        raise InputError(
            "This A has no closed form, so it is computed from h and psi. Give them too."
        )
    family = with_constants_fixed(family)
    (theta,), (m,) = family.theta, family.mean
    concave = [branch for branch in branches(family) if branch.curvature == "concave"]
    if len(concave) != 1:
        raise InputError(
            f"With no h, the domain is the one interval on which A is concave, but there are "
            f"{len(concave)}. Check the sign, since A = -log_partition, or give a domain such as "
            'domain = "theta < 0".'
        )
    (branch,) = concave
    mean = -derivative(branch.A, theta)
    if s := (rationalise(mean, theta, branch.interval) if search else None):
        mean = s.in_theta(s.mean)
    mean_at = numeric(mean, theta)
    means = mean_range(mean, theta, branch, trials(family, sp.S.Zero)[0])
    mle = None if s is None else closed_mle(s, mean_at, m, branch, means)
    return Derivation(
        family=family,
        domain=(branch.interval,),
        mean=(mean,),
        mean_space=means.margins(m),
        mle=None if mle is None else (mle,),
        normaliser=find_normaliser(family, branch, s, mean_at, means),
        log_h=sp.S.Zero,
        saturated=None,
        shift=None,
        checks=(
            "A'' < 0 at points of every scale across the domain.",
            "With no h, nothing shows that a density has this A.",
        ),
        units=(branch.unit,),
        from_A_alone=True,
    )
