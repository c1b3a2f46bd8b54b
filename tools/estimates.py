"""Check each group's quantiles and mean against independent quadrature, on lopsided data.

python -m tools.estimates [COUNT]
"""

import sys

import numpy as np

import symgbic
from tests.oracle.estimates import FAMILIES, errors, lopsided_data

#: In probability for a quantile, and relative for a mean.
ALLOWED = 0.002, 0.01


def measure(seed: int) -> tuple[float, float]:
    data = lopsided_data(seed)
    module = symgbic.build(data.family)
    table = module.posterior(module.summarize(data.y, data.group, **data.known), "shrinkage").groups
    found = errors(data, table)
    # The oracle's own grid is coarse at first, so a large error is measured again on a finer one.
    return found if np.less(found, np.divide(ALLOWED, 4)).all() else errors(data, table, fineness=4)


def main(count: int = 200) -> int:
    found = np.full((count, 2), np.inf)
    for seed in range(count):
        try:
            found[seed] = measure(seed)
        except (ArithmeticError, ValueError) as error:
            print(f"seed {seed}: {error}")
        if not (found[seed] <= ALLOWED).all():
            print(f"seed {seed} fails: {found[seed]}", flush=True)
    for j, family in enumerate(FAMILIES[:count]):
        miss, gap = found[j :: len(FAMILIES)].max(0)
        print(f"{family:24} worst quantile {miss:.5f}, worst mean {gap:.3%}")
    return int(not (found <= ALLOWED).all())


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
