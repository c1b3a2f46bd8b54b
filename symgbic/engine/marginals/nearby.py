"""log m(y | α, β) at many nearby (α, β), from one set of nodes for each group.

A is then computed once at a node, and the rest is a product of matrices.
"""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np

from symgbic.engine.base import BLOCK, EPS, Array, stack
from symgbic.engine.data.groups import Groups
from symgbic.engine.family.conjugate import log_normaliser, prior_integrand, prior_mode
from symgbic.engine.family.likelihood import term_size
from symgbic.engine.integrate.integral import Frame
from symgbic.engine.integrate.mode import find_mode
from symgbic.engine.integrate.nodes import (
    Axis,
    errors_seen,
    finer_rule,
    grid_for,
    log_total,
    trapezoid_axes,
)
from symgbic.engine.numerics.condense import distinct_columns

#: A value with a larger error is not believed, since its peak may lie beyond the nodes.
_BELIEVED = 0.3
#: A grid is at most this many times wider than its peak, to hold the peaks of all the (α, β).
#: Where they lie further apart, each has a narrow peak, which costs little on nodes of its own.
_MOST_WIDENING = 2.0
#: Single precision is four times as fast. Its rounding averages to less than this over the nodes.
_SINGLE = 1e-8
#: The most nodes in a grid, and how often it is refined.
_MOST_SHARED_NODES, _SHARED_ROUNDS = 12_000, 3


