"""How often the default hyperprior's intervals cover the truth.

python -m tools.coverage [COUNT]

The centre is fixed, and τ and the groups are drawn from the prior. Each figure has its Monte Carlo
standard error over the data sets.
"""

import sys

import numpy as np

import symgbic
from symgbic.engine.base import Array

GROUPS, NEW_GROUPS = 8, 200
#: The overall mean, and each group's size in trials, exposure or observations.
DESIGNS = {"binomial": (0.3, 40), "poisson": (2.0, 5), "normal": (10.0, 10)}
#: For 90% intervals, and for the overall mean's 95% interval.
ALLOWED, LEAST_FOR_MEAN = (0.88, 0.92), 0.89


def simulate(family: str, rng: np.random.Generator) -> tuple[Array, object]:
    """The means of the groups and of some new ones, and the summary of the groups' data."""
    module, (centre, size) = symgbic.build(family), DESIGNS[family]
    tau, count = 0.5 * abs(rng.standard_cauchy()), GROUPS + NEW_GROUPS
    if family == "normal":
        means, group = rng.normal(centre, tau, count), np.arange(GROUPS).repeat(size)
        return means, module.summarize(rng.normal(means[group]), group, sigma=1)
    if family == "poisson":
        means = rng.gamma(tau**-2, centre * tau**2, count)
        return means, module.summarize(rng.poisson(size * means[:GROUPS]), exposure=size)
    means = rng.beta(tau**-2 / (1 - centre), tau**-2 / centre, count)
    return means, module.summarize(rng.binomial(size, means[:GROUPS]), trials=size)


def coverage(family: str, count: int) -> dict[str, tuple[float, float]]:
    module, rng, shares = symgbic.build(family), np.random.default_rng(0), list[list[float]]()
    while len(shares) < count:
        means, groups = simulate(family, rng)
        try:
            found = module.posterior(groups, versus=0)
        except module.InputError:
            continue  # Every count is 0, which is refused.
        contrasts = [each["difference"] for each in found.contrasts]
        cases = (
            (found.groups["lower_y"], means[:GROUPS], found.groups["upper_y"]),
            (
                np.array([each["lower"] for each in contrasts]),
                means[1:GROUPS] - means[0],
                np.array([each["upper"] for each in contrasts]),
            ),
            (found.new_group["lower"], means[GROUPS:], found.new_group["upper"]),
        )
        shares.append([float(np.mean((low <= x) & (x <= high))) for low, x, high in cases])
    names = "groups", "contrasts", "new group"
    return dict(zip(names, map(_with_error, np.transpose(shares)), strict=True))


def coverage_of_mean(count: int) -> tuple[float, float]:
    """Three studies, whose true effects spread by 1.5 standard errors."""
    module, rng = symgbic.build("normal"), np.random.default_rng(0)
    studies = rng.normal(0, np.hypot(1, 1.5), (count, 3))
    ends = [module.posterior(module.summarize(y, sigma=1), level=0.95).overall for y in studies]
    return _with_error(np.array([each["lower"] < 0 < each["upper"] for each in ends]))


def _with_error(shares: Array) -> tuple[float, float]:
    return float(shares.mean()), float(shares.std(ddof=1) / np.sqrt(len(shares)))


def main(count: int = 120) -> int:
    """It fails if a figure is out of its range by more than two standard errors."""
    passed = True
    for family in DESIGNS:
        for name, (share, error) in coverage(family, count).items():
            print(f"{family:9} {name:10} {share:.1%} ± {error:.1%}", flush=True)
            passed &= ALLOWED[0] - 2 * error <= share <= ALLOWED[1] + 2 * error
    share, error = coverage_of_mean(6 * count)
    print(f"The overall mean of three studies, at 95%: {share:.1%} ± {error:.1%}")
    return int(not (passed and share + 2 * error >= LEAST_FOR_MEAN))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
