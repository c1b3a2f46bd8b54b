"""Raw arrays to the exact evidence, beside nested sampling of the collapsed model."""

import importlib.util
import itertools
from collections.abc import Iterator
from functools import partial

from benchmarks.laplace import COLUMNS, SEED, compared, exact
from benchmarks.rivals import nested_sampling
from benchmarks.timing import once, print_table, race
from benchmarks.workloads import TRUTHS, workload


def _rows() -> Iterator[list[object]]:
    for family, groups, default in itertools.product(TRUTHS, (50, 10_000), (False, True)):
        data = workload(family, groups, equal_sizes=False, seed=SEED)
        ours, theirs = *race(exact(data, default)), once(partial(nested_sampling, data, default))
        yield compared((family, f"{groups:,}", "default" if default else "box"), ours, theirs, 1000)


def run() -> None:
    if importlib.util.find_spec("dynesty") is None:
        print("\nThe sampler's table needs dynesty, which the `benchmark` extra installs.")
        return
    print_table(
        "Exact evidence against dynesty", ("family", "groups", "hyperprior", *COLUMNS), _rows()
    )
