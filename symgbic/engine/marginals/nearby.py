"""log m(y | α, β) at many nearby (α, β), from one set of nodes for each group."""

import math
from collections.abc import Callable

import numpy as np

from symgbic.engine.base import BLOCK, EPS, Array, Numbers, stack
from symgbic.engine.data.groups import Groups
from symgbic.engine.family.conjugate import FROM_LAPLACE, prior_integrand, prior_mode
from symgbic.engine.family.likelihood import term_size
from symgbic.engine.family.shared_nodes import SharedNodes
from symgbic.engine.integrate.integral import LOOSEST, Frame
from symgbic.engine.integrate.mode import find_mode
from symgbic.engine.integrate.nodes import log_total
from symgbic.engine.numerics.condense import distinct_columns

#: A value with a larger error is not believed, since its peak may lie beyond the nodes.
_BELIEVED = 0.3
#: A grid is at most this many times wider than its peak, to hold the peaks of all the (α, β).
#: Where they lie further apart, each has a narrow peak, which costs little on nodes of its own.
_MOST_WIDENING = 2.0
#: An (α, β) whose weight is this far below its neighbours' lies over a cliff, and cannot count.
CLIFF_NATS = 120.0
#: Values that are not believed count as error, up to this many times the tolerance.
_LOST_SLACK = 300
#: How often values on nodes of their own may show that their neighbours need them too.
_OWN_ROUNDS = 3


def skew_of(unit: float, information: Numbers, d: int) -> Array:
    """From 0 for a Gaussian peak to 1. With one variable, the size alone does not tell."""
    return np.minimum(1.5 * np.sqrt(unit / information), 1) ** (d > 1)


