"""Whether Pearson's statistic shows that rows vary more, or less, than their family says."""

import math

#: Minus the log of Bernstein's bound on the chance of a false alarm. The bound is loose.
_LOG_FALSE_ALARM = 7.0
#: No family is exactly true, and a variance within this factor of its own counts as fitting.
_CLOSE_ENOUGH = 1.1


def variance_fits(ratio: float, excess: float, variance: float, third: float) -> bool:
    """`ratio` is the rows' variance over the family's.

    `excess` is the statistic less its mean. Its `variance` and `third` cumulant are the family's.
    """
    allowed = math.sqrt(2 * _LOG_FALSE_ALARM * variance)
    if excess > 0:
        allowed += _LOG_FALSE_ALARM * third / (2 * variance)
    return bool(abs(excess) <= allowed or 1 / _CLOSE_ENOUGH < ratio < _CLOSE_ENOUGH)
