"""The proved orders and the explicit bound, over the catalogue's families with one parameter.

python -m tools.bounds [orders] [trials] [tightness]
"""

import functools
import sys
from collections import Counter

import numpy as np

from symgbic.derivation.bound.guarantees import interval
from symgbic.derivation.bound.request import cumulant_of
from symgbic.derivation.pipeline import derive
from symgbic.derivation.rates.behaviour import Approach, orders_at
from symgbic.derivation.rates.orders import Undetermined
from symgbic.derivation.rates.pipeline import find_rates
from symgbic.derivation.records import Derivation
from symgbic.source import Source
from symgbic.spec import catalogue
from symgbic.symbolic.intervals import Interval, stretch
from tests.oracle.first_stage import FirstStage

#: For the paper's four families and four others: a central range of the mean, α and β.
CENTRAL = {
    "bernoulli": ((0.1, 0.9), 2, 5),
    "normal": ((-2, 2), 0, 1),
    "poisson": ((0.5, 5), 4, 2),
    "exponential": ((0.5, 2), 1, 1),
    "geometric": ((0.5, 4), 3, 2),
    "inverse_gaussian_mean": ((0.5, 2), 1, 1),
    "continuous_bernoulli": ((0.3, 0.7), 1, 2),
    "log_series": ((1.3, 4), 4, 2),
}
#: Bounds for each family, and groups for each bound.
_SETTINGS, _GROUPS = 5, 50
#: What the quadrature may err by, for each unit of size.
_ROUNDING = 1e-13


@functools.cache
def derived(name: str) -> Derivation:
    family = Source.of(name).family()
    unset = [q.name for q in family.known if q.name in family.constants and q.default is None]
    return derive(family.fix(**dict.fromkeys(unset, 3)) if unset else family)


def oracle_of(derivation: Derivation) -> FirstStage:
    return FirstStage(derivation.family.A, derivation.family.theta[0], derivation.domain[0])


def is_proved_and_read(name: str) -> bool:
    """Whether both ends are proved, with the orders that the numerical reading gives."""
    derivation = derived(name)
    rates, domain = find_rates(derivation), Interval(*derivation.domain[0])
    formulas = [f for f in (derivation.family.A, *rates.derivatives[:3]) if f != 0]
    for side, end in enumerate((rates.lower, rates.upper)):
        approaches = [Approach(f, derivation.family.theta[0], domain, side) for f in formulas]
        read = orders_at(approaches, domain[side].is_finite)
        if end is None or not end.proved or tuple(read) != end.orders:
            return False
    return True


def trials(name: str, seed: int, groups: int = _GROUPS) -> Counter[str]:
    """A random range, prior and least size, and then groups that the bound covers."""
    derivation, rng = derived(name), np.random.default_rng([seed, *name.encode()])
    oracle, ends = oracle_of(derivation), Interval(*derivation.domain[0]).ends()
    low, high, centre = (float(stretch(*ends, u)[0]) for u in rng.uniform(-1.5, 1.5, 3))
    beta, least = 10 ** rng.uniform(-0.5, 1.5), 10 ** rng.uniform(1, 3)
    alpha, means = beta * oracle.mean(centre), sorted(map(oracle.mean, (low, high)))
    K = derivation.bound((means[0], means[1]), alpha=alpha, beta=beta, from_size=least).K
    if K is None:
        return Counter({"ranges with no bound": 1})
    # The ends of the range and the least size are the likeliest to be worst.
    thetas = low + (high - low) * np.clip(rng.uniform(-0.2, 1.2, groups), 0, 1)
    sizes = least * 10 ** np.maximum(rng.uniform(-1, 2, groups), 0)
    errors = np.array(
        [oracle.error(*each, alpha, beta) for each in zip(thetas, sizes, strict=True)]
    )
    counts = Counter(trials=groups)
    counts["over K / r"] = int((~(np.abs(errors) <= K / sizes)).sum())
    totals = np.array([[*map(oracle.mean, thetas)], np.ones(groups)]) * sizes
    try:
        below, above = interval(cumulant_of(derivation), totals, np.ones(groups), alpha, beta)
    except Undetermined:
        return counts + Counter({"data sets with no interval": 1})
    slack = _ROUNDING * sizes.sum()
    counts["intervals"] = 1
    counts["outside the interval"] = int(not below - slack <= -errors.sum() <= above + slack)
    return counts


def tightness(name: str) -> tuple[float | None, float]:
    """K at R = 200, and the worst r · |error| on a grid of means and sizes."""
    derivation, (means, alpha, beta) = derived(name), CENTRAL[name]
    oracle = oracle_of(derivation)
    search = np.clip([-50, 49], oracle.domain[0] + 1e-6, oracle.domain[1] - 1e-6)
    thetas = [oracle.theta(mean, *search) for mean in np.linspace(*means, 12)]
    worst = max(r * abs(oracle.error(x, r, alpha, beta)) for x in thetas for r in (200, 1e3, 1e4))
    return derivation.bound(means, alpha=alpha, beta=beta, from_size=200).K, worst


def main(parts: list[str]) -> None:
    families = {name: Source.of(name).family() for name in catalogue.names()}
    names = [name for name, family in families.items() if family.k == 1]
    if "orders" in parts:
        unproved = [name for name in names if not is_proved_and_read(name)]
        print(f"Proved, and as read: {len(names) - len(unproved)} of {len(names)}", *unproved)
    if "trials" in parts:
        counts: Counter[str] = Counter()
        for name in names:
            for seed in range(_SETTINGS):
                counts.update(trials(name, seed))
            print(name, dict(counts), flush=True)
    if "tightness" in parts:
        for name in CENTRAL:
            K, worst = tightness(name)
            print(f"{name}: K = {K}, worst = {worst:.4g}, ratio = {(K or np.inf) / worst:.3g}")


if __name__ == "__main__":
    main(sys.argv[1:] or ["orders", "trials", "tightness"])
