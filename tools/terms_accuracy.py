"""The error of the evidence with terms on random designs, and whether the stated error covers it.

    python tools/terms_accuracy.py [--designs 200] [--first 0]

The truth is a longer run with other shifts and a finer rule in τ. tests/engine/test_terms.py
anchors such runs on dense quadrature.
"""

import argparse
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any
from unittest import mock

import numpy as np
from scipy import special

import symgbic

FAMILIES = ("poisson", "binomial", "normal", "exponential")
MOST_COEFFICIENTS = 20
#: The largest error allowed, without separation and with it.
LIMITS = 0.01, 0.05
#: The long run has at least so many times the draws.
_LONGER = 8


@dataclass(frozen=True)
class Trial:
    family: str
    groups: int
    coefficients: int
    separated: bool
    error: float
    stated: float
    #: The long run's own stated error.
    doubt: float


def random_design(seed: int) -> tuple[ModuleType, Any, dict[str, Any]]:
    """Up to four terms, with correlated covariates. Half the counts are rare enough to separate."""
    rng, family = np.random.default_rng(seed), FAMILIES[seed % len(FAMILIES)]
    while True:
        levels, chosen = rng.choice([2, 3, 4, 6, 10, 17]), rng.random(4) < 0.6
        chosen[3] &= chosen[0] & chosen[1]
        if 0 < (count := int(chosen @ [levels - 1, 1, 1, levels - 1])) < MOST_COEFFICIENTS:
            break
    p = max(count, int(levels)) + round(math.exp(rng.uniform(1, 4)))
    a, x = rng.permutation(p) % levels, rng.normal(size=p)
    z = rng.normal(rng.uniform(0, 2) * x)
    every = {"a": a.astype(str), "x": x, "z": z, "a:x": [a.astype(str), x]}
    terms = {name: every[name] for name, used in zip(every, chosen, strict=True) if used}
    effects = chosen[0] * rng.normal(size=levels)[a] + chosen[1] * rng.normal() * x
    eta = rng.normal(rng.choice([0, 0.3, 1]) * effects, rng.choice([0, 0.3, 1]))
    size, module = np.ceil(rng.lognormal(2.5, 0.8, p)), symgbic.build(family)
    base = rng.choice([-0.5, -3])
    match family:
        case "poisson":
            y = rng.poisson(size * np.exp(base + eta))
            groups = module.summarize(np.maximum(y, np.arange(p) == 0), exposure=size)
        case "binomial":
            y = rng.binomial(size.astype(int), special.expit(base + eta))
            groups = module.summarize(np.maximum(y, np.arange(p) == 0), trials=size)
        case "normal":
            groups = module.summarize(rng.normal(eta, size**-0.5), sigma=size**-0.5)
        case _:
            group = np.arange(p).repeat(rng.integers(1, 12, p))
            groups = module.summarize(rng.exponential(np.exp(eta[group])), group)
    return module, groups, terms


@contextmanager
def finer(module: ModuleType) -> Iterator[None]:
    """Other shifts, and half the step in τ."""
    with mock.patch.multiple(
        module, _SHIFT_SEED=1, _FEW_GRID=(0.3, 8.0), _MOST_WORK=1e9, _LAST_POWER=16
    ):
        yield


def trial(seed: int) -> Trial:
    module, groups, terms = random_design(seed)
    result = module.evidence(groups, terms=terms)
    (value, stated), (pilot,) = result.separate, result.full.pilots
    with finer(module):
        model = module.evidence(groups, terms=terms).full
        with np.errstate(all="ignore"):
            draws = _LONGER * len(result.full.sample.weights)
            truth = module.corrected(model.pilots, model.shares, model.value, draws)
    (p, d), separated = pilot.regression.matrix.shape, bool(pilot.unbounded.any())
    return Trial(groups.name, p, d, separated, abs(value - truth.value), stated, truth.error)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--designs", type=int, default=200)
    parser.add_argument("--first", type=int, default=0)
    options, trials = parser.parse_args(), []
    for seed in range(options.first, options.first + options.designs):
        trials.append(found := trial(seed))
        if found.error > min(found.stated, LIMITS[found.separated]):
            print(seed, found, flush=True)
    print(
        "| Separated | Designs | Largest error | Over the limit | Covered | Truth's median error |"
    )
    for separated, limit in enumerate(LIMITS):
        if own := [(x.error, x.stated, x.doubt) for x in trials if x.separated == separated]:
            errors, stated, doubt = np.transpose(own)
            cells = (
                len(own),
                f"{errors.max():.4f}",
                (errors > limit).sum(),
                (errors <= stated).sum(),
            )
            print("", bool(separated), *cells, f"{np.median(doubt):.4f}", "", sep=" | ")


if __name__ == "__main__":
    main()
