"""A built module, measured against mpmath and direct quadrature, at points new to it."""

import itertools
import math
from collections.abc import Iterator
from functools import partial
from types import ModuleType
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from scipy import special

from symgbic import cache
from symgbic.compiler import derive_source
from symgbic.derivation.extent import STEP_BEYOND, is_allowed
from symgbic.derivation.partition.reference import MomentReference
from symgbic.derivation.quadrature import log_integral
from symgbic.derivation.records import Derivation
from symgbic.derivation.trials import trials
from symgbic.engine.base import Array, stack
from symgbic.engine.family.newton import invert_mean
from symgbic.engine.priors.half_cauchy import DEFAULT_SCALE
from symgbic.lower.accuracy import scattered, worst_entry, worst_error
from symgbic.lower.reference import Reference
from symgbic.source import Source
from symgbic.symbolic.evaluate import BITS, Function, Real, numeric
from symgbic.symbolic.intervals import Interval

#: The target for each kernel. An error above `_WRONG` is more than rounding could explain.
_TARGET, _WRONG = 1e-12, 1e-6
#: The reference quadrature is itself good to about this.
_QUADRATURE = 1e-8
_BETAS = (3.7, 29.3, 611.0)
#: Where the total probability is found, on the line that the domain maps to.
_PLACES = (0.43, -0.57, 2.3, -1.9)
#: Each entry of a computed A costs mpmath two integrals, which are rough where A is larger.
_FEW, _LARGEST_A = 6, 1e3
#: The trial data's group MLEs on that line, and the standard error of each. They differ enough
#: that a prior too sharp for the grid has no weight.
_GROUPS, _STANDARD_ERROR = np.linspace(-0.7, 0.9, 12), 0.15

Row = dict[str, Any]


