"""What follows from A with no density: all of a derivation but the checks against h."""

from dataclasses import replace

import mpmath
import sympy as sp

from symgbic.derivation.branches import branches
from symgbic.derivation.pipeline import derive_on_branch, with_constants_fixed
from symgbic.derivation.records import Derivation
from symgbic.derivation.trials import trials
from symgbic.engine.base import InputError
from symgbic.spec.family import Family
from symgbic.symbolic.evaluate import BITS


@mpmath.workprec(BITS)  # type: ignore[untyped-decorator]
def derive_from_A(family: Family, search: bool) -> Derivation:
    """The family's h only stands in."""
    if family.computed:
        raise InputError(
            "This A has no closed form, so it is computed from h and psi. Give them too."
        )
    family = with_constants_fixed(family)
    concave = [branch for branch in branches(family) if branch.curvature == "concave"]
    if len(concave) != 1:
        raise InputError(
            f"With no h, the domain is the one interval on which A is concave, but there are "
            f"{len(concave)}. Check the sign, since A = -log_partition, or give a domain such as "
            'domain = "theta < 0".'
        )
    found, _ = derive_on_branch(family, concave[0], trials(family, sp.S.Zero)[0], search)
    checks = (
        "A'' < 0 at points of every scale across the domain.",
        "With no h, nothing shows that a density has this A.",
    )
    return replace(found, checks=checks, from_A_alone=True)
