"""Remake the README's picture: python -m tools.picture"""

import csv
from pathlib import Path

from matplotlib.figure import Figure

import symgbic

ROOT = Path(__file__).resolve().parent.parent


def main() -> None:
    with (ROOT / "examples" / "horse_kicks.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    poisson = symgbic.build("poisson")
    groups = poisson.summarize([int(row["deaths"]) for row in rows], [row["corps"] for row in rows])
    posterior = poisson.posterior(groups)
    figure = Figure((8.6, 3.3), layout="constrained")
    left, right = figure.subplots(1, 2, gridspec_kw={"wspace": 0.08})
    symgbic.plots.estimates(posterior, left).set(xlabel="deaths a year", ylabel="corps")
    symgbic.plots.sensitivity(posterior, right)
    figure.savefig(ROOT / "docs" / "images" / "horse_kicks.png", dpi=100)


if __name__ == "__main__":
    main()
