"""Raw arrays to the exact evidence, beside a hand-written Laplace approximation."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import symgbic
from benchmarks.rivals import default_laplace, numpy_laplace
from benchmarks.timing import milliseconds, print_table, race
from benchmarks.workloads import TRUTHS, Workload, workload

Timed = tuple[float, Any]
COLUMNS = ("ours, ms", "rival, ms", "ratio", "target", "our error estimate", "rival's error")
SEED = 2027


def exact(data: Workload, default: bool = False) -> Any:
    module = symgbic.build(data.family)
    return partial(_exact, module, data, default)


def _exact(module: Any, data: Workload, default: bool) -> Any:
    prior = "half-cauchy" if default else module.Uniform(alpha=data.box.alpha, beta=data.box.beta)
    return module.evidence(module.summarize(data.y, data.group), prior)


def compared(labels: Sequence[object], ours: Timed, theirs: Timed, target: float) -> list[object]:
    """A row under `COLUMNS`, from each side's time and result."""
    (seconds, result), (their_seconds, value) = ours, theirs
    ratio = their_seconds / seconds
    return [
        *labels,
        milliseconds(seconds),
        milliseconds(their_seconds),
        f"{ratio:,.{1 if ratio < 100 else 0}f}×",
        f"{target:,}× {'met' if ratio >= target else 'MISSED'}",
        f"{result.exact_error:.0e}",
        f"{abs(value - result.exact):.0e}",
    ]


def _default_rows() -> Iterator[list[object]]:
    sizes = (2, 8, 20, 300, 10_000, 1_000_000)
    for groups, family, null in itertools.product(sizes, TRUTHS, (False, True)):
        data = workload(family, groups, equal_sizes=False, null=null, seed=SEED)
        times = race(exact(data, default=True), partial(default_laplace, data))
        labels = family, f"{groups:,}", "no" if null else "yes"
        yield compared(labels, *times, 2 if groups < 10_000 else 4)


def _box_rows() -> Iterator[list[object]]:
    sizes = (50, 300, 1000, 10_000, 1_000_000)
    for groups, family, equal in itertools.product(sizes, TRUTHS, (True, False)):
        data = workload(family, groups, equal, seed=SEED)
        times = race(exact(data), partial(numpy_laplace, data))
        yield compared((family, f"{groups:,}", "equal" if equal else "unequal"), *times, 2)


def run() -> None:
    title = "Exact evidence against NumPy, L-BFGS-B and a finite-difference Laplace"
    print_table(title, ("family", "groups", "groups differ", *COLUMNS), _default_rows())
    print_table("The same on a uniform box", ("family", "groups", "sizes", *COLUMNS), _box_rows())
