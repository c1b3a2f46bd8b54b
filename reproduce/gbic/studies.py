"""One study from each model of sections 5 and 6, drawn from the hyperprior down, and its result."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

import symgbic
from symgbic.engine.base import Array

_CAUCHY = Path(__file__).parents[2] / "examples" / "cauchy.toml"


def bernoulli(rng: Generator, p: int, r: int) -> Any:
    alpha = rng.uniform(0, 5)
    chances = rng.beta(alpha, rng.uniform(alpha, 15) - alpha, p)
    hyperprior = "1/(75 - 5*alpha) on 0 < alpha < 5, alpha < beta < 15"
    return _evidence("bernoulli", rng.binomial(1, chances, (r, p)), hyperprior=hyperprior)


def normal(rng: Generator, p: int, r: int) -> Any:
    means = rng.normal(0, rng.chisquare(1) ** -0.5, p)
    return normal_evidence(rng.normal(means, 1, (r, p)))


def normal_evidence(y: Array) -> Any:
    return _evidence("normal", y, {"sigma": 1}, hyperprior="zellner-siow", null=0)


def exponential(rng: Generator, p: int, r: int) -> Any:
    rates = rng.gamma(rng.uniform(-1, 10) + 1, 1 / rng.uniform(1, 10), p)
    hyperprior = "uniform on 1 < alpha < 10, -1 < beta < 10"
    return _evidence("exponential", rng.exponential(1 / rates, (r, p)), hyperprior=hyperprior)


def poisson(rng: Generator, p: int, r: int) -> Any:
    means = rng.gamma(rng.uniform(1, 10), 1 / rng.uniform(1, 8.46874), p)
    hyperprior = "uniform on 1 < alpha < 10, 1 < beta < 8.46874"
    return _evidence("poisson", rng.poisson(means, (r, p)), hyperprior=hyperprior)


def cauchy(rng: Generator, p: int, r: int) -> Any:
    locations = rng.normal(rng.normal(1, 1), 1, p)
    return _evidence(_CAUCHY, locations + rng.standard_cauchy((r, p)))


STUDIES = {study.__name__: study for study in (bernoulli, normal, exponential, poisson, cauchy)}


def _evidence(
    family: str | Path, y: Array, known: dict[str, float] | None = None, **options: Any
) -> Any:
    """Each column of y is a group."""
    module = symgbic.build(family)
    groups = module.summarize(y.ravel(), np.indices(y.shape)[1].ravel(), **known or {})
    return module.evidence(groups, **options)
