"""Importance sampling of τ, each term's g and the coefficients, on shifted Sobol points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from symgbic.engine.base import BLOCK, Array, unconverged
from symgbic.engine.integrate.sobol import sobol_cube
from symgbic.engine.terms.gaussian_fit import CELL, LOG_G, Regression, log_prior_g, row_blocks
from symgbic.engine.terms.pilot import Pilot

#: The error is this many standard errors over this many independent shifts.
_SHIFTS, _STANDARD_ERRORS = 12, 3.3
#: Sampling stops at the first error, or where the work would pass the second, in evaluations of a
#: group's likelihood. It is refused beyond the third.
_GOAL, _MOST_WORK, _WORST_ERROR = 0.007, 6e7, 0.5
#: Under separation each draw costs a search, and the weights vary more.
_SEPARATED_GOAL = 0.035
#: Each shift has 2 to a power of points. That starts at the first of these, and falls to the
#: second as the number of groups doubles from the third, since their fit is then better.
_FIRST_POWER, _LEAST_POWER, _FEW_GROUPS = 5, 1, 40
_LAST_POWER, _SHIFT_SEED = 13, 0
#: Each g has this many antithetic pairs of coefficients; more where its fit needs a search.
_ANTITHETIC_PAIRS, _PAIRS_AFTER_SEARCH = 2, 8
#: Up to this share of each g is drawn from its prior, which bounds the weights where the terms
#: compete. Under separation the posterior has the prior's tail, and the share is the second.
_FROM_PRIOR, _FROM_PRIOR_SEPARATED = 0.1, 0.7
#: That tail may begin far out, so the prior is then flattened by this power.
_SEPARATED_POWER = 0.4
#: Student's t has these degrees of freedom, and one more for every two groups. It has more again
#: where the prior gives every coefficient less than the second share of its information.
_LEAST_FREEDOM, _WELL_DETERMINED = 4.0, 0.1
#: The overall mean is drawn as sinh of a logistic variable with at least this scale.
_LEAST_REACH = 0.7
#: A search costs about as much as this many evaluations for each draw that it serves.
_SEARCH_COST = 3
#: A group that the data do not bound is a wall to a prior with more variance than this, and its
#: curvature at the mode says nothing of how far the posterior reaches.
_WALL_VARIANCE = 4.0


@dataclass(frozen=True)
class Sample:
    """The log integral and its error, with the weighted draws that gave it."""

    value: float
    error: float
    #: For each draw: the index of its pilot and of its node there, τ, the coefficients, the weight.
    pilot: Array
    node: Array
    tau: Array
    coefficients: Array
    weights: Array


def corrected(
    pilots: Sequence[Pilot], shares: Array, value: float, draws: int = 1, gaussian: bool = False
) -> Sample:
    """The pilots' total `value`, in which they have these shares, times the mean weight.

    It takes at least `draws`, if they can be afforded. If `gaussian`, the pilots' fits stand in for
    the likelihood.
    """
    (p, d), terms = pilots[0].regression.matrix.shape, len(pilots[0].regression.widths)
    separated = pilots[int(shares.argmax())].unbounded
    pairs = _PAIRS_AFTER_SEARCH if separated.any() else _ANTITHETIC_PAIRS
    cost = (
        _SHIFTS
        * 2
        * pairs
        * (p * (not gaussian) + d * d / 8)
        * (_SEARCH_COST if separated.any() else 1)
    )
    goal = _SEPARATED_GOAL if separated.any() else _GOAL
    most = int(np.clip(math.log2(_MOST_WORK / cost), _LEAST_POWER, _LAST_POWER))
    first = max(_FIRST_POWER - int(math.log2(max(p / _FEW_GROUPS, 1)) + 0.5), _LEAST_POWER)
    power = min(max(first, math.ceil(math.log2(draws / (_SHIFTS * 2 * pairs)))), most)
    nodes = np.concatenate(
        [share * pilot.shares for share, pilot in zip(shares, pilots, strict=True)]
    )
    firsts = np.cumsum([0, *(len(pilot.shares) for pilot in pilots)])
    while True:
        cube = _shifted_sobol(1 + terms + pairs * (1 + d), power)
        picks = np.cumsum(nodes / nodes.sum())[:-1].searchsorted(cube[:, 0])
        owner = firsts.searchsorted(picks, "right") - 1
        tau, log_weights = np.empty((2, len(cube), 2 * pairs))
        coefficients = np.empty((len(cube), 2 * pairs, d))
        for j in np.unique(owner).tolist():
            rows = np.flatnonzero(owner == j)
            for part in np.array_split(rows, math.ceil(len(rows) * d * d / (32 * BLOCK))):
                own = picks[part] - firsts[j]
                tau[part] = pilots[j].tau[own]
                coefficients[part], log_weights[part] = _draw(
                    pilots[j], own, cube[part, 1:], separated, gaussian
                )
        weights = np.exp(np.fmax(log_weights - (top := np.nanmax(log_weights)), -np.inf))
        means = weights.reshape(_SHIFTS, -1).mean(1)
        error = _STANDARD_ERRORS * means.std(ddof=1) / means.mean() / math.sqrt(_SHIFTS)
        if not error > goal or power == most:
            break
        # The error falls a little faster than the root of the number of points.
        power = min(power + math.ceil(min(1.7 * math.log2(error / goal) + 0.3, 3)), most)
    if not error < _WORST_ERROR:
        raise unconverged("the terms' coefficients", error, "Fewer terms may be within it.")
    places = owner.repeat(2 * pairs), (picks - firsts[owner]).repeat(2 * pairs)
    value += top + math.log(means.mean())
    weights = weights.ravel() / weights.sum()
    return Sample(value, error, *places, tau.ravel(), coefficients.reshape(-1, d), weights)


def _draw(
    pilot: Pilot, nodes: Array, cube: Array, separated: Array, gaussian: bool
) -> tuple[Array, Array]:
    """Coefficients at these nodes of τ, and their log weights beside Laplace's value there."""
    regression, tau = pilot.regression, pilot.tau[nodes]
    (p, d), terms = regression.matrix.shape, len(regression.widths)
    shrinkage = float(pilot.shares @ pilot.shrinkage)
    if separated.any():
        share, power, freedom = _FROM_PRIOR_SEPARATED, _SEPARATED_POWER, _LEAST_FREEDOM
    else:
        share, power = min(shrinkage**2, _FROM_PRIOR), 1.0
        freedom = _LEAST_FREEDOM + p / 2 * (max(_WELL_DETERMINED / shrinkage, 1) if terms else 1)
    log_g, log_weight = _draw_g(pilot.masses, nodes, cube[:, :terms], share, power)
    precision, fit = np.exp(-log_g) / regression.prior_variance(tau), pilot.fits[nodes]
    if separated.any():
        fit = regression.fit(fit.point, tau, precision, adapt=False)
        trust = 1 / (1 + (1 / precision).sum(1, keepdims=True) / _WALL_VARIANCE)
        fit = regression.quadratic(fit.point, tau, np.where(separated, trust, 1))
        fit.score = precision @ regression.members * fit.point
    information, score = fit.with_prior(each := precision @ regression.members)
    centre = fit.point + np.linalg.solve(information, score[..., None])[..., 0]
    rest = cube[:, terms:].reshape(len(cube), -1, 1 + d)
    if pilot.split:
        points, log_density = _draw_split(regression, centre, information, rest)
    else:
        points, log_density = _draw_t(centre, information, rest, freedom)
    if gaussian:
        values = fit.at(points)
    else:
        values = regression.log_likelihood(points.reshape(-1, d), tau.repeat(points.shape[1], 0))
    log_weight += np.log(precision / (2 * math.pi)) @ regression.widths / 2 - pilot.laplace[nodes]
    values = values.reshape(log_density.shape) - np.matvec(points**2, each) / 2
    return points, values - log_density + log_weight[:, None]


