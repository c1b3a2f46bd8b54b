"""log m(y | α, β) by Bayes' theorem at each group's posterior mode."""

import math
from collections.abc import Callable
from copy import copy
from functools import partial

import numpy as np

from symgbic.engine.base import BLOCK, EPS, Array, Components, Estimate, Formula, Numbers, stack
from symgbic.engine.data.groups import Groups
from symgbic.engine.family.conjugate import (
    FINEST,
    Normalised,
    inner_nodes,
    is_proper,
    normalise,
    prior_mode,
)
from symgbic.engine.family.likelihood import anchor, change, group_mle, term_size
from symgbic.engine.family.model import Model
from symgbic.engine.family.widths import WidthTable
from symgbic.engine.numerics.condense import condense, distinct_columns

#: Roughly how many evaluations of A one slice of the outer integral may cost.
_WORK = 20_000_000
#: A slice's nodes: with up to two parameters, and their range with more.
_SLICE_BUDGET, _BUDGET_RANGE = 1500, (128, 40_000)
#: The error that all the groups' inner integrals share, by their number of variables from 0 to 3
#: or more, and the least that one is asked for.
_INNER_ERRORS = (5e-8, 3e-14), (5e-8, 3e-14), (2e-7, 3e-14), (5e-3, 1e-5)
#: The same for a node that hardly counts.
_LOOSEST_SHARED = 0.02
#: Rounding calls for care: everywhere if it passes the first at typical (α, β), and at any (α, β)
#: where it passes the second.
_TYPICAL_ROUNDING, _ANY_ROUNDING = 2e-7, 1e-4
#: β is capped at this many times the data's size, without care and with it.
_LARGEST_BETA = 1e5, 1e10
#: More distinct groups than this are condensed. Rough stand-ins may miss each by the second.
_WORTH_CONDENSING, _STAND_IN_ERROR = 64, 1e-4
#: Up to so many sizes get stand-ins of their own, and so many groups show their principal axes.
_FEW_SIZES, _SHOWS_AXES = 6, 100


