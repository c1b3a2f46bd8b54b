"""Each group's estimate and interval, from raw arrays, for 100,000 groups."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import symgbic
from benchmarks.timing import milliseconds, print_table, race
from benchmarks.workloads import TRUTHS, Workload, workload


def run() -> None:
    header = ("family", "groups differ", "ms", "share of target")
    print_table("Estimates for 100,000 groups, against 5 s", header, _rows())


def _estimates(data: Workload) -> Any:
    module = symgbic.build(data.family)
    return module.posterior(module.summarize(data.y, data.group)).groups


def _rows() -> Iterator[tuple[object, ...]]:
    for family, null in itertools.product(TRUTHS, (False, True)):
        ((seconds, _),) = race(partial(_estimates, workload(family, 100_000, False, null)))
        yield family, "no" if null else "yes", milliseconds(seconds), f"{seconds / 5:.0%}"
