"""The speed of screening binary variables."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.timing import milliseconds, print_table, race
from symgbic.selection.screening.counts import Counts
from symgbic.selection.screening.posterior import screen_counts


def run() -> None:
    header = ("variables", "rows", "ms", "share of 5 s", "error estimate")
    print_table("Screening from counts, against 5 s at 1,000 variables", header, _timings())


def _study(p: int, rows: int, share: float) -> Counts:
    """Uniform probabilities, and two fifths of the rows under the first treatment."""
    rng, sizes = np.random.default_rng(p), np.array([2, 3]) * rows // 5
    rates, differs = rng.random((2, p)), rng.random(p) < share
    ones = rng.binomial(sizes[:, None], np.where(differs, rates, rates[0]))
    return Counts(tuple(map(str, range(p))), ("a", "b"), sizes, ones)


def _timings() -> Iterator[tuple[object, ...]]:
    for p, rows in itertools.product((1000, 20_000), (100, 100_000)):
        ((seconds, result),) = race(partial(screen_counts, _study(p, rows, 0.2)))
        error = max(variable.error for variable in result.variables)
        yield f"{p:,}", f"{rows:,}", milliseconds(seconds), f"{seconds / 5:.0%}", f"{error:.0e}"