def _draw_t(centre: Array, information: Array, cube: Array, freedom: float) -> tuple[Array, Array]:
    """Antithetic points from Student's t, and their log density. The radius has the cube's first
    coordinate to itself, so that it adds little error.
    """
    d, root = centre.shape[1], np.linalg.cholesky(information)
    z, squares = special.ndtri(cube[..., 1:]), d * special.fdtri(d, freedom, cube[..., 0])
    z *= np.sqrt(squares / np.vecdot(z, z))[..., None]
    steps = np.linalg.solve(root.mT, z.mT).mT
    top = math.lgamma((freedom + d) / 2) - math.lgamma(freedom / 2)
    top -= d / 2 * math.log(math.pi * freedom)
    log_density = top - (freedom + d) / 2 * np.log1p(np.tile(squares, 2) / freedom)
    log_density += np.log(np.einsum("njj->nj", root)).sum(1, keepdims=True)
    return centre[:, None] + np.hstack([steps, -steps]), log_density


def _draw_split(
    regression: Regression, centre: Array, information: Array, cube: Array
) -> tuple[Array, Array]:
    """Under complete separation the intercept lies on narrow ridges, where one group is at the
    threshold. The overall mean has one peak, so that is drawn in its place.
    """
    likelihood, column = regression.likelihood, information[:, 1:, :1]
    marginal = information[:, 1:, 1:] - column * column.mT / information[:, :1, :1]
    slopes, log_density = _draw_t(centre[:, 1:], marginal, cube[..., :-1], _LEAST_FREEDOM)
    # The peak may be as narrow as one trial in all of them, or as wide as the groups' scatter.
    unit, groups = float(np.squeeze(likelihood.prior.strength(np.inf))), likelihood.groups
    narrow = unit / groups.overall[-1]
    reach = max(math.asinh(math.sqrt(unit / groups.p) / narrow) / 2, _LEAST_REACH)
    w = special.logit(np.hstack([cube[..., -1], 1 - cube[..., -1]]))
    overall = likelihood.overall + narrow * np.sinh(reach * w)
    log_density -= np.log(narrow * reach * np.cosh(reach * w) * (2 + 2 * np.cosh(w)))
    flat, parts = slopes.reshape(w.size, -1), []
    for rows in row_blocks(w.size, len(regression.matrix)):
        offsets = flat[rows] @ regression.matrix[:, 1:].T
        parts.append(likelihood.intercept_for(overall.ravel()[rows], offsets))
    intercept, log_slope = np.hstack(parts).reshape(2, *w.shape)
    return np.concatenate([intercept[..., None], slopes], 2), log_density + log_slope


