"""The family's functions in the user's layout, with their arguments checked."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from symgbic.engine.base import Array, ConvergenceError, Formula, InputError, log_det, stack
from symgbic.engine.family.conjugate import (
    FINEST,
    is_proper,
    log_normaliser,
    normalise,
    prior_mode,
    prior_moments,
)
from symgbic.engine.family.likelihood import change
from symgbic.engine.family.model import Model
from symgbic.engine.family.newton import invert_mean

#: How near to Laplace's approximation a prior's log width must be, for that to stand for it.
_NEARLY_GAUSSIAN = 1e-6
#: Totals that move the prior by less than this share of its spread make its moments cancel.
_SLIGHT = 0.01
#: A log C with a larger error is computed again with care.
_NEEDS_CARE = 1e-10
#: The largest error in a kernel: with up to three parameters, and where sampling sets it.
_KERNEL_ERRORS = 1e-6, 1e-3


@np.errstate(all="ignore")
def evaluated(formula: Formula, *arguments: Any) -> Any:
    """A formula at numbers or arrays. Several results lie along a new first axis."""
    value = formula(*(np.asarray(each, float) for each in arguments))
    return np.array(np.broadcast_arrays(*value)) if isinstance(value, tuple) else value[()]


def refuse_unless(test: Formula, refusal: str, *arguments: Any) -> None:
    """The first point that is not finite, or fails the test, goes in the refusal's braces."""
    points = np.array(np.broadcast_arrays(*arguments), float)
    if not (holds := evaluated(test, *points) & np.isfinite(points).all(0)).all():
        first, *others = points[:, ~holds][:, 0].tolist()
        raise InputError(refusal.replace("{}", str((first, *others) if others else first), 1))


def components_of(name: str, values: ArrayLike, count: int) -> Array:
    array = np.asarray(values, float)
    if count == 1:
        return array[None]
    if array.shape[-1:] != (count,):
        raise InputError(f"{name} has shape {array.shape}, but its last axis must have {count}.")
    return np.moveaxis(array, -1, 0)


@np.errstate(all="ignore")
def derivative_of_A(model: Model, theta: ArrayLike, order: int) -> Any:
    point = components_of("theta", theta, model.k)
    flat = point.reshape(model.k, -1)
    values = model.derivative(flat, order) if order else model.derivatives[0](*flat)
    return model.public(values.reshape(values.shape[:-1] + point.shape[1:]), order)


@np.errstate(all="ignore")
def mle_of_mean(model: Model, mean: ArrayLike) -> Any:
    point = components_of("mean", mean, model.k)
    flat = point.reshape(model.k, -1)
    theta = invert_mean(model, flat)
    if (missing := np.isnan(theta[0])).any():
        raise InputError(
            f"The mean {model.public(flat[:, missing][:, 0])} has no finite MLE in {model.name}: "
            "it is on or beyond the boundary of the family's means."
        )
    return model.public(theta.reshape(point.shape))


@np.errstate(all="ignore")
def log_C_at(model: Model, alpha: ArrayLike, beta: ArrayLike) -> Any:
    hyper = stack([*components_of("alpha", alpha, model.k), np.asarray(beta, float)])
    flat = hyper.reshape(len(hyper), -1)
    if not (proper := is_proper(model, flat)).all():
        raise InputError(
            f"The conjugate prior of {model.name} is not proper at (alpha, beta) = "
            f"{tuple(flat[:, ~proper][:, 0].tolist())}. It needs {model.propriety}."
        )
    value = (estimate := log_normaliser(model, flat))[0]
    if model.closed_log_C is None and (rough := estimate[1] > _NEEDS_CARE).any():
        prior = normalise(model, flat[:, rough], FINEST, careful=True)
        if not (prior.error < _KERNEL_ERRORS[model.k > 3]).all():
            raise ConvergenceError("log C did not converge so near the edge of propriety.")
        value[rough] = -model.exponent(flat[:, rough], prior.centre) - prior.log_width
    return value.reshape(hyper.shape[1:])[()]


def _updates(model: Model, point: tuple[Any, ...]) -> tuple[Array, Array, Array]:
    """Columns of (t, r) and of (α, β) where prior and posterior are proper, and where that is."""
    totals, hyper = np.split(stack([np.asarray(each, float) for each in point]), 2)
    if not np.isfinite(totals).all():
        raise InputError("t or r is missing or infinite. Give each group's finite totals.")
    shape, totals, hyper = hyper.shape[1:], *(x.reshape(model.k + 1, -1) for x in (totals, hyper))
    proper = is_proper(model, hyper) & is_proper(model, hyper + totals)
    return totals[:, proper], hyper[:, proper], proper.reshape(shape)


@np.errstate(all="ignore")
def marginal_by_quadrature(model: Model, *point: Any) -> Any:
    """log C(α, β) − log C(α + t, β + r), from the components of t, r, α and β."""
    totals, hyper, proper = _updates(model, point)
    value = np.full(proper.shape, -np.inf)
    if proper.any():
        both = np.hstack([hyper, hyper + totals])
        distinct, place = np.unique(both, axis=1, return_inverse=True)
        found = normalise(model, distinct, FINEST, careful=True)
        laplace = -log_det(distinct[-1] * model.variance(found.centre) / (2 * np.pi)) / 2
        before, after = pairs = place.reshape(2, -1)
        excess, error = (found.log_width - laplace)[pairs], found.error[pairs].sum(0)
        # Rounding blurs a sharp peak, while the errors of two Laplace approximations cancel.
        sharp = (abs(excess) < _NEARLY_GAUSSIAN).all(0) & (abs(excess[1] - excess[0]) < error)
        if not (sharp | (error < _KERNEL_ERRORS[model.k > 3])).all():
            raise ConvergenceError("log C did not converge so near the edge of propriety.")
        widths = np.where(sharp, laplace[pairs], found.log_width[pairs])
        start, end = found.centre[:, before], found.centre[:, after]
        peaks = model.exponent(totals, end) + change(model, hyper, start, end, careful=True)
        value[proper] = peaks + (widths[1] - widths[0])
    return value[()]


@np.errstate(all="ignore")
def gradient_by_quadrature(model: Model, *point: Any) -> Array:
    """The change in the mean of (θ, A(θ)) from the prior to the posterior."""

    @cache
    def moments(hyper: tuple[float, ...], centre: tuple[float, ...]) -> tuple[Array, Array]:
        return prior_moments(model, np.array(hyper), np.array(centre)[:, None])

    totals, hyper, proper = _updates(model, point)
    centres = prior_mode(model, hyper)[0]
    slopes, changes = np.zeros((model.k + 1, *proper.shape)), np.empty(hyper.shape)
    for j, (step, prior, centre) in enumerate(zip(totals.T, hyper.T, centres.T, strict=True)):
        mean, about = model.mean(centre[:, None])[:, 0], tuple(centre)
        before, covariance = moments(tuple(prior), about)
        # The moments are those of A less its tangent, so the step is measured likewise.
        sheared = step - step[-1] * np.append(mean, 0)
        if sheared @ covariance @ sheared < _SLIGHT**2:
            # The covariance is the mean's derivative, which two Gauss nodes integrate.
            nodes = (1 + np.array([-1, 1]) / np.sqrt(3)) / 2
            moved = sum(moments(tuple(prior + x * step), about)[1] for x in nodes) @ sheared / 2
        else:
            moved = moments(tuple(prior + step), about)[0] - before
        changes[:, j] = *moved[:-1], moved[-1] - mean @ moved[:-1]
    slopes[:, proper] = changes
    return slopes
