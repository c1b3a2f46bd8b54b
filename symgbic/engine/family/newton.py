"""The inverse of the mean map: in closed form, or by a safeguarded Newton's method."""

import numpy as np

from symgbic.engine.base import EPS, Array, ConvergenceError, dot, solve
from symgbic.engine.family.model import Model

#: A mean is known to about this relative error, after the sums that gave it.
_MEAN_ROUNDING = 1e-14
#: The share of the way to a wall that a step may go, and of Newton's gain that is worth a step.
_TO_WALL, _STALLED = 0.9, 1e-9
#: θ̂ is determined if that error moves it by less than this share of its size and its spread.
_DETERMINED = 0.01
#: Of more means than this, one in so many is solved first, to start the others from.
_MANY_MEANS, _THINNING = 500, 16
#: Newton's decrement: none, so small that rounding may stop its fall, and safe for a whole step.
_NO_RISE, _ROUNDED_RISE, _SAFE_RISE = 1e-17, 1e-6, 1e-3
#: A step must gain this share of what it promises.
_SUFFICIENT_GAIN = 0.2
#: The most steps. Halving a bracket of floats takes about 60, and a climb off to infinity more.
_MOST_BRACKETINGS, _MOST_CLIMBS = 200, 300
#: After so many steps a bracket is only halved, and after the second a rough mean is accepted.
_UNHALVED_STEPS, _PRECISE_STEPS = 20, 10
#: The line search's trials, in rounds.
_STEP_SHARES = (
    np.ones(1),
    0.5 ** np.arange(1, 5),
    0.2 ** np.arange(2, 12),
    0.1 ** np.arange(8, 60),
)


def invert_mean(model: Model, mean: Array, guess: Array | None = None) -> Array:
    """θ with −A′(θ) = mean, for shape (k, n); NaN where the mean is not interior."""
    interior = np.isfinite(mean.sum(0))
    if model.interior is not None:
        interior &= model.interior(*mean)
    if model.closed_mle is not None:
        theta = np.where(interior, model.closed_mle(*mean), np.nan)
    else:
        theta = np.full(mean.shape, np.nan)
        if model.k == 1:
            theta[:, interior] = _bracketed_newton(model, mean[:, interior])
        elif guess is None:
            theta[:, interior] = _from_neighbours(model, mean[:, interior])
        else:
            theta[:, interior] = _damped_newton(model, mean[:, interior], guess[:, interior])
    if model.interior is None:
        theta[:, ~_is_determined(model, mean, theta)] = np.nan
    return theta


def _is_determined(model: Model, mean: Array, theta: Array) -> Array:
    """On the boundary of the means, rounding alone decides where a huge θ̂ lands."""
    variance = model.variance(theta)
    scale = np.abs(theta) + 1 / np.sqrt(np.einsum("jjn->jn", variance))
    moves = sum(
        np.abs(solve(variance, axis[:, None] * mean * _MEAN_ROUNDING)) for axis in np.eye(model.k)
    )
    return np.asarray(model.domain.contains(theta) & (moves < _DETERMINED * scale).all(0))


