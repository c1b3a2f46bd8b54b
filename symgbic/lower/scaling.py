"""Kernels in logs, for a family in which a factor of ψ can be moved into θ.

That holds where A is κ log |θ| plus a constant. A Weibull's unit and a Gumbel's origin are such
factors, and may put ψ and θ beyond floating point when no answer is.
"""

from dataclasses import dataclass

import sympy as sp

from symgbic.derivation.records import Derivation
from symgbic.lower.program import Kernel
from symgbic.lower.straight import straight_kernel
from symgbic.symbolic.algebra import factored
from symgbic.symbolic.functions import log_of


@dataclass(frozen=True)
class ScalingKernels:
    kappa: float
    #: The sign of ψ, which is minus that of θ.
    sign: int
    kernels: dict[str, Kernel]


def scaling_kernels(derivation: Derivation) -> ScalingKernels | None:
    family = derivation.family
    if family.k > 1 or derivation.domain[0] not in ((-sp.oo, 0), (0, sp.oo)):
        return None
    (theta,), (psi,) = family.theta, family.psi
    if not (kappa := factored(-theta * derivation.mean[0])).is_number:
        return None
    sign, shape = 1 if derivation.domain[0][1] == 0 else -1, family.observation
    row = [*shape.given, *(known.symbol for known in family.known)]
    log_psi = shape.as_given(log_of(sign * psi, family.nonnegative))
    kernels = {"log_psi": straight_kernel("_log_psi", row, log_psi, "log |ψ(y)|.")}
    if (own := family.parameters) is not None and own.from_theta is not None:
        facts, log_theta = [r.gts - r.lts for r in own.domain], sp.Symbol("log_theta", real=True)
        inverse = own.from_theta[0].xreplace({theta: -sign * sp.exp(log_theta)})
        kernels["log_theta"] = straight_kernel(
            "_log_theta",
            own.symbols,
            log_of(-sign * own.to_theta[0], facts),
            "log |θ|, from the parameter.",
        )
        kernels["from_log_theta"] = straight_kernel(
            "_from_log_theta", [log_theta], inverse.replace(sp.log, log_of), "Its inverse."
        )
    return ScalingKernels(float(kappa), sign, kernels)
