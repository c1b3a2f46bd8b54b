"""Newton's method with exact slopes, for many functions at once. Members run along axis 0."""

import contextlib
import enum
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from symgbic.engine.base import EPS, Array, Numbers

#: Gives the score and the information (minus the Hessian), with shapes (n, k) and (n, k, k).
Derivatives = Callable[[], tuple[Array, Array]]
#: (points, members) → the values in nats, their rounding error, and the derivatives there.
Objective = Callable[[Array, Array], tuple[Array, Numbers, Derivatives]]

#: A correlation matrix with a smaller eigenvalue has lost the digits that its inverse needs.
SINGULAR_BELOW = 1e-12
#: The Newton decrement is twice the rise that a step promises. Convergence is quadratic, so a
#: step with a decrement below the first is the last, and one below the second is needless.
_LAST_DECREMENT, _NO_DECREMENT = 1e-9, 1e-15
#: At a regular maximum, the last step changes the product of the variances by a smaller share.
_SETTLED_SPREAD = 1e-3
#: A smaller change in the value counts as none,
FLAT_BELOW = 1e-6
#: and a regular maximum is reached within this many steps that promise so little.
_FLAT_STEPS = 6
#: A quadratic gains half the decrement. A step that gains over this share was too short, as down
#: the side of an exponential, so the next is twice the multiple, up to the second number.
_UNDERSHOT, _LONGEST_MULTIPLE = 0.6, 64
#: Where the curvature all but vanishes, Newton's step can be too long by this many orders.
_SHORTEST_MULTIPLE = 1e-40


class Ending(enum.IntEnum):
    UNCONVERGED = 0
    #: The score is zero, and the information is positive definite.
    MAXIMUM = 1
    #: The score is zero, but the information is singular.
    RIDGE = 2
    #: The score rounds to zero, but the function falls on one side only.
    PLATEAU = 3
    #: The function still rises while its curvature fades, as under separation.
    BOUNDARY = 4


@dataclass(frozen=True, eq=False)
class Ascent:
    """Where each member stopped, and why."""

    point: Array
    value: Array
    information: Array
    ending: Array
    #: The direction of a ridge or a plateau, and otherwise Newton's next step.
    direction: Array


@np.errstate(all="ignore")
def ascend(
    f: Objective,
    start: Array,
    longest: Numbers = np.inf,
    concave: bool = False,
    retreat: tuple[Array, float] | None = None,
    trials: int = 400,
) -> Ascent:
    """Climb from each row of `start`, moving no coordinate by more than `longest` in a step.

    A `concave` function needs no eigenvalues, which saves time, but its ridges get no direction.
    A start below the `retreat`, which is a point and its value, is pulled back toward that.
    """
    count, k = start.shape
    origin, lowest = retreat or (start, -np.inf)
    point, step = origin + np.zeros((count, k)), start - origin
    value, floor = np.full((2, count), lowest)
    decrement, last_spread = np.full((2, count), np.inf)
    information, ending = np.full((count, k, k), np.nan), np.full(count, Ending.UNCONVERGED)
    live, multiple, flat_steps = np.arange(count), np.ones(count), np.zeros(count, int)
    for _ in range(trials):
        trial = point[live] + multiple[live, None] * step[live]
        heights, noise, derivatives = f(trial, live)
        if (better := heights > floor[live]).any():
            score, matrix = derivatives()
            better &= np.isfinite(score.sum(1) + matrix.sum((1, 2)))
            moved, slack = live[better], (FLAT_BELOW + 10 * noise + 0 * heights)[better]
            score, matrix, trial, heights = (x[better] for x in (score, matrix, trial, heights))
            ahead, spread, least = _newton_step(score, matrix, concave)
            rise, before = (ahead * score).sum(1), decrement[moved]
            # Far from 0, the point itself may have too few digits to take the step.
            rise[(np.abs(ahead) <= 8 * EPS * np.abs(trial)).all(1)] = 0
            still = rise < np.where(before < _LAST_DECREMENT, _LAST_DECREMENT, _NO_DECREMENT)
            still &= np.abs(spread - last_spread[moved]) < _SETTLED_SPREAD
            flat_steps[moved] = (flat_steps[moved] + 1) * (rise < slack)
            ending[moved[flat_steps[moved] > _FLAT_STEPS]] = Ending.BOUNDARY
            ending[moved[still & (least > -FLAT_BELOW)]] = Ending.RIDGE
            ending[moved[still & (least > SINGULAR_BELOW)]] = Ending.MAXIMUM
            short = (heights - value[moved] > _UNDERSHOT * before) & (rise > 1) & (not concave)
            wanted = np.where(short, np.clip(2 * multiple[moved], 1, _LONGEST_MULTIPLE), 1)
            # A saddle is the end too, and stays unconverged.
            multiple[moved] = np.minimum(wanted, (longest / np.abs(ahead)).min(1)) * ~still
            point[moved], value[moved], information[moved] = trial, heights, matrix
            step[moved], decrement[moved], last_spread[moved] = ahead, rise, spread
            floor[moved] = heights - slack * (rise < slack)
        multiple[live[~better]] /= 4
        going = (multiple[live] > _SHORTEST_MULTIPLE) & (value[live] > -np.inf)
        if not len(live := live[going & (ending[live] == Ending.UNCONVERGED)]):
            break
    found = Ascent(point, value, information, ending, step)
    if not concave:
        _find_flat_directions(f, found)
    return found


