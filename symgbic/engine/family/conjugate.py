"""The conjugate prior π(θ | α, β): its normaliser, its density and its moments."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from symgbic.engine.base import (
    EPS,
    Array,
    Components,
    Estimate,
    Formula,
    Numbers,
    Undefined,
    cholesky,
    dot,
    inverse_root,
    stack,
)
from symgbic.engine.family.likelihood import change, divergence, term_size
from symgbic.engine.family.model import Model
from symgbic.engine.family.newton import invert_mean
from symgbic.engine.family.shear import Shear
from symgbic.engine.integrate.integral import Frame, Integral
from symgbic.engine.integrate.mode import find_mode
from symgbic.engine.integrate.nodes import Integrand
from symgbic.engine.integrate.ridge import Ridge
from symgbic.engine.integrate.rules import batch_rules
from symgbic.engine.numerics.region import Region
from symgbic.engine.parts import COMPLETE

#: The tolerance of a lone integral over θ.
FINEST = 1e-13
#: The share of a standard deviation over which the map onto the line has its slope measured.
_FRAME_STEP = 1e-3
#: Across a peak that is narrower than this on the line, those maps are nearly straight.
_STRAIGHT_WITHIN = 0.6
#: From Laplace's frame, a search for the mode needs no more steps than this.
FROM_LAPLACE = 30
#: The nodes that a few precise integrals may share: up to three variables, and with more.
_PRECISE_NODES = 1 << 21, 1 << 18
#: By the number of variables, how many nodes an inner integral has as a rule, and at most.
_INNER_NODES = (1, 1), (30, 4000), (500, 8000), (1000, 40_000), (4000, 8200)
#: Where log C has more rounding error than this, so would its closed moments.
_CLOSED_MOMENTS_ERROR = 1e-9
#: Rough moments aim at the first error and accept the second. Others accept the third.
_ROUGH_AIM, _ROUGH_ERROR, _MOMENTS_ERROR = 1e-4, 1e-2, 1e-8


@dataclass(frozen=True)
class Normalised:
    """−log C = α·θ* + β A(θ*) + log_width, held apart because the first part can be huge."""

    centre: Array
    log_width: Array
    error: Array


def normalise(
    model: Model, hyper: Array, tolerance: Numbers, careful: bool, guess: Array | None = None
) -> Normalised:
    """The integral of exp(α·θ + β A(θ)), for hyperparameters of shape (k + 1, n)."""
    centre, has_mode = prior_mode(model, hyper, guess)
    if model.closed_width is None:
        integral = _integrate(*prior_integrand(model, hyper, centre, careful), has_mode, tolerance)
        return Normalised(centre, integral.value, integral.error + integral.noise)
    width = np.array(model.closed_width(*hyper))
    error = 8 * EPS * (np.abs(width) + 1)
    if not has_mode.all():
        flat = hyper[:, ~has_mode]
        log_C, error[~has_mode] = log_normaliser(model, flat)
        width[~has_mode] = -log_C - model.exponent(flat, centre[:, ~has_mode])
    return Normalised(centre, width, error)


def prior_mode(model: Model, hyper: Array, guess: Array | None = None) -> tuple[Array, Array]:
    """θ*, and where it is the mode. With β ≤ 0, or α / β no mean of the family, there is none."""
    centre = invert_mean(model, hyper[:-1] / hyper[-1], guess)
    has_mode = (hyper[-1] > 0) & model.domain.contains(centre)
    centre[:, ~has_mode] = model.reference[:, None]
    return centre, has_mode


def prior_integrand(
    model: Model, hyper: Array, centre: Array, careful: bool, framed: bool = True
) -> tuple[Integrand, Frame]:
    """α·θ + β A(θ) less its value at the centre, on the line, with Laplace's frame."""
    peak = model.exponent(hyper, centre)
    size = term_size(model, hyper, centre)
    rounding = 2 * EPS * (np.sqrt(size) if careful else size)
    region, variables = model.domain.scales_first, None
    if model.reduction is not None and not careful:
        region, variables = model.reduction.region, model.reduction.of_theta
    elif model.k > 1:
        variables = (shear := Shear(model, centre)).of_theta
        if model.computed is not None:
            middle_jacobian = region.from_line(region.to_line(variables(*centre)))[1] + 0 * peak

    def log_density(u: list[Array], members: Array) -> Estimate:
        x, log_jacobian = region.from_line(u)
        if model.reduction is not None and not careful:
            drop = model.reduction.log_integrand(*x, *hyper[:, members])[0] - peak[members]
        else:
            theta = shear.to_theta(x, members) if model.k > 1 else x
            if careful:
                drop = change(model, hyper[:, members], centre[:, members], theta, careful)
            elif model.computed is not None and model.k > 1:
                tilt, beta = dot(hyper[:-1, members], theta) - peak[members], hyper[-1, members]
                level = tilt + log_jacobian - middle_jacobian[members]
                drop = tilt + beta * model.computed.where_it_counts(
                    theta, lambda A: level + beta * A
                )
            else:
                drop = model.exponent(hyper[:, members], theta) - peak[members]
        # Rounding can put θ on the boundary, where A is infinite.
        return np.where(drop < np.inf, drop, -np.inf) + log_jacobian, rounding[members]

    if not framed:
        return log_density, Frame(centre, centre)
    return log_density, _laplace_frame(model, hyper[-1], centre, region, variables)


