"""Least squares for many subsets, from one factorisation of the data."""

import math
from functools import cached_property, partial

import numpy as np

from symgbic.engine.base import EPS, Array, InputError
from symgbic.engine.ebic.criterion import effective_sizes
from symgbic.selection.subsets.design import DesignMatrix, standardised
from symgbic.selection.subsets.fitting import BATCH, Fits, Fitter, submatrices

#: A residual below this share of y's spread is rounding.
_PERFECT = 1e-10
#: A smaller standardised slope takes no part in an exact fit.
_NO_SLOPE = 1e-6
#: The fourth moments are a square matrix over the pairs of columns, which is 32 MB at this size.
_MAX_PAIRS = 2000


class Linear(Fitter):
    def __init__(self, design: DesignMatrix) -> None:
        self.design = design
        y, self.unit = standardised(design.y)
        p = len(design.x)
        #: The transposed R of [X y] = QR, so that a column of the data is a line.
        self.factor = np.asarray(np.linalg.qr(np.vstack([design.x, y]).T, mode="r")).T
        self.gram = self.factor @ self.factor.T
        rounding = max(_PERFECT, 4 * EPS * np.abs(design.y).max() / self.unit)
        if abs(self.factor[p, p]) < rounding * math.sqrt(design.n):
            slopes = np.linalg.solve(self.factor[:p, :p].T, self.factor[p, :p])
            involved = design.named(np.abs(slopes) > _NO_SLOPE)
            raise InputError(
                f"{design.response!r} is fitted exactly by {involved}, so the noise cannot be "
                "estimated. Leave out a column that is derived from the response, with --ignore."
            )
        self.pairs = np.triu_indices(p)
        count = len(self.pairs[0])
        #: With many rows, fourth moments give the sample sizes faster than the rows do.
        self.by_moments = count <= _MAX_PAIRS and count**2 < design.n * p

    def footprint(self, k: int) -> int:
        return (k + 1) * (len(self.pairs[0]) if self.by_moments else self.design.n)

    def work(self, k: int) -> float:
        pairs = len(self.pairs[0])
        length, depth = (pairs, pairs) if self.by_moments else self.design.x.T.shape
        per_subset, per_entry = 5 + 0.3 * k * k, 5e-3 + 1e-4 * depth
        return per_subset + k * length * per_entry

    def fit(self, columns: Array) -> Fits:
        n, gram = self.design.n, submatrices(self.gram, columns)
        slopes = np.linalg.solve(gram, self.gram[columns, -1, None])
        # Summing residuals spares the cancellation in y'y − y'Xβ.
        residuals = self.factor[-1] - (slopes.mT @ self.factor[columns])[:, 0]
        variance = np.square(residuals).sum(1) / n
        log_variance = np.log(variance) + 2 * math.log(self.unit)
        loglik = -n / 2 * (math.log(2 * math.pi) + log_variance + 1)
        # The information is n/σ² on the intercept and n/2 on log σ².
        common = 2 * math.log(2 * math.pi) + log_variance - math.log(n * n / 2)
        precision = gram / variance[:, None, None]
        return Fits(loglik, slopes[..., 0], precision, common, partial(self._sizes, columns))

    def _sizes(self, columns: Array, directions: Array) -> Array:
        # Padding the directions to all the columns makes one large product of many small ones.
        padded = np.zeros((len(self.design.x), *columns.shape))
        padded[columns, np.arange(len(columns))[:, None]] = directions
        padded = padded.reshape(len(padded), columns.size)
        if not self.by_moments:
            cases = self.design.x.T @ padded
            return effective_sizes(np.square(cases, out=cases)).reshape(columns.shape)
        along = padded.T @ self.factor[:-1]
        first, second = self.pairs
        products = along[:, first] * along[:, second] * np.where(first == second, 1, 2)
        fourth = np.einsum("ij,ij->i", products @ self._moments, products)
        return (np.square(along).sum(1) ** 2 / fourth).reshape(columns.shape)

    @cached_property
    def _moments(self) -> Array:
        """Sums of fourth-order products of Q's columns. Those of X would cancel."""
        first, second = self.pairs
        to_q = np.linalg.inv(self.factor[:-1, :-1])
        total, step = np.zeros((len(first), len(first))), 4 * BATCH // len(first)
        for start in range(0, self.design.n, step):
            q = to_q @ self.design.x[:, start : start + step]
            products = q[first] * q[second]
            total += products @ products.T
        return total