def curvature_units(information: Array) -> Array:
    """Times these, the coordinates have unit curvature, whatever their scales were."""
    units = np.sqrt(np.abs(np.einsum("...jj->...j", information)))
    return np.where(units > 1e-150, units, 1)


def _newton_step(score: Array, information: Array, concave: bool) -> tuple[Array, Array, Array]:
    """The step, the sum of the log variances, and the least eigenvalue of the scaled matrix."""
    units = curvature_units(information)
    scaled, score = information / units[:, None] / units[:, :, None], (score / units)[:, :, None]
    log_scale = -2 * np.log(units).sum(1)
    if concave:
        with contextlib.suppress(np.linalg.LinAlgError):
            # The ridge keeps the step finite, and does not move the maximum.
            inverse = np.linalg.inv(scaled + 8 * EPS * np.eye(units.shape[1]))
            variances = np.einsum("njj->nj", inverse)
            if ((variances > 0) & (variances < 1 / SINGULAR_BELOW)).all():
                # The last is within a factor of k of the eigenvalue.
                step, spread = (inverse @ score)[..., 0] / units, np.log(variances).sum(1)
                return step, spread + log_scale, 1 / variances.max(1)
    curvatures, axes = np.linalg.eigh(scaled)
    # With absolute eigenvalues the step goes uphill even where the function is not concave.
    sizes = np.maximum(np.abs(curvatures), SINGULAR_BELOW)
    step = (axes @ (axes.mT @ score / sizes[:, :, None]))[..., 0] / units
    return step, np.log(np.matvec(axes * axes, 1 / sizes)).sum(1) + log_scale, curvatures[:, 0]


def _find_flat_directions(f: Objective, found: Ascent) -> None:
    """Give each ridge its direction, and look a standard error both ways from each maximum."""
    members = np.flatnonzero(np.isin(found.ending, (Ending.MAXIMUM, Ending.RIDGE)))
    if not len(members):
        return
    units = curvature_units(matrix := found.information[members])
    curvatures, axes = np.linalg.eigh(matrix / units[:, None] / units[:, :, None])
    errors = axes / units[:, :, None] / np.sqrt(np.maximum(curvatures, SINGULAR_BELOW))[:, None]
    ridge = found.ending[members] == Ending.RIDGE
    found.direction[members[ridge]] = errors[ridge, :, 0]
    for error in np.concatenate([errors, -errors], axis=2).transpose(2, 0, 1):
        heights = f(found.point[members] + error, members)[0]
        flat = np.abs(heights - found.value[members]) < FLAT_BELOW
        flat &= found.ending[members] == Ending.MAXIMUM
        found.ending[members[flat]], found.direction[members[flat]] = Ending.PLATEAU, error[flat]