def _draw_g(
    masses: Array, nodes: Array, cube: Array, share: float, power: float
) -> tuple[Array, Array]:
    """Each term's log g, and the log of their prior probability over that of the draw."""
    prior = CELL * np.exp(log_prior_g(LOG_G))
    masses = (1 - share) * masses + share * prior**power / np.sum(prior**power)
    log_g, log_weight = np.empty(cube.shape), np.zeros(len(cube))
    for j, table in enumerate(masses):
        # The rows are laid end to end, so that one search serves them all.
        running, target = np.cumsum(table), nodes + cube[:, j]
        cell = np.minimum(running.searchsorted(target), (nodes + 1) * len(LOG_G) - 1)
        log_g[:, j] = LOG_G[cell % len(LOG_G)]
        log_weight += np.log(prior[cell % len(LOG_G)] / table.ravel()[cell])
    return log_g, log_weight


@lru_cache(maxsize=16)
def _sobol_digits(d: int, power: int) -> Array:
    return (sobol_cube(d, power, 0) * 2**30).astype(np.int32)


def _shifted_sobol(d: int, power: int) -> Array:
    """One set of points under each of several digital shifts, whose seed is fixed."""
    shifts = np.random.default_rng([power, _SHIFT_SEED]).integers(
        2**30, size=(_SHIFTS, 1, d), dtype=np.int32
    )
    return ((_sobol_digits(d, power) ^ shifts).reshape(-1, d) + 0.5) / 2**30
