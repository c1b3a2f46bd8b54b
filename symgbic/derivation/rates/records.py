"""What is known of a family's error rates. Formulas are in r, p, L = log r and x."""

from dataclasses import dataclass

import sympy as sp

from symgbic.derivation.rates.orders import Order


@dataclass(frozen=True)
class End:
    """One end of the domain."""

    at: sp.Expr
    #: x in terms of θ: |θ| at an infinite end, and 1 / distance at a finite one.
    x: sp.Expr
    #: The orders of A, A′, A″ and, unless it is zero, A‴.
    orders: tuple[Order, ...] = ()
    #: Each assumption that limits x, with the greatest x that it allows.
    caps: tuple[tuple[str, sp.Expr], ...] = ()
    #: The assumption with the tightest cap, such as "C.2".
    binding: str | None = None
    #: Those that bind instead for some values of the free exponents.
    rivals: tuple[str, ...] = ()
    #: This end of the admissible range S.
    edge: sp.Expr | None = None
    #: The orders of E3 and E4 at the edge.
    E3: sp.Expr | None = None
    E4: sp.Expr | None = None
    #: The prior's mass beyond the edge, to leading order in its logarithm.
    share: sp.Expr | None = None
    #: Why there is no binding assumption.
    undetermined: str | None = None


@dataclass(frozen=True)
class Correction:
    """κ in log(I / Î) = κ / r + O(r⁻²), for one group."""

    #: κ in θ, β and `symbols`, which stand for the components of the prior's score.
    kappa: sp.Expr
    symbols: tuple[sp.Symbol, ...]
    #: α + β A′(θ).
    score: tuple[sp.Expr, ...]


@dataclass(frozen=True)
class Bound:
    """|log(I / Î)| ≤ K / r for each group with its mean in `range` and a size r ≥ `from_size`."""

    range: tuple[float, float]
    alpha: float
    beta: float
    from_size: float
    #: None where no bound can be certified.
    K: float | None = None
    #: Why there is no K.
    undetermined: str | None = None


@dataclass(frozen=True)
class Rates:
    """Theorem 1 for one family. It has no ends when θ is a vector."""

    lower: End | None = None
    upper: End | None = None
    #: A′, A″ and A‴.
    derivatives: tuple[sp.Expr, ...] = ()
    #: The worst order over S of one group's error, E1 + E2 + E3 + E4.
    h: sp.Expr | None = None
    #: The order of the error in log m₂.
    J: sp.Expr | None = None
    #: None when the general formula is shorter than this family's own.
    correction: Correction | None = None
    #: Why there is no J.
    undetermined: str | None = None
