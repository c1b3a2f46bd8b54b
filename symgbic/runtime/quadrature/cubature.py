"""Which rule to use: that depends on the dimension, and on what a node costs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from symgbic.runtime.base import Array
from symgbic.runtime.quadrature.hermite import gauss_hermite
from symgbic.runtime.quadrature.integral import Frame, Integral, Integrand
from symgbic.runtime.quadrature.slices import Rule, Slices
from symgbic.runtime.quadrature.sobol import sobol
from symgbic.runtime.quadrature.trapezoid import trapezoid

_TENSOR_NODES = 12_000
_LINE_NODES = 40_000
_ONLY = np.zeros(1, int)


@dataclass(frozen=True)
class Cubature:
    """One log integral, with the rule's error and the error carried in by f."""

    value: float
    error: float
    noise: float
    #: → the nodes, as columns, and their shares of the integral
    nodes: Callable[[], tuple[Array, Array]]


def integrate_each(integral: Integral, members: Array, tolerance: Array, max_nodes: int) -> None:
    """Gauss–Hermite, then the trapezoid rule where that fails; Sobol if the budget is short."""
    highest = int(max_nodes ** (1 / len(integral.frame.centre)) + 1e-9)
    if highest < 5:
        sobol(integral, members, tolerance, max_nodes)
        return
    gauss_hermite(integral, members, tolerance, highest, last_resort=highest < 27)
    members = members[integral.failing(members, tolerance)]
    if highest >= 27 and len(members):
        trapezoid(integral, members, tolerance, 0.46, 5.9, max_nodes)
    elif max_nodes > 8000:
        # Some are so far from Gaussian that sampling does better.
        rough = members[integral.error[members] > 30 / max_nodes**0.9]
        # The estimate is less sure for a rule that has not converged.
        integral.error[members] *= 2
        sobol(integral, rough, tolerance, max_nodes)


def integrate(
    f: Integrand, frame: Frame, tolerance: float, step: float, reach: float, budget: int = 0
) -> Cubature:
    """The integral of exp(f), given the frame of its peak.

    Nodes are cheap unless there is a `budget`, which is the most that one slice may have.
    """
    d = len(frame.centre)
    integral, tolerances = Integral(f, frame, keep_nodes=True), np.full(1, tolerance)
    if d == 1 or (d == 2 and not budget):
        limit = _LINE_NODES if d == 1 else _TENSOR_NODES
        trapezoid(integral, _ONLY, tolerances, step, reach, limit)
    elif step >= 0.5 and 8**d <= 20 * budget:
        gauss_hermite(integral, _ONLY, tolerances, 11, last_resort=False)
    else:
        integral.error[:], integral.noise[:] = np.inf, 0
    if d == 1 or not integral.failing(_ONLY, tolerances)[0]:
        return Cubature(integral.value[0], integral.error[0], integral.noise[0], integral.nodes)

    rule: Rule = partial(integrate_each, max_nodes=budget or _LINE_NODES)
    if d == 2:
        rule = partial(trapezoid, step=0.56 if budget else 0.36, reach=6.7, max_nodes=6000)
    slices = Slices(f, integral.frame, tolerance, rule, costly=budget > 0)
    outer = Integral(slices, Frame(frame.centre[:1], integral.frame.root[:1, :1]), keep_nodes=True)
    step, reach = (step + 0.1, 5.0) if budget else (0.3, 9.0)
    trapezoid(outer, _ONLY, tolerances, step, reach, 4000, nested=True)
    return Cubature(outer.value[0], outer.error[0], outer.noise[0], partial(slices.nodes, outer))
