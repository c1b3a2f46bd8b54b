"""Selecting regressors: against a loop over statsmodels fits, and on large tables."""

import csv
import itertools
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import statsmodels.api as sm

import symgbic
from benchmarks.timing import print_table
from benchmarks.workloads import Array

_USCRIME = Path(__file__).parents[2] / "shared" / "data" / "uscrime.csv"


def run() -> None:
    if _USCRIME.exists():
        with _USCRIME.open(encoding="utf-8") as file:
            names, *rows = csv.reader(file)
        title, data = "uscrime", dict(zip(names, np.array(rows, float).T, strict=True))
    else:
        title, data = "a simulated table of uscrime's shape", _table(47, 15, "linear")
    header = ("criterion", "CPU s", "statsmodels .bic loop, s", "share", "Gibbs, largest miss")
    print_table(f"All 32,768 subsets of {title}, against 5 s and a tenth", header, _small(data))
    titles = ("model", "rows", "columns", "search", "fits", "CPU s", "peak MB", "true model")
    print_table("Large tables, of which five columns matter", titles, _large())


def _timed(runner: Callable[[], Any]) -> tuple[float, Any]:
    start = time.process_time()
    result = runner()
    return time.process_time() - start, result


def _loop(data: dict[str, Array]) -> float:
    x = np.column_stack([np.ones(len(data["y"])), *(v for name, v in data.items() if name != "y")])
    subsets = itertools.product([True], *[[False, True]] * (x.shape[1] - 1))
    return float(min(sm.OLS(data["y"], x[:, list(flags)]).fit().bic for flags in subsets))


def _small(data: dict[str, Array]) -> Iterator[tuple[object, ...]]:
    for criterion in "ebic", "ebic-star", "bic":
        choose = partial(symgbic.select, data, "y", criterion=criterion)
        # They take turns, so that load falls on both.
        before, exact = _timed(choose)
        rival, _ = _timed(partial(_loop, data))
        seconds = (before + _timed(choose)[0]) / 2
        sampled = choose(search="gibbs").inclusion
        miss = max(abs(sampled[name] - chance) for name, chance in exact.inclusion.items())
        yield criterion, f"{seconds:.2f}", f"{rival:.2f}", f"{seconds / rival:.1%}", f"{miss:.3f}"


def _table(rows: int, columns: int, model: str) -> dict[str, Array]:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(columns, rows)) + 0.5 * rng.normal(size=rows)
    mean = x[:5].sum(0) / 4
    y = mean + rng.normal(size=rows) if model == "linear" else mean > rng.logistic(size=rows)
    return {"y": y} | {f"x{j}": column for j, column in enumerate(x)}


def _large() -> Iterator[tuple[object, ...]]:
    for model, rows, columns in (
        ("linear", 100_000, 15),
        ("linear", 200, 40),
        ("linear", 100_000, 40),
        ("logistic", 100_000, 40),
    ):
        data = _table(rows, columns, model)
        tracemalloc.start()
        seconds, result = _timed(partial(symgbic.select, data, "y"))
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        found = "first" if result.best.terms == list(data)[1:6] else "not first"
        figures = f"{result.fitted:,}", f"{seconds:.1f}", f"{peak:.0f}"
        yield model, f"{rows:,}", columns, result.search, *figures, found
