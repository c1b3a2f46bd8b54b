"""What a module's public functions do."""

from collections.abc import Mapping
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from symgbic.engine.base import InputError, Null, Undefined
from symgbic.engine.data.groups import Groups, accepted
from symgbic.engine.evidence.approximations import Approximations
from symgbic.engine.evidence.checking import Check, check_evidence
from symgbic.engine.evidence.conjugate import ConjugateEvidence
from symgbic.engine.family.model import Model
from symgbic.engine.parts import COMPLETE, EXACT, TERMS
from symgbic.engine.posterior.result import Posterior
from symgbic.engine.priors.choice import choose_hyperprior, varied_hyperprior
from symgbic.engine.shared.groups import how_to_set, unknown_names
from symgbic.engine.shared.result import SharedEvidence
from symgbic.engine.terms.effects import Effects
from symgbic.engine.terms.result import TermsEvidence


@np.errstate(all="ignore")
def approximate(
    model: Model, groups: Groups, hyperprior: object, null: Null = None
) -> float | None:
    """Laplace's value under the hyperprior or, with None, GBIC."""
    data = accepted(model, groups)
    if data.unknowns:
        return None
    try:
        if hyperprior is None:
            return Approximations(data.informative).gbic()
        if EXACT:
            return evidence_under(model, data, hyperprior, null).laplace
        prior = choose_hyperprior(hyperprior, data.informative, None)
        return Approximations(data.informative).laplace(prior)
    except Undefined:
        return None


def evidence_under(
    model: Model,
    groups: Any,
    hyperprior: object,
    null: Null,
    spread: float = 1.0,
    estimating: bool = False,
) -> ConjugateEvidence:
    """Nothing is computed until a field is read."""
    if not COMPLETE:
        return ConjugateEvidence(model, groups, partial(choose_hyperprior, hyperprior), null)
    set_up = partial(varied_hyperprior, hyperprior, spread=spread, estimating=estimating)
    if model.shared and getattr(groups, "unknowns", False):
        return SharedEvidence(model, groups, set_up, null)
    return ConjugateEvidence(model, groups, set_up, null)


def evidence_of(
    model: Model, groups: Any, hyperprior: object, null: Null, terms: Mapping[str, ArrayLike] | None
) -> ConjugateEvidence:
    """A fault in the arguments is reported here, and not when a field is read."""
    if terms is not None:
        return cast(ConjugateEvidence, _with_terms(model, groups, hyperprior, null, terms))
    result = evidence_under(model, groups, hyperprior, null)
    _ = result.separate
    return result


def posterior_of(
    model: Model,
    groups: Any,
    hyperprior: object,
    null: Null,
    terms: Mapping[str, ArrayLike] | None,
    level: float,
    *contrasts: Any,
) -> Any:
    if terms is not None and not TERMS:
        _with_terms(model, groups, hyperprior, null, terms)
    if TERMS and terms is not None:
        return Effects(_with_terms(model, groups, hyperprior, null, terms), level, *contrasts)
    return Posterior(partial(evidence_under, model, groups, hyperprior, null), level, *contrasts)


def _with_terms(model: Model, groups: Any, hyperprior: Any, null: Null, terms: Any) -> Any:
    if not TERMS:
        raise InputError("This module has no terms. Generate it with --only evidence,terms.")
    if null is not None:
        raise InputError("A null is for a model with no terms. Leave out one or the other.")
    return TermsEvidence(model, groups, partial(varied_hyperprior, hyperprior), terms)


def check_under(model: Model, groups: Any, hyperprior: object, null: Null) -> Check:
    result = evidence_under(model, groups, hyperprior, null)
    if groups.unknowns:
        raise InputError(
            f"GBIC takes {unknown_names(groups.unknowns)} as known, so there is nothing to check "
            f"while it is unset. {how_to_set(groups.unknowns)}"
        )
    return check_evidence(result)
