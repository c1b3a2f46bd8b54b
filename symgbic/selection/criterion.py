"""EBIC from a model's fit, and the robust prior behind it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import integrate

from symgbic.engine.base import Array, InputError
from symgbic.engine.ebic.criterion import EBIC, ebic_of
from symgbic.selection.fits.scoring import ebic_of_fit


def ebic(
    fit: Any = None,
    *,
    loglik: Any = None,
    estimate: Any = None,
    information: ArrayLike | None = None,
    sample_sizes: ArrayLike | None = None,
    common: Any = (),
    case_information: Any = None,
    names: Sequence[str] | None = None,
    whitening: str = "symmetric",
    clusters: ArrayLike | None = None,
    test_intercept: bool = False,
) -> EBIC:
    """EBIC and EBIC*, on the scale of 2 log m: larger is better.

    `fit` is a statsmodels result. Its intercept and its dispersion are common to the models,
    beside what `common` names. `clusters` labels its rows, and makes each cluster a case.

    For any other model, give `loglik`, `estimate` and `information`.
    `information` is minus the Hessian of the log-likelihood at the `estimate`. The parameters
    should range over the whole line, with 0 as their null value. `common` lists those that
    every model has, by position or by name. Give the others' effective `sample_sizes`, or each
    case's expected information, from which they follow.
    """
    if fit is not None:
        by_hand = (loglik, estimate, information, sample_sizes, case_information, names)
        if any(each is not None for each in by_hand):
            raise InputError("A fit takes only common, clusters, test_intercept and whitening.")
        return ebic_of_fit(fit, common, clusters, test_intercept, whitening)
    if any(each is None for each in (loglik, estimate, information)):
        raise InputError("Give a statsmodels fit, or else loglik, estimate and information.")
    if clusters is not None or test_intercept:
        raise InputError(
            "clusters and test_intercept need a fit. Use case_information and common instead."
        )
    if names is None and hasattr(estimate, "keys"):
        names, estimate = list(estimate.keys()), [estimate[name] for name in estimate.keys()]  # noqa: SIM118
    return ebic_of(
        loglik, estimate, information, sample_sizes, common, case_information, names, whitening
    )


def robust_prior(xi: ArrayLike, b: float, d: float) -> Array:
    """The density of Berger's (1985) robust prior, for an estimate of variance d and b ≥ d.

    It is close to the Cauchy with scale √b. EBIC takes b = n d, for effective sample size n.
    """
    if not 0 < d <= b < np.inf:
        raise InputError(f"The robust prior needs 0 < d ≤ b, but d = {d} and b = {b}.")
    square = np.square(np.asarray(xi, float))[..., None]

    def normal(root: Array, square: Array) -> Array:
        variance = (d + b) / (2 * root * root) - d
        return np.exp(-square / (2 * variance)) / np.sqrt(2 * np.pi * variance)

    # Over √λ the mixing density is uniform. Far from 0, only small λ counts.
    reach = 1 / np.maximum(np.sqrt(square / (d + b)) / 7, 1)
    return integrate.tanhsinh(normal, 0, reach, args=(square,), rtol=1e-13).integral[..., 0][()]
