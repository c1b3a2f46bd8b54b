"""Draws of θ from the conjugate prior."""

import numpy as np

from symgbic.engine.base import Array, ConvergenceError, stack
from symgbic.engine.family.conjugate import prior_mode, prior_moments
from symgbic.engine.family.model import Model
from symgbic.engine.integrate.integral import Frame
from symgbic.engine.integrate.mode import find_mode

_PILOT = 2000
_DEGREES = 3


@np.errstate(all="ignore")
def draw_prior(model: Model, hyper: Array, count: int, rng: np.random.Generator) -> Array:
    """θ of shape (k, count), as the ends of separate Metropolis chains.

    Proposals are Student's t, fitted to a pilot run. The draws' mean is checked against the
    prior's own.
    """
    mode = prior_mode(model, hyper[:, None])[0]
    peak = model.exponent(hyper, mode)

    def log_density(u: Array | list[Array]) -> Array:
        theta, log_jacobian = model.domain.from_line(u)
        value = model.exponent(hyper, theta) - peak + log_jacobian
        return np.where(model.domain.contains(theta) & (value < np.inf), value, -np.inf)

    def chains(centre: Array, root: Array, count: int, steps: int) -> Array:
        u, weight = np.repeat(centre, count, 1), np.full(count, -np.inf)
        for _ in range(steps):
            z = rng.normal(size=u.shape) / np.sqrt(rng.chisquare(_DEGREES, count) / _DEGREES)
            trial = centre + root @ z
            tail = (_DEGREES + model.k) / 2 * np.log1p(np.square(z).sum(0) / _DEGREES)
            proposed = log_density(trial) + tail
            moves = proposed + rng.exponential(size=count) > weight
            u, weight = np.where(moves, trial, u), np.where(moves, proposed, weight)
        return u

    start = Frame.around(stack(model.domain.to_line(mode)))
    frame = find_mode(lambda u, _: (log_density(u), 0.0), start)
    centre, root = frame.centre, frame.root[:, :, 0]
    steps = 10 + 10 * model.k
    for _ in range(2):
        pilot = chains(centre, root, _PILOT, steps)
        centre = pilot.mean(1, keepdims=True)
        root = np.linalg.qr((pilot - centre).T / np.sqrt(_PILOT)).R.T
    theta = stack(model.domain.from_line(chains(centre, root, count, steps))[0])

    mean, covariance = prior_moments(model, hyper, mode)
    miss = np.abs((theta - mode).mean(1) - mean[:-1]) / np.sqrt(np.diag(covariance)[:-1])
    if not (miss < 0.02 + 6 / np.sqrt(count)).all():
        raise ConvergenceError(
            f"This prior of {model.name} is too diffuse to draw from: the draws miss its mean. "
            "Choose alpha and beta further from the edge of propriety."
        )
    return theta
