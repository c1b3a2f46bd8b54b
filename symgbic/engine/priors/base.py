"""Hyperpriors π₁(α, β), set up for one data set."""

from collections.abc import Sequence
from copy import copy
from typing import Any, Protocol, Self

import numpy as np

from symgbic.engine.base import Array, Components


class Chart(Protocol):
    """A map from ℝᵈ onto a part of the region, for y measured from the summary's origin."""

    def from_line(self, u: Components) -> tuple[list[Any], Any, Any]:
        """(α, β), the log density of u, and its error."""

    def to_line(self, hyper: Array) -> list[Array]:
        """The nearest u."""


class Hyperprior:
    description: str
    #: The groups' prior spread is in proportion to this.
    spread = 1.0
    #: Its columns span the hyperparameters that are free; None when all k + 1 are.
    basis: Array | None = None
    #: The error of the normalising constant.
    error = 0.0
    bounded = False
    #: It is constant on one bounded cell.
    uniform = False
    #: The parts of it that have no finite integral, in words.
    improper: tuple[str, ...] = ()

    @property
    def charts(self) -> Sequence[Chart]:
        raise NotImplementedError

    @property
    def pooled_prior(self) -> Array | None:
        """The pooled θ's conjugate prior, unless it has the prior that a single group has."""
        return None

    def widened(self, factor: float) -> Self:
        """The same hyperprior, but for groups that spread so many times as far."""
        (other := copy(self)).spread = self.spread * factor
        return other

    def holds(self, hyper: Array) -> Array:
        """Whether each column is in the region."""
        return np.asarray(hyper[-1] > 0)

    def log_density(self, hyper: Array) -> float:
        """log π₁ over the free hyperparameters; −inf outside the region."""
        raise NotImplementedError
