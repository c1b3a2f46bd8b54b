"""From a family's mathematics to the floating-point programs of its module."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp

from symgbic.derivation.records import Derivation
from symgbic.lower.marginal import SplitTerm, split_marginal
from symgbic.lower.program import Kernel
from symgbic.lower.response import response_kernel
from symgbic.lower.rewrites import IN_LOGS
from symgbic.lower.scaling import ScalingKernels, scaling_kernels
from symgbic.lower.straight import magnitude, straight_kernel
from symgbic.lower.tuned import derivative_kernels
from symgbic.lower.unknowns import SharedKernels, shared_kernels
from symgbic.lower.vector import vector_kernels
from symgbic.lower.width import log_width
from symgbic.spec.expression import as_text
from symgbic.spec.known import Known

#: A mean this near the boundary, relative to the terms that say so, is on it but for rounding.
_BOUNDARY = sp.Rational(1, 10**14)

Bound = float | Kernel


@dataclass(frozen=True)
class Kernels:
    """Each kernel under the name of the engine's field that takes it; None for no closed form."""

    derivatives: tuple[Kernel, ...]
    #: Each θ_j's bounds: numbers, or functions of the components before it.
    domain: tuple[tuple[Bound, Bound], ...]
    #: (bounds, the log integrand, the variables at θ)
    reduction: tuple[tuple[tuple[Bound, Bound], ...], Kernel, Kernel] | None
    fields: dict[str, Kernel | None]
    #: The test of each known quantity's domain.
    admits: tuple[Kernel | None, ...]
    #: (φ, the kernel of the prior, the kernel of a group)
    terms: tuple[tuple[str, Kernel, Kernel], ...]

    #: The maps between θ and a density's own parameters, if the family has them.
    parameters: dict[str, Kernel | None]
    shared: SharedKernels
    scaling: ScalingKernels | None

    def all(self) -> list[Kernel]:
        pairs = [kernel for _, *both in self.terms for kernel in both]
        every = [
            *self.derivatives,
            *self.fields.values(),
            *self.admits,
            *pairs,
            *self.parameters.values(),
            *self.shared.all(),
            *(self.scaling.kernels.values() if self.scaling else ()),
        ]
        others = [*(end for ends in self.domain for end in ends), *(self.reduction or ())]
        return [kernel for kernel in (*every, *others) if isinstance(kernel, Kernel)]


def lower(derivation: Derivation) -> Kernels:
    """Every formula that the engine needs, in a form that is safe in floating point."""
    family = derivation.family
    hyper = (*family.alpha, family.beta)
    totals = tuple(
        sp.Symbol(str(h).replace("alpha", "t").replace("beta", "r"), real=True) for h in hyper
    )
    log_C = derivation.normaliser.log_C
    terms, coupled = ((), sp.S.Zero) if log_C is None else split_marginal(log_C, hyper, totals)
    marginal = _optional(
        "_marginal",
        [*totals, *hyper],
        None if log_C is None else sp.Add(*(term.formula() for term in terms), coupled),
        "log C(α, β) − log C(α + t, β + r), in a form that does not cancel.",
    )
    fields = _mean_kernels(derivation) | _prior_kernels(derivation) | _row_kernels(derivation)
    return Kernels(
        derivatives=derivative_kernels(family.A, family.theta[0], derivation.domain[0])
        if family.k == 1
        else vector_kernels(family.A, family.theta, derivation.domain),
        domain=tuple(
            (
                _bound(f"_lower_{j + 1}", lower, family.theta),
                _bound(f"_upper_{j + 1}", upper, family.theta),
            )
            for j, (lower, upper) in enumerate(derivation.domain)
        ),
        reduction=_reduction_kernels(derivation),
        fields=fields | {"closed_marginal": marginal},
        parameters=_parameter_kernels(derivation),
        shared=shared_kernels(derivation),
        scaling=scaling_kernels(derivation),
        admits=admits_kernels(family.known),
        terms=tuple(
            _term_kernels(j + 1, term, hyper, totals)
            for j, term in enumerate(terms)
            if coupled == 0
        ),
    )


def admits_kernels(known: Sequence[Known]) -> tuple[Kernel | None, ...]:
    return tuple(
        straight_kernel(f"_admits_{j + 1}", [q.symbol], sp.And(*own), f"The domain of {q.name}.")
        if (own := [r for r in q.domain if r.free_symbols == {q.symbol}])
        else None
        for j, q in enumerate(known)
    )


def _bound(name: str, end: sp.Expr, theta: Sequence[sp.Symbol]) -> Bound:
    return straight_kernel(name, theta, end, "A bound on θ.") if end.free_symbols else float(end)


def _reduction_kernels(
    derivation: Derivation,
) -> tuple[tuple[tuple[Bound, Bound], ...], Kernel, Kernel] | None:
    family, reduction = derivation.family, derivation.normaliser.reduction
    if reduction is None:
        return None
    integrand = reduction.log_integrand
    return (
        tuple((float(lower), float(upper)) for lower, upper in reduction.bounds),
        straight_kernel(
            "_reduced_integrand",
            [*reduction.variables, *family.alpha, family.beta],
            [integrand, magnitude(integrand)],
            "The log of what is left to integrate for 1 / C, and the size of its terms.",
        ),
        straight_kernel("_reduced_at", family.theta, reduction.of_theta, "Its variables, at θ."),
    )


