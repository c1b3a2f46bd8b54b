"""Table 1 and Figure 1: p normal means of variance 1, against the model that all are 0."""

from pathlib import Path

import numpy as np

from benchmarks.timing import print_table
from symgbic.document.canvas import new_axes, save
from symgbic.engine.base import Array
from symgbic.engine.ebic.criterion import robust_costs

R = 2
REPLICATIONS = 10_000
CRITERIA = ("GBIC", "EBIC", "capped", "approximate EBIC*", "EBIC*")
#: The printed mean and standard deviation of 500 differences, for each criterion but the last.
PRINTED = {
    ("null", 2): ((0.383, 1.38), (-2.155, 1.42), (-2.117, 1.54), (-2.226, 1.45)),
    ("null", 15): ((-1.64, 1.65), (-16.47, 4.18), (-16.20, 4.58), (-17.00, 4.28)),
    ("spike", 5): ((180.56, 27.65), (187.08, 27.96), (194.33, 28.26), (190.22, 28.10)),
    ("spike", 15): ((157.6, 25.93), (175.64, 27.44), (183.05, 27.75), (178.42, 27.59)),
    ("spike", 200): ((56.63, 17.13), (-27.82, 31.05), (-17.28, 31.73), (-31.60, 31.24)),
    ("normal", 2): ((17.89, 9.17), (16.54, 8.64), (19.58, 9.89), (17.58, 9.18)),
    ("normal", 15): ((92.96, 20.31), (87.66, 19.65), (103.56, 22.28), (93.00, 20.77)),
    ("exponential", 2): ((7.839, 6.18), (7.350, 6.12), (8.911, 7.07), (7.826, 6.52)),
    ("exponential", 15): ((257.01, 33.54), (258.02, 33.41), (281.31, 34.93), (267.21, 34.10)),
}


def differences(means: str, p: int) -> Array:
    """Each criterion's 2 log Bayes factor in each replication. The true means are drawn once."""
    rng = np.random.default_rng([2007, p])
    truth = {
        "null": np.zeros(p),
        "spike": 10 * np.eye(p)[0],
        "normal": rng.normal(2, 1, p),
        "exponential": rng.exponential(2, p),
    }[means]
    z_squared = np.square(rng.normal(truth * np.sqrt(R), 1, (REPLICATIONS, p)))
    # Twice equation (46) of Chakrabarti and Ghosh, which the table uses for x < 1 too.
    x = z_squared.mean(1)
    gbic = p * (x - np.log(x) - 1) - np.log(p)
    plain, star, approximate = robust_costs(z_squared, np.array(R))
    # The table's "robust EBIC" behaves as EBIC with v capped at w ≈ 1.3: EBIC* less log(v/w).
    capped = robust_costs(np.minimum(z_squared, 1.3 * (1 + R)), np.array(R))[0]
    costs = plain, capped, approximate, star
    return np.array([gbic, *((z_squared - cost).sum(1) for cost in costs)])


def run(folder: Path) -> None:
    reruns = {cell: differences(*cell) for cell in PRINTED}
    rows = [
        [*cell]
        + [
            f"{mean:.2f} ({sd:.2f}) / {rerun.mean():.2f} ({rerun.std(ddof=1):.2f})"
            for (mean, sd), rerun in zip(printed, reruns[cell][:-1], strict=True)
        ]
        + [f"{reruns[cell][-1].mean():.2f} ({reruns[cell][-1].std(ddof=1):.2f})"]
        for cell, printed in PRINTED.items()
    ]
    print_table("Table 1: mean (s.d.), printed / rerun", ["means", "p", *CRITERIA], rows)
    print(
        "\nThe normal and exponential rows rest on a draw of the means that was not published."
        "\nThe printed robust EBIC is under 'capped'. The exact EBIC* was not printed."
    )
    axes, drawn = new_axes(), reruns["exponential", 15]
    bins = np.histogram_bin_edges(drawn, 40).tolist()
    for name, values in zip(CRITERIA, drawn, strict=True):
        axes.hist(values, bins, density=True, histtype="step", label=name)
    axes.set(xlabel="2 log Bayes factor against the null", ylabel="density")
    axes.set_title("15 group means from an exponential with mean 2, and r = 2")
    axes.legend(frameon=False)
    save(axes, folder / "ebic-group-means.png")
