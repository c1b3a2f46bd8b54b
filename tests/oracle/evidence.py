"""log m₂ and the pooled model's evidence, good to 1e-9 (or 1e-13 of a value beyond 1e4)."""

from functools import partial

import numpy as np

from tests.oracle import half_cauchy
from tests.oracle.hyperpriors import Hyperprior
from tests.oracle.marginals import MODELS
from tests.oracle.quadrature import LINE, POSITIVE, log_integral


def log_evidence(family, y, group, known, hyperprior="half-cauchy", null=None):
    """`hyperprior` is a name or a `Hyperprior`. With `group=None`, each row is a group."""
    model, prior = summarized(family, y, group, known), _record(hyperprior, null)
    if prior.text.startswith("half-cauchy"):
        scale = half_cauchy.scale_of(prior.text)
        return float(model.constant + half_cauchy.log_separate(model, scale))
    if prior.text == "zellner-siow":
        return float(model.constant + _zellner_siow(model, prior.null))
    if prior.text == "shrinkage":
        prior = _shrinkage(model)

    def log_f(alpha, beta):
        return model.log_kernel(alpha, beta) + prior.log_density(alpha, beta)

    def log_standardised(beta, z):
        """On the whole line, α is measured in its posterior spread, which grows with β."""
        spread = np.sqrt(beta * (1 + beta / model.r.sum()))
        return log_f(beta * model.mean + spread * z, beta) + np.log(spread)

    if callable(prior.beta):
        value = log_integral(log_f, prior.alpha, prior.beta)
    elif prior.alpha == LINE:
        value = log_integral(log_standardised, prior.beta, lambda beta: LINE)
    else:
        limits = prior.alpha if callable(prior.alpha) else lambda beta: prior.alpha
        value = log_integral(lambda beta, alpha: log_f(alpha, beta), prior.beta, limits)
    return float(model.constant + value)


def log_pooled(family, y, group, known, hyperprior="half-cauchy", null=None):
    """The evidence for one unknown θ shared by all groups."""
    together, text = np.zeros(len(y)), _record(hyperprior, null).text
    if not text.startswith(("shrinkage", "half-cauchy")):
        return log_evidence(family, y, together, known, hyperprior, null)
    model = summarized(family, y, group, known)
    beta = np.array([np.median(model.r) if text == "shrinkage" else model.unit(model.mean)])
    pooled = summarized(family, y, together, known)
    return float(pooled.constant + pooled.log_kernel(beta * pooled.mean, beta)[0])


def log_bf_mean(family, y, group, known, hyperprior="half-cauchy", null=None):
    """The overall mean against its value at θ = `null`, with the groups free to differ."""
    model, prior = summarized(family, y, group, known), _record(hyperprior, null)
    scale = half_cauchy.scale_of(prior.text)
    near, at = half_cauchy.log_sides(model, scale, model.mean_at(prior.null))
    return float(near - at)


def log_default_density(family, y, group, known, scale=0.5):
    """The function of (α, β) that `half-cauchy` is for these data."""
    return partial(half_cauchy.log_hyperprior, summarized(family, y, group, known), scale)


def _record(hyperprior, null):
    return Hyperprior(hyperprior, null=null) if isinstance(hyperprior, str) else hyperprior


def summarized(family, y, group, known):
    y = np.asarray(y, dtype=float)
    group = np.arange(len(y)) if group is None else np.asarray(group)
    known = {name: value * np.ones(len(y)) for name, value in known.items()}
    # A row with no trials or no exposure contributes nothing.
    keep = np.all([np.ones(len(y)), *known.values()], axis=0)
    codes = np.unique(group[keep], return_inverse=True)[1]
    return MODELS[family](y[keep], codes, **{name: value[keep] for name, value in known.items()})


def _shrinkage(model):
    """B = β/(β + r̄) is uniform, and the centre α/β has the conjugate prior of size B r̄."""
    size = np.median(model.r)

    def log_density(alpha, beta):
        centre = model.log_centre(alpha / beta, size * beta / (beta + size))
        return np.log(size) - 2 * np.log(beta + size) + centre - np.log(beta)

    return Hyperprior("shrinkage", log_density, model.alpha_limits, POSITIVE)


def _zellner_siow(model, null):
    """β is u χ²₁, and the prior is centred on the null."""
    u = model.r.sum() / model.observations

    def log_f(beta):
        log_density = -(beta / u + np.log(2 * np.pi * u * beta)) / 2
        return model.log_kernel(beta * model.mean_at(null), beta) + log_density

    return log_integral(log_f, POSITIVE)
