"""From a family's mathematics to the floating-point programs of its module."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass

import sympy as sp

from symgbic.derivation.records import Derivation
from symgbic.lower import rows
from symgbic.lower.accuracy import gradient_error, ordinary_points
from symgbic.lower.marginal import Marginal, SplitTerm, log_width
from symgbic.lower.numpy_backend import compiled
from symgbic.lower.partition import TableKernels, table_kernels, tabulated_derivatives
from symgbic.lower.program import Program
from symgbic.lower.scaling import ScalingKernels, scaling_kernels
from symgbic.lower.steps import Recipe, delegated, magnitude, programs, straight
from symgbic.lower.tuned import derivative_kernels
from symgbic.lower.unknowns import SharedKernels, shared_kernels
from symgbic.lower.vector import vector_kernels
from symgbic.spec.expression import as_text
from symgbic.spec.family import Family
from symgbic.spec.indexed import MAX_PARAMETERS
from symgbic.spec.variance import require_h

#: A mean is on the boundary if its margin is under this share of the margin's terms.
_BOUNDARY = sp.Rational(1, 10**14)

#: With more shares than this, kernels that grow as their square are left to the engine's arrays.
_MOST_SHARES_WRITTEN = 4

#: A prior this strong is proper wherever its mean is a mean of the family.
_PROPER_BETA = 1000.0
#: The relative error that the manual promises for a closed gradient.
_GRADIENT_ERROR = 1e-10

Bound = float | Program
#: Each program under the name of the engine's field that takes it; None for no closed form.
type Fields = dict[str, Program | None]
#: (bounds, the log integrand, the variables at θ)
type Reduction = tuple[tuple[tuple[Bound, Bound], ...], Program, Program]


@dataclass(frozen=True)
class Lowered:
    def all(self) -> list[Program]:
        """Each program once."""
        return list(dict.fromkeys(_programs_in(self)))


def _programs_in(holder: object) -> Iterator[Program]:
    if isinstance(holder, Program):
        yield holder
    elif is_dataclass(holder):
        yield from _programs_in([getattr(holder, field.name) for field in fields(holder)])
    elif isinstance(holder, dict | list | tuple):
        for each in holder.values() if isinstance(holder, dict) else holder:
            yield from _programs_in(each)


@dataclass(frozen=True)
class Kernels(Lowered):
    derivatives: tuple[Program, ...]
    fields: Fields
    #: What only the public functions call.
    public: Fields
    #: The test of each known quantity's domain.
    admits: tuple[Program | None, ...]
    #: (φ, the kernel of the prior, the kernel of a group)
    terms: tuple[tuple[str, Program, Program], ...]
    #: The maps between θ and a density's own parameters, if the family has them.
    parameters: Fields
    shared: SharedKernels
    scaling: ScalingKernels | None
    #: Each θ_j's bounds: numbers, or functions of the components before it.
    domain: tuple[tuple[Bound, Bound], ...]
    reduction: Reduction | None
    #: What the engine needs to compute an A that has no formula.
    table: TableKernels | None


def lower(derivation: Derivation) -> Kernels:
    """Every formula that the engine needs, in a form that is safe in floating point."""
    family, log_C = derivation.family, derivation.normaliser.log_C
    require_h(family)
    theta, hyper = family.theta, (*family.alpha, family.beta)
    totals = [
        sp.Symbol(h.name.replace("alpha", "t").replace("beta", "r"), real=True) for h in hyper
    ]
    update = {h: h + t for h, t in zip(hyper, totals, strict=True)}
    shares = family.softmax and family.k >= _MOST_SHARES_WRITTEN and log_C is not None
    table = table_kernels(derivation, derivation.partition) if derivation.partition else None
    if table:
        derivatives = tabulated_derivatives(theta)
    elif family.k == 1:
        derivatives = derivative_kernels(family.A, theta[0], derivation.domain[0])
    else:
        derivatives = vector_kernels(family.A, theta, derivation.domain, shares)
    marginal = gradient = None
    if log_C is not None:
        means = ordinary_points(derivation)[1]
        marginal = Marginal(log_C, update, totals, [*(_PROPER_BETA * means[0]), _PROPER_BETA])
        gradient = marginal.gradient(shares)
        # Without a closed gradient, the module integrates the prior's covariance instead.
        if not (
            shares or gradient_error(compiled(gradient), log_C, hyper, means) < _GRADIENT_ERROR
        ):
            gradient = None
    closed = {
        "closed_marginal": marginal.quick() if marginal else None,
        "closed_gradient": gradient,
    }
    # Each term takes every argument, so many shares would be slow. No rule needs their terms.
    terms = marginal.terms if marginal and family.k <= MAX_PARAMETERS else ()
    return Kernels(
        derivatives=derivatives,
        fields=_prior_kernels(derivation, shares)
        | closed
        | rows.row_kernels(derivation, derivatives[0]),
        public=_public_kernels(derivation, marginal),
        admits=rows.admits_kernels(family.known),
        terms=tuple(_term_kernels(j + 1, term, hyper, totals) for j, term in enumerate(terms)),
        parameters=_parameter_kernels(family),
        shared=shared_kernels(derivation),
        scaling=scaling_kernels(derivation),
        domain=tuple(
            (_bound(f"_lower_{j + 1}", low, theta), _bound(f"_upper_{j + 1}", high, theta))
            for j, (low, high) in enumerate(derivation.domain)
        ),
        reduction=_reduction_kernels(derivation),
        table=table,
    )


def _bound(name: str, end: sp.Expr, theta: Sequence[sp.Symbol]) -> Bound:
    return straight(name, theta, end, "A bound on θ.") if end.free_symbols else float(end)


def _public_kernels(derivation: Derivation, marginal: Marginal | None) -> Fields:
    theta = derivation.family.theta
    ends = zip(theta, derivation.domain, strict=True)
    inside = sp.And(*(gap > 0 for x, (a, b) in ends for gap in (x - a, b - x) if gap != sp.oo))
    return {
        "log_marginal": marginal.careful() if marginal else None,
        "improper": marginal.improper(derivation.normaliser.proper) if marginal else None,
        "in_domain": straight("_in_domain", theta, inside, "Whether θ is in the domain."),
        "has_density": rows.density_test(derivation.family, inside),
    }


def _reduction_kernels(derivation: Derivation) -> Reduction | None:
    family, reduction = derivation.family, derivation.normaliser.reduction
    if reduction is None:
        return None
    return (
        tuple((float(lower), float(upper)) for lower, upper in reduction.bounds),
        straight(
            "_reduced_integrand",
            [*reduction.variables, *family.alpha, family.beta],
            [reduction.log_integrand, magnitude(reduction.log_integrand)],
            "The log of what is left to integrate for 1 / C, and the size of its terms.",
        ),
        straight("_reduced_at", family.theta, reduction.of_theta, "Its variables, at θ."),
    )


def _prior_kernels(derivation: Derivation, shares: bool) -> Fields:
    family, log_C = derivation.family, derivation.normaliser.log_C
    mean, hyper = family.mean, (*family.alpha, family.beta)
    interior = with_size = width = moments = None
    if (margins := derivation.mean_space) is not None:
        least = {each: _BOUNDARY * magnitude(each) if each.is_Add else 0 for each in margins}
        interior = sp.And(*(sp.Gt(each, least[each], evaluate=False) for each in margins))
    if log_C is not None:
        with_size, width = [log_C, magnitude(log_C)], log_width(log_C, hyper)
    if log_C is not None and not shares:
        gradient = [-log_C.diff(h) for h in hyper]
        moments = [*gradient, *(entry.diff(h) for entry in gradient for h in hyper)]
    proper = sp.And(*(margin > 0 for margin in derivation.normaliser.proper))
    recipes: dict[str, Recipe] = {
        "interior": (mean, interior, "Whether a group with this mean has a finite MLE."),
        "closed_mle": (mean, derivation.mle, "The θ at which −A′(θ) is the mean."),
        "proper": (hyper, proper, "Whether the conjugate prior is proper."),
        "closed_log_C": (hyper, with_size, "log C(α, β), and the size of its terms."),
        "closed_width": (hyper, width, "−log C less the peak of α·θ + β A(θ)."),
        "closed_moments": (
            hyper,
            moments,
            doc := "The gradient of −log C, and then its Hessian M₁.",
        ),
    }
    kernels = programs("_", recipes)
    if shares:
        kernels["closed_moments"] = delegated("_closed_moments", hyper, "dirichlet_moments", doc)
    return kernels


def _parameter_kernels(family: Family) -> Fields:
    if (own := family.parameters) is None:
        return {}
    slopes = [each.diff(symbol) for each in own.to_theta for symbol in own.symbols]
    recipes: dict[str, Recipe] = {
        "admits": (own.symbols, sp.And(*own.domain), "The parameters' domain."),
        "to_theta": (own.symbols, own.to_theta, "θ, from the parameters."),
        "jacobian": (own.symbols, slopes, "Its derivatives."),
        "from_theta": (family.theta, own.from_theta, "The parameters, from θ."),
    }
    return programs("_parameters_", recipes)


def _term_kernels(
    number: int, term: SplitTerm, hyper: Sequence[sp.Symbol], totals: Sequence[sp.Symbol]
) -> tuple[str, Program, Program]:
    doc = f"The prior's side of this term of a group's log marginal: {as_text(term.formula())}."
    return (
        term.phi,
        straight(f"_term_{number}_prior", hyper, [term.a, *term.coefficients], doc),
        straight(f"_term_{number}_group", totals, [term.x, *term.weights], "The group's side."),
    )
