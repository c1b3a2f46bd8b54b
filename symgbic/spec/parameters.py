"""The parameters in which a density is written."""

from dataclasses import dataclass

import sympy as sp


@dataclass(frozen=True)
class Parametrisation:
    """The author's own parameters, and the maps between them and θ."""

    symbols: tuple[sp.Symbol, ...]
    #: θ in the parameters.
    to_theta: tuple[sp.Expr, ...]
    #: The parameters in θ, or None when Newton's method must find them.
    from_theta: tuple[sp.Expr, ...] | None
    #: Inequalities in the parameters, stated or implied, that all hold.
    domain: tuple[sp.Rel, ...]
    #: Values at which the density exists.
    example: tuple[sp.Expr, ...]