class NearbyMarginal:
    """The prior's normaliser is a first group, with no data and a weight of −p."""

    def __init__(self, groups: Groups) -> None:
        self.model, self.constant, self.error = groups.model, groups.log_h, groups.rounding
        totals, copies = distinct_columns(groups.totals, groups.copies)
        self.totals = np.column_stack([np.zeros(len(totals)), totals])
        self.weights, self.unit = np.append(-groups.p, copies), groups.median_unit
        self.sizes = np.abs(self.weights)
        #: Where the groups' posteriors lay in the last call.
        self.frame: Frame | None = None
        #: How many exponentials all the calls have taken.
        self.work = 0

    def information(self, beta: float) -> float:
        """About the centre, in units of size."""
        r = self.totals[-1, 1:]
        return float(self.weights[1:] @ (beta * r / (beta + r)) + self.unit)

    def __call__(
        self,
        hyper: Array,
        middle: Array,
        log_weight: Array,
        allowed: Callable[[float], float],
        every: bool = False,
    ) -> tuple[Array, Array]:
        """Log weight × likelihood at each column, and its error. They lie around `middle`.

        `allowed` gives the tolerance of their sum from its log. `log_weight` has the shape of the
        columns' grid. One that cannot matter may be −∞, unless `every` one is needed. If some that
        may matter cannot be computed, all are −∞.
        """
        model, sizes = self.model, self.sizes
        if model.closed_marginal is not None:
            return self._closed(hyper, log_weight.ravel())
        if (absurd := ~(log_weight > np.fmax.reduce(log_weight, None) - CLIFF_NATS)).any():
            hyper = np.where(absurd.ravel(), middle[:, None], hyper)
            log_weight = np.where(absurd, -np.inf, log_weight)
        rows, beta = middle[:, None] + self.totals, middle[-1]
        if self.frame is None:
            mode, exists = prior_mode(model, rows)
            # In a family that is not steep, a group's posterior may peak on the domain's edge.
            self.mode = np.where(exists, mode, mode[:, :1])
        self.frame = self._fitted(rows, self.mode, self.frame)
        shared = SharedNodes(model, self.totals, hyper, self.frame, self.mode)

        def needs() -> tuple[Array, Array]:
            _, total, shares = self._believed(log_weight, shared)
            tolerance = allowed(total if math.isfinite(total) else math.nan)
            # Rows that do better than their share leave more for the others.
            met = sizes @ np.fmin(shared.errors, 1) @ shares < tolerance
            return shares, np.full(len(sizes), np.inf if met else tolerance / sizes.sum())

        widening = np.sqrt(1 + beta**2 / rows[-1] / self.information(beta))
        widening[~(widening <= _MOST_WIDENING)] = np.nan
        kinds = stack([skew_of(self.unit, rows[-1], len(self.frame.centre)), widening])
        shared.integrate(kinds, np.full(len(sizes), allowed(math.nan) / sizes.sum()), needs)
        # What shared nodes cannot serve gets nodes of its own, wherever it may matter. Those
        # values can show that their neighbours matter too.
        loosest, tried = _BELIEVED / 2 / sizes.sum(), np.zeros(shared.errors.shape, bool)
        for _ in range(_OWN_ROUNDS):
            shares, tolerance = needs()
            tolerance = tolerance[:, None] / (len(shares) * shares + 1e-300)
            met = np.fmin(shared.errors, 1) < np.fmin(tolerance, loosest if every else 2)
            if not (own := ~(met | tried)).any():
                break
            self._on_own_nodes(shared, own, np.fmin(tolerance, min(loosest, LOOSEST))[own])
            tried |= own
        heights, total, shares = self._believed(log_weight, shared)
        self.work += shared.work
        if (lost := shares[heights == -np.inf].sum()) > min(
            _LOST_SLACK * allowed(total), _BELIEVED
        ):
            heights[:] = -np.inf
        rounding = EPS * sizes @ term_size(model, rows, self.mode)
        return heights, sizes @ shared.errors + rounding + lost

    def _on_own_nodes(self, shared: SharedNodes, chosen: Array, tolerance: Array) -> None:
        row, column = np.nonzero(chosen)
        points, tolerance = shared.columns[:, column] + self.totals[:, row], tolerance.clip(1e-12)
        mode, start = self.mode[:, row], None
        if self.model.computed is not None and self.frame is not None:
            # The derivatives of such an A cost far more than a search with its values does.
            start = self.frame[row]
        else:
            found, exists = prior_mode(self.model, points, mode)
            mode = np.where(exists, found, mode)
        frame = self._fitted(points, mode, start)
        own = SharedNodes(self.model, points, 0 * points[:, :1], frame, mode)
        kinds = stack([skew_of(self.unit, points[-1], len(own.frame.centre)), 1.0])
        own.integrate(kinds, tolerance, lambda: (np.ones(1), tolerance))
        shared.values[chosen], shared.errors[chosen] = own.values[:, 0], own.errors[:, 0]
        self.work += own.work

    def _believed(self, log_weight: Array, found: SharedNodes) -> tuple[Array, float, Array]:
        """The heights, their log total and their shares. A height that is not believed is −∞, and
        its share is a bound: neither it nor the likelihood is above the nearest believed ones.
        """
        likelihood = (self.weights @ found.values).reshape(log_weight.shape)
        believed = found.errors.max(0).reshape(log_weight.shape) < _BELIEVED
        believed &= np.isfinite(likelihood)
        heights = np.where(believed, np.fmax(log_weight + likelihood, -np.inf), -np.inf).ravel()
        if not math.isfinite(total := float(log_total(heights[:, None].copy())[0][0])):
            return heights, -math.inf, np.isfinite(log_weight).ravel() / log_weight.size
        if believed.all():
            return heights, total, np.exp(heights - total)
        level, height = (
            _spread_out(np.where(believed, each, np.nan))
            for each in (likelihood, heights.reshape(believed.shape))
        )
        bounds = np.fmax(np.minimum(log_weight + level, height) - total, -np.inf)
        return heights, total, np.exp(np.fmin(bounds, 0)).ravel()

    def pooled(self, theta: Array) -> Array:
        """The limit as β grows, when every group has the centre's θ."""
        total = self.totals[:, 1:] @ self.weights[1:]
        return np.asarray(total[:-1] @ theta + total[-1] * self.model.A(theta))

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

    def _fitted(self, hyper: Array, mode: Array, start: Frame | None) -> Frame:
        """The frame of each conjugate density, from an earlier one or else from Laplace's."""
        f, laplace = prior_integrand(self.model, hyper, mode, False, start is None)
        if start is None:
            usable = np.isfinite(laplace.root).all((0, 1)) & np.isfinite(laplace.centre).all(0)
            laplace.root[:, :, ~usable] = np.eye(len(laplace.root))[:, :, None]
            start = Frame(np.nan_to_num(laplace.centre), laplace.root)
        return find_mode(f, start, FROM_LAPLACE).triangular()


def _spread_out(grid: Array) -> Array:
    """With each NaN replaced by the greatest of its nearest values."""
    while (unseen := np.isnan(grid)).any():
        sides = [
            grid.take(np.arange(n) + by, axis, mode="clip")
            for by in (1, -1)
            for axis, n in enumerate(grid.shape)
        ]
        grid[unseen] = np.fmax.reduce(sides)[unseen]
    return grid
