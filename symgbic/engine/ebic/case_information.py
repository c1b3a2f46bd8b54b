"""Each case's expected information, as the variance of its score, and the density's total."""

from collections.abc import Callable

import numpy as np
from scipy import special

from symgbic.engine.base import BLOCK, Array, ConvergenceError, InputError
from symgbic.engine.ebic.case_model import Cases
from symgbic.engine.integrate.integral import Frame
from symgbic.engine.integrate.mode import find_mode
from symgbic.engine.numerics.region import Region

#: A long sum is an integral, apart from this many terms at each end, which fade into it.
_END_TERMS = 48
#: t runs this far in y = centre + scale · sinh t, which serves tails heavier than Cauchy's.
_SINH_REACH = 48
#: Counts are first summed this far to each side of the observed one, which serves all but the
#: widest distributions, and a sum is complete once its mass is this close to 1.
_SUM_REACHES, _MISSING_MASS = (1, 32, 256), 1e-10
#: A node with a smaller log mass adds nothing to a moment, even times a large squared score.
_NO_LOG_MASS, _LITTLE_LOG_MASS = -60, -40
#: The step is halved at most this many times, and after the second number over the whole reach.
_HALVINGS, _NEAR_HALVINGS = 10, 4
#: The relative error of the total: the first aim, and the most that is accepted.
_TOTAL_AIM, _TOTAL_WORST = 1e-7, 1e-4


