"""GBIC from ten million rows, beside the least that NumPy and pandas need to sum them."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import symgbic
from benchmarks.timing import milliseconds, print_table, race
from benchmarks.workloads import Array, FamilyName, draw

ROWS = 10_000_000
OUTCOMES: tuple[tuple[FamilyName, type], ...] = (
    ("bernoulli", int),
    ("bernoulli", bool),
    ("poisson", int),
    ("poisson", float),
    ("exponential", float),
)
#: From an array of Python strings to each kind of column.
COLUMNS: dict[str, Callable[[Array], Any]] = {
    "NumPy object": np.asarray,
    "NumPy str": lambda text: text.astype(str),
    "NumPy StringDType": lambda text: text.astype(np.dtypes.StringDType()),
    "list": list,
    "pandas object": partial(pd.Series, dtype=object),
    "pandas string": partial(pd.Series, dtype="string[pyarrow]"),
    "pandas categorical": partial(pd.Series, dtype="category"),
    "Polars": lambda text: pl.Series(text.tolist()),
    "Arrow": pa.array,
}


def _gbic(module: Any, y: Array, group: Any) -> Any:
    return module.gbic(module.summarize(y, group))


def _bincounts(y: Array, group: Array) -> Any:
    return np.bincount(group, y), np.bincount(group)


def _groupby(y: Any, group: Any) -> Any:
    return y.groupby(group).agg(["sum", "count"])


def _times(ours: Callable[[], Any], theirs: Callable[[], Any]) -> list[str]:
    (mine, _), (rival, _) = race(ours, theirs)
    return [milliseconds(mine), milliseconds(rival), f"{mine / rival:.2f}"]


def integer_labels(rows: int = ROWS) -> Iterator[list[str]]:
    for (family, kind), groups, order in itertools.product(
        OUTCOMES, (100, 10_000, 1_000_000), ("sorted", "shuffled")
    ):
        rng, module = np.random.default_rng(0), symgbic.build(family)
        group = rng.integers(groups, size=rows)
        if order == "sorted":
            group = np.repeat(np.arange(groups), np.bincount(group, minlength=groups))
        y: Array = draw(rng, family, group, groups).astype(kind)
        times = _times(partial(_gbic, module, y, group), partial(_bincounts, y, group))
        yield [family, kind.__name__, f"{groups:,}", order, *times]


def text_labels(rows: int = ROWS) -> Iterator[list[str]]:
    rng, module = np.random.default_rng(0), symgbic.build("poisson")
    for groups in (1000, rows // 100):
        group = rng.integers(groups, size=rows)
        y = draw(rng, "poisson", group, groups)
        text = np.array([f"site {i}" for i in range(groups)], object)[group]
        for name, make in COLUMNS.items():
            column = make(text)
            # pandas cannot group by these two, and is not charged for converting them.
            theirs = COLUMNS["pandas string"](text) if name in ("Polars", "Arrow") else column
            rival = partial(_groupby, pd.Series(y), theirs)
            yield [name, f"{groups:,}", *_times(partial(_gbic, module, y, column), rival)]


def run() -> None:
    times = ["ours, ms", "rival, ms", "our time / rival's"]
    title = f"GBIC from {ROWS:,} rows with"
    print_table(
        f"{title} integer labels, against two np.bincount passes",
        ["family", "y", "groups", "labels", *times],
        integer_labels(),
    )
    print_table(
        f"{title} text labels, against pandas' groupby sum and count",
        ["column", "groups", *times],
        text_labels(),
    )
