"""Seeded random problems that reach the corners: tiny, null and extreme data, awkward priors."""

from typing import NamedTuple

import numpy as np

from tests.oracle.hyperpriors import TRIANGLE, Hyperprior, unbounded, uniform

KINDS = {
    "shrinkage": 0.48, "zellner-siow": 0.1, "triangle": 0.06, "unbounded": 0.11,
    "inside": 0.05, "edge": 0.05, "beyond": 0.05, "touching": 0.05, "wide": 0.05,
}  # fmt: skip
BINARY = ("bernoulli", "binomial")
MAX_ROWS = 12_000
FAMILIES = (*BINARY, "poisson", "exponential", "normal")
#: These seeds are under the default hyperprior, and the earlier ones under all the others.
DEFAULT_SEEDS = range(500, 1000)
SCALES = ("", "", "", "(0.02)", "(0.1)", "(2)", "(10)")


class Problem(NamedTuple):
    """The arguments of `log_evidence`, in order."""

    family: str
    y: np.ndarray
    group: np.ndarray
    known: dict
    hyperprior: Hyperprior

    @property
    def text(self):
        return self.hyperprior.text

    @property
    def null(self):
        return self.hyperprior.null


def random_problem(seed):
    rng = np.random.default_rng(seed)
    if seed in DEFAULT_SEEDS:
        return _default_problem(rng, seed)
    family = FAMILIES[seed % len(FAMILIES)]
    kind = str(rng.choice(list(KINDS), p=list(KINDS.values())))
    # The triangle has no scale of its own, so it suits only data in natural units.
    natural = family in BINARY or kind == "triangle" or rng.random() < 0.5
    unit = 1.0 if natural else 10.0 ** rng.integers(-4, 7)
    while True:
        group = _groups(rng)
        alpha, beta = _truth(rng, family, unit)
        means = _means(rng, family, alpha, beta, group.max() + 1)
        y, known = _rows(rng, family, means[group], unit)
        all_successes = family in BINARY and np.all(y == known.get("trials", 1))
        if kind != "shrinkage" or (y.any() and not all_successes):
            return Problem(family, y, group, known, _hyperprior(rng, kind, family, alpha, beta))


def _default_problem(rng, seed):
    """One in eleven is of a family whose log C the package must integrate."""
    family = (*FAMILIES, *FAMILIES, "hyperbolic_secant")[seed % 11]
    unit = 10.0 ** rng.integers(-4, 7) if family in FAMILIES[2:] and rng.random() < 0.5 else 1.0
    boost = 10 ** rng.integers(2, 5) if rng.random() < 0.3 else 1
    while True:
        group = _groups(rng)
        group = group[group < (300 if family in FAMILIES and rng.random() < 0.3 else 30)]
        alpha, beta = _truth(rng, family, unit)
        means = _means(rng, family, alpha, beta, group.max() + 1)
        y, known = _rows(rng, family, means[group], unit, boost)
        if y.any() and not (family in BINARY and np.all(y == known.get("trials", 1))):
            break
    tested = len(means) > 2 and rng.random() < 0.4
    null = _rounded(_theta(family, alpha / beta) * rng.choice([1, 0.7])) if tested else None
    prior = Hyperprior(f"half-cauchy{rng.choice(SCALES)}", null=null)
    return Problem(family, y, group, known, prior)


