"""Raw arrays to the exact evidence under the default hyperprior, beside SciPy's dblquad."""

import itertools
from collections.abc import Iterator
from functools import partial

from benchmarks.laplace import COLUMNS, SEED, compared, exact
from benchmarks.rivals import numpy_dblquad
from benchmarks.timing import once, print_table, race
from benchmarks.workloads import TRUTHS, workload

_TARGETS = {50: 20, 10_000: 200}


def _rows() -> Iterator[list[object]]:
    for family, groups, null in itertools.product(TRUTHS, _TARGETS, (False, True)):
        data = workload(family, groups, equal_sizes=False, null=null, seed=SEED)
        ours, theirs = *race(exact(data, default=True)), once(partial(numpy_dblquad, data))
        labels = family, f"{groups:,}", "no" if null else "yes"
        yield compared(labels, ours, theirs, _TARGETS[groups])


def run() -> None:
    title = "The default hyperprior against dblquad around the mode"
    print_table(title, ("family", "groups", "groups differ", *COLUMNS), _rows())
