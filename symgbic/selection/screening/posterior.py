"""The posterior over the hypotheses (42) of Chakrabarti and Ghosh.

Given a stratum's hyperparameters its variables are independent, so the sum over 2^p hypotheses is a
product of p sums of two terms. The strata are independent too.
"""

from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy import special

from symgbic.runtime.base import EPS, Array, InputError
from symgbic.runtime.notebook import html_table
from symgbic.selection.screening.counts import Counts
from symgbic.selection.screening.rule import Rule, integrate
from symgbic.selection.screening.search import best_hypothesis
from symgbic.selection.screening.stratum import Stratum

STRATA = ("low", "middle", "high")
_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Variable:
    name: str
    stratum: str
    #: How many rows have a 1, under each treatment.
    ones: tuple[int, ...]
    #: The posterior probability that the treatments differ in it, and its numerical error.
    probability: float
    error: float
    #: Whether it differs under the best hypothesis.
    in_best: bool


@dataclass(frozen=True)
class Screen:
    """Which variables differ. `log_evidence` averages over all hypotheses."""

    treatments: tuple[str, ...]
    sizes: tuple[int, ...]
    prior: float
    log_evidence: float
    log_evidence_error: float
    best_log_probability: float
    best_log_probability_error: float
    variables: tuple[Variable, ...]

    @property
    def best(self) -> list[str]:
        """The variables that differ under the most probable hypothesis found."""
        return [variable.name for variable in self.variables if variable.in_best]

    @property
    def probabilities(self) -> dict[str, float]:
        return {variable.name: variable.probability for variable in self.variables}

    def _repr_html_(self) -> str:
        ranked = sorted(self.variables, key=lambda variable: -variable.probability)
        caption = f"The probability that {' and '.join(self.treatments)} differ in each variable"
        return html_table(caption, [vars(variable) for variable in ranked])

    def as_dict(self) -> dict[str, Any]:
        return {"best": self.best, **asdict(self)}


def check_prior(prior: float) -> None:
    if not (isinstance(prior, Real) and 0 < float(prior) < 1):
        raise InputError(
            f"The prior probability that a variable differs is {prior!r}. "
            "Give a number above 0 and below 1."
        )


def screen_counts(counts: Counts, prior: float) -> Screen:
    check_prior(prior)
    strata, p = _strata(counts), len(counts.names)
    probabilities, errors, in_best = np.empty(p), np.empty(p), np.empty(p, bool)
    rules = []
    for level in np.unique(strata):
        members = strata == level
        stratum = Stratum(counts.ones[:, members], counts.sizes, float(prior))
        whole = integrate(stratum.log_density(np.logaddexp), stratum.mean, _TOLERANCE)
        fine, coarse = _probabilities(stratum, whole)[:, stratum.kind_of]
        probabilities[members], errors[members] = np.minimum(fine, 1), np.abs(fine - coarse)
        mask, best = best_hypothesis(stratum, whole)
        in_best[members] = mask[stratum.kind_of]
        rules.append((whole, best))
    rows = int(counts.sizes.sum())
    # Each term is a difference of log-gammas, and the rule leaves out its far tails.
    floor = 8 * EPS * float(special.gammaln(rows + 1000)) + 1e-9
    evidence_error = sum(whole.error for whole, _ in rules) + p * floor
    levels = [STRATA[level] for level in strata]
    ones = map(tuple, counts.ones.T.tolist())
    results = probabilities.tolist(), (errors + floor).tolist(), in_best.tolist()
    return Screen(
        treatments=counts.treatments,
        sizes=tuple(counts.sizes.tolist()),
        prior=float(prior),
        log_evidence=sum(whole.value for whole, _ in rules),
        log_evidence_error=evidence_error,
        best_log_probability=min(0.0, sum(best.value - whole.value for whole, best in rules)),
        best_log_probability_error=evidence_error + sum(best.error for _, best in rules),
        variables=tuple(map(Variable, counts.names, levels, ones, *results)),
    )


def _strata(counts: Counts) -> Array:
    """0 where the two proportions average below 0.2, 2 above 0.8, and otherwise 1."""
    # In whole numbers, so that exactly 0.2 and 0.8 fall alike.
    first, second = counts.sizes.tolist()
    scaled = [5 * (a * second + b * first) for a, b in counts.ones.T.tolist()]
    return np.array([(x >= 2 * first * second) + (x > 8 * first * second) for x in scaled])


def _probabilities(stratum: Stratum, whole: Rule) -> Array:
    """Each kind's probability of differing, by the rule and by the one of twice its step."""
    weights = np.array([whole.weights, whole.coarse_weights])
    total, done = np.zeros((2, len(stratum.repeats))), 0
    for _, same, differs in stratum.blocks(whole.nodes):
        total += weights[:, done : done + len(same)] @ special.expit(differs - same)
        done += len(same)
    return total
