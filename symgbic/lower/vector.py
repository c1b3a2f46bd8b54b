"""Kernels for A and its derivatives when θ is a vector."""

import itertools
from collections.abc import Sequence

import sympy as sp

from symgbic.derive.functions import derivative
from symgbic.derive.records import Bounds
from symgbic.lower.program import Kernel
from symgbic.lower.straight import straight_kernel

#: With more parameters than this, the third and fourth derivatives have too many entries to print.
MAX_K_FOR_HIGHER_ORDERS = 6


def vector_kernels(
    A: sp.Expr, theta: Sequence[sp.Symbol], domain: Sequence[Bounds]
) -> tuple[Kernel, ...]:
    """`_A`, `_A1`, ...: each derivative's distinct entries, with their indices in order."""
    kernels = [straight_kernel("_A", theta, A, "Minus the log-partition.")]
    entries: dict[tuple[sp.Symbol, ...], sp.Expr] = {(): A}
    for order in range(1, 5 if len(theta) <= MAX_K_FOR_HIGHER_ORDERS else 3):
        indices = itertools.combinations_with_replacement(theta, order)
        entries = {index: derivative(entries[index[:-1]], index[-1]) for index in indices}
        doc = f"The distinct entries of derivative {order} of A."
        kernels.append(straight_kernel(f"_A{order}", theta, list(entries.values()), doc))
    return tuple(kernels)
