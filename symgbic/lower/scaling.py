"""Kernels in logs, for a family in which a factor of ψ can be moved into θ.

That holds where A is κ log |θ| plus a constant. A Weibull's unit and a Gumbel's origin are such
factors, and may put ψ and θ beyond floating point though the evidence is not.
"""

from dataclasses import dataclass

import sympy as sp

from symgbic.derivation.records import Derivation
from symgbic.lower.program import Program
from symgbic.lower.rows import row_of
from symgbic.lower.steps import Recipe, programs
from symgbic.symbolic.algebra import factored
from symgbic.symbolic.functions import log_of


@dataclass(frozen=True)
class ScalingKernels:
    kappa: float
    #: The sign of ψ, which is minus that of θ.
    sign: int
    kernels: dict[str, Program | None]


def scaling_kernels(derivation: Derivation) -> ScalingKernels | None:
    family = derivation.family
    if family.k > 1 or derivation.domain[0] not in ((-sp.oo, 0), (0, sp.oo)):
        return None
    (theta,), (psi,) = family.theta, family.psi
    if not (kappa := factored(-theta * derivation.mean[0])).is_number:
        return None
    sign, shape = 1 if derivation.domain[0][1] == 0 else -1, family.observation
    log_psi = shape.as_given(log_of(sign * psi, family.nonnegative))
    recipes: dict[str, Recipe] = {"log_psi": (row_of(family), log_psi, "log |ψ(y)|.")}
    if (own := family.parameters) is not None and own.from_theta is not None:
        facts, log_theta = [r.gts - r.lts for r in own.domain], sp.Symbol("log_theta", real=True)
        inverse = own.from_theta[0].xreplace({theta: -sign * sp.exp(log_theta)})
        forward = log_of(-sign * own.to_theta[0], facts)
        recipes["log_theta"] = own.symbols, forward, "log |θ|, from the parameter."
        recipes["from_log_theta"] = [log_theta], inverse.replace(sp.log, log_of), "Its inverse."
    return ScalingKernels(float(kappa), sign, programs("_", recipes))