class NearbyMarginal:
    """The prior's normaliser is a first group, with no data and a weight of −p."""

    def __init__(self, groups: Groups) -> None:
        self.model, self.constant, self.error = groups.model, groups.log_h, groups.rounding
        totals, copies = distinct_columns(groups.totals, groups.copies)
        self.totals = np.column_stack([np.zeros(len(totals)), totals])
        self.weights, self.unit = np.append(-groups.p, copies), groups.median_unit
        self.frame: Frame | None = None

    def information(self, beta: float) -> float:
        """About the centre, in units of size."""
        r = self.totals[-1, 1:]
        return float(self.weights[1:] @ (beta * r / (beta + r)) + self.unit)

    def __call__(
        self, hyper: Array, middle: Array, log_weight: Array, allowed: Callable[[float], float]
    ) -> tuple[Array, Array]:
        """Log weight × likelihood at each column, and its error. They lie around `middle`.

        `allowed` gives the tolerance of their sum from its log. `log_weight` has the shape of the
        columns' grid. If some that may matter cannot be computed, all are −∞.
        """
        model, sizes = self.model, np.abs(self.weights)
        if model.closed_marginal is not None:
            return self._closed(hyper, log_weight.ravel())
        rows, beta = middle[:, None] + self.totals, middle[-1]
        mode = self._fit(rows)
        rounding = EPS * float(sizes @ term_size(model, rows, mode))
        widening = np.sqrt(1 + beta**2 / rows[-1] / self.information(beta))
        skew = (
            np.minimum(1.5 * np.sqrt(self.unit / rows[-1]), 1)
            if model.k > 1
            else np.ones(len(sizes))
        )
        values, errors = np.zeros((2, len(sizes), hyper.shape[1]))
        kinds = np.ceil(2 * skew) + 3 * np.ceil(4 * np.log(widening))
        kinds[0], tolerance, work = -1, allowed(math.nan), []
        kinds[apart := ~(widening <= _MOST_WIDENING)], errors[apart] = np.nan, np.inf
        for part in (np.flatnonzero(kinds == kind) for kind in np.unique(kinds[~apart])):
            wide = float(widening[part].max())
            steps, reaches = grid_for(
                len(self._frame.centre), skew[part].max(), tolerance / sizes.sum()
            )
            work.append((part, wide, steps / wide, reaches))
        for _ in range(_SHARED_ROUNDS):
            signs = []
            for part, wide, steps, reaches in work:
                axes, single = trapezoid_axes(steps, reaches), tolerance > _SINGLE * sizes.sum()
                values[part], *seen = self._on_grid(hyper, part, wide, axes, single)
                errors[part] = seen[0].sum((0, 1))
                signs.append(seen)
            heights, total, shares = self._believed(log_weight, values, errors)
            lost = sizes * (np.fmin(errors, 1) @ shares)
            tolerance = allowed(total if math.isfinite(total) else math.nan)
            if lost.sum() < tolerance and math.isfinite(total):
                return heights, sizes @ errors + rounding
            finer = []
            for (part, wide, steps, reaches), seen in zip(work, signs, strict=True):
                failing = lost[part] > tolerance * sizes[part] / sizes.sum()
                if failing.any():
                    spacing, decay = (np.fmin(x[:, :, failing], 1) @ shares for x in seen)
                    steps, reaches = finer_rule(
                        steps, reaches, spacing, decay, tolerance / sizes.sum()
                    )
                    if (reaches.sum(0) / steps).prod() < _MOST_SHARED_NODES:
                        finer.append((part[failing], wide, steps, reaches))
            if not (work := finer):
                break
        # What shared nodes cannot serve gets nodes of its own, wherever it may matter.
        _, _, shares = self._believed(log_weight, values, errors)
        near = shares * np.fmin(sizes[:, None] * errors, 1)
        if (own := near > tolerance / near.size).any():
            row, column = np.nonzero(own)
            points = hyper[:, column] + self.totals[:, row]
            log_C, errors[own] = log_normaliser(model, points, max(tolerance / sizes.sum(), 1e-12))
            values[own] = -log_C
        heights, _, shares = self._believed(log_weight, values, errors)
        if shares[heights == -np.inf].sum() > tolerance:
            heights[:] = -np.inf
        return heights, sizes @ errors + rounding

    def _believed(
        self, log_weight: Array, values: Array, errors: Array
    ) -> tuple[Array, float, Array]:
        """The heights, their log total and their shares. A height that is not believed is −∞, and
        its share is a bound: the likelihood there is at most that on the rim of the believed ones.
        """
        likelihood = (self.weights @ values).reshape(log_weight.shape)
        believed = (np.abs(self.weights) @ errors).reshape(log_weight.shape) < _BELIEVED
        believed &= np.isfinite(likelihood)
        heights = np.where(believed, np.fmax(log_weight + likelihood, -np.inf), -np.inf).ravel()
        if not math.isfinite(total := float(log_total(heights[:, None].copy())[0][0])):
            return heights, -math.inf, np.isfinite(log_weight).ravel().astype(float)
        sides = [np.roll(~believed, by, axis) for by in (1, -1) for axis in range(believed.ndim)]
        rim = likelihood[believed & np.any(sides, 0)].max(initial=-np.inf)
        bounds = log_weight + np.where(believed, likelihood, rim) - total
        return heights, total, np.exp(np.clip(np.nan_to_num(bounds, nan=-np.inf), None, 0)).ravel()

    def pooled(self, theta: Array) -> Array:
        """The limit as β grows, when every group has the centre's θ."""
        total = self.totals[:, 1:] @ self.weights[1:]
        return total[:-1] @ theta + total[-1] * self.model.A(theta)

    def _closed(self, hyper: Array, log_weight: Array) -> tuple[Array, Array]:
        assert self.model.closed_marginal is not None
        heights, error, step = log_weight.copy(), 0 * log_weight, max(BLOCK // len(log_weight), 1)
        # Terms in β alone are computed once where all the columns share it.
        beta = hyper[-1, :1] if (hyper[-1] == hyper[-1, 0]).all() else hyper[-1]
        for part in (slice(j, j + step) for j in range(1, len(self.weights), step)):
            terms = self.model.closed_marginal(*self.totals[:, part, None], *hyper[:-1], beta)
            heights += self.weights[part] @ terms
            error += 8 * EPS * self.weights[part] @ np.abs(terms)
        return np.where(heights < np.inf, heights, -np.inf), error

    @property
    def _frame(self) -> Frame:
        assert self.frame is not None
        return self.frame

    def _fit(self, rows: Array) -> Array:
        """Move each group's frame onto its posterior. The first call also finds their modes."""
        if self.frame is None:
            self.mode = prior_mode(self.model, rows)[0]
        f, laplace = prior_integrand(self.model, rows, self.mode, False, self.frame is None)
        if self.frame is None:
            usable = np.isfinite(laplace.root).all((0, 1)) & np.isfinite(laplace.centre).all(0)
            laplace.root[:, :, ~usable] = np.eye(len(laplace.root))[:, :, None]
            self.frame = Frame(np.nan_to_num(laplace.centre), laplace.root)
        self.frame = find_mode(f, self.frame, steps=30).triangular()
        return self.mode

    def _on_grid(
        self, hyper: Array, rows: Array, wide: float, axes: list[Axis], single: bool
    ) -> tuple[Array, Array, Array]:
        """−log C for these groups by the columns, with the errors and the decay of each axis."""
        model, frame, totals = self.model, self._frame[rows], self.totals[:, rows, None]
        z = np.reshape(np.meshgrid(*(axis[0] for axis in axes), indexing="ij"), (len(axes), -1))
        line = frame.centre[:, :, None] + wide * np.einsum("ijr,jn->irn", frame.root, z)
        region = model.domain.scales_first if model.reduction is None else model.reduction.region
        x, log_jacobian = region.from_line(line)
        base = log_jacobian + reduce(np.add.outer, [axis[1] for axis in axes]).ravel() + 0 * line[0]
        middle, count = int(np.square(z).sum(0).argmin()), hyper.shape[1]
        offset, seen = np.empty((len(rows), count)), np.empty((len(rows), count, 1 + 8 * len(axes)))
        if model.reduction is None:
            statistics = stack([*x, model.A(x)])
            offset = ((hyper[:, None] + totals) * statistics[:, :, [middle]]).sum(0) + base[
                :, [middle]
            ]
            statistics -= statistics[:, :, [middle]]
            table = stack([*statistics, (totals * statistics).sum(0) + base - base[:, [middle]]])
            table[:, ~np.isfinite(table.sum(0))] = np.append(np.zeros(len(hyper)), -1e300)[:, None]
            table, points = table.swapaxes(0, 1).copy(), stack([*hyper, 1.0]).T
        probes, columns = _tensor_probes(axes), max(2 * BLOCK // z.shape[1], 1)
        step, probes = max(columns // count, 1), probes.astype("f4" if single else "f8")
        for some in (slice(j, j + step) for j in range(0, len(rows), step)):
            for part in (slice(j, j + columns) for j in range(0, count, columns)):
                if model.reduction is None:
                    terms = points[part] @ table[some]
                else:
                    own = hyper[:, None, part, None] + totals[:, some, :, None]
                    beta = own[-1, :, :1] if (hyper[-1] == hyper[-1, 0]).all() else own[-1]
                    nodes = (each[some, None] for each in x)
                    terms = (
                        model.reduction.log_integrand(*nodes, *own[:-1], beta)[0] + base[some, None]
                    )
                    offset[some, part] = terms[..., middle]
                    terms = np.fmax(terms - offset[some, part, None], -np.inf)
                # The floor keeps exp clear of its slow path for underflow.
                terms = np.maximum(terms, -60, dtype=probes.dtype)
                seen[some, part] = np.exp(terms, out=terms) @ probes
        value = (
            offset + np.log(seen[..., 0]) + (frame.log_volume + len(axes) * math.log(wide))[:, None]
        )
        signs = np.moveaxis(
            (seen[..., 1:] / seen[..., :1]).reshape(len(rows), count, -1, 8), (3, 2), (0, 1)
        )
        errors, decay = errors_seen(np.hypot(signs[:2], signs[2:4]), signs[4:], concave=True)
        return value, np.where(np.isfinite(value), errors, np.inf), decay


def _tensor_probes(axes: list[Axis]) -> Array:
    """Columns that take the sum over a grid, and then each axis's own probes of it."""
    shape = [len(axis[0]) for axis in axes]
    index = np.indices(shape).reshape(len(axes), -1)
    own = [axis[2][:, places] for axis, places in zip(axes, index, strict=True)]
    return np.vstack([np.ones(index.shape[1]), *own]).T.copy()
