"""Many small data sets in one call of `evidence_each`, beside a loop over `evidence`."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

import symgbic
from benchmarks.timing import milliseconds, print_table
from symgbic.runtime.base import Array

CASES = ("bernoulli", "binomial", "poisson", "exponential", "normal", "normal, sigma unknown")
BOXES = {
    "bernoulli": "uniform on 0.5 < alpha < 4, 5 < beta < 15",
    "binomial": "uniform on 0.5 < alpha < 4, 5 < beta < 15",
    "poisson": "uniform on 1 < alpha < 10, 0.1 < beta < 8",
    "exponential": "uniform on 1 < alpha < 10, 1 < beta < 8",
    "normal": "uniform on -5 < alpha < 5, 0.2 < beta < 8",
}
#: The loop is timed on this many of the sets.
_LOOPED = 150


def screen(
    case: str, sets: int, groups: int, rows: int, seed: int
) -> tuple[Array, Array, dict[str, Any]]:
    """y, the labels and the known quantities. The groups differ in three sets of ten."""
    random, group = np.random.default_rng(seed), np.repeat(np.arange(groups), rows)
    spread = random.uniform(0.2, 1, (sets, 1)) * (random.random((sets, 1)) < 0.3)
    effect = (spread * random.normal(size=(sets, groups)))[:, group]
    level = random.normal(size=(sets, 1))
    chance = 1 / (1 + np.exp(0.5 - 0.7 * level - effect))
    match case:
        case "bernoulli":
            return random.binomial(1, chance), group, {}
        case "binomial":
            trials = random.integers(5, 30, len(group))
            return random.binomial(trials, chance), group, {"trials": trials}
        case "poisson":
            exposure = random.uniform(0.5, 2, len(group))
            y = random.poisson(exposure * np.exp(2 + 1.5 * level + effect))
            return y, group, {"exposure": exposure}
        case "exponential":
            return random.exponential(np.exp(level + effect)), group, {}
    return random.normal(level + effect), group, {"sigma": 1.0} if case == "normal" else {}


def _row(case: str, hyperprior: str, groups: int, rows: int, sets: int, seed: int) -> list[str]:
    module = symgbic.build(case.split(",")[0])
    y, group, known = screen(case, sets, groups, rows, seed)
    start = time.process_time()
    each = module.evidence_each(y, group, hyperprior, **known)
    ours = each.log_bf_pooled
    batch = (time.process_time() - start) / sets
    chosen = np.flatnonzero(~ours.mask)[:_LOOPED]
    start = time.process_time()
    theirs = [
        module.evidence(module.summarize(y[j], group, **known), hyperprior).log_bf_pooled
        for j in chosen
    ]
    loop = (time.process_time() - start) / len(chosen)
    gap = np.abs(ours[chosen] - theirs).max()
    shape = [case, hyperprior.split()[0], f"{groups} × {rows}"]
    return [*shape, milliseconds(loop), milliseconds(batch), f"{loop / batch:.1f}×", f"{gap:.0e}"]


def _rows() -> Iterator[list[str]]:
    for case in CASES:
        for hyperprior in ("shrinkage", *[BOXES[name] for name in BOXES if name == case]):
            for groups, rows in ((2, 12), (8, 6), (50, 4)):
                yield _row(case, hyperprior, groups, rows, 10_000, 7)


def run() -> None:
    header = ["family", "hyperprior", "groups × rows", "loop, ms", "one call, ms", "ratio", "gap"]
    print_table("CPU time a set for log_bf_pooled of 10,000 sets", header, _rows())
