"""Figures 2 to 4: choosing among all subsets of 8 regressors, of which 3 matter.

As in the source there is no intercept. The log variance is common to the models.
"""

import itertools
from pathlib import Path

import numpy as np

from benchmarks.timing import print_table
from symgbic.document.canvas import new_axes, save
from symgbic.engine.base import Array
from symgbic.engine.ebic.criterion import effective_sizes, robust_costs, whiten

BETA = np.array([3, 1.5, 0, 0, 2, 0, 0, 0])
SUBSETS = np.array(list(itertools.product([False, True], repeat=len(BETA))))
#: σ, ρ and n. The source does not give its own.
SETTINGS = list(itertools.product((1, 3), (0, 0.5), (20, 60, 200)))
REPLICATIONS = 500
CRITERIA = ("BIC", "EBIC", "EBIC*")
MEASURES = {
    "true-model": "True model chosen (%)",
    "zeros-found": "Zero coefficients left out, of 5",
    "effects-missed": "Non-zero coefficients left out, of 3",
}


def simulate(sigma: float, rho: float, n: int, replications: int) -> tuple[Array, Array]:
    rng = np.random.default_rng([2007, n])
    x = np.sqrt(1 - rho) * rng.normal(size=(replications, n, len(BETA)))
    x += np.sqrt(rho) * rng.normal(size=(replications, n, 1))
    return x, x @ BETA + sigma * rng.normal(size=(replications, n))


def criteria(x: Array, y: Array) -> Array:
    """BIC, EBIC and EBIC* in each replication, less what all subsets share. Larger is better."""
    _, n, k = x.shape
    gram = x.mT @ x
    estimate = np.linalg.solve(gram, x.mT @ y[..., None])
    variance = np.square(y - (x @ estimate)[..., 0]).mean(1)
    to_z, directions = whiten(gram / variance[:, None, None])
    sizes = effective_sizes(np.square(x @ directions))
    plain, star, _ = robust_costs(np.square(to_z @ estimate)[..., 0], sizes)
    fit = -n * np.log(variance)
    return np.array([fit - k * np.log(n), fit - plain.sum(1), fit - star.sum(1)])


def measures(x: Array, y: Array) -> Array:
    chosen = SUBSETS[np.argmax([criteria(x[..., subset], y) for subset in SUBSETS], axis=0)]
    real = BETA != 0
    counts = 100 * (chosen == real).all(2), (~chosen & ~real).sum(2), (~chosen & real).sum(2)
    return np.mean(counts, axis=2)


def run(folder: Path) -> None:
    results = np.array([measures(*simulate(*setting, REPLICATIONS)) for setting in SETTINGS])
    rows = [
        [*setting]
        + [
            " / ".join(f"{value:.{digits}f}" for value in values)
            for values, digits in zip(result, (0, 2, 2), strict=True)
        ]
        for setting, result in zip(SETTINGS, results, strict=True)
    ]
    print_table(
        f"Regression: {' / '.join(CRITERIA)}", ["sigma", "rho", "n", *MEASURES.values()], rows
    )
    places = np.arange(12) + np.arange(12) // 3 * 0.6
    for j, (name, title) in enumerate(MEASURES.items()):
        axes = new_axes()
        for k, criterion in enumerate(CRITERIA):
            axes.bar(places + 0.27 * (k - 1), results[:, j, k], 0.27, label=criterion)
        labels = [f"{n}\nσ = {s}, ρ = {rho}" if n == 60 else str(n) for s, rho, n in SETTINGS]
        axes.set_xticks(places, labels)
        axes.set(xlabel="n", ylabel=title)
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
        save(axes, folder / f"ebic-{name}.png")
