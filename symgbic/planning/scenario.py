"""A study that is yet to be made, checked."""

import inspect
import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np

from symgbic.engine.base import EPS, Array, InputError
from symgbic.engine.data.groups import Groups
from symgbic.engine.data.rows import checked_known
from symgbic.engine.family.functions import log_C_at
from symgbic.engine.family.model import Model
from symgbic.engine.formulas.parsing import argument_name, nearest
from symgbic.simulation.prior import draw_prior
from symgbic.simulation.rows import Sampler

MAX_GROUPS = 100_000
MAX_R = 10**9
MAX_STUDIES = 10_000
#: Studies share their θ once they need more than this many.
_MAX_DRAWS = 400_000


@dataclass(frozen=True, eq=False)
class Scenario:
    """p groups with θ from the prior at `hyper`, and how the plan is to be made."""

    sampler: Sampler
    hyper: Array
    p: int
    tolerance: float
    confidence: float
    seed: int
    #: None leaves the number of studies to `studies`.
    asked: int | None

    def __post_init__(self) -> None:
        _check_whole("groups", self.p, 2, MAX_GROUPS)
        _check_whole("seed", self.seed, 0, 2**63 - 1)
        if not (isinstance(self.tolerance, numbers.Real) and 1e-6 <= self.tolerance < math.inf):
            raise InputError(f"The tolerance is {self.tolerance!r}. Give 1e-6 nats or more.")
        if not (isinstance(self.confidence, numbers.Real) and 0.5 <= self.confidence <= 0.999):
            raise InputError(f"The confidence is {self.confidence!r}. Give 0.5 to 0.999.")
        _check_whole("studies", self.studies, 10, MAX_STUDIES)
        if self.studies < self._fewest:
            raise InputError(
                f"{self.studies} studies are too few for a confidence of {self.confidence:g}. "
                f"Ask for {self._fewest} studies or more."
            )
        if not 0 < self.size < math.inf:
            raise InputError(
                f"A row of {self.model.name} has the size {self.size:g} here, but a plan needs "
                "one positive size for all rows. Check the known quantities."
            )

    @property
    def model(self) -> Model:
        return self.sampler.model

    @property
    def studies(self) -> int:
        if self.asked is not None:
            return self.asked
        # Without a closed form, each step of each fit is an integral over k variables.
        costly = self.model.k > 1 and self.model.closed_moments is None
        return max(50 if costly else 200, self._fewest)

    @property
    def _fewest(self) -> int:
        """Five studies should lie beyond the quantile."""
        return math.ceil(round(5 / (1 - self.confidence), 6))

    @cached_property
    @np.errstate(all="ignore")
    def size(self) -> float:
        """The size of one row."""
        return float(self.sampler.statistics(np.full((self.model.columns, 1), np.nan))[-1, 0])

    def theta(self, study: int) -> Array:
        """One study's θ. They are the same at every r, which steadies the search."""
        pool = self._pool
        if pool.shape[1] == self.p * self.studies:
            return pool[:, study * self.p : (study + 1) * self.p]
        return pool[:, np.random.default_rng([self.seed, 1, study]).choice(pool.shape[1], self.p)]

    @cached_property
    def _pool(self) -> Array:
        count = min(self.p * self.studies, _MAX_DRAWS)
        return draw_prior(self.model, self.hyper, count, np.random.default_rng(self.seed))

    def summary(self, totals: Array) -> Groups:
        """Of a study. h cancels from the error, so it is left out."""
        groups = Groups(self.model, np.arange(self.p), totals, totals[-1], 0.0, 0.0)
        # Likelihoods so large would round the error away, so they are taken from their peaks.
        if EPS * np.abs(totals[:-1] * groups.anchors).sum() > 1e-5 * self.tolerance:
            groups = replace(groups, log_anchored=0.0)
        return groups

    def quantile(self, errors: Array) -> float:
        """The size of error that the stated share of studies stays under."""
        return float(np.quantile(np.abs(errors), self.confidence, method="inverted_cdf"))


def checked_hyper(model: Model, alpha: Any, beta: Any) -> Array:
    try:
        hyper = np.append(np.array(alpha, float).reshape(model.k), float(beta))
    except TypeError, ValueError:
        count = "one number" if model.k == 1 else f"{model.k} numbers"
        raise InputError(
            f"alpha is {alpha!r} and beta is {beta!r}, but {model.name} needs {count} for alpha "
            "and one for beta."
        ) from None
    log_C_at(model, model.public(hyper[:-1]), hyper[-1])  # This refuses an improper prior.
    return hyper


def sampler_of(module: ModuleType, given: Mapping[str, float]) -> Sampler:
    """With the module's defaults for the known quantities that are not given."""
    model, defaults = module.MODEL, inspect.signature(module.summarize).parameters
    names = [quantity.name for quantity in model.known]
    for name in sorted(given.keys() - names):
        raise InputError(f"{model.name} has no known quantity {name!r}. {nearest(name, names)}")
    values = [given.get(name, defaults[argument_name(name)].default) for name in names]
    for name, value in zip(names, values, strict=True):
        if not isinstance(value, numbers.Real):
            raise InputError(
                f"A plan needs one number for {name}: {argument_name(name)}=NUMBER in Python, or "
                f"--set {name}=NUMBER on the command line."
            )
    return Sampler(
        model, [checked_known(*each, 1) for each in zip(model.known, values, strict=True)]
    )


def _check_whole(name: str, value: Any, least: int, most: int) -> None:
    if not (isinstance(value, numbers.Integral) and least <= int(value) <= most):
        raise InputError(f"{name} is {value!r}. Give a whole number from {least} to {most:,}.")
