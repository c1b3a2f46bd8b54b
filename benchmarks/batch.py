"""Many small data sets in one call of `evidence_each`, beside a loop over `evidence`."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

import symgbic
from benchmarks.timing import milliseconds, print_table
from symgbic.engine.base import Array

CASES = ("bernoulli", "binomial", "poisson", "exponential", "normal", "normal, sigma unknown")
BOXES: dict[str, dict[str, tuple[float, float]]] = {
    "bernoulli": {"alpha": (0.5, 4), "beta": (5, 15)},
    "binomial": {"alpha": (0.5, 4), "beta": (5, 15)},
    "poisson": {"alpha": (1, 10), "beta": (0.1, 8)},
    "exponential": {"alpha": (1, 10), "beta": (1, 8)},
    "normal": {"alpha": (-5, 5), "beta": (0.2, 8)},
}
_SETS = 10_000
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


def _timed(work: Callable[[], Any], sets: int) -> tuple[float, Any]:
    start = time.process_time()
    result = work()
    return (time.process_time() - start) / sets, result


def _row(case: str, box: bool, groups: int, rows: int) -> list[str]:
    module = symgbic.build(case.split(",")[0])
    prior = module.Uniform(**BOXES[case]) if box else "half-cauchy"
    y, group, known = screen(case, _SETS, groups, rows, seed=7)
    batch, each = _timed(lambda: module.evidence_each(y, group, prior, **known), _SETS)
    more, ours = _timed(lambda: each.log_bf_pooled, _SETS)
    chosen = np.flatnonzero(~ours.mask)[:_LOOPED]
    loop, results = _timed(
        lambda: [module.evidence(module.summarize(y[j], group, **known), prior) for j in chosen],
        _LOOPED,
    )
    extra, theirs = _timed(lambda: [result.log_bf_pooled for result in results], _LOOPED)
    return [
        *(case, "uniform" if box else "default", f"{groups} × {rows}"),
        *map(milliseconds, (loop, batch)),
        *(f"{ratio:.1f}×" for ratio in (loop / batch, (loop + extra) / (batch + more))),
        f"{np.abs(ours[chosen] - theirs).max():.0e}",
    ]


def run() -> None:
    header = ["family", "hyperprior", "groups × rows", "loop, ms", "one call, ms", "ratio"]
    rows = (
        _row(case, box, *shape)
        for case in CASES
        for box in (False, True)[: 1 + (case in BOXES)]
        for shape in ((2, 12), (8, 6), (50, 4))
    )
    title = f"CPU time for each of {_SETS:,} data sets"
    print_table(title, [*header, "with log_bf_pooled", "log BFs differ"], rows)