def _from_neighbours(model: Model, mean: Array) -> Array:
    """Solve every sixteenth first, and start the others from the nearest of those."""
    count = mean.shape[1]
    start = np.repeat(model.reference[:, None], count, 1)
    if count > _MANY_MEANS:
        coarse = _from_neighbours(model, mean[:, ::_THINNING])
        near = coarse[
            :, np.minimum((np.arange(count) + _THINNING // 2) // _THINNING, coarse.shape[1] - 1)
        ]
        better = dot(mean, near) + model.A(near) > dot(mean, start) + model.A(start[:, :1])
        start = np.where(better, near, start)
    return _damped_newton(model, mean, start)


def _damped_newton(model: Model, mean: Array, at: Array) -> Array:
    """Climb the concave mean·θ + A(θ). It has no top if the mean is not interior."""
    theta, pending = np.full(mean.shape, np.nan), np.arange(mean.shape[1])
    previous = np.full(len(pending), np.inf)
    for _ in range(_MOST_CLIMBS):
        score = mean - model.mean(at)
        step = solve(variance := model.variance(at), score)
        decrement = dot(step, score)
        floor = np.square(8 * EPS * (np.abs(step * mean)).sum(0)) / decrement
        done = decrement <= np.fmax(_NO_RISE, floor)
        done |= (decrement < _ROUNDED_RISE) & (decrement >= previous)
        # On the way to infinity the decrement vanishes too, but slowly and with long steps.
        done &= (np.abs(step) <= 1e-3 * np.abs(at)).all(0) | (decrement < 1e-3 * previous)
        theta[:, pending[done]] = (at + step)[:, done]
        going = ~done & (decrement > 0) & (np.abs(at).max(0) < 1e100)
        step = _short_of_walls(model, at, step, variance)
        # Where the family is not steep, the highest point may be on a wall, with no gain left.
        going &= (gain := dot(step, score)) > _STALLED * np.minimum(decrement, 1)
        if not going.any():
            break
        pending, mean, at, step = pending[going], mean[:, going], at[:, going], step[:, going]
        previous = decrement[going]
        at = at + step * _step_length(model, mean, at, step, gain[going])
    return theta


def _short_of_walls(model: Model, at: Array, step: Array, variance: Array) -> Array:
    """The best step that goes only most of the way to a wall. A shorter one would jam there."""
    for j, ends in enumerate(model.domain.box if model.domain.is_box else ()):
        if (over := (at[j] + step[j] <= ends[0]) | (at[j] + step[j] >= ends[1])).any():
            room = _TO_WALL * (np.where(step[j] < 0, *ends) - at[j])
            along = solve(variance, np.eye(model.k)[:, [j]] + 0 * step)
            return np.where(over, step + along / along[j] * (room - step[j]), step)
    return step


def _step_length(model: Model, mean: Array, at: Array, step: Array, decrement: Array) -> Array:
    """The longest share of each step that stays in the domain and gains enough; else NaN."""
    length = np.ones(len(decrement))
    pending = np.flatnonzero((decrement > _SAFE_RISE) | ~model.domain.contains(at + step))
    for shares in _STEP_SHARES:
        if not len(pending):
            break
        start, move = at[:, None, pending], step[:, None, pending] * shares[:, None]
        base = model.A(start)
        gain = dot(mean[:, pending], move) + (model.A(start + move) - base)
        enough = gain > _SUFFICIENT_GAIN * shares[:, None] * decrement[pending] - 8 * EPS * np.abs(
            base
        )
        enough &= model.domain.contains(start + move)
        length[pending] = shares[enough.argmax(0)]
        pending = pending[~enough.any(0)]
    length[pending] = np.nan
    return length


def _bracketed_newton(model: Model, mean: Array) -> Array:
    """The mean map increases, so a table brackets each root, and Newton stays inside it."""
    (mean,), (grid, means, slopes) = mean, model.mean_table
    right = np.clip(np.searchsorted(means, mean), 1, len(grid) - 1)
    lower, upper = grid[right - 1], grid[right]
    run, rise = means[right] - means[right - 1], upper - lower
    share = np.clip((mean - means[right - 1]) / run, 0, 1)
    # Hermite's cubic is close enough that one step of Newton's usually ends the search.
    bend = (1 - share) * (slopes[right - 1] * run - rise) - share * (slopes[right] * run - rise)
    theta = lower + share * (rise + (1 - share) * np.where(np.abs(bend) < rise, bend, 0))
    pending = np.arange(len(mean))
    at, target = theta, mean
    for attempt in range(_MOST_BRACKETINGS):
        excess = model.mean([at])[0] - target
        step = excess / model.variance([at])[0, 0]
        lower, upper = np.where(excess < 0, at, lower), np.where(excess > 0, at, upper)
        # Where θ has few digits left, Newton's steps can hop between the ends of the bracket.
        inside = (lower <= at - step) & (at - step <= upper) & (attempt < _UNHALVED_STEPS)
        theta[pending] = moved = np.where(inside, at - step, (lower + upper) / 2)
        # Convergence is quadratic, so a step this small against the bracket was the last.
        cell = grid[right[pending]] - grid[right[pending] - 1]
        going = ~(inside & (np.abs(step) <= 1e-7 * cell)) & (upper - lower > 4 * EPS * np.abs(at))
        # A tuned kernel may be rough in its last digits.
        going &= np.abs(excess) > (2 * EPS if attempt < _PRECISE_STEPS else 1e-12) * np.abs(target)
        if model.computed is not None:
            # Its mean has an absolute error, which near 0 can put the root outside the bracket.
            going &= np.abs(step) > 1e-11 * cell
        if not going.any():
            return np.asarray(theta)
        pending, at, target = pending[going], moved[going], target[going]
        lower, upper = lower[going], upper[going]
    raise ConvergenceError(f"The MLE for the mean {target[0]:g} did not converge.")
