"""−log C at every sum of a row and a column of hyperparameters, from one grid for each row.

A is then computed once at a node, and the rest is a product of matrices.
"""

from collections.abc import Callable, Iterator

import numpy as np

from symgbic.engine.base import BLOCK, Array, Formula, stack
from symgbic.engine.family.model import Model
from symgbic.engine.family.shear import Shear
from symgbic.engine.integrate.hermite import hermite_axis
from symgbic.engine.integrate.integral import Frame
from symgbic.engine.integrate.nodes import (
    Axis,
    errors_seen,
    finer_rule,
    grid_for,
    grid_points,
    trapezoid_axes,
)

#: Some rows, and the widening, the steps and the reaches of their grid.
Grid = tuple[Array, float, Array, Array]

#: Single precision is four times as fast. Its rounding averages to less than this over the nodes.
_SINGLE = 1e-8
#: The most nodes in a grid.
_MOST_SHARED_NODES = 30_000
#: How many grids a row may try.
_SHARED_ROUNDS = 3
#: With this many rows alike, Gauss–Hermite is tried first.
_MANY_ROWS = 16
#: Its first order grows by this for each digit,
_ORDER_BY_DIGITS = 0.9
#: from at least this.
_LEAST_ORDER = 4
#: Orders this far apart are compared, since an odd order errs much as the next does.
_ORDER_STEP = 2
#: A row that misses its tolerance by this factor is left to the trapezoid rule,
_HOPELESS = 1e3
#: as are all once an order has this share of that rule's nodes.
_HERMITE_SHARE = 0.5
#: The steps of a grid for all the rows are shorter by this factor, since they lengthen outwards.
_OFF_CENTRE = 1.25
#: Terms are raised to this, which keeps exp clear of its slow path for underflow.
_LEAST_EXPONENT = -60
#: Two factors that are raised to this have a product that does not underflow.
_LEAST_FACTOR: dict[type, int] = {np.float32: -40, np.float64: -300}


