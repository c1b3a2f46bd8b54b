"""The Dirichlet-multinomial likelihood, as one factor for each label."""

import numpy as np

from symgbic.engine.base import BLOCK, Array, Undefined
from symgbic.engine.numerics.chebyshev import chebyshev_points, power_series
from symgbic.engine.numerics.gamma import log_rising

#: The factors are analytic within π of the real line in log a. So on a panel that is 2 wide, this
#: many knots give every digit.
_PANEL_KNOTS = 18
#: The panels reach so far to each side of log a = 0.
_PANEL_REACH = 160
_MODE_STEPS = 60


def by_label(totals: Array) -> Array:
    """From (t, r) or (α, β): the last label has what the others leave."""
    return np.concatenate([totals[:-1], np.maximum(totals[-1:] - totals[:-1].sum(0), 0)])


class LabelFactors:
    """Σ_i log Γ(a + t_il) / Γ(a) for each label l, as polynomials on panels of log a.

    A panel is fitted when first needed. After that, the cost does not follow the number of groups.
    """

    def __init__(self, totals: Array, copies: Array) -> None:
        if not (counts := by_label(totals)).any(1).all():
            raise Undefined("a label never occurs, so its α would be 0")
        self.labels, (label, group) = np.arange(len(counts)), np.nonzero(counts)
        self.values, index = np.unique(counts[label, group], return_inverse=True)
        pairs, pair = np.unique(label * len(self.values) + index, return_inverse=True)
        label, self.index = np.divmod(pairs, len(self.values))
        self.copies, self.starts = np.bincount(pair, copies[group]), label.searchsorted(self.labels)
        #: By the order of the derivative, the power, and the panel with the label.
        self.powers = np.zeros((3, _PANEL_KNOTS, _PANEL_REACH * len(counts)))
        self.fitted = np.zeros(_PANEL_REACH, bool)

    def __call__(self, log_a: Array, orders: int = 1) -> Array:
        """The last axis runs over the labels. A new first one has the value and its derivatives."""
        place = np.fmin(np.fmax(log_a + _PANEL_REACH, 0), 2 * _PANEL_REACH - 1)
        panel = (place / 2).astype(np.intp)
        if not (known := self.fitted[panel]).all():
            for each in np.unique(panel[~known]).tolist():
                self._fit(each)
        x, cells = log_a - (2 * panel + 1 - _PANEL_REACH), panel * len(self.labels) + self.labels
        if cells.size < BLOCK // _PANEL_KNOTS:
            basis = np.vander(x.ravel(), _PANEL_KNOTS, increasing=True)
            sums = np.einsum("opn,np->on", self.powers[:orders, :, cells.ravel()], basis)
            return np.asarray(sums.reshape(orders, *x.shape))
        sums = np.zeros((orders, *x.shape))
        for total, powers in zip(sums, self.powers, strict=False):
            for row in powers[::-1]:
                total *= x
                total += row[cells]
        return sums

    def mode(self, log_beta: Array, x: Array, shapes: Array, settled: float) -> tuple[Array, Array]:
        """A row for each β: the log shares that maximise the likelihood times Π share^shape, and
        the curvature in each. Newton's method goes from x until its step is `settled` standard
        deviations; if it never is, they are NaN.
        """
        x = x - np.logaddexp.reduce(x)
        for _ in range(_MODE_STEPS):
            _, slope, bend = self(log_beta[:, None] + x, 3)
            curvature = (slope := slope + shapes) - bend
            # At the mode the slopes are in proportion to the shares. In logs that is nearly linear.
            excess, gain = np.log(slope) - x, slope / curvature
            weights = np.exp(x) * gain
            step = gain * (excess - ((weights * excess).sum(1) / weights.sum(1))[:, None])
            x = x + np.clip(step, -2, 2)
            x -= np.logaddexp.reduce(x, 1, keepdims=True)
            if (done := (np.square(step) * curvature).max(1) < settled**2).all():
                break
        return np.where(done[:, None], x, np.nan), curvature

    def likeliest(self, log_beta: Array) -> list[Array]:
        """The (α, β) that maximise the likelihood at each β."""
        flat, none = log_beta.ravel(), np.zeros(len(self.labels))
        alpha = np.exp(flat + self.mode(flat, none, none, 1e-4)[0].T[:-1])
        return [*alpha.reshape(-1, *log_beta.shape), np.exp(log_beta)]

    def _fit(self, panel: int) -> None:
        x, count = chebyshev_points(_PANEL_KNOTS)[0], len(self.labels)
        rises = log_rising(np.exp(2 * panel + 1 - _PANEL_REACH + x)[:, None], self.values)
        sums = np.add.reduceat(rises[:, self.index] * self.copies, self.starts, axis=1)
        powers = power_series(sums)
        for table in self.powers:
            table[: len(powers), panel * count : (panel + 1) * count] = powers
            powers = powers[1:] * np.arange(1, len(powers))[:, None]
        self.fitted[panel] = True
