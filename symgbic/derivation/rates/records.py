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
    #: Each order's constant, where the leading terms are proved.
    constants: tuple[sp.Expr, ...] = ()
    #: Why they are not, and the orders were read from values.
    unproved: str | None = None
    #: Each assumption that limits x, with the greatest x that it allows.
    caps: tuple[tuple[str, sp.Expr], ...] = ()
    #: The assumption with the tightest cap, such as "C.2".
    binding: str | None = None
    #: Those that bind instead for some values of the free exponents.
    rivals: tuple[str, ...] = ()
    #: This end of the admissible range S.
    edge: sp.Expr | None = None
    #: The mean there, with its size or its distance from its limit up to a constant factor.
    mean_edge: sp.Expr | None = None
    #: The orders of E3 and E4 at the edge.
    E3: sp.Expr | None = None
    E4: sp.Expr | None = None
    #: The prior's mass beyond the edge, to leading order in its logarithm.
    share: sp.Expr | None = None
    #: Why there is no binding assumption.
    undetermined: str | None = None

    @property
    def proved(self) -> bool:
        return bool(self.constants)

    @property
    def leading(self) -> tuple[sp.Expr, ...]:
        """The leading terms, with their constants. Empty unless they are proved."""
        return tuple(
            c * order.formula() for c, order in zip(self.constants, self.orders, strict=False)
        )


@dataclass(frozen=True)
class Sign:
    """The sign of a derivative of A over the domain."""

    #: 1 or −1. It is 0 if the sign changes, or if the derivative is zero.
    value: int
    #: For A‴ and A⁗: the mean at each change, and the value there of the derivative before.
    turns: tuple[tuple[sp.Expr, sp.Expr], ...] = ()
    proved: bool = True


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
    #: A′ to A⁗: in θ, through the mean if they can be, and their signs.
    derivatives: tuple[sp.Expr, ...] = ()
    in_mean: tuple[sp.Expr, ...] = ()
    signs: tuple[Sign, ...] = ()
    #: The worst order over S of one group's error, E1 + E2 + E3 + E4.
    rate: sp.Expr | None = None
    #: The order of the error in log m₂.
    J: sp.Expr | None = None
    #: None when the general formula is shorter than this family's own.
    correction: Correction | None = None
    #: Why there is no J.
    undetermined: str | None = None
    #: The explicit bound, if one was asked for.
    bound: Bound | None = None

    @property
    def proved(self) -> bool:
        """Whether every order was proved, at both ends."""
        return all(end is not None and end.proved for end in (self.lower, self.upper))

    @property
    def h(self) -> sp.Expr | None:
        """The paper's name for `rate`."""
        return self.rate
