"""One group's log-likelihood t·θ + r A(θ): its maximum, and changes in it."""

import numpy as np

from symgbic.engine.base import EPS, Array, Components, dot, stack
from symgbic.engine.family.model import Model
from symgbic.engine.family.newton import invert_mean
from symgbic.engine.parts import COMPLETE

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)
#: A boundary group's anchor is its MLE with this share of its size added as ordinary data.
_PULL = 1e-7
#: A pull this much weaker shows whether the likelihood is bounded.
_WEAKER_PULL = 1e-3
#: A divergence that is this many times smaller than its terms has lost digits worth saving.
_CANCELLING = 30
#: Taylor's remainder replaces it if the two agree to this many roundings of those terms.
_AGREEING = 200


def group_mle(model: Model, totals: Array) -> Array:
    """θ̂ for each column of (t, r); NaN for a boundary group."""
    return invert_mean(model, totals[:-1] / totals[-1])


def anchor(model: Model, totals: Array, pull: float = _PULL) -> Array:
    """A finite θ where the likelihood is about as high as it gets: θ̂, if that exists."""
    theta = group_mle(model, totals)
    boundary = np.isnan(theta[0])
    if boundary.any():
        t, r = totals[:-1, boundary], totals[-1, boundary]
        extra = pull * np.where(r > 0, r, 1.0)
        pulled = invert_mean(
            model, (t + extra * model.mean(model.reference)[:, None]) / (r + extra)
        )
        theta[:, boundary] = np.where(np.isnan(pulled), model.reference[:, None], pulled)
    return theta


def supremum_gap(model: Model, totals: Array) -> Array:
    """How far boundary groups' likelihoods rise beyond their anchors; inf if without limit."""
    near, nearer = anchor(model, totals), anchor(model, totals, _PULL * _WEAKER_PULL)
    gain = change(model, totals, near, nearer, careful=True)
    # A bounded likelihood falls short in proportion to the pull.
    return np.where(gain < 1e-3 * np.maximum(totals[-1], 1e-3), gain / (1 - _WEAKER_PULL), np.inf)


def change(
    model: Model, totals: Components, start: Components, end: Components, careful: bool
) -> Array:
    """The change in t·θ + r A(θ) from `start` to `end`."""
    delta = [b - a for a, b in zip(start, end, strict=True)]
    if not (COMPLETE and careful):
        return np.asarray(dot(totals, delta) + totals[-1] * (model.A(end) - model.A(start)))
    # With care, the error is relative to the result, not to the terms that cancel in it.
    score = [t - totals[-1] * mean for t, mean in zip(totals, model.mean(start), strict=False)]
    return np.asarray(dot(score, delta) - totals[-1] * divergence(model, start, end))


def divergence(model: Model, start: Components, end: Components) -> Array:
    """The Kullback–Leibler divergence A(θ₀) + A′(θ₀)·δ − A(θ₀ + δ), per unit of size.

    Where those terms cancel it is taken from Taylor's remainder, an integral of −A″.
    """
    delta = stack([b - a for a, b in zip(start, end, strict=True)])
    first, slope, last = model.A(start), dot(model.mean(start), delta), model.A(end)
    value = np.array(first - last - slope)
    size = np.abs(first) + np.abs(slope) + np.abs(last)
    # Near a zero of A, its error may be relative to 1.
    close = value < (size + 1) / _CANCELLING
    if close.any():
        origin, step = stack([*start, value])[:-1, close], delta[:, close]
        bends = [
            _shares_bend(model, origin + node * step, step)
            if model.dirichlet
            else (model.variance(origin + node * step) * step * step[:, None]).sum((0, 1))
            for node in (_NODES + 1) / 2
        ]
        remainder = dot(_WEIGHTS * (1 - _NODES) / 4, bends)
        short = np.abs(bends[0] - bends[3]) + np.abs(bends[-1] - bends[3]) < bends[3] / 2
        agrees = np.abs(remainder - value[close]) <= _AGREEING * EPS * (size[close] + short)
        value[close] = np.where(agrees, remainder, value[close])
    return value


def _shares_bend(model: Model, theta: Array, step: Array) -> Array:
    """The variance of the step over the labels, which needs no matrix."""
    mean = ((shares := model.mean(theta)) * step).sum(0)
    return np.asarray((shares * (step - mean) ** 2).sum(0) + np.exp(model.A(theta)) * mean**2)


def term_size(model: Model, totals: Array, theta: Array) -> Array:
    """The size of the terms in t·θ + r A(θ), which sets its rounding error."""
    if model.computed is not None:
        # Its own error counts as that of rounding a larger A.
        size = np.abs(model.A(theta)) + model.computed.error(*theta) / EPS
        return np.asarray(np.abs(totals[:-1] * theta).sum(0) + np.abs(totals[-1]) * size)
    return np.asarray(np.abs(totals[:-1] * theta).sum(0) + np.abs(totals[-1] * model.A(theta)))
