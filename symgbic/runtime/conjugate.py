"""The conjugate prior π(θ | α, β): its normaliser, its density and its moments."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from symgbic.runtime.base import EPS, Array, Components, ConvergenceError, stack
from symgbic.runtime.likelihood import change, divergence, invert_mean
from symgbic.runtime.model import Model
from symgbic.runtime.quadrature import Frame, Integral, Rule, find_mode, trapezoid


@dataclass(frozen=True)
class Normalised:
    """−log C = α·θ* + β A(θ*) + log_width, held apart because the first part can be huge."""

    centre: Array
    log_width: Array
    error: Array


def normalise(model: Model, hyper: Array, tolerance: float, careful: bool) -> Normalised:
    """The integral of exp(α·θ + β A(θ)), for hyperparameters of shape (k + 1, n)."""
    if model.closed_width is None:
        centre, integral = _integrate_prior(model, hyper, tolerance, careful)
        return Normalised(centre, integral.value, integral.error + integral.noise)
    centre, has_mode = _prior_mode(model, hyper)
    width = np.array(model.closed_width(*hyper))
    error = 8 * EPS * (np.abs(width) + 1)
    if not has_mode.all():
        flat = hyper[:, ~has_mode]
        log_C, error[~has_mode] = log_normaliser(model, flat)
        width[~has_mode] = -log_C - model.exponent(flat, centre[:, ~has_mode])
    return Normalised(centre, width, error)


def _prior_mode(model: Model, hyper: Array) -> tuple[Array, Array]:
    """θ*, and where it is the mode. With β ≤ 0, or α / β no mean of the family, there is none."""
    centre = invert_mean(model, hyper[:-1] / hyper[-1])
    has_mode = (hyper[-1] > 0) & model.domain.contains(centre)
    centre[:, ~has_mode] = model.reference[:, None]
    return centre, has_mode


def _integrate_prior(
    model: Model, hyper: Array, tolerance: float, careful: bool
) -> tuple[Array, Integral]:
    centre, has_mode = _prior_mode(model, hyper)
    line = stack(model.domain.to_line(centre))
    spread = 1 / np.sqrt(hyper[-1] * np.einsum("jjn->jn", model.variance(centre)))
    scale = np.abs(stack(model.domain.to_line(centre + 1e-3 * spread)) - line) * 1e3
    scale = np.where(has_mode & (scale > 0) & (scale < np.inf), scale, 1.0)
    size = np.abs(hyper[:-1] * centre).sum(0) + np.abs(hyper[-1] * model.A(centre))
    rounding = 2 * EPS * (np.sqrt(size) if careful else size)

    def log_density(u: list[Array], members: Array) -> tuple[Array, Any]:
        theta, log_jacobian = model.domain.from_line(u)
        drop = change(model, hyper[:, members], centre[:, members], theta, careful)
        # Rounding can put θ on the boundary, where A is infinite.
        return np.where(drop < np.inf, drop, -np.inf) + log_jacobian, rounding[members]

    frame = find_mode(log_density, Frame.around(line, scale))
    return centre, trapezoid(log_density, frame, Rule(tolerance, 0.36, 5.4, 40_000))


def log_normaliser(model: Model, hyper: Components) -> tuple[Array, Any]:
    """log C(α, β) and its absolute error, for proper hyperparameters."""
    if model.closed_log_C is not None:
        value, size = model.closed_log_C(*hyper)
        return value, EPS * size
    points = stack(hyper)
    flat = points.reshape(len(points), -1)
    prior = normalise(model, flat, 1e-13, careful=False)
    value = -model.exponent(flat, prior.centre) - prior.log_width
    return value.reshape(points.shape[1:]), prior.error.reshape(points.shape[1:])


def log_prior(
    model: Model, hyper: Components, theta: Components, careful: bool
) -> tuple[Array, Any]:
    """log π(θ | α, β) and its absolute error."""
    if not careful:
        log_C, error = log_normaliser(model, hyper)
        return log_C + model.exponent(hyper, theta), error
    points = stack(hyper)
    prior = normalise(model, points.reshape(len(points), -1), 1e-13, careful)
    shape = points.shape[1:]
    drop = change(model, points, prior.centre.reshape(-1, *shape), theta, careful)
    return drop - prior.log_width.reshape(shape), prior.error.reshape(shape)


def prior_moments(model: Model, hyper: Array, centre: Array) -> tuple[Array, Array]:
    """The mean and the covariance of (θ − c, −KL(c, θ)), for a column c.

    That is (θ, A(θ)) less its tangent at c, whose moments survive a very sharp prior. They are the
    gradient and the Hessian of −log C in (α + β A′(c), β).
    """
    size, slope = len(hyper), model.mean(centre)[:, 0]
    at_centre = np.append(centre, model.A(centre))
    # The closed moments lose the digits that log C does.
    if model.closed_moments and (model.k > 2 or log_normaliser(model, hyper)[1] < 1e-9):
        entries, shear = np.array(model.closed_moments(*hyper), float), np.eye(size)
        shear[-1, :-1] = slope
        covariance = entries[size:].reshape(size, size)
        return shear @ (entries[:size] - at_centre), shear @ covariance @ shear.T
    _, integral = _integrate_prior(model, hyper[:, None], 1e-14, careful=True)
    if not integral.error[0] < 1e-8:
        raise ConvergenceError("The conjugate prior's moments did not converge.")
    held = integral.weights > 0
    theta = stack([*model.domain.from_line(integral.nodes)[0], held])[:-1, held]
    values = np.vstack([theta - centre, -divergence(model, centre, theta)])
    weights = integral.weights[held]
    mean = values @ weights
    centred = values - mean[:, None]
    return mean, (centred * weights) @ centred.T
