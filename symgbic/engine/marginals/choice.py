"""Which marginal serves which data."""

from collections.abc import Iterator

import numpy as np

from symgbic.engine.base import EPS, Array
from symgbic.engine.data.groups import Groups
from symgbic.engine.marginals.closed import ClosedMarginal, Marginal
from symgbic.engine.marginals.numeric import NumericMarginal
from symgbic.engine.parts import COMPLETE

#: With several parameters and more groups than this, a rough marginal is tried first.
_ROUGH_FROM = 3000


def marginals_near(groups: Groups, estimate: Array, rough: bool = False) -> Iterator[Marginal]:
    """The fastest first, and then slower ones for when rounding or a shortcut spoils it."""
    model = groups.model
    typical = estimate[:, None] * np.array([0.1, 1, 10])
    if not model.terms and model.k > 1 and rough and len(groups) > _ROUGH_FROM:
        yield NumericMarginal(groups, typical, careful=groups.log_anchored is not None, rough=True)
    if groups.log_anchored is None:
        yield ClosedMarginal(groups) if model.terms else NumericMarginal(groups, typical, False)
    if COMPLETE or not model.terms:
        yield NumericMarginal(groups, typical, careful=True)


def log_evidence_given(groups: Groups, hyper: Array) -> float:
    """log m(y | α, β) at one (α, β), for y measured from the origin."""
    if groups.model.closed_marginal is not None and groups.log_anchored is None:
        terms = groups.model.closed_marginal(*groups.totals, *hyper[:, None])
        value = groups.log_h + float(groups.sum(terms))
        if not COMPLETE or EPS * groups.sum(np.abs(terms)) < 3e-8 + 1e-14 * abs(value):
            return value
    if not len(groups):
        return groups.constant
    numeric = NumericMarginal(groups, hyper[:, None], careful=True)
    return float(numeric.constant + numeric(hyper[:, None])[0][0])
