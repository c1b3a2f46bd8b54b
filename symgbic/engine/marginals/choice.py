"""Which marginal serves which data."""

from collections.abc import Iterator

import numpy as np

from symgbic.engine.base import EPS, Array, require_digits
from symgbic.engine.data.groups import Groups
from symgbic.engine.family.conjugate import log_normaliser
from symgbic.engine.marginals.closed import ClosedMarginal, Marginal
from symgbic.engine.marginals.numeric import NumericMarginal
from symgbic.engine.parts import COMPLETE, EXACT

#: With several parameters and more groups than this, a rough marginal is tried first.
_ROUGH_FROM = 3000
#: The closed form's terms may cancel to this error. Several such errors stay within the 1e-6.
_CLOSED_ROUNDING = 3e-8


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


def log_marginal_at(groups: Groups, hyper: Array) -> float:
    """log m(y | α, β) at one (α, β), less the summary's `constant`."""
    model, prior = groups.model, hyper[:, None]
    if not EXACT:
        (before, error), (after, errors) = (
            log_normaliser(model, prior + t) for t in (0, groups.totals)
        )
        require_digits(groups.sum(error + errors))
        return float(groups.sum(before - after))
    if model.closed_marginal is not None and groups.log_anchored is None:
        value = float(groups.sum(terms := model.closed_marginal(*groups.totals, *prior)))
        allowed = _CLOSED_ROUNDING + 1e-14 * abs(groups.log_h + value)
        if not COMPLETE or EPS * groups.sum(np.abs(terms)) < allowed:
            return value
    if not len(groups):
        return 0.0
    numeric = NumericMarginal(groups, prior, careful=True)
    return float(numeric.constant - groups.constant + numeric(prior)[0][0])
