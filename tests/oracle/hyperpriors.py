"""Hyperpriors, each with its spelling for the package beside its meaning for the oracle."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tests.oracle.quadrature import LINE, POSITIVE


@dataclass(frozen=True)
class Hyperprior:
    """The hyperprior called `text`, or else `log_density(alpha, beta)` on a region.

    `alpha` and `beta` are (low, high). One of them may be a function of the other variable.
    """

    text: str
    log_density: Callable | None = None
    alpha: tuple | Callable | None = None
    beta: tuple | Callable | None = None
    null: float | None = None


def uniform(alpha, beta):
    log_area = np.log((alpha[1] - alpha[0]) * (beta[1] - beta[0]))
    text = f"uniform on {alpha[0]} < alpha < {alpha[1]}, {beta[0]} < beta < {beta[1]}"
    return Hyperprior(text, lambda a, b: -log_area, alpha, beta)


TRIANGLE = Hyperprior(
    "1/(75 - 5*alpha) on 0 < alpha < 5, alpha < beta < 15",
    lambda alpha, beta: -np.log(75 - 5 * alpha),
    alpha=(0, 5),
    beta=lambda alpha: (alpha, 15),
)


def unbounded(family, a, b):
    """A light-tailed and a heavy-tailed density, with α of the order of a and β of b."""
    if family in ("bernoulli", "binomial"):
        region, limits = "alpha > 0, beta > alpha", lambda beta: (0, beta)
        densities = {
            f"exp(-beta/{b}) / {b}**2": lambda x, y: -y / b - 2 * np.log(b),
            f"{b} / (beta * ({b} + beta)**2)": lambda x, y: np.log(b / y) - 2 * np.log(b + y),
        }
    elif family == "normal":
        region, limits = "beta > 0", LINE
        densities = {
            f"exp(-(alpha/{a})**2/2 - beta/{b}) / (sqrt(2*pi) * {a} * {b})": lambda x, y: (
                -((x / a) ** 2) / 2 - y / b - np.log(np.sqrt(2 * np.pi) * a * b)
            ),
            f"{a} * {b} / (pi * ({a}**2 + alpha**2) * ({b} + beta)**2)": lambda x, y: (
                np.log(a * b / np.pi) - 2 * np.log(np.hypot(a, x) * (b + y))
            ),
        }
    else:
        region, limits = "alpha > 0, beta > 0", POSITIVE
        densities = {
            f"exp(-alpha/{a} - beta/{b}) / ({a} * sqrt(pi * {b} * beta))": lambda x, y: (
                -x / a - y / b - np.log(a * np.sqrt(np.pi * b * y))
            ),
            f"{a} * {b} / (({a} + alpha) * ({b} + beta))**2": lambda x, y: (
                np.log(a * b) - 2 * np.log((a + x) * (b + y))
            ),
        }
    return [
        Hyperprior(f"{text} on {region}", log_density, limits, POSITIVE)
        for text, log_density in densities.items()
    ]
