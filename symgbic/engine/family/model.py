"""A family as the engine sees it: the generated formulas, behind one record."""

import itertools
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np

from symgbic.engine.base import Array, Components, Formula, dot, log_det, stack
from symgbic.engine.numerics.cumulants import ComputedA
from symgbic.engine.numerics.region import Region


@dataclass(frozen=True)
class QuantityPrior:
    """The prior of a quantity that is left unset, and is then common to all groups."""

    text: str
    bounds: tuple[float, float]
    #: Normalised, if it is proper.
    log_density: Formula
    proper: bool

    @property
    def inside(self) -> float:
        """A value well inside the bounds."""
        return float(Region((self.bounds,), (0,)).from_line([0.0])[0][0])


@dataclass(frozen=True, kw_only=True)
class KnownQuantity:
    """A quantity that the user supplies, as a number or by row."""

    name: str
    #: Its admissible values, in words and as a test.
    domain: str = ""
    admits: Formula | None = None
    integer: bool = False
    #: The only value allowed, when A itself holds the quantity.
    fixed: float | None = None
    prior: QuantityPrior | None = None


@dataclass(frozen=True)
class Term:
    """A part of Σ_i log[C(α, β) / C(α + t_i, β + r_i)] that is Σ_m c_m Σ_i w_mi φ(a, x_i).

    The sum over groups then needs only a weighted histogram of x.
    """

    phi: Literal["log_rising", "log1p", "reciprocal", "one"]
    #: (α, β) → (a, c_1, c_2, ...)
    of_prior: Formula
    #: (t, r) → (x, w_1, w_2, ...)
    of_group: Formula


@dataclass(frozen=True)
class Reduction:
    """1 / C as an integral over fewer variables than θ has."""

    region: Region
    #: (variables, α, β) → (the log of the integrand, the sum of its terms' sizes)
    log_integrand: Formula
    #: θ → the variables
    of_theta: Formula


@dataclass(frozen=True)
class Parameters:
    """The parameters of a family that was given as a density."""

    names: tuple[str, ...]
    #: These take the parameters. The Jacobian is that of θ, row by row.
    admits: Formula
    to_theta: Formula
    jacobian: Formula
    #: θ → the parameters; None when Newton's method must find them, from `example`
    from_theta: Formula | None
    example: tuple[float, ...]


@dataclass(frozen=True)
class Scaling:
    """A is κ log |θ| plus a constant, so ψ can be measured in any unit, and θ in its inverse."""

    kappa: float
    #: That of ψ. θ has the other.
    sign: int
    #: (y, known quantities) → log |ψ|
    log_psi: Formula
    #: A density's own parameter → log |θ|, and back
    log_theta: Formula | None = None
    from_log_theta: Formula | None = None

    @staticmethod
    def is_moderate(total: Array) -> Array:
        """Whether Σψ needs no unit. A's fourth derivative holds its fourth power."""
        return (abs(total) > 1e-60) & (abs(total) < 1e60)


