"""EBIC from a model's fit, and the robust prior behind it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import integrate

from symgbic.runtime.base import InputError
from symgbic.runtime.ebic import EBIC, ebic_of


def ebic(
    *,
    loglik: float,
    estimate: Any,
    information: Any,
    sample_sizes: Any = None,
    common: Any = (),
    case_information: Any = None,
    names: Sequence[str] | None = None,
    whitening: str = "symmetric",
) -> EBIC:
    """EBIC and EBIC*, on the scale of 2 log m: larger is better.

    `information` is minus the Hessian of the log-likelihood at the `estimate`. The parameters
    should range over the whole line, with 0 as their null value. `common` lists those that
    every model has, by position or by name. Give the others' effective `sample_sizes`, or each
    case's expected information, from which they follow.
    """
    if names is None and hasattr(estimate, "keys"):
        names, estimate = list(estimate.keys()), [estimate[name] for name in estimate.keys()]  # noqa: SIM118
    return ebic_of(
        loglik, estimate, information, sample_sizes, common, case_information, names, whitening
    )


def robust_prior(xi: Any, b: float, d: float) -> Any:
    """The density of Berger's (1985) robust prior, for an estimate of variance d and b ≥ d.

    It is close to the Cauchy with scale √b. EBIC takes b = n d, for effective sample size n.
    """
    if not 0 < d <= b < np.inf:
        raise InputError(f"The robust prior needs 0 < d ≤ b, but d = {d} and b = {b}.")
    square = np.square(np.asarray(xi, float))[..., None]

    def normal(root: Any, square: Any) -> Any:
        variance = (d + b) / (2 * root * root) - d
        return np.exp(-square / (2 * variance)) / np.sqrt(2 * np.pi * variance)

    # Over √λ the mixing density is uniform. Far from 0, only small λ counts.
    reach = 1 / np.maximum(np.sqrt(square / (d + b)) / 7, 1)
    return integrate.tanhsinh(normal, 0, reach, args=(square,), rtol=1e-13).integral[..., 0][()]
