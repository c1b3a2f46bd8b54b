"""The simulations of Bayarri et al. (2007), *Extensions and generalizations of BIC*."""

from pathlib import Path

from reproduce.ebic import group_means, regression


def run(folder: Path) -> None:
    group_means.run(folder)
    regression.run(folder)
