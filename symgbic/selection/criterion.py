"""EBIC from a model's fit, and the robust prior behind it."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import integrate

from symgbic.engine.base import Array, InputError
from symgbic.engine.ebic.criterion import EBIC, ebic_of
from symgbic.selection.fits.reading import StatsmodelsFit
from symgbic.selection.fits.scoring import Clusters, Common, ebic_of_fit

#: Far from 0 the mixture's terms fall as exp(−x²), and are cut off at this x.
_REACH = 7
_TOLERANCE = 1e-13


def ebic(
    fit: StatsmodelsFit | None = None,
    *,
    loglik: float | None = None,
    estimate: ArrayLike | Mapping[str, float] | None = None,
    information: ArrayLike | None = None,
    sample_sizes: ArrayLike | None = None,
    common: Common = (),
    case_information: Array | Callable[[Array], Array] | None = None,
    names: Sequence[str] | None = None,
    whitening: str = "symmetric",
    clusters: Clusters = None,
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
    if loglik is None or estimate is None or information is None:
        raise InputError("Give a statsmodels fit, or else loglik, estimate and information.")
    if clusters is not None or test_intercept:
        raise InputError(
            "clusters and test_intercept need a fit. Use case_information and common instead."
        )
    if names is None and hasattr(estimate, "items"):  # A dictionary, or a pandas Series.
        pairs = list(estimate.items())
        names, estimate = [name for name, _ in pairs], [value for _, value in pairs]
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
    reach = 1 / np.maximum(np.sqrt(square / (d + b)) / _REACH, 1)
    found = integrate.tanhsinh(normal, 0, reach, args=(square,), rtol=_TOLERANCE)
    return found.integral[..., 0][()]
