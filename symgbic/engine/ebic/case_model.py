"""A likelihood with covariates, as the engine sees it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from symgbic.engine.base import Array, Components, Formula
from symgbic.engine.family.model import KnownQuantity


@dataclass(frozen=True)
class LineParameter:
    name: str
    #: Its image on the whole line, as a formula.
    scale: str
    common: bool
    #: On the line: where the search begins, and the centre of the prior.
    start: float
    centre: float
    #: That centre, on the author's scale.
    null: float


@dataclass(frozen=True)
class CaseModel:
    """One case's formulas, in y, the covariates and the parameters' images u on the line."""

    name: str
    parameters: tuple[LineParameter, ...]
    discrete: bool
    binary: bool
    support: str
    #: Whether the support has a lower end, and an upper one.
    bounded: tuple[bool, bool]
    known: tuple[KnownQuantity, ...]
    #: (y, covariates, u) → the log-likelihood; its terms; its score
    value: Formula
    terms: Formula
    score: Formula
    #: (y, covariates, u) → the score, then the observed information row by row
    slopes: Formula
    #: (covariates, u) → the expected information row by row, if it has a closed form
    expected: Formula | None
    #: (y, covariates) → bool
    in_support: Formula
    #: covariates → the support's two ends
    ends: Formula
    #: u → the parameters
    from_line: Formula

    @property
    def mapped(self) -> Array:
        """Which parameters reach the line through a log or a logit."""
        return np.array([x.scale != x.name for x in self.parameters])


@dataclass(frozen=True, eq=False)
class Cases:
    """Checked rows. Each covariate has a value for every one."""

    model: CaseModel
    y: Array
    covariates: list[Array]

    def at(self, rows: Array | slice) -> Cases:
        return Cases(self.model, self.y[rows], [x[rows] for x in self.covariates])

    def blocks(self, size: int) -> Iterator[Cases]:
        return (self.at(slice(first, first + size)) for first in range(0, len(self.y), size))

    def columns(self, outputs: Components) -> Array:
        """A formula's outputs, as an array with a column for each case."""
        return np.array([np.broadcast_to(output, self.y.shape) for output in outputs])
