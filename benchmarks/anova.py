"""One-way normal data, from raw arrays to the JZS Bayes factor, beside R's anovaBF."""

import shutil
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import symgbic
from benchmarks.timing import milliseconds, print_table, race, rscript
from symgbic.engine.base import Array

#: Prints the best time of anovaBF alone, with R started and the data loaded, and its answer.
_RIVAL = """
suppressMessages(library(BayesFactor))
rows <- read.table(file("stdin"), col.names = c("y", "group"))
rows$group <- factor(rows$group)
best <- Inf; began <- Sys.time(); rounds <- 0
while (rounds < 3 || difftime(Sys.time(), began, units = "secs") < 0.6) {
    start <- Sys.time()
    result <- anovaBF(y ~ group, rows, rscaleFixed = 0.5, progress = FALSE)
    best <- min(best, as.numeric(difftime(Sys.time(), start, units = "secs")))
    rounds <- rounds + 1
}
cat(sprintf("%.17g", c(best, result@bayesFactor$bf)))
"""


def _ours(module: Any, y: Array, group: Array, hyperprior: str) -> float:
    return module.evidence(module.summarize(y, group), hyperprior).log_bf_pooled


def _rows() -> Iterator[list[str]]:
    module, random = symgbic.build("normal"), np.random.default_rng(0)
    for groups, rows in ((3, 60), (6, 30), (20, 400), (85, 900), (10, 100_000)):
        group = random.permutation(np.append(np.arange(groups), random.integers(groups, size=rows)))
        y = random.normal(0, 0.4, groups)[group] + random.normal(10, 1, len(group))
        (ours, value), (default, _) = race(
            *(partial(_ours, module, y, group, name) for name in ("jzs", "half-cauchy"))
        )
        answer = rscript(_RIVAL, "".join(f"{a:.17g} {b}\n" for a, b in zip(y, group, strict=True)))
        answer.check_returncode()
        theirs, rival = map(float, answer.stdout.split())
        times = map(milliseconds, (default, ours, theirs))
        gap = f"{abs(value - rival):.0e}"
        yield [f"{groups:,}", f"{len(y):,}", *times, f"{theirs / ours:.1f}×", gap]


def run() -> None:
    if shutil.which("Rscript") is None or rscript("library(BayesFactor)").returncode:
        print("\nanova is skipped: it needs R and its package BayesFactor (r-cran-bayesfactor).")
        return
    header = ["groups", "rows", "default, ms", "jzs, ms", "anovaBF, ms", "ratio", "log BFs differ"]
    print_table("The JZS Bayes factor against anovaBF", header, _rows())
