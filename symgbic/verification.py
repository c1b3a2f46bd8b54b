"""A built module's functions, measured against mpmath on points that played no part in building."""

import itertools
import math
from collections.abc import Iterator
from functools import partial
from types import ModuleType
from typing import Any

import mpmath
import numpy as np
import sympy as sp

from symgbic import cache
from symgbic.compiler import derive_source
from symgbic.derive.quadrature import log_integral
from symgbic.derive.records import Derivation
from symgbic.lower.accuracy import worst_error
from symgbic.lower.reference import Reference
from symgbic.lower.tensors import Tensors, scattered, worst_entry
from symgbic.runtime.base import Array, stack
from symgbic.source import Source
from symgbic.symbolic.evaluate import BITS, numeric
from symgbic.symbolic.intervals import Interval

#: The target for each kernel. An error above `_WRONG` is more than rounding could explain.
_TARGET, _WRONG = 1e-12, 1e-6
#: The reference quadrature is itself good to about this.
_QUADRATURE = 1e-8
_BETAS = (3.7, 29.3, 611.0)

_Row = dict[str, Any]


def measure(source: Source, search: bool) -> dict[str, Any]:
    """The fields of `symgbic.verify`."""
    module, derivation = cache.load(source), derive_source(source, search)
    family, model = derivation.family, module.MODEL
    truth = Tensors(family.A, family.theta)
    # Off the lattice of short decimals from which the derivation takes its own trial points.
    line = np.random.default_rng(1).uniform(-2, 2, (family.k, 12 if family.k < 9 else 3))
    thetas = stack(model.domain.from_line(line)[0]).T
    means = np.array([[-float(truth(theta, (j,))) for j in range(family.k)] for theta in thetas])
    with np.errstate(all="ignore"):
        rows = [
            *_derivatives(module, derivation, truth),
            _mle(module, truth, means),
            _log_C(module, derivation, means),
        ]
    return {
        "family": family.name,
        "parameters": family.k,
        "closed_mle": model.closed_mle is not None,
        "closed_log_C": model.closed_log_C is not None,
        "kernels": rows,
        "ok": all(row["status"] != "wrong" for row in rows),
    }


def _row(kernel: str, error: float, at: Any, points: int, target: float = _TARGET) -> _Row:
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


def _derivatives(module: ModuleType, derivation: Derivation, truth: Tensors) -> Iterator[_Row]:
    family, model = derivation.family, module.MODEL
    points = scattered(model.domain, 60 if family.k < 9 else 12)
    for order, kernel in enumerate(model.derivatives[:4]):
        name = "A" + "'" * order
        if family.k > 1:
            yield _row(
                name, *worst_entry(truth, kernel, order, model.domain, points), len(points.T)
            )
        else:
            (theta,), (domain,) = family.theta, derivation.domain
            found = worst_error(family.A, theta, domain, kernel, order, floor=order == 0)
            yield _row(name, found.error, found.at, found.points)


def _mle(module: ModuleType, truth: Tensors, means: Array) -> _Row:
    """How far the mean at θ̂ is from the one given, relative to what rounding both would move."""
    model, errors = module.MODEL, []
    for mean in means:
        try:
            theta = np.ravel(module.mle(model.public(mean)))
        except (module.InputError, module.ConvergenceError):
            errors.append(math.inf)
            continue
        residual = [float(truth(theta, (j,)) + mean[j]) for j in range(model.k)]
        scale = np.abs(mean) + np.abs(model.variance(theta[:, None])[..., 0]) @ np.abs(theta)
        errors.append(np.max(np.abs(residual) / scale))
    return _worst("mle", errors, means, _TARGET)


def _log_C(module: ModuleType, derivation: Derivation, means: Array) -> _Row:
    """Relative to max(1, |log C|). Beyond one dimension, mpmath's quadrature is too slow."""
    family, normaliser = derivation.family, derivation.normaliser
    hyper, reduction = (*family.alpha, family.beta), normaliser.reduction
    if normaliser.log_C is not None:
        truth, target = numeric(normaliser.log_C, *hyper), _TARGET
        trials = [*itertools.product(means, _BETAS)]
    else:
        if family.k == 1:
            # At a fixed precision, A may cancel to log 0 far in a tail.
            A, bounds = Reference(family.A, family.theta[0]), derivation.domain[0]
            truth = partial(_by_quadrature, lambda a, b, theta: a * theta + b * A(theta), bounds)
        elif reduction and len(reduction.variables) == 1:
            log_f = numeric(reduction.log_integrand, *hyper, *reduction.variables)
            truth = partial(_by_quadrature, log_f, reduction.bounds[0])
        else:
            return _row("log_C", math.nan, [], 0, _QUADRATURE)
        target, trials = _QUADRATURE, [*zip(means, _BETAS, strict=False)]
    points = np.array([[*(beta * mean), beta] for mean, beta in trials])
    points = points[np.broadcast_to(module.MODEL.proper(*points.T), len(points))]
    errors = []
    for point in points:
        with mpmath.workprec(BITS):
            expected = float(truth(*point.tolist()))
        try:
            found = module.log_C(module.MODEL.public(point[:-1]), point[-1])
        except (module.InputError, module.ConvergenceError):
            found = math.inf
        errors.append(abs(found - expected) / max(1, abs(expected)))
    return _worst("log_C", errors, points, target)


def _by_quadrature(log_f: Any, bounds: tuple[sp.Expr, sp.Expr], *hyper: float) -> float:
    return -log_integral(partial(log_f, *hyper), Interval(*bounds))


def _worst(kernel: str, errors: list[float], points: Array, target: float) -> _Row:
    if not errors:
        return _row(kernel, math.nan, [], 0, target)
    # NaN counts as the largest.
    j = int(np.argmax(errors))
    return _row(kernel, errors[j], points[j], len(errors), target)
