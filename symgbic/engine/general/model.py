"""A general model as the engine sees it: three densities, behind one record."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symgbic.engine.base import Formula, InputError
from symgbic.engine.family.model import KnownQuantity
from symgbic.engine.formulas.inequalities import parse_region
from symgbic.engine.numerics.region import Region


@dataclass(frozen=True)
class LogLikelihood:
    """One row's term. Each formula takes the row's columns and then the parameters."""

    value: Formula
    #: → the score, then the observed information row by row; None if `value` has a kink
    slopes: Formula | None


@dataclass(frozen=True)
class Unknowns:
    """The parameters or the hyperparameters."""

    names: tuple[str, ...]
    #: Inequalities that all hold.
    domain: str

    @cached_property
    @np.errstate(all="ignore")
    def region(self) -> Region:
        return domain_region(self.names, self.domain)


@dataclass(frozen=True)
class GeneralModel:
    """y ~ f(y | θ) in each group, θ ~ π(θ | α), and α ~ π_H(α)."""

    name: str
    #: The model file, which tells one model from another across modules.
    spec: str
    parameters: Unknowns
    hyperparameters: Unknowns
    discrete: bool
    binary: bool
    support: str
    known: tuple[KnownQuantity, ...]
    in_support: Formula
    #: A row is (y, known quantities).
    density: LogLikelihood
    #: A row is θ, and the parameters are α.
    prior: LogLikelihood
    #: These also take their variable's image on the line, which keeps its digits beside a bound.
    #: (θ, u, α) → log π
    log_prior: Formula
    #: (θ, u, α) → the sum of the sizes of its terms
    log_prior_size: Formula
    #: (α, u) → log π_H
    log_hyperprior: Formula
    hyperprior: str
    columns: int = 1
    categorical: bool = False


def domain_region(names: Sequence[str], domain: str) -> Region:
    if not domain:
        return Region(((-math.inf, math.inf),) * len(names), tuple(range(len(names))))
    region, *others = parse_region(domain, names, "domain")
    if others:
        raise InputError(
            f"The domain {domain} is not one piece with one bound on each side of each variable. "
            "Write the model in parameters that have such bounds."
        )
    return Region(region.bounds, tuple(range(len(names)))).scales_first if region.is_box else region
