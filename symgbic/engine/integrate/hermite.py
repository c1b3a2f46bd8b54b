"""Gauss–Hermite rules, which need few nodes where the integrand is nearly Gaussian."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.polynomial import hermite_e

from symgbic.engine.base import Array
from symgbic.engine.integrate.integral import Integral, tensor_grid
from symgbic.engine.integrate.nodes import Axis

#: Each has about twice the nodes of the last, in two or three dimensions.
_ORDERS = (5, 6, 8, 11, 15, 20)
#: The first order for a tolerance that is looser than this, and for a tighter one.
_LOOSE, _FIRST_ORDERS = 1e-4, (5.0, 8)
#: A shoulder is looked for this far beyond the last node, and at this multiple of that distance.
_BEYOND_NODES, _BEYOND_MULTIPLE = 2.5, 1.7


@dataclass(frozen=True)
class Hermite:
    """It raises each member's order until that meets its tolerance.

    A member that looks sure to need more than `highest` is left, unless this is the last resort.
    """

    highest: int
    last_resort: bool = False

    def __call__(self, integral: Integral, members: Array) -> None:
        orders = [n for n in _ORDERS if n < self.highest] + [min(self.highest, _ORDERS[-1])]
        d, tolerance = len(integral.frame.centre), integral.tolerance
        wanted = np.where(
            tolerance[members] > _LOOSE, _FIRST_ORDERS[0], min(_FIRST_ORDERS[1], self.highest)
        )
        for order in orders:
            due = wanted <= (np.inf if self.last_resort and order == orders[-1] else order)
            if not due.any():
                continue
            part, axis = members[due], hermite_axis(order)
            for block, shares in integral.apply(part, *tensor_grid([axis] * d)):
                others = [tuple(i for i in range(d) if i != j) for j in range(d)]
                tails = [np.square(axis[2] @ shares.sum(rest)).sum(0) for rest in others]
                # Fitted to skewed and heavy-tailed densities, over 99% of whose errors it covers.
                factor = max(0.5 * 10 ** ((5 - order) / 4), 0.01)
                integral.error[part[block]] = factor * np.nan_to_num(np.power(tails, 0.875)).sum(0)
            integral.error[part] += _mass_beyond(integral, part, axis[0][-1])
            # The digits grow a little faster than the order.
            digits = np.log(tolerance[part]) / np.log(np.minimum(integral.error[part], 0.5))
            wanted[due] = np.maximum(order + 1, 0.95 * order * digits)
            going = ~due
            going[due] = integral.failing(part)
            members, wanted = members[going], wanted[going]
        # The estimate is less sure for a rule that has not converged.
        integral.error[members] *= 2


def _mass_beyond(integral: Integral, members: Array, last_node: float) -> Array:
    """The nodes are too close in to see a shoulder, so look further along each axis."""
    d = len(integral.frame.centre)
    multiples = np.array([-_BEYOND_MULTIPLE, -1, 1, _BEYOND_MULTIPLE])
    z = np.kron(np.eye(d), multiples * (last_node + _BEYOND_NODES))
    root, centre = integral.frame.root[:, :, members], integral.frame.centre[:, None, members]
    values = integral.f(list(centre + np.einsum("ijn,jm->imn", root, z)), members)[0]
    log_shares = values + (integral.frame.log_volume - integral.value)[members]
    return np.asarray(np.exp(np.fmax(log_shares, -np.inf)).sum(0) * (2 * np.pi) ** (d / 2))


@lru_cache
def hermite_axis(order: int) -> Axis:
    """Nodes, log weights, and the rows that take the highest Hermite coefficients."""
    z, weights = hermite_e.hermegauss(order)
    return z, np.log(weights) + z * z / 2, hermite_basis(z, order - 1).T[max(order - 3, 3) :]


def hermite_basis(z: Array, degree: int) -> Array:
    """Orthonormal under the standard normal density."""
    return hermite_e.hermevander(z, degree) / np.sqrt(np.cumprod([1.0, *range(1, degree + 1)]))