def prior_frame(model: Model, hyper: Array) -> Frame:
    """A first guess at where each prior lies, on the line of each component of θ."""
    centre, has_mode = prior_mode(model, hyper)
    frame = _laplace_frame(model, hyper[-1], centre, model.domain, None)
    unusable = ~(has_mode & np.isfinite(frame.root).all((0, 1)))
    frame.root[:, :, unusable] = np.eye(model.k)[:, :, None]
    return frame.triangular()


def _laplace_frame(
    model: Model, beta: Array, centre: Array, region: Region, variables: Formula | None
) -> Frame:
    """The Gaussian with precision −β A″(θ*), carried onto the line of each variable."""

    def on_line(theta: Array) -> Array:
        return stack(region.to_line(theta if variables is None else variables(*theta)))

    line, precision = on_line(centre), beta * model.variance(centre)
    steps = _FRAME_STEP * inverse_root(precision)
    root = np.stack([on_line(centre + step) - line for step in steps.swapaxes(0, 1)], 1)
    root /= _FRAME_STEP
    if model.reduction is not None and len(line) < model.k:
        root = cholesky(np.einsum("ikn,jkn->ijn", root, root))
    return Frame(line, root)


def _integrate(
    f: Integrand, frame: Frame, has_mode: Array, tolerance: Numbers, keep_nodes: bool = False
) -> Integral:
    d, count = frame.centre.shape
    spread = np.sqrt(np.square(frame.root).sum(1))
    usable = has_mode & ((spread > 0) & (spread < np.inf)).all(0) & np.isfinite(frame.centre[0])
    frame.root[:, :, ~usable] = np.eye(d)[:, :, None]
    frame.centre[~np.isfinite(frame.centre)] = 0
    if len(far := np.flatnonzero(~usable | (spread > _STRAIGHT_WITHIN).any(0))):
        start = Frame(frame.centre[:, far], frame.root[:, :, far])
        found = find_mode(lambda u, members: f(u, far[members]), start, FROM_LAPLACE)
        frame.centre[:, far], frame.root[:, :, far] = found.centre, found.root
    most = _PRECISE_NODES[d > 3] // count if np.max(tolerance) < 10 * FINEST else 0
    rules = batch_rules(d, max(most, inner_nodes(d)[1]))
    return Integral(f, frame, tolerance, keep_nodes=keep_nodes).settle(rules)


def inner_nodes(d: int) -> tuple[int, int]:
    return _INNER_NODES[min(d, len(_INNER_NODES) - 1)]


