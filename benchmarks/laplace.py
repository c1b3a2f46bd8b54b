"""Raw arrays to the exact evidence, beside a hand-written Laplace approximation."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import symgbic
from benchmarks.rivals import numpy_laplace
from benchmarks.timing import milliseconds, print_table, race
from benchmarks.workloads import Workload, workload


def exact(data: Workload, default: bool = False) -> Any:
    module = symgbic.build(data.family)
    return partial(_exact, module, data, default)


def _exact(module: Any, data: Workload, default: bool) -> Any:
    prior = "shrinkage" if default else module.Uniform(alpha=data.box.alpha, beta=data.box.beta)
    return module.evidence(module.summarize(data.y, data.group), prior)


def _rows() -> Iterator[list[str]]:
    for family, groups, equal in itertools.product(
        ("bernoulli", "poisson", "exponential"), (50, 1000, 10_000, 1_000_000), (True, False)
    ):
        data = workload(family, groups, equal)
        (ours, result), (theirs, value) = race(exact(data), partial(numpy_laplace, data))
        yield [
            family,
            f"{groups:,}",
            "equal" if equal else "unequal",
            milliseconds(ours),
            milliseconds(theirs),
            f"{theirs / ours:.1f}×",
            f"{result.exact_error:.0e}",
            f"{abs(value - result.exact):.0e}",
        ]


def run() -> None:
    header = ["family", "groups", "sizes", "ours, ms", "rival, ms", "ratio"]
    title = "Exact evidence against NumPy, L-BFGS-B and a finite-difference Laplace"
    print_table(title, [*header, "our error estimate", "rival's error"], _rows())
