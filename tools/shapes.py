"""Check that the catalogue's prior for shapes does not decide a comparison of families.

python -m tools.shapes [COUNT] [exact | pooled]

Each sample has 20 rows, and a shape that is log-uniform from 0.5 to 20. `exact`, for one group,
is what `symgbic compare` ranks. `pooled` is far quicker.
"""

import sys
from functools import cache

import numpy as np
from scipy import stats

import symgbic
from symgbic.engine.base import Array

ROWS, SHAPES = 20, (0.5, 20)
#: The median gap in nats, and how much less often than maximum likelihood `compare` may be right.
ALLOWED = 1.0, 0.1

build = cache(symgbic.build)


def log_bf(y: Array, first: str, second: str, field: str) -> float:
    found = []
    for module in map(build, (first, second)):
        groups = module.summarize(y, np.zeros(len(y)))
        # Unlike `evidence`, this computes only the field that is read.
        result = module.evidence_under(module.MODEL, groups, "half-cauchy", None)
        found.append(getattr(result, field))
    return float(found[0] - found[1])


def _shape(rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(*np.log(SHAPES))))


def gamma_gap(seed: int, field: str) -> float:
    """Both families are the same distribution, so this should be near 0."""
    rng = np.random.default_rng(seed)
    return log_bf(rng.gamma(_shape(rng), 1, ROWS), "gamma", "gamma_rate", field)


def right_choices(seed: int, field: str) -> tuple[bool, bool]:
    """Whether the evidence, and maximum likelihood, pick the true family. Odd seeds are Weibull."""
    rng, is_weibull = np.random.default_rng(seed), seed % 2 == 1
    logs = np.log(rng.exponential(size=ROWS)) if is_weibull else rng.normal(0, np.pi / 6**0.5, ROWS)
    y = np.exp(logs / _shape(rng))
    weibull, lognormal = (
        family.logpdf(y, *family.fit(y, floc=0)).sum()
        for family in (stats.weibull_min, stats.lognorm)
    )
    evidence = log_bf(y, "weibull", "lognormal_mean_variance", field)
    return (evidence > 0) == is_weibull, (weibull > lognormal) == is_weibull


def main(count: int = 200, field: str = "exact") -> int:
    gaps = np.abs([gamma_gap(seed, field) for seed in range(count)])
    error = stats.bootstrap([gaps], np.median, rng=0, method="percentile").standard_error
    print(f"gamma against gamma_rate: median gap {np.median(gaps):.2f} ± {error:.2f} nats")
    ours, theirs = np.array([right_choices(seed, field) for seed in range(count)], float).T
    for name, shares in {
        "within 1 nat": (gaps < 1).astype(float),
        "weibull or lognormal, right by the evidence": ours,
        "right by maximum likelihood": theirs,
        "the difference": theirs - ours,
    }.items():
        print(f"{name}: {shares.mean():.1%} ± {stats.sem(shares):.1%}")
    return int(not np.less_equal([np.median(gaps), np.mean(theirs - ours)], ALLOWED).all())


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), *sys.argv[2:]) if sys.argv[1:] else main())
