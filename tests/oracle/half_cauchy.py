"""The default hyperprior: τ is half-Cauchy, and the groups' prior has β = unit(m) / τ²."""

import numpy as np

from tests.oracle.quadrature import LINE, POSITIVE, log_integral

#: Beyond this τ, or its reciprocal, there is no mass, and the marginals would overflow.
_WIDEST = 1e30


def scale_of(text):
    return float(text.removeprefix("half-cauchy").strip("()") or 0.5)


def tau_rule(step):
    """Nodes and weights for the half-Cauchy(0.5). Integrands are even in τ, so none is near 0."""
    w = np.arange(step / 2, 3.1, step)
    taus = 0.1 * np.sinh(2 * np.sinh(w))
    slopes = 0.2 * np.cosh(2 * np.sinh(w)) * np.cosh(w)
    return taus, step * slopes * np.exp(_log_half_cauchy(taus, 0.5))


def log_prior(model, scale, tau, m):
    """The density of τ and the centre's mean."""
    return _log_half_cauchy(tau, scale) + model.log_centre(m, model.unit(model.mean))


def log_hyperprior(model, scale, alpha, beta):
    """The density of (α, β). Given m, |dτ/dβ| = τ/2β; given β, dm/dα = 1/β."""
    m = alpha / beta
    tau = np.sqrt(model.unit(m) / beta)
    return log_prior(model, scale, tau, m) + np.log(tau / (2 * beta**2))


def log_separate(model, scale):
    """Like the other integrals here, this leaves out the model's constant."""
    return _over_centre(model, lambda tau, m: log_prior(model, scale, tau, m))


def log_sides(model, scale, m0):
    """The evidence with the centre near m0, and with it there."""

    def near_null(tau, m):
        eta, slope = model.link(m)
        distance, width = eta - model.link(m0)[0], np.hypot(tau, scale)
        return _log_half_cauchy(tau, scale) + _log_half_cauchy(distance, width) + np.log(slope / 2)

    def at_null(tau):
        return _log_half_cauchy(tau, scale) + _log_likelihood(model, tau, np.full_like(tau, m0))

    return np.array([_over_centre(model, near_null), log_integral(at_null, POSITIVE)])


def _log_half_cauchy(x, scale):
    return np.log(2 / np.pi * scale / (scale**2 + x**2))


def _log_likelihood(model, tau, m):
    beta = model.unit(m) / tau**2
    return np.where(abs(np.log(tau)) < np.log(_WIDEST), model.log_kernel(beta * m, beta), -np.inf)


def _over_centre(model, log_density):
    def log_f(tau, m):
        return _log_likelihood(model, tau, m) + log_density(tau, m)

    def log_standardised(tau, z):
        spread = np.sqrt(1 / model.r.sum() + tau**2 / (1 + tau**2) / model.r.size / model.u)
        return log_f(tau, model.mean + spread * z) + np.log(spread)

    if model.means == LINE:
        return log_integral(log_standardised, POSITIVE, lambda tau: LINE)
    return log_integral(log_f, POSITIVE, lambda tau: model.means)
