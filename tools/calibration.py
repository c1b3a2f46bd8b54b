"""Compare `screen`'s probabilities with how often simulated variables truly differ.

    python tools/calibration.py [--variables 2000] [--studies 16] [--truth NAME]...

A cell is the largest gap over the bands, as reported less true, with its standard error, and then
the mean reported share. The last column is that gap among the variables reported above 0.95.

Each variable counts by its true chance of differing, given its counts and the truth. That has the
same mean as counting those that do differ, and far less noise in the thinly filled bands.
"""

import argparse
import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import special

from symgbic.engine.base import Array
from symgbic.selection.screening.counts import Counts
from symgbic.selection.screening.posterior import screen_counts

SHARES = (0.02, 0.1, 0.5)
ARMS = ((20, 30), (80, 160))
EDGES = (0.05, 0.2, 0.5, 0.8, 0.95)
#: A band with fewer variables in all the studies is left out.
_FEWEST = 30
#: Rates drawn from a truth, to find the chance of each pair of counts.
_DRAWS = 100_000

#: → each variable's rate, and its rate under the second treatment should it differ
Truth = Callable[[Generator, int], Array]


def _shifted(rates: Array, log_odds_ratios: Array) -> Array:
    return np.array([rates, special.expit(special.logit(rates) + log_odds_ratios)])


def _twofold_to_sixfold(rng: Generator, p: int) -> Array:
    return np.log(rng.uniform(2, 6, p))


#: A variable that differs has two independent rates, as the model assumes. The last is no Beta.
DRAWN_ALIKE: dict[str, Truth] = {
    "uniform": lambda rng, p: rng.random((2, p)),
    "skewed": lambda rng, p: rng.beta(0.5, 2, (2, p)),
    "rare": lambda rng, p: rng.beta(1.5, 28, (2, p)),
    "central": lambda rng, p: rng.beta(5, 5, (2, p)),
    "logit-normal": lambda rng, p: special.expit(rng.normal(-1.5, 1.2, (2, p))),
}
#: The second rate is the first, moved by an effect. The model does not assume this.
SHIFTED: dict[str, Truth] = {
    "large effects": lambda rng, p: _shifted(rng.beta(1, 3, p), rng.normal(0, 2, p)),
    "small effects": lambda rng, p: _shifted(rng.beta(1, 3, p), rng.normal(0, 1, p)),
    "either way": lambda rng, p: _shifted(
        rng.beta(1, 3, p), rng.choice([-1, 1], p) * _twofold_to_sixfold(rng, p)
    ),
    "side effects": lambda rng, p: _shifted(rng.beta(1.5, 28, p), _twofold_to_sixfold(rng, p)),
}
TRUTHS = DRAWN_ALIKE | SHIFTED


@dataclass(frozen=True)
class Calibration:
    #: For each band with enough variables: mean probability less the share that differ.
    gaps: Array
    errors: Array
    #: The mean reported share, and that gap among the variables reported above 0.95.
    share: float
    top_gap: float


@functools.cache
def _count_chances(truth: str, arms: tuple[int, int]) -> Array:
    """The chance of each pair of counts, for a variable that is the same and one that differs."""
    rates = TRUTHS[truth](np.random.default_rng(1), _DRAWS)

    def chances(rows: int, rate: Array) -> Array:
        ones = np.arange(rows + 1)[:, None]
        logs = special.xlogy(ones, rate) + special.xlog1py(rows - ones, -rate)
        return special.comb(rows, ones) * np.exp(logs)

    first = chances(arms[0], rates[0])
    return np.array([first @ chances(arms[1], rate).T for rate in rates]) / _DRAWS


def simulate(truth: str, share: float, arms: tuple[int, int], p: int, studies: int) -> Calibration:
    rng, sizes, names = np.random.default_rng(0), np.array(arms), tuple(map(str, range(p)))
    counts, excess = np.zeros((2, studies, len(EDGES) + 1))
    shares = []
    for study in range(studies):
        rates, differs = TRUTHS[truth](rng, p), rng.random(p) < share
        ones = rng.binomial(sizes[:, None], np.where(differs, rates, rates[0]))
        result = screen_counts(Counts(names, ("a", "b"), sizes, ones))
        reported = np.array(list(result.probabilities.values()))
        bands = np.digitize(reported, EDGES)
        np.add.at(counts[study], bands, 1)
        same, different = _count_chances(truth, arms)[:, ones[0], ones[1]]
        true = share * different / (share * different + (1 - share) * same)
        np.add.at(excess[study], bands, reported - true)
        shares.append(result.share)
    totals = np.maximum(counts.sum(0), 1)
    gaps, used = excess.sum(0) / totals, totals >= _FEWEST
    # A study's variables share its estimates, so the studies are the independent units.
    errors = np.linalg.norm(excess - gaps * counts, axis=0) / totals
    top_gap = gaps[-1] if used[-1] else np.nan
    return Calibration(gaps[used], errors[used], float(np.mean(shares)), float(top_gap))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--variables", type=int, default=2000)
    parser.add_argument("--studies", type=int, default=16)
    parser.add_argument("--truth", action="append", choices=TRUTHS)
    options = parser.parse_args()
    print("| Truth | Rows |", *(f"{share:.0%} differ |" for share in SHARES), "Above 0.95 |")
    for truth, arms in itertools.product(options.truth or TRUTHS, ARMS):
        row = [simulate(truth, s, arms, options.variables, options.studies) for s in SHARES]
        cells = []
        for found in row:
            worst = np.abs(found.gaps).argmax()
            cells.append(f"{found.gaps[worst]:+.2f} ± {found.errors[worst]:.2f}, {found.share:.1%}")
        tops = [found.top_gap for found in row if np.isfinite(found.top_gap)]
        cells.append(f"{max(tops, key=abs):+z.2f}" if tops else "")
        print(f"| {truth} | {arms[0]} + {arms[1]} |", *(f"{c} |" for c in cells), flush=True)


if __name__ == "__main__":
    main()
