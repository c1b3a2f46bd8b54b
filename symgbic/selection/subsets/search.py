"""The posterior over subsets: by enumeration, or by Gibbs sampling where they are too many."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logsumexp, softmax

from symgbic.engine.base import Array

#: The log of the unnormalised posterior, for each line of flags.
type Weigh = Callable[[Array], Array]
#: Told the share of the work that is done.
type Progress = Callable[[float], None]

#: An enumeration reports its progress this many times, unless its blocks would leave these sizes.
_BLOCKS, _MIN_BLOCK, _MAX_BLOCK = 16, 16, 4096
#: A few short pilot chains find where the main ones start.
_PILOTS, _PILOT_SWEEPS = 8, 2
#: The main chains discard this many sweeps.
_BURN_IN = 2
#: The budget sets the number of chains within these bounds, and the target that of sweeps.
_MIN_SWEEPS, _MAX_SWEEPS = 6, 60
_MIN_CHAINS, _MAX_CHAINS = 16, 256
#: The standard error of an inclusion probability at which sampling stops.
_TARGET = 0.01
#: The share of draws among this many of the best subsets fixes the normalising constant.
_ANCHORS = 200
#: Added to each pair's likeness, so that even uncorrelated terms can be swapped.
_LEAST_LIKENESS = 1e-6
#: The number of sweeps is not known in advance, so each leaves this share of the progress to go.
_PROGRESS_LEFT = 0.85


@dataclass(frozen=True)
class SubsetPosterior:
    #: The best subsets, best first, and their log weights.
    subsets: Array
    weights: Array
    log_total: float
    inclusion: Array
    #: The Monte Carlo standard errors of `inclusion`.
    errors: Array
    fitted: int


def enumerate_subsets(weigh: Weigh, terms: int, top: int, progress: Progress) -> SubsetPosterior:
    def flags(numbers: Array) -> Array:
        return (numbers[:, None] >> np.arange(terms)) & 1 == 1

    count = 1 << terms
    weights, block = np.empty(count), min(max(count // _BLOCKS, _MIN_BLOCK), _MAX_BLOCK)
    # Subsets of one size are fitted together, so a block should hold few sizes.
    by_size = np.argsort(np.bitwise_count(np.arange(count)), kind="stable")
    for done, numbers in enumerate(by_size.reshape(-1, min(block, count)), 1):
        weights[numbers] = weigh(flags(numbers))
        progress(done * len(numbers) / count)
    shares = softmax(weights)
    inclusion = np.array([shares.reshape(-1, 2, 1 << j)[:, 1].sum() for j in range(terms)])
    best = np.argsort(-weights, kind="stable")[:top]
    total = float(logsumexp(weights))
    return SubsetPosterior(flags(best), weights[best], total, inclusion, np.zeros(terms), count)


class _Chains:
    """Chains that step together, so that their fits are batched. No subset is fitted twice."""

    def __init__(self, weigh: Weigh, likeness: Array, rng: np.random.Generator) -> None:
        self.weigh, self.rng = weigh, rng
        self.known: dict[bytes, float] = {}
        # Terms are visited by their own evidence, so the order of the columns does not matter.
        self.order = np.argsort(-self.weights(np.eye(len(likeness), dtype=bool)), kind="stable")
        self.pairs = self.order[np.array(np.triu_indices(len(likeness), 1))]
        self.chances = likeness[*self.pairs] + _LEAST_LIKENESS

    def weights(self, states: Array) -> Array:
        keys = [state.tobytes() for state in states]
        if new := {key: i for i, key in enumerate(keys) if key not in self.known}:
            found = self.weigh(states[list(new.values())])
            self.known.update(zip(new, found.tolist(), strict=True))
        return np.array([self.known[key] for key in keys])

    def seen(self) -> tuple[Array, Array]:
        """The subsets fitted so far, best first, and their log weights."""
        subsets = np.frombuffer(b"".join(self.known), bool).reshape(len(self.known), -1)
        weights = np.array(list(self.known.values()))
        ranks = np.argsort(-weights, kind="stable")
        return subsets[ranks], weights[ranks]

    def sweep(self, states: Array) -> tuple[Array, Array]:
        """Move `states`. Gives each term's chance given the rest, and the log weights passed."""
        current, chances, passed = self.weights(states), np.empty(states.shape), []
        chains = np.arange(len(states))

        def propose(other: Array) -> Array:
            weights = self.weights(other)
            chance = expit(weights - current)
            moves = self.rng.random(len(states)) < chance
            states[moves], current[moves] = other[moves], weights[moves]
            passed.append(current.copy())
            return chance

        for j in self.order:
            other = states.copy()
            other[:, j] ^= True
            chance = propose(other)
            chances[:, j] = np.where(other[:, j], chance, 1 - chance)
        # Of two correlated terms, one may replace the other where neither can leave alone.
        for _ in range(len(self.order) // 2):
            drawn = self.rng.choice(
                len(self.chances), len(states), p=self.chances / self.chances.sum()
            )
            pair, other = self.pairs[:, drawn], states.copy()
            other[chains, pair] = states[chains, pair[::-1]]
            propose(other)
        return chances, np.concatenate(passed)


def _starts(pilots: _Chains, count: int) -> Array:
    """Pilots set out from the empty model to the full one, which finds terms that work jointly."""
    states = np.empty((_PILOTS, len(pilots.order)), bool)
    states[:, pilots.order] = pilots.rng.random(states.shape) < np.linspace(0, 1, _PILOTS)[:, None]
    for _ in range(_PILOT_SWEEPS):
        pilots.sweep(states)
    subsets, weights = pilots.seen()
    return subsets[pilots.rng.choice(len(weights), count, p=softmax(weights))]


def sample_subsets(
    weigh: Weigh,
    guide: Weigh,
    likeness: Array,
    budget: float,
    seed: int,
    top: int,
    progress: Progress,
) -> SubsetPosterior:
    """`likeness` says which terms to try swapping, and `budget` how many fits to aim below."""
    count = int(np.clip(budget / len(likeness) / _MIN_SWEEPS, _MIN_CHAINS, _MAX_CHAINS))
    rng = np.random.default_rng(seed)
    states = _starts(_Chains(guide, likeness, rng), count)
    chains = _Chains(weigh, likeness, rng)
    sums, passed = np.zeros(states.shape), []
    for sweep in range(1 - _BURN_IN, _MAX_SWEEPS + 1):
        chances, weights = chains.sweep(states)
        progress(1 - _PROGRESS_LEFT ** (sweep + _BURN_IN))
        if sweep > 0:
            sums += chances
            passed.append(weights)
            errors = sums.std(0, ddof=1) / sweep / np.sqrt(count)
            if sweep >= _MIN_SWEEPS and (errors.max() < _TARGET or len(chains.known) > budget):
                break
    progress(1)
    subsets, weights = chains.seen()
    anchors, draws = weights[:_ANCHORS], np.concatenate(passed)
    share = max(int((draws >= anchors[-1]).sum()), 1) / len(draws)
    total = float(max(logsumexp(anchors) - np.log(share), logsumexp(weights)))
    inclusion = sums.mean(0) / sweep
    return SubsetPosterior(subsets[:top], weights[:top], total, inclusion, errors, len(weights))