@dataclass(frozen=True, kw_only=True)
class Model:
    """f(y | θ) = h(y) exp(ψ(y)·θ + size · A(θ)), with the prior C(α, β) exp(α·θ + β A(θ)).

    Formulas take one argument for each component. A vector's components run along its first
    axis; `totals` is (t, r) and `hyper` is (α, β), each with k + 1 components.
    """

    name: str
    #: The family file, which tells one family from another across modules.
    spec: str = ""
    k: int = 1
    domain: Region
    domain_text: str
    #: A and its derivatives. For k > 1 a derivative is the tuple of its distinct entries.
    derivatives: tuple[Formula, ...]
    #: What gives them, where A has no formula.
    computed: ComputedA | None = None
    #: mean → whether it has a finite MLE; None when only Newton's method can tell
    interior: Formula | None = None
    closed_mle: Formula | None = None
    #: For k = 1, the ends of the range of the mean; None for the whole line
    mean_range: tuple[float, float] | None = None
    parameters: Parameters | None = None
    #: A is quadratic, so that θ is the location of a Gaussian.
    gaussian: bool = False
    #: θ is the log odds of k + 1 shares, whose conjugate prior is Dirichlet.
    dirichlet: bool = False

    propriety: str = ""
    #: (α, β) → whether the prior is proper
    proper: Formula
    closed_log_C: Formula | None = None
    #: (α, β) → −log C less the peak of α·θ + β A(θ)
    closed_width: Formula | None = None
    #: (α, β) → the prior mean and covariance of (θ, A(θ))
    closed_moments: Formula | None = None
    #: (t, r, α, β) → log C(α, β) − log C(α + t, β + r)
    closed_marginal: Formula | None = None
    closed_gradient: Formula | None = None
    terms: tuple[Term, ...] = ()
    reduction: Reduction | None = None

    discrete: bool = False
    #: The support is {0, 1}, so that Y/N can stand for it.
    binary: bool = False
    support: str
    known: tuple[KnownQuantity, ...] = ()
    #: (y, known quantities) → whether y is in the support
    in_support: Formula
    #: The same → (ψ, size, observations)
    statistics: Formula
    #: The same → (log h, the sum of its terms' sizes)
    log_h: Formula
    #: The same → a row's log density at its own MLE, free of cancellation
    saturated: Formula | None = None
    #: ψ is y itself, so integers need no conversion to guard against overflow.
    psi_is_y: bool = False
    #: (ψ, 1, known quantities) → each column's y, log y, cosine and sine; 0 if not linear in ψ
    y_from_psi: Formula
    #: The mean of y is a multiple of that of ψ, plus a constant.
    linear: bool = False
    #: c → the matrix and the tilt that move a location family's origin by c
    shift: Formula | None = None
    #: `shift` moves the origin of log y, and so changes the unit of y.
    shifts_log: bool = False
    scaling: Scaling | None = None

    #: How many columns y has. The formulas of a row take them all.
    columns: int = 1
    #: Another module of this family serves another number of columns.
    any_dimension: bool = False
    #: y is a label, and its columns are indicators.
    categorical: bool = False
    #: known quantities → what y's columns add up to
    total: Formula | None = None
    total_text: str = ""
    #: Each column that is an angle, and whether the support holds the start of its cycle.
    angles: tuple[tuple[int, bool], ...] = ()
    #: known quantities → (the period, the start of each angle's cycle)
    cycle: Formula | None = None
    period_text: str = ""

    #: A quantity has a prior, and so may be left unset.
    shared: bool = False
    #: (y, the quantities without a prior) → what is summed by group when the others are unset
    shared_row: Formula | None = None
    #: (those unknowns, the sums) → (t, r, Σ log h, the size of its terms)
    shared_totals: Formula | None = None
    #: If not 0, the one unknown to this power is a Gaussian's precision τ, and `shared_row` gives
    #: (x, w, c) for a row of density exp(c) τ^(k/2) exp(−τ w |x − θ|² / 2).
    precision_power: float = 0.0
    #: That unknown's prior is its own reciprocal.
    log_uniform_scale: bool = False

    def __reduce__(self) -> str:
        return "MODEL"

    @cached_property
    def parameter_names(self) -> tuple[str, ...]:
        if self.parameters is not None:
            return self.parameters.names
        return tuple(name.replace("alpha", "theta") for name in self.hyperparameters[:-1])

    @cached_property
    def hyperparameters(self) -> tuple[str, ...]:
        if self.k == 1:
            return "alpha", "beta"
        return *(f"alpha{j + 1}" for j in range(self.k)), "beta"

    @property
    def inner_region(self) -> Region:
        """The variables of the integral that gives C."""
        return self.domain if self.reduction is None else self.reduction.region

    @cached_property
    def reference(self) -> Array:
        """A point well inside the domain."""
        return stack(self.domain.from_line(np.zeros(self.k))[0])

    @cached_property
    def mean_table(self) -> tuple[Array, Array, Array]:
        """For k = 1: θ across the whole domain, the strictly increasing means, and dθ / dmean."""
        line = 4 * np.sinh(np.linspace(-5.85, 5.85, 4001))
        if self.computed is not None:
            # Far out, each point costs an integral of its own.
            line = line[(np.abs(line) < 5) | (np.arange(len(line)) % 50 == 0)]
        if self.domain.unbounded_axes[0]:
            line = np.sinh(line / 2)
        theta = np.unique(self.domain.from_line([line])[0][0])
        theta = theta[self.domain.contains([theta])]
        mean = self.mean([theta])[0]
        theta, mean = theta[np.isfinite(mean)], mean[np.isfinite(mean)]
        # Of a run that rounds to one mean, keep the point next to where the mean starts to move.
        mean, first, count = np.unique(
            np.maximum.accumulate(mean), return_index=True, return_counts=True
        )
        first[0] += count[0] - 1
        return theta[first], mean, 1 / self.variance([theta[first]])[0, 0]

    @property
    def rough(self) -> bool:
        """Whether a node costs so much, or so many are needed, that a few digits must do."""
        return self.k > 2 or (self.k > 1 and self.computed is not None and self.computed.costly)

    def A(self, theta: Components) -> Array:
        if self.computed is not None and self.k > 1:
            return self.computed.where_it_counts(theta)
        return np.asarray(self.derivatives[0](*theta))

    def derivative(self, theta: Components, order: int) -> Array:
        """A's derivative, with `order` leading axes of length k."""
        entries = self.derivatives[order](*theta)
        if self.k == 1:
            return np.asarray(entries)[(None,) * order]
        return stack([*entries, *theta])[_entry_index(self.k, order)]

    def mean(self, theta: Components) -> Array:
        return -self.derivative(theta, 1)

    def variance(self, theta: Components) -> Array:
        return -self.derivative(theta, 2)

    def shape(self, theta: Components) -> tuple[Array, Array, Array]:
        """For k = 1 and a size of 1: the variance, squared skewness and excess kurtosis of ψ."""
        second, third, fourth = (-self.derivative(theta, j).ravel() for j in (2, 3, 4))
        return second, np.square(third / second) / second, fourth / second / second

    def log_variance(self, theta: Components) -> Array:
        """Its log determinant."""
        if self.dirichlet:  # The product of all the shares, of which the last is exp A.
            return np.asarray(stack(theta).sum(0) + (self.k + 1) * self.A(theta))
        if self.k == 1:
            return np.asarray(np.log(self.variance(theta)[0, 0]))
        return log_det(self.variance(theta))

    def exponent(self, totals: Components, theta: Components) -> Array:
        """t·θ + r A(θ), or α·θ + β A(θ)."""
        if self.k == 1:
            return np.asarray(totals[0] * theta[0] + totals[1] * self.A(theta))
        return np.asarray(dot(totals, theta) + totals[-1] * self.A(theta))

    def moved(self, origin: Array) -> tuple[Array, Array]:
        """(M, b) such that s(y + c) = M s(y) and log h(y + c) = log h(y) + b·s(y)."""
        assert self.shift is not None
        entries = np.array(self.shift(*origin), float).reshape(self.k + 2, self.k + 1)
        return entries[:-1], entries[-1]

    def measured_from(self, origin: Array, y: Array) -> Array:
        """Columns of y, less the origin."""
        return y * np.exp(-origin[:, None]) if self.shifts_log else y - origin[:, None]

    def in_unit(self, log_unit: float) -> Model:
        """The same densities, with ψ divided by exp(log_unit) and θ multiplied by it."""
        if self.scaling is None or not log_unit:
            return self
        scaling = self.scaling

        def statistics(*row: Array) -> tuple[Array, ...]:
            psi = scaling.sign * np.exp(scaling.log_psi(*row) - log_unit)
            return psi, *self.statistics(*row)[1:]

        def log_h(*row: Array) -> tuple[Array, Array]:
            (value, size), moved = self.log_h(*row), self.statistics(*row)[1] * log_unit
            return value - scaling.kappa * moved, size + np.abs(scaling.kappa * moved)

        own, forward, back = self.parameters, scaling.log_theta, scaling.from_log_theta
        if own and forward and back:
            own = replace(
                own,
                to_theta=lambda p: (-scaling.sign * np.exp(forward(p) + log_unit),),
                from_theta=lambda theta: (back(np.log(np.abs(theta)) - log_unit),),
            )
        return replace(
            self, statistics=statistics, psi_is_y=False, log_h=log_h, parameters=own, scaling=None
        )

    def public(self, vector: Array, axes: int = 1) -> Any:
        """The user's layout: no component axes for k = 1, and trailing ones otherwise."""
        if self.k == 1:
            return vector[(0,) * axes][()]
        return np.moveaxis(vector, range(axes), range(-axes, 0))


@cache
def _entry_index(k: int, order: int) -> Array:
    """Where each entry of a symmetric tensor is among the distinct ones."""
    distinct = itertools.combinations_with_replacement(range(k), order)
    place = {entry: j for j, entry in enumerate(distinct)}
    every = itertools.product(range(k), repeat=order)
    return np.reshape([place[tuple(sorted(entry))] for entry in every], (k,) * order)