def expected_along(cases: Cases, u: Array, directions: Array) -> Array:
    """Shape (cases, directions)."""
    check_total(cases, u)
    if cases.model.expected is None:
        return _numerically(cases, u, directions)
    d, parts = len(u), []
    for block in cases.blocks(BLOCK // d):
        each = block.columns(cases.model.expected(*block.covariates, *u)).T.reshape(-1, d, d)
        parts.append(((each @ directions) * directions).sum(1))
    along = np.concatenate(parts)
    # The closed form can be 0/0, as at a covariate of 0.
    if len(rows := np.flatnonzero(~np.isfinite(along).all(1))):
        along[rows] = _numerically(cases.at(rows), u, directions)
    return along


def check_total(cases: Cases, u: Array) -> None:
    """Refuse a total that is not 1, at each column's extremes and at rows spread between."""
    rows = [f(x) for x in (cases.y, *cases.covariates) for f in (np.argmin, np.argmax)]
    spread = np.linspace(0, len(cases.y) - 1, 16).astype(int)
    _numerically(cases.at(np.union1d(rows, spread)), u, np.empty((len(u), 0)))


def _numerically(cases: Cases, u: Array, directions: Array) -> Array:
    return np.concatenate([_score_variances(block, u, directions) for block in cases.blocks(256)])


def _score_variances(cases: Cases, u: Array, directions: Array) -> Array:
    model = cases.model
    found = np.empty((1 + directions.shape[1], len(cases.y)))
    rows = np.arange(len(cases.y))
    for reach in _SUM_REACHES if model.discrete else ():
        part = cases.at(rows)
        low, high = _support_ends(part)
        y = part.y + np.arange(-reach, reach + 1)[:, None]
        inside = np.log((low <= y) & (y <= high))
        found[:, rows] = _moments(_at_nodes(part, u, y, inside), directions)
        short = ~(np.abs(found[0, rows] - 1) < _MISSING_MASS)
        if (wrong := short & (y[0] <= low) & (y[-1] >= high)).any():
            _require_total(part.at(wrong), u, found[0, rows[wrong]])
        if not len(rows := rows[short & ~wrong]):
            break
    if len(rows):
        found[:, rows] = _integrated(cases.at(rows), u, directions)
    return found[1:].T


def _support_ends(cases: Cases) -> tuple[Array, Array]:
    model = cases.model
    ends = cases.columns(model.ends(*cases.covariates))
    low, high = np.where(np.array(model.bounded)[:, None], ends, [[-np.inf], [np.inf]])
    return (np.ceil(low), np.floor(high)) if model.discrete else (low, high)


def _at_nodes(cases: Cases, u: Array, y: Array, log_weight: Array) -> Array:
    """The log of each node's mass and then its score, with shape (1 + d, nodes, cases)."""
    arguments = (y, *cases.covariates, *u)
    log_mass = cases.model.value(*arguments) + log_weight
    return np.array(np.broadcast_arrays(log_mass, *cases.model.score(*arguments)))


def _at_line(cases: Cases, u: Array, v: Array) -> Array:
    """Likewise on the line. Where y would round onto a bound, the density goes on as a power."""
    region, nodes = _line_of_y(cases)
    kept = v if cases.model.discrete else region.resolved([v])[0]
    found, beyond = _at_nodes(cases, u, *nodes(kept)), v - kept
    if (rows := beyond.any(1) & (found[0] > _NO_LOG_MASS).any(1)).any():
        before = _at_nodes(cases, u, *nodes((kept - 3 * np.sign(beyond))[rows]))
        found[:, rows] += (found[:, rows] - before) * np.abs(beyond[rows]) / 3
    found[0, (beyond != 0) & ~rows[:, None]] = -np.inf
    return found


def _moments(at_nodes: Array, directions: Array) -> Array:
    """The total mass, and the mean squared score along each direction."""
    mass = np.exp(at_nodes[0])
    mass = np.where(mass < np.inf, mass, 0)
    terms = np.tensordot(directions.T, at_nodes[1:], 1) ** 2 * mass
    return np.vstack([mass.sum(0), np.where(terms < np.inf, terms, 0).sum(1)])


def _line_of_y(cases: Cases) -> tuple[Region, Callable[[Array], tuple[Array, Array]]]:
    """The support, and the map from the line to y and the log of its weight."""
    low, high = _support_ends(cases)
    below, above = cases.model.bounded
    ends = ((lambda _: low) if below else -np.inf, (lambda _: high) if above else np.inf)
    region = Region((ends,), (0,))

    def nodes(v: Array) -> tuple[Array, Array]:
        (y,), log_weight = region.from_line([v])
        gap = np.minimum(y - low, high - y)
        share = _fade(gap) if cases.model.discrete else 0.0
        return y, np.where(gap > 0, log_weight + share, -np.inf)

    return region, nodes


def _fade(gap: Array) -> Array:
    """The log of the share that a term leaves to the integral, at this distance from an end."""
    return special.log_ndtr((gap - _END_TERMS / 2) / 3)


def _integrated(cases: Cases, u: Array, directions: Array) -> Array:
    """The trapezoid rule around each density's peak, with its step halved until it settles."""
    model = cases.model
    low, high = _support_ends(cases)
    ends = np.zeros((1 + directions.shape[1], len(cases.y)))
    inner = cases.y
    if model.discrete:
        gap = np.arange(_END_TERMS + 1.0)[:, None]
        for y, finite in zip((low + gap, high - gap), model.bounded, strict=True):
            if finite:
                ends += _moments(_at_nodes(cases, u, y, _fade(_END_TERMS - gap)), directions)
        inner = np.clip(inner, low + _END_TERMS, high - _END_TERMS)

    def log_density(v: list[Array], rows: Array) -> tuple[Array, float]:
        y, log_weight = _line_of_y(part := cases.at(rows))[1](v[0])
        return model.value(y, *part.covariates, *u) + log_weight, 0.0

    start = np.array(_line_of_y(cases)[0].to_line([inner], 1e-3))
    frame = find_mode(log_density, Frame.around(start, float(start.std()) or 1.0))
    centre, scale = frame.centre[0], np.abs(frame.root[0, 0])

    def sums(t: Array, rows: Array) -> Array:
        part, total = cases.at(rows), np.zeros((len(ends), len(rows)))
        for each in np.array_split(t[:, None], 1 + len(t) * len(rows) // BLOCK):
            at_nodes = _at_line(part, u, centre[rows] + scale[rows] * np.sinh(each))
            at_nodes[0] += np.log(np.cosh(each))
            total += _moments(at_nodes, directions)
        return np.asarray(total * scale[rows])

    rows, step = np.arange(len(cases.y)), 0.5
    t = np.arange(-_SINH_REACH, _SINH_REACH + step, step)
    heights = _at_line(cases, u, centre + scale * np.sinh(t[:, None]))[0]
    seen = t[(heights + np.log(scale) + np.abs(t[:, None]) > _LITTLE_LOG_MASS).any(1)]
    # At first only the stretch that shows mass is refined; later all, for a peak that was missed.
    near = (seen.min(initial=0) - 1, seen.max(initial=0) + 1)
    found = step * sums(t[(near[0] <= t) & (t <= near[1])], rows)
    for level in range(_HALVINGS):
        first, last = near if level < _NEAR_HALVINGS else (-_SINH_REACH, _SINH_REACH)
        finer = (found[:, rows] + step * sums(np.arange(first + step / 2, last, step), rows)) / 2
        whole = finer + ends[:, rows]
        # Rounding beside a bound, or in a large count's terms, can cost digits at every step.
        tolerance = min(_TOTAL_AIM * 4**level, _TOTAL_WORST)
        floor = 1e-6 * whole[1:].max(0, initial=0)
        steady = (np.abs(finer - found[:, rows]) <= 30 * tolerance * (whole + floor)).all(0)
        found[:, rows], step = finer, step / 2
        if not len(rows := rows[~(steady & (np.abs(whole[0] - 1) < tolerance))]):
            return found + ends
    _require_total(cases.at(rows), u, (found + ends)[0, rows], _TOTAL_WORST)
    raise ConvergenceError(
        f"The expected information of {model.name} did not converge, and may be infinite. Check "
        "that the density is smooth in y, or rescale y."
    )


def _require_total(cases: Cases, u: Array, totals: Array, tolerance: float = 1e-6) -> None:
    model, row = cases.model, int(np.abs(totals - 1).argmax())
    if abs(totals[row] - 1) < tolerance:
        return
    names = [x.name for x in model.parameters] + [x.name for x in model.known]
    values = [*model.from_line(*u), *(x[row] for x in cases.covariates)]
    where = ", ".join(f"{x} = {float(value):.4g}" for x, value in zip(names, values, strict=True))
    total = f"a total of {totals[row]:.6g}" if totals[row] < 1e12 else "no finite total"
    raise InputError(
        f"The density of {model.name} has {total} over {model.support} at {where}, but the "
        "expected information needs a total of 1. Include its normalising constant, and state "
        'support, as in support = "y >= 0", with discrete = true for counts.'
    )
