"""The conjugate prior π(θ | α, β): its normaliser, its density and its moments."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from symgbic.runtime.base import EPS, Array, Components, ConvergenceError, stack
from symgbic.runtime.likelihood import change, invert_mean
from symgbic.runtime.model import Model
from symgbic.runtime.quadrature import Frame, Integral, Rule, find_mode, trapezoid


@dataclass(frozen=True)
class Normalised:
    """−log C = α·θ* + β A(θ*) + log_width, held apart because the first part can be huge."""

    centre: Array
    log_width: Array
    error: Array


def normalise(model: Model, hyper: Array, tolerance: float, careful: bool) -> Normalised:
    """Integrate exp(α·θ + β A(θ)) numerically, for hyperparameters of shape (k + 1, n)."""
    centre, integral = _integrate_prior(model, hyper, tolerance, careful)
    return Normalised(centre, integral.value, integral.error + integral.noise)


def _integrate_prior(
    model: Model, hyper: Array, tolerance: float, careful: bool
) -> tuple[Array, Integral]:
    centre = invert_mean(model, hyper[:-1] / hyper[-1])
    line = stack(model.domain.to_line(centre))
    # With β ≤ 0, or α / β no mean of the family, the density has no mode over θ.
    has_mode = (hyper[-1] > 0) & np.isfinite(line.sum(0))
    line[:, ~has_mode], centre[:, ~has_mode] = 0, model.reference[:, None]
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


def prior_moments(model: Model, hyper: Array) -> tuple[Array, Array]:
    """The mean and the covariance of (θ, A(θ)): the gradient and the Hessian of −log C."""
    size = len(hyper)
    if model.closed_moments is not None:
        entries = np.array(model.closed_moments(*hyper), float)
        return entries[:size], entries[size:].reshape(size, size)
    _, integral = _integrate_prior(model, hyper[:, None], 1e-14, careful=hyper[-1] > 1e3)
    if not integral.error[0] < 1e-8:
        raise ConvergenceError("The conjugate prior's moments did not converge.")
    theta = model.domain.from_line(integral.nodes)[0]
    held = integral.weights > 0
    values, weights = stack([*theta, model.A(theta), held])[:-1, held], integral.weights[held]
    mean = values @ weights
    centred = values - mean[:, None]
    return mean, (centred * weights) @ centred.T
