"""Kernels for A and its derivatives."""

from dataclasses import replace

import sympy as sp

from symgbic.lower.program import Kernel
from symgbic.lower.rewrites import CANONICAL, SMOOTH, rewrite
from symgbic.lower.straight import straight_kernel


def derivative_kernels(
    A: sp.Expr, theta: sp.Symbol, domain: tuple[sp.Expr, sp.Expr]
) -> tuple[Kernel, ...]:
    """`_A`, `_A1`, ..., `_A4`."""
    x = sp.Symbol("theta", real=True)
    safe = rewrite(A.xreplace({theta: x}), (*CANONICAL, *SMOOTH))
    kernels = []
    for order in range(5):
        formula = safe.diff(x, order)
        kernel = straight_kernel(f"_A{order or ''}", [x], formula, f"Derivative {order} of A.")
        if formula.is_number:
            kernel = replace(kernel, body=(f"return np.full(np.shape(theta), {float(formula)})",))
        kernels.append(kernel)
    return tuple(kernels)
