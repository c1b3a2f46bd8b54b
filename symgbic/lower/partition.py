"""The programs from which the engine computes an A that has no formula."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp

from symgbic.derivation.density import TOLERANCE, place
from symgbic.derivation.records import Derivation, Part, Partition
from symgbic.derivation.vector.region import mapped
from symgbic.engine.base import InputError
from symgbic.engine.numerics.cumulants import ComputedA
from symgbic.engine.numerics.panels import SupportPart
from symgbic.lower.numpy_backend import compiled
from symgbic.lower.program import Operation, Program
from symgbic.lower.rewrites import IN_LOGS
from symgbic.lower.steps import Steps, magnitude

#: The head defines this function, which hands a call to the engine's table.
_TABLE = Program("_tabulated", (), Operation("tabulated"), "")


@dataclass(frozen=True)
class TableKernels:
    #: The fields of each `SupportPart`.
    parts: tuple[tuple[Program, float, float, bool], ...]
    size: float


def tabulated_derivatives(theta: Sequence[sp.Symbol]) -> tuple[Program, ...]:
    steps = Steps(theta)
    docs = "Minus the log-partition.", *(f"Derivative {n} of A." for n in range(1, 5))
    return tuple(
        steps.program(f"_A{order or ''}", steps.call(_TABLE, order, *theta), doc)
        for order, doc in enumerate(docs)
    )


def table_kernels(derivation: Derivation, partition: Partition) -> TableKernels:
    """They are used only after the engine's rule, run on them, has agreed with mpmath."""
    parts = tuple(
        (_part_kernel(number, part), part.low, part.high, part.whole)
        for number, part in enumerate(partition.parts, 1)
    )
    domain = mapped(derivation.domain, derivation.family.theta)
    support = [SupportPart(compiled(f), low, high, whole) for f, low, high, whole in parts]
    rule = ComputedA(support, partition.size, domain)
    for theta, A in partition.references:
        found = float(rule.derivative(0, *np.array(theta)))
        if not abs(found - A) < TOLERANCE * max(1, abs(A)):
            raise InputError(
                f"A could not be computed from h and psi: at {place(theta)} floating point gives "
                f"{found:.9g}, and mpmath {A:.9g}. Write h and psi so that they do not cancel, "
                "overflow or jump, or give A."
            )
    return TableKernels(parts, partition.size)


def _part_kernel(number: int, part: Part) -> Program:
    where = "at whole numbers" if part.whole else "at the log of a distance in y"
    doc = f"log h, the size of its terms and ψ, {where}."
    cases = part.log_h.args if part.log_h.is_Piecewise else [(part.log_h, True)]
    size = sp.Piecewise(*((magnitude(formula), test) for formula, test in cases))
    return Steps([part.variable], IN_LOGS).program(
        f"_support_{number}", [part.log_h, size, *part.psi], doc
    )