def log_normaliser(
    model: Model, hyper: Components, tolerance: float = FINEST
) -> tuple[Array, Array]:
    """log C(α, β) and its absolute error, for proper hyperparameters."""
    if model.closed_log_C is not None:
        value, size = model.closed_log_C(*hyper)
        return value, EPS * size
    points = stack(hyper)
    flat = points.reshape(len(points), -1)
    prior = normalise(model, flat, tolerance, careful=False)
    value = -model.exponent(flat, prior.centre) - prior.log_width
    return value.reshape(points.shape[1:]), prior.error.reshape(points.shape[1:])


def log_prior(
    model: Model, hyper: Components, theta: Components, careful: bool = False
) -> Estimate:
    """log π(θ | α, β) and its absolute error."""
    if not (COMPLETE and careful):
        log_C, error = log_normaliser(model, hyper)
        return log_C + model.exponent(hyper, theta), error
    points = stack(hyper)
    prior = normalise(model, points.reshape(len(points), -1), FINEST, careful)
    shape = points.shape[1:]
    drop = change(model, points, prior.centre.reshape(-1, *shape), theta, careful)
    return drop - prior.log_width.reshape(shape), prior.error.reshape(shape)


def prior_moments(
    model: Model, hyper: Array, centre: Array, rough: bool = False
) -> tuple[Array, Array]:
    """The mean and the covariance of (θ − c, −KL(c, θ)), for a column c.

    That is (θ, A(θ)) less its tangent at c, whose moments survive a very sharp prior. They are the
    gradient and the Hessian of −log C in (α + β A′(c), β).
    """
    if model.closed_moments and (
        not COMPLETE or model.k > 2 or log_normaliser(model, hyper)[1] < _CLOSED_MOMENTS_ERROR
    ):
        entries, shear = np.array(model.closed_moments(*hyper), float), np.eye(len(hyper))
        shear[-1, :-1] = model.mean(centre)[:, 0]
        mean, covariance = entries[: len(hyper)], entries[len(hyper) :].reshape(shear.shape)
        return shear @ (mean - np.append(centre, model.A(centre))), shear @ covariance @ shear.T
    # Quadrature also serves where the closed moments would lose the digits that log C does.
    mode, has_mode = prior_mode(model, column := hyper[:, None])
    # If the caller or the model says `rough`, a few digits will do.
    rough |= model.k == 2 and model.rough
    f, frame = prior_integrand(model, column, mode, careful=not rough)
    if model.k == 1:
        frame = prior_frame(model, column)
        (line,) = Ridge(frame.centre, frame.root[0], 0).integrate(f, FINEST)
        error, (nodes, weights) = line.error, line.nodes()
    else:
        integral = _integrate(f, frame, has_mode, _ROUGH_AIM if rough else FINEST, keep_nodes=True)
        error, (nodes, weights) = integral.error[0], integral.nodes()
    if not error < (_ROUGH_ERROR if rough or model.k > 2 else _MOMENTS_ERROR):
        raise Undefined("the conjugate prior's moments, which it needs, did not converge")
    theta = stack(model.domain.scales_first.from_line(nodes)[0])
    if model.k > 1:
        theta = stack(Shear(model, mode).to_theta(theta))
    values = np.vstack([theta - centre, -divergence(model, centre, theta)])
    mean = values @ weights
    centred = values - mean[:, None]
    return mean, (centred * weights) @ centred.T


def is_proper(model: Model, hyper: Array, has_mode: Array | None = None) -> Array:
    """Whether the prior is known to be proper, for each column of (α, β)."""
    proper = model.proper(*hyper) & np.isfinite(hyper.sum(0))
    if model.interior is not None or model.closed_log_C is not None:
        return cast(Array, proper)
    if has_mode is None:
        has_mode = prior_mode(model, hyper.reshape(len(hyper), -1))[1].reshape(proper.shape)
    return cast(Array, proper & has_mode)
