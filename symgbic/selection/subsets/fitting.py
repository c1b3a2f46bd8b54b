"""What the fits of all models share: many subsets of one size are fitted at once."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from symgbic.engine.base import Array
from symgbic.engine.ebic.criterion import robust_costs, whiten
from symgbic.selection.subsets.design import DesignMatrix

#: The most numbers in one working array.
BATCH = 1 << 19


@dataclass(frozen=True)
class Fits:
    """The first axis runs over subsets."""

    loglik: Array
    slopes: Array
    #: The information on the slopes, once the common parameters are integrated out.
    precision: Array
    #: What integrating them out adds to 2 log m.
    common: Array
    #: The effective sample size along each of a matrix's columns.
    sizes: Callable[[Array], Array]


class Fitter(ABC):
    design: DesignMatrix
    #: The rows' variance over the model's, where it is shown to be above 1.
    dispersion = 1.0

    @abstractmethod
    def fit(self, columns: Array) -> Fits:
        """Each line of `columns` lists one subset's columns."""

    @abstractmethod
    def footprint(self, k: int) -> int:
        """The numbers that one subset of k columns puts in the largest working array."""

    @abstractmethod
    def work(self, k: int) -> float:
        """The rough cost of a subset in microseconds.

        It is a formula in the data's shape and no timing, so every machine makes the same search.
        """

    def criterion(self, subsets: Array, name: str) -> Array:
        """The criterion, as 2 log m, for each line of flags that say which terms are in."""
        flags = subsets[:, self.design.owners]
        counts, values = flags.sum(1), np.empty(len(flags))
        for k in np.unique(counts).tolist():
            chosen = np.flatnonzero(counts == k)
            step = max(1, BATCH // self.footprint(k))
            for start in range(0, len(chosen), step):
                batch = chosen[start : start + step]
                fits = self.fit(flags[batch].nonzero()[1].reshape(len(batch), k))
                values[batch] = 2 * fits.loglik - self._penalty(fits, name)
        return values

    def guide(self, subsets: Array, name: str) -> Array:
        """The criterion, or an approximation good enough to choose where a search starts."""
        return self.criterion(subsets, name)

    def _penalty(self, fits: Fits, name: str) -> Array:
        if name == "bic":
            return (fits.slopes.shape[1] + 1) * np.log(self.design.n)
        to_z, from_z = whiten(fits.precision)
        z = (to_z @ fits.slopes[..., None])[..., 0]
        plain, star, _ = robust_costs(z * z, fits.sizes(from_z))
        return (plain if name == "ebic" else star).sum(1) - fits.common


def submatrices(matrix: Array, columns: Array) -> Array:
    return matrix[columns[:, :, None], columns[:, None, :]]
