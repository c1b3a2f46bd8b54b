"""Exchangeable variables, and their beta-binomial terms given the hyperparameters.

Each probability is drawn from Beta(μβ, (1 − μ)β). The hyperprior makes β over its cap, μ, and the
square root of the share that differ independent and uniform on (0, 1). A node is a column of their
logits, and has no third row if the share is given.

So the share is Beta(½, 1). A uniform share would overstate the probabilities when few differ.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import special

from symgbic.engine.base import EPS, Array
from symgbic.engine.numerics.gamma import log_rising

#: As β grows, two draws become one, and no data could then show that a variable does not differ.
#: βμ(1 − μ) is about the precision of a draw's log odds, so capping it treats rare and common
#: variables alike. At the cap, the log odds ratio of two draws has a standard deviation near 0.7.
MAX_PRECISION = 4.0
#: The data make one of the paper's strata look narrower than it is, so its β has a lower cap.
MAX_STRATUM_BETA = 8.0
#: The hyperprior has no mass to speak of beyond this logit, and the terms would overflow.
_MAX_LOGIT = 80.0
#: The size of β that the bound on rounding allows for. Only a rare variable's cap is so high.
_LARGE_BETA = 1000
#: Nodes that differ only in the share have the same terms, so a block holds a few such runs.
_MIN_BLOCK = 64
#: Nodes times kinds in a block.
_CELLS = 1 << 17

#: From nodes to the logarithm of an integrand.
type LogDensity = Callable[[Array], Array]


class Stratum:
    """Variables with equal counts are one kind, and are computed once."""

    def __init__(self, ones: Array, sizes: Array, chosen_by_data: bool) -> None:
        kinds, self.kind_of, repeats = np.unique(
            ones, axis=1, return_inverse=True, return_counts=True
        )
        self.p, self.repeats = ones.shape[1], repeats.astype(float)
        self.mean = float((ones.sum() + 0.5) / (self.p * sizes.sum() + 1))
        #: The rounding error of a log integrand, which is a sum of differences of log-gammas.
        self.rounding = 8 * EPS * self.p * float(special.gammaln(sizes.sum() + _LARGE_BETA))
        self._chosen_by_data = chosen_by_data
        self._samples = [
            (size, *np.unique(counts, return_inverse=True))
            for size, counts in zip((sizes.sum(), *sizes), (kinds.sum(0), *kinds), strict=True)
        ]

    def terms(self, nodes: Array) -> tuple[Array, Array]:
        """Each kind's log likelihood if it is the same, and if it differs, by node."""
        logits = np.clip(nodes[:2, :, None], -_MAX_LOGIT, _MAX_LOGIT)
        mean, rest = special.expit(logits[1]), special.expit(-logits[1])
        cap = MAX_STRATUM_BETA if self._chosen_by_data else MAX_PRECISION / (mean * rest)
        beta = cap * special.expit(logits[0])
        a, b = beta * mean, beta * rest
        pooled, first, second = (
            (log_rising(a, t) + log_rising(b, size - t) - log_rising(beta, size))[:, index]
            for size, t, index in self._samples
        )
        return pooled, first + second

    def blocks(self, nodes: Array) -> Iterator[tuple[Array, Array, Array, Array]]:
        """By block: its nodes' indices, each node's row in the two tables, and the `terms`.

        Nodes that have the same (β, μ) share a row.
        """
        order = np.lexsort(nodes[:2])
        step = max(_MIN_BLOCK, _CELLS // len(self.repeats))
        for start in range(0, len(order), step):
            places = order[start : start + step]
            pairs = nodes[:2, places]
            is_new = np.append(True, (pairs[:, 1:] != pairs[:, :-1]).any(0))
            yield places, np.cumsum(is_new) - 1, *self.terms(pairs[:, is_new])

    def log_density(self, choose: Callable[[Array, Array], Array]) -> LogDensity:
        """The log integrand over (β, μ), where `choose` makes one term of each kind's two."""

        def log_density(nodes: Array) -> Array:
            values = _log_hyperprior(nodes)
            for places, rows, same, differs in self.blocks(nodes):
                values[places] += (choose(same, differs) @ self.repeats)[rows]
            return values

        return log_density

    def log_mixture(self, nodes: Array, prior: float | None) -> Array:
        """The log integrand of the sum over all hypotheses."""
        values = _log_hyperprior(nodes)
        for places, log_scale, same, differs in self.joint(nodes, prior):
            same += differs
            values[places] += log_scale + np.log(same, out=same) @ self.repeats
        return values

    def joint(
        self, nodes: Array, prior: float | None
    ) -> Iterator[tuple[Array, Array, Array, Array]]:
        """By block, each kind's joint probabilities of the data with not differing and differing.

        Before them come the nodes' indices, and the log of the factor that scaled them at each.
        """
        if prior is None:
            root = special.expit(nodes[2, :, None])
            share, rest = root * root, special.expit(-nodes[2, :, None]) * (1 + root)
        else:
            share, rest = (np.full((nodes.shape[1], 1), each) for each in (prior, 1 - prior))
        for places, rows, *terms in self.blocks(nodes):
            top = np.maximum(*terms)
            same, differs = (np.exp(term - top)[rows] for term in terms)
            same *= rest[places]
            differs *= share[places]
            yield places, (top @ self.repeats)[rows], same, differs


def _log_hyperprior(nodes: Array) -> Array:
    return (special.log_expit(nodes) + special.log_expit(-nodes)).sum(0)
