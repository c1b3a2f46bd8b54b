"""The variables of one stratum, and their beta-binomial terms given its hyperparameters.

Each probability is drawn from Beta(μβ, (1 − μ)β). The hyperprior makes μ and β / MAX_BETA
independent and uniform on (0, 1), and a node is a column of their two logits.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import special

from symgbic.runtime.base import BLOCK, Array
from symgbic.runtime.numerics.gamma import log_rising

#: As β grows, two draws become one, and no data could then show that a variable does not differ.
MAX_BETA = 8.0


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

    def terms(self, nodes: Array) -> tuple[Array, Array]:
        """Each kind's log joint probability with being the same, and with differing, by node."""
        logit, beta = nodes[0, :, None], MAX_BETA * special.expit(nodes[1, :, None])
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
            log_prior = (special.log_expit(part) + special.log_expit(-part)).sum(0)
            yield log_prior, *self.terms(part)

    def log_density(self, choose: Callable[[Array, Array], Array]) -> Callable[[Array], Array]:
        """The log integrand over nodes, where `choose` makes one term of each kind's two."""
        return lambda nodes: np.concatenate(
            [prior + choose(*terms) @ self.repeats for prior, *terms in self.blocks(nodes)]
        )
