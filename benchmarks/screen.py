"""Screening binary variables: its speed, and how its probabilities compare with frequencies."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.timing import milliseconds, print_table, race
from benchmarks.workloads import Array
from symgbic.selection.screening.counts import Counts
from symgbic.selection.screening.posterior import screen_counts

_EDGES = (0.0, 0.2, 0.5, 0.9, 1.0)


def run() -> None:
    header = ("variables", "rows", "ms", "share of 5 s", "error estimate")
    print_table("Screening from counts, against 5 s at 1,000 variables", header, _timings())
    bins = [f"{low} to {high}" for low, high in itertools.pairwise(_EDGES)]
    title = "Mean probability / share that differ, among 20,000 variables"
    print_table(title, ("prior", "rows", *bins), _calibration())


def _study(p: int, rows: int, prior: float) -> tuple[Counts, Array]:
    """Uniform probabilities, and two fifths of the rows under the first treatment."""
    rng, sizes = np.random.default_rng(p), np.array([2, 3]) * rows // 5
    rates, differs = rng.random((2, p)), rng.random(p) < prior
    ones = rng.binomial(sizes[:, None], np.where(differs, rates, rates[0]))
    return Counts(tuple(map(str, range(p))), ("a", "b"), sizes, ones), differs


def _timings() -> Iterator[tuple[object, ...]]:
    for p, rows in itertools.product((1000, 20_000), (100, 100_000)):
        ((seconds, result),) = race(partial(screen_counts, _study(p, rows, 0.2)[0], 0.5))
        error = max(variable.error for variable in result.variables)
        yield f"{p:,}", f"{rows:,}", milliseconds(seconds), f"{seconds / 5:.0%}", f"{error:.0e}"


def _calibration() -> Iterator[tuple[object, ...]]:
    for prior, rows in itertools.product((0.5, 0.1), (20, 100, 1000)):
        counts, differs = _study(20_000, rows, prior)
        found = np.array(list(screen_counts(counts, prior).probabilities.values()))
        bins = [(found > low) & (found <= high) for low, high in itertools.pairwise(_EDGES)]
        cells = (
            f"{found[b].mean():.2f} / {differs[b].mean():.2f}" if b.any() else "" for b in bins
        )
        yield prior, rows, *cells
