"""The posterior over the hypotheses (42) of Chakrabarti and Ghosh.

Given a stratum's hyperparameters its variables are independent, so the sum over 2^p hypotheses is a
product of p sums of two terms. The paper's strata are independent too, and each has its own share.
"""

import math
from dataclasses import asdict, dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from scipy import special

from symgbic.document.display import Displayed
from symgbic.document.parts import Document
from symgbic.engine.base import Array, InputError
from symgbic.selection.screening import words
from symgbic.selection.screening.counts import Counts
from symgbic.selection.screening.rule import Quadrature, integrate_stratum
from symgbic.selection.screening.search import best_hypothesis
from symgbic.selection.screening.stratum import Stratum

STRATA = ("low", "middle", "high")
#: A probability's integrand is rougher than the evidence's, so its error is taken as a multiple
#: of the evidence's. The floor covers the dropped nodes.
_ERROR_FACTOR, _ERROR_FLOOR = 10, 1e-7
#: The share of the variables that differ is Beta(a, b), as `Stratum` has it.
_SHARE_PRIOR = 0.5, 1


@dataclass(frozen=True)
class Variable:
    name: str
    #: One of STRATA, or "all" without strata.
    stratum: str
    #: How many rows have a 1, under each treatment.
    ones: tuple[int, ...]
    #: The posterior probability that the treatments differ in it, and its numerical error.
    probability: float
    error: float
    #: Whether it differs under the best hypothesis.
    in_best: bool


@dataclass(frozen=True)
class Screen(Displayed):
    """Which variables differ. `log_evidence` averages over all hypotheses."""

    treatments: tuple[str, ...]
    sizes: tuple[int, ...]
    #: The probability that a variable differs, if it was given and not learnt.
    prior: float | None
    #: The posterior mean and standard deviation of the share of these variables that differ.
    share: float
    share_sd: float
    log_evidence: float
    log_evidence_error: float
    best_log_probability: float
    best_log_probability_error: float
    variables: tuple[Variable, ...]

    @property
    def best(self) -> list[str]:
        """The variables that differ under the most probable hypothesis found, given the share."""
        return [variable.name for variable in self.variables if variable.in_best]

    @property
    def probabilities(self) -> dict[str, float]:
        return {variable.name: variable.probability for variable in self.variables}

    def document(self) -> Document:
        return words.document(self)

    def as_dict(self) -> dict[str, Any]:
        return {"best": self.best, **asdict(self)}


def check_prior(prior: float | None) -> None:
    if prior is not None and not (isinstance(prior, Real) and 0 < float(prior) < 1):
        raise InputError(
            f"The prior probability that a variable differs is {prior!r}. "
            "Give a number above 0 and below 1, or leave it out to learn it from the data."
        )


def screen_counts(counts: Counts, prior: float | None = None, strata: bool = False) -> Screen:
    check_prior(prior)
    prior, p = None if prior is None else float(prior), len(counts.names)
    levels = np.array(STRATA)[_strata(counts)] if strata else np.full(p, "all")
    probabilities, errors, in_best = np.empty(p), np.empty(p), np.empty(p, bool)
    evidence = evidence_error = best = best_error = variance = 0.0
    for level in np.unique(levels):
        members = levels == level
        stratum = Stratum(counts.ones[:, members], counts.sizes, strata)
        whole = integrate_stratum(partial(stratum.log_mixture, prior=prior), stratum, prior is None)
        by_kind, count_variance = _moments(stratum, whole, prior)
        mask, log_joint, error = _best(stratum, whole, prior, float(by_kind @ stratum.repeats))
        probabilities[members], in_best[members] = by_kind[stratum.kind_of], mask[stratum.kind_of]
        # The other variables' rounding cancels from a probability.
        rule_error = max(whole.error - stratum.rounding, _ERROR_FLOOR)
        errors[members] = _ERROR_FACTOR * rule_error + stratum.rounding / stratum.p
        evidence, evidence_error = evidence + whole.value, evidence_error + whole.error
        best, best_error, variance = best + log_joint, best_error + error, variance + count_variance
    ones = map(tuple, counts.ones.T.tolist())
    results = probabilities.tolist(), errors.tolist(), in_best.tolist()
    return Screen(
        treatments=counts.treatments,
        sizes=tuple(counts.sizes.tolist()),
        prior=prior,
        share=float(probabilities.mean()),
        share_sd=math.sqrt(variance) / p,
        log_evidence=evidence,
        log_evidence_error=evidence_error,
        best_log_probability=min(0.0, best - evidence),
        best_log_probability_error=evidence_error + best_error,
        variables=tuple(map(Variable, counts.names, levels.tolist(), ones, *results, strict=True)),
    )


def _strata(counts: Counts) -> Array:
    """0 where the two proportions average below 0.2, 2 above 0.8, and otherwise 1."""
    # In whole numbers, so that exactly 0.2 and 0.8 fall alike.
    first, second = counts.sizes.tolist()
    scaled = [5 * (a * second + b * first) for a, b in counts.ones.T.tolist()]
    return np.array([(x >= 2 * first * second) + (x > 8 * first * second) for x in scaled])


def _moments(stratum: Stratum, whole: Quadrature, prior: float | None) -> tuple[Array, float]:
    """Each kind's probability of differing, and the variance of the number that differ."""
    total, (means, variances) = np.zeros(len(stratum.repeats)), np.empty((2, len(whole.weights)))
    for places, _, same, differs in stratum.joint(whole.nodes, prior):
        differs /= same + differs
        total += whole.weights[places] @ differs
        means[places] = differs @ stratum.repeats
        variances[places] = (differs * (1 - differs)) @ stratum.repeats
    between = np.square(means - whole.weights @ means)
    return np.minimum(total, 1), float(whole.weights @ (variances + between))


def _best(
    stratum: Stratum, whole: Quadrature, prior: float | None, expected: float
) -> tuple[Array, float, float]:
    """The best hypothesis, its log joint probability with the data, and the error of that.

    A learnt share is held at its posterior mean for the search. Left free, it gives "all differ"
    and "none differs" so much of the prior that one of them often wins, against the probabilities.
    """
    p, (a, b) = stratum.p, _SHARE_PRIOR
    share = prior or (expected + a) / (p + a + b)
    if prior is None:
        whole = integrate_stratum(partial(stratum.log_mixture, prior=share), stratum)
    mask, integral = best_hypothesis(stratum, whole, share)
    count = float(stratum.repeats @ mask)
    if prior is None:
        log_prior = float(special.betaln(count + a, p - count + b) - special.betaln(a, b))
    else:
        log_prior = count * math.log(prior) + (p - count) * math.log1p(-prior)
    return mask, log_prior + integral.value, integral.error
