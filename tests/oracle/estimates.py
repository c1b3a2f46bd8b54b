"""Each group's posterior under the shrinkage hyperprior, and data sets that make it hard."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from tests.oracle.evidence import _shrinkage
from tests.oracle.marginals import MODELS, Model
from tests.oracle.quadrature import LINE, weighted_nodes

FAMILIES = ("poisson", "binomial", "exponential", "normal", "zero_truncated_poisson")


class TruncatedPoisson(Model):
    """θ is the log rate, and the conjugate density exp(aθ) / (exp(e^θ) − 1)^b is integrated."""

    def __init__(self, y, group):
        super().__init__(y, np.ones(len(y)), group)

    @staticmethod
    def alpha_limits(beta):
        return beta, np.inf

    @staticmethod
    def mean_at(theta):
        return 1 / special.exprel(-np.exp(theta))

    @classmethod
    def theta_at(cls, mean):
        low, high = np.log(mean - 1), np.log(2 * (mean - 1))
        for _ in range(45):
            middle = (low + high) / 2
            low, high = np.where(cls.mean_at(middle) < mean, (middle, high), (low, middle))
        return low

    @staticmethod
    def log_density(theta, a, b):
        rate = np.exp(np.minimum(theta, 300))
        return (a - b) * theta - b * (rate + np.log(special.exprel(-rate)))

    @classmethod
    def log_tail(cls, start, side, a, b):
        """The log of the integral from `start` outward, where the density only falls."""
        rate, step = np.exp(start), 0.2
        scale = 1 / np.sqrt(
            b * rate + (a - b * cls.mean_at(start)) ** 2 + (a - b) ** 2 / (1 + a) ** 2
        )
        s = np.arange(-3, 11, step)
        distance = scale[:, None] * np.exp(s - np.exp(-s)) / 20
        values = cls.log_density(start[:, None] + side * distance, a[:, None], b[:, None])
        return special.logsumexp(values + np.log(distance * (1 + np.exp(-s)) * step), axis=1)

    @classmethod
    def log_mass(cls, a, b):
        mode = cls.theta_at(a / b)
        return np.logaddexp(*(cls.log_tail(mode, side, a, b) for side in (-1, 1)))

    def log_kernel(self, alpha, beta):
        totals, times = np.unique([self.t, self.r], axis=1, return_counts=True)
        each = [self.log_mass(alpha + t, beta + r) for t, r in totals.T]
        value = times @ each - len(self.t) * self.log_mass(alpha, beta)
        # Beyond these, rounding error could pass for a peak.
        return np.where((alpha < 1e10) & (alpha > beta * (1 + 1e-10)), value, -np.inf)

    def log_centre(self, m, s):
        theta, a = self.theta_at(m), s * self.mean
        slope = (self.mean_at(theta + 1e-4) - self.mean_at(theta - 1e-4)) / 2e-4
        return self.log_density(theta, a, s) - self.log_mass(a, s) - np.log(slope)

    @classmethod
    def below(cls, x, a, b):
        if x <= 1:
            return np.zeros(len(a))
        start = cls.theta_at(np.full(len(a), x))
        side = np.where(x < a / b, -1, 1)
        tail = np.exp(cls.log_tail(start, side[:, None], a, b) - cls.log_mass(a, b))
        return np.where(side < 0, tail, 1 - tail)


#: The probability that a group's mean is below x, given α + t and β + r.
_BELOW = {
    "poisson": lambda x, a, b: special.gammainc(a, b * x),
    "binomial": lambda x, a, b: special.betainc(a, b - a, x),
    "exponential": lambda x, a, b: special.gammaincc(b + 1, a / x),
    "normal": lambda x, a, b: special.ndtr((x - a / b) * np.sqrt(b)),
    "zero_truncated_poisson": TruncatedPoisson.below,
}


@dataclass(frozen=True)
class Data:
    family: str
    y: np.ndarray
    group: np.ndarray
    known: dict


class GroupPosteriors:
    def __init__(self, data, fineness=1):
        self.family = data.family
        kind = MODELS.get(data.family, TruncatedPoisson)
        self.model = model = kind(data.y, data.group, **data.known)
        prior, numeric = _shrinkage(model), kind is TruncatedPoisson

        def spread(beta):
            return np.sqrt(beta * (1 + beta / model.r.sum()))

        def alpha_at(beta, v):
            return beta * model.mean + spread(beta) * v if model.alpha_limits == LINE else v

        def log_f(beta, v):
            alpha = alpha_at(beta, v)
            jacobian = np.log(beta * (spread(beta) if model.alpha_limits == LINE else 1))
            return model.log_kernel(alpha, beta) + prior.log_density(alpha, beta) + jacobian

        def limits(beta):
            return model.alpha_limits(beta) if callable(model.alpha_limits) else model.alpha_limits

        # A coarse pass finds the values of β that matter.
        coarse = np.median(model.r) * np.exp(np.arange(*((-18, 14) if numeric else (-50, 18)), 1.0))
        beta, _, shares = weighted_nodes(log_f, coarse, limits, 24)
        held = beta[shares > 1e-9]
        count, order = (60, 48) if numeric else (120, 120)
        outer = np.geomspace(held.min() / np.e, held.max() * np.e, count * fineness)
        self.beta, v, self.shares = weighted_nodes(log_f, outer, limits, order * fineness)
        self.alpha = alpha_at(self.beta, v)

    def _given(self, i):
        return self.alpha + self.model.t[i], self.beta + self.model.r[i]

    def mean(self, i):
        return self.shares @ np.divide(*self._given(i))

    @np.errstate(all="ignore")
    def below(self, i, x):
        return self.shares @ _BELOW[self.family](x, *self._given(i))

    def miss(self, i, x, level):
        """In probability, between the level and the floats on either side of x."""
        near = x + np.array([-1, 1]) * (4e-16 * abs(x) + 1e-300)
        ends = -np.inf if self.family == "normal" else 0, 1 if self.family == "binomial" else np.inf
        low, high = (self.below(i, each) for each in np.clip(near, *ends))
        return max(low - level, level - high, 0)


def lopsided_data(seed: int) -> Data:
    """Mostly empty groups, a few huge ones, or sizes that differ by orders of magnitude."""
    rng, family = np.random.default_rng(seed), FAMILIES[seed % len(FAMILIES)]
    p = int(rng.choice([2, 3, 5, 10, 40]))
    size = np.round(10 ** rng.uniform(0, rng.choice([0, 2, 8]), p))
    effect = rng.normal(0, rng.choice([0, 0.3, 2]), p)
    effect[0] += rng.choice([0, 3, 8, 12])
    if rng.random() < 0.3:
        # A small group that disagrees with huge ones gives β two peaks.
        size = np.round(np.append(10 ** rng.uniform(1, 2), 10 ** rng.uniform(6, 9, p - 1)))[:4]
        p, effect = len(size), np.append(rng.uniform(0.5, 3), np.zeros(len(size) - 1))
    group, rate = np.arange(p), 10 ** rng.uniform(-3, 0) * np.exp(effect)
    if family == "poisson":
        y = rng.poisson(rate * size)
        return Data(family, y + (group == 0), group, {"exposure": size})
    if family == "binomial":
        size += group == 0
        y = rng.binomial(size.astype(int), rate / (1 + rate))
        y[0] = np.clip(y[0], 1, size[0] - 1)
        return Data(family, y, group, {"trials": size})
    if family == "normal":
        y = effect + rng.normal(0, size**-0.5)
        return Data(family, y, group, {"sigma": size**-0.5})
    if family == "exponential":
        group = np.repeat(group, np.ceil(np.sqrt(size)).astype(int))
        return Data(family, rng.exponential(rate[group]), group, {})
    # The oracle integrates once for each distinct group, so there are only two sizes.
    group = np.repeat(group, np.where(group == 1, np.ceil(size**0.4), 1).astype(int))
    y = 1 + rng.poisson(np.minimum(rate * np.where(np.arange(p) > 3, 0.01, 1), 1000)[group])
    return Data(family, y + (np.arange(len(y)) == 0), group, {})


def errors(data: Data, table: dict, level: float = 0.9, fineness: int = 1) -> tuple[float, float]:
    """The worst miss of a quantile, in probability, and the worst relative error of a mean.

    A normal mean has no natural zero, so one near 0 is measured against its interval.
    """
    oracle = GroupPosteriors(data, fineness)
    levels = {"lower_y": (1 - level) / 2, "median_y": 0.5, "upper_y": (1 + level) / 2}
    misses, gaps = [], []
    for i in np.unique([oracle.model.t, oracle.model.r], axis=1, return_index=True)[1]:
        misses += [oracle.miss(i, table[name][i], p) for name, p in levels.items()]
        mean, width = oracle.mean(i), table["upper_y"][i] - table["lower_y"][i]
        scale = max(abs(mean), width / 4) if data.family == "normal" else mean
        gaps.append(abs(table["estimate"][i] - mean) / scale)
    return np.max(misses), np.max(gaps)
