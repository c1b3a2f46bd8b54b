"""Seeded raw arrays to time on."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
FamilyName = Literal["bernoulli", "poisson", "exponential"]


@dataclass(frozen=True)
class Box:
    """The region of a uniform hyperprior, as (low, high) for each hyperparameter."""

    alpha: tuple[float, float]
    beta: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Workload:
    """Rows `y` with integer labels `group`, which run from 0 without gaps."""

    family: FamilyName
    y: Array
    group: Array
    box: Box


# The true (α, β), and a box around it inside the region where the prior is proper.
TRUTHS: dict[FamilyName, tuple[float, float, Box]] = {
    "bernoulli": (3, 8, Box(alpha=(0.5, 5), beta=(5.5, 15))),
    "poisson": (4, 2, Box(alpha=(1, 10), beta=(0.5, 8))),
    "exponential": (4, 3, Box(alpha=(1, 10), beta=(0, 10))),
}


def workload(
    family: FamilyName,
    groups: int,
    equal_sizes: bool,
    null: bool = False,
    shuffled: bool = False,
    seed: int = 0,
) -> Workload:
    """With `null`, every group has the mean α/β, so the mode is on the edge of the box."""
    rng = np.random.default_rng(seed)
    r = 200 if groups < 10_000 else 50 if groups < 100_000 else 10
    sizes = r if equal_sizes else rng.integers(r // 5, 2 * r - r // 5, groups, endpoint=True)
    group = np.repeat(np.arange(groups), sizes)
    if shuffled:
        rng.shuffle(group)
    return Workload(family, draw(rng, family, group, groups, null), group, TRUTHS[family][2])


def draw(
    rng: np.random.Generator, family: FamilyName, group: Array, groups: int, null: bool = False
) -> Array:
    """An outcome for each row."""
    alpha, beta, _ = TRUTHS[family]
    same = np.full(groups, alpha / beta)
    y: Array
    if family == "bernoulli":
        y = rng.binomial(1, (same if null else rng.beta(alpha, beta - alpha, groups))[group])
    elif family == "poisson":
        y = rng.poisson((same if null else rng.gamma(alpha, 1 / beta, groups))[group])
    else:
        y = rng.exponential((same if null else alpha / rng.gamma(beta + 1, 1, groups))[group])
    return y