def _log_uniform(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def _rounded(x):
    """Six digits, so that the last bits of a platform's exp and log do not reach the checksum."""
    return float(f"{x:.6g}") if np.isscalar(x) else np.array([_rounded(v) for v in x.tolist()])


def _groups(rng):
    count = int(_log_uniform(rng, 1, 301))
    rows = 1 if rng.random() < 0.2 else int(_log_uniform(rng, 2, min(500, MAX_ROWS / count)))
    sizes = rows if rng.random() < 0.5 else _log_uniform(rng, 1, rows + 1, count).astype(int)
    return rng.permutation(np.repeat(np.arange(count), sizes))


def _truth(rng, family, unit):
    """An (α, β) from strong heterogeneity to almost none."""
    weight = _log_uniform(rng, 0.3, 100)
    if family in BINARY:
        return weight * rng.choice([0.01, 0.1, 0.3, 0.5, 0.8, 0.98]), weight
    if family == "poisson":
        return weight, weight * unit / _log_uniform(rng, 0.02, 30)
    if family == "exponential":
        return weight * unit * _log_uniform(rng, 0.3, 3), weight
    beta = weight / (10 * unit**2)
    return beta * unit * rng.normal(0, 3), beta


def _means(rng, family, alpha, beta, count):
    if rng.random() < 0.25:
        return np.full(count, alpha / beta)
    if family in BINARY:
        return rng.beta(alpha, beta - alpha, count)
    if family == "poisson":
        return rng.gamma(alpha, 1 / beta, count)
    if family == "exponential":
        return alpha / rng.gamma(beta + 1, 1, count)
    return rng.normal(alpha / beta, beta**-0.5, count)


def _rows(rng, family, mean, unit, boost=1):
    """`boost` multiplies the information in a row that has trials, an exposure or a sigma."""
    spread = _log_uniform(rng, 0.2, 5, len(mean)) if rng.random() < 0.6 else np.ones(len(mean))
    scale = _rounded(unit * spread)
    if family == "bernoulli":
        return rng.binomial(1, mean), {}
    if family == "binomial":
        trials = np.ceil(spread * _log_uniform(rng, 1, 50) * boost).astype(int)
        return rng.binomial(trials, mean), {"trials": trials}
    if family == "poisson":
        return rng.poisson(mean * scale * boost), {"exposure": scale * boost}
    if family == "exponential":
        return _rounded(rng.exponential(mean)), {}
    if family == "hyperbolic_secant":  # These have the family's mean and variance.
        return _rounded(rng.normal(mean, np.hypot(1, mean))), {}
    scale = _rounded(scale / np.sqrt(boost))
    return _rounded(rng.normal(mean, scale)), {"sigma": scale}


def _hyperprior(rng, kind, family, alpha, beta):
    if kind == "shrinkage":
        return Hyperprior(kind)
    if kind == "zellner-siow":
        return Hyperprior(kind, null=_rounded(_theta(family, alpha / beta) * rng.choice([1, 1.3])))
    if kind == "triangle":
        return TRIANGLE
    # The normal's α may be near 0, so its size is taken from the spread of the means.
    size = abs(alpha) + np.sqrt(beta) if family == "normal" else alpha
    if kind == "unbounded":
        return unbounded(family, _rounded(size), _rounded(beta))[rng.integers(2)]
    return _box(rng, kind, family, alpha, beta, size)


def _theta(family, mean):
    if family in BINARY:
        return np.log(mean / (1 - mean))
    if family == "poisson":
        return np.log(mean)
    if family == "hyperbolic_secant":
        return np.arctan(mean)
    return -1 / mean if family == "exponential" else mean


def _box(rng, kind, family, alpha, beta, size):
    """A box placed by the true (α, β), which is near the mode when the groups are many."""
    factor = _log_uniform(rng, 100, 1e4) if kind == "wide" else rng.uniform(2, 5)
    betas = [beta / factor, beta * factor]
    alphas = [alpha / factor, alpha * factor]
    if family == "normal":
        alphas = [alpha - size * factor, alpha + size * factor]
    if kind == "edge":
        betas[rng.integers(2)] = beta
    if kind == "beyond":
        shift = factor ** rng.choice([-2, 2])
        betas = [limit * shift for limit in betas]
    if kind == "touching":
        betas[0] = -1 if family == "exponential" else 0
        alphas[0] = alphas[0] if family == "normal" else 0
    if family in BINARY:
        # The whole box must have α < β, so its corner may touch that line.
        corner = np.sqrt(alpha / beta) * min(beta, betas[1])
        alphas[1], betas[0] = min(alphas[1], corner), max(betas[0], corner)
        if kind == "touching":
            alphas[1] = betas[0]
        if alphas[0] >= alphas[1]:
            alphas[0] = alphas[1] / factor
    return uniform(tuple(map(_rounded, alphas)), tuple(map(_rounded, betas)))
