"""The most probable hypothesis in one stratum at a given share, as a mask of the kinds that differ.

A hypothesis's log probability is a log-sum-exp of terms linear in the mask, so it is convex. Hence
variables of one kind go together at the maximum, and a step to the best mask under the tangent
plane never loses. Convexity allows several local maxima, so the climb has many starts.
"""

import numpy as np
from scipy import special

from symgbic.engine.base import Array
from symgbic.selection.screening.rule import Quadrature, integrate_stratum, modes
from symgbic.selection.screening.stratum import Stratum

#: The number of starts is a budget over the number of kinds, within bounds. Many kinds fix the
#: hyperparameters, and then all starts reach one maximum.
_START_BUDGET, _FEWEST_STARTS, _MOST_STARTS = 2000, 2, 24
#: A smaller gain than this, in nats, is a tie.
_TIE = 1e-9


def best_hypothesis(stratum: Stratum, whole: Quadrature, share: float) -> tuple[Array, Quadrature]:
    """The mask, and the integral of its likelihood. `whole` sums over hypotheses at this share."""
    logit = float(special.logit(share))
    # With many variables, the best hypothesis favours hyperparameters far from the whole's.
    joint = stratum.log_density(lambda same, differs: np.maximum(same, differs + logit))
    starts = [
        *(_log_odds(stratum, modes(joint, stratum), logit) > 0),
        _best_near(stratum, whole, logit),
    ]
    tried: dict[bytes, tuple[Array, Quadrature]] = {}
    for mask in starts:
        while mask.tobytes() not in tried:
            integral = _marginal(stratum, mask)
            tried[mask.tobytes()] = mask, integral
            odds = _log_odds(stratum, integral.nodes, logit)
            mask = _climb(np.log(integral.weights) - odds @ mask, odds, mask)[1]
    return max(tried.values(), key=lambda pair: pair[1].value + logit * (stratum.repeats @ pair[0]))


def _marginal(stratum: Stratum, mask: Array) -> Quadrature:
    f = stratum.log_density(lambda same, differs: np.where(mask, differs, same))
    return integrate_stratum(f, stratum)


def _log_odds(stratum: Stratum, nodes: Array, logit: float) -> Array:
    """By node, what each kind's variables add to the log probability by differing."""
    odds = np.empty((nodes.shape[1], len(stratum.repeats)))
    for places, rows, same, differs in stratum.blocks(nodes):
        odds[places] = (differs - same + logit)[rows] * stratum.repeats
    return odds


def _best_near(stratum: Stratum, whole: Quadrature, logit: float) -> Array:
    """The best local maximum, starting from the masks that are best at single nodes."""
    odds = _log_odds(stratum, whole.nodes, logit)
    base = np.log(whole.weights) - np.logaddexp(0, odds / stratum.repeats) @ stratum.repeats
    order = np.argsort(-base - np.maximum(odds, 0).sum(1))
    masks = list({mask.tobytes(): mask for mask in (odds > 0)[order]}.values())
    count = max(_FEWEST_STARTS, min(_MOST_STARTS, _START_BUDGET // odds.shape[1]))
    nothing = np.zeros(odds.shape[1], bool)
    starts = [*masks[:count], *masks[count :: 1 + len(masks) // count], nothing, ~nothing]
    return max((_climb(base, odds, mask) for mask in starts), key=lambda pair: pair[0])[1]


def _climb(base: Array, odds: Array, mask: Array) -> tuple[float, Array]:
    """A local maximum of log Σ exp(base + odds · mask), by tangent steps and single changes."""
    while True:
        logs = base + odds @ mask
        value = float(special.logsumexp(logs))
        step = np.exp(logs - value) @ odds > 0
        if not special.logsumexp(base + odds @ step) > value + _TIE:
            changed = special.logsumexp(logs[:, None] + np.where(mask, -odds, odds), axis=0)
            step = mask ^ (np.arange(len(mask)) == changed.argmax())
            if not special.logsumexp(base + odds @ step) > value + _TIE:
                return value, mask
        mask = step
