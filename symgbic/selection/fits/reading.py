"""Read a statsmodels result as a generalised linear model.

Only the data, the family and the estimate are taken. The result's `llf` and `scale` may rest on
Pearson's dispersion, which maximises nothing, and its covariance may be a sandwich.
"""

from dataclasses import dataclass

import numpy as np
lazy from statsmodels.base.model import Model, Results
lazy from statsmodels.genmod import families

from symgbic.engine.base import Array, InputError

# An alias is evaluated only on demand, so statsmodels stays optional.
type StatsmodelsFit = Results
type GLMFamily = families.Family

#: What each model's fit uses. statsmodels keeps any other keyword on the model, and ignores it.
_MODELS = {
    "OLS": (),
    "WLS": ("weights",),
    "GLM": ("var_weights", "n_trials", "freq_weights", "offset", "exposure"),
    "Logit": ("offset",),
    "Probit": ("offset",),
    "Poisson": ("offset", "exposure"),
}
COUNTS = ("Binomial", "Poisson", "NegativeBinomial")
_CONTINUOUS = ("Gaussian", "Gamma", "InverseGaussian", "Tweedie")
#: A count is a share times its trials, and the share may have been stored to only six digits.
_WHOLE = 1e-6


@dataclass(frozen=True)
class GLM:
    """E y = link⁻¹(x θ + offset), and var y = dispersion · V(E y) / weights."""

    family: GLMFamily
    y: Array
    x: Array
    offset: Array
    #: For a binomial these are the trials, and y is the share of successes.
    weights: Array
    #: How many times each row occurs.
    frequencies: Array
    #: None if it is to be estimated.
    dispersion: float | None
    names: list[str]
    estimate: Array
    converged: bool
    #: Which of the fit's rows these are: a row of no weight, or no exposure, holds no data.
    kept: Array

    @property
    def kind(self) -> str:
        return type(self.family).__name__

    def mean(self, estimate: Array) -> Array:
        return self.family.link.inverse(self.x @ estimate + self.offset)


def is_fit(thing: object) -> bool:
    return any(cls.__module__.startswith("statsmodels.") for cls in type(thing).__mro__)


def read_fit(fit: StatsmodelsFit) -> GLM:
    _require_supported(fit)
    model = fit.model
    family, y = _family(model), np.asarray(model.endog, float)

    def used(name: str, default: float) -> Array:
        given = getattr(model, name, None) if name in _MODELS[type(model).__name__] else None
        return np.ones(len(y)) * (default if given is None else np.asarray(given, float))

    weights = used("weights", 1) * used("var_weights", 1) * used("n_trials", 1)
    frequencies = used("freq_weights", 1)
    if not ((weights >= 0) & (frequencies >= 0)).all():
        raise InputError("The fit has a negative or missing weight. Correct it and fit again.")
    offset = used("offset", 0) + used("exposure", 0)  # statsmodels keeps the exposure's log.
    kept = (weights * frequencies > 0) & ((offset != -np.inf) | (y != 0))
    columns = (y, np.asarray(model.exog, float), offset, weights, frequencies)
    y, x, offset, weights, frequencies = (column[kept] for column in columns)
    estimate = np.array(fit.params, float)
    if not all(np.isfinite(each).all() for each in (y, x, offset)):
        raise InputError('The fit has missing values. Fit again with missing="drop".')

    # A number given as GLM.fit's `scale` is a known dispersion. The result holds it as an array,
    # and an estimate as a scalar. The model's `scaletype` is that of its latest fit.
    dispersion = float(fit.scale) if isinstance(fit.scale, np.ndarray) else None
    if type(family).__name__ in COUNTS:
        _require_counts(fit, y * weights, weights if type(family).__name__ == "Binomial" else 0)
        dispersion = 1.0
    converged = getattr(fit, "mle_retvals", {}).get("converged", getattr(fit, "converged", True))
    names = list(map(str, model.exog_names))
    return GLM(
        family, y, x, offset, weights, frequencies, dispersion, names, estimate, converged, kept
    )


def _require_supported(fit: StatsmodelsFit) -> None:
    if not is_fit(fit) or not hasattr(fit, "params"):
        raise InputError(
            f"EBIC needs what a statsmodels model's fit() returns, but was given a "
            f"{type(fit).__name__}. To rank several fits, give them to symgbic.compare."
        )
    # A subclass, such as GEE or a penalised GLM, maximises something else.
    model = type(fit.model)
    if model.__name__ not in _MODELS or not model.__module__.startswith("statsmodels."):
        raise InputError(
            f"EBIC reads fits of {', '.join(_MODELS)}, but not of {model.__name__}. Give "
            "symgbic.ebic its loglik, estimate, information and sample_sizes instead."
        )
    marked = any(getattr(fit, mark, None) for mark in ("regularized", "k_constr"))
    if marked or type(fit).__name__.startswith(("Regularized", "L1")):
        raise InputError(
            "The fit is regularised or constrained, but EBIC needs the maximum of the likelihood. "
            "Refit the chosen columns with fit()."
        )
    if fit.model.endog is None or fit.model.exog is None:
        raise InputError("The fit holds no data. Fit it again, and do not call remove_data().")
    if np.ndim(fit.model.endog) != 1:
        raise InputError("The fit has several responses. Fit one at a time.")


def _family(model: Model) -> GLMFamily:
    match type(model).__name__:
        case "OLS" | "WLS":
            return families.Gaussian()
        case "Logit":
            return families.Binomial()
        case "Probit":
            return families.Binomial(families.links.Probit())
        case "Poisson":
            return families.Poisson()
    family, known = model.family, (*COUNTS, *_CONTINUOUS)
    kind = type(family).__name__
    if kind not in known:
        raise InputError(f"EBIC does not know the family {kind}. Use one of {', '.join(known)}.")
    if kind == "Tweedie" and (family.eql or not 1 < family.var_power <= 2):
        raise InputError(
            "statsmodels has no likelihood for this Tweedie family. Use eql=False, and a "
            "var_power above 1 and at most 2."
        )
    return family


def _require_counts(fit: StatsmodelsFit, counts: Array, trials: Array | int) -> None:
    if fit.scale != 1:
        raise InputError(
            "A count model with a scale other than 1 is a quasi-likelihood, which has no EBIC. "
            "Fit it without `scale`, or use the negative binomial family."
        )
    for each in (counts, trials):
        if not np.allclose(each, np.abs(np.rint(each)), rtol=_WHOLE, atol=_WHOLE):
            raise InputError(
                "The response does not hold whole counts, so the model has no likelihood. For a "
                "proportion or a rate, give the trials or the exposure as var_weights."
            )