class SharedNodes:
    """`values` and `errors` have a row for each frame. One that is left out has no value."""

    def __init__(
        self, model: Model, rows: Array, columns: Array, frame: Frame, mode: Array
    ) -> None:
        """The frames are those of `prior_integrand` about these modes."""
        self.model, self.rows, self.columns, self.frame = model, rows, columns, frame
        if model.k > 1 and model.reduction is None:
            self.shear = Shear(model, mode)
        self.values = np.zeros((rows.shape[1], columns.shape[1]))
        self.errors = np.full(self.values.shape, np.inf)
        #: How many exponentials have been taken.
        self.work = 0

    def integrate(
        self, kinds: Array, tolerance: Array, needs: Callable[[], tuple[Array, Array]]
    ) -> None:
        """`kinds` has each row's skew and its widening, and `tolerance` is a first guess at each
        row's. `needs` gives the columns' shares, and the rows' tolerances for a mean with those.
        """
        self.tolerance = tolerance
        if self.model.reduction is None and (common := self._common_grid(kinds, tolerance)):
            self._refine([common], self._on_common_grid, needs)
            shares, wanted = needs()
            kinds = np.where(self.errors[:, shares.argmax()] < wanted, np.nan, kinds)
        work = []
        for part, wide, steps, reaches in self._first_grids(kinds, tolerance):
            left, nodes = part, (reaches.sum(0) / steps).prod()
            if len(part) >= _MANY_ROWS:
                left = self._by_hermite(part, tolerance[part].min(), _HERMITE_SHARE * nodes)
            work += [(left, wide, steps, reaches)] * bool(len(left))
        self._refine(work, self._on_grid, needs)

    def _refine(self, work: list[Grid], rule: Formula, needs: Formula) -> None:
        for _ in range(_SHARED_ROUNDS):
            if not work:
                return
            signs = [rule(part, wide, trapezoid_axes(*grid)) for part, wide, *grid in work]
            (shares, tolerance), finer = needs(), []
            for (part, wide, steps, reaches), seen in zip(work, signs, strict=True):
                if (failing := np.fmin(self.errors[part], 1) @ shares > tolerance[part]).any():
                    part, goal = part[failing], float(np.median(tolerance[part[failing]]))
                    spacing, decay = (np.fmin(x[:, :, failing], 1) @ shares for x in seen)
                    steps, reaches = finer_rule(steps, reaches, spacing, decay, goal)
                    if (reaches.sum(0) / steps).prod() < _MOST_SHARED_NODES:
                        finer.append((part, wide, steps, reaches))
            work = finer

    def _common_grid(self, kinds: Array, tolerance: Array) -> Grid | None:
        """One grid for all the rows in the first one's frame, if that costs less than one each."""
        (skew, wide), sizes = kinds[:, 0], self.rows[-1] + self.columns[-1].mean()
        d, finer = len(self.frame.centre), _OFF_CENTRE * np.sqrt(sizes.max() / sizes[0])
        steps, reaches = grid_for(d, skew, tolerance.min())
        nodes = (reaches.sum(0) / (steps := steps / wide / finer)).prod()
        each = min(len(sizes), _MANY_ROWS + _HERMITE_SHARE * len(sizes))
        cost = finer**d * (1 + len(sizes) / self.columns.shape[1])
        worth = cost < each and nodes < _MOST_SHARED_NODES
        return (np.arange(len(sizes)), wide, steps, reaches) if worth else None

    def _on_common_grid(self, part: Array, wide: float, axes: list[Axis]) -> tuple[Array, Array]:
        """A term is then a row's factor times a column's. Errors are measured down one column, and
        along the first row and the worst.
        """
        z, log_dz = grid_points(axes)
        table, middle = self._table(np.zeros(1, int), wide * z, log_dz.ravel(), part[None])
        probes: Array = _tensor_probes(axes).astype(kind := self._precision(part))
        log_volume = self.frame.log_volume[0] + len(z) * np.log(wide)

        def factors(points: Array, log_weight: float) -> tuple[Array, Array]:
            """With the largest of each as 1, and the logs of those largest."""
            terms = (lines := stack([*points, log_weight]).T) @ table[:, 0]
            self.work += terms.size
            terms -= (top := terms.max(1, keepdims=True))
            terms = np.maximum(terms, _LEAST_FACTOR[kind], dtype=kind)
            return np.exp(terms, out=terms), top + lines @ middle[:, 0]

        (columns, offsets), sums = factors(self.columns, 1.0), []
        central = np.square(self.columns.T - np.median(self.columns, 1)).sum(1).argmin()
        seen = np.vstack([columns, probes.T * columns[central]]).T
        for some in np.array_split(part, min(len(part) * len(seen) // (4 * BLOCK) + 1, len(part))):
            rows, tops = factors(self.rows[:, some], 0.0)
            totals, probed = np.split(rows @ seen, [len(columns)], axis=1)
            self.values[some] = np.log(totals, dtype=float) + tops + offsets.T + log_volume
            sums.append(probed)
        down = _errors_of(np.vstack(sums))
        worst = part[np.nan_to_num(down[0].sum((0, 1)), nan=np.inf).argmax()]
        rows = factors(self.rows[:, [0, worst]], 0.0)[0]
        along = _errors_of(columns @ (probes * rows[:, :, None]))
        errors, decay = (
            np.maximum(x[..., None], y.max(2, keepdims=True))
            for x, y in zip(down, along, strict=True)
        )
        return self._record(part, errors), decay

    def _by_hermite(self, part: Array, tolerance: float, most_nodes: float) -> Array:
        """Gauss–Hermite needs far fewer nodes where it converges. This gives the other rows."""
        d, left = len(self.frame.centre), [part[:0]]
        order = first = max(round(-_ORDER_BY_DIGITS * np.log10(tolerance)), _LEAST_ORDER)
        while len(part) and (order + _ORDER_STEP * (order == first)) ** d < most_nodes:
            before = self.values[part]
            self._sums(part, 1.0, [hermite_axis(order)] * d)
            if order > first:
                # The digits grow about as the order does. Half of that gain is counted on.
                self.errors[part] = np.abs(self.values[part] - before) ** (1 + 1 / order)
                errors = np.median(self.errors[part], 1)
                if errors.mean() < tolerance / 2:
                    return np.concatenate(left)
                hopeless = ~(errors < tolerance * _HOPELESS)
                left.append(part[hopeless])
                part = part[~hopeless & (errors > tolerance / 2)]
            order += _ORDER_STEP
        return np.concatenate([*left, part])

    def _first_grids(self, kinds: Array, tolerance: Array) -> Iterator[Grid]:
        """Rows that are alike get one grid: the rows, its widening, its steps and its reaches."""
        skew, widening = kinds
        digits = np.ceil(-np.log10(tolerance) / 1.5)
        codes = np.ceil(2 * skew) + 3 * np.ceil(4 * np.log(widening)) + 100 * digits
        for code in np.unique(codes[np.isfinite(codes)]):
            wide = float(widening[part := np.flatnonzero(codes == code)].max())
            d = len(self.frame.centre)
            steps, reaches = grid_for(d, skew[part].max(), tolerance[part].min())
            yield part, wide, steps / wide, reaches

    def _on_grid(self, part: Array, wide: float, axes: list[Axis]) -> tuple[Array, Array]:
        """Fill in these rows, and give the errors and the decay along each axis."""
        errors, decay = _errors_of(self._sums(part, wide, axes))
        return self._record(part, errors), decay

    def _precision(self, part: Array) -> type:
        return np.float32 if self.tolerance[part].min() > _SINGLE else np.float64

    def _record(self, part: Array, errors: Array) -> Array:
        errors = np.where(np.isfinite(self.values[part]), errors, np.inf)
        self.errors[part] = errors.sum((0, 1))
        return errors

    def _sums(self, part: Array, wide: float, axes: list[Axis]) -> Array:
        """Fill in these rows' values, and give the sums of the axes' probes."""
        z, log_dz = grid_points(axes)
        probes: Array = _tensor_probes(axes).astype(self._precision(part))
        sums = np.empty((len(part), self.columns.shape[1], probes.shape[1]))
        block = max(BLOCK // z.shape[1] // 2, 1)
        self.work += len(part) * self.columns.shape[1] * z.shape[1]
        for first in range(0, len(part), block):
            rows = part[first : first + block]
            for some, columns, terms in self._terms(rows, wide * z, log_dz.ravel()):
                terms = np.maximum(terms, _LEAST_EXPONENT, dtype=probes.dtype)
                sums[first:][some, columns] = np.exp(terms, out=terms) @ probes
        log_volume = self.frame.log_volume[part] + len(z) * np.log(wide)
        self.values[part] += np.log(sums[..., 0]) + log_volume[:, None]
        return sums

    def _nodes(self, rows: Array, z: Array, log_dz: Array) -> tuple[list[Array], Array]:
        """The variables and the log weights, by row and node."""
        model, frame = self.model, self.frame[rows]
        line = frame.centre[:, :, None] + frame.root.transpose(0, 2, 1) @ z
        region = model.domain.scales_first if model.reduction is None else model.reduction.region
        x, log_jacobian = region.from_line(line)
        if model.k > 1 and model.reduction is None:
            x = self.shear.to_theta(x, rows[:, None])
        return x, np.broadcast_to(log_jacobian + log_dz, line.shape[1:])

    def _table(self, rows: Array, z: Array, log_dz: Array, served: Array) -> tuple[Array, Array]:
        """θ, A(θ) and the log weight, less their values at the middle node; and those values.

        `served` lists, for each of these rows, those that will use its nodes.
        """
        (theta, log_weight), centre = self._nodes(rows, z, log_dz), np.square(z).sum(0).argmin()
        if self.model.computed is not None and self.model.k > 1:
            log_mass = self._log_mass(served, stack([*theta, log_weight]), int(centre))
            A = self.model.computed.where_it_counts(theta, log_mass)
        else:
            A = self.model.A(theta)
        table = stack([*theta, A, log_weight])
        table -= (middle := table[:, :, [centre]])
        if (lost := ~np.isfinite(table.sum(0))).any():
            table[:, lost] = np.append(np.zeros(len(table) - 1), -1e300)[:, None]
        return table, middle

    def _log_mass(self, served: Array, nodes: Array, centre: int) -> Formula:
        """From A, a bound on each node's term beside the middle one's, for any (α, β) it serves."""
        hyper = self.rows[:, served, None] + self.columns[:, None, None]
        hyper = hyper.reshape(len(hyper), len(served), -1)
        means, moves = hyper[:-1] / hyper[-1], nodes - nodes[:, :, [centre]]
        ends = np.array([np.fmin.reduce(means, 2), np.fmax.reduce(means, 2)])[..., None]
        tilt = (ends * moves[:-1]).max(0).sum(0) - self.model.A(nodes[:-1, :, [centre]])
        return lambda A: np.fmin.reduce(hyper[-1], 1)[:, None] * (tilt + A) + moves[-1]

    def _terms(self, rows: Array, z: Array, log_dz: Array) -> Iterator[tuple[slice, slice, Array]]:
        """Blocks of log terms by row, column and node. That of the middle node is taken from the
        others, and put in `values`.
        """
        model, totals, hyper = self.model, self.rows[:, rows, None], self.columns
        if model.reduction is None:
            table, middle = self._table(rows, z, log_dz, rows[:, None])
            self.values[rows] = ((hyper[:, None] + totals) * middle[:-1]).sum(0) + middle[-1]
            table[-1] += (totals * table[:-1]).sum(0)
            table, points = table.swapaxes(0, 1), stack([*hyper, 1.0]).T
        else:
            (x, log_weight), centre = self._nodes(rows, z, log_dz), np.square(z).sum(0).argmin()
        width = max(2 * BLOCK // len(log_dz), 1)
        height = max(width // hyper.shape[1], 1)
        for some in (slice(j, min(j + height, len(rows))) for j in range(0, len(rows), height)):
            for columns in (slice(j, j + width) for j in range(0, hyper.shape[1], width)):
                if model.reduction is None:
                    yield some, columns, points[columns] @ table[some]
                else:
                    *alpha, beta = hyper[:, None, columns, None] + totals[:, some, :, None]
                    # Terms in β alone are computed once where all the columns share it.
                    beta = beta[:, :1] if (hyper[-1] == hyper[-1, 0]).all() else beta
                    nodes = (each[some, None] for each in x)
                    terms = model.reduction.log_integrand(*nodes, *alpha, beta)[0]
                    terms = terms + log_weight[some, None]
                    self.values[rows[some], columns] = terms[..., centre]
                    yield some, columns, np.fmax(terms - terms[..., [centre]], -np.inf)


def _errors_of(sums: Array) -> tuple[Array, Array]:
    """`errors_seen`, from sums of `_tensor_probes` along the last axis."""
    signs = (sums[..., 1:] / sums[..., :1]).reshape(*sums.shape[:-1], -1, 8)
    signs = np.moveaxis(signs, (-1, -2), (0, 1))
    return errors_seen(np.hypot(signs[:2], signs[2:4]), signs[4:], concave=True)


def _tensor_probes(axes: list[Axis]) -> Array:
    """Columns that take the sum over a grid, and then each axis's own probes of it."""
    index = np.indices([len(axis[0]) for axis in axes]).reshape(len(axes), -1)
    own = [axis[2][:, places] for axis, places in zip(axes, index, strict=True)]
    return np.vstack([np.ones(index.shape[1]), *own]).T.copy()
