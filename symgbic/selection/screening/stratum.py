"""The variables of one stratum, and their beta-binomial terms given its hyperparameters.

A node is a column (logit μ, log β), where each probability is drawn from Beta(μβ, (1 − μ)β).
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import special

from symgbic.runtime.base import BLOCK, Array
from symgbic.runtime.gamma import log_rising

#: The hyperprior: μ and β / (β + MEDIAN_BETA) are independent and uniform on (0, 1).
MEDIAN_BETA = 2.0


class Stratum:
    """Variables with equal counts are one kind, and are computed once."""

    def __init__(self, ones: Array, sizes: Array, prior: float) -> None:
        kinds, self.kind_of, self.repeats = np.unique(
            ones, axis=1, return_inverse=True, return_counts=True
        )
        self.mean = float((ones.sum() + 0.5) / (ones.shape[1] * sizes.sum() + 1))
        self._log_priors = np.log1p(-prior), np.log(prior)
        self._samples = [
            (size, *np.unique(counts, return_inverse=True))
            for size, counts in zip((sizes.sum(), *sizes), (kinds.sum(0), *kinds), strict=True)
        ]

    # At tiny shapes, Stirling's series overflows in a branch that is not taken.
    @np.errstate(over="ignore", invalid="ignore")
    def terms(self, nodes: Array) -> tuple[Array, Array]:
        """Each kind's log joint probability with being the same, and with differing, by node."""
        logit, beta = nodes[0, :, None], np.exp(nodes[1, :, None])
        a, b = beta * special.expit(logit), beta * special.expit(-logit)
        pooled, first, second = (
            (log_rising(a, t) + log_rising(b, size - t) - log_rising(beta, size))[:, index]
            for size, t, index in self._samples
        )
        return pooled + self._log_priors[0], first + second + self._log_priors[1]

    def blocks(self, nodes: Array) -> Iterator[tuple[Array, Array, Array]]:
        """The log hyperprior and the terms, for a few nodes at a time."""
        step = max(1, BLOCK // len(self.repeats))
        for start in range(0, nodes.shape[1], step):
            part = nodes[:, start : start + step]
            logits = part - np.array([[0], [np.log(MEDIAN_BETA)]])
            log_prior = (special.log_expit(logits) + special.log_expit(-logits)).sum(0)
            yield log_prior, *self.terms(part)

    def log_density(self, choose: Callable[[Array, Array], Array]) -> Callable[[Array], Array]:
        """The log integrand over nodes, where `choose` makes one term of each kind's two."""
        return lambda nodes: np.concatenate(
            [prior + choose(*terms) @ self.repeats for prior, *terms in self.blocks(nodes)]
        )
