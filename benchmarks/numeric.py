"""The exact evidence for families whose normaliser has no closed form."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import symgbic
from benchmarks.timing import milliseconds, print_table, race
from benchmarks.workloads import Array

#: Rows for each family, given each row's group effect, which is near 1.
_DRAWS: dict[str, Callable[[np.random.Generator, Array], Array]] = {
    "zero_truncated_poisson": lambda rng, effect: 1 + rng.poisson(2 * effect),
    "log_series": lambda rng, effect: rng.logseries(1 / (1 + effect / 2)),
    "borel": lambda rng, effect: rng.geometric(1 / (1 + effect)),
    "continuous_bernoulli": lambda rng, effect: rng.beta(effect, 1.0),
    "hyperbolic_secant": lambda rng, effect: rng.normal(np.log(effect)),
    "inverse_gaussian": lambda rng, effect: rng.wald(effect, 5.0),
    "gamma": lambda rng, effect: rng.gamma(3 * effect),
}
_TARGETS = {50: 0.2, 100_000: 2.0}


def run() -> None:
    header = ("family", "parameters", "groups", "ms", "share of target", "error estimate")
    print_table("No closed form, against 0.2 s at 50 groups and 2 s at 100,000", header, _rows())


def _rows() -> Iterator[tuple[object, ...]]:
    for (name, draw), (p, target) in itertools.product(_DRAWS.items(), _TARGETS.items()):
        rng, module = np.random.default_rng(p), symgbic.build(name)
        group = np.repeat(np.arange(p), rng.integers(10, 30, p))
        groups = module.summarize(draw(rng, rng.lognormal(0, 0.3, p)[group]), group)
        ((seconds, result),) = race(partial(module.evidence, groups))
        share, error = f"{seconds / target:.0%}", f"{result.exact_error:.0e}"
        yield name, module.MODEL.k, f"{p:,}", milliseconds(seconds), share, error