class NumericMarginal:
    """Values are relative to the groups' peaks, and need only the widths of prior and posterior.

    That serves a family with no closed form, and data so large that the closed form's terms
    cancel. `typical` holds hyperparameters, as columns, at which shortcuts are checked. A `rough`
    one has far fewer stand-ins for the groups, and the caller corrects it by `residual`.
    """

    def __init__(self, groups: Groups, typical: Array, careful: bool, rough: bool = False) -> None:
        self.model, self.p, self.rough = groups.model, groups.p, rough
        self.constant = groups.log_likelihood(groups.anchors)
        model = self.model
        d = 0 if model.closed_width else len(model.inner_region.order)
        shared, least = _INNER_ERRORS[min(d, len(_INNER_ERRORS) - 1)]
        self.tolerance = max(shared / groups.p, least)
        # Over many variables, only a lone integral can afford every digit.
        if model.k > 2 and d > 2 and typical.shape[1] * len(groups) == 1:
            self.tolerance = FINEST
        # With one parameter, a rough value would cost as much as a good one.
        self.loosest = max(self.tolerance, _LOOSEST_SHARED / groups.p * (model.k > 1))
        self.normalise: Callable[..., Normalised] = partial(normalise, model)
        if model.closed_width is None and model.k <= 3:
            self.normalise = WidthTable(model, self.tolerance).normalise
        # Past this β the prior is a point mass to the data. Where the hyperprior thins out as
        # 1 / β, the error and the mass beyond are both small, and only their product counts.
        self.total = float(groups.sum(groups.r))
        size = term_size(self.model, typical, anchor(self.model, typical)).max()
        self.careful = careful or EPS * self.p * size > _TYPICAL_ROUNDING
        self.largest = _LARGEST_BETA[careful] * (
            math.sqrt(groups.sum(groups.r**2)) if careful else self.total
        )
        self.totals, self.weights = distinct_columns(groups.totals, groups.copies)
        self.error = groups.rounding
        if groups.log_anchored is None:
            self.error += EPS * float(
                groups.sum(term_size(self.model, groups.totals, groups.anchors))
            )
        self.distinct = self.totals, self.weights
        if len(self.weights) > _WORTH_CONDENSING:
            self._condense(typical, rough)
        self.anchors = anchor(self.model, self.totals)
        cost = (len(self.weights) + 2) * (inner_nodes(d)[0] + 2 * model.k**2) * model.k
        # With up to two parameters the tolerance is met whatever it costs.
        self.budget = _SLICE_BUDGET if model.k <= 2 else int(np.clip(_WORK // cost, *_BUDGET_RANGE))

    def __call__(self, hyper: Components, tolerance: Numbers = 0.0) -> Estimate:
        points = stack(hyper)
        flat = points.reshape(len(points), -1)
        shrink = np.minimum(1, self.largest / np.abs(flat[-1]))
        flat = flat * shrink
        value, error = np.full((2, flat.shape[1]), -np.inf)
        centre, has_mode = prior_mode(self.model, flat)
        proper = np.flatnonzero(is_proper(self.model, flat, has_mode))
        each = np.clip(np.ravel(tolerance) / (2 * self.p), self.tolerance, self.loosest)
        each = np.broadcast_to(each, value.shape)
        block = max(2 * BLOCK // len(self.weights), 1)
        for first in range(0, len(proper), block):
            nodes = proper[first : first + block]
            values, errors = self.each(
                flat[:, nodes], centre[:, nodes], each[nodes], self.totals, self.anchors
            )
            value[nodes], error[nodes] = values @ self.weights, errors @ np.abs(self.weights)
        # The slope in 1 / β is of the size of Σ r_i (k + deviance_i) / 2.
        slope = self.total * (self.model.k / 2 + np.abs(value) / self.p)
        error[proper] += (slope * (1 - shrink))[proper] / self.largest
        return value.reshape(points.shape[1:]), np.abs(error).reshape(points.shape[1:])

    def residual(self, hyper: Array) -> Array:
        """What the stand-ins miss of the sum over the groups themselves, at each column."""
        whole = copy(self)
        whole.totals, whole.weights = self.distinct
        whole.anchors = anchor(self.model, whole.totals)
        return whole(hyper)[0] - self(hyper)[0]

    def each(
        self, hyper: Array, mode: Array, tolerance: Array, totals: Array, anchors: Array
    ) -> tuple[Array, Array]:
        """Values and errors, with a row for each column of `hyper` and a column for each group."""
        values, errors = np.empty((2, hyper.shape[1], totals.shape[1]))
        model, largest = self.model, [totals[-1].argmax()]
        widest = hyper + totals[:, largest]
        if model.k == 1 or model.closed_mle is not None:
            near = anchor(model, widest)
        else:
            near = _between(model, widest, mode, anchors[:, largest], totals[-1, largest])
        delicate = self.careful | ~(EPS * self.p * term_size(model, widest, near) < _ANY_ROUNDING)
        totals, anchors = totals[:, None], anchors[:, None]
        for careful in (False, True):
            if (nodes := delicate == careful).any():
                own, centre = hyper[:, nodes, None], mode[:, nodes, None]
                each = np.broadcast_to(tolerance[nodes, None], values[nodes].shape)
                values[nodes], errors[nodes] = by_widths(
                    model, self.normalise, own, totals, anchors, each, careful, centre
                )
        return values, errors

    def _condense(self, typical: Array, rough: bool) -> None:
        """A group's value is smooth in (θ̂, log r); a boundary group's, in log r."""
        model, totals, weights = self.model, self.totals, self.weights
        theta = group_mle(model, totals)
        means, interior = totals[:-1] / totals[-1], ~np.isnan(theta[0])
        classes: list[tuple[Array, Array | None]] = [(interior, None)]
        if model.k > 1 and len(sizes := np.unique(totals[-1, interior])) <= _FEW_SIZES:
            # A few sizes need fewer stand-ins apart than as an axis of the grid.
            classes = [(interior & (totals[-1] == size), None) for size in sizes]
        if model.k == 1:
            edges = np.unique(means[0, ~interior & (totals[-1] > 0)])
            classes += [(means[0] == edge, np.array([[edge]])) for edge in edges[:2]]
        kept = np.ones(len(weights), bool)
        stand_ins, masses = [], []
        for members, edge in classes:
            if not members.any():
                continue

            line = stack(model.domain.to_line(theta[:, members]) if edge is None else [])
            axes = np.eye(len(line))
            if model.k > 1 and members.sum() > _SHOWS_AXES:
                # Estimates lie along ridges. A box on their principal axes has fewer empty corners.
                axes = np.linalg.eigh(np.cov(line))[1]

            def to_totals(points: Array, edge: Array | None = edge, axes: Array = axes) -> Array:
                mean = edge
                if mean is None:
                    mean = model.mean(model.domain.from_line(axes @ points[:-1])[0])
                return stack([*(mean * np.exp(points[-1])), np.exp(points[-1])])

            def probe(points: Array, to_totals: Formula = to_totals) -> tuple[Array, Array]:
                grid, finest = to_totals(points), np.full(typical.shape[1], self.tolerance)
                mode = prior_mode(model, typical)[0]
                return self.each(typical, mode, finest, grid, anchor(model, grid))

            points = stack([*(axes.T @ line), np.log(totals[-1, members])])
            tolerance = _STAND_IN_ERROR if rough else self.tolerance
            raw, grid, mass, error = condense(points, weights[members], probe, tolerance)
            kept[members] = False
            kept[np.flatnonzero(members)[raw]] = True
            stand_ins.append(to_totals(grid))
            masses.append(mass)
            self.error += 0 if rough else error
        self.totals = np.hstack([totals[:, kept], *stand_ins])
        self.weights = np.concatenate([weights[kept], *masses])


def by_widths(
    model: Model,
    normalised: Callable[..., Normalised],
    hyper: Array,
    totals: Array,
    anchors: Array,
    tolerance: Array,
    careful: bool,
    mode: Array | None = None,
) -> tuple[Array, Array]:
    """Log marginals less the likelihoods at the anchors, and their errors.

    After their first axes the arrays broadcast to the shape of `tolerance`.
    """

    def widths(points: Array, guess: Array | None) -> tuple[Array, Array, Array]:
        shape = points.shape[1:]
        own = tolerance[tuple(map(slice, shape))].ravel()
        found = normalised(points.reshape(len(points), -1), own, careful, guess)
        return (
            found.centre.reshape(-1, *shape),
            found.log_width.reshape(shape),
            found.error.reshape(shape),
        )

    start, before, first_error = widths(hyper, None if mode is None else mode.reshape(model.k, -1))
    updated, guess = hyper + totals, None
    if model.k > 1 and model.closed_mle is None:
        guess = _between(model, updated, start, anchors, totals[-1])
    centre, after, error = widths(updated, guess)
    # Bayes' theorem at the posterior's centre: m = likelihood × prior / posterior.
    value = change(model, totals, anchors, centre, careful) + change(
        model, hyper, start, centre, careful
    )
    value += after - before
    return value, error + first_error + EPS * np.abs(value)


def _between(model: Model, updated: Array, mode: Array, anchors: Array, r: Array) -> Array:
    """Where Newton's method should start for each posterior's mode."""
    blend = mode + np.minimum(r / np.abs(updated[-1]), 1) * (anchors - mode)
    # A boundary group's anchor is far out, and says little about where the posterior is.
    better = model.exponent(updated, blend) > model.exponent(updated, mode)
    return np.where(better, blend, mode).reshape(model.k, -1)
