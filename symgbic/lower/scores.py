"""Kernels for any log-likelihood, its score and its information."""

from collections.abc import Sequence

import sympy as sp

from symgbic.derivation.scores import Scores, derive_scores
from symgbic.lower.program import Kernel
from symgbic.lower.rewrites import CANONICAL, SMOOTH, rewrite
from symgbic.lower.straight import straight_kernel


def score_kernels(
    stem: str, scores: Scores, row: Sequence[sp.Symbol], doc: str
) -> tuple[Kernel, Kernel | None]:
    """The fields of a `LogLikelihood`. Both take the row and then the parameters."""
    arguments = [*row, *scores.parameters]
    value = straight_kernel(f"_{stem}_term", arguments, scores.value, doc)
    if scores.score is None:
        return value, None
    # The derivatives of the safe primitives are safe too.
    safe = derive_scores(rewrite(scores.value, (*CANONICAL, *SMOOTH)), scores.parameters)
    assert safe.score is not None and safe.information is not None
    outputs = [*safe.score, *(entry for line in safe.information for entry in line)]
    doc = "Its score, and then its observed information row by row."
    return value, straight_kernel(f"_{stem}_slopes", arguments, outputs, doc)
