"""What the derive stage hands over."""

from dataclasses import dataclass

import sympy as sp

from symgbic.derivation.rates.records import Bound, Rates
from symgbic.document.display import render
from symgbic.document.parts import Document
from symgbic.spec.expression import as_text
from symgbic.spec.family import Family
lazy from symgbic.derivation.bound.request import find_bound
lazy from symgbic.derivation.words.family import family_document

Bounds = tuple[sp.Expr, sp.Expr]


@dataclass(frozen=True)
class Reduction:
    """1 / C as an integral over fewer variables than θ has."""

    variables: tuple[sp.Symbol, ...]
    #: Constant bounds of each variable.
    bounds: tuple[Bounds, ...]
    #: The log of the integrand, as a sum, in the variables, `family.alpha` and `family.beta`.
    log_integrand: sp.Expr
    #: The variables in terms of θ.
    of_theta: tuple[sp.Expr, ...]


@dataclass(frozen=True)
class Normaliser:
    """C(α, β), which makes exp(α·θ + β A(θ)) a density over θ."""

    #: log C in `family.alpha` and `family.beta`, or None when it has no usable closed form.
    #: A sum of rational functions, alone or times loggamma or log of a rational function.
    log_C: sp.Expr | None
    #: The prior is proper where all of these are positive and, if the derivation has no
    #: `mean_space`, α / β has a finite MLE.
    proper: tuple[sp.Expr, ...]
    #: How it was found, in words: the substitution and the kernel.
    method: str
    reduction: Reduction | None = None


@dataclass(frozen=True)
class Shift:
    """How the family moves with the origin of y, for a location family.

    With s(y) = (ψ(y), size): s(y + c) = matrix · s(y) and log h(y + c) = log h(y) + tilt · s(y).
    """

    origin: tuple[sp.Symbol, ...]
    matrix: sp.ImmutableMatrix
    tilt: tuple[sp.Expr, ...]
    #: All that holds of log y and its density instead, so the origin is the log of y's unit.
    of_log: bool = False


@dataclass(frozen=True)
class Part:
    """A part of y's support: a run of whole numbers, or a range of u = log(a distance in y)."""

    variable: sp.Symbol
    #: In u, this has the Jacobian.
    log_h: sp.Expr
    psi: tuple[sp.Expr, ...]
    low: float
    high: float
    whole: bool


@dataclass(frozen=True)
class Partition:
    """A = −log(the total of h exp(ψ·θ) over the parts) / size, for a row of this size."""

    parts: tuple[Part, ...]
    size: float
    #: Points θ with A there by mpmath, which the module's own rule must match.
    references: tuple[tuple[tuple[float, ...], float], ...]


@dataclass(frozen=True)
class Derivation:
    """The exact mathematics of a family. Every closed form here has been checked by mpmath."""

    family: Family
    #: Open bounds of each θ_j, which may hold the earlier components.
    domain: tuple[Bounds, ...]
    #: The mean map −A′(θ), per unit of size.
    mean: tuple[sp.Expr, ...]
    #: The means that have a finite MLE are those where all of these, in `family.mean`, are
    #: positive. None when only Newton's method can tell.
    mean_space: tuple[sp.Expr, ...] | None
    #: The inverse of the mean map in `family.mean`, or None when Newton's method must find it.
    mle: tuple[sp.Expr, ...] | None
    normaliser: Normaliser
    #: log h as a sum, in y and the known quantities. A term y·log(x) is 0 where y = x = 0.
    log_h: sp.Expr
    #: One row's log density at its own MLE, with the large terms cancelled by hand, or None.
    saturated: sp.Expr | None = None
    shift: Shift | None = None
    #: What was checked numerically, in words.
    checks: tuple[str, ...] = ()
    #: Without a `mean_space`: a formula in the mean, positive just inside the convex hull of ψ.
    hull: sp.Expr | None = None
    #: The distance in θ over which A changes its shape, for each θ_j on the whole line.
    units: tuple[float, ...] = ()
    #: How to compute an A that has no formula.
    partition: Partition | None = None
    #: The error rates. Generating a module does not need them, and leaves them None.
    rates: Rates | None = None
    #: Whether the file gave only A. Then the family's h, ψ and support stand in, and mean nothing.
    from_A_alone: bool = False

    @property
    def conditions(self) -> dict[str, str]:
        """In words, for a generated file's opening comment and its refusals."""
        family = self.family
        ends = zip(family.theta, self.domain, strict=True)
        support = [as_text(family.observation.as_given(each)) for each in family.support]
        free = [each for each in family.known if not each.fixed]
        known = [as_text(relation) for each in free for relation in each.domain]
        parts = {
            "support": [*(support or ["any real y"]), *["whole numbers"] * family.discrete],
            "domain": [f"{as_text(a)} < {theta} < {as_text(b)}" for theta, (a, b) in ends],
            "known": [*known, *(f"whole {each.name}" for each in free if each.integer)],
            "proper": [f"{as_text(margin)} > 0" for margin in self.normaliser.proper],
        }
        return {name: ", ".join(each) for name, each in parts.items()}

    def bound(
        self, range: str | tuple[float, float], *, alpha: float, beta: float, from_size: float
    ) -> Bound:
        """A certified K with |log(I / Î)| ≤ K / r, on a range such as "0.1 < mean < 0.9"."""
        return find_bound(self, range, alpha, beta, from_size)

    def document(self) -> Document:
        return family_document(self)

    def _repr_markdown_(self) -> str:
        return render(self.document(), "markdown")
