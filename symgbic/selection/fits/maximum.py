"""Check that a fit is at the likelihood's maximum, and take it the rest of the way."""

import numpy as np

from symgbic.engine.base import Array, InputError
from symgbic.engine.solve.ascent import Ending, ascend
from symgbic.selection.canonical import regression_objective, separating_columns
from symgbic.selection.fits.likelihood import derivatives, log_likelihood, pearson_dispersion
from symgbic.selection.fits.reading import COUNTS, GLM

#: A fit that is further than this below the maximum of 2 log L has not converged.
_SHORTFALL = 0.01
#: A column or a residual under this share of its size is rounding error.
_ROUNDING = 1e-11
#: A row that is fitted more closely than this may be separated.
_CERTAIN = 1e-6
#: From within the shortfall, Newton's method needs fewer steps than this.
_STEPS = 8
#: A column with a smaller weight in a linear dependence takes no part in it.
_NO_WEIGHT = 1e-6
_MOST_NAMED = 10


def require_independent(glm: GLM) -> None:
    if len(involved := _dependent(glm.x)):
        raise InputError(
            "The information matrix is singular, because these columns are collinear or empty: "
            f"{_listed(glm, involved)}. Drop a redundant one."
        )


def maximum(glm: GLM) -> tuple[Array, Array]:
    """The estimate and the fitted means, whatever tolerance the optimiser had."""
    found = _polished(glm) if glm.converged else None
    top = (glm.y == 1) & (glm.kind == "Binomial")
    sides = top.astype(float) - ((glm.y == 0) & (glm.kind in (*COUNTS, "Tweedie")))
    constant = (glm.x == glm.x[0]).all(0)
    if abs(sides.sum()) == len(sides) and constant.any():
        raise InputError(
            f"Every response is {glm.y[0]:g}. That is complete separation: the intercept's "
            "estimate is infinite. Check the response column."
        )
    # statsmodels clips the mean, so a separated fit can look converged.
    suspect = (sides != 0) & (found is None or abs(glm.y - found[1]) < _CERTAIN)
    terms = np.where(constant, -1, np.arange(len(constant)))
    if suspect.any() and len(named := separating_columns(glm.x, sides, terms)):
        raise InputError(
            f"The data show separation in {_listed(glm, named)}: some rows are predicted "
            "perfectly, so the estimate is infinite. Drop a column, or merge a factor's levels."
        )
    if found is None:
        raise InputError(
            "The fit has not converged to a maximum of the likelihood inside the parameters' "
            "range. Fit again with a larger maxiter, standardised columns or the default link."
        )
    return found


def _polished(glm: GLM) -> tuple[Array, Array] | None:
    mean = glm.mean(glm.estimate)
    if glm.dispersion is None and abs(glm.y - mean).max() <= _ROUNDING * abs(glm.y).max():
        raise InputError(
            "The model fits the response exactly, so its likelihood has no maximum. Use fewer "
            "columns."
        )
    dispersion = glm.dispersion or pearson_dispersion(glm, mean)

    def likelihood(eta: Array) -> tuple[Array, Array, Array]:
        mean = glm.family.link.inverse(eta[0] + glm.offset)
        if glm.kind in COUNTS:
            value = log_likelihood(glm, mean, dispersion)
        else:  # The deviance is finite at any dispersion, and Tweedie's needs no series.
            value = glm.family.deviance(glm.y, mean, glm.weights, glm.frequencies, dispersion) / -2
        score, observed, _ = derivatives(glm, mean)
        return np.array([value]), score[None] / dispersion, observed[None] / dispersion

    objective = regression_objective(likelihood, glm.x.T[None], _SHORTFALL)
    found = ascend(objective, glm.estimate[None], concave=True, trials=_STEPS)
    moved = found.point[0] - glm.estimate
    near = moved @ found.information[0] @ moved < _SHORTFALL
    # A ridge is refused later, with the names of its columns.
    if near and found.ending[0] in (Ending.MAXIMUM, Ending.RIDGE):
        return found.point[0], glm.mean(found.point[0])
    return None


def _dependent(x: Array) -> Array:
    """The columns in a linear dependence, if there is one."""
    lengths = np.linalg.norm(x, axis=0)
    if not lengths.all():
        return np.flatnonzero(lengths == 0)
    _, values, axes = np.linalg.svd(np.linalg.qr(x / lengths, mode="r"))
    singular = len(x) < len(lengths) or values[-1] < _ROUNDING
    return np.flatnonzero(singular & (abs(axes[-1]) > _NO_WEIGHT))


def _listed(glm: GLM, columns: Array) -> str:
    names = [glm.names[j] for j in columns[:_MOST_NAMED]]
    return ", ".join(names) + ", ..." * (len(columns) > _MOST_NAMED)