def measure(source: Source, search: bool) -> dict[str, Any]:
    """The fields of `symgbic.verify`."""
    module, derivation = cache.load(source), derive_source(source, search)
    family, model = derivation.family, module.MODEL
    truth: Reference | MomentReference = Reference(family.A, *family.theta)
    # Off the lattice of short decimals from which the derivation takes its own trial points.
    line = np.random.default_rng(1).uniform(-2, 2, (family.k, 12 if family.k < 9 else 3))
    thetas = stack(model.domain.from_line(line)[0]).T
    if family.computed:
        truth = MomentReference(trials(family, derivation.log_h)[0])
        thetas = thetas[np.abs(model.A(thetas.T)) < _LARGEST_A][: _FEW // family.k]
    means = np.array(
        [[-float(truth.entry(theta, (j,))) for j in range(family.k)] for theta in thetas]
    )
    with np.errstate(all="ignore"):
        rows = [
            *(
                _derivatives(module, derivation, truth)
                if isinstance(truth, Reference)
                else _computed_derivatives(module, truth, thetas)
            ),
            _mle(module, truth, means),
            _log_C(module, derivation, means),
            _domain(module, derivation),
            _evidence(module),
        ]
    return {
        "family": family.name,
        "parameters": family.k,
        "closed_mle": model.closed_mle is not None,
        "closed_log_C": model.closed_log_C is not None,
        "kernels": rows,
        "ok": all(row["status"] != "wrong" for row in rows),
    }


def error_row(kernel: str, error: float, at: Any, points: int, target: float = _TARGET) -> Row:
    """An error that is infinite, as when the kernel gave NaN, is None."""
    status = "ok" if error <= target else "above target" if error <= _WRONG else "wrong"
    return {
        "kernel": kernel,
        "error": float(error) if math.isfinite(error) else None,
        "at": np.ravel(at).tolist(),
        "points": points,
        "target": target,
        "status": status if points else "not measured",
    }


def _derivatives(module: ModuleType, derivation: Derivation, truth: Reference) -> Iterator[Row]:
    family, model = derivation.family, module.MODEL
    points = scattered(model.domain, 60 if family.k < 9 else 12)
    for order, kernel in enumerate(model.derivatives[:4]):
        name = "A" + "'" * order
        if family.k > 1:
            yield error_row(
                name, *worst_entry(truth, kernel, order, model.domain, points), len(points.T)
            )
        else:
            (theta,), (domain,) = family.theta, derivation.domain
            found = worst_error(family.A, theta, domain, kernel, order, floor=order == 0)
            yield error_row(name, found.error, found.at, found.points)


def _computed_derivatives(
    module: ModuleType, truth: MomentReference, points: Array
) -> Iterator[Row]:
    """Beside a zero, an entry is measured against the standard deviations of its statistics."""
    model = module.MODEL
    for order in range(4):
        errors = []
        for theta in points:
            spread = np.sqrt([-truth.entry(theta, (j, j)) for j in range(model.k)])
            found = np.ravel(model.derivatives[order](*theta))
            indices = [*itertools.combinations_with_replacement(range(model.k), order)]
            values = np.array([truth.entry(theta, index) for index in indices])
            scale = np.maximum(np.abs(values), [spread[[*index]].prod() for index in indices])
            errors.append(np.max(np.abs(found - values) / scale))
        yield worst_row("A" + "'" * order, errors, points, _QUADRATURE)


def _mle(module: ModuleType, truth: Reference | MomentReference, means: Array) -> Row:
    """How far the mean at θ̂ is from the one given, relative to what rounding both would move."""
    model, errors = module.MODEL, []
    for mean in means:
        try:
            theta = np.ravel(module.mle(model.public(mean)))
        except module.InputError, module.ConvergenceError:
            errors.append(math.inf)
            continue
        residual = [float(truth.entry(theta, (j,)) + mean[j]) for j in range(model.k)]
        scale = np.abs(mean) + np.abs(model.variance(theta[:, None])[..., 0]) @ np.abs(theta)
        errors.append(np.max(np.abs(residual) / scale))
    return worst_row("mle", errors, means, _TARGET if isinstance(truth, Reference) else _QUADRATURE)


def _log_C(module: ModuleType, derivation: Derivation, means: Array) -> Row:
    """Relative to max(1, |log C|). Beyond one dimension, mpmath's quadrature is too slow."""
    family, normaliser = derivation.family, derivation.normaliser
    hyper, reduction = (*family.alpha, family.beta), normaliser.reduction
    if normaliser.log_C is not None:
        truth, target = numeric(normaliser.log_C, *hyper), _TARGET
        pairs = [*itertools.product(means, _BETAS)]
    else:
        if family.k == 1:
            # At a fixed precision, A may cancel to log 0 far in a tail.
            A: Function = Reference(family.A, family.theta[0])
            if family.computed:
                # Its own A has been measured, and mpmath's would cost an integral at each node.
                A = partial(_at_float, module.MODEL)
            truth = partial(
                _by_quadrature, lambda a, b, theta: a * theta + b * A(theta), derivation.domain[0]
            )
        elif reduction and len(reduction.variables) == 1:
            log_f = numeric(reduction.log_integrand, *hyper, *reduction.variables)
            truth = partial(_by_quadrature, log_f, reduction.bounds[0])
        else:
            return error_row("log_C", math.nan, [], 0, _QUADRATURE)
        target, pairs = _QUADRATURE, [*zip(means, _BETAS, strict=False)]
    points = np.array([[*(beta * mean), beta] for mean, beta in pairs])
    points = points[np.broadcast_to(module.MODEL.proper(*points.T), len(points))]
    errors = []
    for point in points:
        with mpmath.workprec(BITS):
            expected = float(truth(*point.tolist()))
        try:
            found = module.log_C(module.MODEL.public(point[:-1]), point[-1])
        except module.InputError, module.ConvergenceError:
            found = math.inf
        errors.append(abs(found - expected) / max(1, abs(expected)))
    return worst_row("log_C", errors, points, target)


def _at_float(model: Any, theta: Real) -> float:
    return float(model.A([float(theta)]))


def _by_quadrature(log_f: Any, bounds: tuple[sp.Expr, sp.Expr], *hyper: float) -> float:
    return -log_integral(partial(log_f, *hyper), Interval(*bounds))


@mpmath.workprec(BITS)  # type: ignore[untyped-decorator]
def _domain(module: ModuleType, derivation: Derivation) -> Row:
    """Sum or integrate h exp(ψ·θ) over the support, which takes nothing from the formula for A.

    Inside the module's domain the total must be exp(−size · A). Just outside it must be infinite,
    unless the family's author left that θ out.
    """
    family, model = derivation.family, module.MODEL
    trial, scalar = trials(family, derivation.log_h)[0], len(family.y) == 1
    line = np.array([np.roll(_PLACES, j) for j in range(model.k)])[:, : 4 if scalar else 1]
    inside = stack(model.domain.from_line(line / model.k)[0]).T
    points, errors = [], []
    for theta in inside:
        if not (total := trial.total(theta, float(model.A(theta)))).error >= _QUADRATURE:
            points.append(theta)
            errors.append(abs(total.log))
    # Over several coordinates, a rule cannot tell a divergent integral from a difficult one.
    for j, ends in enumerate(model.domain.bounds if scalar else ()):
        for end in (end(list(inside[0])) if callable(end) else end for end in ends):
            theta = inside[0].copy()
            theta[j] = end + STEP_BEYOND * (end - theta[j])
            if math.isfinite(end) and is_allowed(family, *theta):
                points.append(theta)
                errors.append(math.inf if trial.total(theta).log < math.inf else 0.0)
    return worst_row("domain", errors, np.array(points), _QUADRATURE)


def _evidence(module: ModuleType) -> Row:
    """The error in nats on made-up totals. With several parameters, a grid would be too large."""
    model = module.MODEL
    if model.k > 1:
        return error_row("evidence", math.nan, [], 0, _WRONG)
    theta, log_slope = model.domain.from_line([_GROUPS])
    information = np.median(model.variance(theta)[0, 0] * np.exp(2 * log_slope))
    r = np.full(len(_GROUPS), 1 / (information * _STANDARD_ERROR**2))
    totals = np.array([r * model.mean(theta)[0], r])
    groups = module.Groups(model, np.arange(len(r)), totals, r, 0.0, 0.0)
    try:
        found = module.evidence(groups).exact
    except module.InputError, module.ConvergenceError:
        found = math.inf
    return error_row("evidence", abs(found - _evidence_on_grid(model, totals)), [], 1, _WRONG)


def _evidence_on_grid(model: Any, totals: Array) -> float:
    """The default hyperprior's evidence, by plain sums over one fixed grid of θ.

    It uses A, A′ and A″, and one MLE: no normaliser, interpolation or adaptive rule.
    """
    # Steps of a quarter of a standard error, which widen until they reach 200 on the line.
    t, step = np.linspace(-6, 6, 301, retstep=True)
    (theta,), log_slope = model.domain.from_line([np.sinh(t)])
    A, mean = model.A([theta]), model.mean([theta])[0]
    kept = model.domain.contains([theta]) & np.isfinite(A + mean)
    log_weight = (log_slope + np.log(step * np.cosh(t)))[kept]
    theta, A, mean, size = theta[kept], A[kept], mean[kept], totals[1, 0]

    def log_prior(centre: Array, beta: Array) -> Array:
        exponent = beta[:, None] * (centre[:, None] * theta + A)
        return special.log_softmax(exponent + log_weight, axis=1)

    def unit(at: Array) -> Array:
        if model.mean_range is None:
            return np.ones_like(at)
        (low, high), m = model.mean_range, model.mean([at])[0]
        return np.asarray(model.variance([at])[0, 0] * (1 / (m - low) + 1 / (high - m)) ** 2)

    log_likelihood = totals.T @ [theta, A]
    peaks = log_likelihood.max(1, keepdims=True)
    likelihood, overall = np.exp(log_likelihood - peaks).T, totals[:1].mean(1) / size
    log_centre = log_prior(overall, unit(invert_mean(model, overall[None])[0]))[0]
    # Where β = 0 is proper, the integrand falls only as 1 / τ does.
    log_taus, tau_step = np.linspace(-6, 18, 161, retstep=True)
    units, terms = unit(theta), []
    for tau in np.exp(log_taus):
        marginal = np.log(np.exp(log_prior(mean, units / tau**2)) @ likelihood).sum(1)
        half_cauchy = 2 / np.pi / (tau / DEFAULT_SCALE + DEFAULT_SCALE / tau)
        terms.append(marginal + log_centre + np.log(half_cauchy))
    return float(special.logsumexp(np.fmax(terms, -np.inf)) + np.log(tau_step) + peaks.sum())


def worst_row(kernel: str, errors: list[float], points: Array, target: float) -> Row:
    if not errors:
        return error_row(kernel, math.nan, [], 0, target)
    # NaN counts as the largest.
    j = int(np.argmax(errors))
    return error_row(kernel, errors[j], points[j], len(errors), target)