def _optional(
    name: str,
    arguments: Sequence[sp.Symbol],
    outputs: sp.Basic | Sequence[sp.Basic] | None,
    doc: str,
) -> Kernel | None:
    return None if outputs is None else straight_kernel(name, arguments, outputs, doc)


def _mean_kernels(derivation: Derivation) -> dict[str, Kernel | None]:
    mean = derivation.family.mean
    inside = [
        sp.Gt(margin, _BOUNDARY * magnitude(margin) if margin.is_Add else 0, evaluate=False)
        for margin in derivation.mean_space or ()
    ]
    return {
        "interior": _optional(
            "_interior",
            mean,
            None if derivation.mean_space is None else sp.And(*inside),
            "Whether a group with this mean has a finite MLE.",
        ),
        "closed_mle": _optional("_mle", mean, derivation.mle, "The θ at which −A′(θ) is the mean."),
    }


def _prior_kernels(derivation: Derivation) -> dict[str, Kernel | None]:
    family, normaliser = derivation.family, derivation.normaliser
    hyper, log_C = (*family.alpha, family.beta), normaliser.log_C
    moments = None
    if log_C is not None:
        gradient = [-log_C.diff(h) for h in hyper]
        moments = [*gradient, *(entry.diff(h) for entry in gradient for h in hyper)]
    proper = sp.And(*(margin > 0 for margin in normaliser.proper))
    return {
        "proper": straight_kernel(
            "_proper", hyper, proper, "Whether the conjugate prior is proper."
        ),
        "closed_log_C": _optional(
            "_log_C",
            hyper,
            None if log_C is None else [log_C, magnitude(log_C)],
            "log C(α, β), and the size of its terms.",
        ),
        "closed_width": _optional(
            "_log_width",
            hyper,
            None if log_C is None else log_width(log_C, hyper),
            "−log C less the peak of α·θ + β A(θ), in a form that does not cancel.",
        ),
        "closed_moments": _optional(
            "_prior_moments",
            hyper,
            moments,
            "The gradient of −log C, for equations (7) and (8), and then its Hessian M₁.",
        ),
    }


def _row_kernels(derivation: Derivation) -> dict[str, Kernel | None]:
    family, log_h, shift = derivation.family, derivation.log_h, derivation.shift
    given = [known.symbol for known in family.known]
    shape, cycle = family.observation, family.cycle
    row, as_given = [*shape.given, *given], shape.as_given
    log_h = as_given(log_h)
    saturated = None if derivation.saturated is None else as_given(derivation.saturated)
    joint = [r for known in family.known for r in known.domain if len(r.free_symbols) > 1]
    return {
        "in_support": straight_kernel(
            "_in_support",
            row,
            sp.And(*map(as_given, family.support), *joint),
            "Whether y is in the support.",
        ),
        "statistics": straight_kernel(
            "_statistics",
            row,
            [*map(as_given, family.psi), family.size, family.observations],
            "A row's ψ(y), its size and its number of observations.",
        ),
        "log_h": straight_kernel(
            "_log_h",
            row,
            [log_h, magnitude(log_h)],
            "log h(y), and the size of its terms.",
            IN_LOGS,
        ),
        "saturated": _optional("_saturated", row, saturated, "A row's log density at its own MLE."),
        "y_from_psi": response_kernel(family),
        "total": _optional("_total", given, shape.total, "What y's columns add up to."),
        "cycle": _optional(
            "_cycle",
            given,
            None if cycle is None else [cycle.period, *(start for _, start, _ in cycle.angles)],
            "The period, and where each angle's cycle starts.",
        ),
        "shift": None
        if shift is None
        else straight_kernel(
            "_shift",
            shift.origin,
            [*shift.matrix, *shift.tilt],
            "How (ψ, size) and log h change when y's origin moves.",
        ),
    }


def _parameter_kernels(derivation: Derivation) -> dict[str, Kernel | None]:
    own = derivation.family.parameters
    if own is None:
        return {}
    slopes = [each.diff(symbol) for each in own.to_theta for symbol in own.symbols]
    return {
        "admits": straight_kernel(
            "_admits_parameters", own.symbols, sp.And(*own.domain), "The parameters' domain."
        ),
        "to_theta": straight_kernel(
            "_to_theta", own.symbols, own.to_theta, "θ, from the parameters."
        ),
        "jacobian": straight_kernel("_theta_jacobian", own.symbols, slopes, "Its derivatives."),
        "from_theta": _optional(
            "_from_theta", derivation.family.theta, own.from_theta, "The parameters, from θ."
        ),
    }


def _term_kernels(
    number: int, term: SplitTerm, hyper: Sequence[sp.Symbol], totals: Sequence[sp.Symbol]
) -> tuple[str, Kernel, Kernel]:
    doc = f"The prior's side of this term of a group's log marginal: {as_text(term.formula())}."
    return (
        term.phi,
        straight_kernel(f"_term_{number}_prior", hyper, [term.a, *term.coefficients], doc),
        straight_kernel(
            f"_term_{number}_group", totals, [term.x, *term.weights], "The group's side of it."
        ),
    )
