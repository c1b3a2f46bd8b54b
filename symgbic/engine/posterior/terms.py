"""GBIC taken apart, as in sections 2.1 and 4 of Chakrabarti and Ghosh."""

import math

import numpy as np

from symgbic.engine.base import Undefined, log_det
from symgbic.engine.evidence.conjugate import ConjugateEvidence


def laplace_terms(result: ConjugateEvidence) -> dict[str, float] | None:
    """The six groups of terms of (4), and the boundary groups' exact terms. They add to Laplace."""
    if result.laplace is None:
        return None
    fit, data = result.approximations, result.data
    s, first_stage = len(fit.information), fit.first_stage
    kernel = data.sum(
        data.model.exponent(data.from_origin(data.totals), data.theta_from_origin(data.anchors))
    )
    if data.model.scaling and data.log_unit:
        # θ itself may be beyond floating point. Its unit moves these terms, but not their sum.
        kernel = data.sum(data.model.exponent(data.totals, data.anchors))
        kernel -= data.model.scaling.kappa * data.log_unit * data.sum(data.r)
    likelihood = data.log_likelihood(data.anchors)
    boundary = first_stage["likelihood"] + first_stage["boundary"] - likelihood
    each, once = fit.interior.p * data.log_unit, (s - 1) * data.log_unit
    return {
        "likelihood": float(kernel),
        "log_h": float(likelihood - kernel),
        "curvature": first_stage["curvature"] - each,
        "prior": first_stage["prior"] + first_stage["gaussian"] + each,
        "hyper_curvature": -float(log_det(fit.interior.p * fit.information)) / 2 + once,
        "hyperprior": s / 2 * math.log(2 * math.pi) + result.prior.log_density(fit.hyper) - once,
        "boundary": boundary if len(data.boundary) else 0.0,
    }


def gbic_less_bic(result: ConjugateEvidence) -> dict[str, float] | None:
    """The terms of (47), and what boundary groups add to the difference."""
    if result.gbic is None or result.bic is None:
        return None
    fit = result.approximations
    groups, first_stage = result.data.interior, fit.first_stage
    unit = groups.p * groups.log_unit
    terms = {
        "prior": first_stage["prior"] + unit,
        "jeffreys": first_stage["curvature"]
        - unit
        + groups.model.k / 2 * groups.sum(np.log(groups.n)),
        "gaussian": first_stage["gaussian"],
        "hyperparameters": -len(fit.information) / 2 * math.log(groups.p),
    }
    rest = result.gbic - result.bic - sum(terms.values()) if len(result.data.boundary) else 0.0
    return {name: float(value) for name, value in terms.items()} | {"boundary": float(rest)}


def stochastic_complexity(result: ConjugateEvidence) -> dict[str, float]:
    """Equations (44) and (45). The simpler model is the null if there is one, else the pooled."""
    simpler = result.pooled if result.null is None else result.null
    if result.exact is None or simpler is None:
        raise Undefined("the evidence is undefined")
    mixture = math.log(2) - float(np.logaddexp(simpler, result.exact))
    return {"both_models": mixture, "groups_differ": -result.exact}
