"""A generalised linear model's log-likelihood, and its derivatives in the linear predictor."""

import math

import numpy as np
from scipy import optimize, special

from symgbic.engine.base import Array, InputError
from symgbic.selection.fits.reading import GLM, StatsmodelsFit

#: Two sums of the same squares agree to this share of their value, or, where the residuals cancel,
#: to the next share of the response's own squares.
_AGREEMENT, _ROUNDING = 1e-6, 1e-12
#: In nats. A badly predicted row loses digits in 1 − mean, which statsmodels' own sum keeps.
_LOGLIK_SLACK = 0.01
#: The log of the dispersion is bracketed from this far below the deviance's estimate,
_FIRST_STEP = 0.1
#: and the likelihood is interpolated this far to each side of its maximum, to this degree.
_HALF_SPAN, _DEGREE = 0.25, 10
#: At a regular maximum, the interpolant's is this close to the optimiser's.
_SAME_MAXIMUM = 1e-3


def derivatives(glm: GLM, mean: Array) -> tuple[Array, Array, Array]:
    """Each row's score, observed information and expected information, at dispersion 1."""
    link, variance = glm.family.link, glm.family.variance
    slope, spread, residual = link.deriv(mean), variance(mean), glm.y - mean
    expected = glm.weights * glm.frequencies / (slope * slope * spread)
    bend = link.deriv2(mean) / slope + variance.deriv(mean) / spread
    return expected * slope * residual, expected * (1 + residual * bend), expected


def pearson_dispersion(glm: GLM, mean: Array) -> float:
    squares = glm.weights * np.square(glm.y - mean) / glm.family.variance(mean)
    return float(np.average(squares, weights=glm.frequencies))


def log_likelihood(glm: GLM, mean: Array, dispersion: float) -> float:
    """statsmodels raises a count's probability to its weight; here the weight is its size."""
    size, count = glm.weights, np.rint(glm.y * glm.weights)
    match glm.kind:
        case "Binomial":
            rest = np.rint(size) - count
            rows = special.xlogy(count, mean) + special.xlog1py(rest, -mean)
            rows -= np.log1p(count + rest) + special.betaln(count + 1, rest + 1)
        case "Poisson":
            rows = special.xlogy(count, size * mean) - size * mean - special.gammaln(count + 1)
        case "NegativeBinomial":
            shape, odds = size / glm.family.alpha, glm.family.alpha * mean
            rows = special.xlogy(count, odds) - (count + shape) * np.log1p(odds)
            rows -= np.log(count + shape) + special.betaln(count + 1, shape)
        case _:
            rows = glm.family.loglike_obs(glm.y, mean, size, dispersion)
    return float(glm.frequencies @ rows)


def require_reproduced(glm: GLM, fit: StatsmodelsFit) -> None:
    """At the fit's estimate, the model as it was read must give the fit's own measure of fit.

    That is `llf` for the discrete models. For the others, `llf` may rest on an offset that was
    never fitted, or on a family that a later model changed, so their weighted squares serve.
    """
    mean = glm.mean(glm.estimate)
    if type(fit.model).__name__ in ("Logit", "Probit", "Poisson"):
        name, ours = "llf", log_likelihood(glm, mean, 1.0)
        slack = _LOGLIK_SLACK + _ROUNDING * glm.y.sum()
    else:
        name = "pearson_chi2" if type(fit.model).__name__ == "GLM" else "ssr"
        ours = pearson_dispersion(glm, mean) * glm.frequencies.sum()
        slack = _ROUNDING * glm.frequencies @ (glm.weights * glm.y**2 / glm.family.variance(mean))
    theirs = float(getattr(fit, name))
    if abs(ours - theirs) > _AGREEMENT * abs(theirs) + slack:
        raise InputError(
            f"The model's data and weights give {name} = {ours:.8g}, but the fit has {theirs:.8g}, "
            "so they are not what was fitted. If they have changed since, fit again."
        )


def fitted_dispersion(glm: GLM, mean: Array) -> tuple[float, float]:
    """The dispersion of greatest likelihood, and the observed information on its log."""
    rows = float(glm.frequencies.sum())
    start = float(glm.family.deviance(glm.y, mean, glm.weights, glm.frequencies)) / rows
    if glm.kind in ("Gaussian", "InverseGaussian"):
        return start, rows / 2

    def loss(log: float) -> float:
        return -log_likelihood(glm, mean, float(np.exp(log)))

    if 0 < start < math.inf:
        found = optimize.minimize_scalar(loss, (math.log(start) - _FIRST_STEP, math.log(start)))
        # The Tweedie density is a series, so the derivatives come from an interpolant.
        span = (found.x - _HALF_SPAN, found.x + _HALF_SPAN)
        curve = np.polynomial.Chebyshev.interpolate(np.vectorize(loss), _DEGREE, span)
        peak = found.x - curve.deriv()(found.x) / curve.deriv(2)(found.x)
        if abs(peak - found.x) < _SAME_MAXIMUM:
            return math.exp(peak), float(curve.deriv(2)(peak))
    raise InputError(
        f"The {glm.kind} likelihood has no maximum in the dispersion. Check that the family "
        "admits every value of the response."
    )
