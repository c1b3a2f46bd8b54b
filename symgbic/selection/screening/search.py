"""The most probable hypothesis in one stratum at a given share, as a mask of the kinds that differ.

A hypothesis's log probability is a log-sum-exp of terms linear in the mask, so it is convex. Hence
variables of one kind go together at the maximum, and a step to the best mask under the tangent
plane never loses. Convexity allows several local maxima, so the climb has many starts.
"""

import numpy as np
from scipy import special

from symgbic.engine.base import Array
from symgbic.selection.screening.rule import Rule, integrate, peaks
from symgbic.selection.screening.stratum import Stratum

_STARTS = 24
#: A smaller gain than this, in nats, is a tie.
_TIE = 1e-9


def best_hypothesis(stratum: Stratum, whole: Rule, share: float) -> tuple[Array, Rule]:
    """The mask, and the integral of its likelihood. `whole` sums over hypotheses at this share."""
    logit = float(special.logit(share))
    # With many variables, the best hypothesis favours hyperparameters far from the whole's.
    joint = stratum.log_density(lambda same, differs: np.maximum(same, differs + logit))
    starts = [
        *(_log_odds(stratum, peaks(joint, stratum), logit) > 0),
        _best_near(stratum, whole, logit),
    ]
    tried: dict[bytes, tuple[Array, Rule]] = {}
    for mask in starts:
        while mask.tobytes() not in tried:
            rule = _integrate(stratum, mask)
            tried[mask.tobytes()] = mask, rule
            odds = _log_odds(stratum, rule.nodes, logit)
            mask = _climb(np.log(rule.weights) - odds @ mask, odds, mask)[1]
    return max(tried.values(), key=lambda pair: pair[1].value + logit * (stratum.repeats @ pair[0]))


def _integrate(stratum: Stratum, mask: Array) -> Rule:
    f = stratum.log_density(lambda same, differs: np.where(mask, differs, same))
    return integrate(f, stratum)


def _log_odds(stratum: Stratum, nodes: Array, logit: float) -> Array:
    """By node, what each kind's variables add to the log probability by differing."""
    odds = np.empty((nodes.shape[1], len(stratum.repeats)))
    for places, rows, same, differs in stratum.blocks(nodes):
        odds[places] = (differs - same + logit)[rows] * stratum.repeats
    return odds


def _best_near(stratum: Stratum, whole: Rule, logit: float) -> Array:
    """The best of the climbs from masks that suit single nodes of the whole posterior."""
    odds = _log_odds(stratum, whole.nodes, logit)
    base = np.log(whole.weights) - np.logaddexp(0, odds / stratum.repeats) @ stratum.repeats
    order = np.argsort(-base - np.maximum(odds, 0).sum(1))
    masks = list({mask.tobytes(): mask for mask in (odds > 0)[order]}.values())
    # Many kinds pin the hyperparameters down, and then the starts all lead one way.
    count = max(2, min(_STARTS, 2000 // odds.shape[1]))
    nothing = np.zeros(odds.shape[1], bool)
    starts = [*masks[:count], *masks[count :: 1 + len(masks) // count], nothing, ~nothing]
    return max((_climb(base, odds, mask) for mask in starts), key=lambda pair: pair[0])[1]


def _climb(base: Array, odds: Array, mask: Array) -> tuple[float, Array]:
    """A local maximum of log Σ exp(base + odds · mask), by tangent steps and single changes."""
    while True:
        logs = base + odds @ mask
        height = float(special.logsumexp(logs))
        step = np.exp(logs - height) @ odds > 0
        if not special.logsumexp(base + odds @ step) > height + _TIE:
            changed = special.logsumexp(logs[:, None] + np.where(mask, -odds, odds), axis=0)
            step = mask ^ (np.arange(len(mask)) == changed.argmax())
            if not special.logsumexp(base + odds @ step) > height + _TIE:
                return height, mask
        mask = step
