"""One model with terms, from raw arrays to its evidence, beside a glmmTMB fit and dynesty.

All times are processor times. The terms are a factor of four levels and two covariates.
"""

import importlib.util
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import special

import symgbic
from benchmarks.timing import milliseconds, print_table, rscript
from symgbic.engine.base import Array

#: Each family's keyword for the size, and the same model in glmmTMB.
_FAMILIES = {
    "poisson": ("exposure", "y ~ factor(a) + x + z + offset(log(size)), rows, nbinom2"),
    "binomial": ("trials", "cbind(y, size - y) ~ factor(a) + x + z, rows, betabinomial"),
}
_ROUNDS = 3
#: Prints the best time of the fit alone, with R started and the data loaded.
_RIVAL = """
suppressMessages(library(glmmTMB))
rows <- read.table(file("stdin"), col.names = c("y", "size", "a", "x", "z"))
cat(min(replicate(%d, sum(system.time(glmmTMB(%s), gcFirst = FALSE)[1:2]))))
"""


@dataclass(frozen=True)
class Study:
    family: str
    y: Array
    size: Array
    a: Array
    x: Array
    z: Array


def study(family: str, groups: int) -> Study:
    rng = np.random.default_rng(0)
    a, (x, z) = np.arange(groups) % 4, rng.normal(size=(2, groups))
    size, eta = rng.integers(10, 100, groups), rng.normal(-1.5 + 0.2 * a + 0.3 * x, 0.4)
    poisson = family == "poisson"
    y = rng.poisson(size * np.exp(eta)) if poisson else rng.binomial(size, special.expit(eta))
    return Study(family, y, size, a, x, z)


def ours(module: Any, data: Study) -> tuple[float, float]:
    groups = module.summarize(data.y, **{_FAMILIES[data.family][0]: data.size})
    terms = {"a": data.a.astype(str), "x": data.x, "z": data.z}
    return module.evidence(groups, terms=terms).separate


def _best(runner: Callable[[], tuple[float, float]], rounds: int) -> tuple[float, float, float]:
    """The least time, the log evidence and its error."""
    times = []
    for _ in range(rounds):
        start, found = time.process_time(), runner()
        times.append(time.process_time() - start)
    return min(times), *found


def _nested_sampling(data: Study) -> tuple[float, float]:
    """Of the same Poisson model, with each group's rate integrated out by hand."""
    import dynesty

    y, shares = data.y, data.size / data.size.sum()
    levels = np.linalg.svd(np.eye(4) - 1 / 4)[0][data.a, :3] * np.sqrt(4 / 3)
    matrix = np.column_stack([levels, data.x, data.z])
    matrix -= shares @ matrix
    matrix[:, 3:] /= np.sqrt(shares @ matrix[:, 3:] ** 2)
    constant = -special.gammaln(y + 1).sum()

    def from_cube(u: Array) -> Array:
        """τ, the expected total, the coefficients, and the factor's χ, which they have used."""
        tau, chi = 0.5 * np.tan(np.pi * u[0] / 2), special.ndtri((1 + u[7]) / 2)
        unit = np.append(special.ndtri(u[2:5]) / chi, np.tan(np.pi * (u[5:7] - 0.5)))
        return np.hstack([tau, -y.sum() * np.log(u[1]), np.hypot(tau, 0.5) * unit, chi])

    def log_likelihood(point: Array) -> float:
        shape, eta = point[0] ** -2, matrix @ point[2:7]
        mean = shares * np.exp(eta - eta.max())
        odds = mean * (point[1] / mean.sum() / shape)
        total = (special.gammaln(y + shape) + special.xlogy(y, odds)).sum()
        return total - (y + shape) @ np.log1p(odds) - len(y) * special.gammaln(shape) + constant

    sampler = dynesty.NestedSampler(log_likelihood, from_cube, 8, rstate=np.random.default_rng(0))
    sampler.run_nested(print_progress=False)
    return sampler.results.logz[-1], sampler.results.logzerr[-1]


def _glmmtmb_rows() -> Iterator[list[str]]:
    for family, (_, call) in _FAMILIES.items():
        for groups, aim in (300, 1), (10_000, 0.5):
            data = study(family, groups)
            seconds, _, error = _best(partial(ours, symgbic.build(family), data), _ROUNDS)
            rows = zip(data.y, data.size, data.a, data.x, data.z, strict=True)
            text = "".join(" ".join(map(str, row)) + "\n" for row in rows)
            answer = rscript(_RIVAL % (_ROUNDS, call), text)
            answer.check_returncode()
            times = map(milliseconds, (seconds, theirs := float(answer.stdout)))
            yield [family, f"{groups:,}", f"{error:.0e}", *times, f"{seconds / theirs:.2f} ({aim})"]


def _dynesty_rows() -> Iterator[list[str]]:
    data = study("poisson", 300)
    seconds, value, _ = _best(partial(ours, symgbic.build("poisson"), data), _ROUNDS)
    theirs, rival, error = _best(partial(_nested_sampling, data), 1)
    times = map(milliseconds, (seconds, theirs))
    yield ["300", *times, f"{theirs / seconds:,.0f} (100)", f"{rival - value:+.2f} ± {error:.2f}"]


def run() -> None:
    if shutil.which("Rscript") is None or rscript("library(glmmTMB)").returncode:
        print("\nThe table against glmmTMB is skipped: it needs Rscript on PATH, with glmmTMB.")
    else:
        header = ["family", "groups", "our error", "ours, ms", "glmmTMB, ms", "ratio (aim)"]
        print_table("One model's evidence against one glmmTMB fit", header, _glmmtmb_rows())
    if importlib.util.find_spec("dynesty") is None:
        print("\nThe table against dynesty needs it, and the `benchmark` extra installs it.")
    else:
        header = ["groups", "ours, ms", "dynesty, ms", "times faster (aim)", "dynesty less ours"]
        print_table("One Poisson model's evidence against dynesty", header, _dynesty_rows())
