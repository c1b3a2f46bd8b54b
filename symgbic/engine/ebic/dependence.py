"""Whether the rows of a cluster move together, which a likelihood of independent rows denies."""

import numpy as np
from scipy import special

from symgbic.engine.base import Array, InputError
from symgbic.engine.data.grouping import Grouping

#: About this share of independent data sets is refused.
_FALSE_REFUSALS = 0.01
#: A variance that is understated by a smaller factor changes no verdict, however sure that is.
_HARMLESS_INFLATION = 1.1


def require_independent_rows(clusters: Grouping, scores: Array, counts: Array) -> None:
    """`scores` has axes over a row's kinds of case, the rows and the tested directions, and
    `counts` says how many cases each kind of each row has.

    Independent scores have squared cluster totals that add up to about their own squares. The
    ratio is set against a scaled χ² whose variance also comes from the scores, so that
    overdispersion and unequal variances are not taken for dependence.
    """
    directions = scores.shape[-1]
    for score in np.moveaxis(scores, -1, 0):
        unit = score / np.abs(score).max(initial=np.finfo(float).tiny)
        total, squares, fourths = (clusters.sum((counts * unit**n).sum(0)) for n in (1, 2, 4))
        pairs = squares @ squares - fourths.sum()
        if pairs <= 0 or (inflation := total @ total / squares.sum()) < _HARMLESS_INFLATION:
            continue
        freedom = squares.sum() ** 2 / pairs
        if special.chdtrc(freedom, freedom * inflation) < _FALSE_REFUSALS / directions:
            raise InputError(
                "Rows in the same cluster are not independent: a tested parameter varies at least "
                f"{inflation:.1f} times as much as the likelihood says, so EBIC would overstate "
                "the evidence. Make the clusters the groups and test it as a term, as in "
                "`symgbic evidence --group CLUSTER --terms COLUMN`."
            )
