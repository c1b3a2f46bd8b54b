"""Densities as textbooks print them, each with SciPy's version and values to try it at."""

# ruff: noqa: E501

import numpy as np
from scipy import stats

POSITIVE = {"support": "y > 0"}
UNIT = {"support": "0 < y < 1"}
COUNTS = {"support": "y >= 0", "discrete": True}
FROM_ONE = {"support": "y >= 1", "discrete": True}

#: name → (density, parameters with values, known quantities with values, other keys, SciPy's)
TEXTBOOK = {
    "poisson": ("(lambda*t)^y * exp(-lambda*t) / y!", {"lambda": 1.7}, {"t": 2}, COUNTS, stats.poisson(3.4)),
    "exponential": ("rate * exp(-rate*y)", {"rate": 2}, {}, POSITIVE, stats.expon(scale=0.5)),
    "exponential_mean": ("exp(-y/theta) / theta", {"theta": 3}, {}, POSITIVE, stats.expon(scale=3)),
    "binomial": (
        "choose(N, y) * p^y * (1-p)^(N-y)", {"p": 0.3}, {"N": 9},
        {"support": "0 <= y <= N", "discrete": True, "domain": "0 < p < 1"}, stats.binom(9, 0.3),
    ),
    "geometric": ("p * (1-p)^(y-1)", {"p": 0.3}, {}, FROM_ONE, stats.geom(0.3)),
    "negative_binomial": (
        "gamma(y+r) / (gamma(r)*y!) * (r/(r+mu))^r * (mu/(r+mu))^y", {"mu": 6}, {"r": 4}, COUNTS,
        stats.nbinom(4, 0.4),
    ),
    "log_series": ("-p^y / (y*log(1-p))", {"p": 0.6}, {}, FROM_ONE, stats.logser(0.6)),
    "zeta": ("y^(-s) / zeta(s)", {"s": 3}, {}, FROM_ONE, stats.zipf(3)),
    "normal_mean": (
        "exp(-(y-mu)^2 / (2*sigma^2)) / sqrt(2*pi*sigma^2)", {"mu": -1}, {"sigma": 2}, {}, stats.norm(-1, 2),
    ),
    "normal_sd": (
        "exp(-((y-mu)/sigma)^2 / 2) / (sigma*sqrt(2*pi))", {"sigma": 2}, {"mu": -1}, {}, stats.norm(-1, 2),
    ),
    "laplace": ("exp(-abs(y-m)/E) / (2*E)", {"E": 2}, {"m": 1}, {}, stats.laplace(1, 2)),
    "rayleigh": ("y/sigma^2 * exp(-y^2/(2*sigma^2))", {"sigma": 2}, {}, POSITIVE, stats.rayleigh(scale=2)),
    "maxwell": ("sqrt(2/pi) * y^2 * exp(-y^2/(2*I^2)) / I^3", {"I": 2}, {}, POSITIVE, stats.maxwell(scale=2)),
    "pareto": ("alpha * m^alpha / y^(alpha+1)", {"alpha": 3}, {"m": 2}, {"support": "y >= m"}, stats.pareto(3, scale=2)),
    "weibull": (
        "k/lambda * (y/lambda)^(k-1) * exp(-(y/lambda)^k)", {"lambda": 2}, {"k": 1.5}, POSITIVE,
        stats.weibull_min(1.5, scale=2),
    ),
    "gamma_rate": (
        "beta^alpha * y^(alpha-1) * exp(-beta*y) / gamma(alpha)", {"beta": 2}, {"alpha": 3}, POSITIVE,
        stats.gamma(3, scale=0.5),
    ),
    "gumbel": ("exp(-(y-mu)/b - exp(-(y-mu)/b)) / b", {"mu": 1}, {"b": 2}, {}, stats.gumbel_r(1, 2)),
    "chi_squared": ("y^(nu/2-1) * exp(-y/2) / (2^(nu/2)*gamma(nu/2))", {"nu": 5}, {}, POSITIVE, stats.chi2(5)),
    "truncated_exponential": (
        "gamma * exp(-gamma*y) / (1 - exp(-gamma))", {"gamma": 2}, {}, UNIT, stats.truncexpon(2, scale=0.5),
    ),
    "no_inverse": (
        "(p + exp(p) + p^3) * exp(-(p + exp(p) + p^3)*y)", {"p": 1}, {}, POSITIVE, stats.expon(scale=1 / (2 + np.e)),
    ),
    "normal": (
        "exp(-(y-mu)^2 / (2*sigma^2)) / (sigma*sqrt(2*pi))", {"mu": -1, "sigma": 2}, {},
        {"domain": "sigma > 0"}, stats.norm(-1, 2),
    ),
    "lognormal": (
        "exp(-(log(y)-mu)^2 / (2*v)) / (y*sqrt(2*pi*v))", {"mu": 1, "v": 0.25}, {}, POSITIVE,
        stats.lognorm(0.5, scale=np.e),
    ),
    "gamma": (
        "beta^alpha * y^(alpha-1) * exp(-beta*y) / gamma(alpha)", {"alpha": 3, "beta": 2}, {},
        POSITIVE | {"domain": "alpha > 0, beta > 0"}, stats.gamma(3, scale=0.5),
    ),
    "gamma_mean": (
        "(a/mu)^a * y^(a-1) * exp(-a*y/mu) / gamma(a)", {"mu": 1.5, "a": 3}, {}, POSITIVE, stats.gamma(3, scale=0.5),
    ),
    "inverse_gamma": (
        "b^a / gamma(a) * y^(-a-1) * exp(-b/y)", {"a": 3, "b": 2}, {}, POSITIVE, stats.invgamma(3, scale=2),
    ),
    "beta": (
        "y^(alpha-1) * (1-y)^(beta-1) / beta(alpha, beta)", {"alpha": 2, "beta": 5}, {}, UNIT, stats.beta(2, 5),
    ),
    "beta_mean": (
        "y^(mu*phi-1) * (1-y)^((1-mu)*phi-1) / beta(mu*phi, (1-mu)*phi)", {"mu": 0.25, "phi": 8}, {}, UNIT, stats.beta(2, 6),
    ),
    "inverse_gaussian": (
        "sqrt(lambda/(2*pi*y^3)) * exp(-lambda*(y-mu)^2 / (2*mu^2*y))", {"mu": 2, "lambda": 4}, {},
        POSITIVE, stats.invgauss(0.5, scale=4),
    ),
    "nakagami": (
        "2*m^m / (gamma(m)*w^m) * y^(2*m-1) * exp(-m*y^2/w)", {"m": 2, "w": 9}, {}, POSITIVE, stats.nakagami(2, scale=3),
    ),
    "von_mises": (
        "exp(kappa*cos(y-mu)) / (2*pi*besseli(0, kappa))", {"mu": -1, "kappa": 2}, {},
        {"support": "-pi < y <= pi", "period": "2*pi"}, stats.vonmises(2, -1),
    ),
}  # fmt: skip


def keys(name):
    """The keys of the family file."""
    density, parameters, known, others, _ = TEXTBOOK[name]
    blank = {quantity: {} for quantity in known}
    return {
        "name": name,
        "density": density,
        "parameters": list(parameters),
        "known": blank,
    } | others
