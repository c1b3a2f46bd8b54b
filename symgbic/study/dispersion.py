"""Whether rows vary within their groups as a one-parameter family says.

The statistic is Pearson's. Its mean and variance, given the groups' totals, follow from the
derivatives of A.
"""

from collections.abc import Mapping
from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np

from symgbic.engine.base import Array
from symgbic.engine.formulas.parsing import argument_name
from symgbic.report.evidence import band
from symgbic.report.wording import Dispersion
from symgbic.selection.overdispersion import variance_fits
from symgbic.tables.records import Labels

#: Unless V is quadratic, the statistic's mean is known only for a group whose mean is near normal:
#: its squared skewness and its excess kurtosis are both under this.
_NEARLY_NORMAL = 0.2
#: Rows that do not vary at all would otherwise be worth infinitely many.
_LEAST_RATIO = 0.01


class Scatter:
    """Takes the rows a chunk at a time, in memory that follows the groups."""

    def __init__(self, module: ModuleType) -> None:
        self._module, self._model = module, module.MODEL
        model = self._model
        self._applies = model.k == 1 == model.columns and not (model.binary or model.categorical)
        self.has_seen_rows = False
        #: Each group's row: Σ size, the mean, Σ size (ψ / size − mean)², rows, Σ 1/size, Σ 1/size².
        self._parts: list[Array] = []

    @np.errstate(all="ignore")
    def add(self, y: Array, group: Labels | None, arguments: Mapping[str, Any]) -> None:
        """`arguments` are the keywords that `summarize` accepted for these rows."""
        self.has_seen_rows = True
        given = {**self._module.summarize.__kwdefaults__, **arguments}
        known = [given[argument_name(quantity.name)] for quantity in self._model.known]
        # A quantity that is left unknown absorbs the scatter.
        self._applies &= group is not None and all(value is not None for value in known)
        if group is None or not self._applies:
            return
        psi, size, _ = self._model.statistics(*(np.asarray(x, float) for x in (y, *known)))
        codes, count = group.codes, len(group.text)
        copies = np.asarray(1.0 if given["weights"] is None else given["weights"])
        if np.any(empty := np.asarray(size) <= 0):
            # A censored row has no size. The rows that are left are then no fair sample.
            self._applies = not np.any(empty & (psi != 0) & (copies > 0))
            copies, size = copies * ~empty, np.where(empty, 1.0, size)
        rows = np.bincount(codes, minlength=count)

        def total(weight: Array, values: Array | None = None) -> Array:
            """A weight that all rows share is applied to the sums, which saves a pass."""
            if np.ndim(weight):
                return np.bincount(codes, weight if values is None else weight * values, count)
            return weight * (rows if values is None else np.bincount(codes, values, count))

        r = total(copies * size)
        mean = np.where(r > 0, total(copies, psi) / r, 0)
        residual = mean.take(codes)
        residual *= size
        residual -= psi
        squares = total(copies / size, np.square(residual, out=residual))
        self._parts.append(
            np.column_stack([r, mean, squares, *(total(copies / size**j) for j in range(3))])
        )

    @property
    def groups(self) -> int:
        """How many have been seen with any rows."""
        return int(np.count_nonzero(self._parts[0][:, 3]))

    @np.errstate(all="ignore")
    def merge(self, places: list[Array]) -> None:
        if not self._applies:
            return
        whole = np.zeros((max(each.max() for each in places) + 1, self._parts[0].shape[1]))
        for place, part in zip(places, self._parts, strict=True):
            both = whole.take(place, 0)
            shift, mean = part[:, 1] - both[:, 1], both[:, 1].copy()
            both += part
            # Chan's update, which keeps its digits however far the means are from 0.
            share = np.where(part[:, 0] > 0, part[:, 0] / both[:, 0], 0)
            both[:, 1] = mean + share * shift
            both[:, 2] += share * (both[:, 0] - part[:, 0]) * np.square(shift)
            whole[place] = both
        self._parts = [whole]

    @np.errstate(all="ignore")
    def dispersion(self) -> Dispersion | None:
        """None where the rows cannot show it."""
        if not (self._applies and self._parts):
            return None
        table = self._parts[0][self._parts[0][:, 3] > 1].T
        if not table.size:
            return None
        r, mean, squares, n, inverse, inverse_square = table
        theta = self._module.invert_mean(self._model, mean[None])
        variance, skew, kurtosis = self._model.shape(theta)
        # Half of V″. Where it is constant, the statistic's mean is exact.
        bend = (kurtosis - skew) / 2
        _, usual_skew, usual_kurtosis = self._model.shape(self._model.reference[:, None])
        quadratic = abs(bend - (usual_kurtosis - usual_skew) / 2) < 1e-6 * (1 + skew)
        used = quadratic | (np.maximum(skew, abs(kurtosis)) < _NEARLY_NORMAL * r)
        expected = (n - 1) * r / (r + bend)
        spread = 2 * (n - 1) + (kurtosis * inverse - skew * n**2 / r) * (n - 1) / n
        # The third cumulant needs A's sixth derivative. This is right for exponential rows, and
        # too large for Poisson ones, so that a rare event in a small exposure raises no alarm.
        third = 8 * (n - 1) + 6 * np.maximum(kurtosis, 0) * inverse + kurtosis**2 * inverse_square
        each = np.array([squares / variance, expected, np.maximum(spread, 2 * expected), third])
        used &= np.isfinite(each).all(0)
        if not used.any():
            return None
        seen, expected, spread, third = each[:, used].sum(1)
        ratio = float(seen / expected)
        fits = variance_fits(ratio, seen - expected, spread, third)
        return Dispersion(ratio, float((n - 1)[used].sum()), fits)


def with_effect(
    found: Dispersion | None, module: ModuleType, result: Any, hyperprior: Any, null: Any
) -> Dispersion | None:
    """With what becomes of the Bayes factors when each row counts for 1 / ratio of a row."""
    if found is None or found.fits or result.log_bf_pooled is None:
        return found
    groups, ratio = result.groups, max(found.ratio, _LEAST_RATIO)
    try:
        totals = module.summarize_totals(groups.t / ratio, groups.r / ratio, groups.n)
        other = module.evidence(totals, hyperprior, null)
        pooled, mean = other.log_bf_pooled, other.log_bf_mean
        changes_null = band(mean) != band(result.log_bf_mean)
    except module.ConvergenceError, module.InputError:
        # Nothing then shows that the verdict would stand.
        return replace(found, changes_verdict=True, changes_null=True)
    changes = groups.p > 1 and band(pooled) != band(result.log_bf_pooled)
    return replace(
        found,
        log_bf_pooled=pooled,
        log_bf_mean=mean,
        changes_verdict=changes,
        changes_null=changes_null,
    )
